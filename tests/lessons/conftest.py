import pytest

from tests import logs
from tests.lessons.stand_in import filed, held, judged
from tests.servers import Claude
from tests.talks import DAY, PNPM

START = logs.START.timestamp()


class Project:
    """A real project folder, with sessions counted in days from 10 March 2026."""

    def __init__(self, extractor, folder):
        self.extractor, self.folder, self.sessions = extractor, folder, 0
        folder.mkdir()

    def log(self, talk=PNPM, day=0, format="codex"):
        self.sessions += 1
        start = START + day * DAY + self.sessions * 600
        path = logs.write(format, self.extractor.logs, talk, start, session=f"s{self.sessions}")
        path.write_text(path.read_text().replace("/srv/bakery", str(self.folder)))
        return path

    def run(self):
        return self.extractor("run-once", "--since", "all").stdout

    def rules(self):
        return self.extractor.json("rules", "list")["rules"]

    def proposal(self, format="codex"):
        self.log(format=format)
        self.log(day=1, format=format)
        self.run()
        (rule,) = self.rules()
        return rule["id"]

    def candidates(self):
        return [line for line in self.extractor.written().splitlines() if "<!-- candidate:" in line]

    def pending(self):
        path = self.extractor.notes / "pending-rules.md"
        return path.read_text() if path.exists() else ""


@pytest.fixture
def shop(extractor, tmp_path):
    return Project(extractor, tmp_path / "shop")


@pytest.fixture
def model(monkeypatch):
    with Claude(incidents=judged, groups=filed, held=held) as server:
        for name, value in server.env.items():
            monkeypatch.setenv(name, value)
        yield server


@pytest.fixture
def garage(extractor, tmp_path):
    project = Project(extractor, tmp_path / "garage")
    project.sessions = 50
    return project

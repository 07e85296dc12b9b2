"""Every test gets an empty home, and drives the real command in it."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.launcher import LONGEST_RUN, Launcher

KEPT_VARIABLES = ("PATH", "LANG", "TMPDIR", "PYTHONPATH", "PYTEST_CURRENT_TEST", "PYTEST_XDIST_WORKER")
MODEL_PROGRAMS = {"claude", "codex", "llm", "ollama", "llama-server", "lms"}


def without_models(path, scratch):
    """A PATH in which each folder that holds a model's program has given way to links to all its other programs."""
    folders = [Path(each).absolute() for each in path.split(os.pathsep)]
    for number, folder in enumerate(folders):
        if any(os.path.lexists(folder / name) for name in MODEL_PROGRAMS):
            folders[number] = scratch / str(number)
            folders[number].mkdir()
            for program in (each for each in folder.iterdir() if each.name not in MODEL_PROGRAMS):
                (folders[number] / program.name).symlink_to(program)
    return os.pathsep.join(map(str, folders))


@pytest.fixture(autouse=True, scope="session")
def no_real_model(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PATH", without_models(os.environ["PATH"], tmp_path_factory.mktemp("path")))
        yield


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """An empty home, in an environment with no key, webhook or agent folder of the real user's."""
    for name in set(os.environ) - set(KEPT_VARIABLES):
        monkeypatch.delenv(name)
    folder = tmp_path / "home"
    folder.mkdir()
    monkeypatch.setenv("HOME", str(folder))
    monkeypatch.setenv("TZ", "UTC")
    monkeypatch.setenv("XDG_CONFIG_HOME", str(folder / ".config"))
    return folder


class Extractor:
    """The command, with a config that points at `logs`, `notes` and `state` in a temporary folder."""

    def __init__(self, root, home, launcher):
        self.launcher = launcher
        self.logs, self.notes, self.state = root / "logs", root / "notes", root / "state"
        self.config = home / ".config" / "lesson-extractor" / "config.toml"
        self.logs.mkdir(exist_ok=True)
        self.config.parent.mkdir(parents=True, exist_ok=True)
        self.configure()

    def configure(self, toml=""):
        self.config.write_text(f"logs = ['{self.logs}']\nnotes = '{self.notes}'\nstate = '{self.state}'\n{toml}")

    def start(self, *arguments, env=None, **options):
        """Launch the command in a new interpreter, and return its process."""
        command = [sys.executable, "-m", "extractor", *map(str, arguments)]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        return subprocess.Popen(command, env=os.environ | (env or {}), **(pipes | options))

    def __call__(self, *arguments, code=0, stdin="", **options):
        """Run to the end, and check the exit code unless `code` is None."""
        done = self._run([str(argument) for argument in arguments], stdin, options)
        assert "Traceback" not in done.stderr, done.stderr
        assert code is None or done.returncode == code, done.stdout + done.stderr
        return done

    def _run(self, arguments, stdin, options):
        environment = os.environ | (options.get("env") or {})
        if options.keys() <= {"env", "cwd"} and self.launcher.can_run(environment):
            return self.launcher.run(arguments, environment, options.get("cwd") or Path.cwd(), stdin)
        process = self.start(*arguments, **options)
        stdout, stderr = process.communicate(stdin, timeout=LONGEST_RUN)
        return subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)

    def json(self, *arguments, **options):
        """The envelope's result, or its error."""
        envelope = json.loads(self(*arguments, "--json", **options).stdout)
        return envelope["result" if envelope["ok"] else "error"]

    def written(self):
        """The text of all the daily notes."""
        return "".join(path.read_text() for path in sorted(Path(self.notes).glob("????-??-??.md")))


@pytest.fixture(scope="session")
def launcher(tmp_path_factory, no_real_model):
    environment = {name: os.environ[name] for name in KEPT_VARIABLES if name in os.environ}
    launcher = Launcher(environment | {"HOME": str(tmp_path_factory.mktemp("nobody"))})
    yield launcher
    launcher.close()


@pytest.fixture
def extractor(tmp_path, home, launcher):
    return Extractor(tmp_path, home, launcher)

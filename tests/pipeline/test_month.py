"""Thirty days of several agents, with all that befalls a laptop, its logs and its notes."""

import random
import re
import time
from collections import Counter
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from tests import logs
from tests.servers import Chat, Response
from tests.talks import corrected

ZONE = ZoneInfo("Europe/Berlin")  # Its clocks go forward on 29 March.
AGENTS = ["claude-code", "codex", "pi", "openclaw", "gemini", "opencode", "hermes"]
ASLEEP = {*range(6, 10), 17, 18}
OUTAGE = range(11, 16)


class Month:
    def __init__(self, extractor):
        self.extractor = extractor
        self.random = random.Random(29)
        self.planted = {}  # The word that each mistake is about, and its local day.
        self.deleted = set()
        self.theirs = {}  # By day: the lines that the user and the agent wrote, in order.
        self.files = []
        self.run = ("run-once", "--notes", extractor.notes)  # Else OpenClaw's entries go to its workspace.

    def work(self, day):
        """Sessions just after midnight and just before it, where a wrong zone would show."""
        for hour, minute in ((0, 10), (23, 40)):
            word = f"parcel{len(self.planted):03}"
            start = day.replace(hour=hour, minute=minute)
            format = self.random.choice(AGENTS)
            path = logs.write(format, self.extractor.logs, corrected(word), start, session=word)
            self.planted[word] = f"{day:%Y-%m-%d}"
            if format == "claude-code":
                path.with_name(f"fork-{word}.jsonl").write_text(path.read_text().replace(f':"{word}"', ':"fork"'))
            if path.suffix == ".jsonl":
                self.files.append(path)

    def write_in_note(self, day):
        name = f"{day:%Y-%m-%d}"
        path = self.extractor.notes / f"{name}.md"
        lines = [f"- {who} was here, line {self.random.random()}  " for who in ("Üser", "agent")]
        if not path.exists():
            lines = ["---", "mood: fine", "---", "## Mistakes", "* Burnt the toast.", "", "## Diary", *lines]
            self.theirs[name] = []
        with path.open("a", encoding="utf-8") as note:
            note.writelines(f"{line}\n" for line in lines)
        self.theirs[name] += lines

    def tidy(self):
        """A log that was read is rotated or deleted, and the user throws one entry away."""
        if self.files:
            path = self.files.pop(0)
            path.unlink() if self.random.random() < 0.5 else path.rename(path.with_name(f"old-{path.name}"))
        if self.random.random() < 0.2:
            word = self.random.choice(sorted(self.planted))
            note = self.extractor.notes / f"{self.planted[word]}.md"
            note.write_text(re.sub(rf".*{word}.*<!-- lesson.*\n", "", note.read_text()))
            self.deleted.add(word)

    def killed_run(self, day):
        process = self.extractor.start(*self.run)
        for _ in range(self.random.randrange(1, 8)):
            time.sleep(0.06)
            self.write_in_note(day)
        process.kill()
        process.communicate()


def test_every_mistake_is_written_once_on_its_own_day_and_no_other_byte_changes(extractor):
    month = Month(extractor)
    extractor.notes.mkdir()
    with Chat("text", 4000) as slack:
        extractor.configure(f"timezone = '{ZONE}'\n[announce]\nslack_webhook = '{slack.url}'")
        for number in range(30):
            day = datetime(2026, 3, 15, tzinfo=ZONE) + timedelta(number)
            slack.always = Response(503) if number in OUTAGE else None
            month.work(day)
            month.write_in_note(day)
            if number not in ASLEEP:
                if number % 3 == 2:
                    month.killed_run(day)
                extractor(*month.run, *(["--since", "2026-03-15"] if number == 0 else []))
                month.tidy()
        assert extractor(*month.run, "--since", "all").stdout == "NO_REPLY\n"

    written = Counter()
    for name, theirs in month.theirs.items():
        lines = (extractor.notes / f"{name}.md").read_text().splitlines()
        written.update((re.search(r"parcel\d+", line)[0], name) for line in lines if "<!-- lesson:" in line)
        assert [line for line in lines if "<!-- lesson:" not in line] == theirs
    assert written == Counter(each for each in month.planted.items() if each[0] not in month.deleted)
    assert month.deleted
    announced = sum(int(re.search(r"(\d+) new entr", text)[1]) for text in slack.messages)
    assert announced >= len(month.planted)  # A kill just after a post makes the next run post again.
    assert extractor("health").stdout.startswith("OK")

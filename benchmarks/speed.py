"""Time the installed command, by turns with another installation of it if one is given.

    python -m benchmarks.speed [--against OTHER/bin/extractor] [--small] [--keep DIR]

It needs 3.5 GB of temporary space, or 230 MB with --small. Times are medians, with the logs in the page cache.
Processor time is that of all the command's processes, and memory is the largest resident size of any one of them.
"""

import argparse
import ctypes
import itertools
import os
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from statistics import median
from typing import NamedTuple

from benchmarks.history import Writer, write_session
from tests.logs import jsonl

SESSIONS = 170
RULES = 20
HOUR = 3600
EXTRACTOR = Path(sys.executable).with_name("extractor")
PR_SET_CHILD_SUBREAPER = 36


class Cost(NamedTuple):
    seconds: float
    processor: float
    megabytes: float


class Installation:
    """One program, with a home, notes and state of its own."""

    def __init__(self, program, home, logs):
        self.program, self.home, self.logs = program, home, logs
        home.mkdir(parents=True)

    def __call__(self, *arguments):
        """Run a command, and return what it cost."""
        began = time.perf_counter()
        environment = {"HOME": self.home, "PATH": "/usr/bin:/bin"}
        process = subprocess.Popen([self.program, *arguments], stdout=subprocess.DEVNULL, env=environment)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - began
        if status:
            raise SystemExit(f"{self.program} {arguments[0]} failed.")
        usages = [usage]
        with suppress(ChildProcessError):  # The processes of a backfill's pool outlive their parent by an instant.
            while True:
                usages.append(os.wait4(-1, 0)[2])
        processor = sum(usage.ru_utime + usage.ru_stime for usage in usages)
        peak = max(usage.ru_maxrss for usage in usages)
        return Cost(seconds, processor, peak / (1e6 if sys.platform == "darwin" else 1e3))

    def run(self, *flags):
        return self("run-once", "--judge", "offline", "--logs", self.logs, "--notes", self.home / "notes", *flags)

    def backfill(self):
        shutil.rmtree(self.home)
        self.home.mkdir()
        return self.run("--since", "all")

    def add_rules(self):
        """Connect an agent, and give four projects five rules each, with guards."""
        (self.home / ".claude").mkdir()
        self("connect", "claude-code", "--yes")
        for number in range(RULES):
            project = self.home / f"project-{number % 4}"
            (project / ".git").mkdir(parents=True, exist_ok=True)
            (project / ".git" / "HEAD").write_text("ref: refs/heads/main\n")
            flags = ["--project", project, "--agent", "claude-code", "--block", f"tool{number}", "--keep-both", "--yes"]
            self("rules", "add", f"Never run tool{number} in area{number}.", *flags)
        self.run()


class History:
    """Invented logs, and each program that reads them."""

    def __init__(self, folder, programs, sessions, exchanges=9):
        self.logs, self.numbers = folder / "logs", itertools.count(100_000, 5)
        start = time.time() - sessions * 4 * HOUR - exchanges * 200 - 24 * HOUR
        self.files = [write_session(self.logs, n, start + n * 4 * HOUR, exchanges) for n in range(sessions)]
        self.size = f"{sum(file.stat().st_size for file in self.files) / 1e6:.0f} MB"
        self.installations = [Installation(path, folder / f"home-{n}", self.logs) for n, path in enumerate(programs)]

    def add_session(self):
        write_session(self.logs, next(self.numbers), time.time() - HOUR)

    def add_line(self):
        records = Writer(next(self.numbers)).claude_code(self.files[0].stem, "/srv/basket", time.time() - HOUR, 1)
        with self.files[0].open("ab") as file:
            file.write(jsonl([next(records)]))

    def show(self, what, action, rounds, before=lambda: None):
        """Have the programs do `action` by turns, and print a row: ours, and how many times as fast as the other."""
        costs = [[] for _ in self.installations]
        for _ in range(rounds):
            before()
            for installation, so_far in zip(self.installations, costs, strict=True):
                so_far.append(action(installation))
        ours, *others = map(typical, costs)
        row = f"{what:<40}{ours.seconds:7.2f} s {ours.processor:7.2f} s {ours.megabytes:5.0f} MB"
        for other in others:
            by_clock, by_processor = other.seconds / ours.seconds, other.processor / ours.processor
            row += f"   {by_clock:.2f} times as fast by the clock, {by_processor:.2f} by processor time"
        print(row, flush=True)


def typical(costs):
    seconds, processor, megabytes = zip(*costs, strict=True)
    return Cost(median(seconds), median(processor), max(megabytes))


def measure(work, programs, small):
    print(f"{'':<40}{'clock':>9} {'processor':>9} {'memory':>8}")
    usual = History(work / "usual", programs, SESSIONS)
    usual.show(f"Backfill, {usual.size}", Installation.backfill, 5)
    usual.show("One new session", Installation.run, 11, usual.add_session)
    usual.show("Nothing new", Installation.run, 15)
    for installation in usual.installations:
        installation.add_rules()
    usual.show(f"Nothing new, {RULES} rules in force", Installation.run, 15)
    usual.show("--help", lambda installation: installation("--help"), 15)
    usual.show("health", lambda installation: installation("health"), 15)
    if small:
        return

    long = History(work / "long", programs, 10 * SESSIONS)
    long.show(f"Backfill, {long.size}", Installation.backfill, 1)
    long.show("One new session on that history", Installation.run, 5, long.add_session)
    shutil.rmtree(long.logs)
    huge = History(work / "huge", programs, 1, exchanges=6700)
    huge.show(f"Backfill, one session of {huge.size}", Installation.backfill, 1)
    huge.show("That session, grown by a line", Installation.run, 5, huge.add_line)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--against", type=Path, help="another installation's `extractor`, to compare with")
    parser.add_argument("--small", action="store_true", help="leave out the gigabytes")
    parser.add_argument("--keep", type=Path, help="work in this new folder, and keep it for profiling")
    arguments = parser.parse_args()
    if sys.platform == "linux":  # Adopt the command's orphans, so that their time and memory are counted too.
        ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    with tempfile.TemporaryDirectory() as folder:
        measure(arguments.keep or Path(folder), list(filter(None, [EXTRACTOR, arguments.against])), arguments.small)

"""Time the installed command beside jq pulling the message text out of the same logs.

    python -m benchmarks.speed [--small] [--keep DIR]

It needs jq and 3.5 GB of temporary space, or 230 MB with --small. Each figure is the median wall-clock time of several
runs, with the logs in the page cache. Memory is the largest resident size of any of the command's processes.
"""

import argparse
import itertools
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.history import Writer, write_session
from tests.logs import jsonl

SESSIONS = 170
HOUR = 3600
EXTRACTOR = str(Path(sys.executable).with_name("extractor"))
TEXT = "(.message // .payload) | objects | select(.role) | .content | strings, (arrays[] | .text? // empty)"


def timed(command, home, times, before=lambda: None):
    """The median seconds and the peak megabytes."""
    seconds, peak = [], 0
    for _ in range(times):
        before()
        began = time.perf_counter()
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL, env={"HOME": home, "PATH": os.environ["PATH"]})
        _, status, usage = os.wait4(process.pid, 0)
        seconds.append(time.perf_counter() - began)
        if status:
            raise SystemExit(f"{command[:2]} failed.")
        peak = max(peak, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3))
    return statistics.median(seconds), peak


class History:
    def __init__(self, folder, sessions, exchanges=9):
        self.folder, self.logs, self.numbers = folder, folder / "logs", itertools.count(100_000, 5)
        start = time.time() - sessions * 4 * HOUR - exchanges * 200 - 24 * HOUR
        self.files = [write_session(self.logs, n, start + n * 4 * HOUR, exchanges) for n in range(sessions)]
        self.megabytes = sum(file.stat().st_size for file in self.files) / 1e6
        places = ["--logs", self.logs, "--notes", folder / "notes", "--state", folder / "state"]
        self.run = [EXTRACTOR, "run-once", "--judge", "offline", *places]

    def forget(self):
        for name in ("notes", "state"):
            shutil.rmtree(self.folder / name, ignore_errors=True)

    def backfill(self, times):
        return timed([*self.run, "--since", "all"], self.folder, times, self.forget)

    def with_new_session(self):
        return timed(
            self.run, self.folder, 11, lambda: write_session(self.logs, next(self.numbers), time.time() - HOUR)
        )

    def with_new_line(self):
        def grow():
            records = Writer(next(self.numbers)).claude_code(self.files[0].stem, "/srv/basket", time.time() - HOUR, 1)
            with self.files[0].open("ab") as file:
                file.write(jsonl([next(records)]))

        return timed(self.run, self.folder, 11, grow)


def show(what, measured, against=""):
    print(f"{what:<50}{measured[0]:7.3f} s {measured[1]:5.0f} MB  {against}", flush=True)


def measure(work, small):
    usual = History(work / "usual", SESSIONS)
    show(f"jq, {usual.megabytes:.0f} MB", jq := timed(["jq", "-r", TEXT, *usual.files], work, 3))
    show("Backfill", backfill := usual.backfill(5), f"{jq[0] / backfill[0]:.1f} times as fast as jq")
    show("One new session", new := usual.with_new_session(), f"{jq[0] / new[0]:.1f} times as fast as jq")
    show("Nothing new", timed(usual.run, work, 11))
    show("import click", click := timed([sys.executable, "-c", "import click"], work, 31))
    for flags in (["--help"], ["health", "--state", usual.folder / "state"]):
        show(flags[0], quick := timed([EXTRACTOR, *flags], work, 31), f"{quick[0] / click[0]:.2f} times import click")
    if small:
        return
    long = History(work / "long", 10 * SESSIONS)
    show(f"Backfill, {long.megabytes:.0f} MB", it := long.backfill(1), f"{it[0] / backfill[0]:.1f} times the first")
    show("One new session on that history", it := long.with_new_session(), f"{it[0] / new[0]:.2f} times the first")
    huge = History(work / "huge", 1, exchanges=6700)
    show(f"Backfill, one session of {huge.megabytes:.0f} MB", huge.backfill(1))
    show("That session, grown by a line", it := huge.with_new_line(), f"{it[0] / new[0]:.2f} times one new session")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--small", action="store_true", help="leave out the gigabytes")
    parser.add_argument("--keep", type=Path, help="work in this new folder, and keep it for profiling")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        measure(arguments.keep or Path(folder), arguments.small)

"""When the extractor itself ran, and when it did not."""

import time
from contextlib import suppress
from datetime import datetime
from itertools import pairwise

from msgspec import Struct

from extractor.errors import ExtractorError
from extractor.report.rates import moment
from extractor.schedule.heartbeat import read_heartbeat
from extractor.settings import Settings
from extractor.settings.times import spoken
from extractor.store import cursors, usage
from extractor.store.database import Db
from extractor.transcript.text import counted

# One missed run makes a wait of two intervals; a late one stays well under this.
LONGEST_WAIT = 1.5


class Gap(Struct):
    start: datetime
    end: datetime
    seconds: int
    caught_up: bool  # A later run ended with no warning, so it read all that had been waiting.

    @property
    def outcome(self) -> str:
        return "caught up later" if self.caught_up else "not caught up yet"


class Coverage(Struct):
    interval_seconds: float
    start: datetime | None  # The first run, or `--since`. It ends now.
    last_run: datetime | None
    runs: int
    warned: list[datetime]  # The runs that ended with a warning.
    gaps: list[Gap]  # Those not caught up, then the longest.
    unreadable_logs: int

    @property
    def sentences(self) -> list[str]:
        if not self.last_run:
            return ["No run has finished yet."]
        warned = f", {len(self.warned):,} with a warning" if self.warned else ""
        lost = spoken(sum(gap.seconds for gap in self.gaps))
        return [
            f"{counted(self.runs, 'run')} finished{warned}; one is due every {spoken(self.interval_seconds)}.",
            f"The last run was on {moment(self.last_run)}.",
            *([f"{counted(self.unreadable_logs, 'log')} cannot be read."] if self.unreadable_logs else []),
            f"{counted(len(self.gaps), 'gap')}, {lost} in all." if self.gaps else "No gaps.",
        ]

    @property
    def alarm(self) -> str:
        """Why the report may be missing mistakes, if it may."""
        if behind := [gap.start for gap in self.gaps if not gap.caught_up]:
            return f"Runs have not caught up since {moment(min(behind))}, so mistakes may be missing here."
        if self.last_run in self.warned[-1:]:
            return "The last run ended with a warning, so mistakes may be missing here."
        return ""


def coverage_of(settings: Settings, db: Db, since: float) -> Coverage:
    runs, interval = usage.runs(db), _interval(settings)
    if not runs:
        return Coverage(interval, None, None, 0, [], [], 0)
    read_up_to = max((run.time for run in runs if run.complete), default=0.0)
    gaps = [
        Gap(settings.local(max(start, since)), settings.local(end), round(end - max(start, since)), end <= read_up_to)
        for start, end in pairwise([*(run.time for run in runs), time.time()])
        if end - start > LONGEST_WAIT * interval and end > since
    ]
    within = [run for run in runs if run.time >= since]
    return Coverage(
        interval_seconds=interval,
        start=settings.local(max(runs[0].time, since)),
        last_run=settings.local(runs[-1].time),
        runs=len(within),
        warned=[settings.local(run.time) for run in within if not run.complete],
        gaps=sorted(gaps, key=lambda gap: (gap.caught_up, -gap.seconds)),
        unreadable_logs=sum(bool(mark.problem) for mark in cursors.log_marks(db).values()),
    )


def _interval(settings: Settings) -> float:
    """That of the job which last ran, since it may have been given a `--job` that this command was not."""
    with suppress(ExtractorError):
        if beat := read_heartbeat(settings.state):
            return beat.interval_seconds
    return settings.job().schedule.longest_gap()

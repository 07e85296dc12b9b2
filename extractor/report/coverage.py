"""Works out when the extractor itself ran, and when it did not."""

import time
from datetime import datetime
from itertools import pairwise

from msgspec import Struct

from extractor.report.rates import moment
from extractor.schedule.heartbeat import last_heartbeat
from extractor.settings import Settings
from extractor.settings.times import spoken
from extractor.store import cursors, usage
from extractor.store.database import Db
from extractor.transcript.text import counted

# One missed run makes a wait of two intervals; a late one stays well under this.
LONGEST_WAIT = 1.5


class Gap(Struct):
    """A time in which a run was due and none finished."""

    start: datetime
    end: datetime
    seconds: int
    caught_up: bool  # A later run ended with no warning, so it read all that had been waiting.

    @property
    def outcome(self) -> str:
        return "caught up later" if self.caught_up else "not caught up yet"


class Coverage(Struct):
    """The runs that finished, and the gaps between them."""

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
        sentences = [
            f"{counted(self.runs, 'run')} finished{warned}; one is due every {spoken(self.interval_seconds)}.",
            f"The last run was on {moment(self.last_run)}.",
        ]
        if self.unreadable_logs:
            sentences.append(f"{counted(self.unreadable_logs, 'log')} cannot be read.")
        if self.gaps:
            in_all = spoken(sum(gap.seconds for gap in self.gaps))
            sentences.append(f"{counted(len(self.gaps), 'gap')}, {in_all} in all.")
        else:
            sentences.append("No gaps.")
        return sentences

    @property
    def alarm(self) -> str:
        """Why the report may be missing mistakes, or "" if nothing suggests that."""
        behind = [gap.start for gap in self.gaps if not gap.caught_up]
        if behind:
            return f"Runs have not caught up since {moment(min(behind))}, so mistakes may be missing here."
        if self.last_run in self.warned[-1:]:
            return "The last run ended with a warning, so mistakes may be missing here."
        return ""


def coverage_of(settings: Settings, db: Db, since: float) -> Coverage:
    """Work out the coverage from `since` until now."""
    runs = usage.runs(db)
    interval = _interval(settings)
    if not runs:
        return Coverage(interval, start=None, last_run=None, runs=0, warned=[], gaps=[], unreadable_logs=0)

    read_up_to = max((run.time for run in runs if run.complete), default=0.0)
    gaps = []
    for earlier, later in pairwise([*(run.time for run in runs), time.time()]):
        if later - earlier > LONGEST_WAIT * interval and later > since:
            start = max(earlier, since)
            gaps.append(Gap(settings.local(start), settings.local(later), round(later - start), later <= read_up_to))
    within = [run for run in runs if run.time >= since]
    return Coverage(
        interval_seconds=interval,
        start=settings.local(max(runs[0].time, since)),
        last_run=settings.local(runs[-1].time),
        runs=len(within),
        warned=[settings.local(run.time) for run in within if not run.complete],
        gaps=sorted(gaps, key=lambda gap: (gap.caught_up, -gap.seconds)),
        unreadable_logs=sum(bool(bookmark.problem) for bookmark in cursors.log_bookmarks(db).values()),
    )


def _interval(settings: Settings) -> float:
    """Return the interval of the job that last ran, which may have been given a `--job` that this command was not."""
    beat = last_heartbeat(settings.state)
    return beat.interval_seconds if beat else settings.job().schedule.longest_gap()

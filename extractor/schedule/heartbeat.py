"""`heartbeat.json`: written at the start and end of every run, for any process to watch. See docs/monitoring.md."""

import os
import sys
import time
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Any, Literal
from uuid import uuid4

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import replace

from extractor.errors import ExtractorError, Problem
from extractor.outcome import Coverage, Outcome, reportable
from extractor.private_files import draft_of, write_private

FILE = "heartbeat.json"
MOST_RECENT_RUNS = 20

Moment = Annotated[datetime, Meta(tz=True)]
Result = Literal["running", "ok", "warning", "failed", "stopped"]


class Clocks(Struct):
    """When the machine booted, and the seconds that it has spent awake and asleep since."""

    booted: float = 0.0
    awake: float = 0.0
    asleep: float = 0.0

    @classmethod
    def now(cls) -> "Clocks":
        with_sleep = time.CLOCK_BOOTTIME if sys.platform == "linux" else time.CLOCK_MONOTONIC
        awake = time.monotonic()
        uptime = time.clock_gettime(with_sleep)
        return cls(round(time.time() - uptime), round(awake), round(max(0, uptime - awake)))

    def is_same_boot(self, other: "Clocks") -> bool:
        return abs(self.booted - other.booted) < 60  # Setting the clock moves it a little.


class RecentRun(Struct):
    """One line of `extractor status`."""

    started: Moment
    outcome: Result
    seconds: float | None = None
    turns: int = 0
    added: int = 0
    message: str = ""


class Heartbeat(Struct, kw_only=True):
    """The latest run, and enough of the earlier ones to tell whether the job is healthy."""

    version: int = 1
    run_id: str
    pid: int
    outcome: Result
    started: Moment
    ended: Moment | None = None
    first_run: Moment
    last_success: Moment | None = None
    consecutive_failures: int = 0
    interval_seconds: float
    timeout_seconds: float
    error: Problem | None = None
    warnings: list[Problem] = []
    undelivered: dict[str, str] = {}
    sources: list[Coverage] = []
    floors: dict[str, float] = {}
    clocks_at_start: Clocks
    clocks_at_success: Clocks  # Until there is one, at the first run.
    recent: list[RecentRun] = []


def now() -> datetime:
    return datetime.fromtimestamp(time.time(), UTC)


def read_heartbeat(state: Path) -> Heartbeat | None:
    """Return the heartbeat, or None if there has been no run. Raises ExtractorError if it is damaged."""
    try:
        return msgspec.json.decode((state / FILE).read_bytes(), type=Heartbeat)
    except FileNotFoundError:
        return None
    except (OSError, msgspec.DecodeError) as error:
        raise ExtractorError(
            "heartbeat", f"Cannot read {state / FILE}: {error}.", "The next run writes it anew."
        ) from error


def last_heartbeat(state: Path) -> Heartbeat | None:
    """Return the heartbeat, or None if it is missing or damaged."""
    with suppress(ExtractorError):
        return read_heartbeat(state)
    return None


def has_read(state: Path) -> bool:
    """Tell whether any run has read a source."""
    beat = last_heartbeat(state)
    return bool(beat and beat.floors)


def write_heartbeat(state: Path, beat: Heartbeat) -> None:
    try:
        write_private(state / FILE, msgspec.json.format(msgspec.json.encode(beat)) + b"\n")
    except OSError as error:
        fix = "Check the folder's permissions and the free space on the disk."
        raise ExtractorError("heartbeat", f"Cannot write {state / FILE}: {error.strerror}.", fix) from error


def is_stuck(state: Path) -> bool:
    """Tell whether runs cannot replace the heartbeat: one left its draft behind, or their folder is read-only."""
    is_ours = state.exists() and state.stat().st_uid == os.geteuid()  # A monitor may be another user, who only reads.
    return draft_of(state / FILE).exists() or (is_ours and not os.access(state, os.W_OK))


def beat_at_start(previous: Heartbeat | None, interval: float, timeout: float) -> Heartbeat:
    """Return the heartbeat of a run that is starting. The caller holds the lock."""
    started = now()
    clocks = Clocks.now()
    this_run: dict[str, Any] = {
        "run_id": str(uuid4()),
        "pid": os.getpid(),
        "outcome": "running",
        "started": started,
        "ended": None,
        "interval_seconds": interval,
        "timeout_seconds": timeout,
        "clocks_at_start": clocks,
    }
    if not previous:
        return Heartbeat(**this_run, first_run=started, clocks_at_success=clocks)
    if previous.outcome == "running":  # We hold the lock, so that run is dead.
        previous.consecutive_failures += 1
        previous.error = Problem("killed", "A run started and never ended.", "See `extractor status`.")
        previous.recent.append(RecentRun(previous.started, "failed", message=previous.error.message))
    # Times in the future were left by a clock that was ahead.
    floors = {key: floor for key, floor in previous.floors.items() if floor <= started.timestamp()}
    return replace(previous, **this_run, first_run=min(previous.first_run, started), floors=floors)


def beat_at_end(
    beat: Heartbeat, outcome: Outcome, failure: ExtractorError | None, *, is_stopped: bool, turns: int, added: int
) -> Heartbeat:
    """Return the heartbeat of a run that has ended. Being stopped counts as neither success nor failure."""
    ended = now()
    if is_stopped:
        beat = replace(beat, outcome="stopped")
    elif failure:
        failures = beat.consecutive_failures + 1
        beat = replace(beat, outcome="failed", error=reportable(failure), consecutive_failures=failures)
    else:
        beat = replace(
            beat,
            outcome="warning" if outcome.warnings else "ok",
            last_success=ended,
            clocks_at_success=Clocks.now(),
            consecutive_failures=0,
            error=None,
            warnings=list(outcome.warnings),
            undelivered=outcome.undelivered,
            sources=outcome.sources,
            floors=beat.floors | {source.key: source.floor for source in outcome.sources},
        )
    problems = [reportable(failure)] if failure else outcome.warnings
    seconds = round((ended - beat.started).total_seconds(), 2)
    past = RecentRun(beat.started, beat.outcome, seconds, turns, added, problems[0].message if problems else "")
    return replace(beat, ended=ended, recent=[*beat.recent, past][-MOST_RECENT_RUNS:])

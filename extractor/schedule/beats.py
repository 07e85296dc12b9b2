"""How the heartbeat changes when a run starts, and when it ends."""

import os
from typing import Any
from uuid import uuid4

from msgspec.structs import replace

from extractor.errors import ExtractorError
from extractor.outcome import Outcome, Problem
from extractor.schedule.heartbeat import Clocks, Heartbeat, PastRun, now
from extractor.schedule.worker import Stopped

RECENT = 20


def beat_at_start(previous: Heartbeat | None, interval: float, timeout: float) -> Heartbeat:
    started, clocks = now(), Clocks.now()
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
        previous.recent.append(PastRun(previous.started, "failed", message=previous.error.message))
    # Times in the future were left by a clock that was ahead.
    floors = {key: floor for key, floor in previous.floors.items() if floor <= started.timestamp()}
    return replace(previous, **this_run, first_run=min(previous.first_run, started), floors=floors)


def beat_at_end(beat: Heartbeat, outcome: Outcome, failure: ExtractorError | None, turns: int, added: int) -> Heartbeat:
    ended = now()
    if isinstance(failure, Stopped):
        beat = replace(beat, outcome="stopped")
    elif failure:
        failures = beat.consecutive_failures + 1
        beat = replace(beat, outcome="failed", error=Problem.of(failure), consecutive_failures=failures)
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
    problems = [Problem.of(failure)] if failure else outcome.warnings
    seconds = round((ended - beat.started).total_seconds(), 2)
    past = PastRun(beat.started, beat.outcome, seconds, turns, added, problems[0].message if problems else "")
    return replace(beat, ended=ended, recent=[*beat.recent, past][-RECENT:])

"""One run from the outside: the lock, the worker, the heartbeat, the log and the pings."""

import os
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from threading import Thread
from typing import Any, Literal
from uuid import uuid4

from msgspec.structs import replace

from extractor.announce.webhooks import ping
from extractor.errors import ExtractorError, explained
from extractor.outcome import Event, Notice, Outcome, Problem, Request
from extractor.schedule.heartbeat import Clocks, Heartbeat, PastRun, is_stuck, last_heartbeat, now, write_heartbeat
from extractor.schedule.worker import Stopped, Worker
from extractor.settings import Settings
from extractor.store.lock import locked
from extractor.transcript.redaction import always_redact

# How the heartbeat changes when a run starts, and when it ends.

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


UNSEEN = "unseen-notices"
"""In the state folder: what a scheduled run had to say, kept for the next run that a person starts."""


def supervise(settings: Settings, since: float | None, dry_run: bool, on_event: Callable[[Event], None]) -> Outcome:
    """Run the job in a worker. A dry run leaves no trace, so it needs no lock, heartbeat, log or ping."""
    job = settings.job()
    timeout = settings.timeout(job)

    def start(beat: Heartbeat) -> Worker:
        return Worker(partial(_work, settings, Request(since, dry_run, beat.floors, time.monotonic())), timeout)

    if dry_run:
        return start(beat_at_start(last_heartbeat(settings.state), 0, timeout)).wait(on_event)
    with locked(settings.state):
        beat = beat_at_start(last_heartbeat(settings.state), job.schedule.longest_gap(), timeout)
        with suppress(ExtractorError):  # The work is still worth doing, and the write at its end reports this.
            write_heartbeat(settings.state, beat)
        worker = start(beat)
        is_by_hand = sys.stderr.isatty() or since is not None
        return _watch(settings, worker, beat, on_event, is_by_hand)


def _work(settings: Settings, request: Request, tell: Callable[[Event], None]) -> Outcome:
    from extractor.run import run_once  # Only the worker needs it.

    always_redact(settings.secrets)  # One that was spawned has inherited none.
    return run_once(settings, request, tell)


def _watch(
    settings: Settings, worker: Worker, beat: Heartbeat, on_event: Callable[[Event], None], is_by_hand: bool
) -> Outcome:
    from extractor.schedule.log import open_log  # Slow to load, so it does while the worker works.

    url = settings.config.announce.ping_url
    start_ping = Thread(target=ping, args=(url, "start", beat.run_id, {}), daemon=True)
    start_ping.start()
    log = open_log(settings.state, beat.run_id)
    log.info("run_started", worker=worker.pid, timeout=beat.timeout_seconds)
    outcome, failure = Outcome(), None
    try:
        outcome = worker.wait(on_event) if is_by_hand else _wait_unwatched(settings, worker, on_event)
    except Exception as error:
        failure = explained(error)
    counts = {
        "sessions": sum(source.sessions for source in outcome.sources),
        "turns": sum(source.turns for source in outcome.sources),
        "added": sum(finding["status"] == "added" for finding in outcome.findings),
        "possible": len(outcome.possible),
        "warnings": len(outcome.warnings),
        "consecutive_failures": beat.consecutive_failures + 1 if failure else 0,
    }
    start_ping.join()
    event: Literal["fail", "success"] = "fail" if failure or is_stuck(settings.state) else "success"
    if not isinstance(failure, Stopped) and (missed := ping(url, event, beat.run_id, counts)):
        outcome.warnings.append(missed)
    beat = beat_at_end(beat, outcome, failure, counts["turns"], counts["added"])
    try:
        write_heartbeat(settings.state, beat)
    except ExtractorError as error:
        outcome.warnings.append(Problem.of(error))
    for warning in outcome.warnings:
        log.warning("warning", code=warning.code, message=warning.message)
    if beat.error:
        log.error("run_failed", code=beat.error.code, message=beat.error.message, trace=getattr(failure, "trace", ""))
    log.info("run_ended", outcome=beat.outcome, seconds=beat.recent[-1].seconds, **counts)
    if failure:
        raise failure
    return outcome


def _wait_unwatched(settings: Settings, worker: Worker, on_event: Callable[[Event], None]) -> Outcome:
    """Schedulers pass on all that is printed, so a notice goes out only with a run that has more to say."""

    def keep(event: Event) -> None:
        if isinstance(event, Notice) and event.is_given_once:
            with suppress(OSError), (settings.state / UNSEEN).open("a", encoding="utf-8") as file:
                file.write(f"From a scheduled run on {settings.day(time.time())}: {event.text}\n")

    outcome = worker.wait(keep)
    if outcome.announcement or outcome.warnings:
        for text in outcome.notices:
            on_event(Notice(text))
    return outcome

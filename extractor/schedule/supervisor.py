"""One run from the outside: the lock, the worker, the heartbeat, the log and the pings."""

import sys
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from threading import Thread
from typing import Literal

from extractor.announce.webhooks import ping
from extractor.errors import ExtractorError, explained
from extractor.outcome import Event, Notice, Outcome, Request, reportable
from extractor.schedule.heartbeat import (
    Heartbeat,
    beat_at_end,
    beat_at_start,
    is_stuck,
    last_heartbeat,
    write_heartbeat,
)
from extractor.schedule.log import open_log
from extractor.schedule.worker import Stopped, Worker
from extractor.settings import Settings
from extractor.store.lock import locked
from extractor.transcript.redaction import always_redact

UNSEEN = "unseen-notices"
"""In the state folder: what a scheduled run had to say, kept for the next run that a person starts."""


def supervise(settings: Settings, since: float | None, dry_run: bool, on_event: Callable[[Event], None]) -> Outcome:
    """Run the job in a worker. A dry run leaves no trace, so it needs no lock, heartbeat, log or ping."""
    job = settings.job()
    timeout = settings.timeout(job)

    def start_worker(beat: Heartbeat) -> Worker:
        return Worker(partial(_work, settings, Request(since, dry_run, beat.floors, time.monotonic())), timeout)

    if dry_run:
        return start_worker(beat_at_start(last_heartbeat(settings.state), 0, timeout)).wait(on_event)
    with locked(settings.state):
        beat = beat_at_start(last_heartbeat(settings.state), job.schedule.longest_gap(), timeout)
        with suppress(ExtractorError):  # The work is still worth doing, and the write at its end reports this.
            write_heartbeat(settings.state, beat)
        worker = start_worker(beat)
        is_by_hand = sys.stderr.isatty() or since is not None
        return _watch(settings, worker, beat, on_event, is_by_hand)


def _work(settings: Settings, request: Request, tell: Callable[[Event], None]) -> Outcome:
    from extractor.run import run_once  # Only the worker needs it.

    always_redact(settings.secrets)  # One that was spawned has inherited none.
    return run_once(settings, request, tell)


def _watch(
    settings: Settings, worker: Worker, beat: Heartbeat, on_event: Callable[[Event], None], is_by_hand: bool
) -> Outcome:
    """Wait for the worker, and tell the ping URL, the heartbeat and the log how it went. Raises if it failed."""
    ping_url = settings.config.announce.ping_url
    start_ping = Thread(target=ping, args=(ping_url, "start", beat.run_id, {}), daemon=True)
    start_ping.start()
    log = open_log(settings.state, beat.run_id)
    log.info("run_started", worker=worker.pid, timeout=beat.timeout_seconds)

    outcome = Outcome()
    failure = None
    try:
        outcome = worker.wait(on_event) if is_by_hand else _wait_unwatched(settings, worker, on_event)
    except Exception as error:
        failure = explained(error)
    is_stopped = isinstance(failure, Stopped)
    counts = _counts(outcome, beat.consecutive_failures + 1 if failure else 0)

    start_ping.join()
    if not is_stopped:
        verdict: Literal["fail", "success"] = "fail" if failure or is_stuck(settings.state) else "success"
        missed_ping = ping(ping_url, verdict, beat.run_id, counts)
        if missed_ping:
            outcome.warnings.append(missed_ping)

    beat = beat_at_end(beat, outcome, failure, is_stopped=is_stopped, turns=counts["turns"], added=counts["added"])
    try:
        write_heartbeat(settings.state, beat)
    except ExtractorError as error:
        outcome.warnings.append(reportable(error))

    for warning in outcome.warnings:
        log.warning("warning", code=warning.code, message=warning.message)
    if beat.error:
        log.error("run_failed", code=beat.error.code, message=beat.error.message, trace=getattr(failure, "trace", ""))
    log.info("run_ended", outcome=beat.outcome, seconds=beat.recent[-1].seconds, **counts)
    if failure:
        raise failure
    return outcome


def _counts(outcome: Outcome, consecutive_failures: int) -> dict[str, int]:
    """Return all that the ping URL is told of a run."""
    return {
        "sessions": sum(source.sessions for source in outcome.sources),
        "turns": sum(source.turns for source in outcome.sources),
        "added": sum(finding["status"] == "added" for finding in outcome.findings),
        "possible": len(outcome.possible),
        "warnings": len(outcome.warnings),
        "consecutive_failures": consecutive_failures,
    }


def _wait_unwatched(settings: Settings, worker: Worker, on_event: Callable[[Event], None]) -> Outcome:
    """Wait for a scheduled run. Schedulers pass on all that is printed, so a quiet one gives no notices."""

    def keep(event: Event) -> None:
        if isinstance(event, Notice) and event.is_given_once:
            with suppress(OSError), (settings.state / UNSEEN).open("a", encoding="utf-8") as file:
                file.write(f"From a scheduled run on {settings.day(time.time())}: {event.text}\n")

    outcome = worker.wait(keep)
    if outcome.announcement or outcome.warnings:
        for text in outcome.notices:
            on_event(Notice(text))
    return outcome

"""One run from the outside: the lock, the worker, the heartbeat, the log and the pings."""

import os
import time
from collections.abc import Callable
from contextlib import suppress
from threading import Thread
from typing import Any, Literal

from msgspec.structs import replace

from extractor.errors import ExtractorError, explained
from extractor.outcome import Event, Outcome, Problem, Request
from extractor.schedule import heartbeat
from extractor.schedule.heartbeat import Clocks, Heartbeat, PastRun, Result
from extractor.schedule.worker import Stopped, Worker
from extractor.settings import Settings
from extractor.store.lock import locked


def supervise(settings: Settings, since: float | None, dry_run: bool, on_event: Callable[[Event], None]) -> Outcome:
    """Run the job in a worker. A dry run leaves no trace, so it needs no lock, heartbeat, log or ping."""
    job = settings.job()
    timeout = settings.timeout(job)
    if dry_run:
        return _start(settings, since, True, _previous(settings), timeout).wait(on_event)
    with locked(settings.state):
        beat = _beat_at_start(_previous(settings), job.schedule.longest_gap(), timeout)
        try:
            heartbeat.write_json(settings.state / heartbeat.FILE, beat)
        except OSError:
            _ping(settings, beat, "fail", {})
            raise
        worker = _start(settings, since, False, beat, timeout)
        return _watch(settings, worker, beat, on_event)


def _start(settings: Settings, since: float | None, dry_run: bool, beat: Heartbeat | None, timeout: float) -> Worker:
    request = Request(since, dry_run, beat.floors if beat else {}, time.monotonic())

    def work(tell: Callable[[Event], None]) -> Outcome:
        from extractor.run import run_once

        return run_once(settings, request, tell)

    return Worker(work, timeout)


def _watch(settings: Settings, worker: Worker, beat: Heartbeat, on_event: Callable[[Event], None]) -> Outcome:
    # The log's library is slow to load, and does so while the worker works.
    from extractor.schedule.log import open_log

    start_ping = Thread(target=_ping, args=(settings, beat, "start", {}), daemon=True)
    start_ping.start()
    log = open_log(settings.state, beat.run_id)
    log.info("run_started", worker=worker.pid, timeout=beat.timeout_seconds)
    outcome, failure = Outcome(), None
    try:
        outcome = worker.wait(on_event)
    except Exception as error:
        failure = explained(error)
    beat = _beat_at_end(beat, outcome, failure)
    counts = {
        "sessions": sum(source.sessions for source in outcome.sources),
        "turns": beat.recent[-1].turns,
        "added": beat.recent[-1].added,
        "possible": len(outcome.possible),
        "warnings": len(outcome.warnings),
        "consecutive_failures": beat.consecutive_failures,
    }
    try:
        heartbeat.write_json(settings.state / heartbeat.FILE, beat)
    except OSError as error:
        outcome.warnings.append(Problem.of(explained(error)))
    for warning in outcome.warnings:
        log.warning("warning", code=warning.code, message=warning.message)
    if beat.error:
        log.error("run_failed", code=beat.error.code, message=beat.error.message, trace=getattr(failure, "trace", ""))
    start_ping.join()
    if beat.outcome != "stopped" and (problem := _ping(settings, beat, "fail" if failure else "success", counts)):
        log.warning("ping_failed", message=problem)
    log.info("run_ended", outcome=beat.outcome, seconds=beat.recent[-1].seconds, **counts)
    if failure:
        raise failure
    return outcome


def _previous(settings: Settings) -> Heartbeat | None:
    with suppress(ExtractorError):
        return heartbeat.read_heartbeat(settings.state)
    return None


def _beat_at_start(previous: Heartbeat | None, interval: float, timeout: float) -> Heartbeat:
    from uuid import uuid4

    now, clocks = heartbeat.now(), Clocks.now()
    this_run: dict[str, Any] = {
        "run_id": str(uuid4()),
        "pid": os.getpid(),
        "outcome": "running",
        "started": now,
        "ended": None,
        "interval_seconds": interval,
        "timeout_seconds": timeout,
        "clocks_at_start": clocks,
    }
    if not previous:
        return Heartbeat(**this_run, first_run=now, clocks_at_success=clocks)
    if previous.outcome == "running":  # We hold the lock, so that run is dead.
        previous.consecutive_failures += 1
        previous.error = Problem("killed", "A run started and never ended.", "See `extractor status`.")
        previous.recent.append(PastRun(previous.started, "failed", message=previous.error.message))
    return replace(previous, **this_run)


def _beat_at_end(beat: Heartbeat, outcome: Outcome, failure: ExtractorError | None) -> Heartbeat:
    now = heartbeat.now()
    result: Result = "warning" if outcome.warnings else "ok"
    if isinstance(failure, Stopped):
        result = "stopped"
    elif failure:
        result = "failed"
        beat = replace(beat, error=Problem.of(failure), consecutive_failures=beat.consecutive_failures + 1)
    else:
        beat = replace(
            beat,
            last_success=now,
            clocks_at_success=Clocks.now(),
            consecutive_failures=0,
            error=None,
            warnings=list(outcome.warnings),
            undelivered=outcome.undelivered,
            sources=outcome.sources,
            floors=beat.floors | {source.key: source.floor for source in outcome.sources},
        )
    problems = [Problem.of(failure)] if failure else outcome.warnings
    past = PastRun(
        beat.started,
        result,
        seconds=round((now - beat.started).total_seconds(), 2),
        turns=sum(source.turns for source in outcome.sources),
        added=sum(finding["status"] == "added" for finding in outcome.findings),
        message=problems[0].message if problems else "",
    )
    return replace(beat, outcome=result, ended=now, recent=[*beat.recent, past][-heartbeat.RECENT :])


def _ping(
    settings: Settings, beat: Heartbeat, event: Literal["start", "success", "fail"], counts: dict[str, int]
) -> str:
    """What went wrong, if anything. A missed ping fails no run: the service that waits for it raises the alarm."""
    if not (url := settings.config.announce.ping_url):
        return ""
    from extractor.announce.ping import ping

    try:
        ping(url, event, beat.run_id, counts)
    except ExtractorError as error:
        return error.message
    return ""

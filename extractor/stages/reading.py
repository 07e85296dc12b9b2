"""Logs → turns → exchanges, from where the last run stopped. Progress is saved with what it found."""

import sqlite3
import time
from collections.abc import Iterable

from msgspec.structs import replace

from extractor.errors import ExtractorError, explained
from extractor.outcome import Progress
from extractor.settings.times import MINUTE
from extractor.sources import Batch, LogError, identify, read_log
from extractor.stages.context import Run
from extractor.stages.judging import judge
from extractor.stages.planning import Task, refuse
from extractor.stages.read_ahead import Decoded, ReadAhead, reading_ahead
from extractor.store import cursors, usage
from extractor.store.cursors import Cursor, LogMark
from extractor.transcript.exchanges import LOOKBACK, Exchange, exchanges_of
from extractor.transcript.text import counted
from extractor.transcript.turns import Turn

QUIET_WAIT = 30 * MINUTE
TIME_SHARE = 0.6


def read(run: Run, tasks: list[Task]) -> None:
    done, total = 0, sum(task.log.size for task in tasks)
    whole = [task.log for task in tasks if _is_read_whole(run, task)]
    with reading_ahead(whole, run.settings.config.trusted_senders) as ahead:
        for position, task in enumerate(tasks):
            run.tell(Progress(f"reading {task.log.path}", done, total))
            done += task.log.size
            if (position and run.is_past(TIME_SHARE)) or not _attempt(run, task, ahead):
                message = f"Time ran out with {counted(len(tasks) - position, 'log')} still to read."
                fix = "The next run goes on from here; --timeout allows longer."
                run.warn(ExtractorError("backlog", message, fix))
                break
    # Among these are exchanges whose log has been deleted since.
    for mark in cursors.due(run.db, time.time()):
        _judge_last(run, mark, cursors.cursor_of(run.db, mark).tail, mark.floor)
        cursors.save_log(run.db, mark)
    run.db.commit()


def _is_read_whole(run: Run, task: Task) -> bool:
    """Whether it will be read from its start, and is not one that a run died on."""
    is_new = not task.mark.agent or run.request.since is not None
    return is_new and not task.mark.strikes and task.log.changed >= task.floor


def _attempt(run: Run, task: Task, ahead: ReadAhead) -> bool:
    """Read one log, whatever it does. False means that time ran out part way."""
    mark = task.mark
    cursors.save_log(run.db, replace(mark, strikes=mark.strikes + 1))
    run.db.commit()
    mark.strikes = 0
    try:
        finished = _read(run, task, ahead.take(task.log))
    except LogError as error:
        mark.stamp = task.log.stamp if error.permanent else ""
        refuse(run, task.watched, mark, error)
        return True
    except sqlite3.Error:
        raise  # Our own store's: readers turn theirs into LogError.
    except Exception as error:
        run.db.rollback()
        fault = explained(error)
        run.warn(ExtractorError(fault.code, f"Cannot read {mark.path}: {fault.message}", fault.fix))
        task.watched.covered(mark.agent).unreadable += 1
        return True
    mark.problem = ""
    cursors.save_log(run.db, mark)
    return finished


def _read(run: Run, task: Task, decoded: Decoded | None) -> bool:
    log, mark, floor, since = task.log, task.mark, task.floor, run.request.since
    mark.agent = decoded.agent if decoded else identify(log) or ""
    if not mark.agent or log.changed < floor:
        task.watched.grew |= not mark.agent and log.path.endswith(".jsonl") and log.size > 0 and log.changed >= floor
        mark.stamp, mark.floor = log.stamp, floor
        return True
    # A log may hold unread turns from before the span that was asked for, and then its cursor stays where it is.
    keep = since is None or since <= floor
    cursor = cursors.cursor_of(run.db, mark) if since is None and floor == mark.floor else Cursor()
    trusted = run.settings.config.trusted_senders
    batches = decoded.batches if decoded and not cursor.position else read_log(log, cursor.position, trusted)
    if keep:
        mark.floor = floor
    return _follow(run, task, mark if keep else replace(mark), batches, cursor.tail, max(floor, since or 0), keep=keep)


def _follow(
    run: Run, task: Task, mark: LogMark, batches: Iterable[Batch], latest: list[Exchange], start: float, *, keep: bool
) -> bool:
    """Judge the exchanges after `latest` that reach `start`, saving the cursor as it goes if `keep`."""
    coverage = task.watched.covered(mark.agent)
    coverage.sessions += 1
    oversized_before = mark.oversized
    for number, batch in enumerate(batches):
        if batch.restarted:
            latest, mark.due, mark.damaged, mark.oversized = [], None, 0, 0
        mark.damaged += batch.damaged
        mark.oversized += batch.oversized
        coverage.damaged += batch.damaged
        coverage.turns += sum(turn.time >= start for turn in batch.turns)
        task.watched.grew |= bool(batch.records or batch.damaged)
        task.watched.recognised |= bool(batch.recognised)
        if batch.turns and not run.settings.excludes(batch.session):
            task.watched.mark.last_turn = max(task.watched.mark.last_turn or 0, batch.turns[-1].time)
            latest = _judge_closed(run, mark, latest, batch, start)
        if keep:
            mark.stamp = ""
            cursors.save_cursor(run.db, mark, Cursor(batch.cursor, _to_keep(latest)))
        if number:
            run.db.commit()
            if run.is_past(TIME_SHARE):
                return False
    if mark.due is not None and mark.due <= time.time():
        _judge_last(run, mark, latest, start)
    if mark.oversized > oversized_before:
        message = f"Skipped {counted(mark.oversized, 'line')} of {mark.path} for being too large or too deeply nested."
        run.warn(ExtractorError("line_limit", message, "The rest was read; docs/agents.md gives the limits."))
    mark.stamp = task.log.stamp
    return True


def _judge_closed(run: Run, mark: LogMark, latest: list[Exchange], batch: Batch, start: float) -> list[Exchange]:
    """Judge every exchange but the last, which may yet grow, and return those that later ones will need."""
    exchanges = exchanges_of(batch.session, (_first_copy(run, turn) for turn in batch.turns), latest)
    if not exchanges:
        return []
    reopened = bool(latest) and (mark.due is not None or batch.turns[0].role != "user")
    first = len(latest) - reopened
    judge(run, exchanges[first:-1], exchanges[:first], start)
    last = exchanges[-1]
    mark.due = 0.0 if last.replies else min(last.ended, time.time()) + QUIET_WAIT
    return exchanges[-1 - LOOKBACK :]


def _judge_last(run: Run, mark: LogMark, latest: list[Exchange], start: float) -> None:
    judge(run, latest[-1:], latest[:-1], start)
    mark.due = None


def _first_copy(run: Run, turn: Turn) -> Turn:
    """A copied turn goes by the key under which it was first read."""
    key = usage.key_known_as(run.db, turn.alias) if turn.alias else None
    return replace(turn, key=key) if key else turn


def _to_keep(latest: list[Exchange]) -> list[Exchange]:
    return [*(exchange.outline(to_keep=True) for exchange in latest[:-1]), *(last.redacted() for last in latest[-1:])]

"""Reads each planned log from where the last run stopped, and stores the offline judge's verdicts on it.

How far a log was read is committed together with what was found in it, so a run can die at any point.
"""

import sqlite3
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import partial

from msgspec import DecodeError
from msgspec.structs import replace

from extractor.errors import ExtractorError, explained
from extractor.sources.agents import identify
from extractor.sources.logs import MB, LogError, dangling, on_disk
from extractor.sources.past_templates import PastTemplates
from extractor.stages import Run
from extractor.stages.chunks import Chunk, ResumePoint, chunks_of, read_ahead
from extractor.stages.judge import SessionJudge, store_verdicts
from extractor.stages.plan import Task, record_unreadable
from extractor.store import cursors, findings, projects, usage
from extractor.store.cursors import Cursor, LogBookmark
from extractor.transcript.text import counted

LARGEST_IN_POOL = 32 * MB  # A longer log is saved chunk by chunk, so the run reads it itself.


def read_logs(run: Run, tasks: list[Task], *, for_model: bool) -> None:
    """Read what is new in each log, and judge it offline. With `for_model`, also queue it for the model."""
    judge = SessionJudge(run.settings, for_model)
    in_pool = {task.log: task.start for task in tasks if task.is_read_whole and task.log.size <= LARGEST_IN_POOL}
    from_pool = read_ahead(list(in_pool.items()), judge)

    bytes_done = 0
    bytes_in_all = sum(task.log.size for task in tasks)
    for position, task in enumerate(tasks):
        if position and run.budget.is_spent("read"):
            break
        run.reporter.progress(f"reading {task.log.path}", bytes_done, bytes_in_all)
        _try_to_read(run, task, judge, from_pool if task.log in in_pool else None)
        bytes_done += task.log.size

    left = sum(not task.is_done for task in tasks)
    if left:
        run.reporter.out_of_time(f"{counted(left, 'log')} still to read")
    _warn_of_unparsed_turns(run, tasks)
    _judge_unanswered(run, judge)
    projects.save(run.db, run.projects)
    run.db.commit()


def _try_to_read(run: Run, task: Task, judge: SessionJudge, from_pool: Iterator[list[Chunk] | None] | None) -> None:
    """Read one log, and turn whatever goes wrong with it into a warning."""
    bookmark = task.bookmark
    cursors.save_log(run.db, replace(bookmark, failures=bookmark.failures + 1))  # This stands if the run dies on it.
    run.db.commit()
    bookmark.failures = 0
    task.is_done = True
    try:
        _read(run, task, judge, next(from_pool, None) if from_pool else None)
    except LogError as error:
        is_hopeless = error.permanent and not dangling(on_disk(bookmark.path))
        bookmark.stamp = task.log.stamp if is_hopeless else ""
        record_unreadable(run, task.source, bookmark, error)
    except (sqlite3.Error, DecodeError):
        raise  # These are our own store's, since readers turn theirs into LogError.
    except Exception as error:
        fault = explained(error)
        run.reporter.warn(ExtractorError(fault.code, f"Cannot read {bookmark.path}: {fault.message}", fault.fix))
        task.source.coverage_of(bookmark.agent).unreadable += 1
    else:
        bookmark.problem = ""
        cursors.save_log(run.db, bookmark)


def _read(run: Run, task: Task, judge: SessionJudge, ready: list[Chunk] | None) -> None:
    """Read a log and store its chunks. `ready` are those that the pool has made of it already, if any."""
    log, bookmark = task.log, task.bookmark
    if ready:
        bookmark.agent = ready[0].batch.session.agent
    else:
        bookmark.agent = identify(log) or ""
    if not bookmark.agent or log.changed < task.floor:
        _pass_over(task)
        return

    goes_on = task.since is None and task.floor == bookmark.floor
    cursor = cursors.cursor_of(run.db, bookmark) if goes_on else Cursor()
    if ready and not cursor.position and not _has_copies_under_other_keys(run, ready):
        _store_chunks(run, task, ready)
    else:
        resume = ResumePoint(task.start, cursor, bookmark.due)
        flagged, first_key = partial(findings.flagged, run.db), partial(usage.key_known_as, run.db)
        _store_chunks(run, task, chunks_of(log, resume, judge, flagged, first_key))


def _pass_over(task: Task) -> None:
    """Mark as read a file that is no log, or one that has not changed since the floor."""
    log = task.log
    if log.changed >= task.floor and log.path.endswith(".jsonl") and log.size:
        task.source.grew = True  # It may be a log in a format that we do not know.
    task.bookmark.stamp = log.stamp
    task.bookmark.floor = task.floor


def _has_copies_under_other_keys(run: Run, chunks: list[Chunk]) -> bool:
    """Return whether the pool, which cannot see the store, took a copy of a known turn for a new one."""
    exchanges = (exchange for chunk in chunks for exchange in chunk.verdicts.exchanges)
    return any(usage.key_known_as(run.db, exchange.alias) not in (None, exchange.key) for exchange in exchanges)


def _store_chunks(run: Run, task: Task, chunks: Iterable[Chunk]) -> None:
    """Store each chunk's verdicts and move the log's cursor past it, until the log or the time for reading ends."""
    # A log may hold unread turns from before the span that was asked for, and then its cursor stays where it is.
    moves_cursor = task.start == task.floor
    bookmark = task.bookmark if moves_cursor else replace(task.bookmark)
    bookmark.floor = task.floor
    oversized_before = bookmark.oversized
    task.source.coverage_of(bookmark.agent).sessions += 1

    for number, chunk in enumerate(chunks):
        session = run.projects.place(chunk.batch.session)
        if run.settings.excludes(session):
            chunk = replace(chunk, batch=replace(chunk.batch, unheard=[]), last_turn=None, tail=[], due=None)
        else:
            store_verdicts(run, replace(chunk.verdicts, session=session))
        if chunk.batch.templates and not run.dry_run:
            PastTemplates(run.settings.state).add(chunk.batch)
        _count_skipped_lines(bookmark, chunk)
        task.count(chunk.batch, chunk.turns, chunk.last_turn)
        if moves_cursor:
            bookmark.stamp = ""
            bookmark.due = chunk.due
            cursors.save_cursor(run.db, bookmark, Cursor(chunk.batch.cursor, chunk.tail))
        run.db.commit()
        if number and run.budget.is_spent("read"):
            task.is_done = False
            return

    if bookmark.oversized > oversized_before:
        lines = counted(bookmark.oversized, "line")
        message = f"Skipped {lines} of {bookmark.path} for being too large or too deeply nested."
        run.reporter.warn(ExtractorError("line_limit", message, "The rest was read; docs/agents.md gives the limits."))
    bookmark.stamp = task.log.stamp


def _count_skipped_lines(bookmark: LogBookmark, chunk: Chunk) -> None:
    if chunk.batch.restarted:
        bookmark.damaged = 0
        bookmark.oversized = 0
    bookmark.damaged += chunk.batch.damaged
    bookmark.oversized += chunk.batch.oversized


def _judge_unanswered(run: Run, judge: SessionJudge) -> None:
    """Judge each last exchange that has waited long enough for a reply. Its log may have been deleted since."""
    for bookmark in cursors.due(run.db, time.time()):
        tail = cursors.cursor_of(run.db, bookmark).tail
        session = run.projects.place(tail[-1].session) if tail else None
        if session and not run.settings.excludes(session):
            verdicts = judge.judge(tail, len(tail) - 1, bookmark.floor, partial(findings.flagged, run.db))
            store_verdicts(run, replace(verdicts, session=session))
        cursors.save_log(run.db, replace(bookmark, due=None))


def _warn_of_unparsed_turns(run: Run, tasks: list[Task]) -> None:
    by_agent = defaultdict(list)
    for task in tasks:
        if task.unparsed:
            by_agent[task.bookmark.agent].append(task)
    for agent, affected in by_agent.items():
        turns = counted(sum(task.unparsed for task in affected), "turn")
        message = f"Could not read {turns} of yours in {agent}'s logs, such as in {affected[0].log.path}."
        fix = "Their format may have changed. Upgrade lesson-extractor, and read them again with --since."
        run.reporter.warn(ExtractorError("unheard", message, fix))

"""Reads the planned logs from where the last run stopped, and hands their exchanges to the offline judge."""

import multiprocessing
import os
import sqlite3
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor
from contextlib import suppress
from functools import partial
from itertools import islice

from msgspec import DecodeError, Struct
from msgspec.structs import replace

from extractor.errors import ExtractorError, explained
from extractor.outcome import Budget, Reporter
from extractor.settings.times import MINUTE
from extractor.sources import Batch, Log, LogError, identify, read_log
from extractor.sources.logs import MB, dangling, on_disk
from extractor.stages import Run
from extractor.stages.judge import Flagged, SessionJudge, Verdicts, store_verdicts
from extractor.stages.plan import Task, refuse
from extractor.store import cursors, findings, usage
from extractor.store import projects as stored_projects
from extractor.store.cursors import Cursor
from extractor.store.database import Db
from extractor.transcript.projects import Projects
from extractor.transcript.redaction import always_redact
from extractor.transcript.text import counted
from extractor.transcript.turns import LOOKBACK, Exchange, exchanges_of

# One log's turns → exchanges → verdicts, a stretch at a time. In a backfill, whole logs are spread over processes.

QUIET_WAIT = 30 * MINUTE
WORTH_A_POOL = 8 * MB
LARGEST_IN_POOL = 32 * MB  # A longer log is saved stretch by stretch, so the run reads it itself.
MOST_PROCESSES = 4


class Chunk(Struct):
    batch: Batch  # Without its turns.
    turns: int  # How many of them were to be read.
    last_turn: float | None
    verdicts: Verdicts
    tail: list[Exchange]  # What the next stretch needs, redacted.
    due: float | None  # When its last exchange is to be judged, if that has no reply yet.


class ResumePoint(Struct):
    """Where reading goes on in a log."""

    start: float  # Earlier turns are passed over.
    cursor: Cursor
    due: float | None = None


def stretches_of(
    log: Log, place: ResumePoint, judge: SessionJudge, flagged: Flagged, first_key: Callable[[str], str | None]
) -> Iterator[Chunk]:
    """`first_key` gives, for an alias, the key under which a copy of that turn was first read."""
    latest, due = place.cursor.tail, place.due
    for batch in read_log(log, place.cursor.position, judge.settings.config.trusted_senders):
        if batch.restarted:
            latest, due = [], None
        turns = [
            replace(turn, key=key) if turn.alias and (key := first_key(turn.alias)) else turn for turn in batch.turns
        ]
        verdicts = Verdicts(batch.session)
        if turns and (exchanges := exchanges_of(batch.session, turns, latest)):
            reopened = bool(latest) and (due is not None or turns[0].role != "user")
            last = exchanges[-1]
            due = (
                None
                if last.replies or last.ended + QUIET_WAIT <= time.time()
                else min(last.ended, time.time()) + QUIET_WAIT
            )
            if closed := exchanges[:-1] if due else exchanges:
                verdicts = judge.judge(closed, len(latest) - reopened, place.start, flagged)
            latest = exchanges[-1 - LOOKBACK :]
        tail = [
            *(exchange.outline(to_keep=True) for exchange in latest[:-1]),
            *(last.redacted() for last in latest[-1:]),
        ]
        count = sum(turn.time >= place.start for turn in turns)
        yield Chunk(replace(batch, turns=[]), count, turns[-1].time if turns else None, verdicts, tail, due)


def whole_logs(logs: Sequence[tuple[Log, float]], judge: SessionJudge) -> Iterator[list[Chunk] | None]:
    """The stretches of each log from its start, in order. None leaves a log to the caller, who will meet its fault."""
    processes = min(MOST_PROCESSES, os.cpu_count() or 1)
    if processes < 2 or sum(log.size for log, _ in logs[1:]) < WORTH_A_POOL:
        return
    context = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
    pool = ProcessPoolExecutor(processes, context, always_redact, (judge.settings.secrets,))
    submitted = (pool.submit(_whole, log, start, judge) for log, start in logs)
    try:
        with suppress(BrokenExecutor, OSError):
            ahead: list[Future[list[Chunk] | None]] = list(islice(submitted, 4 * processes))
            while ahead:
                ahead += islice(submitted, 1)
                yield ahead.pop(0).result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def _whole(log: Log, start: float, judge: SessionJudge) -> list[Chunk] | None:
    with suppress(Exception):
        if identify(log):
            return list(stretches_of(log, ResumePoint(start, Cursor()), judge, lambda _: set(), lambda _: None))
    return None


# Reading each log from where the last run stopped. Progress is saved together with what was found.


def read_logs(run: Run, tasks: list[Task], *, for_model: bool) -> None:
    """Read what is new in each log, judge it offline, and store the verdicts together with how far it was read."""
    reading = Reading(run.db, run.projects, SessionJudge(run.settings, for_model), run.budget, run.reporter)
    for verdicts in reading.verdicts(tasks):
        store_verdicts(run, verdicts)
    stored_projects.save(run.db, run.projects)


class Reading(Struct):
    db: Db
    projects: Projects
    judge: SessionJudge
    budget: Budget
    reporter: Reporter

    def verdicts(self, tasks: list[Task]) -> Iterator[Verdicts]:
        """What the judge makes of all that is new. The caller keeps each before it asks for the next."""
        whole = {task.log: task.start for task in tasks if task.is_read_whole and task.log.size <= LARGEST_IN_POOL}
        ahead = whole_logs(list(whole.items()), self.judge)
        done, total = 0, sum(task.log.size for task in tasks)
        for position, task in enumerate(tasks):
            if position and self.budget.is_spent("read"):
                break
            self.reporter.progress(f"reading {task.log.path}", done, total)
            done += task.log.size
            yield from self._attempt(task, ahead if task.log in whole else iter(()))
        if left := sum(not task.is_done for task in tasks):
            self.reporter.out_of_time(f"{counted(left, 'log')} still to read")
        self._warn_of_unheard(tasks)
        yield from self._unanswered()
        self.db.commit()

    def _attempt(self, task: Task, ahead: Iterator[list[Chunk] | None]) -> Iterator[Verdicts]:
        """Read one log, whatever it does."""
        mark = task.mark
        cursors.save_log(self.db, replace(mark, strikes=mark.strikes + 1))
        self.db.commit()
        mark.strikes, task.is_done = 0, True
        try:
            yield from self._read(task, next(ahead, None))
        except LogError as error:
            mark.stamp = task.log.stamp if error.permanent and not dangling(on_disk(mark.path)) else ""
            refuse(self.db, task.watched, mark, error, self.reporter)
        except (sqlite3.Error, DecodeError):
            raise  # Our own store's: readers turn theirs into LogError.
        except Exception as error:
            fault = explained(error)
            self.reporter.warn(ExtractorError(fault.code, f"Cannot read {mark.path}: {fault.message}", fault.fix))
            task.watched.covered(mark.agent).unreadable += 1
        else:
            mark.problem = ""
            cursors.save_log(self.db, mark)

    def _read(self, task: Task, ready: list[Chunk] | None) -> Iterator[Verdicts]:
        log, mark, floor = task.log, task.mark, task.floor
        mark.agent = ready[0].batch.session.agent if ready else identify(log) or ""
        if not mark.agent or log.changed < floor:
            task.watched.grew |= (
                not mark.agent and log.path.endswith(".jsonl") and log.size > 0 and log.changed >= floor
            )
            mark.stamp, mark.floor = log.stamp, floor
            return
        cursor = cursors.cursor_of(self.db, mark) if task.since is None and floor == mark.floor else Cursor()
        first_key = partial(usage.key_known_as, self.db)
        exchanges = (each for stretch in ready or () for each in stretch.verdicts.exchanges)
        if ready and not cursor.position and all(first_key(each.alias) in (None, each.key) for each in exchanges):
            yield from self._follow(task, ready)
        else:
            place = ResumePoint(task.start, cursor, mark.due)
            yield from self._follow(
                task, stretches_of(log, place, self.judge, partial(findings.flagged, self.db), first_key)
            )

    def _follow(self, task: Task, stretches: Iterable[Chunk]) -> Iterator[Verdicts]:
        # A log may hold unread turns from before the span that was asked for, and then its cursor stays where it is.
        moves = task.start == task.floor
        mark = task.mark if moves else replace(task.mark)
        mark.floor, oversized_before = task.floor, mark.oversized
        task.watched.covered(mark.agent).sessions += 1
        for number, stretch in enumerate(stretches):
            batch, session = stretch.batch, self.projects.place(stretch.batch.session)
            mark.damaged = batch.damaged + (0 if batch.restarted else mark.damaged)
            mark.oversized = batch.oversized + (0 if batch.restarted else mark.oversized)
            if self.judge.settings.excludes(session):
                stretch = replace(stretch, batch=replace(batch, unheard=[]), last_turn=None, tail=[], due=None)
            else:
                yield replace(stretch.verdicts, session=session)
            task.note(stretch.batch, stretch.turns, stretch.last_turn)
            if moves:
                mark.stamp, mark.due = "", stretch.due
                cursors.save_cursor(self.db, mark, Cursor(batch.cursor, stretch.tail))
            self.db.commit()
            if number and self.budget.is_spent("read"):
                task.is_done = False
                return
        if mark.oversized > oversized_before:
            message = (
                f"Skipped {counted(mark.oversized, 'line')} of {mark.path} for being too large or too deeply nested."
            )
            self.reporter.warn(
                ExtractorError("line_limit", message, "The rest was read; docs/agents.md gives the limits.")
            )
        mark.stamp = task.log.stamp

    def _unanswered(self) -> Iterator[Verdicts]:
        """Last exchanges that have waited long enough for a reply. The log may have been deleted since."""
        for mark in cursors.due(self.db, time.time(), QUIET_WAIT):
            tail = cursors.cursor_of(self.db, mark).tail
            if tail and not self.judge.settings.excludes(session := self.projects.place(tail[-1].session)):
                verdicts = self.judge.judge(tail, len(tail) - 1, mark.floor, partial(findings.flagged, self.db))
                yield replace(verdicts, session=session)
            cursors.save_log(self.db, replace(mark, due=None))

    def _warn_of_unheard(self, tasks: list[Task]) -> None:
        unheard: Counter[str] = Counter()
        for task in tasks:
            unheard[task.mark.agent] += task.unheard
        for agent, count in (+unheard).items():
            example = next(task.log.path for task in tasks if task.unheard and task.mark.agent == agent)
            message = f"Could not read {counted(count, 'turn')} of yours in {agent}'s logs, such as in {example}."
            fix = "Their format may have changed. Upgrade lesson-extractor, and read them again with --since."
            self.reporter.warn(ExtractorError("unheard", message, fix))

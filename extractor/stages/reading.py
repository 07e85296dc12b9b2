"""Reading each log from where the last run stopped. Progress is saved together with what was found."""

import sqlite3
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import partial

from msgspec import DecodeError, Struct
from msgspec.structs import replace

from extractor.budget import Budget
from extractor.errors import ExtractorError, explained
from extractor.outcome import Reporter
from extractor.sources import LogError, identify
from extractor.sources.logs import dangling, on_disk
from extractor.stages.judging import Judge, Verdicts
from extractor.stages.planning import Task, refuse
from extractor.stages.stretches import LARGEST_IN_POOL, QUIET_WAIT, Place, Stretch, stretches_of, whole_logs
from extractor.store import cursors, findings, usage
from extractor.store.cursors import Cursor
from extractor.store.database import Db
from extractor.transcript.projects import Projects
from extractor.transcript.text import counted


class Reading(Struct):
    db: Db
    projects: Projects
    judge: Judge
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

    def _attempt(self, task: Task, ahead: Iterator[list[Stretch] | None]) -> Iterator[Verdicts]:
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

    def _read(self, task: Task, ready: list[Stretch] | None) -> Iterator[Verdicts]:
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
            place = Place(task.start, cursor, mark.due)
            yield from self._follow(
                task, stretches_of(log, place, self.judge, partial(findings.flagged, self.db), first_key)
            )

    def _follow(self, task: Task, stretches: Iterable[Stretch]) -> Iterator[Verdicts]:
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
                verdicts = self.judge.verdicts_on(tail, len(tail) - 1, mark.floor, partial(findings.flagged, self.db))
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

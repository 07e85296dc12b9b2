"""Plans a run: which logs have changed, and from what time each is read."""

import os
import time
from collections import defaultdict
from pathlib import Path

from msgspec import Struct

from extractor.errors import ExtractorError
from extractor.outcome import Coverage, Reporter, Request
from extractor.settings import Settings
from extractor.settings.times import HOUR, MINUTE
from extractor.sources import AGENTS, Batch, Log, LogError, Source, find_logs
from extractor.sources.chosen import chosen_sources, no_source
from extractor.sources.logs import on_disk
from extractor.store import cursors
from extractor.store.cursors import LogMark, SourceMark
from extractor.store.database import Db

# Where reading starts in a source, even if the clock was wrong or the logs have moved, and what has vanished.

FIRST_LOOK_BACK = 4 * HOUR

Listing = list[Log | LogError]
LogMarks = dict[tuple[str, str], LogMark]


def source_key(source: Source) -> str:
    """An agent's folders share one floor, so that a folder that appears later is read from the same moment."""
    return source.agent or str(source.root)


def first_mark(
    db: Db, floor: float | None, logs: Listing, sources: dict[str, SourceMark], known: LogMarks
) -> SourceMark:
    """The mark of a new source. `floor` is the one that it had, if only the store was lost."""
    now = time.time()
    # Going back to its last change reads nothing more, and loses nothing later if the clock is ahead.
    newest = max((log.changed for log in logs if isinstance(log, Log)), default=now)
    floors = [min(now - FIRST_LOOK_BACK, newest + 1) if floor is None else floor]
    names = {(Path(log.path).name, log.session) for log in logs if isinstance(log, Log)}
    for key, old in sources.items():
        marks = [mark for mark in known.values() if mark.source == key and mark.agent]
        is_copied = any((Path(mark.path).name, mark.session) in names for mark in marks)
        if old.is_gone or is_copied or (marks and not any(on_disk(mark.path).exists() for mark in marks)):
            floors.append(max(old.floor, old.last_turn or 0))  # This may be where its logs went.
            old.is_gone = False
            cursors.save_source(db, key, old)
    return SourceMark(min(floors), began=now)


def set_floor(mark: SourceMark, since: float | None, logs: Listing) -> None:
    now = time.time()
    # A mark in the future was set by a clock that was ahead. If every log is there too, the clock is behind now.
    is_ahead = max(mark.floor, mark.began) > now + MINUTE
    if is_ahead and min((log.changed for log in logs if isinstance(log, Log)), default=now) <= now + MINUTE:
        mark.floor, mark.began = min(mark.floor, now) - FIRST_LOOK_BACK, now
    if since is not None:
        mark.floor = min(mark.floor, since)


def forget_vanished(
    db: Db, listings: dict[Source, Listing], sources: dict[str, SourceMark], known: LogMarks, *, discovered: bool
) -> list[ExtractorError]:
    """Agents delete old logs, and the last words that we kept of them go too. A folder that lost all is warned of."""
    present = {(log.path, log.session) for logs in listings.values() for log in logs if isinstance(log, Log)}
    failing = {source_key(each) for each, logs in listings.items() if any(isinstance(log, LogError) for log in logs)}
    watched = {source_key(source) for source in listings} | (set(AGENTS) if discovered else set())
    vanished = defaultdict(list)
    for place, mark in known.items():
        if place not in present and mark.source in watched - failing:
            home = next((source for source in listings if Path(mark.path).is_relative_to(source.root)), None)
            vanished[mark.source, home].append(mark)
    warnings = []
    for (key, home), marks in vanished.items():
        lost = [mark.path for mark in marks if mark.agent and mark.stamp and not on_disk(mark.path).exists()]
        if lost and not (home and any(Path(log.path).suffix == Path(lost[0]).suffix for log in listings[home])):
            message = f"All the logs in {home.root if home else os.path.commonpath(lost)} have vanished."
            fix = "If a disk is away, they are read once it is back. If they moved, point `logs` in the config at them."
            warnings.append(ExtractorError("source_vanished", message, fix))
            if key in sources:
                sources[key].is_gone = True
                cursors.save_source(db, key, sources[key])
        for mark in marks:
            if mark.due is None:
                cursors.forget_log(db, mark)
            else:  # Its last exchange is still to be judged.
                mark.stamp = ""
                cursors.save_log(db, mark)
    return warnings


# Which logs have something unread. This runs over every log on every run, so it opens none of them.


class SourceState(Struct):
    """A source during one run."""

    source: Source
    mark: SourceMark
    logs: list[LogMark] = []
    coverage: dict[str, Coverage] = {}
    errors: list[ExtractorError] = []
    grew: bool = False
    recognised: bool = False

    @property
    def key(self) -> str:
        return source_key(self.source)

    def covered(self, agent: str) -> Coverage:
        agent = agent or self.source.agent or "unknown"
        fresh = Coverage(agent, self.source.name, str(self.source.root), self.key, self.mark.floor)
        return self.coverage.setdefault(agent, fresh)


class Task(Struct):
    log: Log
    mark: LogMark
    watched: SourceState
    since: float | None
    is_unread: bool  # Otherwise only `--since` asks for it.
    is_done: bool = False
    unheard: int = 0

    @property
    def floor(self) -> float:
        return min(self.mark.floor, self.watched.mark.floor)

    @property
    def start(self) -> float:
        return max(self.floor, self.since or 0)

    @property
    def is_read_whole(self) -> bool:
        """Whether it is a file that will be read from its start, and not one that a run died on."""
        is_new = not self.mark.agent or self.since is not None
        return is_new and not self.mark.strikes and not self.log.session and self.log.changed >= self.floor

    def note(self, batch: Batch, turns: int, last_turn: float | None) -> None:
        """Count what was read."""
        watched, coverage = self.watched, self.watched.covered(self.mark.agent)
        coverage.damaged += batch.damaged
        coverage.turns += turns
        self.unheard += sum(moment >= self.start for moment in batch.unheard)
        watched.grew |= bool(batch.records or batch.damaged)
        watched.recognised |= bool(batch.recognised)
        if last_turn:
            watched.mark.last_turn = min(max(watched.mark.last_turn or 0, last_turn), time.time())


class Plan(Struct):
    sources: list[SourceState]
    tasks: list[Task]

    def rounds(self) -> list[list[Task]]:
        """A log that a run died on is read after all the others are written and announced, in case it does so again."""
        tasks = sorted(self.tasks, key=lambda task: (task.mark.strikes, not task.is_unread))
        suspects = [task for task in tasks if task.mark.strikes]
        return [tasks[: len(tasks) - len(suspects)], *([suspects] if suspects else [])]


def plan_reading(db: Db, settings: Settings, request: Request, reporter: Reporter) -> Plan:
    known_sources, known_logs = cursors.source_marks(db), cursors.log_marks(db)
    listings = {}
    for source in chosen_sources(settings):
        reporter.progress(f"listing {source.root}")
        listings[source] = list(find_logs(source))
    for warning in forget_vanished(db, listings, known_sources, known_logs, discovered=not settings.config.logs):
        reporter.warn(warning)
    plan = Plan([], [])
    listed: set[tuple[str, str]] = set()
    for source, logs in listings.items():
        key = source_key(source)
        if key not in known_sources:
            known_sources[key] = first_mark(db, request.floors.get(key), logs, known_sources, known_logs)
        watched = SourceState(source, known_sources[key])
        set_floor(watched.mark, request.since, logs)
        cursors.save_source(db, key, watched.mark)
        plan.sources.append(watched)
        for log in logs:
            place = (log.path, log.session if isinstance(log, Log) else "")
            if place not in listed:
                listed.add(place)
                mark = known_logs.get(place) or LogMark(*place, key, floor=watched.mark.floor)
                watched.logs.append(mark)
                if isinstance(log, LogError):
                    mark.stamp = ""  # It may come back unchanged.
                    refuse(db, watched, mark, log, reporter)
                else:
                    plan.tasks += _tasks(log, mark, watched, request.since)
    db.commit()
    return plan


def _tasks(log: Log, mark: LogMark, watched: SourceState, since: float | None) -> list[Task]:
    changed = mark.stamp != log.stamp
    if not changed and (mark.problem or not mark.agent):
        return []
    is_unread = changed or watched.mark.floor < min(mark.floor, log.changed)
    is_asked_for = since is not None and log.changed >= since
    return [Task(log, mark, watched, since, is_unread)] if is_unread or is_asked_for else []


def refuse(db: Db, watched: SourceState, mark: LogMark, error: LogError, reporter: Reporter) -> None:
    """Warn of a log that cannot be read: every time if trying again may help, and otherwise once."""
    watched.errors.append(error)
    if not (error.permanent and mark.problem):
        reporter.warn(error)
    if error.permanent:
        mark.problem = str(error)
    elif not mark.problem:
        watched.covered(mark.agent).unreadable += 1
    mark.strikes = 0
    cursors.save_log(db, mark)


def account_for_sources(db: Db, plan: Plan) -> list[Coverage]:
    """What was read of each source. Raises if that is nothing at all, so that silence means it looked."""
    any_readable = not all(task.is_done for task in plan.tasks)
    for watched in plan.sources:
        mark = watched.mark
        agents = {log.agent for log in watched.logs if log.agent and not log.problem}
        failed = {error.path for error in watched.errors if isinstance(error, LogError)}
        readable = any(log.agent and not log.problem and log.path not in failed for log in watched.logs)
        mark.had_logs |= readable
        mark.is_gone &= not readable
        mark.blind_runs = 0 if watched.recognised else mark.blind_runs + watched.grew
        cursors.save_source(db, watched.key, mark)
        for log in watched.logs:
            if log.problem:
                watched.covered(log.agent).unreadable += 1
        for agent in sorted(agents) or [*watched.coverage] or [""]:
            watched.covered(agent).blind_runs = mark.blind_runs
        # A source whose logs have all expired was still looked at.
        any_readable |= readable or (mark.had_logs and not any(each.unreadable for each in watched.coverage.values()))
    db.commit()
    if not any_readable:
        raise _nothing_readable(plan)
    return [coverage for watched in plan.sources for coverage in watched.coverage.values()]


def _nothing_readable(plan: Plan) -> ExtractorError:
    errors = [error for watched in plan.sources for error in watched.errors]
    problems = [log.problem for watched in plan.sources for log in watched.logs if log.problem]
    if errors:
        return ExtractorError("no_source", f"No source could be read. {errors[0].message}", errors[0].fix)
    if problems:
        return ExtractorError("no_source", "No source could be read.", problems[0])
    return no_source([watched.source for watched in plan.sources])

"""Which logs have something unread. This runs over every log on every run, so it opens none of them."""

import time

from msgspec import Struct

from extractor.errors import ExtractorError
from extractor.outcome import Coverage, Progress
from extractor.settings.times import HOUR
from extractor.sources import Log, LogError, Source, find_logs
from extractor.sources.chosen import chosen_sources, no_source
from extractor.stages.context import Run
from extractor.store import cursors
from extractor.store.cursors import LogMark, SourceMark

FIRST_LOOK_BACK = 4 * HOUR


class Watched(Struct):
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
    watched: Watched
    is_unread: bool  # Otherwise only `--since` asks for it.

    @property
    def floor(self) -> float:
        return min(self.mark.floor, self.watched.mark.floor)


class Plan(Struct):
    sources: list[Watched]
    tasks: list[Task]

    def rounds(self) -> list[list[Task]]:
        """A log that a run died on is read after all the others are written and announced, in case it does so again."""
        tasks = sorted(self.tasks, key=lambda task: (task.mark.strikes, not task.is_unread))
        suspects = [task for task in tasks if task.mark.strikes]
        return [tasks[: len(tasks) - len(suspects)], *([suspects] if suspects else [])]


def source_key(source: Source) -> str:
    """An agent's folders share one floor, so that a folder that appears later is read from the same moment."""
    return source.agent or str(source.root)


def plan_reading(run: Run) -> Plan:
    known_sources, known_logs = cursors.source_marks(run.db), cursors.log_marks(run.db)
    plan = Plan([], [])
    listed: set[tuple[str, str]] = set()
    for source in chosen_sources(run.settings):
        run.tell(Progress(f"listing {source.root}"))
        key = source_key(source)
        first_floor = run.request.floors.get(key, time.time() - FIRST_LOOK_BACK)
        watched = Watched(source, known_sources.setdefault(key, SourceMark(first_floor)))
        if run.request.since is not None:
            watched.mark.floor = min(watched.mark.floor, run.request.since)
        cursors.save_source(run.db, key, watched.mark)
        plan.sources.append(watched)
        for log in find_logs(source):
            if isinstance(log, LogError):
                mark = known_logs.get((log.path, "")) or LogMark(log.path, "", key, floor=watched.mark.floor)
                listed.add((log.path, ""))
                watched.logs.append(mark)
                refuse(run, watched, mark, log)
            elif (place := (log.path, log.session)) not in listed:
                listed.add(place)
                mark = known_logs.get(place) or LogMark(*place, key, floor=watched.mark.floor)
                watched.logs.append(mark)
                plan.tasks += _tasks(run, log, mark, watched)
    _forget_vanished(run, plan, [mark for place, mark in known_logs.items() if place not in listed])
    run.db.commit()
    return plan


def _tasks(run: Run, log: Log, mark: LogMark, watched: Watched) -> list[Task]:
    changed = mark.stamp != log.stamp
    if not changed and (mark.problem or not mark.agent):
        return []
    is_unread = changed or watched.mark.floor < min(mark.floor, log.changed)
    since = run.request.since
    return [Task(log, mark, watched, is_unread)] if is_unread or (since is not None and log.changed >= since) else []


def _forget_vanished(run: Run, plan: Plan, marks: list[LogMark]) -> None:
    """Agents delete old logs, and the last words that we kept of them go too."""
    fully_listed = {each.key for each in plan.sources} - {each.key for each in plan.sources if each.errors}
    for mark in marks:
        if mark.source in fully_listed and mark.due is None:
            cursors.forget_log(run.db, mark)


def refuse(run: Run, watched: Watched, mark: LogMark, error: LogError) -> None:
    """Warn of a log that cannot be read: every time if trying again may help, and otherwise once."""
    watched.errors.append(error)
    if not (error.permanent and mark.problem):
        run.warn(error)
    if error.permanent:
        mark.problem = str(error)
    elif not mark.problem:
        watched.covered(mark.agent).unreadable += 1
    mark.strikes = 0
    cursors.save_log(run.db, mark)


def account_for_sources(run: Run, plan: Plan) -> None:
    """Report what was read of each source. Raises if that is nothing at all, so that silence means it looked."""
    any_readable = False
    for watched in plan.sources:
        mark = watched.mark
        agents = {log.agent for log in watched.logs if log.agent and not log.problem}
        failed = {error.path for error in watched.errors if isinstance(error, LogError)}
        readable = any(log.agent and not log.problem and log.path not in failed for log in watched.logs)
        mark.had_logs |= readable
        mark.blind_runs = 0 if watched.recognised else mark.blind_runs + watched.grew
        cursors.save_source(run.db, watched.key, mark)
        for log in watched.logs:
            if log.problem:
                watched.covered(log.agent).unreadable += 1
        for agent in sorted(agents) or [*watched.coverage] or [""]:
            watched.covered(agent).blind_runs = mark.blind_runs
        run.outcome.sources += watched.coverage.values()
        # A source whose logs have all expired was still looked at.
        any_readable |= readable or (mark.had_logs and not any(each.unreadable for each in watched.coverage.values()))
    run.db.commit()
    if not any_readable and not any(problem.code == "backlog" for problem in run.outcome.warnings):
        raise _nothing_readable(plan)


def _nothing_readable(plan: Plan) -> ExtractorError:
    errors = [error for watched in plan.sources for error in watched.errors]
    problems = [log.problem for watched in plan.sources for log in watched.logs if log.problem]
    if errors:
        return ExtractorError("no_source", f"No source could be read. {errors[0].message}", errors[0].fix)
    if problems:
        return ExtractorError("no_source", "No source could be read.", problems[0])
    return no_source([watched.source for watched in plan.sources])

"""Plans a run: which logs have something unread. This looks at every log on every run, so it opens none of them."""

import time

from msgspec import Struct

from extractor.errors import ExtractorError
from extractor.outcome import Coverage
from extractor.sources.chosen import chosen_sources, no_source
from extractor.sources.logs import Batch, Log, LogError, Source
from extractor.sources.walk import find_logs
from extractor.stages import Run
from extractor.stages.floors import Floors, Listing, source_key
from extractor.store import cursors
from extractor.store.cursors import LogBookmark, SourceBookmark


class SourceState(Struct):
    """A source during one run."""

    source: Source
    bookmark: SourceBookmark
    logs: list[LogBookmark] = []
    coverage: dict[str, Coverage] = {}  # By agent.
    errors: list[LogError] = []
    grew: bool = False  # Something was added to its logs,
    recognised: bool = False  # and at least one turn was recognised in that.

    @property
    def key(self) -> str:
        return source_key(self.source)

    def coverage_of(self, agent: str) -> Coverage:
        """Return the counts for one agent's logs in this source, starting them if need be."""
        agent = agent or self.source.agent or "unknown"
        if agent not in self.coverage:
            self.coverage[agent] = Coverage(
                agent, self.source.name, str(self.source.root), self.key, self.bookmark.floor
            )
        return self.coverage[agent]


class Task(Struct):
    """One log to read."""

    log: Log
    bookmark: LogBookmark
    source: SourceState
    since: float | None
    is_unread: bool  # Otherwise only `--since` asks for it.
    is_done: bool = False
    unparsed: int = 0  # Turns of the human's whose text could not be read.

    @property
    def floor(self) -> float:
        return min(self.bookmark.floor, self.source.bookmark.floor)

    @property
    def start(self) -> float:
        """The time from which its turns are judged in this run."""
        return max(self.floor, self.since or 0)

    @property
    def is_read_whole(self) -> bool:
        """Whether it is a file that will be read from its start, and not one that a run died on."""
        from_start = not self.bookmark.agent or self.since is not None
        return from_start and not self.bookmark.failures and not self.log.session and self.log.changed >= self.floor

    def count(self, batch: Batch, turns: int, last_turn: float | None) -> None:
        """Add what was just read of it to its source's counts."""
        source = self.source
        coverage = source.coverage_of(self.bookmark.agent)
        coverage.damaged += batch.damaged
        coverage.turns += turns
        self.unparsed += sum(moment >= self.start for moment in batch.unheard)
        source.grew |= bool(batch.records or batch.damaged)
        source.recognised |= bool(batch.recognised)
        if last_turn:
            source.bookmark.last_turn = min(max(source.bookmark.last_turn or 0, last_turn), time.time())


class Plan(Struct):
    sources: list[SourceState] = []
    tasks: list[Task] = []

    def rounds(self) -> list[list[Task]]:
        """Return the logs to read, unread ones first. There is always a first round, even with no log in it.

        A log that a run died on goes in a second round, so that all else is written and announced if it does so again.
        """
        tasks = sorted(self.tasks, key=lambda task: (task.bookmark.failures, not task.is_unread))
        safe = [task for task in tasks if not task.bookmark.failures]
        suspect = [task for task in tasks if task.bookmark.failures]
        return [safe, suspect] if suspect else [safe]


def plan_reading(run: Run, backup_floors: dict[str, float]) -> Plan:
    """List every source, set its floor, and make a task of each log that has changed or is asked for again."""
    listings: dict[Source, Listing] = {}
    for source in chosen_sources(run.settings):
        run.reporter.progress(f"listing {source.root}")
        listings[source] = list(find_logs(source))

    floors = Floors(run.db)
    for warning in floors.forget_vanished(listings, discovered=not run.settings.config.logs):
        run.reporter.warn(warning)

    plan = Plan()
    seen: set[tuple[str, str]] = set()  # Sources may overlap.
    for source, listing in listings.items():
        state = SourceState(source, floors.bookmark_for(source, listing, run.since, backup_floors))
        plan.sources.append(state)
        for log in listing:
            place = (log.path, log.session if isinstance(log, Log) else "")
            if place in seen:
                continue
            seen.add(place)
            bookmark = floors.logs.get(place) or LogBookmark(*place, state.key, floor=state.bookmark.floor)
            state.logs.append(bookmark)
            if isinstance(log, LogError):
                bookmark.stamp = ""  # It may come back unchanged.
                record_unreadable(run, state, bookmark, log)
                continue
            task = _task_for(log, bookmark, state, run.since)
            if task:
                plan.tasks.append(task)
    run.db.commit()
    return plan


def _task_for(log: Log, bookmark: LogBookmark, source: SourceState, since: float | None) -> Task | None:
    """Make the task of reading a log, or return None if there is nothing to read in it."""
    has_changed = bookmark.stamp != log.stamp
    if not has_changed and (bookmark.problem or not bookmark.agent):
        return None
    floor_was_lowered = source.bookmark.floor < min(bookmark.floor, log.changed)
    is_unread = has_changed or floor_was_lowered
    is_asked_for = since is not None and log.changed >= since
    if not is_unread and not is_asked_for:
        return None
    return Task(log, bookmark, source, since, is_unread)


def record_unreadable(run: Run, source: SourceState, bookmark: LogBookmark, error: LogError) -> None:
    """Record that a log cannot be read, and warn: every time if trying again may help, and otherwise once."""
    source.errors.append(error)
    if not (error.permanent and bookmark.problem):
        run.reporter.warn(error)
    if error.permanent:
        bookmark.problem = str(error)
    elif not bookmark.problem:
        source.coverage_of(bookmark.agent).unreadable += 1
    bookmark.failures = 0
    cursors.save_log(run.db, bookmark)


def account_for_sources(run: Run, plan: Plan) -> list[Coverage]:
    """Return what was read of each source. Raise if none could be read, so that silence means that it looked."""
    looked_at = [_account_for(run, source) for source in plan.sources]
    run.db.commit()
    ran_out_of_time = not all(task.is_done for task in plan.tasks)
    if not any(looked_at) and not ran_out_of_time:
        raise _nothing_readable(plan)
    return [coverage for source in plan.sources for coverage in source.coverage.values()]


def _account_for(run: Run, source: SourceState) -> bool:
    """Finish a source's counts and save its bookmark. Return whether it could be looked at."""
    failed = {error.path for error in source.errors}
    sound = [log for log in source.logs if log.agent and not log.problem]
    has_readable_log = any(log.path not in failed for log in sound)

    bookmark = source.bookmark
    if has_readable_log:
        bookmark.had_logs = True
        bookmark.is_gone = False
    if source.recognised:
        bookmark.blind_runs = 0
    elif source.grew:
        bookmark.blind_runs += 1
    cursors.save_source(run.db, source.key, bookmark)

    for log in source.logs:
        if log.problem:
            source.coverage_of(log.agent).unreadable += 1
    agents = sorted({log.agent for log in sound}) or list(source.coverage) or [""]
    for agent in agents:
        source.coverage_of(agent).blind_runs = bookmark.blind_runs

    # A source whose logs have all expired was still looked at.
    has_unreadable_log = any(coverage.unreadable for coverage in source.coverage.values())
    return has_readable_log or (bookmark.had_logs and not has_unreadable_log)


def _nothing_readable(plan: Plan) -> ExtractorError:
    errors = [error for source in plan.sources for error in source.errors]
    if errors:
        return ExtractorError("no_source", f"No source could be read. {errors[0].message}", errors[0].fix)
    problems = [log.problem for source in plan.sources for log in source.logs if log.problem]
    if problems:
        return ExtractorError("no_source", "No source could be read.", problems[0])
    return no_source([state.source for state in plan.sources])

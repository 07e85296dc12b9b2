"""`extractor status`: what the heartbeat, the store and the timer say. One that is broken hides no other."""

import time
from collections import Counter
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path

import click
from msgspec import Struct, field

from extractor.announce.channels import CHANNELS
from extractor.cli import options
from extractor.cli.options import Reply
from extractor.cli.review_queue import ReviewQueue
from extractor.errors import ExtractorError, Problem, explained
from extractor.lessons.lesson_store import LessonStore
from extractor.models import todays_ledger
from extractor.models.backends import chosen_backend
from extractor.models.cap import Cap, dollars
from extractor.outcome import Coverage, reportable
from extractor.schedule import health
from extractor.schedule.health import next_run
from extractor.schedule.heartbeat import Heartbeat, RecentRun
from extractor.schedule.installers.installed import Scheduled, is_installed, scheduled_job
from extractor.settings import Settings
from extractor.settings.times import spoken
from extractor.setup.survey import Destination, destinations
from extractor.store import cursors, database, findings, ledger, lessons, news, waiting
from extractor.store.database import Db
from extractor.store.ledger import Spend
from extractor.store.lock import probed
from extractor.transcript.text import counted, one_line

MOST_RUNS = 8
MOST_UNREADABLE = 10


class SourceStatus(Struct):
    """How far one agent's logs in one source have been read."""

    last_run: Coverage  # What the last run that finished read of it.
    read_from: datetime | None  # None stands for the very beginning.
    logs: int | None = None
    last_turn: datetime | None = None


class Unreadable(Struct):
    """A log that can never be read."""

    path: str
    session: str
    problem: str


class Counts(Struct):
    """What became of all the mistakes that were found, and what waits for review."""

    added: int
    documented: int
    dismissed: int
    unwritten: int  # Found, but their note could not be written yet.
    possible: int
    proposals: int


class ModelUse(Struct):
    """What the model has cost, and what waits for it."""

    judge: str
    daily_cap_usd: float
    daily_cap_tokens: int
    cap: str  # How much of the one that holds for this judge is used.
    today: Spend
    total: Spend
    waiting: int
    passed: dict[str, int]  # Exchanges that were given up on, by reason.


class Undelivered(Struct):
    """News that waits for a chat channel."""

    channel: str
    items: int
    reason: str


class Overview(Struct, kw_only=True):
    """All that `status` shows, and its JSON result."""

    status: str = ""
    health: str = ""
    running_since: datetime | None = None
    runs: list[RecentRun] = []  # The newest first.
    timer: str = "none"  # Or "installed", or "mismatched": it has another state folder or schedule.
    next_run: datetime | None = None  # With no timer, when one is due.
    sources: list[SourceStatus] = []
    unreadable: list[Unreadable] = []
    config: Path | None
    state: Path
    notes: list[Destination]
    counts: Counts | None = None  # These two are None if the store cannot be read.
    model: ModelUse | None = field(default=None, name="claude")  # Scripts know it by that name.
    undelivered: list[Undelivered] = []
    problems: list[Problem] = []  # What kept a part of this from being known.


def gather(manual: Settings) -> tuple[Overview, Settings]:
    """Return the overview, and the settings that it holds for: the timer's, if there is one."""
    timer = scheduled_job(manual)
    settings = timer.settings if timer else manual
    overview = Overview(
        config=settings.file if settings.file.exists() else None,
        state=settings.state,
        notes=destinations(settings),
    )
    beat = _add_heartbeat(overview, settings)
    try:
        _add_next_run(overview, settings, timer)
    except ExtractorError as error:
        overview.problems.append(reportable(error))
    try:
        with database.viewed(settings.state) as db:
            _add_coverage(overview, settings, db)
            _add_counts(overview, settings, db, beat.undelivered if beat else {})
            overview.model = _model_use(settings, timer, db)
    except (ExtractorError, OSError) as error:
        overview.problems.append(reportable(explained(error)))
    return overview, settings


def _add_heartbeat(overview: Overview, settings: Settings) -> Heartbeat | None:
    """Add the health, the recent runs and the sources, and return the heartbeat that they come from."""
    verdict, beat = health.check(settings.state)
    verdict = health.with_hooks_checked(verdict, settings.state)
    overview.status, overview.health = verdict.level.name.lower(), str(verdict)
    if beat:
        overview.runs = beat.recent[::-1]
        overview.sources = [
            SourceStatus(source, settings.local(source.floor) if source.floor else None) for source in beat.sources
        ]
        with probed(settings.state) as is_running:
            overview.running_since = beat.started if is_running and beat.outcome == "running" else None
    return beat


def _add_next_run(overview: Overview, settings: Settings, timer: Scheduled | None) -> None:
    if timer and timer.next_firing:
        overview.timer, overview.next_run = "installed", settings.local(timer.next_firing)
    elif is_installed():
        overview.timer = "mismatched"
    else:
        overview.next_run = settings.local(next_run(settings, settings.job()))


def _add_coverage(overview: Overview, settings: Settings, db: Db) -> None:
    """Add each source's number of logs and newest turn, and the logs that can never be read."""
    bookmarks, logs = cursors.source_bookmarks(db), cursors.log_bookmarks(db).values()
    overview.unreadable = [Unreadable(log.path, log.session, log.problem) for log in logs if log.problem]
    sharing = Counter(source.last_run.key for source in overview.sources)
    for source in overview.sources:
        read = source.last_run
        ours = (log for log in logs if (log.source, log.agent) == (read.key, read.agent))
        source.logs = sum(log.path == read.path or log.path.startswith(f"{read.path}/") for log in ours)
        # Agents that share a bookmark would each seem as alive as the busiest of them.
        bookmark = bookmarks.get(read.key)
        if bookmark and bookmark.last_turn and sharing[read.key] == 1:
            source.last_turn = settings.local(bookmark.last_turn)


def _add_counts(overview: Overview, settings: Settings, db: Db, reasons: dict[str, str]) -> None:
    found = Counter(findings.counts(db))
    overview.counts = Counts(
        added=found["added"],
        documented=found["documented"],
        dismissed=found["dismissed"],
        unwritten=found["new"] + found["writing"],
        possible=len(ReviewQueue(settings).possible_mistakes(LessonStore.of(db, settings))),
        proposals=lessons.proposals_waiting(db),
    )
    for channel in CHANNELS:
        items = len(news.waiting_for(db, channel.name))
        if items:
            overview.undelivered.append(Undelivered(channel.name, items, reasons.get(channel.name, "")))


def _model_use(settings: Settings, timer: Scheduled | None, db: Db) -> ModelUse:
    if timer and timer.judge != "offline":
        settings = settings.with_values(judge=timer.judge)
    day = settings.day(time.time()).isoformat()
    cap = Cap.of(chosen_backend(settings), settings)
    return ModelUse(
        judge=settings.judge,
        daily_cap_usd=settings.config.claude.daily_cap_usd,
        daily_cap_tokens=settings.config.daily_cap_tokens,
        cap=f"{cap.words(cap.limit - cap.left(todays_ledger(db, settings)))} of the cap of {cap}",
        today=ledger.spend(db, day),
        total=ledger.spend(db),
        waiting=waiting.count(db),
        passed=waiting.given_up(db),
    )


@click.command()
@options.notes
@options.timezone
@options.with_settings()
def status(settings: Settings) -> Reply:
    """Show recent runs and the next one, what each source gave, what waits for you, and what the model has cost."""
    overview, settings = gather(settings)
    sections = {
        "Next run": [_next_run(overview, settings)],
        "Recent runs": [_run(run, settings) for run in overview.runs[:MOST_RUNS]],
        "Sources": _sources(overview, settings),
        "Logs that can never be read": _unreadable(overview),
        "Mistakes": _mistakes(overview.counts) if overview.counts else [],
        "Model": _model(overview.model) if overview.model else [],
        "Undelivered": [_undelivered(queue) for queue in overview.undelivered],
        "Files": _files(overview),
    }
    lines = [one_line(overview.health), *(f"Warning: {problem}" for problem in overview.problems)]
    for title, section in sections.items():
        rows = [f"  {one_line(row)}" for row in section]
        if rows:
            lines += ["", title, *rows]
    return Reply(overview, "\n".join(lines))


def _at(moment: datetime, settings: Settings) -> str:
    return f"{settings.local(moment.timestamp()):%Y-%m-%d %H:%M}"


def _next_run(overview: Overview, settings: Settings) -> str:
    if overview.running_since:
        return f"One is under way, since {_at(overview.running_since, settings)}."
    if overview.timer == "mismatched":
        return "Unknown: the timer does not follow these settings. `extractor doctor` says why."
    if not overview.next_run:
        return "Unknown."
    wait = overview.next_run.timestamp() - time.time()
    when = f"{_at(overview.next_run, settings)}, in {spoken(wait)}" if wait > 0 else "now"
    if overview.timer == "installed":
        return f"{when}, by the timer."
    return f"Due {when}, if `extractor serve` or cron runs it. No timer is installed; `extractor install` adds one."


def _run(run: RecentRun, settings: Settings) -> str:
    took = "" if run.seconds is None else f" in {run.seconds:.1f} s"
    read = f": {counted(run.turns, 'turn')} read, {run.added:,} added" if run.outcome in ("ok", "warning") else ""
    return f"{_at(run.started, settings)} {run.outcome}{took}{read}. {run.message}"


def _sources(overview: Overview, settings: Settings) -> Iterator[str]:
    for source in overview.sources:
        read = source.last_run
        start = _at(source.read_from, settings) if source.read_from else "the beginning"
        newest = f", newest turn {_at(source.last_turn, settings)}" if source.last_turn else ""
        last = [f"{counted(read.turns, 'turn')} in {counted(read.sessions, 'session')}"]
        if read.damaged:
            last.append(counted(read.damaged, "damaged line"))
        if read.unreadable:
            last.append(counted(read.unreadable, "unreadable log"))
        logs = "" if source.logs is None else f"{counted(source.logs, 'log')}, "
        yield f"{read.agent} in {read.path}: {logs}read from {start}{newest}. Last run: {', '.join(last)}."


def _unreadable(overview: Overview) -> Iterator[str]:
    yield from (log.problem for log in overview.unreadable[:MOST_UNREADABLE])
    more = overview.unreadable[MOST_UNREADABLE:]
    if more:
        yield f"And {len(more):,} more; --json lists them all."


def _mistakes(counts: Counts) -> Iterator[str]:
    added = counted(counts.added, "entry", "entries")
    yield f"{added} added, {counts.documented:,} already in the notes, {counts.dismissed:,} dismissed."
    if counts.unwritten:
        yield f"Not yet written to a note: {counts.unwritten:,}."
    waiting = f"{counted(counts.possible, 'possible hit')} and {counted(counts.proposals, 'proposed rule')}"
    yield f"Waiting for `extractor review`: {waiting}."


def _model(use: ModelUse) -> Iterator[str]:
    def used(spend: Spend) -> str:
        return f"{counted(spend.calls, 'call')}, {spend.input_tokens:,} tokens in and {spend.output_tokens:,} out"

    is_offline = use.judge == "offline"
    yield "None: the judge is offline. `extractor init` offers some." if is_offline else f"The judge is `{use.judge}`."
    if use.total.calls or not is_offline:
        yield f"Today: {use.cap}; {used(use.today)}."
        cost = f"{dollars(use.total.usd)}; " if use.total.usd else ""
        yield f"In all: {cost}{used(use.total)}."
    if use.waiting:
        yield f"Waiting for the model: {counted(use.waiting, 'exchange')}."
    for reason, number in use.passed.items():
        yield f"Left to the offline judge: {counted(number, 'exchange')}. {reason}"


def _undelivered(queue: Undelivered) -> str:
    return f"{queue.channel}: {counted(queue.items, 'item')}. {queue.reason}"


def _files(overview: Overview) -> Iterator[str]:
    for notes in overview.notes:
        yield f"{'OpenClaw workspace' if notes.is_workspace else 'Notes'}: {notes.folder}"
    yield f"State: {overview.state}"
    yield f"Config: {overview.config or 'none; `extractor init` writes one'}"

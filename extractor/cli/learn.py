"""`extractor learn`."""

from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from functools import partial
from typing import get_args

import click

from extractor.cli import options
from extractor.cli.options import Reply, say
from extractor.errors import ExtractorError
from extractor.judges.offline import OfflineJudge
from extractor.learn.episodes import Kind
from extractor.learn.learnings import FEWEST_MESSAGES, Study, Transcript, keep, latest_sessions, one_session, study
from extractor.lessons.lesson_store import LessonStore
from extractor.models import open_model, require_judge
from extractor.outcome import Reporter
from extractor.review import catch_up
from extractor.settings import Settings
from extractor.settings.times import parse_since
from extractor.sources.openclaw_settings import local_time
from extractor.store import database, learnings
from extractor.store.learnings import Learning
from extractor.store.lock import locked
from extractor.transcript.incidents import LearningType
from extractor.transcript.text import counted

NEEDS_MODEL = "Extracting learnings needs a model: set ANTHROPIC_API_KEY, or choose one with `extractor init`."

_studying = options.together(
    click.option("--dry-run", is_flag=True, help="Show the learnings, and store only the model's answers."),
    options.judge,
    options.model,
    options.notes,
)


@click.group()
def learn() -> None:
    """Draw learnings from whole sessions: hard diagnoses, abandoned approaches, corrections, what worked."""


@learn.command()
@click.argument("session")
@_studying
@options.sources
@options.with_settings()
def one(settings: Settings, session: str, dry_run: bool) -> Reply:
    """Learn from one SESSION: a log's path, or the start of a session's id."""
    return _learn(settings, [one_session(settings, session)], dry_run)


@learn.command()
@click.option("--count", type=click.IntRange(1), default=10, metavar="N", help="How many sessions. Default: 10.")
@_studying
@options.logs
@options.with_settings()
def batch(settings: Settings, count: int, since: str | None, dry_run: bool) -> Reply:
    """Learn from the latest sessions that have five or more messages, in the last 30 days unless --since is given."""
    problems: list[ExtractorError] = []
    start = parse_since("30d" if since is None else since, settings.zone)
    return _learn(settings, latest_sessions(settings, count, start, problems), dry_run, problems)


def _learn(
    settings: Settings, transcripts: list[Transcript], dry_run: bool, problems: Sequence[ExtractorError] = ()
) -> Reply:
    require_judge(settings)
    extracts, reporter, studies, news = settings.judge != "offline", Reporter(), [], []
    offline = OfflineJudge.from_config(settings.config.offline)
    with ExitStack() as stack:
        real = stack.enter_context((database.opened if extracts else database.copied)(settings.state))
        db = stack.enter_context(database.copied(settings.state)) if dry_run else real
        model = open_model(real, settings, partial(say, err=True))
        for transcript in transcripts:
            studies.append(study(db, transcript, offline, model, reporter))
            keep(db, settings, studies[-1])
        if not dry_run and any(each.found for each in studies):
            with suppress(ExtractorError), locked(settings.state):  # Otherwise the next run files them.
                news = catch_up(LessonStore.of(db, settings), model)
    for problem in problems:
        reporter.warn(problem)
    kinds = Counter(episode.kind for each in studies for episode in each.episodes)
    found = [learning for each in studies for learning, _ in each.found]
    message = (
        f"{'Would store' if dry_run else 'Stored'} {counted(len(found), 'learning')}." if extracts else NEEDS_MODEL
    )
    if not transcripts:
        message = f"No session in that span has {FEWEST_MESSAGES} or more messages. --since looks further back."
    result = {
        "sessions": [each.as_json() for each in studies],
        "distribution": {kind: kinds[kind] for kind in get_args(Kind)},
        "learnings": found,
        "message": message,
        "warnings": reporter.outcome.warnings,
        "dry_run": dry_run,
    }
    lines = [line for each in studies for line in _told(each)]
    if kinds:
        shares = (f"{kind} {kinds[kind]} ({kinds[kind] / kinds.total():.0%})" for kind in get_args(Kind))
        lines.append(f"Triage of {counted(kinds.total(), 'episode')}: {', '.join(shares)}.")
    lines += [item.text for item in news]
    return Reply(result, "\n".join([*lines, message, *(f"Warning: {each}" for each in reporter.outcome.warnings)]))


def _told(result: Study) -> list[str]:
    what = f"skipped, {result.skipped}" if result.skipped else counted(len(result.episodes), "episode")
    lines = [f"{result.session.project} {result.session.id}: {counted(result.turns, 'turn')}, {what}"]
    for episode in result.episodes:
        lines.append(f"  {'{}-{}'.format(*episode.turns):>9}  {episode.kind:<15}  {episode.topic}")
        lines += [f"{'':13}{line}" for each, source in result.found if source is episode for line in _worded(each)]
    return [*lines, ""]


def _worded(learning: Learning) -> list[str]:
    return [f"[{learning.type}] {learning.generalisation}", f"  {learning.observation}"]


@learn.command("list")
@click.argument("words", nargs=-1)
@click.option("--search", default="", metavar="WORDS", help="Only those with all of these words.")
@click.option("--project", default="", metavar="P", help="Only this project's.")
@click.option("--type", type=click.Choice(get_args(LearningType), case_sensitive=False), help="Only this type.")
@click.option("--limit", type=click.IntRange(1), default=20, metavar="N", help="How many to show. Default: 20.")
@options.with_settings()
def list_learnings(
    settings: Settings, words: tuple[str, ...], search: str, project: str, type: str | None, limit: int
) -> Reply:
    """List the stored learnings, newest first, or search them for WORDS."""
    with database.viewed(settings.state) as db:
        found = learnings.search(db, " ".join([*words, search]), project, type or "")
    lines = []
    for each in found[:limit]:
        day = local_time(settings, each.agent, each.time).date()
        where = f"{each.project}, {day}, {each.topic} ({each.path}:{each.lines[0]})"
        lines += [*_worded(each), f"  {each.id}  {where}", ""]
    if len(found) > limit:
        lines.append(f"{len(found) - limit:,} more; raise --limit to see them.")
    nothing = "No learning fits. `extractor learn batch` draws them from your latest sessions, given a model."
    return Reply({"learnings": found[:limit], "total": len(found)}, "\n".join(lines).rstrip() or nothing)

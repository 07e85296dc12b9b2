"""`extractor learn`."""

from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from functools import partial
from typing import get_args

import click

from extractor.cli import options
from extractor.cli.mistakes import has_words
from extractor.cli.options import Reply, say
from extractor.cli.stored import read_only
from extractor.errors import ExtractorError
from extractor.judges.offline import OfflineJudge
from extractor.learn.episodes import Kind
from extractor.learn.learnings import FEWEST_MESSAGES, Study, latest_sessions, one_session, store_study, study
from extractor.lessons.lesson_store import LessonStore
from extractor.models import open_model, require_judge
from extractor.outcome import Reporter
from extractor.review import catch_up
from extractor.settings import Settings
from extractor.settings.times import parse_since
from extractor.sources.chosen import WholeSession
from extractor.sources.openclaw_settings import local_time
from extractor.stages import Run
from extractor.store import database, learnings, projects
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
    settings: Settings, sessions: list[WholeSession], dry_run: bool, problems: Sequence[ExtractorError] = ()
) -> Reply:
    """Study the sessions, and say what came of it."""
    require_judge(settings)
    reporter = Reporter()
    studies, news = _study_all(settings, sessions, dry_run, reporter)
    for problem in problems:
        reporter.warn(problem)
    kinds = Counter(episode.kind for studied in studies for episode in studied.episodes)
    found = [learning for studied in studies for learning, _ in studied.found]
    if not sessions:
        message = f"No session in that span has {FEWEST_MESSAGES} or more messages. --since looks further back."
    elif settings.judge == "offline":
        message = NEEDS_MODEL
    else:
        message = f"{'Would store' if dry_run else 'Stored'} {counted(len(found), 'learning')}."
    result = {
        "sessions": [studied.as_json() for studied in studies],
        "distribution": {kind: kinds[kind] for kind in get_args(Kind)},
        "learnings": found,
        "message": message,
        "warnings": reporter.outcome.warnings,
        "dry_run": dry_run,
    }
    lines = [line for studied in studies for line in _study_lines(studied)]
    if kinds:
        shares = (f"{kind} {kinds[kind]} ({kinds[kind] / kinds.total():.0%})" for kind in get_args(Kind))
        lines.append(f"Triage of {counted(kinds.total(), 'episode')}: {', '.join(shares)}.")
    lines += [*news, message]
    lines += [f"Warning: {warning}" for warning in reporter.outcome.warnings]
    return Reply(result, "\n".join(lines))


def _study_all(
    settings: Settings, sessions: list[WholeSession], dry_run: bool, reporter: Reporter
) -> tuple[list[Study], list[str]]:
    """Study each session and store its learnings. Return the studies, and the news of any proposals."""
    offline = OfflineJudge.from_config(settings.config.offline)
    open_store = database.copied if settings.judge == "offline" else database.opened
    studies = []
    news = []
    with ExitStack() as stack:
        db = stack.enter_context(open_store(settings.state))
        model = open_model(db, settings, partial(say, err=True))
        if dry_run:  # Only the model's answers and their cost reach the real store.
            db = stack.enter_context(database.copied(settings.state))
        run = Run(db, settings, projects.load(db), reporter)
        for whole in sessions:
            studies.append(study(run, whole, offline, model))
            store_study(run, studies[-1])
        if not dry_run and any(studied.found for studied in studies):
            with suppress(ExtractorError), locked(settings.state):  # Otherwise the next run files them.
                news = [item.text for item in catch_up(LessonStore.of(db, settings), model)]
    return studies, news


def _study_lines(studied: Study) -> list[str]:
    what = f"skipped, {studied.skipped}" if studied.skipped else counted(len(studied.episodes), "episode")
    lines = [f"{studied.session.project} {studied.session.id}: {counted(studied.turns, 'turn')}, {what}"]
    for episode in studied.episodes:
        span = "{}-{}".format(*episode.turns)
        lines.append(f"  {span:>9}  {episode.kind:<15}  {episode.topic}")
        for learning, source in studied.found:
            if source is episode:
                lines += [" " * 13 + line for line in _learning_lines(learning)]
    return [*lines, ""]


def _learning_lines(learning: Learning) -> list[str]:
    return [f"[{learning.type}] {learning.generalisation}", f"  {learning.observation}"]


@learn.command("list")
@click.argument("words", nargs=-1)
@click.option("--search", default="", metavar="WORDS", help="Only those with all of these words.")
@click.option("--project", default="", metavar="P", help="Only this project: a name, a wildcard or a folder.")
@click.option("--type", type=click.Choice(get_args(LearningType), case_sensitive=False), help="Only this type.")
@click.option("--limit", type=click.IntRange(1), default=20, metavar="N", help="How many to show. Default: 20.")
@options.with_settings()
def list_learnings(
    settings: Settings, words: tuple[str, ...], search: str, project: str, type: str | None, limit: int
) -> Reply:
    """List the stored learnings, newest first, or search them for WORDS."""
    wanted_words = " ".join([*words, search]).split()
    found = []
    with read_only(settings) as lesson_store:
        for learning in learnings.newest_first(lesson_store.db):
            text = f"{learning.observation} {learning.generalisation} {learning.topic} {learning.project}"
            is_in_project = lesson_store.is_wanted(lesson_store.project_of(learning.project), project)
            if is_in_project and type in (None, learning.type) and has_words(text, wanted_words):
                found.append(learning)
    lines = []
    for learning in found[:limit]:
        day = local_time(settings, learning.agent, learning.time).date()
        where = f"{learning.project}, {day}, {learning.topic} ({learning.path}:{learning.lines[0]})"
        lines += [*_learning_lines(learning), f"  {learning.id}  {where}", ""]
    if len(found) > limit:
        lines.append(f"{len(found) - limit:,} more; raise --limit to see them.")
    nothing = "No learning fits. `extractor learn batch` draws them from your latest sessions, given a model."
    return Reply({"learnings": found[:limit], "total": len(found)}, "\n".join(lines).rstrip() or nothing)

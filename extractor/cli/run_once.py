"""`extractor run-once`."""

import sys

import click
import msgspec

from extractor.cli import options
from extractor.cli.options import Reply, say
from extractor.cli.progress import ProgressDisplay
from extractor.outcome import Outcome
from extractor.schedule.heartbeat import has_read
from extractor.schedule.supervisor import UNSEEN, supervise
from extractor.settings import Settings
from extractor.settings.times import parse_since
from extractor.settings.variables import is_unattended

NO_REPLY = "NO_REPLY"
MOST_WARNINGS = 10
WITH_A_MODEL = (
    "This run was offline. A model finds more, writes plain sentences, and sees what you had to say twice. Your Claude "
    "Code or Codex login, an API key or a local model will do: `extractor init` shows what this machine has."
)


@click.command("run-once")
@click.option("--dry-run", is_flag=True, help="Show the diff, and write and post nothing.")
@options.logs
@options.notes
@options.judging
@options.environment
@options.with_settings()
def run_once(settings: Settings, dry_run: bool, since: str | None) -> Reply:
    """Read what is new in the agents' logs, and write the missing mistakes into each day's note.

    Prints what it added, or NO_REPLY if every source was read and nothing was missing.
    """
    start = None if since is None else parse_since(since, settings.zone)
    is_on_terminal = sys.stderr.isatty()
    has_manual_flags = dry_run or since is not None
    is_judge_typed = "judge" in settings.flags and not is_unattended()
    if settings.judge != "offline" and (is_on_terminal or has_manual_flags or is_judge_typed):
        from extractor.models import require_judge

        require_judge(settings)  # From a person, a judge that lacks its key is bad usage. A scheduled run falls back.

    is_first = since is None and not has_read(settings.state)
    with ProgressDisplay() as display:
        outcome = supervise(settings, start, dry_run, display.show)
    text = describe(outcome, dry_run)

    # A quiet run prints nothing else, unless a person is looking.
    is_quiet = text == NO_REPLY
    to_a_person = not options.wants_json() and (is_on_terminal or (has_manual_flags and not is_quiet))
    starting_point = _starting_point(settings, outcome) if is_first else ""
    if starting_point:
        outcome.notices.append(starting_point)
        if not is_quiet:
            text += f"\n{starting_point}"
        elif to_a_person:
            say(starting_point, err=True)
    if to_a_person:
        _mention_models(settings, dry_run)
    return Reply(msgspec.structs.asdict(outcome) | {"dry_run": dry_run}, text)


def _starting_point(settings: Settings, outcome: Outcome) -> str:
    """Say where the first run began to read, unless that was the very beginning."""
    floor = min((source.floor for source in outcome.sources), default=0)
    if not floor:
        return ""
    start = f"{settings.local(floor):%Y-%m-%d %H:%M}"
    return f"Reading starts at {start}. For earlier sessions, run `extractor run-once --since 30d`."


def _mention_models(settings: Settings, dry_run: bool) -> None:
    """Say once that a scheduled run has used a model, or else what one would add, unless the user chose none."""
    unseen = settings.state / UNSEEN
    told = settings.state / "told-of-models"
    if unseen.exists():
        say(unseen.read_text("utf-8", errors="replace").strip(), err=True)
        if not dry_run:
            unseen.unlink(missing_ok=True)
    elif settings.config.judge == "auto" and settings.judge == "offline" and not told.exists():
        say(WITH_A_MODEL, err=True)
        if not dry_run:
            told.touch(mode=0o600)


def describe(outcome: Outcome, dry_run: bool = False) -> str:
    """Say what a run added and what it warned of, or NO_REPLY if there is neither."""
    lines = []
    if dry_run and (outcome.diff or outcome.announcement):
        lines += [outcome.diff or outcome.announcement, "", "Dry run: nothing was written or posted."]
    elif outcome.announcement:
        lines.append(outcome.announcement)
    lines += [f"Warning: {warning}" for warning in outcome.warnings[:MOST_WARNINGS]]
    if len(outcome.warnings) > MOST_WARNINGS:
        lines.append(f"Warning: {len(outcome.warnings) - MOST_WARNINGS} more; --json lists them all.")
    return "\n".join(lines) or NO_REPLY

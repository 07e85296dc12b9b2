"""`extractor run-once`."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

import click
import msgspec

from extractor.cli import options
from extractor.cli.options import Reply, say
from extractor.models import require_judge
from extractor.outcome import Event, Notice, Outcome, Progress
from extractor.schedule.supervisor import UNSEEN, supervise
from extractor.settings import Settings
from extractor.settings.times import parse_since

NO_REPLY = "NO_REPLY"
MOST_WARNINGS = 10
PROGRESS_AFTER = 1.0
WITH_A_MODEL = (
    "This run was offline, which finds about half of the mistakes and few lessons. A model finds about nine in ten, "
    "writes plain sentences, and sees what you had to say twice. Your Claude Code or Codex login, any API key or a "
    "local model will do: `extractor init` shows what this machine has."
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
    is_typed = "judge" in settings.flags and not click.get_current_context().params["environment"]
    if is_typed or dry_run or since is not None or sys.stderr.isatty():
        require_judge(settings)  # From a person, a judge that lacks its key is bad usage. A scheduled run falls back.
    with _display() as on_event:
        outcome = supervise(settings, start, dry_run, on_event)
    text = describe(outcome, dry_run)
    is_by_hand = sys.stderr.isatty() or ((dry_run or since is not None) and text != NO_REPLY)
    if is_by_hand and not options.wants_json():
        _mention_models(settings, dry_run)
    return Reply(msgspec.structs.asdict(outcome) | {"dry_run": dry_run}, text)


def _mention_models(settings: Settings, dry_run: bool) -> None:
    """Once each: that a scheduled run has used one, and what one would add unless the user chose to stay offline."""
    unseen, told = settings.state / UNSEEN, settings.state / "told-of-models"
    if unseen.exists():
        say(unseen.read_text("utf-8", errors="replace").strip(), err=True)
        if not dry_run:
            unseen.unlink(missing_ok=True)
    elif (settings.config.judge, settings.judge) == ("auto", "offline") and not told.exists():
        say(WITH_A_MODEL, err=True)
        if not dry_run:
            told.touch(mode=0o600)


def describe(outcome: Outcome, dry_run: bool = False) -> str:
    lines = [f"Warning: {warning}" for warning in outcome.warnings[:MOST_WARNINGS]]
    if (more := len(outcome.warnings) - MOST_WARNINGS) > 0:
        lines.append(f"Warning: {more} more; --json lists them all.")
    if dry_run and (outcome.diff or outcome.announcement):
        return "\n".join([outcome.diff or outcome.announcement, "", "Dry run: nothing was written or posted.", *lines])
    return "\n".join(filter(None, [outcome.announcement, *lines])) or NO_REPLY


@contextmanager
def _display() -> Iterator[Callable[[Event], None]]:
    """Notices at once, and on a terminal a progress bar once the run proves long."""
    started = time.monotonic()
    bars: list[Callable[[Progress], None]] = []

    def on_event(event: Event) -> None:
        if isinstance(event, Notice):
            say(event.text, err=True)
        elif event.total and sys.stderr.isatty() and time.monotonic() - started > PROGRESS_AFTER:
            if not bars:
                bars.append(stack.enter_context(_bar()))
            bars[0](event)

    with ExitStack() as stack:
        yield on_event


@contextmanager
def _bar() -> Iterator[Callable[[Progress], None]]:
    from rich import progress
    from rich.console import Console

    with progress.Progress(console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("")
        yield lambda event: bar.update(
            task, description=event.doing.split()[0].title(), completed=event.done, total=event.total
        )

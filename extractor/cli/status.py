"""`extractor status`."""

import time
from collections.abc import Iterator
from datetime import datetime

import click

from extractor.cli import options
from extractor.cli.replies import Reply
from extractor.models.cap import dollars
from extractor.schedule.heartbeat import PastRun
from extractor.settings import Settings
from extractor.settings.times import spoken
from extractor.setup.overview import Counts, ModelUse, Overview, gather
from extractor.store.ledger import Spend
from extractor.transcript.text import counted, one_line

MOST_RUNS = 8
MOST_UNREADABLE = 10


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
        "Undelivered": [f"{one.channel}: {counted(one.items, 'item')}. {one.reason}" for one in overview.undelivered],
        "Files": _files(overview),
    }
    lines = [one_line(overview.health), *(f"Warning: {problem}" for problem in overview.problems)]
    for title, section in sections.items():
        if rows := [f"  {one_line(row)}" for row in section]:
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


def _run(run: PastRun, settings: Settings) -> str:
    took = "" if run.seconds is None else f" in {run.seconds:.1f} s"
    read = f": {counted(run.turns, 'turn')} read, {run.added:,} added" if run.outcome in ("ok", "warning") else ""
    return f"{_at(run.started, settings)} {run.outcome}{took}{read}. {run.message}"


def _sources(overview: Overview, settings: Settings) -> Iterator[str]:
    for source in overview.sources:
        read = source.last_run
        start = _at(source.read_from, settings) if source.read_from else "the beginning"
        newest = f", newest turn {_at(source.last_turn, settings)}" if source.last_turn else ""
        last = [f"{counted(read.turns, 'turn')} in {counted(read.sessions, 'session')}"]
        last += [counted(read.damaged, "damaged line")] * bool(read.damaged)
        last += [counted(read.unreadable, "unreadable log")] * bool(read.unreadable)
        logs = "" if source.logs is None else f"{counted(source.logs, 'log')}, "
        yield f"{read.agent} in {read.path}: {logs}read from {start}{newest}. Last run: {', '.join(last)}."


def _unreadable(overview: Overview) -> Iterator[str]:
    yield from (log.problem for log in overview.unreadable[:MOST_UNREADABLE])
    if more := overview.unreadable[MOST_UNREADABLE:]:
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
        yield f"In all: {f'{dollars(use.total.usd)}; ' if use.total.usd else ''}{used(use.total)}."
    if use.waiting:
        yield f"Waiting for the model: {counted(use.waiting, 'exchange')}."
    for reason, number in use.passed.items():
        yield f"Left to the offline judge: {counted(number, 'exchange')}. {reason}"


def _files(overview: Overview) -> Iterator[str]:
    for notes in overview.notes:
        yield f"{'OpenClaw workspace' if notes.is_workspace else 'Notes'}: {notes.folder}"
    yield f"State: {overview.state}"
    yield f"Config: {overview.config or 'none; `extractor init` writes one'}"

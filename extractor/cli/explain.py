"""`extractor explain`."""

from pathlib import Path

import click

from extractor.cli import options
from extractor.cli.replies import Reply
from extractor.errors import UsageError
from extractor.explain import explain_line
from extractor.settings import Settings
from extractor.store import database


@click.command()
@click.argument("place", metavar="PATH:LINE")
@click.option("--session", metavar="ID", help="For a database: the session that the row is in. Or write PATH#ID:LINE.")
@options.sources
@options.notes
@options.with_settings()
def explain(settings: Settings, place: str, session: str | None) -> Reply:
    """Say in words why the turn at PATH:LINE was kept or dropped. A log's file name, as in an entry, is enough."""
    name, _, line = place.strip("() ").rpartition(":")
    if not name or not line.isdecimal() or len(line) > 12 or not int(line):
        raise UsageError("usage", f"{place!r} is not a place in a log.", "Write it as PATH:LINE, counting from 1.")
    if "#" in name and not Path(name).exists():
        name, _, session = name.rpartition("#")
    with database.viewed(settings.state) as db:
        account = explain_line(settings, db, name, session or "", int(line))
    lines = [f"{account.verdict.capitalize()}: {account.path}{f'#{session}' if session else ''}:{account.line}"]
    lines += [f"  {one.speaker} (line {one.line}): {one.text}" for one in account.turns]
    return Reply(account, "\n".join([*lines, *(f"- {reason}" for reason in account.reasons)]))

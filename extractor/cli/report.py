"""`extractor report`: shows the report in the terminal, or writes it as a page."""

from pathlib import Path

import click
import msgspec

from extractor.cli import options
from extractor.cli.options import Reply
from extractor.report.data import gather
from extractor.report.terminal import as_text
from extractor.settings import Settings
from extractor.settings.times import parse_since
from extractor.store import database


@click.command()
@click.option("--html", type=click.Path(dir_okay=False, path_type=Path), help="Write one self-contained page here.")
@click.option("--since", default="all", metavar="WHEN", help="Only this span: 4h, 14d, 2026-12-01 or all.")
@click.option("--project", metavar="P", help="Only this project: a name, a wildcard or a folder.")
@options.timezone
@options.with_settings()
def report(settings: Settings, html: Path | None, since: str, project: str | None) -> Reply:
    """Show how often you repeat yourself, how often mistakes happen, whether rules worked, and gaps between runs."""
    start = parse_since(since, settings.zone)
    with database.viewed(settings.state) as db:
        gathered = gather(settings, db, start, project)
    result = msgspec.structs.asdict(gathered)
    if not html:
        return Reply(result | {"html": None}, as_text(gathered))

    from extractor.report.page import write_page  # It loads the template engine.

    path = html.expanduser().absolute()
    write_page(gathered, path)
    return Reply(result | {"html": path}, f"Wrote {path}")

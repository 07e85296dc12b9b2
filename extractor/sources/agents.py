"""The formats that can be read, and choosing between them."""

from collections.abc import Collection, Iterator
from functools import lru_cache
from pathlib import Path
from sqlite3 import Connection

from extractor.sources import claude_code, codex, gemini, generic, hermes, openclaw, opencode, pi
from extractor.sources.databases import connect
from extractor.sources.files import sniff
from extractor.sources.formats import DatabaseFormat, FileFormat
from extractor.sources.logs import Batch, Log, Source, dangling

# The first format to claim a log gets it.
FORMATS: list[FileFormat | DatabaseFormat] = [
    claude_code.FORMAT,
    codex.FORMAT,
    openclaw.DATABASE,
    openclaw.FILES,
    pi.FORMAT,
    gemini.FORMAT,
    opencode.FORMAT,
    hermes.FORMAT,
    generic.FORMAT,
]
AGENTS = list(dict.fromkeys(format.agent for format in FORMATS))


def discover() -> list[Source]:
    """The places on this machine where agents keep logs."""
    agents = {place: format.agent for format in FORMATS for place in format.places() if _may_exist(place)}
    return [Source(agent, place, agent) for place, agent in agents.items()]


def _may_exist(place: Path) -> bool:
    """A place that is closed to us, or behind a dangling link, is a source, so that the user hears of it."""
    try:
        place.stat()
    except OSError as error:
        return isinstance(error, PermissionError) or bool(dangling(place))
    return True


def identify(log: Log) -> str | None:
    """The agent that wrote `log`, or None if it is not a log, or not yet."""
    format = _format_of(log)
    return format.agent if format else None


def read_log(log: Log, cursor: str | None = None, trusted: Collection[str] = ()) -> Iterator[Batch]:
    """The turns after `cursor`. In a group chat, the senders in `trusted` count as the human, besides the owner."""
    if format := _format_of(log):
        yield from format.read(log, cursor, trusted)


def database_format(database: Connection) -> DatabaseFormat | None:
    return next((each for each in FORMATS if isinstance(each, DatabaseFormat) and each.claims(database)), None)


@lru_cache(maxsize=1)  # A log is usually identified and then read.
def _format_of(log: Log) -> FileFormat | DatabaseFormat | None:
    if not log.session:
        return sniff(log, [format for format in FORMATS if isinstance(format, FileFormat)])
    with connect(log.path) as database:
        return database_format(database)

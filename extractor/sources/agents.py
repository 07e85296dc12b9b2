"""The formats that can be read, and choosing the one that a log is in."""

from collections.abc import Collection, Iterator
from functools import lru_cache
from importlib import import_module
from pathlib import Path
from sqlite3 import Connection

from extractor.homes import HOMES, module_name
from extractor.sources import generic
from extractor.sources.databases import connect
from extractor.sources.formats import DatabaseFormat, FileFormat
from extractor.sources.logs import Batch, Log, Source, dangling
from extractor.sources.sniffing import sniff

# The first format to claim a log gets it.
FORMATS: list[FileFormat | DatabaseFormat] = [
    *(format for agent in HOMES for format in import_module(module_name("sources", agent)).FORMATS),
    generic.FORMAT,
]
FILE_FORMATS = [format for format in FORMATS if isinstance(format, FileFormat)]
AGENTS = list(dict.fromkeys(format.agent for format in FORMATS))


def discover() -> list[Source]:
    """Return the places on this machine where agents keep logs."""
    agents = {place: format.agent for format in FORMATS for place in format.places() if _may_exist(place)}
    return [Source(agent, place, agent) for place, agent in agents.items()]


def _may_exist(place: Path) -> bool:
    """Tell whether `place` is there. One that is closed to us or behind a dead link counts, so the user hears of it."""
    try:
        place.stat()
    except OSError as error:
        return isinstance(error, PermissionError) or bool(dangling(place))
    return True


def identify(log: Log) -> str | None:
    """Return the agent that wrote `log`, or None if it is not a log, or not yet."""
    format = _format_of(log)
    return format.agent if format else None


def read_log(log: Log, cursor: str | None = None, trusted: Collection[str] = ()) -> Iterator[Batch]:
    """Yield the turns after `cursor`. In a group chat, the `trusted` senders count as the human, besides the owner."""
    format = _format_of(log)
    if format:
        yield from format.read(log, cursor, trusted)


def read_with_sub_agents(log: Log, trusted: Collection[str] = ()) -> Iterator[Batch]:
    """Yield all of a log's turns, and among them the tool calls of its sub-agents, if its format tells those."""
    format = _format_of(log)
    if isinstance(format, FileFormat) and format.read_with_sub_agents:
        return format.read_with_sub_agents(log, None, trusted)
    return read_log(log, None, trusted)


def database_format(database: Connection) -> DatabaseFormat | None:
    for format in FORMATS:
        if isinstance(format, DatabaseFormat) and format.claims(database):
            return format
    return None


@lru_cache(maxsize=1)  # A log is usually identified and then read.
def _format_of(log: Log) -> FileFormat | DatabaseFormat | None:
    if not log.session:
        return sniff(log, FILE_FORMATS)
    with connect(log.path) as database:
        return database_format(database)

"""What an agent's reader declares about its logs: where they are, how to know one, and how to read it."""

from collections.abc import Callable, Collection, Iterable, Iterator
from pathlib import Path
from sqlite3 import Connection

from msgspec import Struct

from extractor.sources.logs import Batch, Log

Read = Callable[[Log, str | None, Collection[str]], Iterator[Batch]]
"""Reads a log on from a cursor, given the trusted senders."""


class Sample(Struct):
    """A record from near the start of a file, by which a format knows its own logs."""

    path: str
    type: str  # The value of its "type" field.
    fields: set[str]
    head: bytes  # The file's first bytes.


class FileFormat(Struct):
    """Logs that are one file for each session. The patterns are regular expressions, searched for in a path."""

    agent: str
    places: Callable[[], Iterable[Path]]  # Where the agent keeps logs, whether or not they exist.
    claims: Callable[[Sample], bool]
    read: Read
    usual_path: str = ""  # Such a file is a log even when its content is not understood.
    older_path: str = ""  # A log from before the agent wrote JSONL. A JSONL file of the same name replaces it.
    plain_starts: tuple[bytes, ...] = ()  # How such a log may start, if it is not JSON either.
    long_start: bytes = b""  # Tells by its first bytes a log whose first record is too large to load, and yet is read.
    skipped_path: str = ""  # A file or folder among the logs that is never opened.
    read_with_sub_agents: Read | None = None  # Like `read`, with sub-agents' tool calls among the turns.


class DatabaseFormat(Struct):
    """Logs that are rows in a SQLite database."""

    agent: str
    places: Callable[[], Iterable[Path]]
    claims: Callable[[Connection], bool]
    read: Read
    sessions: Callable[[Connection, Log], Iterable[Log]]  # Lists the sessions, given the whole file as a log.
    usual_path: str = ""

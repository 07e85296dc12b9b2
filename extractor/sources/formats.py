"""What an agent's module declares about its logs."""

import os
from collections.abc import Callable, Collection, Iterable, Iterator
from pathlib import Path
from sqlite3 import Connection

from msgspec import Struct

from extractor.sources.logs import Batch, Log

Read = Callable[[Log, str | None, Collection[str]], Iterator[Batch]]


class Sample(Struct):
    """A record from near the start of a file."""

    path: str
    type: str  # The value of its "type" field.
    fields: set[str]
    head: bytes  # The file's first bytes.


class FileFormat(Struct):
    agent: str
    places: Callable[[], Iterable[Path]]  # Where the agent keeps logs, whether or not they exist.
    claims: Callable[[Sample], bool]
    read: Read
    usual_path: str = ""  # A file whose path matches is a log even when its content is not understood.


class DatabaseFormat(Struct):
    agent: str
    places: Callable[[], Iterable[Path]]
    claims: Callable[[Connection], bool]
    read: Read
    sessions: Callable[[Connection, Log], Iterable[Log]]  # Given the whole file as a log.
    usual_path: str = ""


def env_path(name: str, default: Path) -> Path:
    """The path in the environment variable `name`, or `default`."""
    value = os.environ.get(name, "").strip()
    return user_path(value) if value else default


def user_path(value: str) -> Path:
    return Path(os.path.expanduser(value)).absolute()  # noqa: PTH111 (Path.expanduser raises for an unknown user)

"""Reading an agent's SQLite database without getting in its way."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from extractor.sources.decoding import seconds
from extractor.sources.logs import Log, LogError, corrupt
from extractor.transcript.turns import digest

SQLITE_MAGIC = b"SQLite format 3\0"
_WAIT_SECONDS = 2
_TYPICAL_ROW_BYTES = 2_000
_PASSING_TROUBLE = ("BUSY", "LOCKED", "CANTOPEN", "IOERR", "PERM", "READONLY", "NOMEM", "FULL", "PROTOCOL")


@contextmanager
def connect(path: str) -> Iterator[sqlite3.Connection]:
    """A read-only connection. Finish each query before yielding to a caller: an open one holds a lock."""
    try:
        with closing(_open(path)) as database:
            database.text_factory = lambda data: data.decode(errors="replace")
            yield database
    except sqlite3.Error as error:
        if any(name in getattr(error, "sqlite_errorname", "") for name in _PASSING_TROUBLE):
            fix = "Check its permissions, and that no program keeps it locked; it will be tried again."
            raise LogError(path, str(error), fix, permanent=False) from error
        raise corrupt(path, str(error)) from error


def _open(path: str) -> sqlite3.Connection:
    address = f"{Path(path).as_uri()}?mode=ro"
    database = sqlite3.connect(address, uri=True, timeout=_WAIT_SECONDS)
    try:
        database.execute("PRAGMA schema_version")
    except sqlite3.Error as error:
        database.close()
        # In a folder that is not ours to write to, SQLite cannot make a WAL's index. With no WAL, none is needed.
        needs_index = any(name in error.sqlite_errorname for name in ("READONLY", "CANTOPEN"))
        if not needs_index or Path(f"{path}-wal").exists():
            raise
        return sqlite3.connect(f"{address}&immutable=1", uri=True)
    return database


def columns(database: sqlite3.Connection, table: str) -> set[str]:
    """Empty when there is no such table."""
    return {row[1] for row in database.execute(f"PRAGMA table_info({table})")}


def select(database: sqlite3.Connection, table: str, names: str, rest: str = "", *values: object) -> sqlite3.Cursor:
    """Select the columns in `names`, with NULL for those that this version of the schema lacks.

    A name that ends in `*` is read as bytes. A table that is missing has no rows.
    """
    present = columns(database, table)
    if not present:
        return database.execute("SELECT 1 WHERE 0")
    listed = [
        "NULL" if name.rstrip("*") not in present else f"CAST({name[:-1]} AS BLOB)" if name[-1] == "*" else name
        for name in names.split()
    ]
    return database.execute(f"SELECT {', '.join(listed)} FROM {table} {rest}", values)


def session_log(file: Log, session: object, rows: int, newest: object, *marks: Any) -> Log:
    """A session of the database `file`. `marks` are values that change when it does."""
    changed = seconds(newest) or file.changed
    return Log(file.path, str(session), digest(rows, newest, *marks), changed, rows * _TYPICAL_ROW_BYTES)

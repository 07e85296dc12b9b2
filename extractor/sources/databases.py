"""Reading an agent's SQLite database without getting in its way."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any
from zlib import crc32

from extractor.sources.decoding import seconds
from extractor.sources.files import abridged
from extractor.sources.logs import MAX_ABRIDGED_BYTES, MAX_RECORD_BYTES, Log, LogError, corrupt, on_disk
from extractor.transcript.turns import digest

SQLITE_MAGIC = b"SQLite format 3\0"
_WAIT_SECONDS = 2
_TYPICAL_ROW_BYTES = 2_000
_PASSING_TROUBLE = ("BUSY", "LOCKED", "CANTOPEN", "IOERR", "PERM", "READONLY", "NOMEM", "FULL", "PROTOCOL")


@contextmanager
def connect(path: str) -> Iterator[sqlite3.Connection]:
    """Open a database read-only. Finish each query before yielding to a caller, since an open one holds a lock."""
    try:
        with closing(_open(path)) as database:
            database.text_factory = lambda data: data.decode(errors="replace")
            database.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, MAX_RECORD_BYTES)
            yield database
    except sqlite3.Error as error:
        if any(name in getattr(error, "sqlite_errorname", "") for name in _PASSING_TROUBLE):
            fix = "Check its permissions, and that no program keeps it locked; it will be tried again."
            raise LogError(path, str(error), fix, permanent=False) from error
        raise corrupt(path, str(error)) from error


def _open(path: str) -> sqlite3.Connection:
    address = f"{on_disk(path).as_uri()}?mode=ro"
    database = sqlite3.connect(address, uri=True, timeout=_WAIT_SECONDS)
    try:
        database.execute("PRAGMA schema_version")
    except sqlite3.Error as error:
        database.close()
        # In a folder that is not ours to write to, SQLite cannot make a WAL's index. With no WAL, none is needed.
        needs_index = any(name in error.sqlite_errorname for name in ("READONLY", "CANTOPEN"))
        if not needs_index or on_disk(f"{path}-wal").exists():
            raise
        return sqlite3.connect(f"{address}&immutable=1", uri=True)
    return database


def columns(database: sqlite3.Connection, table: str) -> set[str]:
    """Return the names of a table's columns, or none if there is no such table."""
    return {row[1] for row in database.execute(f"PRAGMA table_info({table})")}


def select(database: sqlite3.Connection, table: str, names: str, rest: str = "", *values: object) -> sqlite3.Cursor:
    """Select the columns in `names`, with NULL for those that this version of the schema lacks. No table, no rows."""
    present = columns(database, table)
    if not present:
        return database.execute("SELECT 1 WHERE 0")
    return database.execute(f"SELECT {_listed(names, present)} FROM {table} {rest}", values)


class Records:
    """Rows that hold a record, which may be of any size. A name that ends in `*` is read as abridged bytes."""

    def __init__(self, database: sqlite3.Connection, table: str, names: str) -> None:
        self._database = database
        self._table = table
        self._starred = [index for index, name in enumerate(names.split()) if name.endswith("*")]
        try:
            database.execute(f"SELECT rowid FROM {table} LIMIT 0")
            keys = ["rowid"]
        except sqlite3.OperationalError:
            keys = [row[1] for row in database.execute(f"PRAGMA table_info({table})") if row[5]]
        self._keys = ", ".join(keys)
        by_key = " AND ".join(f"{key} = ?" for key in keys)
        self._query_by_key = f"SELECT {_listed(names, columns(database, table))} FROM {table} WHERE {by_key}"

    def keys(self, label: str, rest: str, *values: object) -> Iterator[tuple[Any, list[Any]]]:
        """Yield the column `label` and the key of each row that `rest` selects."""
        rows = self._database.execute(f"SELECT {label}, {self._keys} FROM {self._table} {rest}", values)
        return ((row[0], [*row[1:]]) for row in rows)

    def fetch(self, key: list[Any]) -> list[Any] | None:
        """Return one row, or None if it is past a limit. Fetching rows singly lets such a row cost only itself."""
        try:
            row = [*self._database.execute(self._query_by_key, key).fetchall()[0]]
        except sqlite3.DataError:
            return None
        for index in self._starred:
            row[index] = abridged(row[index] or b"")
            if row[index] is None or len(row[index]) > MAX_ABRIDGED_BYTES:
                return None
        return row

    def check(self, rest: str, *values: object) -> str:
        """Return a digest of the content of the rows that `rest` selects."""
        rows = (self.fetch(key) or () for _, key in self.keys("1", rest, *values))
        return digest(*(crc32(value) if isinstance(value, bytes) else value for row in rows for value in row))


def _listed(names: str, present: set[str]) -> str:
    """Spell `names` for a SELECT: NULL for a column that is not `present`, and bytes for a starred one."""
    expressions = []
    for name in names.split():
        column = name.rstrip("*")
        if column not in present:
            expressions.append("NULL")
        elif name.endswith("*"):
            expressions.append(f"CAST({column} AS BLOB)")
        else:
            expressions.append(column)
    return ", ".join(expressions)


def session_log(file: Log, session: object, rows: int, newest: object, *marks: object) -> Log:
    """Describe a session of the database `file`. `marks` are values that change when it does."""
    changed = seconds(newest) or file.changed
    return Log(file.path, str(session), digest(rows, newest, *marks), changed, rows * _TYPICAL_ROW_BYTES)

"""How far each source and each log has been read."""

import msgspec
from msgspec import Struct

from extractor.settings.times import MINUTE
from extractor.store.database import Db, encoded
from extractor.transcript.turns import Exchange

QUIET_WAIT = 30 * MINUTE
"""How long a human turn waits for its reply before it is judged without one."""


class SourceBookmark(Struct):
    """What is known of one source between runs."""

    floor: float  # Everything from here on is to be read.
    had_logs: bool = False
    blind_runs: int = 0  # Runs in which its logs grew, since a turn was last recognised.
    last_turn: float | None = None
    began: float = 0.0  # When the floor was set. If that is in the future, the clock was ahead.
    is_gone: bool = False  # All of its logs have vanished, and no other source has taken its place yet.


class LogBookmark(Struct, array_like=True):
    """What every run needs in order to pass over an unchanged log. Its fields are the columns of `logs`."""

    path: str
    session: str
    source: str
    stamp: str = ""  # The log's stamp when it was read to its end.
    agent: str = ""  # Empty for a file that is no log.
    floor: float = 0.0  # Turns before this were passed over.
    due: float | None = None  # When its last exchange is to be judged, if it has not been.
    failures: int = 0  # Runs that died while reading it.
    damaged: int = 0
    oversized: int = 0
    problem: str = ""  # Why it can never be read.


class Cursor(Struct):
    """Where reading stopped in one log."""

    position: str | None = None  # The reader's own.
    tail: list[Exchange] = []  # Outlines of the latest exchanges, then the last one in full. Redacted.


def source_bookmarks(db: Db) -> dict[str, SourceBookmark]:
    """Return every source's bookmark, by its key."""
    rows = db.execute("SELECT key, record FROM sources")
    return {key: msgspec.json.decode(record, type=SourceBookmark) for key, record in rows}


def save_source(db: Db, key: str, bookmark: SourceBookmark) -> None:
    db.execute("REPLACE INTO sources VALUES (?, ?)", (key, encoded(bookmark)))


def log_bookmarks(db: Db) -> dict[tuple[str, str], LogBookmark]:
    """Return every log's bookmark, by its path and session."""
    bookmarks = msgspec.convert(db.execute("SELECT * FROM logs").fetchall(), list[LogBookmark])
    return {(bookmark.path, bookmark.session): bookmark for bookmark in bookmarks}


def due(db: Db, now: float) -> list[LogBookmark]:
    """Return the logs whose last exchange has waited long enough. A longer wait was set by a clock that was ahead."""
    rows = db.execute("SELECT * FROM logs WHERE due <= ? OR due > ?", (now, now + QUIET_WAIT))
    return [LogBookmark(*row) for row in rows]


def save_log(db: Db, bookmark: LogBookmark) -> None:
    db.execute("REPLACE INTO logs VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", msgspec.structs.astuple(bookmark))


def forget_log(db: Db, bookmark: LogBookmark) -> None:
    """Delete a log's bookmark, and the last words that its cursor kept."""
    db.execute("DELETE FROM logs WHERE path = ? AND session = ?", (bookmark.path, bookmark.session))
    db.execute("DELETE FROM cursors WHERE path = ? AND session = ?", (bookmark.path, bookmark.session))


def cursor_of(db: Db, bookmark: LogBookmark) -> Cursor:
    row = db.execute(
        "SELECT record FROM cursors WHERE path = ? AND session = ?", (bookmark.path, bookmark.session)
    ).fetchone()
    return msgspec.json.decode(row[0], type=Cursor) if row else Cursor()


def save_cursor(db: Db, bookmark: LogBookmark, cursor: Cursor) -> None:
    db.execute("REPLACE INTO cursors VALUES (?, ?, ?)", (bookmark.path, bookmark.session, encoded(cursor)))
    save_log(db, bookmark)

"""Rebuilds a damaged `learning.db` from what can still be read of it."""

import sqlite3
import time
from contextlib import closing, suppress
from pathlib import Path

import msgspec

from extractor.store import cursors, findings, learnings, lessons, news, notebooks, rules, waiting
from extractor.store.database import FILE, Db, opened
from extractor.store.migrations import MIGRATIONS
from extractor.transcript.incidents import Reminder
from extractor.transcript.projects import Facts
from extractor.transcript.turns import Question

# These say what need not be read again. Kept beside a table that was lost, they would hide what it held.
_NOT_SALVAGED = ("logs", "cursors", "finding_exchanges", "learned_turns")
_SHAPES: dict[str, type] = {
    "channels": news.ChannelMark,
    "findings": findings.Finding,
    "learnings": learnings.Learning,
    "lessons": lessons.LessonRecord,
    "new_notes": notebooks.NewNote,
    "news": news.News,
    "projects": Facts,
    "reminders": Reminder,
    "rules": rules.Rule,
    "sources": cursors.SourceBookmark,
    f"waiting WHERE strikes < {waiting.GIVEN_UP}": Question,
}


def rebuild(state: Path) -> Path:
    """Set the store aside, start a new one with its sound records, and say where the old one went."""
    aside = state / f"{FILE}.damaged-{time.time():.0f}"
    for suffix in ("-wal", "-shm", ""):
        with suppress(FileNotFoundError):
            (state / f"{FILE}{suffix}").rename(f"{aside}{suffix}")
    with closing(sqlite3.connect(aside)) as old, opened(state, _format_of(old)) as db:
        old.text_factory = lambda text: text.decode(errors="replace")  # One bad byte must not end a table's copy.
        for (table,) in db.execute("SELECT name FROM sqlite_master WHERE sql LIKE 'CREATE TABLE%'").fetchall():
            if table not in _NOT_SALVAGED and not table.startswith("learnings_text"):
                _copy(old, db, table)
    with opened(state) as db:
        for rows, shape in _SHAPES.items():
            _drop_misshapen(db, rows, shape)
        db.execute("UPDATE reminders SET lesson = '', filer = '' WHERE lesson NOT IN (SELECT id FROM lessons)")
        db.execute(
            "INSERT OR IGNORE INTO finding_exchanges"
            " SELECT value, findings.id FROM findings, json_each(record, '$.incident.exchanges')"
        )
    return aside


def _format_of(old: Db) -> int:
    """Return the old store's format, or the present one if even that cannot be read."""
    with suppress(sqlite3.DatabaseError):
        return int(old.execute("PRAGMA user_version").fetchone()[0]) or len(MIGRATIONS)
    return len(MIGRATIONS)


def _copy(old: Db, new: Db, table: str) -> None:
    """Copy a table's rows, up to the first that cannot be read."""
    with suppress(sqlite3.DatabaseError):
        rows = old.execute(f"SELECT * FROM {table}")
        new.executemany(f"INSERT OR IGNORE INTO {table} VALUES ({', '.join('?' * len(rows.description))})", rows)


def _drop_misshapen(db: Db, rows: str, shape: type) -> None:
    """Delete each row whose record is not a `shape`. `rows` is a table's name, with or without a condition."""
    for rowid, record in db.execute(f"SELECT rowid, CAST(record AS BLOB) FROM {rows}").fetchall():
        try:
            msgspec.json.decode(record, type=shape)
        except (msgspec.DecodeError, UnicodeError):
            db.execute(f"DELETE FROM {rows.split()[0]} WHERE rowid = ?", (rowid,))

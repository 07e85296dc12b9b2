"""Opens the store, `learning.db`, and brings its schema up to date."""

import sqlite3
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from pathlib import Path
from typing import Any

import msgspec

from extractor.errors import ExtractorError, how_to_allow
from extractor.store.migrations import MIGRATIONS

Db = sqlite3.Connection

FILE = "learning.db"
_WAIT_FOR_OTHERS = 30  # Seconds. No process holds the store while it waits for anything else.
_NO_ACCESS = ("SQLITE_READONLY", "SQLITE_CANTOPEN", "SQLITE_PERM")
_DAMAGE = ("SQLITE_CORRUPT", "SQLITE_NOTADB")


class DamagedStore(ExtractorError):
    """`learning.db` cannot be read as a database."""


def encoded(record: Any) -> str:
    """Return a record as the JSON text that a column holds."""
    return msgspec.json.encode(record).decode()


@contextmanager
def opened(state: Path, format: int = len(MIGRATIONS)) -> Iterator[Db]:
    """Open the store, creating it if need be. What the block did is committed if it ends well."""
    path = state / FILE
    try:
        state.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not path.exists():
            path.touch(mode=0o600)
    except PermissionError as error:
        raise ExtractorError("system", f"Cannot create {path}: {error.strerror}.", how_to_allow(state)) from error
    with _explained(path), closing(sqlite3.connect(path, timeout=_WAIT_FOR_OTHERS)) as db, db:
        db.execute("PRAGMA journal_mode = WAL")
        db.execute("PRAGMA synchronous = NORMAL")
        db.execute("PRAGMA wal_autocheckpoint = 8000")  # Each one waits for the disk.
        yield _migrated(db, path, format)


@contextmanager
def copied(state: Path) -> Iterator[Db]:
    """Open a throwaway copy of the store, for a dry run. This creates no file."""
    path = state / FILE
    with _explained(path), closing(sqlite3.connect(":memory:")) as db:
        if path.exists():
            with closing(_connect_to_read(path)) as original:
                original.backup(db)
        yield _migrated(db, path)


def viewed(state: Path) -> AbstractContextManager[Db]:
    """Open the store for a command that only looks. Where it is missing or cannot be written, a copy serves."""
    if (state / FILE).exists() and _can_write_in(state):
        return opened(state)
    return copied(state)


def _connect_to_read(path: Path) -> Db:
    """Connect even from an agent's sandbox, where SQLite cannot make the files that it keeps beside a database."""
    if _can_write_in(path.parent):
        return sqlite3.connect(path, timeout=_WAIT_FOR_OTHERS)
    is_in_use = path.with_name(f"{path.name}-wal").exists()
    option = "mode=ro" if is_in_use else "immutable=1"
    return sqlite3.connect(f"{path.absolute().as_uri()}?{option}", uri=True, timeout=_WAIT_FOR_OTHERS)


def _can_write_in(folder: Path) -> bool:
    """Try it, since the permissions of a folder do not show what a sandbox forbids."""
    import tempfile

    try:
        with tempfile.TemporaryFile(dir=folder):
            return True
    except OSError:
        return False


def _migrated(db: Db, path: Path, format: int = len(MIGRATIONS)) -> Db:
    """Apply the steps that the store lacks, up to `format`, each in one transaction."""
    (version,) = db.execute("PRAGMA user_version").fetchone()
    if version > len(MIGRATIONS):
        raise ExtractorError("store", f"{path} was written by a newer lesson-extractor.", "Upgrade this one.")
    for number, step in enumerate(MIGRATIONS[version:format], version + 1):
        try:
            db.executescript(f"BEGIN IMMEDIATE; {step} PRAGMA user_version = {number}; COMMIT;")
        except sqlite3.OperationalError:
            db.rollback()
            if db.execute("PRAGMA user_version").fetchone()[0] < number:  # Otherwise another process got there first.
                raise
    return db


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    """Turn the errors of SQLite and of decoding a record into ones that say what to do."""
    try:
        yield
    except (sqlite3.DatabaseError, msgspec.DecodeError) as error:
        is_garbled = isinstance(error, msgspec.DecodeError) or str(error).startswith("Could not decode")
        if is_garbled or getattr(error, "sqlite_errorname", "").startswith(_DAMAGE):
            fix = "`extractor run-once` sets it aside and rebuilds it from the logs and the notes."
            raise DamagedStore("store_damaged", f"{path} is damaged: {error}.", fix) from error
        if getattr(error, "sqlite_errorname", "").startswith(_NO_ACCESS):
            raise ExtractorError("store", f"Cannot write to {path}: {error}.", how_to_allow(path.parent)) from error
        fix = "Check that the disk has free space and that the folder is yours to write, then try again."
        raise ExtractorError("store", f"Cannot use {path}: {error}.", fix) from error

"""The notes folders that have been seen, and the notes that we have just created in them."""

import msgspec
from msgspec import Struct

from extractor.settings.times import DAY
from extractor.store.database import Db, encoded

WATCHED_FOR = 3 * DAY


class NewNote(Struct):
    """A note that we created, and that a template plugin may yet replace."""

    path: str
    workspace: str
    day: str


def stamp_of(db: Db, folder: str) -> str | None:
    """Return what told the folder from another of its name when it was last seen, or None if it never was."""
    row = db.execute("SELECT stamp FROM note_folders WHERE path = ?", (folder,)).fetchone()
    return row[0] if row else None


def save_stamp(db: Db, folder: str, stamp: str) -> None:
    db.execute("REPLACE INTO note_folders VALUES (?, ?)", (folder, stamp))


def add_new(db: Db, note: NewNote, time: float) -> None:
    db.execute("REPLACE INTO new_notes VALUES (?, ?, ?)", (note.path, time, encoded(note)))


def recently_created(db: Db, now: float) -> list[NewNote]:
    """Return the notes that are still being watched, and forget the older ones."""
    db.execute("DELETE FROM new_notes WHERE time < ?", (now - WATCHED_FOR,))
    return [msgspec.json.decode(record, type=NewNote) for (record,) in db.execute("SELECT record FROM new_notes")]


def forget_new(db: Db, path: str) -> None:
    db.execute("DELETE FROM new_notes WHERE path = ?", (path,))

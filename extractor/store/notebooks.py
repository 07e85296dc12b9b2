"""The notes folders that have been seen, and the notes that we have just created in them."""

import msgspec
from msgspec import Struct

from extractor.store.database import Db, encoded


class NewNote(Struct):
    path: str
    workspace: str
    day: str


def stamp_of(db: Db, folder: str) -> str | None:
    """What told the folder from another of its name when it was last seen, or None if it never was."""
    row = db.execute("SELECT stamp FROM note_folders WHERE path = ?", (folder,)).fetchone()
    return row[0] if row else None


def save_stamp(db: Db, folder: str, stamp: str) -> None:
    db.execute("REPLACE INTO note_folders VALUES (?, ?)", (folder, stamp))


def add_new(db: Db, note: NewNote, time: float) -> None:
    db.execute("REPLACE INTO new_notes VALUES (?, ?, ?)", (note.path, time, encoded(note)))


def new_since(db: Db, time: float) -> list[NewNote]:
    """Older ones are forgotten."""
    db.execute("DELETE FROM new_notes WHERE time < ?", (time,))
    return [msgspec.json.decode(record, type=NewNote) for (record,) in db.execute("SELECT record FROM new_notes")]


def forget_new(db: Db, path: str) -> None:
    db.execute("DELETE FROM new_notes WHERE path = ?", (path,))

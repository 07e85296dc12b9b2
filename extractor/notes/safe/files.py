"""Reading and changing a note's file, so that neither a crash nor another writer costs a byte.

A note that nobody else is using is swapped for a finished copy in one step. One that another program holds open, or
that has a second name, has to stay the same file, and is changed in place. Both ways keep a journal meanwhile.
"""

import os
import stat
import time
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Callable
from pathlib import Path

from extractor.notes.errors import NoteError, away, os_failure
from extractor.notes.safe import inplace, journal, swap

Change = Callable[[bytes | None], bytes | None]

MOST_BYTES = 16 * 2**20
MOST_LINES = 200_000
_ATTEMPTS = 12


def read_note(path: Path) -> bytes | None:
    """The note's bytes, or None if there is no such file."""
    try:
        if not stat.S_ISREG(path.stat().st_mode):
            raise NoteError("note_unusable", f"{path} is not an ordinary file.", "Move it out of the way.")
        with path.open("rb") as file:
            note = file.read(MOST_BYTES + 1)
    except FileNotFoundError:
        return None
    except OSError as error:
        raise os_failure("read", path, error) from error
    _check_size(path, note)
    if note.startswith((BOM_UTF16_LE, BOM_UTF16_BE)) or note.count(0) * 20 > len(note):
        message = f"{path} is in UTF-16 or is not text, so adding to it would damage it."
        raise NoteError("note_encoding", message, "Save it as UTF-8.")
    return note


def update(path: Path, change: Change, *, within: Path | None = None, drop_empty: bool = False) -> bool:
    """Make the note what `change` returns for it, unless that is None. If the note changes meanwhile, ask again."""
    try:
        for attempt in range(_ATTEMPTS):
            real = Path(os.path.realpath(path))
            if not real.parent.exists() and change(None) is None:
                return False
            _make_folders(real, within)
            with journal.settled(real.parent):
                old = read_note(path)
                if (new := _changed(path, old, change)) is None or new == old:
                    return False
                if _put(real, old, new, crowded=attempt > 1, drop=drop_empty and not new):
                    return True
            time.sleep(0.002 * attempt**2)
    except OSError as error:
        raise os_failure("write", path, error) from error
    raise NoteError("note_busy", f"Another program is writing to {path}.", "Close the note there, and try again.")


def _make_folders(note: Path, within: Path | None) -> None:
    missing = [folder for folder in note.parents if not folder.exists()]
    if within and not within.exists():
        raise away(within)
    for folder in reversed(missing):  # One by one, so that a folder that goes away just now is not made anew.
        folder.mkdir(exist_ok=True)


def _changed(path: Path, old: bytes | None, change: Change) -> bytes | None:
    try:
        new = change(old)
    except NoteError as error:
        raise NoteError(error.code, f"{path}: {error.message}", error.fix) from error
    _check_size(path, new or b"")
    return new


def _put(note: Path, old: bytes | None, new: bytes, *, crowded: bool, drop: bool) -> bool:
    """False if another program got in first."""
    if old is None:
        return swap.create(note, new)
    try:
        # Root may write to anything, and so may a rename, but the user meant the note to stay as it is.
        if not note.stat().st_mode & stat.S_IWUSR or not os.access(note, os.W_OK):
            raise NoteError("note_read_only", f"{note} is read-only.", "Make it writable, as with `chmod u+w`.")
        if drop and note.stat().st_nlink == 1:
            return swap.delete(note, old)
        swapped = None if crowded else swap.replace(note, old, new)
        return inplace.rewrite(note, old, new, crowded=crowded) if swapped is None else swapped
    except FileNotFoundError:
        return False  # Some editors move the note aside while they save it.


def _check_size(path: Path, note: bytes) -> None:
    if len(note) > MOST_BYTES or max(note.count(b"\n"), note.count(b"\r")) > MOST_LINES:
        message = f"{path} is too large: a note may have {MOST_BYTES // 2**20} MB and {MOST_LINES:,} lines."
        raise NoteError("note_too_large", message, "Move some of its text to another file.")

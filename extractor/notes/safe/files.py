"""Reading and changing a note's file, so that neither a crash nor another writer costs a byte.

A note that nobody else is using is swapped for a finished copy in one step. One that another program holds open, or
that has a second name, has to stay the same file, and is changed in place. Both ways keep a journal meanwhile.
"""

import ctypes
import errno
import fcntl
import os
import stat
import sys
import time
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Callable
from pathlib import Path

from extractor.notes.errors import NoteError, away, os_failure
from extractor.notes.safe import journal
from extractor.notes.safe.journal import has_positioned_writer, is_awaited, lease, stays_open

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
        return create(note, new)
    try:
        # Root may write to anything, and so may a rename, but the user meant the note to stay as it is.
        if not note.stat().st_mode & stat.S_IWUSR or not os.access(note, os.W_OK):
            raise NoteError("note_read_only", f"{note} is read-only.", "Make it writable, as with `chmod u+w`.")
        if drop and note.stat().st_nlink == 1:
            return delete(note, old)
        swapped = None if crowded else replace(note, old, new)
        return rewrite(note, old, new, crowded=crowded) if swapped is None else swapped
    except FileNotFoundError:
        return False  # Some editors move the note aside while they save it.


def _check_size(path: Path, note: bytes) -> None:
    if len(note) > MOST_BYTES or max(note.count(b"\n"), note.count(b"\r")) > MOST_LINES:
        message = f"{path} is too large: a note may have {MOST_BYTES // 2**20} MB and {MOST_LINES:,} lines."
        raise NoteError("note_too_large", message, "Move some of its text to another file.")


# Putting a finished copy in a note's place, in one step.

_AT_FDCWD, _RENAME_EXCHANGE = -100, 2


def create(note: Path, text: bytes) -> bool:
    """False if another program created the note first."""
    draft = journal.write_new(note.with_name(journal.DRAFT), text, 0o666)
    try:
        os.link(draft, note)
    except FileExistsError:
        return False
    except OSError:  # FAT and some synced folders have no links.
        if os.path.lexists(note):
            return False
        draft.rename(note)
    journal.sync(note.parent)
    return True


def replace(note: Path, old: bytes, new: bytes) -> bool | None:
    """False if another program got in first, and None if this note has to be changed in place."""
    if sys.platform != "linux" or note.stat().st_nlink > 1 or stays_open(note, 0):
        return None
    draft = journal.write_new(note.with_name(journal.DRAFT), new, 0o600)
    with note.open("rb") as file:
        if _copy_attributes(file.fileno(), draft):
            journal.record(note, old, new, durably=False)
            with lease(file.fileno()) as alone:
                if alone is False or file.read() != old or not os.path.samestat(os.fstat(file.fileno()), note.stat()):
                    return False
                if alone and _exchange(draft, note):
                    if is_awaited(file.fileno()) or not os.path.samestat(os.fstat(file.fileno()), draft.stat()):
                        _exchange(draft, note)  # A writer is about to use that file, or has just saved it.
                        return False
                    journal.sync(note.parent)
                    return True
    journal.discard(note.parent)
    return None


def delete(note: Path, old: bytes) -> bool:
    """False if another program got in first. The note is only set aside, so what is written to it late comes back."""
    journal.record(note, old, b"", durably=True)
    with note.open("rb") as file, lease(file.fileno()) as alone:
        if alone is False or file.read() != old:
            return False
        note.rename(note.with_name(journal.DRAFT))
    return True


def _copy_attributes(note: int, draft: Path) -> bool:
    """Owner, mode, access lists and tags. False if the copy cannot have them all."""
    facts = os.fstat(note)
    try:
        os.chown(draft, facts.st_uid, facts.st_gid)
        draft.chmod(stat.S_IMODE(facts.st_mode))
        if sys.platform == "linux":
            for name in os.listxattr(note):
                os.setxattr(draft, name, os.getxattr(note, name))
    except OSError:
        return False
    return True


def _exchange(one: Path, other: Path) -> bool:
    """Swap two names. Unlike a rename, this destroys neither file, so it can be checked and undone."""
    rename = getattr(ctypes.CDLL(None), "renameat2", None)
    return rename is not None and rename(_AT_FDCWD, bytes(one), _AT_FDCWD, bytes(other), _RENAME_EXCHANGE) == 0


# Changing a note inside its own file, while other programs may be appending to it.
#
# The room for the addition is first appended as a blank line. The system orders that among the other appends, so all
# later ones land beyond it, and everything up to there can be rewritten with a single call.

_SAVE_SECONDS = 0.2


def rewrite(note: Path, old: bytes, new: bytes, *, crowded: bool) -> bool:
    """False if another program got in first. If `crowded`, text that was only appended meanwhile is no obstacle."""
    if stays_open(note, _SAVE_SECONDS) and (len(new) < len(old) or has_positioned_writer(note)):
        return False
    edit = journal.record(note, old, new, durably=True)
    with note.open("r+b", buffering=0) as file:
        with lease(file.fileno(), against_readers=True) as alone:
            now = file.readall()
            if crowded and alone and not edit.room and now.startswith(old):  # Appenders wait, so it can shrink.
                journal.discard(note.parent)
                edit = journal.record(note, now, new + now[len(old) :], durably=True)
            fits = now == edit.old or bool(crowded and old and edit.room and now.startswith(old))
            done = fits and _write(file.fileno(), note, edit)
        os.fsync(file.fileno())
        done = done and os.path.samestat(os.fstat(file.fileno()), note.stat())
    journal.discard(note.parent)
    return done


def _write(descriptor: int, note: Path, edit: journal.Edit) -> bool:
    start = _reserve(descriptor, edit.room) if edit.room else len(edit.old)
    now = os.pread(descriptor, start, 0)
    if not now.startswith(edit.old):
        _give_back(descriptor, start, edit.room)
        return False
    if appended := now[len(edit.old) :]:
        journal.append(note.with_name(journal.JOURNAL), appended)
    journal.overwrite(descriptor, edit, appended)
    return True


def _reserve(descriptor: int, room: bytes) -> int:
    """Append `room`, and return where it begins."""
    flags = fcntl.fcntl(descriptor, fcntl.F_GETFL)
    fcntl.fcntl(descriptor, fcntl.F_SETFL, flags | os.O_APPEND)
    written = os.write(descriptor, room)
    fcntl.fcntl(descriptor, fcntl.F_SETFL, flags)
    start = os.lseek(descriptor, 0, os.SEEK_CUR) - written
    if written < len(room):
        _give_back(descriptor, start, room[:written])
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
    return start


def _give_back(descriptor: int, start: int, room: bytes) -> None:
    if room and os.pread(descriptor, len(room) + 1, start) == room:
        os.ftruncate(descriptor, start)

"""Reads and changes a note's file, so that neither a crash nor another writer costs a byte.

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
from extractor.notes.safe.sharing import has_positioned_writer, is_awaited, lease, stays_open

Change = Callable[[bytes | None], bytes | None]
"""Given a file's bytes, or None if it is missing, returns what they are to be, or None to leave it alone."""

MOST_BYTES = 16 * 2**20
MOST_LINES = 200_000
_ATTEMPTS = 12
_SAVE_SECONDS = 0.2  # How long an editor may take to save.

# Linux's constants for renameat2.
_AT_FDCWD = -100
_RENAME_EXCHANGE = 2


def read_note(path: Path) -> bytes | None:
    """Return the note's bytes, or None if there is no such file. Raises NoteError for one that cannot be added to."""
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
    """Make the note what `change` returns for it, unless that is None. Return whether the note was changed.

    If another program changes the note meanwhile, `change` is asked again.
    """
    try:
        for attempt in range(_ATTEMPTS):
            real = Path(os.path.realpath(path))
            if not real.parent.exists() and change(None) is None:
                return False
            _make_folders(real, within)
            with journal.recovered(real.parent):
                old = read_note(path)
                new = _changed(path, old, change)
                if new is None or new == old:
                    return False
                if _put(real, old, new, is_busy=attempt > 1, delete=drop_empty and not new):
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
    """Apply `change`, and put the file's name into any error that it raises."""
    try:
        new = change(old)
    except NoteError as error:
        raise NoteError(error.code, f"{path}: {error.message}", error.fix) from error
    _check_size(path, new or b"")
    return new


def _put(note: Path, old: bytes | None, new: bytes, *, is_busy: bool, delete: bool) -> bool:
    """Put `new` in the place of `old`, in the safest way that the file allows. Return False if another got in first.

    `is_busy` says that earlier attempts lost to another writer.
    """
    if old is None:
        return _create(note, new)
    try:
        # Root may write to anything, and so may a rename, but the user meant the note to stay as it is.
        if not note.stat().st_mode & stat.S_IWUSR or not os.access(note, os.W_OK):
            raise NoteError("note_read_only", f"{note} is read-only.", "Make it writable, as with `chmod u+w`.")
        if delete and note.stat().st_nlink == 1:
            return _delete(note, old)
        if not is_busy:
            was_swapped = _swap(note, old, new)
            if was_swapped is not None:
                return was_swapped
        return _rewrite_in_place(note, old, new, is_busy=is_busy)
    except FileNotFoundError:
        return False  # Some editors move the note aside while they save it.


def _check_size(path: Path, note: bytes) -> None:
    if len(note) > MOST_BYTES or max(note.count(b"\n"), note.count(b"\r")) > MOST_LINES:
        message = f"{path} is too large: a note may have {MOST_BYTES // 2**20} MB and {MOST_LINES:,} lines."
        raise NoteError("note_too_large", message, "Move some of its text to another file.")


# Putting a finished copy in a note's place, in one step.


def _create(note: Path, text: bytes) -> bool:
    """Create the note whole, or return False if another program created it first."""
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


def _swap(note: Path, old: bytes, new: bytes) -> bool | None:
    """Swap the note for a finished copy.

    Return False if another program got in first, and None if this note has to be changed in place.
    """
    if sys.platform != "linux" or note.stat().st_nlink > 1 or stays_open(note, 0):
        return None
    draft = journal.write_new(note.with_name(journal.DRAFT), new, 0o600)
    with note.open("rb") as file:
        if _copy_attributes(file.fileno(), draft):
            journal.record(note, old, new, durably=False)
            with lease(file.fileno()) as is_alone:
                if is_alone is False or file.read() != old or not _is_named(file.fileno(), note):
                    return False
                if is_alone and _exchange(draft, note):
                    if is_awaited(file.fileno()) or not _is_named(file.fileno(), draft):
                        _exchange(draft, note)  # A writer is about to use that file, or has just saved it.
                        return False
                    journal.sync(note.parent)
                    return True
    journal.discard(note.parent)
    return None


def _delete(note: Path, old: bytes) -> bool:
    """Delete the note, or return False if another program got in first.

    The file is only set aside here, so that what is written to it late comes back.
    """
    journal.record(note, old, b"", durably=True)
    with note.open("rb") as file, lease(file.fileno()) as is_alone:
        if is_alone is False or file.read() != old:
            return False
        note.rename(note.with_name(journal.DRAFT))
    return True


def _is_named(descriptor: int, path: Path) -> bool:
    """Return whether the open file is still the one at `path`."""
    return os.path.samestat(os.fstat(descriptor), path.stat())


def _copy_attributes(note: int, draft: Path) -> bool:
    """Give the draft the note's owner, mode, access lists and tags. Return False if it cannot have them all."""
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


def _exchange(first: Path, second: Path) -> bool:
    """Swap two names. Unlike a rename, this destroys neither file, so it can be checked and undone."""
    rename = getattr(ctypes.CDLL(None), "renameat2", None)
    return rename is not None and rename(_AT_FDCWD, bytes(first), _AT_FDCWD, bytes(second), _RENAME_EXCHANGE) == 0


# Changing a note inside its own file, while other programs may be appending to it.
#
# The room for the addition is first appended as a blank line. The system orders that among the other appends, so all
# later ones land beyond it, and everything up to there can be rewritten with a single call.


def _rewrite_in_place(note: Path, old: bytes, new: bytes, *, is_busy: bool) -> bool:
    """Change the note inside its file, or return False if another program got in first.

    For a note that `is_busy`, text that was only appended meanwhile is no obstacle.
    """
    if stays_open(note, _SAVE_SECONDS) and (len(new) < len(old) or has_positioned_writer(note)):
        return False
    edit = journal.record(note, old, new, durably=True)
    with note.open("r+b", buffering=0) as file:
        with lease(file.fileno(), against_readers=True) as is_alone:
            now = file.readall()
            may_go_ahead = is_busy and now.startswith(old)
            if may_go_ahead and is_alone and not edit.room:  # Appenders wait for the lease, so the note can shrink.
                journal.discard(note.parent)
                edit = journal.record(note, now, new + now[len(old) :], durably=True)
            fits = now == edit.old or bool(may_go_ahead and old and edit.room)
            was_written = fits and _write(file.fileno(), note, edit)
        os.fsync(file.fileno())
        is_done = was_written and _is_named(file.fileno(), note)
    journal.discard(note.parent)
    return is_done


def _write(descriptor: int, note: Path, edit: journal.Edit) -> bool:
    """Reserve the room and write the edit. Return False if the old text has changed."""
    start = _reserve(descriptor, edit.room) if edit.room else len(edit.old)
    now = os.pread(descriptor, start, 0)
    if not now.startswith(edit.old):
        _give_back(descriptor, start, edit.room)
        return False
    appended = now[len(edit.old) :]
    if appended:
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
    """Cut unused room off the file, unless something has been appended after it."""
    if room and os.pread(descriptor, len(room) + 1, start) == room:
        os.ftruncate(descriptor, start)

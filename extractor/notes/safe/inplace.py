"""Changing a note inside its own file, while other programs may be appending to it.

The room for the addition is first appended as a blank line. The system orders that among the other appends, so all
later ones land beyond it, and everything up to there can be rewritten with a single call.
"""

import errno
import fcntl
import os
from pathlib import Path

from extractor.notes.safe import journal
from extractor.notes.safe.sharing import has_positioned_writer, lease, stays_open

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

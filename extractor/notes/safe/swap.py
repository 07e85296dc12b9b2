"""Putting a finished copy in a note's place, in one step."""

import ctypes
import os
import stat
import sys
from pathlib import Path

from extractor.notes.safe import journal
from extractor.notes.safe.sharing import is_awaited, lease, stays_open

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

"""Keeps a record beside a note while it is changed, and completes or clears up a change after a crash.

There are two hidden files. The journal holds the note before and after, and then anything that others appended
meanwhile. The draft is the finished copy, or after a swap the old file.
"""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec
from msgspec import Struct

from extractor.notes.errors import NoteError
from extractor.notes.safe.sharing import stays_open

DRAFT = ".lesson-extractor.draft"
JOURNAL = ".lesson-extractor.journal"
_LOCK_SECONDS = 20
_LENGTH_BYTES = 8  # A journal starts with the length of its edit.


class Edit(Struct, frozen=True):
    """A change that is under way."""

    name: bytes
    old: bytes
    new: bytes

    @property
    def room(self) -> bytes:
        """The blank line that holds the space for a longer note."""
        return _padded(b"", len(self.new) - len(self.old))


def record(note: Path, old: bytes, new: bytes, *, durably: bool) -> Edit:
    """Write the journal for a change that is about to be made. `durably` waits until it is on the disk."""
    edit = Edit(os.fsencode(note.name), old, new)
    body = msgspec.msgpack.encode(edit)
    write_new(note.with_name(JOURNAL), len(body).to_bytes(_LENGTH_BYTES) + body, 0o600, durably=durably)
    if durably:
        sync(note.parent)
    return edit


def write_new(path: Path, text: bytes, mode: int, *, durably: bool = True) -> Path:
    """Write a file that must not exist yet, and return its path."""
    with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as file:
        file.write(text)
        file.flush()
        if durably:
            os.fsync(file.fileno())
    return path


def discard(folder: Path) -> None:
    """Remove the journal and the draft."""
    for name in (JOURNAL, DRAFT):
        if os.path.lexists(folder / name):
            (folder / name).unlink()


def sync(folder: Path) -> None:
    """Wait until the folder's list of files is on the disk."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    except OSError:
        pass  # Some network and FUSE file systems cannot sync a folder.
    finally:
        os.close(descriptor)


def append(path: Path, text: bytes) -> None:
    with path.open("ab") as file:
        file.write(text)


def overwrite(descriptor: int, edit: Edit, appended: bytes) -> None:
    """Write the new text over the old and its room. What others `appended` between the two moves up."""
    text = memoryview(_padded(edit.new + appended, len(edit.old)))
    done = 0
    while done < len(text):
        done += os.pwrite(descriptor, text[done:], done)
    if len(edit.new) < len(edit.old) == os.fstat(descriptor).st_size:
        os.ftruncate(descriptor, len(edit.new))


@contextmanager
def recovered(folder: Path) -> Iterator[None]:
    """Have the folder to ourselves, among our own processes, with no change left half made before or after."""
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        _lock(descriptor, folder)
        _recover(folder)
        try:
            yield
        finally:
            _recover(folder)
    finally:
        os.close(descriptor)


def _lock(descriptor: int, folder: Path) -> None:
    """Lock the folder, waiting a while for another of our processes to finish."""
    give_up = time.monotonic() + _LOCK_SECONDS
    while time.monotonic() < give_up:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return
        except BlockingIOError:
            time.sleep(0.005)
        except OSError:
            return  # NFS cannot lock a folder. The state folder's own lock still keeps runs apart.
    raise NoteError("note_busy", f"Another program keeps {folder} locked.", "Let it finish, and try again.")


def _recover(folder: Path) -> None:
    """Complete the change that the folder's journal records, if it has one, and remove the hidden files."""
    if (folder / JOURNAL).is_file():
        _complete(folder, (folder / JOURNAL).read_bytes())
    discard(folder)


def _complete(folder: Path, journal: bytes) -> None:
    edit_end = _LENGTH_BYTES + int.from_bytes(journal[:_LENGTH_BYTES])
    try:
        edit = msgspec.msgpack.decode(journal[_LENGTH_BYTES:edit_end], type=Edit)
    except msgspec.DecodeError:
        return  # The journal itself was cut short, so the note was not yet touched.
    note = folder / Path(os.fsdecode(edit.name)).name
    if (folder / DRAFT).is_file():
        _carry_over(folder / DRAFT, note, edit)
    elif note.is_file():
        _finish_in_place(note, edit, appended=journal[edit_end:])


def _carry_over(aside: Path, note: Path, edit: Edit) -> None:
    """Move to the note what a program wrote to the file that was set aside, having opened it just before the swap."""
    stays_open(aside, 2)  # Give that program time to finish.
    text = aside.read_bytes()
    known_lengths = [len(version) for version in (edit.old, edit.new) if text.startswith(version)]
    if not known_lengths:
        _keep(note, text)
    elif len(text) > max(known_lengths):
        append(note, text[max(known_lengths) :])


def _finish_in_place(note: Path, edit: Edit, appended: bytes) -> None:
    """Complete a change in place that was cut off."""
    now = note.read_bytes()
    if now.startswith(edit.old):
        room_start = now.find(edit.room, len(edit.old))
        if room_start < 0 or not edit.room:
            return  # The change had not begun.
        appended = now[len(edit.old) : room_start]

    before = edit.old + appended + edit.room
    after = _padded(edit.new + appended, len(edit.old))
    # After a power cut, each byte is from before or after the write, or is a zero.
    is_half_written = all(byte in (0, old, new) for byte, old, new in zip(now, before, after, strict=False))
    if len(now) >= len(after) and is_half_written:
        with note.open("r+b") as file:
            overwrite(file.fileno(), edit, appended)
            os.fsync(file.fileno())
        return
    lasting_lines = set(edit.old.splitlines()) & set(edit.new.splitlines())
    if not lasting_lines <= set(now.splitlines()):
        _keep(note, edit.old + appended)  # It has been edited since, so there is no telling what is damage.


def _keep(note: Path, text: bytes) -> None:
    """Save a version that cannot be merged where the user will see it."""
    write_new(note.with_name(f"{note.name}.{time.time_ns()}.recovered"), text, 0o600)


def _padded(text: bytes, length: int) -> bytes:
    """Fill `text` up to `length` with a line of spaces."""
    if len(text) >= length:
        return text
    return text.ljust(length - 1) + b"\n"

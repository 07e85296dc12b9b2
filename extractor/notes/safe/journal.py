"""The two hidden files that exist beside a note while it is changed, and clearing them up, after a crash too."""

import fcntl
import os
import signal
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec
from msgspec import Struct

from extractor.notes.errors import NoteError

# Finding out who else has a note open. Linux can tell, by leases; elsewhere the answer is "unknown".


@contextmanager
def lease(descriptor: int, *, against_readers: bool = False) -> Iterator[bool | None]:
    """Make other programs wait to open the file. Gives False if one already has it open, and None if unknown."""
    granted = None
    if sys.platform == "linux":
        try:
            fcntl.fcntl(descriptor, fcntl.F_SETSIG, signal.SIGURG)  # The usual notice, SIGIO, would end this process.
            fcntl.fcntl(descriptor, fcntl.F_SETLEASE, fcntl.F_WRLCK if against_readers else fcntl.F_RDLCK)
            granted = True
        except OSError as error:
            granted = False if isinstance(error, BlockingIOError) else None
    try:
        yield granted
    finally:
        if sys.platform == "linux" and granted:
            with suppress(OSError):  # It has run out.
                fcntl.fcntl(descriptor, fcntl.F_SETLEASE, fcntl.F_UNLCK)


def is_awaited(descriptor: int) -> bool:
    """Whether a writer is waiting for our lease to end."""
    return sys.platform == "linux" and fcntl.fcntl(descriptor, fcntl.F_GETLEASE) == fcntl.F_UNLCK


def stays_open(path: Path, seconds: float) -> bool:
    """Whether another program has the file open for writing, and does not close it within that time."""
    give_up = time.monotonic() + seconds
    with path.open("rb") as file:
        while True:
            with lease(file.fileno()) as alone:
                if alone is not False or time.monotonic() >= give_up:
                    return alone is False
            time.sleep(0.002)


def has_positioned_writer(path: Path) -> bool:
    """Whether a program writes to the file at a position that it remembers, as after `>`, and not at the end."""
    wanted = path.stat()
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):  # It has ended, or is another user's.
            for link in (process / "fd").iterdir():
                with suppress(OSError):
                    if link.readlink().name == path.name and os.path.samestat(link.stat(), wanted):
                        flags = int((process / "fdinfo" / link.name).read_text().split("flags:")[1].split()[0], 8)
                        if flags & (os.O_WRONLY | os.O_RDWR) and not flags & os.O_APPEND:
                            return True
    return False


DRAFT = ".lesson-extractor.draft"
JOURNAL = ".lesson-extractor.journal"
_LOCK_SECONDS = 20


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
    edit = Edit(os.fsencode(note.name), old, new)
    body = msgspec.msgpack.encode(edit)
    write_new(note.with_name(JOURNAL), len(body).to_bytes(8) + body, 0o600, durably=durably)
    if durably:
        sync(note.parent)
    return edit


def write_new(path: Path, text: bytes, mode: int, *, durably: bool = True) -> Path:
    with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as file:
        file.write(text)
        file.flush()
        if durably:
            os.fsync(file.fileno())
    return path


def discard(folder: Path) -> None:
    for name in (JOURNAL, DRAFT):
        if os.path.lexists(folder / name):
            (folder / name).unlink()


def sync(folder: Path) -> None:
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
def settled(folder: Path) -> Iterator[None]:
    """Have the folder to ourselves, among our own processes, with no change left half made before or after."""
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        _lock(descriptor, folder)
        _settle(folder)
        try:
            yield
        finally:
            _settle(folder)
    finally:
        os.close(descriptor)


def _lock(descriptor: int, folder: Path) -> None:
    give_up = time.monotonic() + _LOCK_SECONDS
    while time.monotonic() < give_up:
        try:
            return fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            time.sleep(0.005)
        except OSError:
            return None  # NFS cannot lock a folder. The state folder's own lock still keeps runs apart.
    raise NoteError("note_busy", f"Another program keeps {folder} locked.", "Let it finish, and try again.")


def _settle(folder: Path) -> None:
    if (folder / JOURNAL).is_file():
        journal = (folder / JOURNAL).read_bytes()
        end = 8 + int.from_bytes(journal[:8])
        try:
            edit = msgspec.msgpack.decode(journal[8:end], type=Edit)
        except msgspec.DecodeError:
            return discard(folder)  # The journal itself was cut short, so the note was not yet touched.
        note = folder / Path(os.fsdecode(edit.name)).name
        if (folder / DRAFT).is_file():
            _carry_over(folder / DRAFT, note, edit)
        elif note.is_file():
            _finish(note, edit, journal[end:])
    return discard(folder)


def _carry_over(aside: Path, note: Path, edit: Edit) -> None:
    """A program that opened the note just as it was swapped has written to the file that is now set aside."""
    stays_open(aside, 2)
    text = aside.read_bytes()
    known = [len(version) for version in (edit.old, edit.new) if text.startswith(version)]
    if not known:
        _keep(note, text)
    elif gained := text[max(known) :]:
        append(note, gained)


def _finish(note: Path, edit: Edit, appended: bytes) -> None:
    """Complete a change in place that was cut off."""
    now = note.read_bytes()
    if now.startswith(edit.old):
        at = now.find(edit.room, len(edit.old))
        if at < 0 or not edit.room:
            return
        appended = now[len(edit.old) : at]
    before, after = edit.old + appended + edit.room, _padded(edit.new + appended, len(edit.old))
    if len(now) >= len(after) and all(byte in (0, a, b) for byte, a, b in zip(now, before, after, strict=False)):
        with note.open("r+b") as file:
            overwrite(file.fileno(), edit, appended)
            os.fsync(file.fileno())
    elif not set(now.splitlines()) >= set(edit.old.splitlines()) & set(edit.new.splitlines()):
        _keep(note, edit.old + appended)  # It has been edited since, so there is no telling what is damage.


def _keep(note: Path, text: bytes) -> None:
    """Save a version that cannot be merged where the user will see it."""
    write_new(note.with_name(f"{note.name}.{time.time_ns()}.recovered"), text, 0o600)


def _padded(text: bytes, length: int) -> bytes:
    return text if len(text) >= length else text.ljust(length - 1) + b"\n"

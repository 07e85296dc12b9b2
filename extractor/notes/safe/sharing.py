"""Finds out who else has a note open. Linux can tell, by leases. Elsewhere the answer is "unknown"."""

import fcntl
import os
import signal
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


@contextmanager
def lease(descriptor: int, *, against_readers: bool = False) -> Iterator[bool | None]:
    """Make other programs wait to open the file. Yield True if so, False if one has it open, and None if unknown."""
    granted = None
    if sys.platform == "linux":
        try:
            fcntl.fcntl(descriptor, fcntl.F_SETSIG, signal.SIGURG)  # The usual notice, SIGIO, would end this process.
            fcntl.fcntl(descriptor, fcntl.F_SETLEASE, fcntl.F_WRLCK if against_readers else fcntl.F_RDLCK)
            granted = True
        except BlockingIOError:
            granted = False
        except OSError:
            granted = None  # The file system has no leases, or the file is another user's.
    try:
        yield granted
    finally:
        if sys.platform == "linux" and granted:
            with suppress(OSError):  # It has run out.
                fcntl.fcntl(descriptor, fcntl.F_SETLEASE, fcntl.F_UNLCK)


def is_awaited(descriptor: int) -> bool:
    """Return whether a writer is waiting for our lease to end."""
    return sys.platform == "linux" and fcntl.fcntl(descriptor, fcntl.F_GETLEASE) == fcntl.F_UNLCK


def stays_open(path: Path, seconds: float) -> bool:
    """Return whether another program has the file open for writing, and does not close it within that time."""
    give_up = time.monotonic() + seconds
    with path.open("rb") as file:
        while True:
            with lease(file.fileno()) as is_alone:
                if is_alone is not False:
                    return False
            if time.monotonic() >= give_up:
                return True
            time.sleep(0.002)


def has_positioned_writer(path: Path) -> bool:
    """Return whether a program writes to the file at a position that it remembers, as after `>`, and not at the end."""
    wanted = path.stat()
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):  # It has ended, or is another user's.
            for link in (process / "fd").iterdir():
                with suppress(OSError):
                    is_this_file = link.readlink().name == path.name and os.path.samestat(link.stat(), wanted)
                    if is_this_file and _writes_at_a_position(process / "fdinfo" / link.name):
                        return True
    return False


def _writes_at_a_position(fdinfo: Path) -> bool:
    flags = int(fdinfo.read_text().split("flags:")[1].split()[0], 8)
    return bool(flags & (os.O_WRONLY | os.O_RDWR)) and not flags & os.O_APPEND

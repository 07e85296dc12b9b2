"""The lock that keeps two runs from overlapping. The system frees it when its holder dies."""

import fcntl
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from extractor.errors import ExtractorError

FILE = "run.lock"
_PATIENCE = 0.3  # `health` holds the lock for an instant, and must never turn a run away.


@contextmanager
def locked(state: Path) -> Iterator[None]:
    """Hold the lock, as do any workers forked meanwhile."""
    state.mkdir(mode=0o700, parents=True, exist_ok=True)
    with (state / FILE).open("ab") as file:
        give_up = time.monotonic() + _PATIENCE
        while not _take(file.fileno(), fcntl.LOCK_EX):
            if time.monotonic() > give_up:
                message = f"Another run is already in progress with the state folder {state}."
                raise ExtractorError("busy", message, "Nothing was done; try again when it has ended.")
            time.sleep(0.02)
        yield


@contextmanager
def probed(state: Path) -> Iterator[bool]:
    """Yield whether a run is in progress. If none is, none starts during the block."""
    if not (state / FILE).exists():
        yield False
        return
    with (state / FILE).open("rb") as file:
        yield not _take(file.fileno(), fcntl.LOCK_SH)


def _take(descriptor: int, kind: int) -> bool:
    try:
        fcntl.flock(descriptor, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True

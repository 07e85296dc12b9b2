"""The records that this package hands out, its limits, and the errors for logs that cannot be read."""

import os
import re
from pathlib import Path

from msgspec import Struct

from extractor.errors import ExtractorError
from extractor.transcript.turns import Session, Turn

MB = 1024 * 1024
MAX_RECORD_BYTES = 64 * MB
MAX_ABRIDGED_BYTES = 4 * MB  # What is left of a record once its long strings are shortened.
MAX_SNAPSHOT_BYTES = 32 * MB  # The same, for a record that holds a whole session.
MAX_VALUES = 500_000
MAX_HELD_CHARS = 16_000_000  # Of the turns of a session that has to be read whole.


class Source(Struct, frozen=True):
    """A file or folder to look for logs in."""

    name: str
    root: Path
    agent: str = ""  # Set when it was discovered.


class Log(Struct, frozen=True):
    """One session's stored form: a file, or its rows in a database."""

    path: str  # As `storable` gives it; `on_disk` finds the file.
    session: str  # Empty for a file.
    stamp: str  # Differs whenever the content may differ.
    changed: float  # No turn in it is newer.
    size: int  # Bytes, or an estimate of them.


class Batch(Struct):
    """Some consecutive turns of a log, and what was met on the way to them."""

    session: Session
    turns: list[Turn]
    cursor: str  # Resumes right after these turns. It holds no transcript text.
    restarted: bool  # These turns begin at the session's start, or where it moved to another project.
    damaged: int = 0
    oversized: int = 0  # Records past the limit on size or nesting.
    records: int = 0  # Not counting known bookkeeping.
    recognised: int = 0  # Records understood as conversation, even if they were then left out.
    unheard: list[float] = []  # When the agent answered what looks like the human's record, but gave no turn.
    left_out: dict[int, str] = {}  # Why a prompt is not the human's, by its line. Line 0 stands for the whole session.
    templates: list[tuple[str, ...]] = []  # The fingerprints of the slash commands that prompts were compared with.


class LogError(ExtractorError):
    """A log that cannot be read. It is `permanent` when trying the same bytes again cannot help."""

    def __init__(self, path: str, problem: str, fix: str, *, permanent: bool) -> None:
        path = storable(path)
        super().__init__("unreadable_log", f"Cannot read {path}: {problem}.", fix)
        self.path = path
        self.permanent = permanent


def storable(path: str) -> str:
    r"""Spell each byte of `path` that is not UTF-8 as `\xe9`, since neither SQLite nor JSON takes such bytes."""
    return path if path.isascii() else os.fsencode(path).decode(errors="backslashreplace")


def on_disk(path: str) -> Path:
    """Return the file that a `storable` path stands for."""
    if "\\x" not in path or os.path.lexists(path):
        return Path(path)
    return Path(re.sub(r"\\x([89a-f][0-9a-f])", lambda byte: os.fsdecode(bytes.fromhex(byte[1])), path))


def dangling(path: Path) -> Path | None:
    """Return the link that leads nowhere, if `path` is one or lies behind one."""
    for part in (path, *path.parents):
        if os.path.lexists(part):
            return None if os.path.exists(part) else part  # noqa: PTH110 (Path.exists can raise)
    return None


def inaccessible(path: str, error: OSError) -> LogError:
    """Explain why the system would not open `path`."""
    missing = isinstance(error, FileNotFoundError | NotADirectoryError)
    link = dangling(on_disk(path)) if missing else None
    if link:
        problem = f"{storable(str(link))} is a link that leads nowhere"
        return LogError(path, problem, "Mount its disk, or mend or remove the link.", permanent=True)
    fix = "Check the path." if missing else "Check its permissions and its disk; it will be tried again."
    return LogError(path, (error.strerror or str(error)).lower(), fix, permanent=False)


def too_large(path: str, problem: str) -> LogError:
    return LogError(path, problem, "Move it out of the log folder, or have the agent delete it.", permanent=True)


def corrupt(path: str, problem: str) -> LogError:
    return LogError(path, problem, "Restore it from a backup, or move it out of the log folder.", permanent=True)

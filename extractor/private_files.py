"""Writing files of our own that only the user may read. Notes are the user's, and go through `notes/safe/`."""

import os
from pathlib import Path


def private_opener(path: str, flags: int) -> int:
    """Open a file for `open`, so that only the user may read a new one."""
    return os.open(path, flags, 0o600)


def write_private(path: Path, content: bytes) -> None:
    """Replace a file in one step, so that nobody reads half of it. A write that fails leaves its draft behind."""
    draft = draft_of(path)
    with open(draft, "wb", opener=private_opener) as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)


def draft_of(path: Path) -> Path:
    """Return where a file is drafted. Its writers take turns, so one name is enough."""
    return path.with_name(f".{path.name}.tmp")

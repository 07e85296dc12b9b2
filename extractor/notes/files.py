"""Reading and replacing a note's file."""

from collections.abc import Callable
from pathlib import Path

from extractor.notes.errors import os_failure


def read_note(path: Path) -> bytes | None:
    try:
        return path.read_bytes()
    except FileNotFoundError:
        return None
    except OSError as error:
        raise os_failure("read", path, error) from error


def update(path: Path, change: Callable[[bytes | None], bytes | None]) -> None:
    new = change(read_note(path))
    if new is None:
        return
    try:
        real = path.resolve()
        real.parent.mkdir(parents=True, exist_ok=True)
        draft = real.with_name(".lesson-extractor.tmp")
        draft.write_bytes(new)
        draft.replace(real)
    except OSError as error:
        raise os_failure("write", path, error) from error

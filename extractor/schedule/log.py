"""The structlog file: JSON lines with a run id, rotated by size. It holds counts and messages, never a transcript."""

import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

from extractor.private_files import private_opener

FILE = "extractor.log"
MAX_BYTES = 1 << 20
BACKUPS = 3


class _LogFile:
    """Appends structlog's lines. It is not a `logging` handler, since a library's records can hold a webhook's URL."""

    def __init__(self, path: Path) -> None:
        self._path = path

    def append(self, line: str) -> None:
        # The run itself reports a full disk, and the log must not add a traceback to that.
        with suppress(OSError), open(self._path, "a", encoding="utf-8", opener=private_opener) as file:
            file.write(f"{line}\n")

    info = warning = error = append


def open_log(state: Path, run_id: str) -> Any:
    """Return a logger with `info`, `warning` and `error`, whose every line carries the run's id."""
    # Where rich is installed, structlog loads it for a console that we never use. That is a tenth of a quiet run.
    sys.modules.setdefault("rich", None)  # type: ignore[arg-type]
    import structlog

    with suppress(OSError):
        _rotate(state / FILE)
    processors: list[structlog.typing.Processor] = [
        structlog.processors.add_log_level,
        structlog.processors.TimeStamper("iso"),
        structlog.processors.JSONRenderer(),
    ]
    return structlog.BoundLogger(_LogFile(state / FILE), processors, {"run_id": run_id})


def _rotate(path: Path) -> None:
    """Move a full log to `.1`, and each older one up by a number."""
    if path.stat().st_size < MAX_BYTES:
        return
    for number in range(BACKUPS, 1, -1):
        with suppress(FileNotFoundError):
            Path(f"{path}.{number - 1}").replace(f"{path}.{number}")
    path.replace(f"{path}.1")

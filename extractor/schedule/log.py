"""The structlog file: JSON lines with a run id, rotated by size. It holds counts and messages, never a transcript."""

import logging
import os
from logging.handlers import RotatingFileHandler
from pathlib import Path
from typing import Any

import structlog

FILE = "extractor.log"
MAX_BYTES = 1 << 20
BACKUPS = 3


class _PrivateFile(RotatingFileHandler):
    def _open(self) -> Any:
        return open(self.baseFilename, "a", encoding="utf-8", opener=lambda name, flags: os.open(name, flags, 0o600))

    def handleError(self, record: logging.LogRecord) -> None:
        """A full disk is reported by the run itself; the log must not add a traceback to that."""


def open_log(state: Path, run_id: str) -> structlog.stdlib.BoundLogger:
    # Not from `getLogger`, so that no library's records, which can hold a webhook's URL, ever reach the file.
    logger = logging.Logger("extractor")
    logger.addHandler(_PrivateFile(state / FILE, maxBytes=MAX_BYTES, backupCount=BACKUPS, delay=True))
    processors: list[structlog.typing.Processor] = [
        structlog.processors.add_log_level,
        structlog.processors.TimeStamper("iso"),
        structlog.processors.JSONRenderer(),
    ]
    return structlog.stdlib.BoundLogger(logger, processors, {"run_id": run_id})

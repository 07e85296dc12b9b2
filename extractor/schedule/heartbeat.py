"""`heartbeat.json`: written at the start and end of every run, for any process to watch. See docs/monitoring.md."""

import os
import sys
import time
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct

from extractor.errors import ExtractorError
from extractor.outcome import Coverage, Problem

FILE = "heartbeat.json"

Moment = Annotated[datetime, Meta(tz=True)]
Result = Literal["running", "ok", "warning", "failed", "stopped"]


class Clocks(Struct):
    """When the machine booted, and the seconds that it has spent awake and asleep since."""

    booted: float = 0.0
    awake: float = 0.0
    asleep: float = 0.0

    @classmethod
    def now(cls) -> "Clocks":
        with_sleep = time.CLOCK_BOOTTIME if sys.platform == "linux" else time.CLOCK_MONOTONIC
        awake = time.monotonic()
        uptime = time.clock_gettime(with_sleep)
        return cls(round(time.time() - uptime), round(awake), round(max(0, uptime - awake)))

    def is_same_boot(self, other: "Clocks") -> bool:
        return abs(self.booted - other.booted) < 60  # Setting the clock moves it a little.


class PastRun(Struct):
    started: Moment
    outcome: Result
    seconds: float | None = None
    turns: int = 0
    added: int = 0
    message: str = ""


class Heartbeat(Struct, kw_only=True):
    version: int = 1
    run_id: str
    pid: int
    outcome: Result
    started: Moment
    ended: Moment | None = None
    first_run: Moment
    last_success: Moment | None = None
    consecutive_failures: int = 0
    interval_seconds: float
    timeout_seconds: float
    error: Problem | None = None
    warnings: list[Problem] = []
    undelivered: dict[str, str] = {}
    sources: list[Coverage] = []
    floors: dict[str, float] = {}
    clocks_at_start: Clocks
    clocks_at_success: Clocks  # Until there is one, at the first run.
    recent: list[PastRun] = []


def now() -> datetime:
    return datetime.fromtimestamp(time.time(), UTC)


def read_heartbeat(state: Path) -> Heartbeat | None:
    try:
        return msgspec.json.decode((state / FILE).read_bytes(), type=Heartbeat)
    except FileNotFoundError:
        return None
    except (OSError, msgspec.DecodeError) as error:
        raise ExtractorError(
            "heartbeat", f"Cannot read {state / FILE}: {error}.", "The next run writes it anew."
        ) from error


def last_heartbeat(state: Path) -> Heartbeat | None:
    """For those who can do without one that is damaged."""
    with suppress(ExtractorError):
        return read_heartbeat(state)
    return None


def write_heartbeat(state: Path, beat: Heartbeat) -> None:
    try:
        write_json(state / FILE, beat)
    except OSError as error:
        fix = "Check the folder's permissions and the free space on the disk."
        raise ExtractorError("heartbeat", f"Cannot write {state / FILE}: {error.strerror}.", fix) from error


def is_stuck(state: Path) -> bool:
    """Whether runs cannot replace the heartbeat: one left its draft behind, or their folder is read-only."""
    is_ours = state.exists() and state.stat().st_uid == os.geteuid()  # A monitor may be another user, who only reads.
    return _draft_of(state / FILE).exists() or (is_ours and not os.access(state, os.W_OK))


def write_json(path: Path, record: object) -> None:
    """Replace a private file of ours in one step. Callers take turns, so one draft name is enough."""
    draft = _draft_of(path)
    with open(draft, "wb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(msgspec.json.format(msgspec.json.encode(record)) + b"\n")
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)


def _draft_of(path: Path) -> Path:
    return path.with_name(f".{path.name}.tmp")

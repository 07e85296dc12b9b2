"""What passes between a run and its supervisor: the request, events while it works, and its outcome."""

from typing import Any

from msgspec import Struct

from extractor.errors import ExtractorError


class Request(Struct):
    """One run, as asked for."""

    since: float | None = None
    dry_run: bool = False
    floors: dict[str, float] = {}  # From the heartbeat, for sources that a lost store no longer knows.
    started: float = 0.0  # On the monotonic clock.


class Problem(Struct, frozen=True):
    """An error that did not stop the run, or one on its way out of the worker."""

    code: str
    message: str
    fix: str

    @classmethod
    def of(cls, error: ExtractorError) -> "Problem":
        from extractor.transcript.redaction import redact
        from extractor.transcript.text import one_line

        return cls(error.code, one_line(redact(error.message)), one_line(redact(error.fix)))

    def __str__(self) -> str:
        return f"{self.message} {self.fix}"


class Coverage(Struct):
    """What one run read of one agent's logs in one source."""

    agent: str
    source: str
    path: str
    key: str  # What the store knows the source by.
    floor: float
    sessions: int = 0
    turns: int = 0
    damaged: int = 0  # Lines that were skipped.
    unreadable: int = 0  # Logs that could not be read, now or ever.
    blind_runs: int = 0  # Runs in which the logs grew, since a turn was last recognised.


class Outcome(Struct, tag=True):
    findings: list[dict[str, Any]] = []
    possible: list[dict[str, Any]] = []
    warnings: list[Problem] = []
    sources: list[Coverage] = []
    news: list[dict[str, Any]] = []
    notices: list[str] = []
    undelivered: dict[str, str] = {}  # Channels whose outbox is not empty, with the reason.
    announcement: str = ""
    diff: str = ""


class Progress(Struct, tag=True):
    doing: str  # What the worker is busy with, which is what to blame if it never comes back.
    done: int = 0
    total: int = 0


class Notice(Struct, tag=True):
    text: str


Event = Progress | Notice

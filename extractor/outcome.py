"""What passes between a run and its supervisor: the request, its time budget, events and the outcome."""

import time
from collections.abc import Callable
from typing import Any, Literal

from msgspec import Struct

from extractor.errors import ExtractorError, Problem
from extractor.transcript.redaction import redact_message
from extractor.transcript.text import one_line


class Request(Struct):
    """One run, as asked for."""

    since: float | None = None
    dry_run: bool = False
    floors: dict[str, float] = {}  # From the heartbeat, for sources that a lost store no longer knows.
    started: float = 0.0  # On the monotonic clock.


def reportable(error: ExtractorError) -> Problem:
    """Return an error's problem as it may be stored, logged or posted: redacted, and on one line."""
    return Problem(error.code, one_line(redact_message(error.message)), one_line(redact_message(error.fix)))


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
    """What a run did. This is the `result` of `run-once --json`."""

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
    is_given_once: bool = False  # If no person sees this run, it is kept for the next one who starts a run.


Event = Progress | Notice


class Reporter:
    """Takes what the stages have to say. Progress and notices are passed on at once, and the rest go in `outcome`."""

    def __init__(self, tell: Callable[[Event], None] = lambda _: None) -> None:
        self.outcome = Outcome()
        self._tell = tell

    def progress(self, doing: str, done: int = 0, total: int = 0) -> None:
        self._tell(Progress(doing, done, total))

    def notify(self, text: str) -> None:
        """Tell the user something that is no fault, such as what a backfill will cost."""
        self.outcome.notices.append(text)
        self._tell(Notice(text))

    def notify_once(self, text: str) -> None:
        """Give a notice that no later run repeats."""
        self.outcome.notices.append(text)
        self._tell(Notice(text, is_given_once=True))

    def warn(self, error: ExtractorError) -> None:
        """Record an error that did not stop the run. The same warning is given once."""
        problem = reportable(error)
        if problem not in self.outcome.warnings:
            self.outcome.warnings.append(problem)

    def fell_back(self, fault: ExtractorError, how: str) -> None:
        """Warn of a model's fault, and of what was done instead, unless the same fault was warned of already."""
        if all(problem.code != fault.code for problem in self.outcome.warnings):
            self.warn(ExtractorError(fault.code, f"{fault.message} {how}", fault.fix))

    def out_of_time(self, left: str) -> None:
        """Warn that a stage stopped early. `left` says what it had not done."""
        fix = "The next run goes on from here; --timeout allows longer."
        self.warn(ExtractorError("backlog", f"Time ran out with {left}.", fix))


Stage = Literal["read", "judge", "cross-check", "write", "file", "propose", "announce"]

# The share of a run's time after which each stage stops, so that the later ones have theirs.
_ENDS: dict[Stage, float] = {
    "read": 0.6,
    "judge": 0.68,
    "cross-check": 0.74,
    "write": 0.8,
    "file": 0.9,
    "propose": 0.94,
    "announce": 0.97,
}


class Budget(Struct, frozen=True):
    """A run's time limit, shared out among its stages. By default there is none."""

    started: float = 0.0  # On the monotonic clock.
    seconds: float = float("inf")

    def end_of(self, stage: Stage) -> float:
        """Return when a stage must stop, on the monotonic clock."""
        return self.started + _ENDS[stage] * self.seconds

    def is_spent(self, stage: Stage) -> bool:
        return time.monotonic() > self.end_of(stage)

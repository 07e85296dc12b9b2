"""What a service manager has to offer. Each one is a module of this shape."""

from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import Protocol

from msgspec import Struct

from extractor.schedule.installers.plan import Step
from extractor.schedule.installers.timetable import Timetable


class Timer(Struct):
    """The scheduled job, as it stands in the service manager's files."""

    command: list[str]
    times: Sequence[object]  # In the service manager's own notation.
    time_limit: float  # Seconds until the service manager ends a run.

    @property
    def flags(self) -> list[tuple[str, str]]:
        return [(word.removeprefix("--"), value) for word, value in pairwise(self.command) if word.startswith("--")]

    def flag(self, name: str) -> str:
        return dict(self.flags).get(name, "")


class Platform(Protocol):
    NAME: str
    NAMES_ZONES: bool  # Whether a timer can follow another clock than the machine's.

    def files(self) -> list[Path]:
        """Where the units are, or would be."""

    def times(self, timetable: Timetable) -> Sequence[object]:
        """Raises UsageError with the reason if they cannot be expressed."""

    def installing(self, timer: Timer, health: list[str]) -> list[Step]:
        """Write the units, switch them on and start the first run."""

    def uninstalling(self) -> list[Step]:
        """Switch the units off and remove them."""

    def read(self) -> Timer:
        """Raises OSError, ValueError or LookupError if the files are missing or damaged."""

    def out_of_reach(self) -> str:
        """Why the service manager cannot be used, or nothing."""

    def switched_off(self) -> list[str]:
        """The timers that will not fire."""

    def advice(self, *, dry_run: bool) -> list[str]:
        """What the user may still have to do."""

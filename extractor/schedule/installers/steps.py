"""Installing and uninstalling as a list of steps, which can be shown as well as carried out."""

import shlex
import subprocess
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, tzinfo
from itertools import pairwise
from pathlib import Path
from typing import Protocol

from msgspec import Struct

from extractor.errors import ExtractorError, UsageError
from extractor.settings.job import Every, OnCron
from extractor.settings.times import DAY, MINUTE, zone_named
from extractor.transcript.text import clip, one_line

_PATIENCE = 60
_RETRY_PAUSE = 0.5


class Write(Struct):
    path: Path
    text: str
    private: bool = False
    masked: str = ""  # What to show in place of the text.

    @property
    def shown(self) -> str:
        return self.masked or self.text

    def carry_out(self) -> None:
        """Drafted in a private folder, so that nobody reads a secret, or half of a unit."""
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=self.path.parent, prefix=".") as folder:
            draft = Path(folder) / self.path.name
            draft.write_text(self.text, encoding="utf-8")
            draft.chmod(0o600 if self.private else 0o644)
            draft.replace(self.path)


class Remove(Struct):
    path: Path

    def carry_out(self) -> None:
        self.path.unlink(missing_ok=True)


class Run(Struct):
    command: list[str]
    may_fail: bool = False
    tries: int = 1

    def carry_out(self) -> None:
        answer = ask(self.command)
        for _ in range(self.tries - 1):
            if answer.ok:
                break
            time.sleep(_RETRY_PAUSE)
            answer = ask(self.command)
        if not (answer.ok or self.may_fail):
            fix = "Mend what it reports and run this command again, which is safe."
            raise ExtractorError("timer", f"`{shlex.join(self.command)}` failed: {answer.text}.", fix)


Step = Write | Remove | Run


class Answer(Struct):
    ok: bool
    text: str  # What the program printed, or why it failed.


def ask(command: list[str], environment: dict[str, str] | None = None) -> Answer:
    try:
        done = subprocess.run(
            command, env=environment, input="", capture_output=True, text=True, errors="replace", timeout=_PATIENCE
        )
    except OSError as error:
        return Answer(False, f"{command[0]}: {error.strerror}")
    except subprocess.TimeoutExpired:
        return Answer(False, f"{command[0]} gave no answer in {_PATIENCE} s")
    if done.returncode:
        return Answer(False, clip(one_line(done.stderr), 300).rstrip(".") or f"exit code {done.returncode}")
    return Answer(True, done.stdout.strip())


# A schedule as times on the clock. Only timers set that way make up for a run that fell during sleep.

Pattern = dict[str, list[int]]
"""Times at which every field that is given matches."""

ALWAYS = {"Month": range(1, 13), "Day": range(1, 32), "Weekday": range(7), "Hour": range(24), "Minute": range(60)}
_MINUTES_A_DAY = DAY // MINUTE


class Timetable(Struct, frozen=True):
    crons: list[OnCron]  # The timer fires whenever one of them does.
    zone: tzinfo | None  # None stands for the machine's own.

    def next_after(self, time: float) -> float:
        return min(cron.next_after(time, self.zone) for cron in self.crons)

    def patterns(self) -> Iterator[Pattern]:
        for cron in (each.firings(datetime.now(UTC)) for each in self.crons):
            weekdays = [day % 7 for day in cron.weekdays if isinstance(day, int)]
            if len(weekdays) < len(cron.weekdays) or min(cron.days) < 0:
                raise inexpressible("a timer has no `L` or `#`")
            fields = dict(zip(ALWAYS, (cron.months, cron.days, set(weekdays), cron.hours, cron.minutes), strict=True))
            given = {name: sorted(values) for name, values in fields.items() if len(values) < len(ALWAYS[name])}
            # Where both day fields are given, cron takes a day that matches either.
            for ignored in [""] if cron.day_and else ["Weekday", "Day"]:
                yield {name: values for name, values in given.items() if name != ignored}


def inexpressible(reason: str) -> UsageError:
    fix = "Change `schedule` in the job file (docs/scheduling.md says what fits), or use `extractor serve`."
    return UsageError("schedule", f"The timer cannot follow the job's schedule: {reason}.", fix)


def timetable_of(schedule: Every | OnCron, zone: tzinfo | None) -> Timetable:
    """`zone` applies unless the schedule names its own."""
    if isinstance(schedule, OnCron):
        return Timetable([schedule], zone_named(schedule.tz) if schedule.tz else zone)
    return Timetable(_evenly_spaced(schedule.longest_gap() / MINUTE), zone)


def _evenly_spaced(minutes: float) -> list[OnCron]:
    if minutes == 7 * _MINUTES_A_DAY:
        return [OnCron("@weekly")]
    if not minutes.is_integer():
        raise inexpressible(f"every {minutes * MINUTE:g} seconds is not a whole number of minutes")
    if _MINUTES_A_DAY % minutes:
        interval = f"{minutes:g} minutes" if minutes % 60 else f"{minutes / 60:g} hours"
        raise inexpressible(f"a timer counts from midnight, and {interval} do not divide a day evenly")
    hours_of: dict[str, list[str]] = defaultdict(list)
    for hour in range(24):
        if past := [str(minute) for minute in range(60) if not (hour * 60 + minute) % minutes]:
            hours_of[",".join(past)].append(str(hour))
    return [OnCron(f"{past} {','.join(hours)} * * *") for past, hours in hours_of.items()]


# What a service manager has to offer. Each one is a module of this shape.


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

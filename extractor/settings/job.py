"""The job file: when to run and with what, in the shape of an OpenClaw cron job."""

import re
import time
from datetime import UTC, datetime, tzinfo
from itertools import islice, pairwise
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
import pyjson5
from cronsim import CronSim, CronSimError
from msgspec import Meta, Struct, field

from extractor.bundled import bundled
from extractor.errors import UsageError
from extractor.settings.config import Seconds, in_plain_words, read_settings_file
from extractor.settings.times import DAY, HOUR, MINUTE, zone_named

_KEYS = {
    "": ["schedule", "payload", "delivery"],
    "schedule.": ["kind", "everyMs", "expr", "tz"],
    "payload.": ["model", "timeoutSeconds", "message"],
    "delivery.": ["mode"],
}
_MEANT = {"timezone": "tz", "timeout": "timeoutSeconds"}
_CHOICES = {"schedule.kind": "every or cron", "delivery.mode": "announce or none"}
_NICKNAMES = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
}


class Every(Struct, tag_field="kind", tag="every", rename="camel"):
    """A schedule with a fixed interval."""

    every_ms: Annotated[float, Meta(ge=100, le=366 * DAY * 1000)]

    def next_after(self, time: float, zone: tzinfo | None) -> float:
        return time + self.longest_gap()

    def longest_gap(self) -> float:
        return self.every_ms / 1000


class OnCron(Struct, tag_field="kind", tag="cron"):
    """A schedule by a cron expression."""

    expr: str
    tz: str = ""

    def __post_init__(self) -> None:
        try:
            self.next_after(time.time(), None)
        except UsageError as error:
            raise ValueError(f"`tz`: {error.message.rstrip('.')}") from error
        except (CronSimError, StopIteration, ValueError) as error:
            reason = str(error).lower() or "it names no day that exists"
            raise ValueError(f"`expr` {self.expr!r} is not a cron expression: {reason}") from error

    @property
    def fields(self) -> list[str]:
        """The five fields, from the minute to the weekday."""
        fields = _NICKNAMES.get(self.expr.strip().lower(), self.expr).lower().split()
        if len(fields) != 5:
            raise ValueError("it needs five fields: minute, hour, day, month and weekday")
        # At the end of a range, as in fri-sun, Sunday is 7.
        return [*fields[:4], re.sub(r"(?<=[1-6a-z]-)(?<!sun-)(0|sun)\b", "7", fields[4])]

    def firings(self, start: datetime) -> CronSim:
        """Return the times after `start`. APScheduler's reader would count weekdays from Monday, unlike cron."""
        return CronSim(" ".join(self.fields), start)

    def next_after(self, time: float, zone: tzinfo | None) -> float:
        start = datetime.fromtimestamp(time, zone_named(self.tz) if self.tz else zone)
        return next(moment.timestamp() for moment in self.firings(start) if moment.timestamp() > time)

    def longest_gap(self) -> float:
        """Return the longest wait between two runs, so that a quiet night or weekend raises no alarm."""
        start = datetime(2024, 1, 1, tzinfo=UTC)
        cron = self.firings(start)
        clock = sorted(hour * HOUR + minute * MINUTE for hour in cron.hours for minute in cron.minutes)
        days = islice(CronSim(" ".join(["0", "0", *self.fields[2:]]), start), 400)
        between_days = max(after - before for before, after in pairwise(days)).total_seconds()
        overnight = between_days - (clock[-1] - clock[0])
        within_a_day = [after - before for before, after in pairwise(clock)]
        return max([overnight, *within_a_day])


class Payload(Struct, rename="camel"):
    """What a run works with."""

    model: str = "sonnet"
    timeout_seconds: Seconds = 300
    message: str = ""


class Delivery(Struct):
    """Whether a run posts what it added."""

    mode: Literal["announce", "none"] = "announce"


class Job(Struct):
    """The job file. Other keys of an OpenClaw job, such as `name`, are accepted and have no effect."""

    schedule: Every | OnCron
    payload: Payload = field(default_factory=Payload)
    delivery: Delivery = field(default_factory=Delivery)


def read_job(path: Path | None) -> Job:
    """Read the user's job file, or the one that ships with the program. Raises UsageError."""
    path = path or bundled("schedules/lesson-extractor.jsonc")
    text = read_settings_file(path)
    fix = "Mend the file; docs/scheduling.md shows its shape."
    try:
        return msgspec.convert(_checked(pyjson5.decode(text)), Job, strict=False)
    except pyjson5.Json5Exception as error:
        near = re.search(r"near (\d+)", error.message or "")
        line = text.count("\n", 0, max(0, int(near[1]) - 1)) + 1 if near else 1
        problem = f"see line {line}" if text.strip() else "it is empty"
        raise UsageError("config", f"{path} is not JSON with comments: {problem}.", fix) from error
    except msgspec.ValidationError as error:
        problem, _, key = str(error).partition(" - at `$.")
        key = key.rstrip("`")
        problem = in_plain_words(problem)
        if key in _CHOICES:
            problem += f" (use {_CHOICES[key]})"
        if key:
            problem = f"`{key}`: {problem}"
        raise UsageError("config", f"{path}: {problem}.", fix) from error


def _checked(value: Any, prefix: str = "") -> Any:
    """Drop nulls, which stand for defaults, and refuse a key that looks like a misspelling of a missing one."""
    if not isinstance(value, dict) or prefix not in _KEYS:
        return value
    for key in value:
        if key not in _KEYS[prefix] and key not in ("name", "kind", "sessionTarget"):
            from difflib import get_close_matches

            missing = [known for known in _KEYS[prefix] if known not in value]
            close = get_close_matches(_MEANT.get(key.lower(), key.lower()), missing, n=1, cutoff=0.75)
            if close:
                raise msgspec.ValidationError(f"`{prefix}{key}` is not a known key (did you mean `{close[0]}`?)")
    return {key: _checked(item, f"{prefix}{key}.") for key, item in value.items() if item is not None}

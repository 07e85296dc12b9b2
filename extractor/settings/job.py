"""The job file: when to run and with what, in the shape of an OpenClaw cron job."""

import re
import time
from datetime import tzinfo
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct, field

from extractor.bundled import bundled
from extractor.errors import UsageError
from extractor.settings.config import Seconds, in_plain_words, read_settings_file
from extractor.settings.cron import parse_cron
from extractor.settings.times import DAY, zone_named

_KEYS = {
    "": ["schedule", "payload", "delivery"],
    "schedule.": ["kind", "everyMs", "expr", "tz"],
    "payload.": ["model", "timeoutSeconds", "message"],
    "delivery.": ["mode"],
}
_MEANT = {"timezone": "tz", "timeout": "timeoutSeconds"}
_CHOICES = {"schedule.kind": "every or cron", "delivery.mode": "announce or none"}


class Every(Struct, tag_field="kind", tag="every", rename="camel"):
    every_ms: Annotated[float, Meta(ge=100, le=366 * DAY * 1000)]

    def next_after(self, time: float, zone: tzinfo | None) -> float:
        return time + self.longest_gap()

    def longest_gap(self) -> float:
        return self.every_ms / 1000


class OnCron(Struct, tag_field="kind", tag="cron"):
    expr: str
    tz: str = ""

    def __post_init__(self) -> None:
        try:
            self.next_after(time.time(), None)
        except UsageError as error:
            raise ValueError(f"`tz`: {error.message.rstrip('.')}") from error
        except ValueError as error:
            raise ValueError(f"`expr` {self.expr!r} is not a cron expression: {error}") from error

    def next_after(self, time: float, zone: tzinfo | None) -> float:
        return parse_cron(self.expr).next_after(time, zone_named(self.tz) if self.tz else zone)

    def longest_gap(self) -> float:
        """The longest wait between two runs, so that a quiet night or weekend raises no alarm."""
        from datetime import date, timedelta

        cron = parse_cron(self.expr)
        clock = [hour * 3600 + minute * 60 for hour in cron.hours for minute in cron.minutes]
        days = [n for n in range(9 * 366) if cron.fires_on(date(2024, 1, 1) + timedelta(days=n))]
        overnight = max(after - before for before, after in pairwise(days)) * DAY - (clock[-1] - clock[0])
        return max([overnight, *(after - before for before, after in pairwise(clock))])


class Payload(Struct, rename="camel"):
    model: str = "sonnet"
    timeout_seconds: Seconds = 300
    message: str = ""


class Delivery(Struct):
    mode: Literal["announce", "none"] = "announce"


class Job(Struct):
    """Other keys of an OpenClaw job, such as `name` and `sessionTarget`, are accepted and have no effect."""

    schedule: Every | OnCron
    payload: Payload = field(default_factory=Payload)
    delivery: Delivery = field(default_factory=Delivery)


def read_job(path: Path | None) -> Job:
    """The user's job file, or the one that ships with the program."""
    import pyjson5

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
        problem = in_plain_words(problem) + (f" (use {_CHOICES[key]})" if key in _CHOICES else "")
        raise UsageError("config", f"{path}: {f'`{key}`: ' if key else ''}{problem}.", fix) from error


def _checked(value: Any, prefix: str = "") -> Any:
    """Without nulls, which stand for defaults. Other keys are let through, so a misspelt one must be caught here."""
    if not isinstance(value, dict) or prefix not in _KEYS:
        return value
    for key in value:
        if key not in _KEYS[prefix] and key not in ("name", "kind", "sessionTarget"):
            from difflib import get_close_matches

            missing = [known for known in _KEYS[prefix] if known not in value]
            if close := get_close_matches(_MEANT.get(key.lower(), key.lower()), missing, n=1, cutoff=0.75):
                raise msgspec.ValidationError(f"`{prefix}{key}` is not a known key (did you mean `{close[0]}`?)")
    return {key: _checked(item, f"{prefix}{key}.") for key, item in value.items() if item is not None}

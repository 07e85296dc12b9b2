"""The job file: when to run and with what, in the shape of an OpenClaw cron job."""

import time
from datetime import tzinfo
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct, field

from extractor.bundled import bundled
from extractor.errors import UsageError
from extractor.settings.config import Seconds, keyed, read_settings_file
from extractor.settings.cron import parse_cron
from extractor.settings.times import DAY, zone_named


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
        return msgspec.convert(pyjson5.decode(text), Job, strict=False)
    except pyjson5.Json5Exception as error:
        raise UsageError("config", f"{path} is not JSON with comments: {error.message}.", fix) from error
    except msgspec.ValidationError as error:
        raise UsageError("config", f"{path}: {keyed(error)}.", fix) from error

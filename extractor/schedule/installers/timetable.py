"""A schedule as times on the clock. Only timers set that way make up for a run that fell during sleep."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import tzinfo

from msgspec import Struct
from msgspec.structs import replace

from extractor.errors import UsageError
from extractor.settings.cron import Cron, parse_cron
from extractor.settings.job import Every, OnCron
from extractor.settings.times import DAY, MINUTE, zone_named

ALWAYS = parse_cron("* * * * *")
_MINUTES_A_DAY = DAY // MINUTE


class Timetable(Struct, frozen=True):
    crons: list[Cron]  # The timer fires whenever one of them does.
    zone: tzinfo | None  # None stands for the machine's own.

    def next_after(self, time: float) -> float:
        return min(cron.next_after(time, self.zone) for cron in self.crons)

    def rules(self) -> Iterator[Cron]:
        """The same times, as rules in which every field has to match."""
        for cron in self.crons:
            if cron.either_day:
                yield replace(cron, weekdays=ALWAYS.weekdays, either_day=False)
                yield replace(cron, days=ALWAYS.days, either_day=False)
            else:
                yield cron


def inexpressible(reason: str) -> UsageError:
    fix = "Change `schedule` in the job file (docs/scheduling.md lists what fits), or use `extractor serve`."
    return UsageError("schedule", f"The timer cannot follow the job's schedule: {reason}.", fix)


def timetable_of(schedule: Every | OnCron, zone: tzinfo | None) -> Timetable:
    """`zone` applies unless the schedule names its own."""
    if isinstance(schedule, OnCron):
        return Timetable([parse_cron(schedule.expr)], zone_named(schedule.tz) if schedule.tz else zone)
    return Timetable(_evenly_spaced(schedule.longest_gap() / MINUTE), zone)


def _evenly_spaced(minutes: float) -> list[Cron]:
    if minutes == 7 * _MINUTES_A_DAY:
        return [parse_cron("@weekly")]
    if not minutes.is_integer():
        raise inexpressible(f"every {minutes * MINUTE:g} seconds is not a whole number of minutes")
    if _MINUTES_A_DAY % minutes:
        interval = f"{minutes:g} minutes" if minutes % 60 else f"{minutes / 60:g} hours"
        raise inexpressible(f"a timer counts from midnight, and {interval} do not divide a day evenly")
    minutes_of: dict[int, list[int]] = defaultdict(list)
    for moment in range(0, _MINUTES_A_DAY, int(minutes)):
        minutes_of[moment // 60].append(moment % 60)
    hours_of: dict[tuple[int, ...], list[int]] = defaultdict(list)
    for hour, past in minutes_of.items():
        hours_of[tuple(past)].append(hour)
    return [replace(ALWAYS, minutes=list(past), hours=hours) for past, hours in hours_of.items()]

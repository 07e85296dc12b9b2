"""A schedule as times on the clock. Only timers set that way make up for a run that fell during sleep."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime, tzinfo

from msgspec import Struct

from extractor.errors import UsageError
from extractor.settings.job import Every, OnCron
from extractor.settings.times import DAY, MINUTE, zone_named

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

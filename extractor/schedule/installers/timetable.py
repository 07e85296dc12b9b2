"""A schedule as times on the clock. Only timers that are set that way make up for a run that fell during sleep."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime, tzinfo

from msgspec import Struct

from extractor.errors import UsageError
from extractor.settings import Settings
from extractor.settings.job import Every, OnCron
from extractor.settings.times import DAY, MINUTE, zone_named

Pattern = dict[str, list[int]]
"""Times at which every field that is given matches."""

ALWAYS = {"Month": range(1, 13), "Day": range(1, 32), "Weekday": range(7), "Hour": range(24), "Minute": range(60)}
_MINUTES_A_DAY = DAY // MINUTE


class Timetable(Struct, frozen=True):
    """The times at which a timer fires: whenever one of its cron expressions does."""

    crons: list[OnCron]
    zone: tzinfo | None  # None stands for the machine's own.

    def next_after(self, time: float) -> float:
        return min(cron.next_after(time, self.zone) for cron in self.crons)

    def patterns(self) -> Iterator[Pattern]:
        """Yield the same times in the form that both service managers take."""
        for cron in self.crons:
            parsed = cron.firings(datetime.now(UTC))
            weekdays = [day % 7 for day in parsed.weekdays if isinstance(day, int)]
            if len(weekdays) < len(parsed.weekdays) or min(parsed.days) < 0:
                raise inexpressible("a timer has no `L` or `#`")
            fields = (parsed.months, parsed.days, set(weekdays), parsed.hours, parsed.minutes)
            pattern = {
                name: sorted(values)
                for name, values in zip(ALWAYS, fields, strict=True)
                if len(values) < len(ALWAYS[name])
            }
            if parsed.day_and:
                yield pattern
            else:  # Where both day fields are given, cron takes a day that matches either.
                yield {name: values for name, values in pattern.items() if name != "Weekday"}
                yield {name: values for name, values in pattern.items() if name != "Day"}


def inexpressible(reason: str) -> UsageError:
    """Return the error for a schedule that a timer cannot follow."""
    fix = "Change `schedule` in the job file (docs/scheduling.md says what fits), or use `extractor serve`."
    return UsageError("schedule", f"The timer cannot follow the job's schedule: {reason}.", fix)


def timetable_for(settings: Settings, variables: dict[str, str], *, names_zones: bool) -> Timetable:
    """Return the job's timetable, for a service manager that can or cannot follow another zone than the machine's."""
    schedule = settings.job().schedule
    if names_zones:
        return timetable_of(schedule, settings.zone or _shell_zone(variables))
    # An interval is as even on one clock as on another.
    return timetable_of(schedule, None if isinstance(schedule, Every) else settings.zone)


def timetable_of(schedule: Every | OnCron, zone: tzinfo | None) -> Timetable:
    """Turn a schedule into times on the clock of `zone`, unless it names its own."""
    if isinstance(schedule, OnCron):
        return Timetable([schedule], zone_named(schedule.tz) if schedule.tz else zone)
    return Timetable(_evenly_spaced(schedule.longest_gap() / MINUTE), zone)


def _shell_zone(variables: dict[str, str]) -> tzinfo | None:
    """Return the zone that TZ names. It may also hold a path or a POSIX rule, which a timer cannot name."""
    name = variables.get("TZ", "").removeprefix(":")
    if name:
        with suppress(UsageError):
            return zone_named(name)
    return None


def _evenly_spaced(minutes: float) -> list[OnCron]:
    """Return cron expressions that together fire every so many minutes, from midnight."""
    if minutes == 7 * _MINUTES_A_DAY:
        return [OnCron("@weekly")]
    if not minutes.is_integer():
        raise inexpressible(f"every {minutes * MINUTE:g} seconds is not a whole number of minutes")
    if _MINUTES_A_DAY % minutes:
        interval = f"{minutes:g} minutes" if minutes % 60 else f"{minutes / 60:g} hours"
        raise inexpressible(f"a timer counts from midnight, and {interval} do not divide a day evenly")
    hours_by_minutes: dict[str, list[str]] = defaultdict(list)
    for hour in range(24):
        past = [str(minute) for minute in range(60) if (hour * 60 + minute) % minutes == 0]
        if past:
            hours_by_minutes[",".join(past)].append(str(hour))
    return [OnCron(f"{past} {','.join(hours)} * * *") for past, hours in hours_by_minutes.items()]

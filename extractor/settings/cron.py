"""Five-field cron expressions, read the way cron reads them.

APScheduler's own reader counts weekdays from Monday and wants both day fields to match. Cron, and so OpenClaw,
counts from Sunday and takes either.
"""

from datetime import date, datetime, timedelta, tzinfo
from itertools import product

from msgspec import Struct

_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_WEEKDAYS = ["sun", "mon", "tue", "wed", "thu", "fri", "sat"]
_NICKNAMES = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
}


class Cron(Struct, frozen=True):
    minutes: list[int]
    hours: list[int]
    days: list[int]
    months: list[int]
    weekdays: list[int]  # Sunday is 0.
    either_day: bool  # Both day fields are restricted, so a day that matches one of them counts.

    def fires_on(self, day: date) -> bool:
        matches = (day.day in self.days, day.isoweekday() % 7 in self.weekdays)
        return day.month in self.months and (any(matches) if self.either_day else all(matches))

    def next_after(self, time: float, zone: tzinfo | None) -> float:
        today = datetime.fromtimestamp(time, zone).date()
        # Eight years reach the next 29 February from anywhere.
        for day in filter(self.fires_on, (today + timedelta(days=n) for n in range(8 * 366))):
            for hour, minute in product(self.hours, self.minutes):
                if (moment := datetime(day.year, day.month, day.day, hour, minute, tzinfo=zone).timestamp()) > time:
                    return moment
        raise ValueError("it names no day that exists")


def parse_cron(expression: str) -> Cron:
    """Raises ValueError with the reason."""
    fields = _NICKNAMES.get(expression.strip().lower(), expression).lower().split()
    if len(fields) != 5:
        raise ValueError("it needs five fields: minute, hour, day, month and weekday")
    minute, hour, day, month, weekday = fields
    return Cron(
        minutes=_values(minute, 0, 59, []),
        hours=_values(hour, 0, 23, []),
        days=_values(day, 1, 31, []),
        months=_values(month, 1, 12, _MONTHS),
        weekdays=sorted({value % 7 for value in _values(weekday, 0, 7, _WEEKDAYS)}),
        either_day=not day.startswith("*") and not weekday.startswith("*"),
    )


def _values(field: str, lowest: int, highest: int, names: list[str]) -> list[int]:
    def number(word: str) -> int:
        value = lowest + names.index(word) if word in names else int(word) if word.isdecimal() else -1
        if not lowest <= value <= highest:
            raise ValueError(f"{field!r} must hold values from {lowest} to {highest}")
        return value

    values: set[int] = set()
    for part in field.split(","):
        span, slash, step = part.partition("/")
        first, dash, last = span.partition("-")
        start = lowest if span == "*" else number(first)
        stop = number(last) if dash else highest if span == "*" or slash else start
        if names is _WEEKDAYS and stop == 0 < start:
            stop = 7
        if stop < start or (slash and not (step.isdecimal() and int(step))):
            raise ValueError(f"{part!r} is not a range or a step")
        values.update(range(start, stop + 1, int(step or 1)))
    return sorted(values)

"""One way to write a date, throughout the report."""

from datetime import date, datetime


def day(when: date | str) -> str:
    when = date.fromisoformat(when) if isinstance(when, str) else when
    return f"{when.day} {when:%b %Y}"


def moment(when: datetime) -> str:
    return f"{day(when)} at {when:%H:%M}"

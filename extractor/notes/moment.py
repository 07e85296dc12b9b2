"""Dates in moment.js formats, in which Obsidian names its notes. Names and weeks are those of its English locale."""

import re
from datetime import date, timedelta

_MONTHS = "January February March April May June July August September October November December"
_WEEKDAYS = "Sunday Monday Tuesday Wednesday Thursday Friday Saturday"
_TOKEN = r"\[([^\[\]]*)\]|\\(.)|[MDdwWQ]o|YYYY|YY|Y|gggg|gg|GGGG|GG|M{1,4}|D{1,4}|d{1,4}|ww?|WW?|[QEe]|LL?|ll"
_SHORTHANDS = {"L": "MM/DD/YYYY", "LL": "MMMM D, YYYY", "ll": "MMM D, YYYY"}


def format_day(day: date, pattern: str) -> str:
    return re.sub(_TOKEN, lambda match: match[match.lastindex] if match.lastindex else _field(day, match[0]), pattern)


def _field(day: date, token: str) -> str:
    if token in _SHORTHANDS:
        return format_day(day, _SHORTHANDS[token])
    if token in ("MMM", "MMMM"):
        return _MONTHS.split()[day.month - 1][: None if token == "MMMM" else 3]
    if token in ("dd", "ddd", "dddd"):
        return _WEEKDAYS.split()[day.isoweekday() % 7][: None if token == "dddd" else len(token)]
    if token in ("DDD", "DDDD"):
        return str(day.timetuple().tm_yday).zfill(len(token) - 1 if token == "DDDD" else 1)
    number = _number(day, token[0])
    if token.endswith("o"):
        return _ordinal(number)
    return f"{number % 100:02}" if len(token) == 2 else str(number)


def _number(day: date, letter: str) -> int:
    weekday = day.isoweekday() % 7
    saturday = day + timedelta(6 - weekday)  # A week belongs to the year in which it ends.
    return {
        "Y": day.year,
        "Q": (day.month + 2) // 3,
        "M": day.month,
        "D": day.day,
        "d": weekday,
        "e": weekday,
        "E": day.isoweekday(),
        "g": saturday.year,
        "w": (saturday.timetuple().tm_yday + 6) // 7,
        "G": day.isocalendar().year,
        "W": day.isocalendar().week,
    }[letter]


def _ordinal(number: int) -> str:
    return f"{number}{'th' if 10 < number % 100 < 14 else {1: 'st', 2: 'nd', 3: 'rd'}.get(number % 10, 'th')}"

"""Writes dates in the moment.js formats in which Obsidian names its notes, and reads such names back."""

import re
from contextlib import suppress
from datetime import date, timedelta
from functools import cache
from pathlib import Path

import msgspec
from msgspec import Struct

ISO_DAY = "YYYY-MM-DD"
UNKNOWN = "*"  # In a format, a part that only the app can work out.

_DIGITS = "0123456789,"  # With the comma, which changes when they do.
_TOKEN = re.compile(
    r"\[([^\[\]]*)\]|\\(.)|[MDdwWQ]o|YYYY|YY|Y|(?:gg|GG){1,2}|([MDd])\3{0,3}|([wWHhms])\4?|LL|ll|.", re.S
)
_MIDNIGHT = {
    "H": "0",
    "HH": "00",
    "h": "12",
    "hh": "12",
    "m": "0",
    "mm": "00",
    "s": "0",
    "ss": "00",
    "A": "AM",
    "a": "am",
}
_WORDS = r"(?:[^\s\d/_,-]+(?:[ -][^\s\d/_,-]+)?|\D{0,7}?\d\d?\D?)"  # A month may be "März", "tháng 3" or "3月".
# What each token may give, in any language.
_SHAPES = {
    "YYYY|Y": r"(?P<year>\d{4})",
    "YY": r"(?P<year>\d\d)",
    "MM": r"(?P<month>\d\d)",
    "M": r"(?P<month>\d\d?)",
    "DD": r"(?P<day>\d\d)",
    "D": r"(?P<day>\d\d?)",
    "Do": r"\D{0,4}?(?P<day>\d\d?)[^\d/]{0,4}?",
    "MMMM?": rf"(?P<month_name>{_WORDS})",
    "dd+|[Aa]": _WORDS,
    r"\wo": r"\d\d?\D{0,4}?",
    "DDD+|[gG]{2,}|[dwWQEeHhms]+": r"\d{1,4}",
    ",": "[,،]",
    re.escape(UNKNOWN): "[^/]+",
}
_ORDINAL_ENDINGS = {1: "st", 2: "nd", 3: "rd"}


class Locale(Struct, frozen=True):
    """What moment.js 2.31 writes in one of Obsidian's languages."""

    code: str
    week: tuple[int, int]  # Its first day, with Sunday as 0, and the day of January that is always in week 1.
    names: dict[str, str]  # By token. Under "D MMMM" are the forms that months take after a day's number.
    formats: dict[str, str]  # What shorthands such as "LL" stand for.
    digits: str = _DIGITS


@cache
def all_locales() -> list[Locale]:
    """Return the locales that Obsidian has, with English first."""
    return msgspec.json.decode(Path(__file__).with_name("languages.json").read_bytes(), type=list[Locale])


def format_day(day: date, date_format: str, locale: Locale | None = None) -> str:
    """Write a day in a moment.js format. A note is made for a whole day, so any time in the format is midnight."""
    locale = locale or all_locales()[0]
    text = _TOKEN.sub(lambda token: _literal(token) or _field(day, token, locale), date_format)
    return text.translate(str.maketrans(_DIGITS, locale.digits))


@cache
def day_of(name: str, date_format: str) -> date | None:
    """Return the day that `name` stands for in any language, if it follows the format and spells out a whole date."""
    for spelling in _spellings(date_format):
        match = shape_of(spelling).fullmatch(name)
        if match:
            with suppress(KeyError, ValueError):
                return _date_from(match.groupdict())
    return None


@cache
def shape_of(date_format: str) -> re.Pattern[str]:
    """Return a pattern for what the format gives in any language.

    It has those of the groups `year`, `month`, `month_name` and `day` that the format spells out.
    """
    shape = ""
    for token in _TOKEN.finditer(date_format):
        part = next((part for tokens, part in _SHAPES.items() if re.fullmatch(tokens, token[0])), "")
        for group in re.findall(r"\?P<\w+>", part):
            shape = shape.replace(group, "?:")  # Only the last mention counts. It is in the file's own name.
        shape += part or re.escape(_literal(token) or token[0])
    return re.compile(shape, re.IGNORECASE)


def _date_from(parts: dict[str, str]) -> date:
    """Build a date from a shape's groups. Raises KeyError if one is missing, and ValueError for no such day."""
    year = int(parts["year"])
    if len(parts["year"]) == 2:
        year += 2000
    if "month" in parts:
        return date(year, int(parts["month"]), int(parts["day"]))
    return date(year, _month_numbers()[parts["month_name"].casefold().rstrip(".")], int(parts["day"]))


@cache
def _month_numbers() -> dict[str, int]:
    """Map each name of a month to its number. Where languages disagree, the earlier one wins."""
    numbers: dict[str, int] = {}
    for locale in reversed(all_locales()):
        for token, names in locale.names.items():
            if "MMM" in token:
                numbers |= {name.casefold().rstrip("."): month for month, name in enumerate(names.split("|"), 1)}
    return numbers


@cache
def _spellings(date_format: str) -> list[str]:
    """Return the format with shorthands such as "LL" written out, in each way that some locale would."""

    def spelled(locale: Locale) -> str:
        return _TOKEN.sub(lambda token: locale.formats.get(token[0], token[0]), date_format)

    return list(dict.fromkeys(map(spelled, all_locales())))


def _literal(token: re.Match[str]) -> str | None:
    """Return the text that a token in brackets or after a backslash stands for."""
    return token[1] or token[2]


def _field(day: date, match: re.Match[str], locale: Locale) -> str:
    """Return what one token of a format gives for a day."""
    token = match[0]
    if token in locale.formats:
        return format_day(day, locale.formats[token], locale)
    if token in locale.names:
        return _name(day, token, match.string[: match.start()], locale)
    if token in ("DDD", "DDDD"):
        return str(day.timetuple().tm_yday).zfill(3 if token == "DDDD" else 1)
    number = _number(day, token[0], locale.week)
    if number is None or token in ("g", "G"):
        return _MIDNIGHT.get(token, token.removesuffix("[]"))
    if token.endswith("o"):
        ending = "th" if 10 < number < 14 else _ORDINAL_ENDINGS.get(number % 10, "th")
        return f"{number}{ending}"
    if len(token) == 2:
        return f"{number % 100:02}"
    return str(number)


def _name(day: date, token: str, format_before: str, locale: Locale) -> str:
    """Return the name of a month, a weekday or a day of the month. Some languages inflect a month after its day."""
    names = locale.names[token]
    if token[0] == "M" and re.search(r"Do?\.?(?:\[[^\[\]]*\]|\s)+$", format_before):
        names = locale.names.get(f"D {token}", names)
    positions = {"M": day.month - 1, "D": day.day - 1, "d": day.isoweekday() % 7}
    return names.split("|")[positions[token[0]]]


def _number(day: date, letter: str, week: tuple[int, int]) -> int | None:
    """Return the number that a token's letter stands for, or None if it stands for no part of a date."""
    first_day, in_week_one = week
    weekday = (day.isoweekday() - first_day) % 7
    decisive = day + timedelta(7 - in_week_one - weekday)  # The week belongs to the year of this one of its days.
    return {
        "Y": day.year,
        "Q": (day.month + 2) // 3,
        "M": day.month,
        "D": day.day,
        "d": day.isoweekday() % 7,
        "e": weekday,
        "E": day.isoweekday(),
        "g": decisive.year,
        "w": (decisive.timetuple().tm_yday + 6) // 7,
        "G": day.isocalendar().year,
        "W": day.isocalendar().week,
    }.get(letter)

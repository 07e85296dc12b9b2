"""Dates in moment.js formats, in which Obsidian names its notes, and reading such a name back."""

import re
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


class Language(Struct, frozen=True):
    """What moment.js 2.31 writes in one of Obsidian's languages."""

    code: str
    week: tuple[int, int]  # Its first day, with Sunday as 0, and the day of January that is always in week 1.
    names: dict[str, str]  # By token. Under "D MMMM" are the forms that months take after a day's number.
    formats: dict[str, str]
    digits: str = _DIGITS


@cache
def languages() -> list[Language]:
    """English first."""
    return msgspec.json.decode(Path(__file__).with_name("languages.json").read_bytes(), type=list[Language])


def format_day(day: date, pattern: str, language: Language | None = None) -> str:
    """A note is made for a day and not a moment, so any time of day in `pattern` is the day's start."""
    language = language or languages()[0]
    text = _TOKEN.sub(lambda token: _literal(token) or _field(day, token, language), pattern)
    return text.translate(str.maketrans(_DIGITS, language.digits))


@cache
def spellings(pattern: str) -> list[str]:
    """`pattern` with shorthands such as "LL" written out, as each language would."""

    def spelled(language: Language) -> str:
        return _TOKEN.sub(lambda token: language.formats.get(token[0], token[0]), pattern)

    return list(dict.fromkeys(map(spelled, languages())))


@cache
def shape_of(pattern: str) -> re.Pattern[str]:
    """What `pattern` gives in any language, with the groups `year`, `month`, `month_name` and `day` that it has."""
    shape = ""
    for token in _TOKEN.finditer(pattern):
        part = next((part for tokens, part in _SHAPES.items() if re.fullmatch(tokens, token[0])), "")
        for group in re.findall(r"\?P<\w+>", part):
            shape = shape.replace(group, "?:")  # The last mention is in the file's own name.
        shape += part or re.escape(_literal(token) or token[0])
    return re.compile(shape, re.IGNORECASE)


def _literal(token: re.Match[str]) -> str | None:
    return token[1] or token[2]


def _field(day: date, match: re.Match[str], language: Language) -> str:
    token = match[0]
    if token in language.formats:
        return format_day(day, language.formats[token], language)
    if token in language.names:
        follows_day = token[0] == "M" and re.search(r"Do?\.?(?:\[[^\[\]]*\]|\s)+$", match.string[: match.start()])
        names = language.names.get(f"D {token}" if follows_day else token, language.names[token]).split("|")
        return names[{"M": day.month - 1, "D": day.day - 1, "d": day.isoweekday() % 7}[token[0]]]
    if token in ("DDD", "DDDD"):
        return str(day.timetuple().tm_yday).zfill(3 if token == "DDDD" else 1)
    if (number := _number(day, token[0], language.week)) is None or token in ("g", "G"):
        return _MIDNIGHT.get(token, token.removesuffix("[]"))
    if token.endswith("o"):
        return f"{number}{'th' if 10 < number < 14 else {1: 'st', 2: 'nd', 3: 'rd'}.get(number % 10, 'th')}"
    return f"{number % 100:02}" if len(token) == 2 else str(number)


def _number(day: date, letter: str, week: tuple[int, int]) -> int | None:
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

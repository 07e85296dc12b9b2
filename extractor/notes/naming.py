"""Which day a note is for, and what the next one will be called. The app's language is told from the notes at hand."""

import re
from contextlib import suppress
from datetime import date
from functools import cache

from msgspec.structs import replace

from extractor.notes.moment import Language, format_day, languages, shape_of, spellings

_WEEKS = [(1, 4), (1, 1), (0, 1), (1, 2), (6, 1), (0, 4)]  # Calendar plugins set these apart from the language.
_ENOUGH_NOTES = 100


@cache
def day_of(name: str, pattern: str) -> date | None:
    """The day that `name` stands for, if it follows `pattern` and spells out a whole date."""
    for match in filter(None, (shape_of(spelling).fullmatch(name) for spelling in spellings(pattern))):
        parts = match.groupdict()
        with suppress(KeyError, ValueError):
            month = int(parts["month"]) if "month" in parts else _months()[parts["month_name"].casefold().rstrip(".")]
            return date(int(parts["year"]) + (2000 if len(parts["year"]) == 2 else 0), month, int(parts["day"]))
    return None


def languages_behind(notes: list[tuple[date, str]], pattern: str) -> list[Language]:
    """The languages that give most of these names, of which the nearest come first. English alone, if it will do."""
    # One of each weekday and month: "April" is spelled alike in many languages, and weeks differ only on Sundays.
    nearest_last = notes[:_ENOUGH_NOTES][::-1]
    by_weekday = {day.weekday(): (day, name) for day, name in nearest_last}
    by_month = {day.month: (day, name) for day, name in nearest_last}
    notes = list({*by_weekday.values(), *by_month.values()})
    english = {(day, name) for day, name in notes if format_day(day, pattern) == name}
    if len(english) == len(notes):
        return languages()[:1]
    weeks = _WEEKS if re.search("[wge]", re.sub(r"\[.*?\]", "", pattern)) else []
    ranked = []
    for language in [*languages(), *(replace(language, week=week) for week in weeks for language in languages())]:
        given = {(day, name) for day, name in notes if format_day(day, pattern, language) == name}
        # On a tie the other language wins: a program that knew only English may have made twins.
        ranked.append(((len(given), bool(given - english)), language))
    best = max(rank for rank, _ in ranked)
    found = [language for rank, language in ranked if rank == best and rank[0]]
    if found and found[0].code.startswith("en"):
        return found[:1]
    return [language for language in found if language in languages()] or found


@cache
def _months() -> dict[str, int]:
    tables = [names for language in reversed(languages()) for token, names in language.names.items() if "MMM" in token]
    return {name.casefold().rstrip("."): month for names in tables for month, name in enumerate(names.split("|"), 1)}

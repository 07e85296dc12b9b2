"""One series of daily notes: a folder, and a way of naming the days in it."""

import math
import os
import re
import unicodedata
from contextlib import suppress
from datetime import date, timedelta
from functools import cache, cached_property
from itertools import product
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from extractor.notes.errors import NoteError
from extractor.notes.moment import ISO_DAY, UNKNOWN, Language, format_day, languages, shape_of, spellings

# Which day a note is for, and what the next one will be called. The app's language is told from the notes at hand.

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


_NOTE = re.compile(r"\.(?P<evicted>.+)\.md\.icloud|(?P<stem>[^.].*)\.(?:md|markdown|org)", re.IGNORECASE)
_OF_DAYS = re.compile(r"daily|archive[sd]?|(?:19|20)\d\d(?:\W?\d\d|\W[WQ]\d+)?|\d\d?", re.IGNORECASE)
_MOST_DEPTH = 5


class Series(Struct, frozen=True, dict=True):
    folder: Path
    name_format: str = ISO_DAY  # In moment.js notation; it may hold folders.
    template: Path | None = None
    front_matter: str = ""  # What its plugin knows its notes by, as a template.

    @cached_property
    def files(self) -> dict[str, Path]:
        """All notes in the folder and in those that days are filed in, by their path from it with no suffix."""
        return _notes_in(self.folder, self.name_format.split("/")[:-1])

    @cached_property
    def days(self) -> list[tuple[date, str]]:
        """The notes that are where the format puts them."""
        return [(day, name) for name in self.files if (day := day_of(name, self.name_format))]

    def distance(self, day: date) -> float:
        """How many days away the nearest note is."""
        return min((abs(other - day).days for other, _ in self.days), default=math.inf)

    def explains(self, names: list[str]) -> bool:
        """Whether names of this shape are all dates, with weekdays or months where they might have topics."""
        days = [(day, name) for name in names if (day := day_of(name, self.name_format))]
        return len(days) == len(names) and bool(languages_behind(days, self.name_format))

    def languages(self, day: date) -> list[Language]:
        notes = self.days
        if (
            not notes and "day" not in shape_of(self.name_format).groupindex
        ):  # Such names cannot be read back, so they are tried.
            tried = product([day - timedelta(back) for back in range(14)], languages())
            notes = [(near, name) for near, each in tried if (name := self._name(near, each)) in self.files]
        return languages_behind(sorted(notes, key=lambda note: abs(note[0] - day)), self.name_format)

    def existing(self, day: date) -> list[Path]:
        """The day's notes, even if filed away since. Any word will do for a weekday only if no language fits at all."""
        expected = [self._name(day, language) for language in self.languages(day)]
        others = [name for name in self._by_day.get(day, []) if name not in expected]
        if others and expected and UNKNOWN not in self.name_format:
            known = {_stem(name).casefold() for name in expected + [self._name(day, each) for each in languages()]}
            others = [name for name in others if _stem(name).casefold() in known]
        return [self.files[name] for name in dict.fromkeys(expected + others) if name in self.files]

    def new_path(self, day: date, suffix: str | None) -> Path:
        """Where the app would create the day's note. With no `suffix`, it gets that of the latest."""
        names = {self._name(day, language) for language in self.languages(day)}
        if len(names) != 1 or UNKNOWN in self.name_format:
            message = f"The notes in {self.folder} do not show what your app will call the one for {day}."
            raise NoteError("note_name_unknown", message, "Create that day's note in the app. Its entries wait for it.")
        latest = self.files[max(self.days)[1]].suffix.lower() if self.days else ""
        return self.folder / (names.pop() + (suffix or (latest if latest in (".org", ".markdown") else ".md")))

    def _name(self, day: date, language: Language) -> str:
        return format_day(day, self.name_format, language).strip("/")

    @cached_property
    def _by_day(self) -> dict[date | None, list[str]]:
        found: dict[date | None, list[str]] = {}
        for name in self.files:
            day = day_of(name, self.name_format) or day_of(_stem(name), _stem(self.name_format))
            found.setdefault(day, []).append(name)
        return found


def series_in(vault: Path, folder: str, name_format: str, template: str = "", front_matter: str = "") -> Series:
    """The series that an app's settings describe."""
    folder, name_format, template = settings = [value.strip().strip("/") for value in (folder, name_format, template)]
    for setting in settings:
        if ".." in re.sub(r"[\[\]\\]", "", setting).split("/") or "\0" in setting:
            message = f"The daily-notes setting {setting!r} of {vault} leads out of that folder."
            raise NoteError("notes_settings", message, "Correct it, or name the folder of daily notes with --notes.")
    file = vault / (template if template.lower().endswith(".md") else f"{template}.md")
    return Series(vault / folder, name_format.removesuffix(".md") or ISO_DAY, file if template else None, front_matter)


def subfolders(folder: Path) -> list[Path]:
    try:
        return sorted(path for path in folder.iterdir() if not path.name.startswith("."))
    except OSError:
        return []


def _stem(name: str) -> str:
    return name.rpartition("/")[2]


def _notes_in(folder: Path, inner: list[str], depth: int = 0) -> dict[str, Path]:
    """`inner` holds the formats of the folders that are expected, level by level."""
    notes: dict[str, Path] = {}
    shapes = [_OF_DAYS, *map(shape_of, inner[:1]), *([shape_of("MM-MMMM")] if folder.name.isdigit() else [])]
    with suppress(OSError):  # Reading or writing the note itself says what is wrong.
        for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
            name = unicodedata.normalize("NFC", entry.name)
            if note := _NOTE.fullmatch(name):
                notes.setdefault(note["stem"] or note["evicted"], Path(entry))
            elif depth < _MOST_DEPTH and any(shape.fullmatch(name) for shape in shapes):
                deeper = _notes_in(Path(entry), inner[1:], depth + 1)
                notes |= {f"{name}/{path}": file for path, file in deeper.items()}
    return notes


# How the user names daily notes where no setting says so.

_FOLDERS = re.compile(r"(?i)[\d\W_]*(?:daily(?:\W?notes)?|dailies|journals?|diary|tagebuch|diario|дневник|日[记記誌])")
_FILINGS = ("", "YYYY/", "YYYY-MM/", "YYYY/MM/", "YYYY/YYYY-MM/", "YYYY/MM-MMMM/")
_DATES = (
    "YYYY-MM-DD",
    "YYYY_MM_DD",
    "YYYYMMDD",
    "YYYY.MM.DD",
    "YYYY年MM月DD日",
    "DD-MM-YYYY",
    "DD.MM.YYYY",
    "MM-DD-YYYY",
)
_WITH_WEEKDAY = ["YYYY-MM-DD" + "".join(parts) for parts in product(" -_", ("dddd", "ddd"))]
_NAMES = (*_DATES, *_WITH_WEEKDAY, "MMM Do, YYYY", "MMMM D, YYYY", "[daily.journal.]YYYY.MM.DD")
_FORMATS = (*map("".join, product(_FILINGS, _NAMES)), "YYYY/MM/DD", "YYYY/MM-DD")


def habits_in(usual: Series) -> list[Series]:
    """The other common series that have notes in or right under `usual`'s folder."""
    inner = [Series(folder) for folder in subfolders(usual.folder) if _FOLDERS.fullmatch(folder.name)]
    taken = {usual.files[name] for _, name in usual.days}
    found = []
    for place in (usual, *inner):
        others = [name for name, path in place.files.items() if path not in taken and re.search(r"\d{4}", name)]
        for name_format in _FORMATS if others else ():
            shaped = list(filter(shape_of(name_format).fullmatch, others))
            series = Series(place.folder, name_format)
            if shaped and series.explains(shaped):
                found.append(series)
    return found

"""A series of daily notes: a folder, and a way of naming the days in it.

No setting says which language an app writes weekdays and months in, so that is told from the notes at hand.
"""

import math
import os
import re
import unicodedata
from collections import defaultdict
from contextlib import suppress
from datetime import date, timedelta
from functools import cached_property
from itertools import product
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from extractor.notes.errors import NoteError
from extractor.notes.moment import ISO_DAY, UNKNOWN, Locale, all_locales, day_of, format_day, shape_of

DatedName = tuple[date, str]

_NOTE = re.compile(r"\.(?P<evicted>.+)\.md\.icloud|(?P<stem>[^.].*)\.(?:md|markdown|org)", re.IGNORECASE)
_FOLDER_OF_DAYS = re.compile(r"daily|archive[sd]?|(?:19|20)\d\d(?:\W?\d\d|\W[WQ]\d+)?|\d\d?", re.IGNORECASE)
_MOST_DEPTH = 5
_ENOUGH_NOTES = 100
_DAYS_TRIED = 14
# Calendar plugins let the user number weeks apart from the language.
_WEEK_RULES = [(1, 4), (1, 1), (0, 1), (1, 2), (6, 1), (0, 4)]

# The common ways in which people name and file their days by hand.
_DIARY = re.compile(r"(?i)[\d\W_]*(?:daily(?:\W?notes)?|dailies|journals?|diary|tagebuch|diario|дневник|日[记記誌])")
_FILINGS = ("", "YYYY/", "YYYY-MM/", "YYYY/MM/", "YYYY/YYYY-MM/", "YYYY/MM-MMMM/")
_NAMES = (
    *("YYYY-MM-DD", "YYYY_MM_DD", "YYYYMMDD", "YYYY.MM.DD", "YYYY年MM月DD日"),
    *("DD-MM-YYYY", "DD.MM.YYYY", "MM-DD-YYYY"),
    *(f"YYYY-MM-DD{gap}{weekday}" for gap, weekday in product(" -_", ("dddd", "ddd"))),
    *("MMM Do, YYYY", "MMMM D, YYYY", "[daily.journal.]YYYY.MM.DD"),
)
_COMMON_FORMATS = (*(filing + name for filing, name in product(_FILINGS, _NAMES)), "YYYY/MM/DD", "YYYY/MM-DD")


class Series(Struct, frozen=True, dict=True):
    """The daily notes in one folder that are named in one way."""

    folder: Path
    name_format: str = ISO_DAY  # In moment.js notation. It may hold folders.
    template: Path | None = None
    front_matter: str = ""  # What its plugin knows its notes by, as a template.

    @cached_property
    def files(self) -> dict[str, Path]:
        """All notes in the folder and in those that days are filed in, by their path from it with no suffix."""
        return _notes_in(self.folder, self.name_format.split("/")[:-1])

    @cached_property
    def days(self) -> list[DatedName]:
        """The notes that are where the format puts them."""
        return _dated(list(self.files), self.name_format)

    def distance(self, day: date) -> float:
        """Return how many days away the nearest note is."""
        return min((abs(other - day).days for other, _ in self.days), default=math.inf)

    def locales(self, day: date) -> list[Locale]:
        """Return the locales that the notes around `day` may have been named in."""
        notes = self.days
        if not notes and "day" not in shape_of(self.name_format).groupindex:
            # Such names cannot be read back as dates, so those of the last days are tried.
            recent = [day - timedelta(back) for back in range(_DAYS_TRIED)]
            tried = ((near, self._name(near, locale)) for near, locale in product(recent, all_locales()))
            notes = [(near, name) for near, name in tried if name in self.files]
        return _locales_behind(sorted(notes, key=lambda note: abs(note[0] - day)), self.name_format)

    def existing(self, day: date) -> list[Path]:
        """Return the day's notes, even if they were filed away since."""
        expected = [self._name(day, locale) for locale in self.locales(day)]
        others = [name for name in self._names_by_day.get(day, []) if name not in expected]
        if others and expected and UNKNOWN not in self.name_format:
            # The word in a weekday's place may be a topic. Only if no locale fits at all will any word do.
            in_any_locale = expected + [self._name(day, locale) for locale in all_locales()]
            known = {_last_part(name).casefold() for name in in_any_locale}
            others = [name for name in others if _last_part(name).casefold() in known]
        return [self.files[name] for name in dict.fromkeys(expected + others) if name in self.files]

    def new_path(self, day: date, suffix: str | None) -> Path:
        """Return where the app would create the day's note. With no `suffix`, it gets that of the latest note."""
        names = {self._name(day, locale) for locale in self.locales(day)}
        if len(names) != 1 or UNKNOWN in self.name_format:
            message = f"The notes in {self.folder} do not show what your app will call the one for {day}."
            raise NoteError("note_name_unknown", message, "Create that day's note in the app. Its entries wait for it.")
        return self.folder / (names.pop() + (suffix or self._latest_suffix()))

    def _latest_suffix(self) -> str:
        if not self.days:
            return ".md"
        _, latest = max(self.days)
        suffix = self.files[latest].suffix.lower()
        return suffix if suffix in (".org", ".markdown") else ".md"

    def _name(self, day: date, locale: Locale) -> str:
        return format_day(day, self.name_format, locale).strip("/")

    @cached_property
    def _names_by_day(self) -> dict[date | None, list[str]]:
        found = defaultdict(list)
        for name in self.files:
            day = day_of(name, self.name_format) or day_of(_last_part(name), _last_part(self.name_format))
            found[day].append(name)
        return found


def series_in(vault: Path, folder: str, name_format: str, template: str = "", front_matter: str = "") -> Series:
    """Return the series that an app's settings describe. Raises NoteError if one leads out of the vault."""
    folder, name_format, template = (setting.strip().strip("/") for setting in (folder, name_format, template))
    for setting in (folder, name_format, template):
        if ".." in re.sub(r"[\[\]\\]", "", setting).split("/") or "\0" in setting:
            message = f"The daily-notes setting {setting!r} of {vault} leads out of that folder."
            raise NoteError("notes_settings", message, "Correct it, or name the folder of daily notes with --notes.")
    if template and not template.lower().endswith(".md"):
        template += ".md"
    template_file = vault / template if template else None
    return Series(vault / folder, name_format.removesuffix(".md") or ISO_DAY, template_file, front_matter)


def other_series_near(usual: Series) -> list[Series]:
    """Return the other commonly named series that have notes in `usual`'s folder, or in a diary right under it."""
    diaries = [Series(folder) for folder in subfolders(usual.folder) if _DIARY.fullmatch(folder.name)]
    taken = {usual.files[name] for _, name in usual.days}
    found = []
    for place in (usual, *diaries):
        names = [name for name, path in place.files.items() if path not in taken and re.search(r"\d{4}", name)]
        if names:
            formats = [name_format for name_format in _COMMON_FORMATS if _explains(name_format, names)]
            found += [Series(place.folder, name_format) for name_format in formats]
    return found


def subfolders(folder: Path) -> list[Path]:
    """Return what is in a folder, less hidden things, or nothing if it cannot be listed."""
    try:
        return sorted(path for path in folder.iterdir() if not path.name.startswith("."))
    except OSError:
        return []


def _explains(name_format: str, names: list[str]) -> bool:
    """Return whether some names have this shape, and all those are dates, with no topic in a weekday's place."""
    shaped = [name for name in names if shape_of(name_format).fullmatch(name)]
    dated = _dated(shaped, name_format)
    return bool(shaped) and len(dated) == len(shaped) and bool(_locales_behind(dated, name_format))


def _dated(names: list[str], name_format: str) -> list[DatedName]:
    """Return those of the names that stand for a day, each with that day."""
    pairs = ((day_of(name, name_format), name) for name in names)
    return [(day, name) for day, name in pairs if day]


def _locales_behind(notes: list[DatedName], name_format: str) -> list[Locale]:
    """Return the locales that give most of these names, or English alone if that will do.

    The notes that matter most come first.
    """
    sample = _one_of_each_weekday_and_month(notes[:_ENOUGH_NOTES])

    def given_by(locale: Locale) -> set[DatedName]:
        return {(day, name) for day, name in sample if format_day(day, name_format, locale) == name}

    english = all_locales()[0]
    in_english = given_by(english)
    if in_english == sample:
        return [english]

    candidates = list(all_locales())
    counts_weeks = re.search("[wge]", re.sub(r"\[.*?\]", "", name_format))
    if counts_weeks:
        candidates += [replace(locale, week=week) for week in _WEEK_RULES for locale in all_locales()]
    # On a tie the other language wins, since a program that knew only English may have made second notes.
    ranks = [(len(given), bool(given - in_english)) for given in map(given_by, candidates)]
    best_count, _ = best = max(ranks)
    if not best_count:
        return []
    found = [locale for locale, rank in zip(candidates, ranks, strict=True) if rank == best]
    if found[0].code.startswith("en"):
        return found[:1]
    return [locale for locale in found if locale in all_locales()] or found


def _one_of_each_weekday_and_month(notes: list[DatedName]) -> set[DatedName]:
    """Return the first note of each kind. "April" is alike in many languages, and weeks differ only on Sundays."""
    by_weekday = {day.weekday(): (day, name) for day, name in reversed(notes)}
    by_month = {day.month: (day, name) for day, name in reversed(notes)}
    return {*by_weekday.values(), *by_month.values()}


def _last_part(name: str) -> str:
    return name.rpartition("/")[2]


def _notes_in(folder: Path, folder_formats: list[str], depth: int = 0) -> dict[str, Path]:
    """List the notes in a folder, and in those under it that are named for days. `folder_formats` go level by level."""
    shapes = [_FOLDER_OF_DAYS]
    if folder_formats:
        shapes.append(shape_of(folder_formats[0]))
    if folder.name.isdigit():
        shapes.append(shape_of("MM-MMMM"))

    notes: dict[str, Path] = {}
    with suppress(OSError):  # Reading or writing the note itself says what is wrong.
        for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
            name = unicodedata.normalize("NFC", entry.name)
            note = _NOTE.fullmatch(name)
            if note:
                notes.setdefault(note["stem"] or note["evicted"], Path(entry))
            elif depth < _MOST_DEPTH and any(shape.fullmatch(name) for shape in shapes):
                deeper = _notes_in(Path(entry), folder_formats[1:], depth + 1)
                notes |= {f"{name}/{path}": file for path, file in deeper.items()}
    return notes

"""Where Obsidian and its plugins keep daily notes, by their settings."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import TypeVar

import msgspec
from msgspec import Struct

from extractor.notes.errors import NoteError
from extractor.notes.moment import ISO_DAY, UNKNOWN
from extractor.notes.safe.files import read_note
from extractor.notes.series import Series, series_in

_T = TypeVar("_T")


class _Daily(Struct, rename="camel"):
    """The settings of days, under the names that any of the plugins gives them."""

    enabled: bool = False
    folder: str | None = None
    format: str | None = None
    date_format: str | None = None
    name_template: str | None = None
    template: str | None = None
    template_path: str | None = None
    templates: list[str] = []

    def template_name(self) -> str:
        return self.template or self.template_path or next(iter(self.templates), "")


class _Group(_Daily):
    """A calendar set of Periodic Notes, or a journal. Before its version 2, Journals also kept days under `day`."""

    id: str = ""
    name: str = ""
    day: _Daily | None = None
    root_folder: str = ""
    write: dict[str, object] = {}
    frontmatter: dict[str, object] = {}


class _Plugin(Struct, rename="camel"):
    daily: _Daily | None = None
    calendar_sets: list[_Group] = []
    active_calendar_set: str = ""
    journals: dict[str, _Group] = {}


def daily_notes(vault: Path) -> list[Series]:
    """The series that the vault is set up with. A plugin that is on goes before the core's."""
    found = [*_journals(vault), *_periodic_notes(vault)]
    core = read_settings(vault / ".obsidian/daily-notes.json", _Daily) or _Daily()
    if core.folder or core.format or not found:
        found.append(series_in(vault, core.folder or "", core.format or "", core.template_name()))
    return found


def has_template_plugin(vault: Path) -> bool:
    """Whether a plugin is on that may put its own template over a note that has just appeared."""
    return any(re.search("templat|journal|daily|periodic|quickadd|calendar", plugin) for plugin in _plugins(vault))


def read_settings(path: Path, shape: type[_T]) -> _T | None:
    text = (read_note(path) or b"").decode("utf-8-sig", "replace")
    try:
        return msgspec.json.decode(text, type=shape) if text.strip() else None
    except (msgspec.DecodeError, RecursionError) as error:
        fix = "Save the daily-notes settings again in Obsidian, or choose another folder with --notes."
        raise NoteError("notes_settings", f"Cannot read {path}: {error}.", fix) from error


def _periodic_notes(vault: Path) -> Iterator[Series]:
    plugin = _plugin(vault, "periodic-notes")
    sets = sorted(plugin.calendar_sets, key=lambda group: group.id != plugin.active_calendar_set)
    if (days := sets[0].day if sets else plugin.daily) and days.enabled:
        yield series_in(vault, days.folder or "", days.format or "", days.template_name())


def _journals(vault: Path) -> Iterator[Series]:
    for journal in _plugin(vault, "journals").journals.values():
        days = journal.day or journal
        if days.enabled or journal.write.get("type") == "day":
            path = f"{journal.root_folder}/{days.folder or ''}/{days.name_template or '{{date}}'}"
            path = path.replace("{{journal_name}}", journal.name)
            folder = path.partition("{{")[0].rpartition("/")[0]
            name_format = _as_format(re.sub("/+", "/", path[len(folder) + 1 :]), days.date_format or ISO_DAY)
            date_field = journal.frontmatter.get("dateField") or "journal-date"
            fields = f"journal: {json.dumps(journal.name, ensure_ascii=False)}\n{date_field}: {{{{date}}}}\n"
            yield series_in(vault, folder, name_format, days.template_name(), "" if journal.day else fields)


def _as_format(template: str, date_format: str) -> str:
    """A name with Journals' variables in it, as a moment.js format."""

    def part(match: re.Match[str]) -> str:
        if day := re.fullmatch(r"\{\{ *(?:start_|end_)?date *(?::(.+))?\}\}", match[0]):
            return day[1] or date_format
        return UNKNOWN if match[0].startswith("{{") else f"\\{match[0]}"

    return re.sub(r"\{\{.*?\}\}|[^/]", part, template)


def _plugin(vault: Path, name: str) -> _Plugin:
    is_on = name in _plugins(vault)
    return (is_on and read_settings(vault / ".obsidian/plugins" / name / "data.json", _Plugin)) or _Plugin()


def _plugins(vault: Path) -> list[str]:
    listed = read_settings(vault / ".obsidian/community-plugins.json", list[str])
    return [path.name for path in vault.glob(".obsidian/plugins/*")] if listed is None else listed

"""Telling Obsidian vaults, Logseq graphs and OpenClaw workspaces, and finding those that the user has."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import msgspec
from msgspec import Struct

from extractor.notes.errors import NoteError
from extractor.notes.moment import ISO_DAY, UNKNOWN
from extractor.notes.safe.files import read_note
from extractor.notes.series import Series, series_in, subfolders

# Where Obsidian and its plugins keep daily notes, by their settings.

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


# Logseq writes its date formats in Java's letters.
_JAVA_TO_MOMENT = {
    "yyyy": "YYYY",
    "yy": "YY",
    "dd": "DD",
    "do": "Do",
    "d": "D",
    "EEEE": "dddd",
    "EEE": "ddd",
    "E": "ddd",
}
_WORKSPACE_FILES = ("SOUL.md", "IDENTITY.md", "HEARTBEAT.md", "MEMORY.md", "USER.md", "AGENTS.md", ".openclaw")
_OBSIDIAN_CONFIGS = (
    "Library/Application Support",
    ".var/app/md.obsidian.Obsidian/config",
    "snap/obsidian/current/.config",
)
_USUAL_PLACES = (
    "",
    "Documents",
    "Documents/Obsidian",
    "Obsidian",
    "Notes",
    "Dropbox",
    "Library/Mobile Documents/iCloud~md~obsidian/Documents",
    "Library/Mobile Documents/iCloud~com~logseq~logseq/Documents",
)


class _Vault(Struct):
    path: str


class _Obsidian(Struct):
    vaults: dict[str, _Vault] = {}


def is_vault(folder: Path) -> bool:
    return os.access(folder / ".obsidian", os.F_OK)


def is_graph(folder: Path) -> bool:
    return os.access(folder / "logseq/config.edn", os.F_OK) or all(
        os.access(folder / name, os.F_OK) for name in ("logseq", "journals")
    )


def is_workspace(folder: Path) -> bool:
    return sum((folder / name).exists() for name in _WORKSPACE_FILES) + (folder / "memory").is_dir() >= 2


def logseq_journals(graph: Path) -> tuple[Series, str]:
    """The graph's journals, and the suffix that it gives a new one."""
    config = re.sub(r";.*", "", (read_note(graph / "logseq/config.edn") or b"").decode(errors="replace"))
    settings = dict(re.findall(r':([\w/-]{1,40})\s{1,80}"([^"\n]{1,200})"', config))
    java_format = settings.get("journal/file-name-format", "yyyy_MM_dd")
    name_format = re.sub(r"y+|do|d+|E+", lambda letters: _JAVA_TO_MOMENT.get(letters[0], letters[0]), java_format)
    is_org = re.search(r'(?i):preferred-format\s+[":]org', config)
    return series_in(graph, settings.get("journals-directory", "journals"), name_format), ".org" if is_org else ".md"


def discover_vaults() -> list[Path]:
    """The Obsidian vaults and Logseq graphs that those programs list, and any in the usual places."""
    home = Path.home()
    found: list[Path] = []
    for config in (os.environ.get("XDG_CONFIG_HOME") or ".config", *_OBSIDIAN_CONFIGS):
        with suppress(NoteError):  # The usual places are searched too, and the user can name the vault.
            listed = read_settings(home / config / "obsidian/obsidian.json", _Obsidian) or _Obsidian()
            found += [Path(vault.path) for vault in listed.vaults.values()]
    for graph in sorted(home.glob(".logseq/graphs/logseq_local_*.transit")):
        found.append(Path(graph.stem.removeprefix("logseq_local_").replace("++", "/")))
    found += [path for place in _USUAL_PLACES for path in subfolders(home / place)]
    return list(dict.fromkeys(path.resolve() for path in found if is_vault(path) or is_graph(path)))

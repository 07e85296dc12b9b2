"""Recognises Obsidian vaults, Logseq graphs and OpenClaw workspaces, and reads where they keep daily notes."""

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

_T = TypeVar("_T")

_WORKSPACE_FILES = ("SOUL.md", "IDENTITY.md", "HEARTBEAT.md", "MEMORY.md", "USER.md", "AGENTS.md", ".openclaw")
_TEMPLATE_PLUGIN = "templat|journal|daily|periodic|quickadd|calendar"

# These are under the home folder.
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


class _KnownVault(Struct):
    path: str


class _ObsidianConfig(Struct):
    vaults: dict[str, _KnownVault] = {}


class _DaySettings(Struct, rename="camel"):
    """The settings for daily notes, under all the names that Obsidian and its plugins give them."""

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

    def series(self, vault: Path) -> Series:
        return series_in(vault, self.folder or "", self.format or "", self.template_name())


class _Journal(_DaySettings):
    """A journal, or a calendar set of Periodic Notes. Before its version 2, Journals also kept days under `day`."""

    id: str = ""
    name: str = ""
    day: _DaySettings | None = None
    root_folder: str = ""
    write: dict[str, object] = {}
    frontmatter: dict[str, object] = {}


class _PluginSettings(Struct, rename="camel"):
    daily: _DaySettings | None = None
    calendar_sets: list[_Journal] = []
    active_calendar_set: str = ""
    journals: dict[str, _Journal] = {}


def is_vault(folder: Path) -> bool:
    return _is_there(folder / ".obsidian")


def is_graph(folder: Path) -> bool:
    if _is_there(folder / "logseq/config.edn"):
        return True
    return _is_there(folder / "logseq") and _is_there(folder / "journals")


def is_workspace(folder: Path) -> bool:
    """Return whether a folder has two signs of an OpenClaw workspace. Many a repository has one."""
    signs = [(folder / name).exists() for name in _WORKSPACE_FILES] + [(folder / "memory").is_dir()]
    return signs.count(True) >= 2


def _is_there(path: Path) -> bool:
    """Return whether a path exists. Unlike `Path.exists`, this never raises over a folder that is closed to us."""
    return os.access(path, os.F_OK)


def discover_vaults() -> list[Path]:
    """Return the Obsidian vaults and Logseq graphs that those programs list, and any in the usual places."""
    home = Path.home()
    found: list[Path] = []
    for config in (os.environ.get("XDG_CONFIG_HOME") or ".config", *_OBSIDIAN_CONFIGS):
        with suppress(NoteError):  # The usual places are searched too, and the user can name the vault.
            listed = _read_settings(home / config / "obsidian/obsidian.json", _ObsidianConfig) or _ObsidianConfig()
            found += [Path(vault.path) for vault in listed.vaults.values()]
    for graph in sorted(home.glob(".logseq/graphs/logseq_local_*.transit")):
        found.append(Path(graph.stem.removeprefix("logseq_local_").replace("++", "/")))
    found += [path for place in _USUAL_PLACES for path in subfolders(home / place)]
    return list(dict.fromkeys(path.resolve() for path in found if is_vault(path) or is_graph(path)))


def logseq_journals(graph: Path) -> tuple[Series, str]:
    """Return the graph's journals, and the suffix that it gives a new one."""
    config = (read_note(graph / "logseq/config.edn") or b"").decode(errors="replace")
    config = re.sub(r";.*", "", config)  # Comments.
    settings = dict(re.findall(r':([\w/-]{1,40})\s{1,80}"([^"\n]{1,200})"', config))
    java_format = settings.get("journal/file-name-format", "yyyy_MM_dd")
    name_format = re.sub(r"y+|do|d+|E+", lambda letters: _JAVA_TO_MOMENT.get(letters[0], letters[0]), java_format)
    suffix = ".org" if re.search(r'(?i):preferred-format\s+[":]org', config) else ".md"
    return series_in(graph, settings.get("journals-directory", "journals"), name_format), suffix


def obsidian_series(vault: Path) -> list[Series]:
    """Return the series of daily notes that a vault is set up with. A plugin's go before Obsidian's own."""
    found = [*_journals(vault), *_periodic_notes(vault)]
    core = _read_settings(vault / ".obsidian/daily-notes.json", _DaySettings) or _DaySettings()
    if core.folder or core.format or not found:
        found.append(core.series(vault))
    return found


def has_template_plugin(vault: Path) -> bool:
    """Return whether a plugin is on that may put its own template over a note that has just appeared."""
    return any(re.search(_TEMPLATE_PLUGIN, plugin) for plugin in _enabled_plugins(vault))


def _periodic_notes(vault: Path) -> Iterator[Series]:
    """Yield the series of the plugin Periodic Notes, if it keeps days."""
    plugin = _plugin_settings(vault, "periodic-notes")
    days = plugin.daily
    if plugin.calendar_sets:
        active = [calendar for calendar in plugin.calendar_sets if calendar.id == plugin.active_calendar_set]
        days = (active or plugin.calendar_sets)[0].day
    if days and days.enabled:
        yield days.series(vault)


def _journals(vault: Path) -> Iterator[Series]:
    """Yield a series for each daily journal of the plugin Journals."""
    for journal in _plugin_settings(vault, "journals").journals.values():
        days = journal.day or journal
        if not days.enabled and journal.write.get("type") != "day":
            continue
        path = f"{journal.root_folder}/{days.folder or ''}/{days.name_template or '{{date}}'}"
        path = path.replace("{{journal_name}}", journal.name)
        fixed_folder = path.partition("{{")[0].rpartition("/")[0]
        name_template = re.sub("/+", "/", path[len(fixed_folder) + 1 :])
        name_format = _as_moment_format(name_template, days.date_format or ISO_DAY)
        yield series_in(vault, fixed_folder, name_format, days.template_name(), _front_matter_of(journal))


def _front_matter_of(journal: _Journal) -> str:
    """Return the fields by which Journals, from its version 2, knows a note as its own."""
    if journal.day:
        return ""
    date_field = journal.frontmatter.get("dateField") or "journal-date"
    return f"journal: {json.dumps(journal.name, ensure_ascii=False)}\n{date_field}: {{{{date}}}}\n"


def _as_moment_format(template: str, date_format: str) -> str:
    """Turn a name with Journals' variables in it into a moment.js format."""

    def converted(part: re.Match[str]) -> str:
        day = re.fullmatch(r"\{\{ *(?:start_|end_)?date *(?::(.+))?\}\}", part[0])
        if day:
            return day[1] or date_format
        if part[0].startswith("{{"):
            return UNKNOWN
        return f"\\{part[0]}"

    return re.sub(r"\{\{.*?\}\}|[^/]", converted, template)


def _plugin_settings(vault: Path, name: str) -> _PluginSettings:
    """Return a plugin's settings, or empty ones if it is switched off."""
    if name not in _enabled_plugins(vault):
        return _PluginSettings()
    return _read_settings(vault / ".obsidian/plugins" / name / "data.json", _PluginSettings) or _PluginSettings()


def _enabled_plugins(vault: Path) -> list[str]:
    """Return the plugins that are switched on. With no list of those, all that are installed count."""
    listed = _read_settings(vault / ".obsidian/community-plugins.json", list[str])
    if listed is None:
        return [path.name for path in vault.glob(".obsidian/plugins/*")]
    return listed


def _read_settings(path: Path, shape: type[_T]) -> _T | None:
    """Read one of Obsidian's JSON files. Return None if it is missing or empty."""
    text = (read_note(path) or b"").decode("utf-8-sig", "replace")
    if not text.strip():
        return None
    try:
        return msgspec.json.decode(text, type=shape)
    except (msgspec.DecodeError, RecursionError) as error:
        fix = "Save the daily-notes settings again in Obsidian, or choose another folder with --notes."
        raise NoteError("notes_settings", f"Cannot read {path}: {error}.", fix) from error

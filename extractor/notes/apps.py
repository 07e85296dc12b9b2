"""The settings of Obsidian and Logseq: where their vaults are, and how they name daily notes."""

import os
import re
from pathlib import Path
from typing import TypeVar

import msgspec
from msgspec import Struct

from extractor.notes.errors import NoteError
from extractor.notes.safe.files import read_note
from extractor.notes.templates import ISO_DAY

_T = TypeVar("_T")

# Logseq writes its date formats in Java's letters.
_JAVA_TO_MOMENT = {"yyyy": "YYYY", "yy": "YY", "dd": "DD", "do": "Do", "d": "D", "EEEE": "dddd", "EEE": "ddd"}


class DailyNotes(Struct, frozen=True):
    folder: Path
    name_format: str
    template: Path | None = None


class _Daily(Struct):
    folder: str | None = None
    format: str | None = None
    template: str | None = None
    enabled: bool = False


class _Periodic(Struct):
    daily: _Daily | None = None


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


def obsidian_daily_notes(vault: Path) -> list[DailyNotes]:
    """The vault's settings for daily notes, the ones in force first. Periodic Notes, when on, overrides the core's."""
    settings = vault / ".obsidian"
    found = [_settings(settings / "daily-notes.json", _Daily) or _Daily()]
    periodic = _settings(settings / "plugins/periodic-notes/data.json", _Periodic)
    if periodic and periodic.daily and periodic.daily.enabled:
        plugins = _settings(settings / "community-plugins.json", list[str])
        if plugins is None or "periodic-notes" in plugins:
            found.insert(0, periodic.daily)
    return [_resolved(vault, daily) for daily in found]


def has_template_plugin(vault: Path) -> bool:
    """Whether a plugin is on that may put its own template over a note that has just appeared."""
    return any(re.search("templat|journal|daily|periodic|quickadd|calendar", plugin) for plugin in _plugins(vault))


def _plugins(vault: Path) -> list[str]:
    listed = _settings(vault / ".obsidian/community-plugins.json", list[str])
    return [path.name for path in vault.glob(".obsidian/plugins/*")] if listed is None else listed


def _resolved(vault: Path, daily: _Daily) -> DailyNotes:
    folder, name_format, template = (
        (value or "").strip().strip("/") for value in (daily.folder, daily.format, daily.template)
    )
    _stay_inside(vault, folder, name_format, template)
    if template and not template.lower().endswith(".md"):
        template += ".md"
    return DailyNotes(
        vault / folder, name_format.removesuffix(".md") or ISO_DAY, vault / template if template else None
    )


def logseq_journals(graph: Path) -> DailyNotes:
    config = (read_note(graph / "logseq/config.edn") or b"").decode(errors="replace")
    settings = dict(re.findall(r':([\w/-]{1,40})\s{1,80}"([^"\n]{1,200})"', re.sub(r";.*", "", config)))
    folder = settings.get("journals-directory", "journals").strip("/")
    java_format = settings.get("journal/file-name-format", "yyyy_MM_dd")
    _stay_inside(graph, folder, java_format)
    return DailyNotes(graph / folder, re.sub(r"y+|do|d+|E+", lambda m: _JAVA_TO_MOMENT.get(m[0], m[0]), java_format))


def known_vaults(home: Path) -> list[Path]:
    """The folders that Obsidian and Logseq remember having opened. Some may be gone."""
    found: list[Path] = []
    for config in (
        Path(os.environ.get("XDG_CONFIG_HOME") or home / ".config"),
        home / "Library/Application Support",
        home / ".var/app/md.obsidian.Obsidian/config",
        home / "snap/obsidian/current/.config",
    ):
        try:
            listed = _settings(config / "obsidian/obsidian.json", _Obsidian) or _Obsidian()
        except NoteError:
            continue  # The usual places are searched too, and the user can name the vault.
        found += [Path(vault.path) for vault in listed.vaults.values()]
    for graph in sorted(home.glob(".logseq/graphs/logseq_local_*.transit")):
        found.append(Path(graph.stem.removeprefix("logseq_local_").replace("++", "/")))
    return found


def _stay_inside(vault: Path, *settings: str) -> None:
    for setting in settings:
        if ".." in re.sub(r"[\[\]\\]", "", setting).split("/") or "\0" in setting:
            message = f"The daily-notes setting {setting!r} of {vault} leads out of that folder."
            raise NoteError("notes_settings", message, "Correct it, or name the folder of daily notes with --notes.")


def _settings(path: Path, shape: type[_T]) -> _T | None:
    text = (read_note(path) or b"").decode("utf-8-sig", "replace")
    try:
        return msgspec.json.decode(text, type=shape) if text.strip() else None
    except (msgspec.DecodeError, RecursionError) as error:
        fix = "Save the daily-notes settings again in Obsidian, or choose another folder with --notes."
        raise NoteError("notes_settings", f"Cannot read {path}: {error}.", fix) from error

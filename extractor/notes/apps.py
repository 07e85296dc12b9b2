"""Telling Obsidian vaults, Logseq graphs and OpenClaw workspaces, and finding those that the user has."""

import os
import re
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from extractor.notes.errors import NoteError
from extractor.notes.obsidian import read_settings
from extractor.notes.safe.files import read_note
from extractor.notes.series import Series, series_in, subfolders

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

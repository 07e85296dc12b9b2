"""Finding a day's note in an Obsidian vault, a Logseq graph, an OpenClaw workspace or a plain folder."""

import os
import re
from contextlib import suppress
from datetime import date
from functools import cached_property
from pathlib import Path
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from extractor.notes.apps import (
    has_template_plugin,
    is_graph,
    is_vault,
    known_vaults,
    logseq_journals,
    obsidian_daily_notes,
)
from extractor.notes.errors import NoteError, away, os_failure
from extractor.notes.insert import Section, has_section
from extractor.notes.moment import format_day
from extractor.notes.safe.files import read_note
from extractor.notes.templates import ISO_DAY, default_template, fill

Kind = Literal["obsidian", "logseq", "openclaw", "plain"]
_Listing = dict[str, list[str]]

_WORKSPACE_FILES = ("SOUL.md", "IDENTITY.md", "HEARTBEAT.md", "MEMORY.md", "USER.md", "AGENTS.md", ".openclaw")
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


class Notebook(Struct, frozen=True, dict=True):
    """A folder of daily notes, and how they are named. It lists each folder once, so open it anew for each run."""

    kind: Kind
    folder: Path  # Where daily notes go.
    extras: Path  # Where pending-rules.md and postmortems/ go.
    name_format: str = ISO_DAY  # In moment.js notation; it may hold folders.
    template: Path | None = None
    may_replace_new_notes: bool = False  # Its app may put a template of its own over a note that we have just made.
    anchor: Path | None = None  # The folder that must never be made anew, for `Editor.update`.

    @property
    def is_empty(self) -> bool:
        """Whether the folder holds nothing at all, as a bare mount point does."""
        try:
            return not any((self.anchor or self.folder).iterdir())
        except OSError as error:
            return isinstance(error, FileNotFoundError)

    def note_for(self, day: date) -> Path:
        """The day's note, wherever it is kept, or where to create it."""
        usual = self._usual_path(day)
        wanted = usual.name.casefold()
        return next((path for path in self._existing(day) if path.name.casefold() == wanted), usual)

    def related(self, day: date) -> list[Path]:
        """The day's other notes, such as `2026-05-06-billing.md`."""
        note = self.note_for(day)
        return [path for path in self._existing(day) if path != note and _is_written_note(path)]

    def new_note(self, day: date) -> bytes:
        _require(self.anchor)
        own = read_note(self.template) if self.template else None
        template = (
            own.decode("utf-8-sig", "surrogateescape") if own else default_template(outline=self.kind == "logseq")
        )
        return fill(template, day, self._usual_path(day).stem).encode(errors="surrogateescape")

    def looks_replaced(self, day: date, note: bytes) -> bool:
        """Whether a note that we made has lost what we started it with, and not just an entry."""
        start = self.new_note(day)
        if not has_section(start, Section.MISTAKES):
            return not has_section(note, Section.MISTAKES)  # The app would use the same template, without our heading.
        started, kept = ({line.strip() for line in text.splitlines()} - {b""} for text in (start, note))
        return len(started & kept) * 2 <= len(started)

    def _usual_path(self, day: date) -> Path:
        return self.folder / f"{format_day(day, self.name_format).strip('/')}.md"

    def _existing(self, day: date) -> list[Path]:
        usual = self._usual_path(day)
        folders = [usual.parent]
        if self.kind in ("openclaw", "plain"):
            top = self.extras / "memory" if self.kind == "openclaw" else self.folder
            folders += _day_folders(top, self._listed(top).get("/", []), day)
        key = _key(usual.stem)
        found = [folder / name for folder in dict.fromkeys(folders) for name in self._listed(folder).get(key, ())]
        return sorted(found, key=lambda path: path != usual)

    def _listed(self, folder: Path) -> _Listing:
        if folder not in self._listings:
            self._listings[folder] = _listing(folder)
        return self._listings[folder]

    @cached_property
    def _listings(self) -> dict[Path, _Listing]:
        return {}


def open_notebook(folder: Path, *, workspace: bool = False, must_exist: bool = False) -> Notebook:
    """The notebook at `folder`, told by what is in and around it. `workspace` says that it is OpenClaw's."""
    folder = Path(os.path.normpath(folder.expanduser().absolute()))
    anchor = folder if must_exist else None
    try:
        _require(anchor)
        found = _openclaw(folder) if workspace else _logseq(folder) or _obsidian(folder) or _in_workspace(folder)
        return replace(found or Notebook("plain", folder, folder), anchor=anchor)
    except OSError as error:
        raise os_failure("read", folder, error) from error


def discover_vaults() -> list[Path]:
    """The Obsidian vaults and Logseq graphs that those programs list, and any in the usual places."""
    home = Path.home()
    nearby = [path for place in _USUAL_PLACES for path in _subfolders(home / place)]
    found = (path.resolve() for path in [*known_vaults(home), *nearby] if is_vault(path) or is_graph(path))
    return list(dict.fromkeys(found))


def _require(folder: Path | None) -> None:
    if folder and not folder.exists():
        raise away(folder)


def _logseq(folder: Path) -> Notebook | None:
    for graph in (folder, folder.parent):
        if is_graph(graph):
            journals = logseq_journals(graph)
            if folder in (graph, journals.folder):
                return Notebook("logseq", journals.folder, graph / "pages", journals.name_format, None, True)
    return None


def _obsidian(folder: Path) -> Notebook | None:
    vault = next(filter(is_vault, (folder, *folder.parents)), None)
    if vault is None:
        return None
    for daily in obsidian_daily_notes(vault):
        if folder in (vault, daily.folder):
            # An agent's workspace is often opened as a vault just for reading.
            agent = _in_workspace(folder) if daily.folder == vault else None
            return agent or Notebook(
                "obsidian", daily.folder, daily.folder, daily.name_format, daily.template, has_template_plugin(vault)
            )
    return None


def _in_workspace(folder: Path) -> Notebook | None:
    memory = next((path for path in (folder, folder.parent) if path.name == "memory"), folder / "memory")
    signs = sum((memory.parent / name).exists() for name in _WORKSPACE_FILES)
    if signs + memory.is_dir() < 2:
        return None
    return Notebook("openclaw", folder, memory.parent) if folder.parent == memory else _openclaw(memory.parent)


def _openclaw(workspace: Path) -> Notebook:
    memory = workspace / "memory"
    # Some agents keep their days in memory/daily/. The folder with the latest day is the one in use.
    folder = max(memory, memory / "daily", key=lambda path: max(filter(_is_day, _listing(path)), default=""))
    return Notebook("openclaw", folder, workspace)


def _is_written_note(path: Path) -> bool:
    """A chat that OpenClaw saved is not a note, and a file that cannot be read must not hold up the day's own."""
    try:
        return not re.match(rb"# Session: \d{4}-", read_note(path) or b"")
    except NoteError:
        return False


def _day_folders(top: Path, inner: list[str], day: date) -> list[Path]:
    """Where a day's note may be, or have been moved to."""
    folders = [top]
    for folder in map(top.joinpath, inner):
        folders.append(folder)
        if folder.name.lower() != "daily":
            folders += [folder / f"{day:%Y-%m}", folder / f"{day:%Y}", folder / f"{day:%Y/%m}"]
    return folders


def _is_day(name: str) -> bool:
    return re.fullmatch(r"\d{4}[-_]\d\d[-_]\d\d", name) is not None


def _key(stem: str) -> str:
    """What the notes of one day have in common: the date that opens their names."""
    return stem[:10] if _is_day(stem[:10]) and not stem[10:11].isdigit() else stem.casefold()


def _listing(folder: Path) -> _Listing:
    """The names of a folder's notes by `_key`, and under "/" those of the folders in it that may hold more."""
    listing: _Listing = {}
    with suppress(OSError):  # Reading or writing the note itself says what is wrong.
        for name in sorted(entry.name for entry in os.scandir(folder)):
            if name.lower() in ("daily", "archive", "archives", "archived"):
                listing.setdefault("/", []).append(name)
            elif name.lower().endswith(".md"):
                listing.setdefault(_key(name[:-3]), []).append(name)
    return listing


def _subfolders(folder: Path) -> list[Path]:
    try:
        return sorted(path for path in folder.iterdir() if not path.name.startswith("."))
    except OSError:
        return []

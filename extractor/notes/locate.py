"""Finds a day's note in an Obsidian vault, a Logseq graph, an OpenClaw workspace or a plain folder."""

import os
import re
from collections.abc import Sequence
from datetime import date
from functools import cached_property
from pathlib import Path
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from extractor.notes.apps import has_template_plugin, is_graph, is_vault, is_workspace, logseq_journals, obsidian_series
from extractor.notes.errors import NoteError, away, os_failure
from extractor.notes.headings import Section
from extractor.notes.insert import has_section, insert, insert_in_org
from extractor.notes.safe.files import read_note
from extractor.notes.series import Series, other_series_near
from extractor.notes.templates import default_template, fill, with_front_matter

App = Literal["obsidian", "logseq", "openclaw", "plain"]


class Notebook(Struct, frozen=True, dict=True):
    """A folder of daily notes, and how they are named. It lists each folder once, so open it anew for each run."""

    kind: App
    side_folder: Path  # Where pending-rules.md and postmortems/ go.
    series: tuple[Series, ...]  # By the app's settings, the one in force first.
    follows_habits: bool = False  # No setting says how notes are named, so the ones that are there do.
    suffix: str | None = ".md"  # Of a new note, if an app decides it.
    may_replace_new_notes: bool = False  # Its app may put a template of its own over a note that we have just made.
    required_folder: Path | None = None  # It must never be made anew: if it is missing, its disk is away.

    @property
    def folder(self) -> Path:
        """Where daily notes go."""
        return self.series[0].folder

    @property
    def template(self) -> Path | None:
        return self.series[0].template

    def note_for(self, day: date) -> Path:
        """Return the day's note wherever it is kept, or else where its app would create it.

        Raises NoteError rather than name a file that could become a second note for the day.
        """
        existing = self._existing(day)
        note = existing[0] if existing else self._series_in_use(day).new_path(day, self.suffix)
        if note.suffix == ".icloud":
            raise NoteError("note_in_cloud", f"iCloud holds the day's note, and left only {note}.", "Download it.")
        return note

    def related(self, day: date) -> list[Path]:
        """Return the day's other notes, such as `2026-05-06-billing.md`."""
        starts_with_day = re.compile(rf"{day:%Y[-_]%m[-_]%d}(?!\d)")
        named = [path for series in self.series for path in series.files.values() if starts_with_day.match(path.name)]
        note = self.note_for(day)
        return [path for path in dict.fromkeys(self._existing(day) + named) if path != note and _is_written_note(path)]

    def new_note(self, day: date) -> bytes:
        """Return what the day's note starts as: the user's template, or else ours."""
        _require(self.required_folder)
        if self._is_org(day):
            return b""
        series = self._series_in_use(day)
        own_template = read_note(series.template) if series.template else None
        if own_template:
            template = own_template.decode("utf-8-sig", "surrogateescape")
        else:
            template = default_template(outline=self.kind == "logseq")
        locale = next(iter(series.locales(day)), None)
        text = fill(template, day, self.note_for(day).stem, locale)
        return with_front_matter(text, fill(series.front_matter, day, "")).encode(errors="surrogateescape")

    def with_lines(self, day: date, note: bytes | None, section: Section, lines: Sequence[str]) -> bytes:
        """Return the day's `note`, or a new one for None, with `lines` added in the way of its app."""
        if note is None:
            note = self.new_note(day)
        if self._is_org(day):
            return insert_in_org(note, section, lines)
        return insert(note, section, lines, outline=self.kind == "logseq")

    def looks_replaced(self, day: date, note: bytes) -> bool:
        """Return whether a note that we made has lost what we started it with, and not just an entry."""
        start = self.new_note(day)
        if not has_section(start, Section.MISTAKES):  # The app would use the same template, without our heading.
            return Section.MISTAKES.value.encode() not in note
        first_lines = _distinct_lines(start)
        return len(first_lines & _distinct_lines(note)) <= len(first_lines) / 2

    def _is_org(self, day: date) -> bool:
        return self.note_for(day).suffix.lower() == ".org"

    def _existing(self, day: date) -> list[Path]:
        found = [path for series in self.series for path in series.existing(day)]
        return found or [path for series in self._habitual_series for path in series.existing(day)]

    def _series_in_use(self, day: date) -> Series:
        """Return the series with the note nearest to `day`."""
        first = self.series[0]
        if self.kind == "openclaw":
            return first
        if self.follows_habits:
            return min([first, *self._habitual_series], key=lambda series: series.distance(day))
        if not first.days:
            return first  # A plugin that has no note yet was only just switched on.
        return min(self.series, key=lambda series: series.distance(day))

    @cached_property
    def _habitual_series(self) -> list[Series]:
        """The other ways in which the user has named days here."""
        return [] if self.kind == "openclaw" else other_series_near(self.series[0])


def open_notebook(folder: Path, *, workspace: bool = False, must_exist: bool = False) -> Notebook:
    """Return the notebook at `folder`, told by what is in and around it. `workspace` says that it is OpenClaw's."""
    folder = Path(os.path.normpath(folder.expanduser().absolute()))
    required_folder = folder if must_exist else None
    try:
        _require(required_folder)
        if workspace:
            notebook = _openclaw(folder)
        else:
            notebook = _logseq(folder) or _obsidian(folder) or _in_workspace(folder) or _plain(folder)
    except OSError as error:
        raise os_failure("read", folder, error) from error
    return replace(notebook, required_folder=required_folder)


def _require(folder: Path | None) -> None:
    if folder and not folder.exists():
        raise away(folder)


def _logseq(folder: Path) -> Notebook | None:
    """Return the notebook if `folder` is a Logseq graph or its folder of journals."""
    for graph in filter(is_graph, (folder, folder.parent)):
        journals, suffix = logseq_journals(graph)
        if folder in (graph, journals.folder):
            return Notebook("logseq", graph / "pages", (journals,), suffix=suffix, may_replace_new_notes=True)
    return None


def _obsidian(folder: Path) -> Notebook | None:
    """Return the notebook if `folder` is an Obsidian vault or its folder of daily notes."""
    vault = next(filter(is_vault, (folder, *folder.parents)), None)
    if not vault:
        return None
    found = [series for series in obsidian_series(vault) if folder in (vault, series.folder)]
    if not found:
        return None
    # An agent's workspace is often opened as a vault just for reading.
    workspace = _in_workspace(folder) if found[0].folder == vault else None
    return workspace or Notebook(
        "obsidian",
        found[0].folder,
        tuple(found),
        follows_habits=found == [Series(vault)],
        may_replace_new_notes=has_template_plugin(vault),
    )


def _in_workspace(folder: Path) -> Notebook | None:
    """Return the notebook if `folder` is an OpenClaw workspace, its `memory/`, or a folder in that."""
    if folder.name == "memory":
        memory = folder
    elif folder.parent.name == "memory":
        memory = folder.parent
    else:
        memory = folder / "memory"
    if not is_workspace(memory.parent):
        return None
    if folder.parent == memory:
        return Notebook("openclaw", memory.parent, (Series(folder), Series(memory)))
    return _openclaw(memory.parent)


def _openclaw(workspace: Path) -> Notebook:
    """Return a workspace's notebook. Some agents keep their days in `memory/daily/`, and the latest note tells."""
    memory, daily = Series(workspace / "memory"), Series(workspace / "memory/daily")
    if daily.distance(date.max) < memory.distance(date.max):
        return Notebook("openclaw", workspace, (daily, memory))
    return Notebook("openclaw", workspace, (memory,))


def _plain(folder: Path) -> Notebook:
    return Notebook("plain", folder, (Series(folder),), follows_habits=True, suffix=None)


def _distinct_lines(note: bytes) -> set[bytes]:
    return {line.strip() for line in note.splitlines() if line.strip()}


def _is_written_note(path: Path) -> bool:
    """Return whether a file is a readable note. A chat that OpenClaw saved is none."""
    try:
        return not re.match(rb"# Session: \d{4}-", read_note(path) or b"")
    except NoteError:
        return False  # It must not hold up the day's own note.

"""Finding a day's note in an Obsidian vault, a Logseq graph, an OpenClaw workspace or a plain folder."""

import os
import re
from collections.abc import Sequence
from datetime import date, timedelta
from functools import cache, cached_property
from pathlib import Path
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from extractor.bundled import bundled
from extractor.notes.apps import (
    daily_notes,
    discover_vaults,
    has_template_plugin,
    is_graph,
    is_vault,
    is_workspace,
    logseq_journals,
)
from extractor.notes.errors import NoteError, away, os_failure
from extractor.notes.insert import Section, has_section, insert, insert_in_org
from extractor.notes.moment import ISO_DAY, Language, format_day
from extractor.notes.safe.files import read_note
from extractor.notes.series import Series, habits_in

# The text of a new note, from a template.

_PLACEHOLDER = (
    r"(?i)\{\{ *(date|time|title|note_name|yesterday|tomorrow) *(?:([+-]\d{1,3})([dw]))? *(?::([^{}\n]{1,80}))?\}\}"
)
_TEMPLATER = r"(?s)<%(.*?)(?:%>|\Z)"
_TEMPLATER_DATE = (
    r"(?:tp\.date\.(now|yesterday|tomorrow)|tp\.file\.creation_date|moment\([^()]*\)\.format)"
    r"""\((?:["']([^"']*)["'](?:, *(-?\d{1,3})(?:,[^()]*)?)?)?\)"""
)
_DAYS_AWAY = {"yesterday": -1, "tomorrow": 1}


@cache
def default_template(*, outline: bool) -> str:
    template = bundled("notes_templates/daily.md").read_text(encoding="utf-8")
    if outline:  # Logseq shows the date itself.
        return "".join(f"- {line}\n" for line in template.splitlines() if line.startswith("## "))
    return template


def fill(template: str, day: date, title: str, language: Language | None = None) -> str:
    """`template` with its dates and title filled in. Other Templater code is dropped: only Obsidian can run it."""

    def dated(name: str, shift: int, pattern: str | None) -> str:
        return format_day(day + timedelta(shift + _DAYS_AWAY.get(name, 0)), (pattern or ISO_DAY).strip(), language)

    def templater(match: re.Match[str]) -> str:
        code = match[1].strip("-_ \t\r\n")
        if call := re.fullmatch(_TEMPLATER_DATE, code):
            return dated(call[1], int(call[3] or 0), call[2])
        return title if code == "tp.file.title" else ""

    def placeholder(match: re.Match[str]) -> str:
        name, shift = match[1].lower(), int(match[2] or 0) * (7 if match[3] in ("w", "W") else 1)
        return {"title": title, "note_name": title, "time": ""}.get(name, dated(name, shift, match[4]))

    text = re.sub(_PLACEHOLDER, placeholder, re.sub(_TEMPLATER, templater, template))
    # A script above the front matter leaves blank lines, under which it would no longer be front matter.
    return text.lstrip() if template.startswith("<%") else text


def with_front_matter(note: str, fields: str) -> str:
    """`note` with those of the lines in `fields` whose keys it lacks."""
    missing = "".join(line for line in fields.splitlines(keepends=True) if f"\n{line.partition(':')[0]}:" not in note)
    opening = re.match(r"---\r?\n", note)
    if opening:
        return opening[0] + missing + note[opening.end() :]
    return f"---\n{missing}---\n{note}" if missing else note


__all__ = ["Notebook", "discover_vaults", "open_notebook"]

Kind = Literal["obsidian", "logseq", "openclaw", "plain"]


class Notebook(Struct, frozen=True, dict=True):
    """A folder of daily notes, and how they are named. It lists each folder once, so open it anew for each run."""

    kind: Kind
    side_folder: Path  # Where pending-rules.md and postmortems/ go.
    series: tuple[Series, ...]  # By the app's settings, the one in force first.
    follows_habits: bool = False  # No setting says how notes are named, so the ones that are there do.
    suffix: str | None = ".md"  # Of a new note, if an app decides it.
    may_replace_new_notes: bool = False  # Its app may put a template of its own over a note that we have just made.
    required_folder: Path | None = None  # The folder that must never be made anew, for `Editor.update`.

    @property
    def folder(self) -> Path:
        """Where daily notes go."""
        return self.series[0].folder

    @property
    def template(self) -> Path | None:
        return self.series[0].template

    def note_for(self, day: date) -> Path:
        """The day's note, wherever it is kept, or where its app would create it. Raises rather than name a twin."""
        note = next(iter(self._existing(day)), None) or self._in_use(day).new_path(day, self.suffix)
        if note.suffix == ".icloud":
            raise NoteError("note_in_cloud", f"iCloud holds the day's note, and left only {note}.", "Download it.")
        return note

    def related(self, day: date) -> list[Path]:
        """The day's other notes, such as `2026-05-06-billing.md`."""
        opening = re.compile(rf"{day:%Y[-_]%m[-_]%d}(?!\d)")
        named = [path for series in self.series for path in series.files.values() if opening.match(path.name)]
        note = self.note_for(day)
        return [path for path in dict.fromkeys(self._existing(day) + named) if path != note and _is_written_note(path)]

    def new_note(self, day: date) -> bytes:
        _require(self.required_folder)
        if self._is_org(day):
            return b""
        series = self._in_use(day)
        own = read_note(series.template) if series.template else None
        text = own.decode("utf-8-sig", "surrogateescape") if own else default_template(outline=self.kind == "logseq")
        language = next(iter(series.languages(day)), None)
        text = fill(text, day, self.note_for(day).stem, language)
        return with_front_matter(text, fill(series.front_matter, day, "")).encode(errors="surrogateescape")

    def with_lines(self, day: date, note: bytes | None, section: Section, lines: Sequence[str]) -> bytes:
        """The day's `note`, or a new one for None, with `lines` added in the way of its app."""
        start = self.new_note(day) if note is None else note
        if self._is_org(day):
            return insert_in_org(start, section, lines)
        return insert(start, section, lines, outline=self.kind == "logseq")

    def looks_replaced(self, day: date, note: bytes) -> bool:
        """Whether a note that we made has lost what we started it with, and not just an entry."""
        start = self.new_note(day)
        if not has_section(start, Section.MISTAKES):  # The app would use the same template, without our heading.
            return Section.MISTAKES.value.encode() not in note
        started, kept = ({line.strip() for line in text.splitlines()} - {b""} for text in (start, note))
        return len(started & kept) * 2 <= len(started)

    def _is_org(self, day: date) -> bool:
        return self.note_for(day).suffix.lower() == ".org"

    def _existing(self, day: date) -> list[Path]:
        found = [path for series in self.series for path in series.existing(day)]
        return found or [path for series in self._habits for path in series.existing(day)]

    def _in_use(self, day: date) -> Series:
        """The series with the nearest note. A plugin that has none yet was only just switched on."""
        first = self.series[0]
        if self.kind == "openclaw" or not (self.follows_habits or first.days):
            return first
        rivals = [first, *self._habits] if self.follows_habits else self.series
        return min(rivals, key=lambda series: series.distance(day))

    @cached_property
    def _habits(self) -> list[Series]:
        return [] if self.kind == "openclaw" else habits_in(self.series[0])


def open_notebook(folder: Path, *, workspace: bool = False, must_exist: bool = False) -> Notebook:
    """The notebook at `folder`, told by what is in and around it. `workspace` says that it is OpenClaw's."""
    folder = Path(os.path.normpath(folder.expanduser().absolute()))
    required_folder = folder if must_exist else None
    try:
        _require(required_folder)
        found = _openclaw(folder) if workspace else _logseq(folder) or _obsidian(folder) or _in_workspace(folder)
        return replace(
            found or Notebook("plain", folder, (Series(folder),), follows_habits=True, suffix=None),
            required_folder=required_folder,
        )
    except OSError as error:
        raise os_failure("read", folder, error) from error


def _require(folder: Path | None) -> None:
    if folder and not folder.exists():
        raise away(folder)


def _logseq(folder: Path) -> Notebook | None:
    for graph in filter(is_graph, (folder, folder.parent)):
        journals, suffix = logseq_journals(graph)
        if folder in (graph, journals.folder):
            return Notebook("logseq", graph / "pages", (journals,), suffix=suffix, may_replace_new_notes=True)
    return None


def _obsidian(folder: Path) -> Notebook | None:
    vault = next(filter(is_vault, (folder, *folder.parents)), None)
    if not vault or not (found := [each for each in daily_notes(vault) if folder in (vault, each.folder)]):
        return None
    if found[0].folder == vault and (agent := _in_workspace(folder)):
        return agent  # An agent's workspace is often opened as a vault just for reading.
    is_unset, may_replace = found == [Series(vault)], has_template_plugin(vault)
    return Notebook("obsidian", found[0].folder, tuple(found), is_unset, may_replace_new_notes=may_replace)


def _in_workspace(folder: Path) -> Notebook | None:
    memory = next((path for path in (folder, folder.parent) if path.name == "memory"), folder / "memory")
    if not is_workspace(memory.parent):
        return None
    if folder.parent == memory:
        return Notebook("openclaw", memory.parent, (Series(folder), Series(memory)))
    return _openclaw(memory.parent)


def _openclaw(workspace: Path) -> Notebook:
    memory, daily = Series(workspace / "memory"), Series(workspace / "memory/daily")
    # Some agents keep their days in memory/daily/. The folder with the latest day is the one in use.
    in_daily = daily.distance(date.max) < memory.distance(date.max)
    return Notebook("openclaw", workspace, (daily, memory) if in_daily else (memory,))


def _is_written_note(path: Path) -> bool:
    """A chat that OpenClaw saved is not a note, and a file that cannot be read must not hold up the day's own."""
    try:
        return not re.match(rb"# Session: \d{4}-", read_note(path) or b"")
    except NoteError:
        return False

"""Finds the notes folder that a session's entries go to, and adds lines to a day's note in it."""

import time
from contextlib import suppress
from datetime import date
from functools import cached_property
from pathlib import Path

from msgspec import Struct

from extractor.notes.editor import Editor
from extractor.notes.errors import NoteError
from extractor.notes.headings import Section
from extractor.notes.locate import Notebook, open_notebook
from extractor.notes.sections import markers
from extractor.settings import Settings
from extractor.store import findings, notebooks
from extractor.store.database import Db
from extractor.store.notebooks import NewNote


class Day(Struct, frozen=True, dict=True):
    """One day in one notebook."""

    notebook: Notebook
    date: date
    workspace: str

    @cached_property
    def note(self) -> Path:
        """The note that its entries go to. Raises NoteError."""
        return self.notebook.note_for(self.date)

    @cached_property
    def all_notes(self) -> list[Path]:
        return [self.note, *self.notebook.related(self.date)]


class Notebooks:
    """Opens each notebook once: one for each OpenClaw workspace, and one for all other sessions."""

    def __init__(self, db: Db, settings: Settings, editor: Editor) -> None:
        self.editor = editor
        self._db = db
        self._settings = settings
        self._notes_by_flag = "notes" in settings.flags  # Then that folder takes everything.
        self._opened: dict[str, Notebook] = {}
        self._days: dict[tuple[str, str], Day] = {}

    def of(self, workspace: str) -> Notebook:
        """Return the notebook for the sessions of this OpenClaw workspace, or of none. Raises NoteError."""
        if self._notes_by_flag:
            workspace = ""
        if workspace not in self._opened:
            self._opened[workspace] = self._open(workspace)
        return self._opened[workspace]

    def _open(self, workspace: str) -> Notebook:
        chosen = workspace or self._settings.config.notes
        if not chosen:
            return open_notebook(Path(self._settings.own_notes), workspace=False, must_exist=False)
        folder = Path(chosen)
        return open_notebook(folder, workspace=bool(workspace), must_exist=self._must_exist(folder))

    def _must_exist(self, folder: Path) -> bool:
        """Return whether the folder may not be created. If it was there before and is missing, its disk is away."""
        old_stamp = notebooks.stamp_of(self._db, str(folder))
        with suppress(OSError):
            status = folder.stat()
            stamp = f"{status.st_dev}:{status.st_ino}"
            if old_stamp and old_stamp != stamp and not any(folder.iterdir()):
                fix = "The entries wait until it is back. If you made it anew, put any file in it."
                raise NoteError("notes_away", f"The notes folder {folder} is empty, as if its disk were away.", fix)
            notebooks.save_stamp(self._db, str(folder), stamp)
            return True
        if old_stamp is not None or findings.any_in_folder(self._db, str(folder)):
            notebooks.save_stamp(self._db, str(folder), "")
            return True
        return not self._notes_by_flag and not folder.parent.is_dir()

    def anchor_of(self, side_folder: str) -> Path | None:
        """Return the folder that must be there already for us to write in a notebook's `side_folder`."""
        for notebook in self._opened.values():
            if str(notebook.side_folder) == side_folder:
                return notebook.required_folder
        return Path(side_folder)

    def day(self, workspace: str, day: str) -> Day:
        """Return a day, given as YYYY-MM-DD, in this workspace's notebook. Raises NoteError."""
        if self._notes_by_flag:
            workspace = ""
        if (workspace, day) not in self._days:
            self._days[workspace, day] = Day(self.of(workspace), date.fromisoformat(day), workspace)
        return self._days[workspace, day]

    def read(self, day: Day) -> list[bytes]:
        """Return the contents of the day's note, and of any other notes of that day, if they exist."""
        contents = [self.editor.read(path) for path in day.all_notes]
        return [note for note in contents if note]

    def markers(self, day: Day, kind: str) -> set[str]:
        """Return the ids in all of the day's markers of this kind."""
        return {id for note in self.read(day) for id in markers(note, kind)}

    def add(self, day: Day, section: Section, kind: str, lines: dict[str, str]) -> None:
        """Add lines, given by their marker's id, except any whose marker the note has by the time it is written."""
        is_new = self.editor.read(day.note) is None

        def with_missing_lines(note: bytes | None) -> bytes | None:
            present = markers(note or b"", kind)
            missing = [line for id, line in lines.items() if id not in present]
            return day.notebook.with_lines(day.date, note, section, missing) if missing else None

        self.editor.update(day.note, with_missing_lines, within=day.notebook.required_folder)
        if is_new and day.notebook.may_replace_new_notes:
            notebooks.add_new(self._db, NewNote(str(day.note), day.workspace, str(day.date)), time.time())

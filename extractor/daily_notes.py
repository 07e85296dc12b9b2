"""Which notes a session's entries go to, and adding to a day's note."""

import time
from contextlib import suppress
from datetime import date
from pathlib import Path

from msgspec import Struct

from extractor.notes.editor import Editor
from extractor.notes.errors import NoteError
from extractor.notes.insert import Section
from extractor.notes.locate import Notebook, open_notebook
from extractor.notes.sections import markers
from extractor.settings import Settings
from extractor.store import findings, notebooks
from extractor.store.database import Db
from extractor.store.notebooks import NewNote


class Day(Struct, frozen=True):
    """One day in one notebook."""

    notebook: Notebook
    date: date
    workspace: str

    @property
    def note(self) -> Path:
        return self.notebook.note_for(self.date)


class Notebooks:
    def __init__(self, db: Db, settings: Settings, editor: Editor) -> None:
        self.editor = editor
        self._db = db
        self._settings = settings
        self._opened: dict[str, Notebook] = {}

    def of(self, workspace: str) -> Notebook:
        """The notebook for the sessions of this OpenClaw workspace, or of none. Raises NoteError."""
        workspace = "" if "notes" in self._settings.flags else workspace
        if workspace not in self._opened:
            folder = workspace or self._settings.config.notes
            must_exist = bool(folder) and self._is_expected(Path(folder))
            notebook = open_notebook(
                Path(folder or self._settings.own_notes), workspace=bool(workspace), must_exist=must_exist
            )
            self._opened[workspace] = notebook
        return self._opened[workspace]

    def _is_expected(self, folder: Path) -> bool:
        """Whether the folder should be there already. If it was there before and is missing, its disk is away."""
        seen = notebooks.stamp_of(self._db, str(folder))
        with suppress(OSError):
            status = folder.stat()
            if seen and seen != f"{status.st_dev}:{status.st_ino}" and not any(folder.iterdir()):
                fix = "The entries wait until it is back. If you made it anew, put any file in it."
                raise NoteError("notes_away", f"The notes folder {folder} is empty, as if its disk were away.", fix)
            notebooks.save_stamp(self._db, str(folder), f"{status.st_dev}:{status.st_ino}")
            return True
        if seen is not None or findings.any_in_folder(self._db, str(folder)):
            notebooks.save_stamp(self._db, str(folder), "")
            return True
        return "notes" not in self._settings.flags and not folder.parent.is_dir()

    def anchor_of(self, side_folder: str) -> Path | None:
        """The folder that must not be made anew in order to write in `extras`."""
        return next(
            (each.required_folder for each in self._opened.values() if str(each.side_folder) == side_folder),
            Path(side_folder),
        )

    def day(self, workspace: str, day: str) -> Day:
        return Day(self.of(workspace), date.fromisoformat(day), "" if "notes" in self._settings.flags else workspace)

    def read(self, day: Day) -> list[bytes]:
        """All of the day's notes that exist."""
        return [note for path in (day.note, *day.notebook.related(day.date)) if (note := self.editor.read(path))]

    def markers(self, day: Day, kind: str) -> set[str]:
        return {id for note in self.read(day) for id in markers(note, kind)}

    def add(self, day: Day, section: Section, kind: str, lines: dict[str, str]) -> None:
        """Add lines, by their marker's id, unless the note has that marker by the time that it is written."""
        is_new = self.editor.read(day.note) is None

        def change(note: bytes | None) -> bytes | None:
            present = markers(note or b"", kind)
            missing = [line for id, line in lines.items() if id not in present]
            return day.notebook.with_lines(day.date, note, section, missing) if missing else None

        self.editor.update(day.note, change, within=day.notebook.required_folder)
        if is_new and day.notebook.may_replace_new_notes:
            notebooks.add_new(self._db, NewNote(str(day.note), day.workspace, str(day.date)), time.time())

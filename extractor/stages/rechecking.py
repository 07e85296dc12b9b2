"""What has become of the entries that were written before."""

import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from extractor.errors import ExtractorError
from extractor.lessons.notebooks import Notebooks
from extractor.notes.errors import NoteError
from extractor.notes.insert import Section
from extractor.notes.sections import markers
from extractor.settings.times import DAY
from extractor.store import findings, lessons, notebooks, reminders
from extractor.store.database import Db
from extractor.store.findings import Finding

WATCHED_FOR = 3 * DAY


def restore_replaced(db: Db, notes: Notebooks) -> None:
    """A template plugin may replace a note just after we created it. Then our lines are written once more."""
    for new in notebooks.new_since(db, time.time() - WATCHED_FOR):
        with suppress(NoteError):  # The next run looks again.
            day = notes.day(new.workspace, new.day)
            note = notes.editor.read(Path(new.path))
            if note is not None and str(day.note) == new.path and day.notebook.looks_replaced(day.date, note):
                entries = {each.id: each.entry for each in findings.in_note(db, new.path)}
                rejected = lessons.rejected(db)
                lines = {
                    each.id: each.lines[new.path] for each in lessons.in_note(db, new.path) if each.id not in rejected
                }
                notes.add(day, Section.MISTAKES, "lesson", entries)
                notes.add(day, Section.CANDIDATES, "candidate", lines)
                notebooks.forget_new(db, new.path)
    db.commit()


def follow_new_folder(db: Db, notes: Notebooks, ids: Iterable[str]) -> None:
    """Have these findings checked afresh, if their day's note is now another one.

    An entry that is no longer in the old note may have been deleted by the user, and so stays away.
    """
    for finding in (each for each in findings.with_ids(db, ids) if each.status in ("added", "documented")):
        with suppress(NoteError):  # Then nothing shows that the entry is still wanted.
            day = notes.day(finding.incident.session.workspace, finding.day)
            if Path(finding.note).resolve() != day.note.resolve() and (old := notes.editor.read(Path(finding.note))):
                is_wanted = finding.status == "documented" or finding.is_marked(markers(old, "lesson"))
                if is_wanted and not finding.is_marked(notes.markers(day, "lesson")):
                    findings.save(db, Finding(finding.id, "new", finding.day, finding.incident, finding.touched))
                    reminders.touch(db, finding.id)


def status_now(notes: Notebooks, finding: Finding) -> str:
    """For an entry that an earlier run wrote: `documented` while it is there, and `dismissed` once it was deleted."""
    with suppress(ExtractorError):
        day = notes.day(finding.incident.session.workspace, finding.day)
        return "documented" if finding.is_marked(notes.markers(day, "lesson")) else "dismissed"
    return "documented"

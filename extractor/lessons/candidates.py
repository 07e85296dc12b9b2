"""A lesson's one line under Lesson Candidates, in the note of the day on which it was last told."""

from extractor.lessons.lesson import Lesson
from extractor.lessons.notebooks import Notebooks
from extractor.notes.insert import Section
from extractor.notes.sections import candidate_entries, lesson_entries
from extractor.rules.wording import is_clean
from extractor.wording.likeness import holds

DAYS_SEARCHED = 10


def write_candidate(notebooks: Notebooks, lesson: Lesson) -> str:
    """The note that it was added to, or "" if it needs no line. Raises NoteError."""
    is_fit = lesson.guidance and is_clean(lesson.text) and not lesson.record.is_passing and not lesson.is_overruled
    if lesson.record.lines or not is_fit or not (lesson.recurs or lesson.is_stated or lesson.replaces):
        return ""
    told = dict.fromkeys((each.session.workspace, each.day) for each in reversed(lesson.reminders))
    days = [notebooks.day(*each) for each in list(told)[:DAYS_SEARCHED]]
    for day in days:
        if lesson.id in notebooks.markers(day, "candidate"):  # Written before the store was lost.
            lesson.record.lines[str(day.note)] = lesson.line()
            return ""
    for note in notebooks.read(days[0]):
        # Our own entry for a mistake quotes its lesson, and is no candidate.
        entries = candidate_entries(note) + [entry for entry in lesson_entries(note) if not entry.marker]
        if any(holds(entry.text, lesson.text) for entry in entries):
            return ""
    notebooks.add(days[0], Section.CANDIDATES, "candidate", {lesson.id: lesson.line()})
    lesson.record.lines[str(days[0].note)] = lesson.line()
    return str(days[0].note)

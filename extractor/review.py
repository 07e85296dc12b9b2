"""What the user decides of a finding, and what follows for its lesson. The caller holds the run's lock."""

from pathlib import Path

from extractor.daily_notes import Notebooks
from extractor.errors import ExtractorError
from extractor.lessons.filing import file_reminders
from extractor.lessons.lesson import Lesson, LessonStore
from extractor.lessons.proposals import Proposing
from extractor.models import Model
from extractor.notes.editor import Editor
from extractor.notes.sections import markers
from extractor.outcome import Reporter
from extractor.stages.write import Writing
from extractor.store import findings, lessons, reminders
from extractor.store.findings import Finding
from extractor.store.news import News


def accept(lesson_store: LessonStore, finding: Finding) -> str:
    """Write a possible or dismissed mistake into its day's note. The user's word needs no cross-check."""
    if finding.status in ("added", "documented"):
        return f"{finding.id} is in {finding.note} already."
    db, reporter = lesson_store.db, Reporter()
    finding.status, finding.incident.sure = "writing", True
    findings.save(db, finding)
    list(Writing(db, lesson_store.settings, Notebooks(db, lesson_store.settings, Editor()), reporter).news([finding]))
    _raise_first(reporter)
    catch_up(lesson_store, writes_candidates=True)
    return f"Wrote {finding.id} to {finding.note}."


def dismiss(lesson_store: LessonStore, finding: Finding) -> str:
    """Nothing that its exchanges taught counts any longer."""
    db = lesson_store.db
    words = f"Dismissed {finding.id}.{_remove_entry(finding)}"
    finding.status = "dismissed"
    findings.save(db, finding)
    taught = {each.id: id for key in finding.incident.exchanges for each, id in reminders.of_exchange(db, key)}
    taught |= {finding.id: reminders.lesson_of(db, finding.id)}
    for id in taught:
        reminders.remove(db, id)
    for lesson in lesson_store.load(lessons.with_ids(db, taught.values())):
        if not (lesson.recurs or lesson.is_standing) and remove_candidate(lesson_store, lesson):
            words += " Its Lesson Candidate is removed too."
    catch_up(lesson_store, only=set(taught.values()))
    return words + (f" Its post-mortem is yours to delete: {finding.postmortem}" if finding.has_postmortem else "")


def remove_candidate(lesson_store: LessonStore, lesson: Lesson) -> bool:
    """Whether a line of its was still there, unedited."""
    removed = [note for note, line in lesson.record.lines.items() if Editor().remove_line(Path(note), line)]
    lesson.record.lines = {note: line for note, line in lesson.record.lines.items() if note not in removed}
    lessons.save(lesson_store.db, lesson.record, changed=False)
    return bool(removed)


def catch_up(
    lesson_store: LessonStore,
    model: Model | None = None,
    *,
    writes_candidates: bool = False,
    only: set[str] | None = None,
) -> list[News]:
    """File and propose what the user's own command has changed. They are looking, so none of it is announced."""
    reporter, notebooks = Reporter(), Notebooks(lesson_store.db, lesson_store.settings, Editor())
    if only is None:
        file_reminders(lesson_store, model, reporter)
    news = list(Proposing(lesson_store, notebooks, reporter, writes_candidates, only=only).news(model))
    if not model:
        _raise_first(reporter)
    return news


def _remove_entry(finding: Finding) -> str:
    if finding.status not in ("writing", "added") or not finding.note:
        return ""
    editor, note = Editor(), Path(finding.note)
    removed = editor.remove_line(note, finding.entry)
    if finding.is_marked(markers(editor.read(note) or b"", "lesson")):
        return f" Its line in {note} was edited, so it stays."
    return f" Removed its line from {note}." if removed else ""


def _raise_first(reporter: Reporter) -> None:
    for problem in reporter.outcome.warnings:
        raise ExtractorError(problem.code, problem.message, problem.fix)

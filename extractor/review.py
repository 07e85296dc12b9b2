"""Carries out what the user decides of a mistake or a lesson. For a mistake, the caller holds the run's lock."""

from pathlib import Path

from extractor.daily_notes import Notebooks
from extractor.errors import ExtractorError
from extractor.lessons import decisions
from extractor.lessons.filing import file_and_vet
from extractor.lessons.lesson import Lesson
from extractor.lessons.lesson_store import LessonStore
from extractor.lessons.proposals import Proposer
from extractor.models import Model
from extractor.notes.editor import Editor
from extractor.notes.entries import ENTRY_MARKER
from extractor.notes.sections import markers
from extractor.outcome import Reporter
from extractor.rules.rulebook import RuleChange
from extractor.stages import Run
from extractor.stages.write import write_findings
from extractor.store import findings, lessons, news, reminders
from extractor.store.findings import Finding
from extractor.store.news import News


def accept(lesson_store: LessonStore, found: Finding | Lesson) -> str:
    """Write a mistake into its day's note, or approve a lesson as a rule. Return what to tell the user."""
    if isinstance(found, Finding):
        return _accept_mistake(lesson_store, found)
    return "\n".join(decisions.approve(lesson_store, Editor(), found, RuleChange()).remarks)


def dismiss(lesson_store: LessonStore, found: Finding | Lesson, *, keep_candidate: bool = False) -> str:
    """Turn down a mistake or a lesson, and remove our unedited line for it. Return what to tell the user.

    With `keep_candidate`, a lesson's line under Lesson Candidates stays in the note.
    """
    if isinstance(found, Finding):
        message = _dismiss_mistake(lesson_store, found)
    else:
        message = decisions.reject(lesson_store, found)
        if not keep_candidate:
            _remove_candidate(lesson_store, found)
    news.withdraw(lesson_store.db, found.id)
    return message


def check_can_dismiss(found: Finding | Lesson) -> None:
    """Raise UsageError for an approved rule, which has to be undone first."""
    if isinstance(found, Lesson):
        decisions.check_no_rule(found)


def _accept_mistake(lesson_store: LessonStore, finding: Finding) -> str:
    """Write a possible or dismissed mistake into its day's note. The user's word needs no cross-check."""
    if finding.status in ("added", "documented"):
        return f"{finding.id} is in {finding.note} already."
    db, settings = lesson_store.db, lesson_store.settings
    finding.status = "writing"
    finding.incident.sure = True
    findings.save(db, finding)
    run = Run(db, settings, lesson_store.projects, Reporter())
    write_findings(run, Notebooks(db, settings, Editor()), [finding])
    news.withdraw(db, finding.id)  # The user is looking, so it is no news.
    db.commit()
    _raise_first(run.reporter)
    catch_up(lesson_store, writes_candidates=True)
    return f"Wrote {finding.id} to {finding.note}."


def _dismiss_mistake(lesson_store: LessonStore, finding: Finding) -> str:
    """Mark a mistake as not real, remove its line, and delete the reminders from its exchanges."""
    db = lesson_store.db
    message = f"Dismissed {finding.id}.{_remove_entry(finding)}"
    finding.status = "dismissed"
    findings.save(db, finding)

    lesson_ids = {reminders.lesson_of(db, finding.id)}
    reminders.remove(db, finding.id)
    for key in finding.incident.exchanges:
        if findings.is_dismissed(db, key):  # Otherwise it shows another mistake too, which still stands.
            for reminder, lesson_id in reminders.of_exchange(db, key):
                lesson_ids.add(lesson_id)
                reminders.remove(db, reminder.id)

    for lesson in lesson_store.load(lessons.with_ids(db, lesson_ids)):
        if not (lesson.recurs or lesson.is_standing):
            news.withdraw(db, lesson.id)
            if _remove_candidate(lesson_store, lesson):
                message += " Its Lesson Candidate is removed too."
    catch_up(lesson_store, only=lesson_ids)
    if finding.has_postmortem:
        message += f" Its post-mortem is yours to delete: {finding.postmortem}"
    return message


def _remove_candidate(lesson_store: LessonStore, lesson: Lesson) -> bool:
    """Remove the lesson's unedited candidate lines from the notes. Return whether any was removed."""
    removed = [note for note, line in lesson.record.lines.items() if Editor().remove_line(Path(note), line)]
    for note in removed:
        del lesson.record.lines[note]
    lessons.save(lesson_store.db, lesson.record, changed=False)
    return bool(removed)


def catch_up(
    lesson_store: LessonStore,
    model: Model | None = None,
    *,
    writes_candidates: bool = False,
    only: set[str] | None = None,
) -> list[News]:
    """File and propose what the user's own command has changed, or `only` the lessons with these ids.

    The user is looking, so the news is returned and not announced.
    """
    reporter = Reporter()
    notebooks = Notebooks(lesson_store.db, lesson_store.settings, Editor())
    if only is None:
        file_and_vet(lesson_store, model, reporter)
        records = lessons.changed(lesson_store.db)
    else:
        records = lessons.with_ids(lesson_store.db, only)
    items = Proposer(lesson_store, notebooks, model, reporter, writes_candidates=writes_candidates).update(records)
    if not model:
        _raise_first(reporter)
    return items


def _remove_entry(finding: Finding) -> str:
    """Remove our line from the note, unless the user has edited it. Return a sentence on that, if one is due."""
    if finding.status not in ("writing", "added") or not finding.note:
        return ""
    editor, note = Editor(), Path(finding.note)
    removed = editor.remove_line(note, finding.entry)
    if finding.is_marked(markers(editor.read(note) or b"", ENTRY_MARKER)):
        return f" Its line in {note} was edited, so it stays."
    return f" Removed its line from {note}." if removed else ""


def _raise_first(reporter: Reporter) -> None:
    """Raise the first warning. A run would go on, but a command of the user's has failed."""
    if reporter.outcome.warnings:
        raise ExtractorError.of(reporter.outcome.warnings[0])

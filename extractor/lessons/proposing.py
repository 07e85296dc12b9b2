"""What follows when a lesson has changed: its Lesson Candidate, its proposal, or word that its rule was broken."""

from collections.abc import Iterator
from contextlib import suppress

from msgspec import Struct

from extractor.budget import Budget
from extractor.errors import ExtractorError
from extractor.lessons.candidates import write_candidate
from extractor.lessons.deciding import approve
from extractor.lessons.instructed import already_instructed, ignored
from extractor.lessons.lesson import Lesson
from extractor.lessons.library import Library
from extractor.lessons.notebooks import Notebooks
from extractor.lessons.pending import pending_file, rewrite_pending, staged_in
from extractor.models import Model
from extractor.notes.errors import NoteError
from extractor.outcome import Reporter
from extractor.rules.changing import Wishes
from extractor.rules.effect import Reach
from extractor.rules.files import as_it_stands
from extractor.rules.wording import as_flag
from extractor.settings import is_listed
from extractor.store import lessons
from extractor.store.lessons import State
from extractor.store.news import Kind, News
from extractor.transcript.redaction import MASK


class Proposing(Struct):
    library: Library
    notebooks: Notebooks
    reporter: Reporter
    writes_candidates: bool = False
    writes_rules: bool = False  # Those that may skip approval.
    only: set[str] | None = None  # Other lessons are left to the run that may be at work on them.

    def news(self, model: Model | None = None, budget: Budget | None = None) -> Iterator[News]:
        """Bring every changed lesson up to date. The caller keeps each item before it asks for the next."""
        db = self.library.db
        records = lessons.changed(db) if self.only is None else lessons.with_ids(db, self.only)
        changed = sorted(self.library.load(records), key=lambda each: each.rank)
        undecided = [each for each in changed if each.reminders and each.status not in ("approved", "rejected")]
        db.commit()
        instructed = already_instructed(
            [each for each in undecided if each.guidance and each.is_notable], model, self.reporter
        )
        folders = set()
        for number, id in enumerate(each.id for each in changed):
            if number and budget and budget.is_spent("propose"):
                self.reporter.out_of_time("lessons still to propose")
                break
            # Loaded again, since the user may be deciding on it meanwhile.
            (lesson,) = self.library.load(lessons.with_ids(db, [id]))
            folder_before = lesson.record.folder
            try:
                yield from self._follow(
                    lesson, "stated" if id in instructed else "open" if lesson.lacks else "proposed"
                )
                lessons.save(db, lesson.record, changed=False)
            except NoteError as error:
                self.reporter.warn(error)
            folders |= {folder_before, lesson.record.folder} if lesson.record.was_staged else set()
            db.commit()
        for folder in sorted(folders - {""}):
            try:
                rewrite_pending(self.library, self.notebooks.editor, folder, self.notebooks.anchor_of(folder))
            except NoteError as error:
                self.reporter.warn(error)

    def _follow(self, lesson: Lesson, state: State) -> Iterator[News]:
        record, editor = lesson.record, self.notebooks.editor
        state_before, told_until = record.state, record.told_until
        record.state, record.told_until = state, max(told_until, lesson.last_told)
        if not lesson.reminders or not lesson.is_notable:
            return
        record.folder = str(self.notebooks.of(lesson.reminders[-1].session.workspace).extras)
        if lesson.rule:
            again = Reach(self.library.db, self.library.projects, lesson.rule).relapses(lesson.tellings)
            if again and again[-1].time > told_until and as_it_stands(editor, lesson.rule):
                yield self._item(
                    "relapse", lesson, f"It happened again despite the rule “{lesson.text}” {_enforce(lesson, 'edit')}"
                )
        elif lesson.status == "stated":
            if lesson.last_told > told_until and (words := ignored(lesson)):
                yield self._item("ignored", lesson, f"{lesson.words()} {words} {_enforce(lesson, 'approve')}")
        elif not lesson.is_rejected:
            if self.writes_candidates and (note := write_candidate(self.notebooks, lesson)):
                yield self._item("candidate", lesson, lesson.words(), note)
            if state == "proposed":
                yield from self._propose(lesson, is_new=state_before != state)

    def _propose(self, lesson: Lesson, *, is_new: bool) -> Iterator[News]:
        editor, folder = self.notebooks.editor, lesson.record.folder
        lesson.record.was_staged = True
        if self.writes_rules and _may_skip_approval(lesson):
            with suppress(ExtractorError):  # Then it is proposed like any other.
                rule = approve(self.library, editor, lesson, Wishes()).rule
                words = f"New rule: {rule.text} To take it out: extractor rules undo {rule.id}"
                yield self._item("rule", lesson, words, rule.files[0].path)
                return
        if is_new and lesson.id not in staged_in(editor, folder):
            instead = "".join(f" It replaces the rule “{rule.text}”" for rule in lesson.replaces)
            words = f"Proposed: {lesson.words()}{instead} To add it: extractor rules approve {lesson.id}"
            yield self._item("proposal", lesson, words, str(pending_file(editor, folder)))

    def _item(self, kind: Kind, lesson: Lesson, text: str, path: str = "") -> News:
        """It is as private as the most private of the lesson's projects."""
        private = self.library.settings.config.announce.exclude_projects
        sessions = (reminder.session for reminder in reversed(lesson.reminders))
        session = max(sessions, key=lambda each: is_listed(private, each.project, each.folder, each.root))
        return News.of(session, kind, text, path, lesson.id, lesson.times)


def _enforce(lesson: Lesson, command: str) -> str:
    if guard := lesson.suggested_guard:
        return f"Enforce it with a hook or a test: extractor rules {command} {lesson.id} {as_flag(guard)}"
    return "Enforce it with a hook or a test."


def _may_skip_approval(lesson: Lesson) -> bool:
    """A high-severity pattern in one project, which the human corrected, with nothing masked in its evidence."""
    evidence = [one for reminder in lesson.reminders for one in reminder.evidence]
    is_clean = any(one.role == "user" for one in evidence) and not any(MASK in one.text for one in evidence)
    is_severe = lesson.recurs and lesson.severity == "high" and len(lesson.projects) == 1
    return is_severe and is_clean and not lesson.record.was_undone and not lesson.replaces

"""What the user decides of a lesson. None of it needs a run to be over."""

import time

from msgspec.structs import replace

from extractor.errors import ExtractorError, UsageError
from extractor.lessons.filing import reminder_of, set_contrary
from extractor.lessons.lesson import ALL_PROJECTS, Lesson
from extractor.lessons.lesson_store import LessonStore
from extractor.notes.editor import Editor
from extractor.rules.rulebook import Rulebook, RuleChange, RuleResult, as_it_stands, checked_text, is_clean
from extractor.store import lessons, reminders, rules
from extractor.store.findings import Finding
from extractor.store.rules import Rule
from extractor.transcript.turns import digest
from extractor.wording.likeness import says_the_same


def approve(lesson_store: LessonStore, editor: Editor, lesson: Lesson, wishes: RuleChange) -> RuleResult:
    """Make a rule of any lesson, whether or not it was proposed."""
    id, db, began = lesson.id, lesson_store.db, time.time()
    if lesson.rule and as_it_stands(editor, lesson.rule):
        raise UsageError("rule_state", f"{id} is a rule already.", f"To change it, run `extractor rules edit {id}`.")
    if wishes.text is None and not (lesson.rule or (lesson.guidance and is_clean(lesson.guidance))):
        raise ExtractorError(
            "held_back", f"{id} has no wording that is fit for a rule.", "Word it yourself with --text."
        )
    past = rules.every(db).get(id)
    draft = lesson.rule or Rule(id, lesson.text, lesson.project.root, began, history=past.history if past else [])
    done = Rulebook(db, lesson_store.projects, editor).put(draft, wishes, lesson.replaces, lesson.record.contrary)
    lessons.set_rejected(db, id, False)
    for gone in (each for each in rules.every(db).values() if each.retired and each.retired >= began):
        set_contrary(db, id, gone.id)  # So that what it replaced is not proposed again.
    return done


def edit(lesson_store: LessonStore, editor: Editor, lesson: Lesson, wishes: RuleChange) -> RuleResult:
    return Rulebook(lesson_store.db, lesson_store.projects, editor).put(_rule_of(lesson), wishes, [], [])


def undo(lesson_store: LessonStore, editor: Editor, lesson: Lesson) -> list[str]:
    remarks = Rulebook(lesson_store.db, lesson_store.projects, editor).retire(_rule_of(lesson), "undone")
    state = "open" if lesson.lacks else "proposed"
    lessons.save(lesson_store.db, replace(lesson.record, state=state, was_undone=True, was_staged=True), changed=False)
    return [f"{lesson.id} is {'no longer a rule' if lesson.lacks else 'a proposal again'}.", *remarks]


def check_no_rule(lesson: Lesson) -> None:
    if lesson.rule:
        raise UsageError(
            "rule_state", f"{lesson.id} is an approved rule.", f"Run `extractor rules undo {lesson.id}` first."
        )


def reject(lesson_store: LessonStore, lesson: Lesson) -> str:
    check_no_rule(lesson)
    lessons.set_rejected(lesson_store.db, lesson.id, True)
    return f"Rejected {lesson.id}. It will not be proposed again."


def own_lesson(lesson_store: LessonStore, text: str, project: str) -> Lesson:
    """The lesson behind a rule of the owner's own: one that says the same already, or a new one."""
    text, home = checked_text(text), lesson_store.project_of(project)
    known = (
        each
        for each in lesson_store.load(lessons.every(lesson_store.db))
        if each.project == home or (not each.rule and (home == ALL_PROJECTS or home in each.projects))
    )
    same = (each for each in known if each.text == text or says_the_same(each.text, text))
    if lesson := min(same, key=lambda each: (not each.rule, each.rank), default=None):
        return lesson
    return lesson_store.get(lessons.create(lesson_store.db, digest(project, text), project, text).id)


def lesson_of(lesson_store: LessonStore, finding: Finding) -> Lesson:
    """The lesson that a mistake is filed under, or a new one for it."""
    db = lesson_store.db
    if not (id := reminders.lesson_of(db, finding.id)):
        reminders.add(db, reminder := reminder_of(finding))
        id = lessons.create(db, reminder.id, reminder.session.identity).id
        reminders.file(db, reminder.id, id, "user")
    return lesson_store.get(id)


def _rule_of(lesson: Lesson) -> Rule:
    if not lesson.rule:
        fix = f"`extractor rules approve {lesson.id} --text WORDS` makes it one, in your words."
        raise UsageError("rule_state", f"{lesson.id} is not an approved rule.", fix)
    return lesson.rule

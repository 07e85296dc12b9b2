"""What the user decides of a lesson. None of it needs a run to be over."""

import time

from msgspec.structs import replace

from extractor.errors import ExtractorError, UsageError
from extractor.lessons.changes import set_contrary
from extractor.lessons.filing import reminder_of
from extractor.lessons.lesson import ALL_PROJECTS, Lesson
from extractor.lessons.library import Library
from extractor.notes.editor import Editor
from extractor.rules.changing import Done, Rulebook, Wishes
from extractor.rules.files import as_it_stands
from extractor.rules.wording import checked_text, is_clean
from extractor.store import lessons, reminders, rules
from extractor.store.findings import Finding
from extractor.store.rules import Rule
from extractor.transcript.turns import digest
from extractor.wording.likeness import says_the_same


def approve(library: Library, editor: Editor, lesson: Lesson, wishes: Wishes) -> Done:
    """Make a rule of any lesson, whether or not it was proposed."""
    id, db, began = lesson.id, library.db, time.time()
    if lesson.rule and as_it_stands(editor, lesson.rule):
        raise UsageError("rule_state", f"{id} is a rule already.", f"To change it, run `extractor rules edit {id}`.")
    if wishes.text is None and not (lesson.rule or (lesson.guidance and is_clean(lesson.guidance))):
        raise ExtractorError(
            "held_back", f"{id} has no wording that is fit for a rule.", "Word it yourself with --text."
        )
    past = rules.every(db).get(id)
    draft = lesson.rule or Rule(id, lesson.text, lesson.project.root, began, history=past.history if past else [])
    done = Rulebook(db, library.projects, editor).put(draft, wishes, lesson.replaces, lesson.record.contrary)
    lessons.set_rejected(db, id, False)
    for gone in (each for each in rules.every(db).values() if each.retired and each.retired >= began):
        set_contrary(db, id, gone.id)  # So that what it replaced is not proposed again.
    return done


def edit(library: Library, editor: Editor, lesson: Lesson, wishes: Wishes) -> Done:
    return Rulebook(library.db, library.projects, editor).put(_rule_of(lesson), wishes, [], [])


def undo(library: Library, editor: Editor, lesson: Lesson) -> list[str]:
    remarks = Rulebook(library.db, library.projects, editor).retire(_rule_of(lesson), "undone")
    state = "open" if lesson.lacks else "proposed"
    lessons.save(library.db, replace(lesson.record, state=state, was_undone=True, was_staged=True), changed=False)
    return [f"{lesson.id} is {'no longer a rule' if lesson.lacks else 'a proposal again'}.", *remarks]


def check_no_rule(lesson: Lesson) -> None:
    if lesson.rule:
        raise UsageError(
            "rule_state", f"{lesson.id} is an approved rule.", f"Run `extractor rules undo {lesson.id}` first."
        )


def reject(library: Library, lesson: Lesson) -> str:
    check_no_rule(lesson)
    lessons.set_rejected(library.db, lesson.id, True)
    return f"Rejected {lesson.id}. It will not be proposed again."


def own_lesson(library: Library, text: str, project: str) -> Lesson:
    """The lesson behind a rule of the owner's own: one that says the same already, or a new one."""
    text, home = checked_text(text), library.project_of(project)
    known = (
        each
        for each in library.load(lessons.every(library.db))
        if each.project == home or (not each.rule and (home == ALL_PROJECTS or home in each.projects))
    )
    same = (each for each in known if each.text == text or says_the_same(each.text, text))
    if lesson := min(same, key=lambda each: (not each.rule, each.rank), default=None):
        return lesson
    return library.get(lessons.create(library.db, digest(project, text), project, text).id)


def lesson_of(library: Library, finding: Finding) -> Lesson:
    """The lesson that a mistake is filed under, or a new one for it."""
    db = library.db
    if not (id := reminders.lesson_of(db, finding.id)):
        reminders.add(db, reminder := reminder_of(finding))
        id = lessons.create(db, reminder.id, reminder.session.identity).id
        reminders.file(db, reminder.id, id, "user")
    return library.get(id)


def _rule_of(lesson: Lesson) -> Rule:
    if not lesson.rule:
        fix = f"`extractor rules approve {lesson.id} --text WORDS` makes it one, in your words."
        raise UsageError("rule_state", f"{lesson.id} is not an approved rule.", fix)
    return lesson.rule

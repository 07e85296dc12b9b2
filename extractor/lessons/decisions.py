"""What the user decides of a lesson: approving, editing, undoing and rejecting. None of it waits for a run to end."""

import time
from pathlib import Path

from msgspec.structs import replace

from extractor.agents.known import agents_here
from extractor.errors import ExtractorError, UsageError
from extractor.lessons.filing import reminder_of
from extractor.lessons.instruction_files import Addressee, InstructionFiles
from extractor.lessons.lesson import ALL_PROJECTS, Lesson
from extractor.lessons.lesson_store import LessonStore
from extractor.lessons.merging import set_contrary, split
from extractor.lessons.written import WrittenLine, all_addressees_have_it, written_lines
from extractor.notes.editor import Editor
from extractor.rules.files import FileLine
from extractor.rules.rulebook import Rulebook, RuleChange, clone_for
from extractor.rules.wording import checked_text, is_clean
from extractor.rules.writer import RuleResult
from extractor.store import lessons, reminders, rules
from extractor.store.findings import Finding
from extractor.store.lessons import IN_INSTRUCTIONS
from extractor.store.rules import EVERYWHERE, Rule
from extractor.transcript.redaction import redact_rule
from extractor.transcript.turns import digest
from extractor.wording.guidance import LONGEST
from extractor.wording.likeness import says_the_same


class ChangedSinceShown(ExtractorError):
    """A lesson's words or scope are not those that the user last saw. The message shows the new ones."""

    def __init__(self, lesson: Lesson) -> None:
        scope = "every project" if lesson.project == ALL_PROJECTS else lesson.project.name
        message = f"You have not seen {lesson.id} as it is now, so nothing was written. For {scope}, it reads:"
        fix = "To confirm that, approve it again. For other words or another scope, add --text or --project."
        super().__init__("changed_since_shown", f"{message} “{lesson.text}”", fix)
        self.lesson = lesson


def approve(lesson_store: LessonStore, editor: Editor, lesson: Lesson, change: RuleChange) -> RuleResult:
    """Make a rule of any lesson, whether or not it was proposed."""
    db, began = lesson_store.db, time.time()
    cautions: list[str] = []
    if not lesson.rule:
        _check_wording(lesson, change)
        _check_seen(lesson_store, lesson, change)
        change, cautions = _meet_written_lines(lesson_store, lesson, change)
        if change.project == EVERYWHERE:
            of_a_project = [line for line in lesson.instruction_lines if not line.is_user_level]
            cautions += _staying([line for line in of_a_project if line.kind == "opposite"], lesson)

    draft = lesson.rule or Rule(lesson.id, lesson.text, lesson.project.root, began)
    result = _rulebook(lesson_store, editor).put(draft, change, lesson.replaces, lesson.record.contrary)
    result.cautions += cautions

    lessons.set_rejected(db, lesson.id, False)
    for rule in rules.every(db).values():
        if rule.retired and rule.retired >= began:  # What it has just replaced must not be proposed again.
            set_contrary(db, lesson.id, rule.id)
    if not lesson.rule and lesson.project == ALL_PROJECTS and result.rule.project != EVERYWHERE:
        _leave_to_other_projects(lesson_store, lesson_store.get(lesson.id))
    return result


def _leave_to_other_projects(lesson_store: LessonStore, lesson: Lesson) -> None:
    """After a yes for one project only, give the lesson back to each other project in which it came up again."""
    for project in lesson.projects:
        if project != lesson.project and lesson.recurs_in(project):
            there = [occurrence for occurrence in lesson.occurrences if occurrence.session.identity == project.root]
            split(lesson_store.db, lesson, there)


def _check_wording(lesson: Lesson, change: RuleChange) -> None:
    if change.text is None and not (lesson.guidance and is_clean(lesson.guidance)):
        fix = f"Word it yourself with --text, in at most {LONGEST} characters and with no secret."
        raise ExtractorError("held_back", f"{lesson.id} has no wording that is fit for a rule.", fix)


def _check_seen(lesson_store: LessonStore, lesson: Lesson, change: RuleChange) -> None:
    """Raise ChangedSinceShown if the words or the scope changed since the lesson was last shown.

    One that was never listed or announced passes, unless it is risky.
    """
    shown = lesson.record.shown
    if not shown:
        if lesson.is_risky and change.text is None and not lesson.record.own_text:  # No announcement quotes it.
            raise ChangedSinceShown(lesson)
        return
    knows_words = change.text is not None or bool(lesson.record.own_text) or redact_rule(shown.text) == lesson.text
    knows_scope = change.project is not None or lesson_store.project_of(shown.project).root == lesson.project.root
    if not (knows_words and knows_scope):
        raise ChangedSinceShown(lesson)


def _meet_written_lines(lesson_store: LessonStore, lesson: Lesson, change: RuleChange) -> tuple[RuleChange, list[str]]:
    """Have the rule take the place of a line that says the opposite or the same, so that it gets no twin.

    Return the change to make, and what to tell the user of the lines that stay.
    """
    root = _checkout_for(lesson_store, lesson, change)
    lines = _lines_in_scope(lesson_store, lesson, root, change)
    opposites = [line for line in lines if line.kind == "opposite"]
    if opposites and change.if_contrary == "refuse":
        raise ExtractorError("contradiction", opposites[0].describe(), "Add --replace, or --keep-both.")

    if opposites and change.if_contrary == "replace":
        taken: WrittenLine | None = min(opposites, key=lambda line: line.is_user_level)
        change = replace(change, text=change.text or lesson.text)
    else:
        taken = _line_to_adopt(lesson, lines, change)
    if not taken or change.file:
        return change, _staying([line for line in lines if line.kind in ("loaded", "opposite")], lesson)

    if root and taken.is_user_level and change.text not in (None, taken.words):
        message = f"{taken.place} holds in every project, so a rule for one cannot take its place."
        raise UsageError("usage", message, "Add --everywhere.")
    in_place = FileLine(taken.passage.path, taken.passage.line, taken.words)
    return replace(change, in_place=in_place), _staying([line for line in opposites if line is not taken], lesson)


def _checkout_for(lesson_store: LessonStore, lesson: Lesson, change: RuleChange) -> Path | None:
    """Return the checkout that is to get the rule, if it is for one project. Of several clones, the user's own."""
    scope = lesson.project if change.project is None else lesson_store.project_of(change.project)
    if not scope.root.startswith("/"):
        return None
    return Path(clone_for(lesson_store.projects, scope.root, change) or scope.root)


def _line_to_adopt(lesson: Lesson, lines: list[WrittenLine], change: RuleChange) -> WrittenLine | None:
    """Return the line that says the same and is to become the rule, if any. Raise if it is another rule already."""
    line = next((line for line in lines if line.can_become_rule), None)
    if not line or line.passage.rule_id == lesson.id:
        return None
    if line.passage.rule_id:
        fix = f"To change that rule, run `extractor rules edit {line.passage.rule_id}`."
        raise UsageError("rule_state", line.describe(), fix)
    if not lesson.occurrences and not says_the_same(line.words, change.text or ""):
        return None  # The user is adding words of their own, and the line says more than those.
    return line


def _lines_in_scope(
    lesson_store: LessonStore, lesson: Lesson, root: Path | None, change: RuleChange
) -> list[WrittenLine]:
    """Return the lines that bear on a rule for this project. One for everywhere meets only user-level files."""
    agents = change.agents or sorted({addressee.agent for addressee in lesson.addressees}) or agents_here(root)
    addressees = [Addressee(agent, root) for agent in agents]
    addressees += [told for told in lesson.addressees if told.subfolder and told.root == root and told.agent in agents]
    wording = lesson.guidance or change.text or ""
    other_wordings = [lesson.proposed_guidance, change.text or ""]
    return written_lines(lesson_store.instruction_files, addressees, wording, lesson.record, other_wordings)


def _staying(lines: list[WrittenLine], lesson: Lesson) -> list[str]:
    return [f"{line.describe()} That line stays." for line in lines if line.passage.rule_id != lesson.id]


def edit(lesson_store: LessonStore, editor: Editor, lesson: Lesson, change: RuleChange) -> RuleResult:
    """Change the rule that a lesson has become."""
    return _rulebook(lesson_store, editor).edit(_rule_of(lesson), change)


def undo(lesson_store: LessonStore, editor: Editor, lesson: Lesson) -> list[str]:
    """Take a rule out of its files, so that its lesson is a proposal again if it qualifies. Return what to say."""
    past = rules.every(lesson_store.db).get(lesson.id)
    if past and past.retired is not None:  # Its line has come back, or is on another branch.
        return _rulebook(lesson_store, editor).retire(past)
    remarks = _rulebook(lesson_store, editor).retire(_rule_of(lesson))
    record = lesson.record
    record.awaits_model = False
    record.was_undone = True
    record.was_proposed_here = True
    lines = written_lines(InstructionFiles(), lesson.addressees, lesson.guidance, record)
    if all_addressees_have_it(lesson.addressees, [line for line in lines if not line.passage.rule_id]):
        record.state = IN_INSTRUCTIONS  # The user has their own line back.
    else:
        record.state = "proposed" if lesson.is_ready else "open"
    lessons.save(lesson_store.db, record, changed=False)
    now = "a proposal again" if record.state == "proposed" else "no longer a rule"
    return [f"{lesson.id} is {now}.", *remarks]


def reject(lesson_store: LessonStore, lesson: Lesson) -> str:
    """Turn a lesson down for good. Return what to say."""
    check_no_rule(lesson)
    lessons.set_rejected(lesson_store.db, lesson.id, True)
    return f"Rejected {lesson.id}. It will not be proposed again."


def check_no_rule(lesson: Lesson) -> None:
    if lesson.rule:
        fix = f"Run `extractor rules undo {lesson.id}` first."
        raise UsageError("rule_state", f"{lesson.id} is an approved rule.", fix)


def own_lesson(lesson_store: LessonStore, text: str, project: str) -> Lesson:
    """Return the lesson behind a rule that the user adds: one that says the same already, or else a new one."""
    text = checked_text(text)
    scope = lesson_store.project_of(project)
    same = []
    for lesson in lesson_store.load(lessons.every(lesson_store.db)):
        may_take_scope = not lesson.rule and (scope == ALL_PROJECTS or scope in lesson.projects)
        if (lesson.project == scope or may_take_scope) and (lesson.text == text or says_the_same(lesson.text, text)):
            same.append(lesson)
    if same:
        return min(same, key=lambda lesson: (not lesson.rule, lesson.rank))
    return lesson_store.get(lessons.create(lesson_store.db, digest(project, text), project, text).id)


def lesson_of(lesson_store: LessonStore, finding: Finding) -> Lesson:
    """Return the lesson that a mistake is filed under, after making one for it if need be."""
    db = lesson_store.db
    id = reminders.lesson_of(db, finding.id)
    if not id:
        reminder = reminder_of(finding)
        reminders.add(db, reminder)
        id = lessons.create(db, reminder.id, reminder.session.identity).id
        reminders.file(db, reminder.id, id, "user")
    return lesson_store.get(id)


def _rulebook(lesson_store: LessonStore, editor: Editor) -> Rulebook:
    return Rulebook(lesson_store.db, lesson_store.projects, editor, lesson_store.settings.state)


def _rule_of(lesson: Lesson) -> Rule:
    if not lesson.rule:
        fix = f"`extractor rules approve {lesson.id} --text WORDS` makes it one, in your words."
        raise UsageError("rule_state", f"{lesson.id} is not an approved rule.", fix)
    return lesson.rule

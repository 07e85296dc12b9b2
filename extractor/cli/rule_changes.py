"""Previews and makes a change to a rule. Nothing here needs a terminal, so any command can call `change_rule`."""

from typing import Any, Literal

from msgspec import Struct

from extractor.cli.stored import (
    include_repository_rules,
    look_up,
    look_up_lesson,
    mark_approval_shown,
    read_only,
    transaction,
)
from extractor.errors import UsageError
from extractor.lessons import decisions
from extractor.lessons.lesson import Lesson
from extractor.lessons.lesson_store import LessonStore
from extractor.lessons.remarks import guard_remarks
from extractor.notes.editor import Editor
from extractor.rules.guards import runner_remarks, where_it_acts
from extractor.rules.replay import Replay, past_sessions, replay
from extractor.rules.rulebook import RuleChange
from extractor.rules.whereabouts import LineFinder
from extractor.rules.writer import RuleResult
from extractor.settings import Settings
from extractor.store import database
from extractor.store.findings import Finding
from extractor.store.guards import Guard
from extractor.store.rules import EVERYWHERE, Rule
from extractor.transcript.text import counted

Action = Literal["add", "approve", "edit"]


class ChangedRule(Struct):
    """What a change to a rule did, or in a dry run would do."""

    lesson: Lesson  # As it is after the change.
    result: RuleResult
    diff: str
    dry_run: bool
    guard_lines: list[str]  # Where its guard acts, or which guard could back it.

    @property
    def evidence_sentence(self) -> str:
        """Why the rule is there, for a pull request. Others read that, so it has no quotation and no path."""
        lesson = self.lesson
        if not lesson.days or lesson.project.root == EVERYWHERE:
            return ""
        first, last = lesson.days[0], lesson.days[-1]
        when = f"on {first}" if first == last else f"between {first} and {last}"
        how_often = f"{counted(lesson.times, 'time')} in {counted(lesson.sessions, 'session')}"
        return f"This came up {how_often} with coding agents {when}, so it is now a rule."

    def as_json(self) -> dict[str, Any]:
        return self.lesson.as_json() | {
            "diff": self.diff,
            "dry_run": self.dry_run,
            "remarks": self.result.remarks,
            "unreached": self.result.unreached,
            "guard_remarks": self.guard_lines,
            "pull_request": self.evidence_sentence,
        }

    def closing_lines(self) -> list[str]:
        """Say where the rule's guard acts, and how to take the rule out again."""
        lines = list(self.guard_lines)
        if self.evidence_sentence and self.result.rule.history[-1].what == "approved":
            lines.append(f"For the pull request: {self.evidence_sentence}")
        return [*lines, f"To take it out: extractor rules undo {self.lesson.id}"]


def change_rule(
    settings: Settings, action: Action, id: str, change: RuleChange, *, dry_run: bool = False
) -> ChangedRule:
    """Add a rule, or approve or edit the one with this id. A new rule needs no id, only its text and project.

    The change is first tried on a copy of the store. That gives the diff, and raises before anything is written.
    """
    editor = Editor(dry_run=True)
    with database.copied(settings.state) as db:
        copy = LessonStore.of(db, settings)
        if action == "approve":  # Whether the user has seen it is for the real store to say.
            mark_approval_shown(copy, id)
        lesson, result = _apply(copy, editor, action, id, change)
        guard_lines = _guard_lines(copy, lesson, result.rule)
    diff = editor.diff()
    if not dry_run:
        with transaction(settings) as lesson_store:
            lesson, result = _apply(lesson_store, Editor(), action, id, change)
    return ChangedRule(lesson, result, diff, dry_run, guard_lines)


def _apply(
    lesson_store: LessonStore, editor: Editor, action: Action, id: str, change: RuleChange
) -> tuple[Lesson, RuleResult]:
    include_repository_rules(lesson_store, change.project)
    if action == "edit":
        result = decisions.edit(lesson_store, editor, look_up_lesson(lesson_store, id), change)
    elif action == "add":
        result = decisions.approve(lesson_store, editor, _own_lesson(lesson_store, change), change)
    else:
        result = decisions.approve(lesson_store, editor, _lesson_to_approve(lesson_store, id), change)
    return lesson_store.get(result.rule.id), result


def _own_lesson(lesson_store: LessonStore, change: RuleChange) -> Lesson:
    if change.project is None:
        raise UsageError("usage", "Where is the rule to hold?", "Add `--project .` for this project, or --everywhere.")
    return decisions.own_lesson(lesson_store, change.text or "", lesson_store.project_of(change.project).root)


def _lesson_to_approve(lesson_store: LessonStore, id: str) -> Lesson:
    found = look_up(lesson_store, id)
    if isinstance(found, Finding):
        return decisions.lesson_of(lesson_store, found)
    return found


def replay_guard(settings: Settings, guard: Guard, changed: ChangedRule) -> Replay:
    """Try a guard on the past sessions of its rule's project."""
    project = changed.lesson.project.root
    with read_only(settings) as lesson_store:
        sessions = past_sessions(settings, lesson_store.db, lesson_store.projects, project)
        return replay(guard, sessions, rule_text=changed.result.rule.text, everywhere=project == EVERYWHERE)


def _guard_lines(lesson_store: LessonStore, lesson: Lesson, rule: Rule) -> list[str]:
    if rule.guard:
        home = LineFinder(lesson_store.projects).home_of(rule)
        return [
            *where_it_acts(rule.guard, rule.agents, home, lesson_store.settings.state),
            *runner_remarks(rule.guard, rule.text),
        ]
    return guard_remarks(lesson)

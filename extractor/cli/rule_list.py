"""`extractor rules list`."""

from collections import Counter
from itertools import combinations
from typing import Any

import click
from msgspec.structs import asdict

from extractor.cli import mistakes, options
from extractor.cli.options import Reply
from extractor.cli.stored import include_repository_rules, read_only, rule_status
from extractor.lessons import remarks
from extractor.lessons.lesson import ALL_PROJECTS, LACKS, Lesson
from extractor.lessons.lesson_store import LessonStore
from extractor.rules.lines import tokens_of
from extractor.settings import Settings
from extractor.transcript.text import counted
from extractor.wording.likeness import contradicts, overlaps

Row = dict[str, Any]
"""A lesson as `--json` gives it."""

_HEADINGS = {
    "proposed": "Proposed (`extractor rules approve ID`, or `reject ID`)",
    "approved": "Approved",
    "deleted": "Ended by hand (`extractor rules approve ID` puts one back, and `undo ID` retires it)",
    "stated": "Not proposed, because the agent's instructions say it already",
    "held": "Held back until told again, or for what is lacking (`extractor rules approve ID --text WORDS` adds one)",
    "rejected": "Rejected",
}
_NOTHING_YET = "No lessons yet. One is listed when you state a rule, or have to say something twice."


@click.command("list")
@mistakes.project
@options.notes
@options.with_settings()
def list_rules(settings: Settings, project: str | None) -> Reply:
    """List proposals, rules with their effect and cost, and held-back lessons; what was told most often first."""
    with read_only(settings) as lesson_store:
        include_repository_rules(lesson_store, project)
        lessons = [lesson for lesson in lesson_store.notable() if _is_listed(lesson_store, lesson, project)]
        rows = {lesson.id: _row(lesson_store, lesson) for lesson in lessons}
        lesson_store.mark_shown(lessons)
        unknown_project = mistakes.no_such(lesson_store, project)
    in_force = [lesson for lesson in lessons if rows[lesson.id]["status"] == "approved"]
    _point_out_clashes(in_force, rows)
    lessons.sort(key=lambda lesson: list(_HEADINGS).index(rows[lesson.id]["status"]))

    paragraphs = list(unknown_project)
    for status, heading in _HEADINGS.items():
        listed = [_as_text(lesson, rows[lesson.id]) for lesson in lessons if rows[lesson.id]["status"] == status]
        if listed:
            paragraphs.append("\n".join([f"{heading}:", *listed]))

    tokens: Counter[str] = Counter()
    for lesson in in_force:
        tokens[rows[lesson.id]["project"]] += rows[lesson.id]["tokens"]
    if tokens:
        costs = ", ".join(f"{counted(count, 'token')} ({name})" for name, count in tokens.most_common())
        paragraphs.append(f"Each request carries about {costs}.")

    result = {"rules": [rows[lesson.id] for lesson in lessons], "tokens": tokens.total()}
    return Reply(result, "\n\n".join(paragraphs) or _NOTHING_YET)


def _is_listed(lesson_store: LessonStore, lesson: Lesson, project: str | None) -> bool:
    """Leave out other projects' lessons, and a rule that came with a repository and has gone with its line."""
    if lesson.rule and lesson.rule.from_repository and not lesson_store.finder.find(lesson.rule).holds:
        return False
    return lesson_store.bears_on(lesson, project)


def _as_text(lesson: Lesson, row: Row) -> str:
    first_line = f"  {row['id']}  [{row['tag']}] {row['text']} ({row['project']}) {lesson.frequency_text}"
    return "\n".join([first_line, *(" " * 12 + remark for remark in row["remarks"])])


def _row(lesson_store: LessonStore, lesson: Lesson) -> Row:
    row: Row = lesson.as_json() | {"effect": None, "tokens": tokens_of(lesson.id, lesson.text), "overlaps": []}
    row["remarks"] = [LACKS[need] for need in row["lacks"] if need != "recurrence"]
    row["remarks"] += remarks.replacement_remarks(lesson)
    if lesson.rule:
        now = rule_status(lesson_store, lesson, lesson.rule)
        files = [f"In {path}" for path in now.files if path not in now.hand_edits]
        tokens = tokens_of(lesson.id, now.text, now.guard.text if now.guard else "") if now.status == "approved" else 0
        row |= asdict(now) | {"tokens": tokens, "remarks": [*files, *now.remarks, str(now.effect)]}
    elif remarks.repeat_remark(lesson):
        row |= {"ignored": remarks.is_ignored(lesson), "remarks": [remarks.repeat_remark(lesson)]}
    row["remarks"] += remarks.written_remarks(lesson)
    effect = row["effect"]
    if not effect or effect.verdict == "recurred":
        row["remarks"] += remarks.guard_remarks(lesson)
    return row


def _point_out_clashes(in_force: list[Lesson], rows: dict[str, Row]) -> None:
    """Remark on rules that contradict or overlap each other, since long instruction files make agents worse."""
    for first, second in combinations(in_force, 2):
        if first.project != second.project and ALL_PROJECTS not in (first.project, second.project):
            continue
        first_row, second_row = rows[first.id], rows[second.id]
        if contradicts(first_row["text"], second_row["text"]):
            second_row["remarks"].append(f"It contradicts {first.id}.")
        elif overlaps(first_row["text"], second_row["text"]):
            first_row["overlaps"].append(second.id)
            second_row["overlaps"].append(first.id)
            second_row["remarks"].append(f"It overlaps {first.id}; one rule may do for both.")

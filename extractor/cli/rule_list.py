"""`extractor rules list`."""

from collections import Counter
from itertools import combinations
from typing import Any

import click
from msgspec.structs import asdict

from extractor.cli import incidents, options
from extractor.cli.replies import Reply
from extractor.cli.stored import looking, standing
from extractor.lessons.instructed import ignored
from extractor.lessons.lesson import ALL_PROJECTS, LACKS, Lesson
from extractor.lessons.library import Library
from extractor.rules.wording import as_flag, tokens_of
from extractor.settings import Settings
from extractor.transcript.redaction import redact
from extractor.transcript.text import counted
from extractor.wording.likeness import contradicts, overlaps

Row = dict[str, Any]

_HEADINGS = {
    "proposed": "Proposed (`extractor rules approve ID`, or `reject ID`)",
    "approved": "Approved",
    "deleted": "Deleted by hand (`extractor rules approve ID` puts one back, and `undo ID` retires it)",
    "stated": "Not proposed, because the agent's instructions say it already",
    "held": "Held back until told again, or for what is lacking (`extractor rules approve ID --text WORDS` adds one)",
    "rejected": "Rejected",
}


@click.command("list")
@incidents.project
@options.notes
@options.with_settings()
def list_rules(settings: Settings, project: str | None) -> Reply:
    """List proposals, rules with their effect and cost, and held-back lessons; what was told most often first."""
    with looking(settings) as library:
        found = [lesson for lesson in library.notable() if library.bears_on(lesson, project)]
        rows = {lesson.id: _row(library, lesson) for lesson in found}
        typo = incidents.no_such(library, project)
    in_force = [lesson for lesson in found if rows[lesson.id]["status"] == "approved"]
    _compare(in_force, rows)
    found.sort(key=lambda lesson: list(_HEADINGS).index(rows[lesson.id]["status"]))
    lines = []
    for status, heading in _HEADINGS.items():
        listed = [rows[lesson.id] | {"told": lesson.told} for lesson in found if rows[lesson.id]["status"] == status]
        lines += ["", f"{heading}:"] * bool(listed)
        for row in listed:
            lines.append(f"  {row['id']}  [{row['tag']}] {row['text']} ({row['project']}) {row['told']}")
            lines += [" " * 12 + remark for remark in row["remarks"]]
    costs: Counter[str] = Counter()
    for lesson in in_force:
        costs[rows[lesson.id]["project"]] += rows[lesson.id]["tokens"]
    if costs:
        each = ", ".join(f"{counted(tokens, 'token')} ({name})" for name, tokens in costs.most_common())
        lines += ["", f"Each request carries about {each}."]
    nothing = "No lessons yet. One is listed when you state a rule, or have to say something twice."
    return Reply(
        {"rules": [rows[lesson.id] for lesson in found], "tokens": costs.total()},
        "\n".join([*typo, *lines[1:]]) or nothing,
    )


def _row(library: Library, lesson: Lesson) -> Row:
    row: Row = lesson.as_json() | {"effect": None, "tokens": tokens_of(lesson.id, lesson.text), "overlaps": []}
    row["remarks"] = [f"Lacks {LACKS[need]}." for need in row["lacks"] if need != "recurrence"]
    row["remarks"] += [f"It replaces {rule.id}: “{redact(rule.text)}”" for rule in lesson.replaces]
    if lesson.rule:
        now = standing(library, lesson, lesson.rule)
        files = [f"In {redact(file.path)}" for file in lesson.rule.files if redact(file.path) not in now.hand_edits]
        tokens = tokens_of(lesson.id, now.text) if now.status == "approved" else 0
        row |= asdict(now) | {"tokens": tokens, "remarks": [*files, *now.remarks, str(now.effect)]}
    elif lesson.status == "stated" and (words := ignored(lesson)):
        row |= {"ignored": True, "remarks": [words]}
    effect = row["effect"]
    if (guard := lesson.suggested_guard) and (not effect or effect.verdict == "recurred"):
        row["remarks"].append(f"A guard could back it: {as_flag(guard)}")
    return row


def _compare(in_force: list[Lesson], rows: dict[str, Row]) -> None:
    """Long instruction files make agents worse, so point out rules that one could stand for, or that clash."""
    for one, other in combinations(in_force, 2):
        if one.project == other.project or ALL_PROJECTS in (one.project, other.project):
            a, b = rows[one.id], rows[other.id]
            if contradicts(a["text"], b["text"]):
                b["remarks"].append(f"It contradicts {one.id}.")
            elif overlaps(a["text"], b["text"]):
                a["overlaps"].append(other.id)
                b["overlaps"].append(one.id)
                b["remarks"].append(f"It overlaps {one.id}; one rule may do for both.")

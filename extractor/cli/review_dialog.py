"""Asks about each proposal and possible mistake on a terminal, with one key for each answer."""

from pathlib import Path

import click

from extractor.cli.options import say
from extractor.cli.review_queue import NOTHING_WAITS, ReviewQueue, settle_ids
from extractor.cli.rules import Prompting, approve_rule
from extractor.cli.stored import look_up, read_only, transaction
from extractor.errors import ExtractorError
from extractor.lessons import decisions, remarks
from extractor.lessons.lesson import ALL_PROJECTS, Lesson
from extractor.notes.editor import Editor
from extractor.rules.rulebook import RuleChange
from extractor.settings import Settings
from extractor.store import findings
from extractor.store.findings import Finding
from extractor.transcript.incidents import Evidence
from extractor.transcript.redaction import redact_known
from extractor.transcript.text import counted

MOST_QUOTATIONS = 3
_MOVES = {"s": "skip", "b": "back", "r": "reject the rest", "q": "quit"}
_PROPOSAL_KEYS = {"y": "yes", "e": "edit the words", "w": "choose where", "n": "no"} | _MOVES
_MISTAKE_KEYS = {"y": "yes", "e": "edit into a rule", "n": "no"} | _MOVES


def ask_about_proposals(settings: Settings, most: int) -> str:
    """Ask about the few proposals that were told most often. Return the closing line."""
    queue = ReviewQueue(settings)
    with read_only(settings) as lesson_store:
        ids = [lesson.id for lesson in queue.proposals(lesson_store)[:most]]
    return ask_about(queue, ids) if ids else NOTHING_WAITS


def ask_about(queue: ReviewQueue, ids: list[str]) -> str:
    """Go through the items with these ids until the last one, or until the user quits. Return the closing line."""
    position = 0
    while position < len(ids):
        found = _show(queue.settings, ids[position], f"({position + 1} of {len(ids)})")
        key = _read_key(_PROPOSAL_KEYS if isinstance(found, Lesson) else _MISTAKE_KEYS)
        if key == "q":
            break
        if key == "r":
            if _reject_rest(queue, ids[position:]):
                break
        elif key == "b":
            position = max(0, position - 1)
        elif key == "s":
            position += 1
        else:
            _answer(queue.settings, found, key)
            position += 1
    return _closing_line(queue, ids)


def _closing_line(queue: ReviewQueue, ids: list[str]) -> str:
    """Count what became of these items. One that the user never settled may be covered by a new entry."""
    left = set(queue.ids()) & set(ids)
    with read_only(queue.settings) as lesson_store:
        gone = findings.with_ids(lesson_store.db, set(ids) - left)
    covered = sum(finding.status == "possible" for finding in gone)
    line = f"\nSettled {len(ids) - len(left) - covered}; {counted(len(left), 'is', 'are')} still waiting."
    if covered:
        line += f" {counted(covered, 'more is', 'more are')} in a note by now."
    return line


def _show(settings: Settings, id: str, place_in_queue: str) -> Finding | Lesson:
    with read_only(settings) as lesson_store:
        found = look_up(lesson_store, id)
        if isinstance(found, Lesson):
            lesson_store.mark_shown([found])
    lines = _on_proposal(settings, found) if isinstance(found, Lesson) else _on_mistake(settings, found)
    say(redact_known(f"\n{place_in_queue} " + "\n".join(lines)))
    return found


def _on_proposal(settings: Settings, lesson: Lesson) -> list[str]:
    scope = "all projects" if lesson.project == ALL_PROJECTS else lesson.project.name
    heading = "Proposed rule" if lesson.is_undecided else f"Rule, {lesson.status}"
    lines = [f"{heading} for {scope} ({lesson.id})", lesson.text, lesson.frequency_text]
    for telling in lesson.one_per_exchange[-MOST_QUOTATIONS:]:
        if telling.quotation:
            lines.append(_quotation(settings, telling.session.project, telling.quotation))
    lines += remarks.replacement_remarks(lesson)
    lines += [line.describe() for line in lesson.instruction_lines]
    return lines


def _on_mistake(settings: Settings, finding: Finding) -> list[str]:
    incident = finding.incident
    project = incident.session.project
    lines = [f"Possible mistake in {project}, by {incident.session.agent} ({finding.id})", incident.summary]
    turns = sorted([*incident.context, *incident.evidence], key=lambda said: (said.time, said.line))
    return lines + [_quotation(settings, project, said) for said in turns]


def _quotation(settings: Settings, project: str, said: Evidence) -> str:
    return f"  {settings.day(said.time)} {project}, {said.speaker}: {said.text}"


def _read_key(keys: dict[str, str]) -> str:
    """Wait for one of the keys. The end of the input counts as quitting."""
    while True:
        say("  ".join(f"[{key}] {meaning}" for key, meaning in keys.items()))
        key = click.getchar().lower() or "q"
        if key in keys:
            return key


def _reject_rest(queue: ReviewQueue, ids: list[str]) -> bool:
    """Reject those of `ids` that still wait, if the user confirms it. Return whether they did."""
    waiting = set(queue.ids())
    rest = [id for id in ids if id in waiting]
    if not click.confirm(f"Reject {len(rest):,} for good?"):
        return False
    try:
        say(str(settle_ids(queue.settings, reject=rest).text))
    except ExtractorError as error:
        say(str(error))
    return True


def _answer(settings: Settings, found: Finding | Lesson, key: str) -> None:
    """Carry out the answer to one item. One that cannot be settled does not end the review."""
    try:
        if isinstance(found, Lesson):
            _answer_proposal(settings, found, key)
        else:
            _answer_mistake(settings, found, key)
    except ExtractorError as error:
        say(str(error))
        if error.code == "no_rules_file":
            say(f"Those are flags of `extractor rules approve {found.id}`, which takes your wording as --text.")


def _answer_proposal(settings: Settings, lesson: Lesson, key: str) -> None:
    if lesson.rule and key != "y":  # The user has gone back to think again.
        with transaction(settings) as lesson_store:
            decisions.undo(lesson_store, Editor(), lesson)
    if key == "n":
        say(str(settle_ids(settings, reject=[lesson.id]).text))
        return
    change = _choose_place(lesson) if key == "w" else RuleChange()
    scope = lesson.project.root if change.project is None else change.project
    if any(line.gives_way_in(scope) for line in lesson.instruction_lines):
        change.if_contrary = "replace" if click.confirm("Replace the line that says the opposite?", True) else "keep"
    elif any(line.kind == "opposite" for line in lesson.instruction_lines):
        change.if_contrary = "keep"
    say(str(approve_rule(settings, lesson.id, change, Prompting(asks=True), rewords=key == "e").text))


def _answer_mistake(settings: Settings, finding: Finding, key: str) -> None:
    if key == "e":
        reply = approve_rule(settings, finding.id, RuleChange(), Prompting(asks=True), rewords=True)
        say(str(reply.text))
        if not reply.result:
            return
    if key == "n":
        say(str(settle_ids(settings, reject=[finding.id]).text))
    else:  # What is worth a rule was a real mistake.
        say(str(settle_ids(settings, accept=[finding.id]).text))


def _choose_place(lesson: Lesson) -> RuleChange:
    """Ask which project a rule is to hold in, or whether in all, and which file is to get it."""
    scopes = [*lesson.projects, ALL_PROJECTS]
    for number, project in enumerate(scopes, 1):
        name = "All projects" if project == ALL_PROJECTS else f"Only {project.name} ({project.root})"
        say(redact_known(f"  {number}. {name}"))
    number = click.prompt("Scope", type=click.IntRange(1, len(scopes)), default=scopes.index(lesson.project) + 1)
    scope = scopes[number - 1]

    name = click.prompt("File (Enter for the one that your agents load)", default="", show_default=False).strip()
    if not name:
        return RuleChange(project=scope.root)
    folder = Path.cwd() if scope == ALL_PROJECTS else Path(scope.root)
    return RuleChange(project=scope.root, file=folder / Path(name).expanduser())

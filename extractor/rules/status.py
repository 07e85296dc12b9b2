"""Describes a rule as it is now, for `rules list`, `show` and the report."""

from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from extractor.rules.effect import Effect, RuleExposure
from extractor.rules.guards import stops
from extractor.rules.whereabouts import LineFinder, Whereabouts, files_now, written_wording
from extractor.rules.writer import is_outdated
from extractor.store.database import Db
from extractor.store.guards import Guard
from extractor.store.rules import Rule
from extractor.transcript.incidents import Reminder
from extractor.transcript.redaction import redact_rule
from extractor.transcript.text import counted


class RuleStatus(Struct):
    status: str  # "approved" while it holds, and otherwise "deleted".
    text: str
    guard: Guard | None
    files: list[str]  # Those that have its line.
    missing: bool  # It holds, though its line is not there.
    from_repository: bool
    effect: Effect
    stopped: int  # Commands, by its guard.
    hand_edits: dict[str, str]  # By file: the user's wording, or "" if they took the line out.
    remarks: list[str]  # What became of its lines, and its guard, for a person.


def status_of_rule(
    db: Db, finder: LineFinder, state: Path, rule: Rule, one_per_exchange: Sequence[Reminder]
) -> RuleStatus:
    now = finder.find(rule)
    stopped = stops(state, rule.id).get(rule.id, 0)
    effect = RuleExposure(db, finder.projects, rule).effect(one_per_exchange)
    if not now.holds:  # When that happened is not known, so nothing since says whether it worked.
        effect = replace(effect, verdict="deleted", words="No agent has it now.")
    edits = _hand_edits(rule, now)
    remarks = [*_about_edits(edits, now), *_about_lines(rule, now)]
    if now.guard:
        remarks.append(f"Its guard: {now.guard.sentence} It has stopped the agent {counted(stopped, 'time')}.")
    files = now.lines if now.lines or now.absence else [file.path for file in rule.files]
    return RuleStatus(
        status="approved" if now.holds else "deleted",
        text=redact_rule(now.text),
        guard=now.guard,
        files=[str(path) for path in files],
        missing=now.holds and bool(now.absence),
        from_repository=rule.from_repository,
        effect=effect,
        stopped=stopped,
        hand_edits={path: redact_rule(words) for path, words in edits.items()},
        remarks=list(remarks),
    )


def _hand_edits(rule: Rule, now: Whereabouts) -> dict[str, str]:
    if not now.lines and now.holds:
        return {}
    edits = {}
    for file in files_now(rule, list(now.lines)):
        line = now.lines.get(Path(file.path))
        if not line:
            edits[file.path] = ""
        elif not written_wording(rule, line):
            edits[file.path] = line.words
    return edits


def _about_edits(edits: dict[str, str], now: Whereabouts) -> list[str]:
    if now.absence and now.absence.kind == "commented out":
        return [f"Commented out in {now.absence.path}."]
    remarks = []
    for path, words in edits.items():
        if words:
            remarks.append(f"Reworded by hand in {path}.")
        else:
            remarks.append(f"No longer in {path}." if now.holds else f"Deleted by hand from {path}.")
    return remarks


def _about_lines(rule: Rule, now: Whereabouts) -> list[str]:
    approve = f"`extractor rules approve {rule.id}`"
    remarks = []
    if rule.from_repository:
        remarks.append("It came with the repository, and holds while its line is there.")
    if not rule.files and not now.lines:
        remarks.append("No file of ours has it, so the hook gives it at each session's start.")
    if now.holds and now.absence:
        where = f" on the branch {now.absence.branch}" if now.absence.branch else ""
        remarks.append(
            f"Its line is missing from {now.absence.path}{where}, so the hook gives it. {approve} writes it."
        )
    if is_outdated(rule, now):
        remarks.append(f"Its line lacks its present wording or guard. {approve} updates it.")
    if now.holds:
        remarks += [f"It has ended in {checkout}." for checkout in rule.ended_in]
    return remarks

"""A rule as it is now: its wording in its files, its effect, and what its guard has stopped."""

from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from extractor.notes.editor import Editor
from extractor.rules.effect import Effect, Reach
from extractor.rules.files import as_it_stands, hand_edits
from extractor.rules.guards import stops
from extractor.rules.wording import as_flag
from extractor.store.database import Db
from extractor.store.rules import Rule
from extractor.transcript.projects import Projects
from extractor.transcript.redaction import redact
from extractor.transcript.reminders import Reminder
from extractor.transcript.text import counted


class Standing(Struct):
    status: str  # "approved", or "deleted" when it is in none of its files.
    text: str
    effect: Effect
    stopped: int  # Commands, by its guard.
    hand_edits: dict[str, str]
    remarks: list[str]  # The edits and the guard, for a person.


def standing_of(db: Db, projects: Projects, state: Path, rule: Rule, tellings: Sequence[Reminder]) -> Standing:
    edits = {redact(path): redact(words) for path, words in hand_edits(Editor(), rule).items()}
    text, stopped = as_it_stands(Editor(), rule), stops(state, rule.id).get(rule.id, 0)
    effect = Reach(db, projects, rule).effect(tellings)
    if not text:  # When that happened is not known, so nothing since says whether it worked.
        effect = replace(effect, verdict="deleted", words="No agent has it now.")
    remarks = [f"{'Reworded by hand in' if words else 'Deleted by hand from'} {path}." for path, words in edits.items()]
    if rule.guard:
        remarks.append(f"Its guard, {as_flag(rule.guard)}, {'has ' * bool(text)}stopped {counted(stopped, 'command')}.")
    return Standing("approved" if text else "deleted", redact(text or rule.text), effect, stopped, edits, remarks)

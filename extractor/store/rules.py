"""Rules. Each has the id of its lesson, which need not have a reminder."""

from typing import Literal

import msgspec
from msgspec import Struct

from extractor.store.database import Db, encoded
from extractor.store.guards import Guard

EVERYWHERE = ""
LINE_IS_BACK = "line is back"
"""In `Rule.announced`: the user knows that this retired rule still has a line."""

AbsenceKind = Literal["missing", "deleted", "commented out"]


class RuleFile(Struct, omit_defaults=True):
    """A file that has a rule's line, and what we need to know to take the line out without a trace."""

    path: str
    made_file: bool = False
    made_heading: bool = False
    users_words: str = ""  # If the line was the user's before it became a rule: what it said.


class Change(Struct, omit_defaults=True):
    """One step in a rule's history. A rule that came with a repository is "gone" when its line is."""

    time: float
    what: Literal["approved", "edited", "undone", "replaced", "gone"]
    text: str  # The wording at that time.
    guard: str | None = None  # The guard as it was written on the line. None if the line does not carry the guard.


class Absence(Struct, omit_defaults=True):
    """Why a rule's line is not there. A rule that is only "missing" still holds; the other kinds end it."""

    kind: AbsenceKind
    path: str  # The file that lacks it.
    time: float  # When that was first noticed.
    branch: str = ""
    commit: str = ""  # The one that deleted it, if the deletion is committed.

    @property
    def ends_rule(self) -> bool:
        return self.kind != "missing"


class Rule(Struct, omit_defaults=True):
    id: str
    text: str
    project: str  # Its project's identity, or EVERYWHERE.
    approved: float
    agents: dict[str, float] = {}  # Those that it reaches, and since when.
    only_for: list[str] = []  # The agents that the owner named, if any. The hook gives it to no others.
    files: list[RuleFile] = []  # Empty if only the hook gives it.
    guard: Guard | None = None
    history: list[Change] = []
    retired: float | None = None
    checkout: str = ""  # The one that its line was put in, since a project may have several.
    from_repository: bool = False  # The user did not approve it here, so it holds only where its line is.
    absence: Absence | None = None  # As the last run found it.
    ended_in: list[str] = []  # Other checkouts, in which its line was deleted.
    ended_on: list[str] = []  # Branches on which its line was deleted, while others may still have it.
    seen_on: str = ""  # The branch on which a run last saw its line.
    restored_guards: list[str] = []  # Earlier guards that a commit has put back on its line, as a revert does.
    announced: list[str] = []  # Keys for the news of its line that has been told, so that none is told twice.

    @property
    def was_taken_back(self) -> bool:
        """Whether the user retired it. Then it does not hold even where its line is."""
        return self.retired is not None and self.history[-1].what != "gone"

    @property
    def guard_text(self) -> str:
        """Its guard as its line carries it, or "" if it has none."""
        return self.guard.text if self.guard else ""

    @property
    def outdated_guards(self) -> list[str]:
        """The guards that its line had before we last wrote it, and may still have on another branch."""
        written = [change.guard for change in self.history if change.what in ("approved", "edited")]
        latest = written[-1] if written else None
        return sorted({guard or "" for guard in written or [None]} - {latest, *self.restored_guards})


def every(db: Db) -> dict[str, Rule]:
    """Return all rules by id, retired ones too."""
    rows = db.execute("SELECT id, record FROM rules ORDER BY id")
    return {id: msgspec.json.decode(record, type=Rule) for id, record in rows}


def active(db: Db) -> list[Rule]:
    """Return the rules that are not retired, oldest first."""
    return sorted((rule for rule in every(db).values() if rule.retired is None), key=lambda rule: rule.approved)


def save(db: Db, rule: Rule) -> None:
    db.execute("REPLACE INTO rules VALUES (?, ?)", (rule.id, encoded(rule)))

"""Rules. One has the id of its lesson, which need have no reminder."""

from typing import Literal

import msgspec
from msgspec import Struct

from extractor.store.database import Db, encoded
from extractor.store.guards import Guard

EVERYWHERE = ""


class RuleFile(Struct, omit_defaults=True):
    """Where a rule was written, and what else we had to make for it."""

    path: str
    line: str
    made_file: bool = False
    made_heading: bool = False


class Change(Struct):
    time: float
    what: Literal["approved", "edited", "undone", "replaced"]
    text: str  # The wording at that time.


class Rule(Struct, omit_defaults=True):
    id: str
    text: str
    project: str  # Its project's identity, or EVERYWHERE.
    approved: float
    agents: dict[str, float] = {}  # Those that it reaches, and since when.
    only_for: list[str] = []  # The agents that the owner named, if any. The hook gives it to no others.
    files: list[RuleFile] = []
    guard: Guard | None = None
    history: list[Change] = []
    retired: float | None = None


def every(db: Db) -> dict[str, Rule]:
    """Retired ones too."""
    return {id: msgspec.json.decode(record, type=Rule) for id, record in db.execute("SELECT * FROM rules ORDER BY id")}


def active(db: Db) -> list[Rule]:
    """Oldest first."""
    return sorted((rule for rule in every(db).values() if rule.retired is None), key=lambda rule: rule.approved)


def save(db: Db, rule: Rule) -> None:
    db.execute("REPLACE INTO rules VALUES (?, ?)", (rule.id, encoded(rule)))

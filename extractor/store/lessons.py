"""The table of lessons. Rejections are kept in a table of their own, so that no run can overwrite one."""

from collections.abc import Collection, Iterable
from typing import Final, Literal

import msgspec
from msgspec import Struct, field
from msgspec.structs import asdict

from extractor.store.database import Db, encoded
from extractor.store.guards import Guard
from extractor.transcript.turns import digest

State = Literal["open", "proposed", "stated"]
"""A lesson is held back while it is `open`."""

IN_INSTRUCTIONS: Final = "stated"
"""The state of a lesson that the agents' instructions hold already."""


class Shown(Struct, frozen=True):
    """The words and the scope of a lesson, as the user last saw them."""

    text: str
    project: str  # A project's identity, or EVERYWHERE.


class MatchedSentence(Struct, frozen=True):
    """A sentence in an instruction file that, by a model's reading, says the same as a lesson or the opposite."""

    key: str  # A digest of its words, which finds it again wherever it moves.
    is_opposite: bool = False


class SuggestedGuard(Struct, frozen=True):
    """A guard that a model suggested, with what a replay of past sessions showed at the time."""

    guard: Guard
    preceded: int  # The tellings before which it would have stopped the agent,
    tellings: int  # out of those whose sessions were replayed.
    idle_stops: int  # Its stops in sessions where the lesson did not come up,
    other_sessions: int  # and how many such sessions were replayed.

    def counts(self) -> dict[str, int]:
        return {name: count for name, count in asdict(self).items() if name != "guard"}


class LessonRecord(Struct, omit_defaults=True):
    """What is stored of a lesson. All else about it is worked out from its reminders."""

    id: str
    project: str  # The identity of the project in which it first came up.
    merged_into: str = ""
    contrary: list[str] = []  # The ids of the lessons that cannot be followed together with it.

    # What a model made of it.
    text: str = ""  # For a rule that the user added, their wording. While it is empty, the reminders word it.
    is_one_off: bool = field(default=False, name="is_passing")  # It would be no help in a later task.
    is_local: bool = False  # It makes sense in one project only.
    is_vetted: bool = False  # Its wording has been held against what the human said.
    awaits_model: bool = False  # It would be proposed, but a model has yet to check it.
    got_no_verdict: bool = False  # The model's last answer passed over it, when it was to be vetted.
    failed_checks: int = 0  # Runs in a row in which the model failed to compare it with the instruction files.
    matches: list[MatchedSentence] = []
    suggestion: SuggestedGuard | None = None

    # What the runs have done about it.
    state: State = "open"
    lines: dict[str, str] = {}  # By note: the Lesson Candidate that we wrote there.
    folder: str = ""  # The folder whose pending-rules.md is to list it.
    was_proposed_here: bool = field(default=False, name="was_staged")  # And not only by another machine.
    listed_in: str = ""  # The pending-rules.md that got it. If it is missing there, the user deleted it.
    told_until: float = 0.0  # Reminders up to this time are no news.
    written_since: dict[str, float] = {}  # By a sentence's key: since when the instructions are known to have it.

    # What the user has seen of it, and done to it.
    shown: Shown | None = None
    own_text: str = ""  # Their rewording in pending-rules.md.
    was_undone: bool = False  # Then only they can make it a rule again.


_decode = msgspec.json.Decoder(LessonRecord).decode
_UNDECIDED = (
    "id NOT IN (SELECT lesson FROM rejections)"
    " AND id NOT IN (SELECT id FROM rules WHERE json_extract(record, '$.retired') IS NULL)"
)


def _select(db: Db, where: str, *values: object) -> list[LessonRecord]:
    rows = db.execute(f"SELECT record FROM lessons WHERE {where} ORDER BY id", values)
    return [_decode(record) for (record,) in rows]


def every(db: Db) -> list[LessonRecord]:
    """Return all lessons but those that were merged into another."""
    return _select(db, "json_extract(record, '$.merged_into') IS NULL")


def with_ids(db: Db, ids: Iterable[str]) -> list[LessonRecord]:
    return _select(db, "id IN (SELECT value FROM json_each(?))", encoded(list(ids)))


def starting_with(db: Db, prefix: str) -> list[LessonRecord]:
    return _select(db, "id >= ?1 AND id < ?1 || '~'", prefix)


def changed(db: Db) -> list[LessonRecord]:
    """Return the lessons that a run has yet to look at: they gained or lost a reminder, or wait for a model."""
    return _select(db, "changed")


def in_note(db: Db, note: str) -> list[LessonRecord]:
    """Return the lessons whose Lesson Candidate we wrote into this note."""
    return _select(db, "? IN (SELECT key FROM json_each(record, '$.lines'))", note)


def proposed(db: Db) -> list[LessonRecord]:
    """Return the proposals that the user has neither approved nor rejected."""
    return _select(db, f"state = 'proposed' AND {_UNDECIDED}")


def proposals_waiting(db: Db) -> int:
    return len(proposed(db))


def create(db: Db, seed: str, project: str, text: str = "") -> LessonRecord:
    """Store a new lesson. Its id comes from `seed`, so that a rebuilt store finds its markers in the notes again."""
    id = digest("candidate", seed)
    while with_ids(db, [id, id[:8]]):
        id = digest(id)
    record = LessonRecord(id[:8], project, text=text)
    save(db, record)
    return record


def save(db: Db, record: LessonRecord, *, changed: bool = True) -> None:
    """Store a lesson. With `changed`, the next run looks at it again."""
    db.execute("REPLACE INTO lessons VALUES (?, ?, ?, ?)", (record.id, record.state, changed, encoded(record)))


def set_shown(db: Db, id: str, shown: Shown) -> None:
    _set_field(db, id, "shown", shown)


def set_listed_in(db: Db, path: str, ids: Collection[str]) -> None:
    """Record that these lessons, and no others, have been put in the `pending-rules.md` at `path`."""
    before = {record.id for record in _select(db, "json_extract(record, '$.listed_in') = ?", path)}
    for id in before.symmetric_difference(ids):
        _set_field(db, id, "listed_in", path if id in ids else "")


def _set_field(db: Db, id: str, name: str, value: object) -> None:
    """Change one field, and leave the others to a run that may be at work on them."""
    query = "UPDATE lessons SET record = json_set(record, ?, json(?)) WHERE id = ?"
    db.execute(query, (f"$.{name}", encoded(value), id))


def rejected(db: Db) -> set[str]:
    """Return the ids of the lessons that the user has turned down."""
    return {id for (id,) in db.execute("SELECT lesson FROM rejections")}


def set_rejected(db: Db, id: str, is_rejected: bool) -> None:
    if is_rejected:
        db.execute("REPLACE INTO rejections VALUES (?)", (id,))
    else:
        db.execute("DELETE FROM rejections WHERE lesson = ?", (id,))

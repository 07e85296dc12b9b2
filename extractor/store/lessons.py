"""Lessons, as runs leave them. The user's decisions are kept apart, so that no run can overwrite one."""

from collections.abc import Iterable
from typing import Final, Literal

import msgspec
from msgspec import Struct

from extractor.store.database import Db, encoded
from extractor.transcript.turns import digest

State = Literal["open", "proposed", "stated"]
"""A lesson is held back while it is `open`."""

IN_INSTRUCTIONS: Final = "stated"
"""The state of a lesson that the agents' instructions hold already."""


class LessonRecord(Struct, omit_defaults=True):
    id: str
    project: str  # The identity of the project in which it first came up.
    text: str = ""  # A model's wording, or the owner's. Otherwise its reminders word it.
    is_one_off: bool = msgspec.field(default=False, name="is_passing")  # No help in a later task.
    is_local: bool = False  # A model found that it makes sense in one project only.
    contrary: list[str] = []  # Lessons that cannot be followed together with it.
    merged_into: str = ""
    state: State = "open"
    folder: str = ""  # The one whose pending-rules.md lists it.
    was_staged: bool = False  # We have listed it there. Otherwise, if it is listed, another machine did that.
    lines: dict[str, str] = {}  # By note: the Lesson Candidate that we wrote there.
    told_until: float = 0.0  # Reminders up to here are no news.
    was_undone: bool = False  # Then only the user makes it a rule again.


_decode = msgspec.json.Decoder(LessonRecord).decode
_UNDECIDED = (
    "id NOT IN (SELECT lesson FROM rejections)"
    " AND id NOT IN (SELECT id FROM rules WHERE json_extract(record, '$.retired') IS NULL)"
)


def _select(db: Db, where: str, *values: object) -> list[LessonRecord]:
    return [
        _decode(record) for (record,) in db.execute(f"SELECT record FROM lessons WHERE {where} ORDER BY id", values)
    ]


def every(db: Db) -> list[LessonRecord]:
    return _select(db, "json_extract(record, '$.merged_into') IS NULL")


def with_ids(db: Db, ids: Iterable[str]) -> list[LessonRecord]:
    return _select(db, "id IN (SELECT value FROM json_each(?))", encoded(list(ids)))


def starting_with(db: Db, prefix: str) -> list[LessonRecord]:
    return _select(db, "id >= ?1 AND id < ?1 || '~'", prefix)


def changed(db: Db) -> list[LessonRecord]:
    """Those that have gained or lost a reminder since they were last staged."""
    return _select(db, "changed")


def in_note(db: Db, note: str) -> list[LessonRecord]:
    return _select(db, "? IN (SELECT key FROM json_each(record, '$.lines'))", note)


def proposed(db: Db) -> list[LessonRecord]:
    return _select(db, f"state = 'proposed' AND {_UNDECIDED}")


def proposals_waiting(db: Db) -> int:
    return len(proposed(db))


def create(db: Db, seed: str, project: str, text: str = "") -> LessonRecord:
    """A new lesson. Its id comes from its first reminder's, so a rebuilt store finds its markers again."""
    id = digest("candidate", seed)
    while with_ids(db, [id]) or with_ids(db, [id[:8]]):
        id = digest(id)
    save(db, record := LessonRecord(id[:8], project, text))
    return record


def save(db: Db, record: LessonRecord, *, changed: bool = True) -> None:
    db.execute("REPLACE INTO lessons VALUES (?, ?, ?, ?)", (record.id, record.state, changed, encoded(record)))


def rejected(db: Db) -> set[str]:
    return {id for (id,) in db.execute("SELECT lesson FROM rejections")}


def set_rejected(db: Db, id: str, is_rejected: bool) -> None:
    db.execute(
        "REPLACE INTO rejections VALUES (?)" if is_rejected else "DELETE FROM rejections WHERE lesson = ?", (id,)
    )

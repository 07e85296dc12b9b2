"""Learnings, and the turns that have been learned from."""

from collections.abc import Iterable

import msgspec
from msgspec import Struct

from extractor.store.database import Db, encoded
from extractor.transcript.incidents import LearningType


class Learning(Struct):
    """An observation and its generalisation, drawn from one episode."""

    id: str
    type: LearningType
    observation: str
    generalisation: str
    project: str
    agent: str
    session: str
    path: str
    topic: str
    turns: tuple[int, int]
    lines: tuple[int, int]
    time: float
    model: str


def add(db: Db, learning: Learning) -> bool:
    """Store a learning, and return whether it was new."""
    row = (learning.id, learning.time, learning.project.casefold(), learning.type, encoded(learning))
    query = "INSERT OR IGNORE INTO learnings (id, time, project, type, record) VALUES (?, ?, ?, ?, ?)"
    return bool(db.execute(query, row).rowcount)


def newest_first(db: Db) -> list[Learning]:
    rows = db.execute("SELECT record FROM learnings ORDER BY time DESC, number")
    return [msgspec.json.decode(record, type=Learning) for (record,) in rows]


def learned(db: Db, turns: Iterable[str]) -> set[str]:
    """Return those of the `turns`' keys that a model has drawn learnings from."""
    query = "SELECT key FROM learned_turns WHERE key IN (SELECT value FROM json_each(?))"
    return {key for (key,) in db.execute(query, (encoded(list(turns)),))}


def mark_learned(db: Db, turns: Iterable[str], session: str) -> None:
    db.executemany("INSERT OR IGNORE INTO learned_turns VALUES (?, ?)", [(key, session) for key in turns])

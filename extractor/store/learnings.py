"""Learnings, their search index, and the turns that have been learned from."""

from collections.abc import Iterable

import msgspec
from msgspec import Struct

from extractor.store.database import Db, encoded
from extractor.transcript.incidents import LearningType
from extractor.wording.words import terms


class Learning(Struct):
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
    """Whether it was new."""
    row = (learning.id, learning.time, learning.project.casefold(), learning.type, encoded(learning))
    query = "INSERT OR IGNORE INTO learnings (id, time, project, type, record) VALUES (?, ?, ?, ?, ?)"
    return bool(db.execute(query, row).rowcount)


def search(db: Db, text: str = "", project: str = "", type: str = "") -> list[Learning]:
    """The newest first. Every word of `text` must be there, in some form; no word is an operator."""
    where, values = ["?1 IN ('', project) AND ?2 IN ('', type)"], [project.casefold(), type]
    if text.strip():
        _index(db)
        where.append("number IN (SELECT rowid FROM learnings_text(?3))")
        values.append(" ".join(f'"{term}"*' for term in terms(text)) or '""')
    rows = db.execute(f"SELECT record FROM learnings WHERE {' AND '.join(where)} ORDER BY time DESC, number", values)
    return [msgspec.json.decode(record, type=Learning) for (record,) in rows]


def _index(db: Db) -> None:
    """Our own terms go in, because SQLite's cannot split Chinese or Japanese."""
    query = "SELECT number, record FROM learnings WHERE number NOT IN (SELECT rowid FROM learnings_text)"
    for number, record in db.execute(query).fetchall():
        one = msgspec.json.decode(record, type=Learning)
        words = " ".join(terms(f"{one.observation} {one.generalisation} {one.topic} {one.project}"))
        db.execute("INSERT INTO learnings_text (rowid, words) VALUES (?, ?)", (number, words))


def learned(db: Db, turns: Iterable[str]) -> set[str]:
    query = "SELECT key FROM learned_turns WHERE key IN (SELECT value FROM json_each(?))"
    return {key for (key,) in db.execute(query, (encoded(list(turns)),))}


def mark_learned(db: Db, turns: Iterable[str], session: str) -> None:
    db.executemany("INSERT OR IGNORE INTO learned_turns VALUES (?, ?)", [(key, session) for key in turns])

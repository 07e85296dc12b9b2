"""Exchanges that wait for a model, condensed and redacted, so that they outlast their logs."""

import msgspec

from extractor.store.database import Db, encoded
from extractor.transcript.turns import Question

PASSED = 6
"""The strikes at which an exchange is given up on. Its row stays as the record of that."""


def add(db: Db, question: Question) -> None:
    session = question.exchange.session
    db.execute(
        "INSERT INTO waiting (exchange, session, time, record) VALUES (?, ?, ?, ?)"
        " ON CONFLICT DO UPDATE SET record = excluded.record, session = excluded.session WHERE strikes < ?",
        (question.key, f"{session.path}#{session.id}", question.exchange.human.time, encoded(question), PASSED),
    )


def sessions(db: Db) -> list[str]:
    """The newest first: today's mistakes matter more than a backfill, and the day's money may not reach both."""
    query = "SELECT session FROM waiting WHERE strikes < ? GROUP BY 1 ORDER BY max(strikes), max(time) DESC, 1"
    return [session for (session,) in db.execute(query, (PASSED,))]


def of_session(db: Db, session: str) -> list[tuple[Question, int]]:
    """Its questions in order, each with its strikes."""
    query = "SELECT record, strikes FROM waiting WHERE session = ? AND strikes < ? ORDER BY time, rowid"
    return [(msgspec.json.decode(row[0], type=Question), row[1]) for row in db.execute(query, (session, PASSED))]


def remove(db: Db, questions: list[Question]) -> None:
    db.executemany("DELETE FROM waiting WHERE exchange = ?", [(question.key,) for question in questions])


def strike(db: Db, questions: list[Question], strikes: int, reason: str) -> None:
    rows = [(strikes, reason, question.key) for question in questions]
    db.executemany("UPDATE waiting SET strikes = strikes + ?, reason = ? WHERE exchange = ?", rows)
    db.execute("UPDATE waiting SET record = '{}' WHERE strikes >= ?", (PASSED,))


def holds(db: Db, exchange: str) -> bool:
    return bool(db.execute("SELECT 1 FROM waiting WHERE exchange = ? AND strikes < ?", (exchange, PASSED)).fetchone())


def count(db: Db) -> int:
    return int(db.execute("SELECT count(*) FROM waiting WHERE strikes < ?", (PASSED,)).fetchone()[0])


def passed(db: Db) -> dict[str, int]:
    """How many exchanges were given up on, by reason."""
    return dict(db.execute("SELECT reason, count(*) FROM waiting WHERE strikes >= ? GROUP BY 1", (PASSED,)))

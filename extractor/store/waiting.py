"""Exchanges that wait for a model. They are kept condensed and redacted, so that they outlast their logs."""

from typing import NamedTuple

import msgspec

from extractor.store.database import Db, encoded
from extractor.transcript.turns import Question

GIVEN_UP = 6
"""After this many failures an exchange is not asked about again. Its row stays, emptied, as the record of that."""


class Waiting(NamedTuple):
    question: Question
    failures: int  # Stored as `strikes`.


def add(db: Db, question: Question) -> None:
    """Queue an exchange. If it waits already, its text is brought up to date and its failures stay."""
    session = question.exchange.session
    db.execute(
        "INSERT INTO waiting (exchange, session, time, record) VALUES (?, ?, ?, ?)"
        " ON CONFLICT DO UPDATE SET record = excluded.record, session = excluded.session WHERE strikes < ?",
        (question.key, f"{session.path}#{session.id}", question.exchange.human.time, encoded(question), GIVEN_UP),
    )


def sessions(db: Db) -> list[str]:
    """List the sessions with a waiting exchange: those that never failed first, and of those the newest.

    Today's mistakes matter more than a backfill, and the day's allowance may not reach both.
    """
    query = "SELECT session FROM waiting WHERE strikes < ? GROUP BY 1 ORDER BY max(strikes), max(time) DESC, 1"
    return [session for (session,) in db.execute(query, (GIVEN_UP,))]


def of_session(db: Db, session: str) -> list[Waiting]:
    """List a session's waiting exchanges in order."""
    query = "SELECT record, strikes FROM waiting WHERE session = ? AND strikes < ? ORDER BY time, rowid"
    rows = db.execute(query, (session, GIVEN_UP))
    return [Waiting(msgspec.json.decode(record, type=Question), failures) for record, failures in rows]


def backfilled_between(db: Db, start: float, end: float) -> set[str]:
    """Return the keys of the waiting exchanges that a backfill read in this span, and that have not failed."""
    read_at = "json_extract(record, '$.backfilled')"
    query = f"SELECT exchange FROM waiting WHERE strikes = 0 AND {read_at} > ? AND {read_at} < ?"
    return {key for (key,) in db.execute(query, (start, end))}


def remove(db: Db, questions: list[Question]) -> None:
    db.executemany("DELETE FROM waiting WHERE exchange = ?", [(question.key,) for question in questions])


def add_failures(db: Db, questions: list[Question], failures: int, reason: str, at_most: int = GIVEN_UP) -> None:
    """Count a bad answer against these exchanges, without raising any of them past `at_most`."""
    db.executemany(
        "UPDATE waiting SET strikes = max(strikes, min(strikes + ?, ?)), reason = ? WHERE exchange = ?",
        [(failures, at_most, reason, question.key) for question in questions],
    )
    db.execute("UPDATE waiting SET record = '{}' WHERE strikes >= ?", (GIVEN_UP,))


def holds(db: Db, exchange: str) -> bool:
    """Return whether the exchange with this key waits."""
    query = "SELECT 1 FROM waiting WHERE exchange = ? AND strikes < ?"
    return bool(db.execute(query, (exchange, GIVEN_UP)).fetchone())


def count(db: Db) -> int:
    return int(db.execute("SELECT count(*) FROM waiting WHERE strikes < ?", (GIVEN_UP,)).fetchone()[0])


def given_up(db: Db) -> dict[str, int]:
    """Count the exchanges that were given up on, by reason."""
    return dict(db.execute("SELECT reason, count(*) FROM waiting WHERE strikes >= ? GROUP BY 1", (GIVEN_UP,)))

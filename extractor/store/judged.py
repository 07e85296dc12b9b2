"""How each model judged its latest exchanges, beside what the offline judge made of them. No text is kept here."""

from collections.abc import Iterable
from typing import NamedTuple

from extractor.store.database import Db

KEPT = 400


class Judged(NamedTuple):
    """One exchange that a model was asked about."""

    exchange: str
    time: float  # When it was asked.
    offline: str  # As in `Question.offline`.
    opens_session: bool
    is_flagged: bool  # The model was sure of a mistake in it.
    answer: str  # The same for all the exchanges of one request.
    fault: str  # Why that answer was unsound, or "".


def add(db: Db, model: str, rows: Iterable[Judged]) -> None:
    """Add these rows in place of any for the same exchanges, and forget all but the latest."""
    db.executemany("REPLACE INTO judged VALUES (?, ?, ?, ?, ?, ?, ?, ?)", [(model, *row) for row in rows])
    db.execute(
        "DELETE FROM judged WHERE rowid IN (SELECT rowid FROM judged WHERE model = ? ORDER BY rowid DESC"
        " LIMIT -1 OFFSET ?)",
        (model, KEPT),
    )


def latest(db: Db, model: str) -> list[Judged]:
    """Return the model's rows, oldest first."""
    rows = db.execute("SELECT * FROM judged WHERE model = ? ORDER BY rowid", (model,))
    return [Judged(*row[1:]) for row in rows]

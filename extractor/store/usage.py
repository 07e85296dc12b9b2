"""How much the agents were used, and when the extractor ran. No text is kept here."""

from typing import NamedTuple

from extractor.store.database import Db
from extractor.transcript.exchanges import Exchange


class Usage(NamedTuple):
    day: str
    project: str
    agent: str
    exchanges: int


class PastRun(NamedTuple):
    time: float
    complete: bool  # It ended with no warning.
    turns: int


def count_exchange(db: Db, exchange: Exchange, day: str) -> None:
    """Count an exchange once, however many copies of it there are."""
    human, session = exchange.human, exchange.session
    row = (human.key, human.alias or None, human.time, day, session.project, session.agent)
    db.execute("INSERT OR IGNORE INTO exchanges VALUES (?, ?, ?, ?, ?, ?)", row)


def key_known_as(db: Db, alias: str) -> str | None:
    """The key of the first copy that was read of the turn with this alias."""
    row = db.execute("SELECT key FROM exchanges WHERE alias = ? ORDER BY rowid LIMIT 1", (alias,)).fetchone()
    return row[0] if row else None


def exchanges_between(db: Db, project: str, start: float, end: float) -> int:
    query = "SELECT count(*) FROM exchanges WHERE project = ? AND time >= ? AND time < ?"
    return int(db.execute(query, (project, start, end)).fetchone()[0])


def by_day(db: Db, since: float = 0.0) -> list[Usage]:
    query = "SELECT day, project, agent, count(*) FROM exchanges WHERE time >= ? GROUP BY 1, 2, 3 ORDER BY 1, 2, 3"
    return [Usage(*row) for row in db.execute(query, (since,))]


def add_run(db: Db, run: PastRun) -> None:
    db.execute("INSERT INTO runs VALUES (?, ?, ?)", run)


def runs(db: Db, since: float = 0.0) -> list[PastRun]:
    """The runs that finished. A run that failed leaves a gap."""
    rows = db.execute("SELECT * FROM runs WHERE time >= ? ORDER BY time", (since,))
    return [PastRun(time, bool(complete), turns) for time, complete, turns in rows]

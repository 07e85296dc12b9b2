"""How much the agents were used, and when the extractor ran. No text is kept here."""

import time
from collections.abc import Iterable
from typing import NamedTuple

from extractor.store.database import Db, encoded
from extractor.transcript.turns import Session


class Counted(NamedTuple):
    """One exchange."""

    key: str
    alias: str
    time: float
    day: str


class Sitting(NamedTuple):
    """One session on one day."""

    session: str  # Empty in the oldest stores.
    day: str
    exchanges: int


class Usage(NamedTuple):
    """One agent in one project on one day."""

    day: str
    project: str  # Its identity.
    agent: str
    exchanges: int


class PastRun(NamedTuple):
    time: float
    complete: bool  # It ended with no warning.
    turns: int


def count(db: Db, session: Session, exchanges: Iterable[Counted]) -> None:
    """Count each exchange once, however many copies of it there are."""
    db.executemany(
        "INSERT INTO exchanges VALUES (?, nullif(?, ''), ?, ?, ?, ?, ?, ?)"
        " ON CONFLICT DO UPDATE SET identity = excluded.identity, session = excluded.session WHERE session = ''",
        [(*exchange, session.project, session.agent, session.identity, session.id) for exchange in exchanges],
    )


def key_known_as(db: Db, alias: str) -> str | None:
    """Return the key of the first copy that was read of the turn with this alias."""
    row = db.execute("SELECT key FROM exchanges WHERE alias = ? ORDER BY rowid LIMIT 1", (alias,)).fetchone()
    return row[0] if row else None


def agents_by_project(db: Db) -> list[tuple[str, str]]:
    """List each project's identity, with each agent that was used in it."""
    return db.execute("SELECT DISTINCT identity, agent FROM exchanges").fetchall()


def identities(db: Db) -> list[str]:
    """List the identities of the projects that agents were used in."""
    return [identity for (identity,) in db.execute("SELECT DISTINCT identity FROM exchanges")]


def sittings(db: Db, projects: list[str], agent: str, start: float, end: float) -> list[Sitting]:
    """Count the exchanges that `agent` had in these projects between two times, by session and day."""
    query = (
        "SELECT session, day, count(*) FROM exchanges WHERE identity IN (SELECT value FROM json_each(?))"
        " AND agent = ? AND time >= ? AND time < ? GROUP BY session, day"
    )
    return [Sitting(*row) for row in db.execute(query, (encoded(projects), agent, start, end))]


def by_day(db: Db, since: float = 0.0) -> list[Usage]:
    """Count the exchanges by day, project and agent."""
    query = "SELECT day, identity, agent, count(*) FROM exchanges WHERE time >= ? GROUP BY 1, 2, 3 ORDER BY 1, 2, 3"
    return [Usage(*row) for row in db.execute(query, (since,))]


def latest_logs(db: Db, projects: Iterable[str], count: int) -> list[tuple[str, str]]:
    """Return the logs of these projects' latest sessions, each as its path and its session in a database."""
    latest = (
        "SELECT session, max(time) AS time FROM exchanges WHERE identity IN (SELECT value FROM json_each(?))"
        " GROUP BY session ORDER BY time DESC LIMIT ?"
    )
    query = (
        f"SELECT path, cursors.session FROM cursors JOIN ({latest}) AS latest"
        " ON latest.session = json_extract(record, '$.tail[#-1].session.id') ORDER BY latest.time DESC"
    )
    return db.execute(query, (encoded(list(projects)), count)).fetchall()


def add_run(db: Db, run: PastRun) -> None:
    db.execute("INSERT INTO runs VALUES (?, ?, ?)", run)


def runs(db: Db) -> list[PastRun]:
    """List the runs that finished, but for any whose clock was ahead. A run that failed leaves a gap."""
    rows = db.execute("SELECT * FROM runs WHERE time <= ? ORDER BY time", (time.time(),))
    return [PastRun(moment, bool(complete), turns) for moment, complete, turns in rows]

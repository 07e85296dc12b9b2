"""News: what was written and has not been told yet. Rows that belong to a channel are its outbox."""

from typing import Literal

import msgspec
from msgspec import Struct

from extractor.store.database import Db, encoded
from extractor.transcript.turns import Session

UNROUTED = ""

Kind = Literal[
    "entry",
    "candidate",
    "postmortem",
    "proposal",
    "rule",
    "relapse",
    "ignored",
    "hook",
    "ended",
    "missing",
    "changed",
    "digest",
]


class News(Struct, omit_defaults=True):
    """One thing to announce."""

    kind: Kind
    text: str  # Redacted, plain and not yet escaped.
    path: str = ""  # The file that it went into.
    project: str = ""
    folder: str = ""
    root: str = ""
    lesson: str = ""  # The id of the lesson that it is about.
    times: int = 0  # How often that lesson was told.
    finding: str = ""  # The id of the mistake that it is about.

    @classmethod
    def of(
        cls, session: Session, kind: Kind, text: str, path: str, lesson: str = "", times: int = 0, finding: str = ""
    ) -> "News":
        """Make an item about the project of `session`, so that it can be held back if that project is private."""
        return cls(kind, text, path, session.project, session.folder, session.root, lesson, times, finding)


class ChannelMark(Struct):
    """How stores of the formats 1 and 2 recorded a webhook that is to be left alone."""

    address: str  # A digest of the webhook's URL. A new URL starts afresh.
    dead: str = ""  # Why nothing more is sent to it.
    retry_at: float = 0.0


def add(db: Db, item: News, channel: str = UNROUTED) -> None:
    """Add an item to announce. It is committed with the caller's own work, so it is neither lost nor told twice."""
    db.execute("INSERT INTO news (channel, record) VALUES (?, ?)", (channel, encoded(item)))


def withdraw(db: Db, id: str) -> None:
    """Drop what has not yet been told about the mistake or lesson with this id, in every channel."""
    query = "DELETE FROM news WHERE ? IN (json_extract(record, '$.finding'), json_extract(record, '$.lesson'))"
    db.execute(query, (id,))


def waiting_for(db: Db, channel: str) -> list[News]:
    """Return a channel's outbox, or with UNROUTED the news that no channel has been given yet."""
    rows = db.execute("SELECT record FROM news WHERE channel = ? ORDER BY id", (channel,))
    return [msgspec.json.decode(record, type=News) for (record,) in rows]


def clear(db: Db, channel: str) -> None:
    db.execute("DELETE FROM news WHERE channel = ?", (channel,))


def take_channel_marks(db: Db) -> dict[str, ChannelMark]:
    """Remove and return the marks that an earlier release kept here, by channel. They now belong in `alerts.json`."""
    rows = db.execute("SELECT name, record FROM channels").fetchall()
    if rows:
        db.execute("DELETE FROM channels")
    marks = {name: msgspec.json.decode(record, type=ChannelMark) for name, record in rows}
    return {name: mark for name, mark in marks.items() if mark.retry_at}


def start_of_digest_week(db: Db, now: float) -> float:
    """Return the time of the last digest, or else of the first run. Times from a clock that was ahead do not count."""
    (last_digest,) = db.execute("SELECT max(time) FROM digests WHERE time <= ?", (now,)).fetchone()
    (first_run,) = db.execute("SELECT min(time) FROM runs WHERE time <= ?", (now,)).fetchone()
    return float(last_digest or first_run or now)


def record_digest(db: Db, time: float) -> None:
    db.execute("INSERT INTO digests VALUES (?)", (time,))

"""Reminders, and the lesson that each is filed under."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Literal

import msgspec

from extractor.store.database import Db, encoded
from extractor.transcript.incidents import Reminder

Filer = Literal["", "words", "model", "user"]
"""Who filed it, if anyone has. What was filed by its words is filed again once there is a model."""

_decode = msgspec.json.Decoder(Reminder).decode


def _select(db: Db, where: str, *values: object) -> list[tuple[Reminder, str]]:
    """Each with its lesson's id."""
    return [
        (_decode(row[0]), row[1]) for row in db.execute(f"SELECT record, lesson FROM reminders WHERE {where}", values)
    ]


def filed_by(db: Db, *filers: Filer) -> list[tuple[Reminder, str]]:
    """Oldest first. A lesson's id comes from its first reminder's, so of one turn's, the incident leads."""
    found = _select(db, "filer IN (SELECT value FROM json_each(?))", encoded(filers))
    return sorted(found, key=lambda row: (row[0].time, row[0].origin != "incident", row[0].id))


def of_exchange(db: Db, key: str) -> list[tuple[Reminder, str]]:
    return _select(db, "exchange = ?", key)


def latest_filed(db: Db, count: int) -> list[tuple[Reminder, str]]:
    return _select(db, "filer != '' ORDER BY time DESC, id LIMIT ?", count)


def by_lesson(db: Db, lessons: Iterable[str]) -> dict[str, list[Reminder]]:
    """Oldest first."""
    found = defaultdict(list)
    where = "lesson IN (SELECT value FROM json_each(?)) ORDER BY time, id"
    for reminder, lesson in _select(db, where, encoded(list(lessons))):
        found[lesson].append(reminder)
    return found


def lesson_of(db: Db, reminder: str) -> str:
    return next((lesson for _, lesson in _select(db, "id = ?", reminder)), "")


def add(db: Db, reminder: Reminder) -> None:
    """A known one stays where it is filed, unless it is an incident that now teaches something else."""
    row = (reminder.id, reminder.exchange, reminder.session.identity, reminder.time, encoded(reminder))
    known = _select(db, "id = ?", reminder.id)
    if known and (known[0][0] == reminder or reminder.origin != "incident"):  # Such as its copy in a fork.
        return
    touch(db, reminder.id)
    db.execute(
        "INSERT INTO reminders VALUES (?1, '', '', ?2, ?3, ?4, ?5) ON CONFLICT DO UPDATE SET record = ?5, project = ?3,"
        " filer = iif(filer = 'user' OR ?6 = coalesce(json_extract(record, '$.guidance'), ''), filer, '')",
        (*row, reminder.guidance),
    )


def file(db: Db, reminder: str, lesson: str, filer: Filer) -> None:
    touch(db, reminder)
    db.execute("UPDATE reminders SET lesson = ?, filer = ? WHERE id = ?", (lesson, filer, reminder))
    touch(db, reminder)


def move_all(db: Db, source: str, target: str) -> None:
    db.execute("UPDATE reminders SET lesson = ? WHERE lesson = ?", (target, source))
    db.execute("UPDATE lessons SET changed = 1 WHERE id IN (?, ?)", (source, target))


def remove(db: Db, reminder: str) -> None:
    touch(db, reminder)
    db.execute("DELETE FROM reminders WHERE id = ?", (reminder,))


def touch(db: Db, reminder: str) -> None:
    """Have its lesson looked at again."""
    db.execute("UPDATE lessons SET changed = 1 WHERE id = (SELECT lesson FROM reminders WHERE id = ?)", (reminder,))

"""The table of reminders, each with the lesson that it is filed under."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Literal

import msgspec

from extractor.store.database import Db, encoded
from extractor.transcript.incidents import Reminder

Filer = Literal["", "words", "model", "user"]
"""Who filed a reminder, if anyone has. One that was filed by its words is filed again once there is a model."""

_decode = msgspec.json.Decoder(Reminder).decode


def _select(db: Db, where: str, *values: object) -> list[tuple[Reminder, str]]:
    """Return the reminders that fit, each with its lesson's id."""
    rows = db.execute(f"SELECT record, lesson FROM reminders WHERE {where}", values)
    return [(_decode(record), lesson) for record, lesson in rows]


def filed_by(db: Db, *filers: Filer) -> list[Reminder]:
    """Return the reminders of these filers, oldest first.

    Of one turn's reminders the incident comes first, since a lesson takes its id from its first reminder.
    """
    found = [reminder for reminder, _ in _select(db, "filer IN (SELECT value FROM json_each(?))", encoded(filers))]
    return sorted(found, key=lambda reminder: (reminder.time, reminder.origin != "incident", reminder.id))


def of_exchange(db: Db, key: str) -> list[tuple[Reminder, str]]:
    """Return the reminders from one exchange, each with its lesson's id."""
    return _select(db, "exchange = ?", key)


def said_since(db: Db, since: float) -> list[tuple[Reminder, str]]:
    """Return the reminders from `since` on, oldest first, each with its lesson's id."""
    return _select(db, "time >= ? ORDER BY time, id", since)


def latest_filed(db: Db, count: int) -> list[tuple[Reminder, str]]:
    """Return the latest reminders that are filed, newest first, each with its lesson's id."""
    return _select(db, "filer != '' ORDER BY time DESC, id LIMIT ?", count)


def by_lesson(db: Db, lesson_ids: Iterable[str]) -> dict[str, list[Reminder]]:
    """Return the reminders of each of these lessons, oldest first."""
    found = defaultdict(list)
    where = "lesson IN (SELECT value FROM json_each(?)) ORDER BY time, id"
    for reminder, lesson_id in _select(db, where, encoded(list(lesson_ids))):
        found[lesson_id].append(reminder)
    return found


def lesson_of(db: Db, reminder_id: str) -> str:
    """Return the id of the lesson that a reminder is filed under, or "" if it is not."""
    row = db.execute("SELECT lesson FROM reminders WHERE id = ?", (reminder_id,)).fetchone()
    return row[0] if row else ""


def add(db: Db, reminder: Reminder) -> None:
    """Store a reminder. Of a known one, such as its copy in a forked session, only an incident is brought up to date.

    If that incident now teaches something else, it is filed afresh, unless the user filed it.
    """
    known = _select(db, "id = ?", reminder.id)
    project, record = reminder.session.identity, encoded(reminder)
    if not known:
        row = (reminder.id, reminder.exchange, project, reminder.time, record)
        db.execute("INSERT OR IGNORE INTO reminders VALUES (?, '', '', ?, ?, ?, ?)", row)
        return

    ((before, _),) = known
    if reminder.origin != "incident" or reminder == before:
        return
    touch(db, reminder.id)
    db.execute("UPDATE reminders SET record = ?, project = ? WHERE id = ?", (record, project, reminder.id))
    if reminder.guidance != before.guidance:
        db.execute("UPDATE reminders SET filer = '' WHERE id = ? AND filer != 'user'", (reminder.id,))


def file(db: Db, reminder_id: str, lesson_id: str, filer: Filer) -> None:
    """File a reminder under a lesson. Both that lesson and the one that it leaves count as changed."""
    touch(db, reminder_id)
    db.execute("UPDATE reminders SET lesson = ?, filer = ? WHERE id = ?", (lesson_id, filer, reminder_id))
    touch(db, reminder_id)


def move_all(db: Db, from_lesson: str, to_lesson: str) -> None:
    db.execute("UPDATE reminders SET lesson = ? WHERE lesson = ?", (to_lesson, from_lesson))
    db.execute("UPDATE lessons SET changed = 1 WHERE id IN (?, ?)", (from_lesson, to_lesson))


def remove(db: Db, reminder_id: str) -> None:
    touch(db, reminder_id)
    db.execute("DELETE FROM reminders WHERE id = ?", (reminder_id,))


def touch(db: Db, reminder_id: str) -> None:
    """Mark a reminder's lesson as changed, so that the next run looks at it again."""
    db.execute("UPDATE lessons SET changed = 1 WHERE id = (SELECT lesson FROM reminders WHERE id = ?)", (reminder_id,))

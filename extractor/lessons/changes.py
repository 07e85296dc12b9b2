"""Merging and splitting lessons, and marking those that contradict. No decision of the user's is lost."""

from collections.abc import Sequence

from extractor.errors import UsageError
from extractor.lessons.lesson import Lesson
from extractor.store import lessons, reminders
from extractor.store.database import Db
from extractor.transcript.reminders import Reminder


def first_among(some: Sequence[Lesson]) -> Lesson:
    """The one whose id a merged lesson keeps: the one that the user has decided on, or has seen, or told first."""
    return min(
        some,
        key=lambda each: (
            not each.rule,
            not each.is_rejected,
            not each.record.lines,
            [one.time for one in each.reminders[:1]],
        ),
    )


def may_merge(kept: Lesson, other: Lesson) -> bool:
    """A rule is never merged away, and a rejection only into another."""
    return not other.rule and (kept.is_rejected or not other.is_rejected)


def merge(db: Db, kept: str, other: str) -> None:
    """`other`'s id goes on leading to the merged lesson."""
    records = {record.id: record for record in lessons.with_ids(db, [kept, other])}
    into, gone = records[kept], records[other]
    into.lines = gone.lines | into.lines
    into.folder, into.told_until = into.folder or gone.folder, max(into.told_until, gone.told_until)
    into.contrary = [id for id in into.contrary if id != other]
    contrary, gone.contrary, gone.merged_into = gone.contrary, [], kept
    lessons.save(db, into)
    lessons.save(db, gone)
    reminders.move_all(db, other, kept)
    for id in contrary:
        set_contrary(db, kept, id)


def split(db: Db, lesson: Lesson, leaving: Sequence[Reminder]) -> str:
    """Make a lesson of some reminders, and return its id. A rejection holds for both parts; a rule stays."""
    if not leaving or (len(leaving) == len(lesson.reminders) and not lesson.rule):
        raise UsageError(
            "usage", "That leaves nothing on one side.", f"`extractor show {lesson.id}` lists its evidence."
        )
    record = lessons.create(db, leaving[0].id, leaving[0].session.identity)
    lessons.set_rejected(db, record.id, lesson.is_rejected)
    for reminder in leaving:
        reminders.file(db, reminder.id, record.id, "user")
    if not lesson.rule:
        lesson.record.text = ""  # It was worded for both parts.
        lessons.save(db, lesson.record)
    return record.id


def set_contrary(db: Db, one: str, other: str) -> None:
    for record in lessons.with_ids(db, [one, other]) if one != other else ():
        record.contrary = sorted({*record.contrary, one, other} - {record.id})
        lessons.save(db, record)

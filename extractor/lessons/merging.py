"""Merging and splitting lessons, and marking those that contradict each other. No decision of the user's is lost."""

from collections.abc import Sequence

from extractor.errors import UsageError
from extractor.lessons.lesson import Lesson
from extractor.store import lessons, reminders
from extractor.store.database import Db
from extractor.transcript.incidents import Reminder


def first_among(alike: Sequence[Lesson]) -> Lesson:
    """Return the lesson whose id a merged one keeps: one that the user has decided on, or has seen, or told first."""

    def precedence(lesson: Lesson) -> tuple[bool, bool, bool, bool, float]:
        first_told = lesson.occurrences[0].time if lesson.occurrences else 0.0
        return not lesson.rule, not lesson.is_rejected, not lesson.record.own_text, not lesson.record.lines, first_told

    return min(alike, key=precedence)


def merge_alike(db: Db, alike: Sequence[Lesson]) -> str:
    """Merge the lessons that a model found to be one, and return the id that is kept.

    A rule, or a lesson that the user has reworded, is never merged away, and a rejected one only into another.
    """
    kept = first_among(alike)
    for other in alike:
        if other.id == kept.id or other.rule or other.record.own_text:
            continue
        if kept.is_rejected or not other.is_rejected:
            merge(db, kept.id, other.id)
    return kept.id


def merge(db: Db, kept_id: str, other_id: str) -> None:
    """Move all that one lesson has to another. The id that is not kept goes on leading to the merged lesson."""
    records = {record.id: record for record in lessons.with_ids(db, [kept_id, other_id])}
    kept, other = records[kept_id], records[other_id]
    contrary_to_other = other.contrary

    kept.lines = other.lines | kept.lines
    kept.folder = kept.folder or other.folder
    kept.told_until = max(kept.told_until, other.told_until)
    kept.contrary = [id for id in kept.contrary if id != other_id]
    other.contrary = []
    other.merged_into = kept_id
    lessons.save(db, kept)
    lessons.save(db, other)

    reminders.move_all(db, other_id, kept_id)
    for id in contrary_to_other:
        set_contrary(db, kept_id, id)


def split(db: Db, lesson: Lesson, leaving: Sequence[Reminder]) -> str:
    """Make a lesson of some of its occurrences, and return the id. A rejection holds for both parts; a rule stays."""
    leaves_nothing = len(leaving) == len(lesson.occurrences) and not lesson.rule
    if not leaving or leaves_nothing:
        fix = f"`extractor show {lesson.id}` lists its evidence."
        raise UsageError("usage", "That leaves nothing on one side.", fix)

    record = lessons.create(db, leaving[0].id, leaving[0].session.identity)
    lessons.set_rejected(db, record.id, lesson.is_rejected)
    for reminder in leaving:
        reminders.file(db, reminder.id, record.id, "user")
    if not lesson.rule:  # It was worded for both parts.
        lesson.record.text = ""
        lesson.record.is_vetted = False
        lessons.save(db, lesson.record)
    return record.id


def set_contrary(db: Db, first_id: str, second_id: str) -> None:
    """Record in both lessons that they cannot be followed together."""
    if first_id == second_id:
        return
    for record in lessons.with_ids(db, [first_id, second_id]):
        record.contrary = sorted({*record.contrary, first_id, second_id} - {record.id})
        lessons.save(db, record)

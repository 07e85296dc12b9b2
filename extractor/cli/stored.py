"""What the commands on findings, lessons and rules share: opening the store, finding by id, showing evidence."""

from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path

from extractor.errors import ExtractorError, UsageError
from extractor.lessons.lesson import Lesson
from extractor.lessons.lesson_store import LessonStore
from extractor.lessons.proposals import rewrite_pending
from extractor.notes.editor import Editor
from extractor.notes.errors import NoteError
from extractor.rules.effect import RuleStatus, status_of_rule
from extractor.rules.publish import publish_rules
from extractor.settings import Settings
from extractor.sources.openclaw_settings import local_time
from extractor.store import database, findings, lessons, projects, reminders
from extractor.store.findings import Finding
from extractor.store.lock import locked
from extractor.store.rules import Rule
from extractor.transcript.incidents import Evidence
from extractor.transcript.redaction import redact

SHORTEST_ID = 4


@contextmanager
def read_only(settings: Settings) -> Iterator[LessonStore]:
    with database.viewed(settings.state) as db:
        yield LessonStore.of(db, settings)


@contextmanager
def locked_transaction(settings: Settings) -> Iterator[LessonStore]:
    """For changing findings, which a run may be writing."""
    with locked(settings.state), transaction(settings) as lesson_store:
        yield lesson_store


def transaction_for(settings: Settings, changing: Iterable[Finding | Lesson]) -> AbstractContextManager[LessonStore]:
    """Open the store to change these, with the run's lock only if a finding is among them."""
    if any(isinstance(found, Finding) for found in changing):
        return locked_transaction(settings)
    return transaction(settings)


@contextmanager
def transaction(settings: Settings) -> Iterator[LessonStore]:
    """For changing lessons and rules, beside a run if need be. Then the hook and `pending-rules.md` are told."""
    with database.opened(settings.state) as db:
        db.execute("BEGIN IMMEDIATE")
        lesson_store, waiting = LessonStore.of(db, settings), lessons.proposed(db)
        try:
            yield lesson_store
            projects.save(db, lesson_store.projects)
            db.commit()
        finally:
            db.rollback()
            publish_rules(db, lesson_store.projects, settings.state)
            for folder in {record.folder for record in [*waiting, *lessons.proposed(db)]} - {""}:
                with suppress(NoteError):  # It only mirrors the store, and the decision stands.
                    rewrite_pending(lesson_store, Editor(), folder, Path(folder))


def look_up(lesson_store: LessonStore, id: str) -> Finding | Lesson:
    """The finding or lesson with this id, which may be shortened or copied with its marker's prefix."""
    prefix = id.strip().lower().rpartition(":")[2]
    found: dict[str, Finding | Lesson] = {}
    if len(prefix) >= SHORTEST_ID:
        found |= {each.id: lesson_store.get(each.id) for each in lessons.starting_with(lesson_store.db, prefix)}
        found |= {each.id: each for each in findings.starting_with(lesson_store.db, prefix)}
    if prefix in found or len(found) == 1:
        return found.get(prefix) or found.popitem()[1]
    if found:
        raise UsageError("ambiguous_id", f"{id!r} fits {', '.join(sorted(found))}.", "Give the whole id.")
    fix = "Ids end each entry in the notes; `extractor review` and `extractor rules list` show the others."
    raise ExtractorError("not_found", f"Nothing has the id {id!r}.", fix)


def look_up_lesson(lesson_store: LessonStore, id: str) -> Lesson:
    """A mistake's id leads to the rule that was made of it."""
    found = look_up(lesson_store, id)
    if isinstance(found, Lesson):
        return found
    if (lesson := reminders.lesson_of(lesson_store.db, found.id)) and lesson_store.get(lesson).rule:
        return lesson_store.get(lesson)
    raise UsageError("not_a_rule", f"{found.id} is a mistake, not a rule.", "`extractor rules list` has their ids.")


def standing(lesson_store: LessonStore, lesson: Lesson, rule: Rule) -> RuleStatus:
    return status_of_rule(
        lesson_store.db, lesson_store.projects, lesson_store.settings.state, rule, lesson.one_per_exchange
    )


def quoted(settings: Settings, agent: str, evidence: list[Evidence]) -> list[str]:
    return [
        line
        for one in evidence
        for line in (
            f"  {local_time(settings, agent, one.time):%Y-%m-%d %H:%M} {one.speaker}: {redact(one.text)}",
            f"    {redact(one.place)}",
        )
    ]

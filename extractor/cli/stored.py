"""What the commands on findings, lessons and rules share: opening the store, finding by id, showing evidence."""

from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path

from extractor.errors import ExtractorError, UsageError
from extractor.lessons.lesson import Lesson
from extractor.lessons.library import Library
from extractor.lessons.pending import rewrite_pending
from extractor.notes.editor import Editor
from extractor.notes.errors import NoteError
from extractor.rules.publishing import publish_rules
from extractor.rules.standing import Standing, standing_of
from extractor.settings import Settings
from extractor.sources.clock import local_time
from extractor.store import database, findings, lessons, projects, reminders
from extractor.store.findings import Finding
from extractor.store.lock import locked
from extractor.store.rules import Rule
from extractor.transcript.incidents import Evidence
from extractor.transcript.redaction import redact

SHORTEST_ID = 4


@contextmanager
def looking(settings: Settings) -> Iterator[Library]:
    with database.viewed(settings.state) as db:
        yield Library.of(db, settings)


@contextmanager
def between_runs(settings: Settings) -> Iterator[Library]:
    """For changing findings, which a run may be writing."""
    with locked(settings.state), deciding(settings) as library:
        yield library


def settling_of(settings: Settings, found: Iterable[Finding | Lesson]) -> AbstractContextManager[Library]:
    return (between_runs if any(isinstance(each, Finding) for each in found) else deciding)(settings)


@contextmanager
def deciding(settings: Settings) -> Iterator[Library]:
    """For changing lessons and rules, beside a run if need be. Then the hook and `pending-rules.md` are told."""
    with database.opened(settings.state) as db:
        db.execute("BEGIN IMMEDIATE")
        library, waiting = Library.of(db, settings), lessons.proposed(db)
        try:
            yield library
            projects.save(db, library.projects)
            db.commit()
        finally:
            db.rollback()
            publish_rules(db, library.projects, settings.state)
            for folder in {record.folder for record in [*waiting, *lessons.proposed(db)]} - {""}:
                with suppress(NoteError):  # It only mirrors the store, and the decision stands.
                    rewrite_pending(library, Editor(), folder, Path(folder))


def look_up(library: Library, id: str) -> Finding | Lesson:
    """The finding or lesson with this id, which may be shortened or copied with its marker's prefix."""
    prefix = id.strip().lower().rpartition(":")[2]
    found: dict[str, Finding | Lesson] = {}
    if len(prefix) >= SHORTEST_ID:
        found |= {each.id: library.get(each.id) for each in lessons.starting_with(library.db, prefix)}
        found |= {each.id: each for each in findings.starting_with(library.db, prefix)}
    if prefix in found or len(found) == 1:
        return found.get(prefix) or found.popitem()[1]
    if found:
        raise UsageError("ambiguous_id", f"{id!r} fits {', '.join(sorted(found))}.", "Give the whole id.")
    fix = "Ids end each entry in the notes; `extractor review` and `extractor rules list` show the others."
    raise ExtractorError("not_found", f"Nothing has the id {id!r}.", fix)


def look_up_lesson(library: Library, id: str) -> Lesson:
    """A mistake's id leads to the rule that was made of it."""
    found = look_up(library, id)
    if isinstance(found, Lesson):
        return found
    if (lesson := reminders.lesson_of(library.db, found.id)) and library.get(lesson).rule:
        return library.get(lesson)
    raise UsageError("not_a_rule", f"{found.id} is a mistake, not a rule.", "`extractor rules list` has their ids.")


def standing(library: Library, lesson: Lesson, rule: Rule) -> Standing:
    return standing_of(library.db, library.projects, library.settings.state, rule, lesson.tellings)


def quoted(settings: Settings, agent: str, evidence: list[Evidence]) -> list[str]:
    return [
        line
        for one in evidence
        for line in (
            f"  {local_time(settings, agent, one.time):%Y-%m-%d %H:%M} {one.speaker}: {redact(one.text)}",
            f"    {redact(one.place)}",
        )
    ]

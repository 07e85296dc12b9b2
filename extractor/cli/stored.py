"""What the commands on findings, lessons and rules share: opening the store, finding by id, and quoting evidence."""

from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager

from extractor.agenda import publish_notices
from extractor.errors import ExtractorError, UsageError
from extractor.lessons.decisions import ChangedSinceShown
from extractor.lessons.lesson import Lesson
from extractor.lessons.lesson_store import LessonStore
from extractor.lessons.proposals import rewrite_pending_files
from extractor.rules.adopt import adopt_rules
from extractor.rules.publish import publish_rules
from extractor.rules.status import RuleStatus, status_of_rule
from extractor.rules.whereabouts import LineFinder
from extractor.settings import Settings
from extractor.sources.openclaw_settings import local_time
from extractor.store import database, findings, lessons, projects, reminders
from extractor.store.findings import Finding
from extractor.store.lock import locked
from extractor.store.rules import Rule
from extractor.transcript.incidents import Evidence

SHORTEST_ID = 4


@contextmanager
def read_only(settings: Settings) -> Iterator[LessonStore]:
    """Open the store for a command that decides nothing. It may record what it shows. No store is created."""
    with database.viewed(settings.state) as db:
        yield LessonStore.of(db, settings)


@contextmanager
def transaction(settings: Settings) -> Iterator[LessonStore]:
    """Open the store to change lessons and rules, even during a run. Then update the hook and `pending-rules.md`."""
    with database.opened(settings.state) as db:
        db.execute("BEGIN IMMEDIATE")
        lesson_store = LessonStore.of(db, settings)
        proposed_before = lessons.proposed(db)
        try:
            yield lesson_store
            projects.save(db, lesson_store.projects)
        except ChangedSinceShown as error:  # Its message shows the new words, so they can be approved next time.
            db.rollback()
            lesson_store.mark_shown([error.lesson])
            raise
        except BaseException:
            db.rollback()
            raise
        finally:
            db.commit()
            db.execute("BEGIN IMMEDIATE")
            publish_rules(db, LineFinder(lesson_store.projects), settings.state)
            rewrite_pending_files(lesson_store, proposed_before)
            publish_notices(lesson_store)
            db.commit()


@contextmanager
def locked_transaction(settings: Settings) -> Iterator[LessonStore]:
    """Open the store to change findings, which only one process may do at a time."""
    with locked(settings.state), transaction(settings) as lesson_store:
        yield lesson_store


def transaction_for(settings: Settings, changing: Iterable[Finding | Lesson]) -> AbstractContextManager[LessonStore]:
    """Open the store to change these, with the run's lock only if a finding is among them."""
    if any(isinstance(found, Finding) for found in changing):
        return locked_transaction(settings)
    return transaction(settings)


def include_repository_rules(lesson_store: LessonStore, folder: str | None = None) -> None:
    """Take in the rules that came with the known projects, with the one that the user stands in, and with `folder`."""
    adopt_rules(lesson_store.db, lesson_store.settings, LineFinder(lesson_store.projects), [".", folder or "."])


def look_up(lesson_store: LessonStore, id: str) -> Finding | Lesson:
    """Return the finding or lesson with this id, which may be shortened, or copied with its marker's prefix."""
    prefix = id.strip().lower().rpartition(":")[2]
    found: dict[str, Finding | Lesson] = {}
    if len(prefix) >= SHORTEST_ID:
        found |= {record.id: lesson_store.get(record.id) for record in lessons.starting_with(lesson_store.db, prefix)}
        found |= {finding.id: finding for finding in findings.starting_with(lesson_store.db, prefix)}
    if prefix in found:
        return found[prefix]
    if len(found) == 1:
        return next(iter(found.values()))
    if found:
        raise UsageError("ambiguous_id", f"{id!r} fits {', '.join(sorted(found))}.", "Give the whole id.")
    fix = "Ids end each entry in the notes; `extractor review` and `extractor rules list` show the others."
    raise ExtractorError("not_found", f"Nothing has the id {id!r}.", fix)


def look_up_lesson(lesson_store: LessonStore, id: str) -> Lesson:
    """Return the lesson with this id. A mistake's id leads to the rule that was made of it."""
    found = look_up(lesson_store, id)
    lesson = _lesson_behind(lesson_store, found)
    if lesson and (lesson is found or lesson.rule):
        return lesson
    raise UsageError("not_a_rule", f"{found.id} is a mistake, not a rule.", "`extractor rules list` has their ids.")


def mark_approval_shown(lesson_store: LessonStore, id: str) -> None:
    """Record that the user is shown what approving this lesson or mistake would write."""
    lesson = _lesson_behind(lesson_store, look_up(lesson_store, id))
    if lesson:
        lesson_store.mark_shown([lesson])


def _lesson_behind(lesson_store: LessonStore, found: Finding | Lesson) -> Lesson | None:
    if isinstance(found, Lesson):
        return found
    lesson_id = reminders.lesson_of(lesson_store.db, found.id)
    return lesson_store.get(lesson_id) if lesson_id else None


def rule_status(lesson_store: LessonStore, lesson: Lesson, rule: Rule) -> RuleStatus:
    """Return where a lesson's rule stands now, and what effect it has had."""
    return status_of_rule(
        lesson_store.db, lesson_store.finder, lesson_store.settings.state, rule, lesson.one_per_exchange
    )


def quoted(settings: Settings, agent: str, evidence: list[Evidence]) -> list[str]:
    """Return two lines for each quotation: who said what and when, and where it is in the log."""
    lines = []
    for said in evidence:
        lines.append(f"  {local_time(settings, agent, said.time):%Y-%m-%d %H:%M} {said.speaker}: {said.text}")
        lines.append(f"    {said.place}")
    return lines

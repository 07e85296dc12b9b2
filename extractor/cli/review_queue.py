"""Finds what waits for `extractor review`, and settles it by id."""

from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from extractor import review
from extractor.cli import mistakes
from extractor.cli.options import Reply
from extractor.cli.stored import look_up, read_only, transaction_for
from extractor.daily_notes import Notebooks
from extractor.errors import ExtractorError, UsageError
from extractor.lessons.lesson import Lesson
from extractor.lessons.lesson_store import LessonStore
from extractor.notes.editor import Editor
from extractor.notes.matching import is_recorded
from extractor.settings import Settings
from extractor.store import findings
from extractor.store.findings import Finding
from extractor.transcript.incidents import SEVERITIES

NOTHING_WAITS = "Nothing is waiting for review."


class ReviewQueue(Struct):
    """What waits, within the filters `--project` and `--since`."""

    settings: Settings
    project: str | None = None
    since: float = 0.0

    def proposals(self, lesson_store: LessonStore) -> list[Lesson]:
        """Return the proposals, the one told most often first."""
        return [
            lesson
            for lesson in lesson_store.for_review()
            if lesson.last_told >= self.since and lesson_store.bears_on(lesson, self.project)
        ]

    def possible_mistakes(self, lesson_store: LessonStore) -> list[Finding]:
        """Return the near misses that their day's note does not have, the gravest and newest first."""
        possible = findings.with_status(lesson_store.db, "possible", since=self.since)
        possible = mistakes.of_project(lesson_store, possible, self.project)
        notebooks = Notebooks(lesson_store.db, self.settings, Editor())
        possible = [finding for finding in possible if not _is_in_note(notebooks, finding)]
        return sorted(possible, key=_gravity, reverse=True)

    def ids(self) -> list[str]:
        """Return the ids of all that waits just now."""
        with read_only(self.settings) as lesson_store:
            proposals = [lesson.id for lesson in self.proposals(lesson_store)]
            return proposals + [finding.id for finding in self.possible_mistakes(lesson_store)]


def _gravity(finding: Finding) -> tuple[int, float]:
    return SEVERITIES.index(finding.incident.severity), finding.incident.time


def _is_in_note(notebooks: Notebooks, finding: Finding) -> bool:
    try:
        day = notebooks.day(finding.incident.session.workspace, finding.day)
        return is_recorded(finding.incident, notebooks.read(day))
    except ExtractorError:  # A note that cannot be read is reported when the user accepts the mistake.
        return False


def settle_ids(settings: Settings, accept: Sequence[str] = (), reject: Sequence[str] = ()) -> Reply:
    """Accept and reject mistakes and proposals. Nothing is done unless every id is known."""
    with read_only(settings) as lesson_store:
        accepted = _by_id(lesson_store, accept)
        rejected = _by_id(lesson_store, reject)
    both = accepted.keys() & rejected.keys()
    if both:
        raise UsageError("usage", f"{min(both)} is both accepted and rejected.", "Choose one.")

    chosen = accepted | rejected
    messages: dict[str, str] = {}
    settled = []
    with transaction_for(settings, chosen.values()) as lesson_store:
        for id in chosen:
            try:
                found = look_up(lesson_store, id)
                if id in accepted:
                    messages[id] = review.accept(lesson_store, found)
                else:
                    messages[id] = review.dismiss(lesson_store, found, keep_candidate=True)
            except ExtractorError as error:
                if messages:
                    fix = f"{error.fix} Settled before {id}: {', '.join(messages)}."
                    error.problem = replace(error.problem, fix=fix)
                raise
            settled.append(look_up(lesson_store, id).as_json())
            lesson_store.db.commit()
    return Reply({"settled": settled}, "\n".join(messages.values()) or NOTHING_WAITS)


def _by_id(lesson_store: LessonStore, ids: Sequence[str]) -> dict[str, Finding | Lesson]:
    looked_up = [look_up(lesson_store, id) for id in ids]
    return {found.id: found for found in looked_up}

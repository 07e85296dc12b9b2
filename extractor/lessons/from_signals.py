"""Reminders from signals, for `signals --remember`."""

from collections import defaultdict
from collections.abc import Iterable

from extractor.lessons.lesson_store import LessonStore
from extractor.signals import Hit
from extractor.sources.openclaw_settings import local_time
from extractor.store import findings, reminders
from extractor.transcript.incidents import SEVERITIES, Reminder
from extractor.transcript.turns import digest
from extractor.wording.guidance import guidance_in

_KINDS = ("preference", "workflow", "correction", "friction")


def remember(lesson_store: LessonStore, hits: Iterable[Hit]) -> tuple[list[str], int]:
    """Store what the hits teach. Returns the keys of the turns that teach something, and how many do not."""
    turns = defaultdict(list)
    for hit in sorted(hits, key=lambda hit: (hit.time, hit.key)):
        turns[hit.key].append(hit)
    found = {key: reminder for key, of_turn in turns.items() if (reminder := _reminder(lesson_store, of_turn))}
    for key, reminder in found.items():
        is_dismissed = any(each.status == "dismissed" for each in findings.shown_by(lesson_store.db, [key]))
        if not is_dismissed and not any(each.guidance for each, _ in reminders.of_exchange(lesson_store.db, key)):
            reminders.add(lesson_store.db, reminder)
    return list(found), len(turns) - len(found)


def _reminder(lesson_store: LessonStore, of_turn: list[Hit]) -> Reminder | None:
    telling = (hit for kind in _KINDS for hit in of_turn if hit.kind == kind)
    hit, guidance = next(((hit, words) for hit in telling if (words := guidance_in(hit.text, "user"))), (None, ""))
    if not hit:
        return None
    return Reminder(
        id=digest("reminder", hit.key, 0),  # A run that finds it too gives it this id.
        origin="signal",
        session=lesson_store.projects.place(hit.session),
        time=hit.time,
        day=local_time(lesson_store.settings, hit.session.agent, hit.time).date().isoformat(),
        exchange=hit.key,
        evidence=[hit.evidence],
        guidance=guidance,
        is_standing=hit.kind in ("preference", "workflow"),
        severity=max((each.severity for each in of_turn), key=SEVERITIES.index),
        is_severe_correction=any(each.kind == "correction" and each.severity == "high" for each in of_turn),
    )

"""Reminders from signals, for `signals --remember`."""

from collections import defaultdict
from collections.abc import Iterable

from extractor.lessons.library import Library
from extractor.signals import Hit
from extractor.sources.clock import local_time
from extractor.store import findings, reminders
from extractor.transcript.incidents import SEVERITIES
from extractor.transcript.reminders import Reminder
from extractor.transcript.turns import digest
from extractor.wording.guidance import guidance_in

_KINDS = ("preference", "workflow", "correction", "friction")


def remember(library: Library, hits: Iterable[Hit]) -> tuple[list[str], int]:
    """Store what the hits teach. Returns the keys of the turns that teach something, and how many do not."""
    turns = defaultdict(list)
    for hit in sorted(hits, key=lambda hit: (hit.time, hit.key)):
        turns[hit.key].append(hit)
    found = {key: reminder for key, of_turn in turns.items() if (reminder := _reminder(library, of_turn))}
    for key, reminder in found.items():
        is_dismissed = any(each.status == "dismissed" for each in findings.shown_by(library.db, [key]))
        if not is_dismissed and not any(each.guidance for each, _ in reminders.of_exchange(library.db, key)):
            reminders.add(library.db, reminder)
    return list(found), len(turns) - len(found)


def _reminder(library: Library, of_turn: list[Hit]) -> Reminder | None:
    telling = (hit for kind in _KINDS for hit in of_turn if hit.kind == kind)
    hit, guidance = next(((hit, words) for hit in telling if (words := guidance_in(hit.text, "user"))), (None, ""))
    if not hit:
        return None
    return Reminder(
        id=digest("reminder", hit.key, 0),  # A run that finds it too gives it this id.
        origin="signal",
        session=library.projects.place(hit.session),
        time=hit.time,
        day=local_time(library.settings, hit.session.agent, hit.time).date().isoformat(),
        exchange=hit.key,
        evidence=[hit.evidence],
        guidance=guidance,
        is_stated=hit.kind in ("preference", "workflow"),
        severity=max((each.severity for each in of_turn), key=SEVERITIES.index),
        is_severe_correction=any(each.kind == "correction" and each.severity == "high" for each in of_turn),
    )

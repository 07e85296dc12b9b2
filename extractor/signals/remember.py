"""Storing the guidance in hits as reminders, for `signals --remember`."""

from collections.abc import Iterable

from msgspec import Struct

from extractor.signals.hits import Hit, by_turn, worst_severity
from extractor.stages import Run
from extractor.stages.judge import store_reminder
from extractor.store import reminders
from extractor.transcript.incidents import Reminder
from extractor.transcript.turns import digest
from extractor.wording.guidance import guidance_in

_TEACHING_KINDS = ("preference", "workflow", "correction", "friction")  # The best source of guidance is first.


class Remembered(Struct):
    lesson_turns: list[str]  # The keys of the turns that teach something.
    without_guidance: int  # How many turns do not.


def remember_hits(run: Run, hits: Iterable[Hit]) -> Remembered:
    """Store what each turn teaches, unless a run has stored that already."""
    remembered = Remembered([], 0)
    for of_turn in by_turn(sorted(hits, key=lambda hit: (hit.time, hit.key))):
        key = of_turn[0].key
        if any(known.guidance for known, _ in reminders.of_exchange(run.db, key)):
            remembered.lesson_turns.append(key)
            continue
        reminder = _reminder(of_turn)
        if reminder:
            store_reminder(run, reminder)
            remembered.lesson_turns.append(key)
        else:
            remembered.without_guidance += 1
    return remembered


def _reminder(of_turn: list[Hit]) -> Reminder | None:
    """Return what one turn's hits teach, if they hold any reusable guidance."""
    teaching = [hit for kind in _TEACHING_KINDS for hit in of_turn if hit.kind == kind]
    for hit in teaching:
        guidance = guidance_in(hit.text, "user")
        if guidance:
            return Reminder(
                id=digest("reminder", hit.key, 0),  # A run that finds it too gives it this id.
                origin="signal",
                session=hit.session,
                time=hit.time,
                exchange=hit.key,
                evidence=[hit.evidence],
                guidance=guidance,
                is_standing=hit.kind in ("preference", "workflow"),
                severity=worst_severity(of_turn),
                is_severe_correction=any(other.kind == "correction" and other.severity == "high" for other in of_turn),
            )
    return None

"""The corrections and reminders that runs have stored, as hits. With these, `signals` agrees with `report`.

A run may have had a model, which finds much that no cue does. Reading what it stored costs no call.
"""

from collections.abc import Callable, Iterator

from msgspec import Struct
from msgspec.structs import replace

from extractor.signals.hits import CONTEXT_CHARS, Hit, Kind, as_topic, worst_severity
from extractor.signals.remarks import topic_of
from extractor.store import findings, reminders
from extractor.store.database import Db
from extractor.store.findings import Finding
from extractor.transcript.incidents import Evidence, Reminder
from extractor.transcript.projects import Projects
from extractor.transcript.redaction import redact_known
from extractor.transcript.text import clip_middle
from extractor.transcript.turns import Session, digest

MOST_CONTEXT = 3


class Stored(Struct):
    """What runs have made of the turns in a span."""

    hits: list[Hit]
    dismissed: set[str]  # The keys of the turns in which the user saw no mistake.
    only_admitted: int  # How many mistakes the agent admitted without being corrected. They are no signal.


def load_stored(db: Db, projects: Projects, since: float, is_chosen: Callable[[Session], bool]) -> Stored:
    """Load what was said after `since`, in the sessions that `is_chosen` accepts."""
    stored = Stored([], set(), 0)
    for finding in findings.with_status(db, "dismissed"):
        stored.dismissed.update(key for key in finding.incident.exchanges if findings.is_dismissed(db, key))
    for finding in findings.with_status(db, "new", "writing", "added", "documented"):
        session = projects.place(finding.incident.session)
        if not is_chosen(session):
            continue
        corrections = list(_corrections(finding, session, reminders.lesson_of(db, finding.id)))
        stored.hits += [hit for hit in corrections if hit.time >= since]
        if not corrections and finding.incident.time >= since:
            stored.only_admitted += 1
    for reminder, lesson_id in reminders.said_since(db, since):
        session = projects.place(reminder.session)
        if reminder.origin == "reminder" and reminder.quotation and is_chosen(session):
            stored.hits.append(_told(reminder, reminder.quotation, session, lesson_id))
    return stored


def with_stored(cued: list[Hit], stored: Stored) -> list[Hit]:
    """Join the hits that cues found with the stored ones, so that a turn has at most one hit of each kind."""
    keys = {(hit.evidence.place, hit.time): hit.key for hit in cued}  # One line may hold a whole session.
    joined: dict[tuple[str, Kind], Hit] = {}
    for hit in cued:
        if hit.kind != "correction" or hit.key not in stored.dismissed:
            joined[hit.key, hit.kind] = hit
    for hit in stored.hits:
        key = keys.setdefault((hit.evidence.place, hit.time), hit.key)
        known = joined.get((key, hit.kind), hit)
        joined[key, hit.kind] = replace(
            known,
            key=key,
            severity=worst_severity([known, hit]),
            finding=known.finding or hit.finding,
            lesson=known.lesson or hit.lesson,
        )
    return list(joined.values())


def _corrections(finding: Finding, session: Session, lesson_id: str) -> Iterator[Hit]:
    """Yield a hit for each turn in which the human pointed out this mistake."""
    incident = finding.incident
    typed = [evidence for evidence in incident.evidence if evidence.role == "user"]
    # An exchange in which only the agent spoke of it has no such turn, and then the keys cannot be paired with them.
    keys = incident.exchanges if len(typed) == len(incident.exchanges) else [_key_of(said) for said in typed]
    agents_side = [evidence for evidence in [*incident.context, *incident.evidence] if evidence.role != "user"]
    for key, said in zip(keys, typed, strict=True):
        nearest = sorted(agents_side, key=lambda evidence: abs(evidence.line - said.line))[:MOST_CONTEXT]
        context = [
            replace(evidence, text=clip_middle(redact_known(evidence.text), CONTEXT_CHARS))
            for evidence in sorted(nearest, key=lambda evidence: evidence.line)
        ]
        evidence = replace(said, text=redact_known(said.text))
        yield Hit(
            session,
            key,
            "correction",
            "high" if incident.severity == "high" else "medium",
            evidence,
            tuple(context),
            as_topic(topic_of(evidence.text)),
            finding=finding.id,
            lesson=lesson_id,
        )


def _key_of(said: Evidence) -> str:
    return digest(said.place, said.time)


def _told(reminder: Reminder, quotation: Evidence, session: Session, lesson_id: str) -> Hit:
    """Return a reminder as a hit. What was not put as standing is how the human wants the work done."""
    return Hit(
        session,
        reminder.exchange or _key_of(quotation),
        "preference" if reminder.is_standing else "workflow",
        "low",
        replace(quotation, text=redact_known(quotation.text)),
        (),
        as_topic(topic_of(redact_known(reminder.words))),
        lesson=lesson_id,
    )

"""Mistakes and lessons as a report lists them. Their text is redacted and on one line, but not yet escaped."""

from datetime import datetime
from functools import lru_cache

from msgspec import Struct

from extractor.lessons.lesson import Lesson
from extractor.rules.effect import Effect
from extractor.settings import Settings
from extractor.sources.clock import local_time
from extractor.store.findings import Finding
from extractor.store.rules import Guard
from extractor.transcript.incidents import Evidence, Severity
from extractor.transcript.redaction import redact
from extractor.transcript.text import one_line

MOST_QUOTES = 6


class Quote(Struct):
    time: datetime
    role: str
    speaker: str
    text: str
    place: str  # As `extractor explain` takes it.


class Mistake(Struct):
    id: str
    status: str
    day: str
    project: str
    agent: str
    severity: Severity
    summary: str
    postmortem: str | None
    evidence: list[Quote]


class Listed(Struct):
    """A lesson, a proposal or a rule."""

    id: str
    status: str
    tag: str
    text: str
    project: str
    severity: Severity
    seen: str
    told: str
    times: int
    sessions: int
    last_day: str | None
    evidence: list[Quote]  # The latest.


class TrackedRule(Struct):
    lesson: Listed
    approved: datetime
    files: list[str]
    effect: Effect
    guard: Guard | None
    stopped: int  # Commands, by its guard.
    hand_edits: dict[str, str]
    remarks: list[str]


@lru_cache(maxsize=4096)
def plain(text: str) -> str:
    """Names and paths are stored as they were found, and `secrets` may have grown since the rest was stored."""
    return redact(one_line(text))


def _quotes(settings: Settings, agent: str, evidence: list[Evidence]) -> list[Quote]:
    return [
        Quote(local_time(settings, agent, one.time), one.role, plain(one.speaker), plain(one.text), plain(one.place))
        for one in evidence
    ]


def mistake_of(settings: Settings, finding: Finding) -> Mistake:
    incident = finding.incident
    return Mistake(
        id=finding.id,
        status=finding.status,
        day=finding.day,
        project=plain(incident.session.project),
        agent=incident.session.agent,
        severity=incident.severity,
        summary=plain(incident.summary),
        postmortem=plain(finding.postmortem) if finding.has_postmortem else None,
        evidence=_quotes(settings, incident.session.agent, incident.evidence[:MOST_QUOTES]),
    )


def listed_of(settings: Settings, lesson: Lesson) -> Listed:
    latest = lesson.reminders[-1] if lesson.reminders else None
    return Listed(
        id=lesson.id,
        status=lesson.status,
        tag=lesson.tag,
        text=plain(lesson.text),
        project=plain(lesson.project.name),
        severity=lesson.severity,
        seen=lesson.seen,
        told=lesson.told,
        times=lesson.times,
        sessions=lesson.sessions,
        last_day=latest.day if latest else None,
        evidence=_quotes(settings, latest.session.agent, lesson.evidence[-MOST_QUOTES:]) if latest else [],
    )

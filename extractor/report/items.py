"""Mistakes and candidates as a report lists them. Their text is redacted and on one line, but not yet escaped."""

from datetime import datetime
from functools import lru_cache

from msgspec import Struct

from extractor.lessons.candidates import Support
from extractor.lessons.tracking import Effect
from extractor.settings import Settings
from extractor.sources.clock import local_time
from extractor.store.findings import Finding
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


class Lesson(Struct):
    """A candidate, a proposal or a rule."""

    id: str
    status: str
    tag: str
    text: str
    project: str
    severity: Severity
    seen: str
    times: int
    last_day: str
    evidence: list[Quote]  # The latest.


class TrackedRule(Struct):
    lesson: Lesson
    approved: datetime
    files: list[str]
    effect: Effect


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


def lesson_of(settings: Settings, support: Support) -> Lesson:
    return Lesson(
        id=support.candidate.id,
        status=support.status,
        tag=support.tag,
        text=plain(support.text),
        project=plain(support.project),
        severity=support.severity,
        seen=support.seen,
        times=len(support.sightings),
        last_day=max(support.days),
        evidence=_quotes(settings, support.best.session.agent, support.evidence[-MOST_QUOTES:]),
    )

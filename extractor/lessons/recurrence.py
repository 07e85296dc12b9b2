"""Grouping sightings of the same mistake under one candidate. A wrong group makes a wrong rule, so the bar is high."""

from pathlib import Path

from extractor.lessons.guidance import guidance_of
from extractor.lessons.subjects import subject_of
from extractor.store import candidates
from extractor.store.candidates import Candidate, Sighting
from extractor.store.database import Db
from extractor.store.findings import Finding
from extractor.transcript.turns import digest
from extractor.wording.likeness import contradicts, holds


def sighting_of(finding: Finding) -> Sighting:
    incident = finding.incident
    guidance = guidance_of(incident)
    said = [incident.summary] if incident.judge == "claude" else [one.text for one in incident.evidence[:2]]
    corrected = any(one.role == "user" for one in incident.evidence)
    return Sighting(
        id=finding.id,
        origin="incident",
        session=incident.session,
        time=incident.time,
        day=finding.day,
        severity=incident.severity,
        summary=incident.summary,
        evidence=incident.evidence[:2],
        terms=subject_of(guidance, *said),
        guidance=guidance,
        is_stated=bool(incident.rule),
        # One that the agent wrote down by itself has to come back before it is worth the user's attention.
        is_severe_correction=corrected and incident.severity == "high" and finding.status == "added",
    )


def record(db: Db, sighting: Sighting, extras: Path) -> str:
    """File a sighting under the candidate that it repeats, or a new one, and return that candidate's id."""
    id = candidates.candidate_of(db, sighting.id) or _repeated(db, sighting)
    if not id:
        long_id = digest("candidate", sighting.id)
        id = long_id if candidates.is_taken(db, long_id[:8]) else long_id[:8]
        candidates.save(db, Candidate(id, str(extras)))
    candidates.save_sighting(db, sighting, id)
    return id


def _repeated(db: Db, sighting: Sighting) -> str | None:
    alike = [(_likeness(sighting, other), id) for id, other in candidates.neighbours(db, sighting)]
    likeness, id = max(alike, key=lambda pair: pair[0], default=(0, None))
    return id if likeness else None


def _likeness(one: Sighting, other: Sighting) -> float:
    """Zero for different mistakes."""
    shared, overlap = _overlap(one.terms, other.terms)
    if one.guidance and other.guidance:
        if one.is_stated and other.is_stated and contradicts(one.guidance, other.guidance):
            return 0
        if holds(one.guidance, other.guidance) and holds(other.guidance, one.guidance):
            return 1 + overlap
        shared_advice, advice_overlap = _overlap(subject_of(one.guidance), subject_of(other.guidance))
        if shared_advice >= 3 and advice_overlap >= 0.65:
            return advice_overlap
    return overlap if (shared >= 3 and overlap >= 0.5) or (shared == 2 and overlap >= 0.65) else 0


def _overlap(one: list[str], other: list[str]) -> tuple[int, float]:
    shared = len(set(one).intersection(other))
    return shared, 2 * shared / max(1, len(one) + len(other))

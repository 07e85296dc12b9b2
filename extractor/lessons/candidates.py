"""What a candidate's sightings add up to. It is worked out each time, so a dismissal can never leave it stale."""

from collections.abc import Iterable
from typing import Any

from extractor.lessons.guidance import LONGEST
from extractor.lessons.subjects import subject_of
from extractor.notes.entries import escape, marker
from extractor.store import candidates
from extractor.store.candidates import Candidate, Sighting, State
from extractor.store.database import Db
from extractor.transcript.incidents import SEVERITIES, Evidence, Severity
from extractor.transcript.redaction import MASK, redact
from extractor.transcript.text import clip, counted

LACKS = {
    "recurrence": "a repeat in another session or on another day, or one severe correction",
    "source": "a clear actor and source",
    "evidence": "evidence lines",
    "guidance": "reusable guidance",
    "clean text": "wording with no secret or long copied text",
}


class Support:
    """A candidate with its sightings, oldest first. It needs at least one."""

    def __init__(self, candidate: Candidate, sightings: Iterable[Sighting] = ()) -> None:
        self.candidate = candidate
        self.sightings: list[Sighting] = []
        self.sessions: set[str] = set()
        self.days: set[str] = set()
        self.severity: Severity = "low"
        self._best: Sighting | None = None
        for sighting in sightings:
            self.add(sighting)

    def add(self, sighting: Sighting) -> None:
        self.sightings.append(sighting)
        self.sessions.add(sighting.session.id)
        self.days.add(sighting.day)
        self.severity = max(self.severity, sighting.severity, key=SEVERITIES.index)
        self._best = max(self._best or sighting, sighting, key=_worth)

    @property
    def id(self) -> str:
        return self.candidate.id

    @property
    def best(self) -> Sighting:
        """The sighting that words it best."""
        return self._best or self.sightings[0]

    @property
    def project(self) -> str:
        return redact(self.best.session.project)

    @property
    def status(self) -> str:
        return "held" if self.candidate.state == "open" else self.candidate.state

    @property
    def recurs(self) -> bool:
        return len(self.sessions) > 1 or len(self.days) > 1

    @property
    def is_repeatable(self) -> bool:
        return self.recurs or self.best.is_stated

    @property
    def tag(self) -> str:
        """The human's own rule, advice drawn from what was said, or only a description of what keeps happening."""
        return "RULE" if self.best.is_stated else "HEURISTIC" if self.best.guidance else "PATTERN"

    @property
    def text(self) -> str:
        if self.candidate.rule:
            return self.candidate.rule.text
        if self.best.guidance:
            return self.best.guidance
        said = max(self.best.evidence, key=lambda one: len(subject_of(one.text)), default=None)
        return f"Watch for this repeated mistake: “{clip(said.text if said else self.best.summary, 140)}”"

    @property
    def seen(self) -> str:
        if len(self.days) > 1:
            return f"Seen on {counted(len(self.days), 'day')}."
        return f"Seen in {counted(len(self.sessions), 'session')}." if self.recurs else "Seen once."

    @property
    def evidence(self) -> list[Evidence]:
        """From the latest few sightings."""
        return [one for sighting in self.sightings[-5:] for one in sighting.evidence]

    @property
    def lacks(self) -> list[str]:
        """Which of the five things that a proposal needs are missing. The keys of `LACKS`."""
        best = self.best
        has = {
            "recurrence": self.recurs or any(sighting.is_severe_correction for sighting in self.sightings),
            "source": bool(best.session.agent and best.session.project not in ("", "unknown")),
            "evidence": bool(self.evidence),
            "guidance": bool(best.guidance),
            "clean text": is_clean(best.guidance),
        }
        return [need for need, met in has.items() if not met]

    def words(self) -> str:
        return f"[{self.tag}] {self.text} ({self.project}) {self.seen}"

    def line(self) -> str:
        """For a note's Lesson Candidates."""
        said = escape(f"{self.text} ({self.project}) {self.seen}")
        return f"[{self.tag}] {said} (severity: {self.severity.upper()}) {marker('candidate', self.candidate.id)}"

    def as_json(self) -> dict[str, Any]:
        state = self.candidate.state
        return {
            "id": self.candidate.id,
            "status": self.status,
            "tag": self.tag,
            "text": self.text,
            "project": self.project,
            "agents": sorted({sighting.session.agent for sighting in self.sightings}),
            "origins": sorted({sighting.origin for sighting in self.sightings}),
            "severity": self.severity,
            "sessions": len(self.sessions),
            "days": len(self.days),
            "lacks": self.lacks if state == "open" else [],
            "files": self.candidate.rule.files if self.candidate.rule else [],
            "evidence": self.evidence,
        }


def _worth(sighting: Sighting) -> tuple[bool, bool, bool]:
    return bool(sighting.guidance), is_clean(sighting.guidance), sighting.is_stated


def is_clean(guidance: str) -> bool:
    return len(guidance) <= LONGEST and MASK not in redact(guidance)


def support_for(db: Db, candidate: Candidate) -> Support:
    return Support(candidate, candidates.sightings_of(db, candidate.id))


def supports(db: Db, *states: State) -> list[Support]:
    """The candidates in these states that are more than a single passing mistake, most often seen first."""
    found = (support_for(db, candidate) for candidate in candidates.in_state(db, *states))
    worth_listing = (
        each
        for each in found
        if each.sightings
        and (
            each.candidate.state != "open"
            or each.is_repeatable
            or each.best.origin != "incident"
            or each.best.is_severe_correction
        )
    )
    return sorted(worth_listing, key=lambda each: -len(each.sightings))

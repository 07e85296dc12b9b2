"""Candidates, and the sightings that each rests on."""

from collections import Counter
from typing import Literal

import msgspec
from msgspec import Struct

from extractor.store.database import Db, encoded
from extractor.transcript.incidents import Evidence, Severity
from extractor.transcript.turns import Session

# `open` ones are held back, and `stated` ones are in the agent's rules file already.
State = Literal["open", "proposed", "stated", "approved", "rejected"]

# Bounds on one look-up, which keep grouping linear in the number of sightings.
_MOST_TERMS = 24
_LATEST_PER_TERM = 24
_NEIGHBOURS = 6


class Sighting(Struct, omit_defaults=True):
    """One occasion that speaks for a candidate."""

    id: str
    origin: Literal["incident", "learning", "signal"]
    session: Session
    time: float
    day: str
    severity: Severity
    summary: str
    evidence: list[Evidence]
    terms: list[str]  # What it is about, with no words that every complaint has.
    guidance: str = ""
    is_stated: bool = False  # The guidance is the human's own standing rule.
    is_severe_correction: bool = False


class Rule(Struct):
    text: str
    line: str  # As it stands in the files.
    files: list[str]
    approved: float


class Candidate(Struct, omit_defaults=True):
    id: str
    extras: str  # The folder whose pending-rules.md lists it.
    state: State = "open"
    lines: dict[str, str] = {}  # By note: the line that we wrote there. One that is gone is not written again.
    rule: Rule | None = None
    was_undone: bool = False  # Then only the user makes it a rule again.


def _select(db: Db, where: str, *values: object) -> list[Candidate]:
    rows = db.execute(f"SELECT record FROM candidates WHERE {where} ORDER BY id", values)
    return [msgspec.json.decode(record, type=Candidate) for (record,) in rows]


def get(db: Db, id: str) -> Candidate:
    return _select(db, "id = ?", id)[0]


def starting_with(db: Db, prefix: str) -> list[Candidate]:
    return _select(db, "id >= ?1 AND id < ?1 || '~' AND id IN (SELECT candidate FROM sightings)", prefix)


def in_state(db: Db, *states: State) -> list[Candidate]:
    return _select(db, f"state IN ({', '.join('?' * len(states))})", *states)


def is_taken(db: Db, id: str) -> bool:
    return bool(_select(db, "id = ?", id))


def save(db: Db, candidate: Candidate) -> None:
    row = (candidate.id, candidate.state, candidate.extras, encoded(candidate))
    db.execute("REPLACE INTO candidates VALUES (?, ?, ?, ?)", row)


_decode = msgspec.json.Decoder(Sighting).decode


def sightings_of(db: Db, candidate: str) -> list[Sighting]:
    rows = db.execute("SELECT record FROM sightings WHERE candidate = ? ORDER BY time", (candidate,))
    return [_decode(record) for (record,) in rows]


def candidate_of(db: Db, sighting: str) -> str | None:
    query = "SELECT candidate FROM sightings JOIN candidates ON candidates.id = candidate WHERE sightings.id = ?"
    row = db.execute(query, (sighting,)).fetchone()
    return row[0] if row else None


def save_sighting(db: Db, sighting: Sighting, candidate: str) -> None:
    (number,) = db.execute(
        "INSERT INTO sightings (id, candidate, time, record) VALUES (?, ?, ?, ?)"
        " ON CONFLICT DO UPDATE SET candidate = excluded.candidate, record = excluded.record RETURNING number",
        (sighting.id, candidate, sighting.time, encoded(sighting)),
    ).fetchone()
    rows = [(sighting.session.project, term, number) for term in sighting.terms[:_MOST_TERMS]]
    db.executemany("INSERT OR IGNORE INTO sighting_terms VALUES (?, ?, ?)", rows)


def remove_sighting(db: Db, sighting: str) -> None:
    db.execute("DELETE FROM sightings WHERE id = ?", (sighting,))


def neighbours(db: Db, sighting: Sighting) -> list[tuple[str, Sighting]]:
    """The sightings in its project that share most terms with it, each with its candidate's id."""
    query = "SELECT sighting FROM sighting_terms WHERE project = ? AND term = ? ORDER BY sighting DESC LIMIT ?"
    shared: Counter[int] = Counter()
    for term in sighting.terms[:_MOST_TERMS]:
        shared.update(row[0] for row in db.execute(query, (sighting.session.project, term, _LATEST_PER_TERM)))
    numbers = [number for number, count in shared.most_common(_NEIGHBOURS) if count >= min(2, len(sighting.terms))]
    rows = db.execute(
        "SELECT candidate, sightings.record FROM sightings JOIN candidates ON candidates.id = candidate"
        " WHERE number IN (SELECT value FROM json_each(?)) ORDER BY number",
        (encoded(numbers),),
    )
    return [(candidate, _decode(record)) for candidate, record in rows]

"""Findings: incidents, and what became of each."""

from collections.abc import Iterable
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from extractor.store.database import Db, encoded
from extractor.transcript.incidents import SEVERITIES, Evidence, Incident

# possible → (review) → writing → added
# new → (cross-check) → writing → added, or → documented
# Only `added` means that a write was confirmed, so only then is a missing line one that the user deleted.
Status = Literal["possible", "new", "writing", "added", "documented", "dismissed"]
UNSETTLED = ("possible", "new")
MOST_EVIDENCE = 12


class Finding(Struct, omit_defaults=True):
    id: str
    status: Status
    day: Annotated[str, Meta(pattern=r"^\d{4}-\d\d-\d\d$")]
    incident: Incident
    touched: list[str] = []  # Markdown files that the agent wrote to meanwhile.
    note: str = ""
    entry: str = ""  # Our line, or the entry that already covered it.
    postmortem: str = ""  # Its path, chosen when the entry that links to it is written.
    has_postmortem: bool = False  # It was written, so if it is gone the user deleted it.
    recovered: bool = False  # Our line was already in the note: the store had been lost.
    followed: bool = False  # It has been handed on, to be filed under a lesson.

    def is_marked(self, ids: set[str]) -> bool:
        """Any of its exchanges may have given the id, if the entry came from the other judge or before a lost store."""
        short = {key[:8] for key in self.incident.exchanges} if len(self.id) == 8 else set()
        return not ids.isdisjoint({self.id, *short, *self.incident.exchanges})

    def as_json(self, status: str = "") -> dict[str, Any]:
        incident = self.incident
        return {
            "id": self.id,
            "status": status or self.status,
            "day": self.day,
            "note": self.note or None,
            "project": incident.session.project,
            "agent": incident.session.agent,
            "severity": incident.severity,
            "significant": incident.significant,
            "judge": incident.judge,
            "summary": incident.summary,
            "lesson": incident.advice or incident.standing_instruction,
            "entry": self.entry or None,
            "postmortem": self.postmortem or None,
            "evidence": incident.evidence,
            "context": incident.context,
        }


_decode = msgspec.json.Decoder(Finding).decode


def _select(db: Db, where: str, *values: object) -> list[Finding]:
    return [_decode(row[0]) for row in db.execute(f"SELECT record FROM findings WHERE {where} ORDER BY time", values)]


def with_status(db: Db, *statuses: Status, since: float = 0.0) -> list[Finding]:
    return _select(db, f"status IN ({', '.join('?' * len(statuses))}) AND time >= ?", *statuses, since)


def unfinished(db: Db) -> list[Finding]:
    """Those that are still to be written, or to be filed under a lesson."""
    return _select(db, "status IN ('new', 'writing') OR (status IN ('added', 'documented') AND followed = 0)")


def with_ids(db: Db, ids: Iterable[str]) -> list[Finding]:
    return _select(db, "id IN (SELECT value FROM json_each(?))", encoded(list(ids)))


def starting_with(db: Db, prefix: str) -> list[Finding]:
    return _select(db, "id >= ?1 AND id < ?1 || '~'", prefix)


def shown_by(db: Db, exchanges: Iterable[str]) -> list[Finding]:
    where = "id IN (SELECT finding FROM finding_exchanges WHERE exchange IN (SELECT value FROM json_each(?)))"
    return _select(db, where, encoded(list(exchanges)))


def flagged(db: Db, exchanges: Iterable[str]) -> set[str]:
    """Those of `exchanges` that belong to an incident that a judge or the user was sure of."""
    keys = set(exchanges)
    sure = (found for found in shown_by(db, keys) if found.incident.sure) if keys else ()
    return {key for found in sure for key in found.incident.exchanges if key in keys}


def in_note(db: Db, note: str) -> list[Finding]:
    return _select(db, "status = 'added' AND json_extract(record, '$.note') = ?", note)


def any_in_folder(db: Db, folder: str) -> bool:
    query = "SELECT 1 FROM findings WHERE status = 'added' AND instr(json_extract(record, '$.note'), ? || '/') = 1"
    return bool(db.execute(query, (folder,)).fetchone())


def counts(db: Db) -> dict[str, int]:
    return dict(db.execute("SELECT status, count(*) FROM findings GROUP BY status"))


def save(db: Db, finding: Finding) -> None:
    row = (finding.id, finding.status, finding.followed, finding.incident.time, encoded(finding))
    db.execute("REPLACE INTO findings VALUES (?, ?, ?, ?, ?)", row)


def withdraw(db: Db, exchanges: Iterable[str]) -> None:
    """Forget the verdicts on these exchanges that nothing has come of yet."""
    for finding in shown_by(db, exchanges):
        if finding.status in UNSETTLED:
            db.execute("DELETE FROM findings WHERE id = ?", (finding.id,))
            db.execute("DELETE FROM finding_exchanges WHERE finding = ?", (finding.id,))


def add(db: Db, incident: Incident, day: str, touched: list[str]) -> Finding:
    """Record an incident. One that shares an exchange with a known one is that one, and keeps its id and its fate."""
    known = sorted(shown_by(db, incident.exchanges), key=lambda old: (old.status in UNSETTLED, not old.incident.sure))
    if known and not incident.sure:
        return known[0]
    if known and known[0].status != "possible":
        finding = known[0]
    else:
        status: Status = "new" if incident.sure else "possible"
        finding = Finding(known[0].id if known else _free_id(db, incident), status, day, incident)
    withdraw(db, incident.exchanges)
    for other in [*(old.incident for old in known if old.status == "new"), incident]:
        if _absorb(finding.incident, other):
            finding.followed = False
    finding.touched = sorted({*finding.touched, *touched})
    save(db, finding)
    keys = [(key, finding.id) for key in finding.incident.exchanges]
    db.executemany("INSERT OR IGNORE INTO finding_exchanges VALUES (?, ?)", keys)
    return finding


def _free_id(db: Db, incident: Incident) -> str:
    """The start of the first exchange's key, so that a note's marker can be matched with no store at all."""
    key = incident.exchanges[0]
    return key if with_ids(db, [key[:8]]) else key[:8]


def _absorb(incident: Incident, more: Incident) -> bool:
    """Add what `more` shows of the same mistake, and say whether it has become graver or gained guidance."""
    before = (incident.severity, incident.significant, incident.standing_instruction, incident.advice)
    incident.exchanges = list(dict.fromkeys(incident.exchanges + more.exchanges))
    incident.evidence = _joined(incident.evidence, more.evidence)
    incident.severity = max(incident.severity, more.severity, key=SEVERITIES.index)
    incident.significant |= more.significant
    for name in ("advice", "standing_instruction", "cause", "fix"):
        setattr(incident, name, getattr(incident, name) or getattr(more, name))
    return before != (incident.severity, incident.significant, incident.standing_instruction, incident.advice)


def _joined(evidence: list[Evidence], more: list[Evidence]) -> list[Evidence]:
    """Both lists without copies of a turn, which keep either its place or its words."""
    known = {(one.path, one.session, one.line, one.role) for one in evidence}
    words = {one.text for one in evidence}
    new = [one for one in more if (one.path, one.session, one.line, one.role) not in known and one.text not in words]
    return sorted(evidence + new, key=lambda one: one.time)[:MOST_EVIDENCE]

"""Findings: incidents, and what became of each."""

from collections.abc import Iterable, Sequence
from itertools import count
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct, field

from extractor.store.database import Db, encoded
from extractor.transcript.incidents import MODEL_JUDGE, SEVERITIES, Evidence, Incident
from extractor.transcript.turns import digest

# possible    A judge was unsure. It waits for `extractor review`, which can send it on to `writing`.
# new         A judge was sure. The cross-check makes it `documented` or `writing`.
# writing     Its entry is about to be written.
# added       The write was confirmed. Only now is a missing line one that the user deleted.
# documented  The note had it already.
# dismissed   The user said that it is no mistake.
# A run's JSON also calls an entry of an earlier run `documented`, or `dismissed` if the user has deleted it.
Status = Literal["possible", "new", "writing", "added", "documented", "dismissed"]
BEFORE_CROSS_CHECK = ("possible", "new")

ID_LENGTH = 8
MOST_EVIDENCE = 12


class Finding(Struct, omit_defaults=True):
    """An incident with its id and its fate."""

    id: str
    status: Status
    day: Annotated[str, Meta(pattern=r"^\d{4}-\d\d-\d\d$")]
    incident: Incident
    touched: list[str] = []  # Markdown files that the agent wrote to meanwhile.
    ordinal: int = 0  # Tells it from other mistakes that the same exchange shows.
    note: str = ""
    entry: str = ""  # Our line, or the entry that already covered it.
    postmortem: str = ""  # Its path, chosen when the entry that links to it is written.
    has_postmortem: bool = False  # It was written, so if it is gone the user deleted it.
    recovered: bool = False  # Our line was already in the note: the store had been lost.
    is_handed_on: bool = field(default=False, name="followed")  # It is stored as a reminder, to be filed.
    is_overruled: bool = False  # A judge was sure of it, and then a model saw no mistake there.
    failed_checks: int = 0  # Runs in which the model's cross-check failed.

    def is_marked(self, marker_ids: set[str]) -> bool:
        """Return whether one of a note's markers is this finding's.

        If the entry came from the other judge, or before the store was lost, any of its exchanges may have named it.
        """
        own_ids = {self.id}
        for key in self.incident.exchanges:
            long_id = _long_id(key, self.ordinal)
            own_ids.add(long_id)
            if len(self.id) == ID_LENGTH:
                own_ids.add(long_id[:ID_LENGTH])
        return not marker_ids.isdisjoint(own_ids)

    def as_json(self, status: str = "") -> dict[str, Any]:
        """Return it as `--json` shows it, with another status if one is given."""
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
            "overruled": self.is_overruled,
            "summary": incident.summary,
            "lesson": incident.advice or incident.standing_instruction,
            "entry": self.entry or None,
            "postmortem": self.postmortem or None,
            "evidence": incident.evidence,
            "context": incident.context,
        }


_decode = msgspec.json.Decoder(Finding).decode


def _select(db: Db, where: str, *values: object) -> list[Finding]:
    """Return the findings that meet a condition, oldest first."""
    rows = db.execute(f"SELECT record FROM findings WHERE {where} ORDER BY time", values)
    return [_decode(record) for (record,) in rows]


def with_status(db: Db, *statuses: Status, since: float = 0.0) -> list[Finding]:
    return _select(db, "status IN (SELECT value FROM json_each(?)) AND time >= ?", encoded(statuses), since)


def unfinished(db: Db) -> list[Finding]:
    """Return the findings that are still to be written, or to be filed under a lesson."""
    return _select(db, "status IN ('new', 'writing') OR (status IN ('added', 'documented') AND followed = 0)")


def with_ids(db: Db, ids: Iterable[str]) -> list[Finding]:
    return _select(db, "id IN (SELECT value FROM json_each(?))", encoded(list(ids)))


def starting_with(db: Db, prefix: str) -> list[Finding]:
    """Return the findings whose id starts with `prefix`."""
    return _select(db, "id >= ?1 AND id < ?1 || '~'", prefix)


def shown_by(db: Db, exchanges: Iterable[str]) -> list[Finding]:
    """Return the findings that any of these exchanges is part of."""
    where = "id IN (SELECT finding FROM finding_exchanges WHERE exchange IN (SELECT value FROM json_each(?)))"
    return _select(db, where, encoded(list(exchanges)))


def flagged(db: Db, exchanges: Iterable[str]) -> set[str]:
    """Return those of `exchanges` that belong to an incident that a judge or the user was sure of."""
    keys = set(exchanges)
    if not keys:
        return set()
    sure = [finding.incident for finding in shown_by(db, keys) if finding.incident.sure]
    return keys.intersection(key for incident in sure for key in incident.exchanges)


def is_dismissed(db: Db, exchange: str) -> bool:
    """Return whether an exchange was found to show mistakes, and the user has dismissed them all."""
    return {finding.status for finding in shown_by(db, [exchange])} == {"dismissed"}


def in_note(db: Db, note: str) -> list[Finding]:
    """Return the findings whose entry we wrote into this note."""
    return _select(db, "status = 'added' AND json_extract(record, '$.note') = ?", note)


def any_in_folder(db: Db, folder: str) -> bool:
    """Return whether we wrote an entry into any note under this folder."""
    query = "SELECT 1 FROM findings WHERE status = 'added' AND instr(json_extract(record, '$.note'), ? || '/') = 1"
    return bool(db.execute(query, (folder,)).fetchone())


def counts(db: Db) -> dict[str, int]:
    """Count the findings by status."""
    return dict(db.execute("SELECT status, count(*) FROM findings GROUP BY status"))


def save(db: Db, finding: Finding) -> None:
    row = (finding.id, finding.status, finding.is_handed_on, finding.incident.time, encoded(finding))
    db.execute("REPLACE INTO findings VALUES (?, ?, ?, ?, ?)", row)


def remove(db: Db, id: str) -> None:
    db.execute("DELETE FROM findings WHERE id = ?", (id,))
    db.execute("DELETE FROM finding_exchanges WHERE finding = ?", (id,))


def add(db: Db, incident: Incident, day: str, touched: list[str], same: Sequence[Finding] = ()) -> Finding:
    """Record an incident, and return its finding.

    `same` are the known findings for this very mistake. The one that has got furthest keeps its id and its fate, and
    takes in the incident and any of the others that have not been cross-checked.
    """
    known = sorted(same, key=lambda finding: (finding.status in BEFORE_CROSS_CHECK, not finding.incident.sure))
    if not known:
        finding = _new_finding(db, incident, day)
    elif not incident.sure:
        return known[0]
    elif known[0].status == "possible":
        finding = Finding(known[0].id, "new", day, incident, ordinal=known[0].ordinal)
    else:
        finding = known[0]

    for other in known[1:]:
        is_a_second_mistake = other.ordinal != finding.ordinal
        if other.status in BEFORE_CROSS_CHECK and not is_a_second_mistake:
            remove(db, other.id)
            if other.status == "new":
                _absorb(finding, other.incident)
    _absorb(finding, incident)
    finding.touched = sorted({*finding.touched, *touched})
    save(db, finding)
    db.execute("DELETE FROM finding_exchanges WHERE finding = ?", (finding.id,))
    db.executemany(
        "INSERT INTO finding_exchanges VALUES (?, ?)", [(key, finding.id) for key in finding.incident.exchanges]
    )
    return finding


def _new_finding(db: Db, incident: Incident, day: str) -> Finding:
    """Make a finding whose id follows from its first exchange, so that its marker is known again with no store."""
    taken = {finding.ordinal for finding in shown_by(db, incident.exchanges)}
    ordinal = next(number for number in count() if number not in taken)
    long_id = _long_id(incident.exchanges[0], ordinal)
    id = long_id if with_ids(db, [long_id[:ID_LENGTH]]) else long_id[:ID_LENGTH]
    return Finding(id, "new" if incident.sure else "possible", day, incident, ordinal=ordinal)


def _long_id(exchange: str, ordinal: int) -> str:
    return digest("mistake", exchange, ordinal) if ordinal else exchange


def _absorb(finding: Finding, more: Incident) -> None:
    """Add what `more` shows of the same mistake. If that makes it graver or gives it guidance, it is filed again."""
    incident = finding.incident
    incident.exchanges = list(dict.fromkeys(incident.exchanges + more.exchanges))
    incident.evidence = _joined(incident.evidence, more.evidence)
    if incident.judge == MODEL_JUDGE and more.judge != MODEL_JUDGE:
        return  # The model has the last word.

    before = (incident.severity, incident.significant, incident.standing_instruction, incident.advice)
    incident.severity = max(incident.severity, more.severity, key=SEVERITIES.index)
    incident.significant |= more.significant
    incident.advice = incident.advice or more.advice
    incident.standing_instruction = incident.standing_instruction or more.standing_instruction
    incident.cause = incident.cause or more.cause
    incident.fix = incident.fix or more.fix
    if before != (incident.severity, incident.significant, incident.standing_instruction, incident.advice):
        finding.is_handed_on = False


def _joined(evidence: list[Evidence], more: list[Evidence]) -> list[Evidence]:
    """Join two lists of quotations, leaving out copies of a turn, which keep either its place or its words."""
    places = {(quotation.place, quotation.role) for quotation in evidence}
    texts = {quotation.text for quotation in evidence}
    new = [quotation for quotation in more if (quotation.place, quotation.role) not in places]
    new = [quotation for quotation in new if quotation.text not in texts]
    return sorted(evidence + new, key=lambda quotation: quotation.time)[:MOST_EVIDENCE]

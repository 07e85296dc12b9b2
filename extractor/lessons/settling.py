"""What the user decides of a finding or a candidate. Each function says in words what it did."""

from functools import partial
from pathlib import Path

from extractor.errors import UsageError
from extractor.lessons import promotion, rules
from extractor.lessons.candidates import Support, support_for
from extractor.lessons.follow import draw_lessons
from extractor.notes.sections import markers
from extractor.stages.context import Run
from extractor.stages.writing import is_marked, write_entries
from extractor.store import candidates, findings
from extractor.store.candidates import Rule
from extractor.store.findings import Finding


def accept(run: Run, finding: Finding) -> str:
    """Write a possible or dismissed mistake into its day's note. The user's word needs no cross-check."""
    if finding.status in ("added", "documented"):
        return f"{finding.id} is in {finding.note} already."
    finding.status, finding.incident.sure, finding.followed = "writing", True, False
    findings.save(run.db, finding)
    write_entries(run, [finding])
    draw_lessons(run, findings.not_followed(run.db))
    (stored,) = findings.with_ids(run.db, [finding.id])
    finding.postmortem = stored.postmortem
    return f"Wrote {finding.id} to {finding.note}."


def dismiss(run: Run, found: Finding | Support) -> str:
    if isinstance(found, Support):
        words = reject(run, found)
        _remove_candidate_lines(run, found)
        return words
    words = f"Dismissed {found.id}.{_remove_entry(run, found)}"
    found.status = "dismissed"
    findings.save(run.db, found)
    if id := candidates.candidate_of(run.db, found.id):
        candidates.remove_sighting(run.db, found.id)
        support = support_for(run.db, candidates.get(run.db, id))
        if not (support.sightings and support.is_repeatable) and _remove_candidate_lines(run, support):
            words += " Its Lesson Candidate is removed too."
        promotion.stage(run, [support])
    return words + (f" Its post-mortem is yours to delete: {found.postmortem}" if found.has_postmortem else "")


def _remove_entry(run: Run, finding: Finding) -> str:
    if finding.status not in ("writing", "added") or not finding.note:
        return ""
    note = Path(finding.note)
    removed = _remove_line(run, note, finding.entry)
    if is_marked(finding, markers(run.editor.read(note) or b"", "lesson")):
        return f" Its line in {note} was edited, so it stays."
    return f" Removed its line from {note}." if removed else ""


def _remove_candidate_lines(run: Run, support: Support) -> bool:
    removed = [_remove_line(run, Path(note), line) for note, line in support.candidate.lines.items()]
    return any(removed)


def _remove_line(run: Run, note: Path, line: str) -> bool:
    """Whether the line was still there, unedited."""
    before = run.editor.read(note)
    run.editor.update(note, partial(rules.without, line))
    return run.editor.read(note) != before


def approve(run: Run, support: Support, rule: Rule) -> str:
    rules.approve(run.editor, support, rule)
    _save(run, support)
    return f"Added the rule to {' and '.join(rule.files)}. To take it out: extractor rules undo {support.id}"


def reject(run: Run, support: Support) -> str:
    id = support.id
    if support.candidate.state == "approved":
        raise UsageError("rule_state", f"{id} is an approved rule.", f"Run `extractor rules undo {id}` first.")
    support.candidate.state = "rejected"
    _save(run, support)
    return f"Rejected {id}. It will not be proposed again."


def undo(run: Run, support: Support) -> str:
    edited = rules.undo(run.editor, support)
    _save(run, support)
    stays = f" Its line in {' and '.join(edited)} was edited, so it stays." if edited else " Its line is removed."
    return f"{support.id} is a proposal again.{stays}"


def _save(run: Run, support: Support) -> None:
    candidates.save(run.db, support.candidate)
    promotion.rewrite_pending(run, support.candidate.extras)

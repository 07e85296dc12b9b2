"""The findings that a run met, as its outcome lists them."""

from contextlib import suppress
from datetime import date

from extractor.errors import ExtractorError
from extractor.stages.context import Run
from extractor.store import findings
from extractor.store.findings import Finding


def report_findings(run: Run) -> None:
    outcome = run.outcome
    for finding in findings.with_ids(run.db, run.met):
        if finding.status == "possible":
            outcome.possible.append(finding.as_json())
        elif finding.status == "added" and finding.id not in run.added:
            outcome.findings.append(finding.as_json("dismissed" if _was_deleted(run, finding) else "documented"))
        elif finding.status not in ("new", "writing"):  # A warning names the notes that could not be written.
            outcome.findings.append(finding.as_json())
    outcome.diff = run.editor.diff()


def _was_deleted(run: Run, finding: Finding) -> bool:
    from extractor.stages.writing import Day, is_marked

    with suppress(ExtractorError):
        day = Day(run.notebook_for(finding.incident.session), date.fromisoformat(finding.day))
        return not is_marked(finding, day.markers(run, "lesson"))
    return False

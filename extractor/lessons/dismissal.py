"""Taking back a finding, with all that was drawn from it."""

from functools import partial
from pathlib import Path

from extractor.lessons import promotion
from extractor.lessons.candidates import support_for
from extractor.lessons.rules import without
from extractor.notes.sections import markers
from extractor.stages.context import Run
from extractor.stages.writing import is_marked
from extractor.store import candidates, findings
from extractor.store.findings import Finding


def dismiss(run: Run, finding: Finding) -> bool:
    """Remove our line if it is unedited, and say whether a line of ours stays in the note."""
    stays = False
    if finding.status in ("writing", "added") and finding.note:
        run.editor.update(Path(finding.note), partial(without, finding.entry))
        stays = is_marked(finding, markers(run.editor.read(Path(finding.note)) or b"", "lesson"))
    finding.status = "dismissed"
    findings.save(run.db, finding)
    if id := candidates.candidate_of(run.db, finding.id):
        candidates.remove_sighting(run.db, finding.id)
        support = support_for(run.db, candidates.get(run.db, id))
        if not (support.sightings and support.is_repeatable):
            for note, line in support.candidate.lines.items():
                run.editor.update(Path(note), partial(without, line))
        promotion.stage(run, [support])
    return stays

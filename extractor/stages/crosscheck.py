"""Which of a day's new mistakes its note records already."""

from collections.abc import Sequence
from pathlib import Path

from extractor.errors import ExtractorError
from extractor.judges.model.crosscheck import covering_entries
from extractor.models import Model
from extractor.notes.matching import covering_entry
from extractor.notes.sections import Entry, lesson_entries
from extractor.outcome import Reporter
from extractor.store.findings import Finding


def covers(
    found: Sequence[Finding], notes: Sequence[bytes], path: Path, model: Model | None, reporter: Reporter
) -> list[Entry | None]:
    """For each finding, the entry that covers it. Ours cover nothing: the same error again is a recurrence."""
    entries = [entry for note in notes for entry in lesson_entries(note) if not entry.marker] if found else []
    if entries and model:
        try:
            places = covering_entries(model, [each.incident for each in found], [entry.text for entry in entries])
            return [None if place is None else entries[place] for place in places]
        except ExtractorError as fault:
            reporter.fell_back(fault, "The note was checked by its words.")
    return [
        covering_entry(each.incident, entries, agent_wrote_note=any(name.endswith(path.name) for name in each.touched))
        for each in found
    ]

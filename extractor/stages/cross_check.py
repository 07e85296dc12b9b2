"""Finds out which of a day's new mistakes its note records already."""

from collections import defaultdict

from extractor.daily_notes import Day, Notebooks
from extractor.errors import ExtractorError
from extractor.judges.model.questions import covering_entries
from extractor.models import Model, Unavailable
from extractor.notes.matching import covering_entry
from extractor.notes.sections import Entry, recorded_entries
from extractor.stages import Run
from extractor.store import findings
from extractor.store.findings import Finding
from extractor.transcript.incidents import MODEL_JUDGE
from extractor.wording.likeness import subject

# After this many runs without an answer, the note is checked by its words, so that no mistake waits for ever.
MOST_FAILED_CHECKS = 6  # A day of scheduled runs.
MOST_UNAFFORDED_CHECKS = 42  # A week of them, while a backfill takes all of the model's time or allowance.

# An abstract rule may cover this many different mistakes that share no word with it. A model that sees more is saying
# yes to everything.
MOST_UNRELATED = 2


def cross_check(
    run: Run, notebooks: Notebooks, day: Day, new: list[Finding], model: Model | None
) -> dict[str, Entry | None]:
    """Return, by each finding's id, the entry that covers it or None. One that has to wait for the model is left out.

    Our own entries cover nothing, since the same error again is a recurrence.
    """
    if not new:
        return {}
    entries = [entry for note in notebooks.read(day) for entry in recorded_entries(note) if not entry.marker]
    if entries and model:
        try:
            return _by_meaning(model, new, entries)
        except ExtractorError as fault:
            new = _count_failure_and_fall_back(run, new, fault)
    return {finding.id: _by_words(finding, entries, day) for finding in new}


def _by_meaning(model: Model, new: list[Finding], entries: list[Entry]) -> dict[str, Entry | None]:
    positions = covering_entries(model, [finding.incident for finding in new], [entry.text for entry in entries])
    by_position = defaultdict(list)
    for finding, position in zip(new, positions, strict=True):
        if position is not None:
            by_position[position].append(finding)

    covers: dict[str, Entry | None] = dict.fromkeys(finding.id for finding in new)
    for position, matched in by_position.items():
        entry = entries[position]
        covers |= {finding.id: entry for finding in _believable_matches(matched, entry)}
    return covers


def _believable_matches(matched: list[Finding], entry: Entry) -> list[Finding]:
    """Return the findings that a model matched to one entry, less the unrelated ones if there are too many of those."""
    topic = subject(entry.text)
    unrelated = [finding for finding in matched if topic.isdisjoint(subject(finding.incident.summary))]
    if len({subject(finding.incident.summary) for finding in unrelated}) <= MOST_UNRELATED:
        return matched
    return [finding for finding in matched if finding not in unrelated]


def _by_words(finding: Finding, entries: list[Entry], day: Day) -> Entry | None:
    agent_wrote_note = any(name.endswith(day.note.name) for name in finding.touched)
    return covering_entry(finding.incident, entries, agent_wrote_note=agent_wrote_note)


def _count_failure_and_fall_back(run: Run, new: list[Finding], fault: ExtractorError) -> list[Finding]:
    """Count a failed cross-check against each finding, warn of it, and return those to check by their words now.

    These are the ones that have waited long enough, and those for which the offline judge is standing in anyway.
    """
    has_run_out = isinstance(fault, Unavailable) and (fault.out_of_time or fault.out_of_allowance)
    limit = MOST_UNAFFORDED_CHECKS if has_run_out else MOST_FAILED_CHECKS
    by_words = []
    for finding in new:
        finding.failed_checks += 1
        findings.save(run.db, finding)
        if finding.incident.judge != MODEL_JUDGE or finding.failed_checks >= limit:
            by_words.append(finding)
    if len(by_words) < len(new):
        run.reporter.fell_back(fault, "New entries wait until it has checked them against the note.")
    else:
        run.reporter.fell_back(fault, "The note was checked by its words.")
    return by_words

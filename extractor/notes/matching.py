"""The offline cross-check: finds the entry of a note that already records an incident.

In doubt there is none, because a second entry costs less than a lost mistake.
"""

from collections.abc import Sequence

from extractor.notes.sections import Entry, recorded_entries
from extractor.transcript.incidents import MODEL_JUDGE, Incident
from extractor.wording.faults import Fault
from extractor.wording.likeness import subject_of

_ENTRY_CHARS = 1500
_MOST_ENTRIES = 5000


def covering_entry(incident: Incident, entries: Sequence[Entry], *, agent_wrote_note: bool = False) -> Entry | None:
    """Return the entry that names the same fault as `incident`, if there is one.

    If the agent wrote to the note while it was being corrected, it has probably recorded the mistake in words of its
    own, so less is asked of the entry.
    """
    if not entries:
        return None
    fault = _fault_of(incident)
    newest = entries[-_MOST_ENTRIES:]
    for entry in newest:
        if fault.is_named_by(entry.text[:_ENTRY_CHARS]):
            return entry
    if agent_wrote_note:
        for entry in reversed(newest):
            if fault.is_touched_by(entry.text[:_ENTRY_CHARS]):
                return entry
    return None


def is_recorded(incident: Incident, notes: Sequence[bytes]) -> bool:
    """Return whether one of a day's notes already has this mistake, in an entry of the user's or of ours."""
    entries = [entry for note in notes for entry in recorded_entries(note)]
    return covering_entry(incident, entries) is not None


def _fault_of(incident: Incident) -> Fault:
    """Sort what was said into the task, which came before the mistake showed, and the statements about it."""
    earlier = [quote for quote in incident.context if quote.time <= incident.time]
    requests = [quote.text for quote in earlier if quote.role == "user"]
    claims = [quote.text for quote in earlier if quote.role != "user"]
    answers = [quote.text for quote in incident.context if quote.time > incident.time]
    statements = [*(quote.text for quote in incident.evidence), *answers]
    remarks = [incident.advice, incident.standing_instruction, incident.cause]
    if incident.judge == MODEL_JUDGE:
        # The quotations may speak of several mistakes. The model's summary is about this one alone.
        return Fault(requests, [incident.summary], background=[*claims, *statements, *remarks])
    if len(subject_of(*statements)) < 2:
        # After a bare "Never do that", what the agent said it had done is the fault.
        return Fault(requests, [*claims, *statements], background=remarks)
    return Fault([*requests, *claims], statements, background=remarks)

"""The cross-check by words: does an entry already record this incident?"""

from collections.abc import Sequence

from extractor.judges.incidents import Incident
from extractor.notes.sections import Entry
from extractor.transcript.words import sentences, terms


def covering_entry(incident: Incident, entries: Sequence[Entry], *, agent_wrote_note: bool = False) -> Entry | None:
    said = set(terms(" ".join([incident.summary, *(quote.text for quote in incident.evidence + incident.context)])))
    best = max(entries, key=lambda entry: len(said.intersection(terms(entry.text))), default=None)
    return best if best and len(said.intersection(terms(best.text))) >= 4 - agent_wrote_note else None


def states(text: str, guidance: str) -> bool:
    wanted = set(terms(guidance))
    return bool(wanted) and any(wanted.issubset(terms(sentence)) for sentence in sentences(text))

"""The cross-check by words: does an entry already record this incident?

Two mistakes in one task share the task's words, so those prove little. What tells them apart is the words that came
up only after the request. The answer is "no" when in doubt: a duplicate costs less than a lost mistake.
"""

from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise
from math import fsum

from extractor.notes.sections import Entry
from extractor.transcript.incidents import Incident
from extractor.wording.likeness import size, subject, subject_of
from extractor.wording.words import sentences

_ENOUGH = 0.93
_ENOUGH_IF_AGENT_WROTE = 0.3
_USUAL_TERMS = 25  # An incident with more shares some with any entry by chance.
_ENTRY_CHARS = 1500
_MOST_ENTRIES = 5000

# What a term of an entry proves, by where in the conversation it came up.
_AFTER_TASK, _IN_TASK_AND_FAULT, _IN_TASK, _UNEXPLAINED = 1.0, 0.5, 0.1, -0.15


def covering_entry(incident: Incident, entries: Sequence[Entry], *, agent_wrote_note: bool = False) -> Entry | None:
    """The entry that records `incident`. Less is asked of it if the agent wrote to the note at the time."""
    if not entries:
        return None
    weights, entries = _weights(incident), entries[-_MOST_ENTRIES:]
    scores = [max(_proof(part, weights) for part in _passages(entry.text[:_ENTRY_CHARS])) for entry in entries]
    enough = max(1, len(weights) / _USUAL_TERMS) * (_ENOUGH_IF_AGENT_WROTE if agent_wrote_note else _ENOUGH)
    return entries[scores.index(max(scores))] if max(scores) >= enough else None


def _weights(incident: Incident) -> dict[str, float]:
    task = subject_of(*(one.text for one in incident.context if one.role == "user" and one.time <= incident.time))
    deed = subject_of(incident.summary, *(one.text for one in incident.context if one.role == "assistant"))
    fault = subject_of(
        incident.advice, incident.standing_instruction, incident.cause, *(one.text for one in incident.evidence)
    )
    of_task = {term: _IN_TASK_AND_FAULT if term in fault else _IN_TASK for term in task}
    return dict.fromkeys(deed + fault, _AFTER_TASK) | of_task


def _proof(passage: frozenset[str], weights: dict[str, float]) -> float:
    """What the incident explains of the passage, less what it does not."""
    shared = passage.intersection(weights)
    if (count := size(shared)) < 2:
        return 0
    # Words in a script that the conversation never used say nothing either way.
    scripts = {term.isascii() for term in weights}
    rest = size(term for term in passage - shared if term.isascii() in scripts)
    proof = fsum(weights[term] * size([term]) for term in shared)
    if count < 3 and rest > 2 * count:
        proof *= 0.65  # Two words often just name a thing, such as "the staging database".
    return proof + _UNEXPLAINED * rest


@lru_cache(maxsize=20_000)
def _passages(entry: str) -> set[frozenset[str]]:
    """The subject of the whole entry, of each sentence, and of each two sentences in a row."""
    parts = list(map(subject, sentences(entry)))
    return {frozenset().union(*parts), *parts, *(one | two for one, two in pairwise(parts))}

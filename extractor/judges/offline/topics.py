"""Counts mistakes rightly: several complaints may be about one, and one complaint may name several."""

import re
from collections.abc import Collection, Sequence

from msgspec.structs import replace

from extractor.judges.offline.reading import COMPLAINTS, CONCESSIONS, STILL_FAILING, Reading, cues_of, topic_of
from extractor.transcript.turns import Exchange
from extractor.wording.likeness import share, size, subject
from extractor.wording.sentences import Sentence, Splitter, cut

ALIKE = 1 / 3
MOST_IN_ONE_COMPLAINT = 3
SENTENCES_OF_A_COMPLAINT = 8
WORDS_IN_A_LEAD_IN = 4

_ACCUSATIONS = frozenset({"addresses", "omitted", "blames", "wrong"})
_BEFORE_A_CLAUSE = r"(?<=[,;，；])\s*|\s+(?=and (?:you|also) )"
_LIST_NUMBER = r"\(?\d[.)]"


def continued_mistake(reading: Reading, earlier: Sequence[Reading], flagged: Collection[str]) -> str | None:
    """Return the key of the earlier exchange whose mistake this one is still about, if there is one.

    `flagged` are the keys of the exchanges that show a mistake.
    """
    if "adds" in cues_of(reading.human):
        return None
    between: list[Reading] = []
    for other in reversed(earlier):
        is_flagged = other.exchange.key in flagged
        if is_flagged and _goes_on_about(reading, other, between, flagged):
            return other.exchange.key
        if is_flagged or len(topic_of(other.human)) > 1:
            between.append(other)
    return None


def _goes_on_about(reading: Reading, mistake: Reading, between: list[Reading], flagged: Collection[str]) -> bool:
    """Return whether a complaint is about an earlier `mistake`, given the exchanges of substance between the two."""
    now, then = _subject_of_mistake(reading), _subject_of_mistake(mistake)
    is_latest = not any(other.exchange.key in flagged or _starts_a_task(other, then) for other in between)
    if _are_alike(now, then, is_latest):
        return True
    if _are_alike(now | topic_of(reading.opening), then | topic_of(mistake.opening), is_latest):
        return True

    cues = cues_of(reading.human)
    if cues & STILL_FAILING:
        shared = len(now & then)
        if shared > 1 or (is_latest and (shared or _opens_barely(reading))):
            return True
    if between:
        return False
    # A bare complaint follows one that was spelt out, or the other way round.
    return not now or (not then and bool(cues & {"restates", "reminds"}))


def _are_alike(now: set[str], then: set[str], is_latest: bool) -> bool:
    return share(now, then) > ALIKE and (is_latest or len(now & then) > 1)


def _opens_barely(reading: Reading) -> bool:
    """Return whether the first clause names next to nothing, as in "still broken, and it is getting late"."""
    if not reading.human:
        return True
    first_clause = re.split("[,，、]", reading.human[0].text)[0]
    return size(subject(first_clause)) < 2


def _starts_a_task(reading: Reading, old_subject: set[str]) -> bool:
    return old_subject.isdisjoint(topic_of(reading.human)) and not cues_of(reading.human) & COMPLAINTS


def _subject_of_mistake(reading: Reading) -> set[str]:
    """Return the terms of the complaint and the admission. If the agent owned up unasked, only its words count."""
    admitted = [sentence for sentence in reading.agent_sentences if sentence.cues & CONCESSIONS]
    is_unasked = admitted and not cues_of(reading.human) & COMPLAINTS and "concedes" not in cues_of(admitted)
    if is_unasked:
        return topic_of(admitted[:2])
    return topic_of([*reading.human[:4], *admitted[:2]])


def one_for_each_mistake(splitter: Splitter, reading: Reading) -> list[Exchange]:
    """Return a copy of the exchange for each mistake that its complaint names, or nothing if it names only one.

    Each copy has that part of the complaint, and the replies less what they say about the other parts.
    """
    parts = _accusations(splitter, reading.human[:SENTENCES_OF_A_COMPLAINT])
    if not 1 < len(parts) <= MOST_IN_ONE_COMPLAINT:
        return []
    exchange = reading.exchange
    copies = []
    for part in parts:
        other_terms = subject(" ".join(parts)) - subject(part)
        turns = [replace(exchange.human, text=part)]
        for reply in reading.replies:
            kept = [text for _, text, _ in cut(reply.text) if other_terms.isdisjoint(subject(text))]
            turns.append(replace(reply, text="\n".join(kept)))
        copies.append(Exchange(exchange.session, turns))
    return copies


def _accusations(splitter: Splitter, sentences: list[Sentence]) -> list[str]:
    """Divide a complaint wherever it blames the agent for something else, with an "also" or as the next in a list.

    With no such word, "You ran it there. You lost the orders." is taken for one mistake and its result.
    """
    parts = [""]
    has_complaint = False
    says_also = False
    for sentence in sentences:
        for clause in re.split(_BEFORE_A_CLAUSE, sentence.text):
            cues = cues_of(splitter.split(clause, "human"))
            says_also = says_also or "adds" in cues or bool(re.match(_LIST_NUMBER, clause))
            if says_also and not cues & _ACCUSATIONS and len(clause.split()) <= WORDS_IN_A_LEAD_IN:
                continue  # It only leads in, as "And one more thing," does.
            if says_also and has_complaint and cues & _ACCUSATIONS and subject(clause).isdisjoint(subject(parts[-1])):
                parts.append("")
            parts[-1] = f"{parts[-1]} {clause}".strip()
            has_complaint = has_complaint or bool(subject(clause) and cues & (_ACCUSATIONS | COMPLAINTS))
            says_also = False
    return [part.removeprefix("and ").rstrip(",;，；") for part in parts]

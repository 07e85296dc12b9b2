"""What a complaint is about, and whether it goes on about an earlier one."""

import re
from collections.abc import Collection, Iterable, Sequence

from extractor.judges.offline.features import COMPLAINTS, FAILURES, LASTING, YIELDINGS
from extractor.judges.offline.reading import Reading, cues_of
from extractor.wording.likeness import share, size, subject
from extractor.wording.sentences import SENTENCE_CHARS, Sentence

ALIKE = 1 / 3


def topic_of(sentences: Iterable[Sentence]) -> set[str]:
    return {term for sentence in sentences for term in subject(sentence.text[:SENTENCE_CHARS])}


def continued(reading: Reading, earlier: Sequence[Reading], flagged: Collection[str]) -> str | None:
    """The key of the earlier exchange whose mistake this one is still about."""
    human = cues_of(reading.human)
    if "adds" in human:
        return None
    ours, since = _subject(reading), list[Reading]()
    for other in reversed(earlier):
        if other.exchange.key in flagged:
            theirs = _subject(other)
            is_latest = not any(_changes_subject(one, theirs, flagged) for one in since)
            answered = ours | topic_of(reading.opening), theirs | topic_of(other.opening)
            is_alike = _are_alike(ours, theirs, is_latest) or _are_alike(*answered, is_latest)
            lasts = human & LASTING and (len(ours & theirs) > 1 or (is_latest and (ours & theirs or _is_bare(reading))))
            # A bare complaint follows one that was spelt out, or the other way round.
            spells_out = not since and (not ours or (not theirs and human & {"restates", "reminds"}))
            if is_alike or lasts or spells_out:
                return other.exchange.key
        if other.exchange.key in flagged or len(topic_of(other.human)) > 1:
            since.append(other)
    return None


def _are_alike(ours: set[str], theirs: set[str], is_latest: bool) -> bool:
    return share(ours, theirs) > ALIKE and (is_latest or len(ours & theirs) > 1)


def _is_bare(reading: Reading) -> bool:
    """Its first clause names next to nothing, as in "still broken, and it is getting late"."""
    return all(size(subject(re.split("[,，、]", one.text)[0])) < 2 for one in reading.human[:1])


def _changes_subject(reading: Reading, before: set[str], flagged: Collection[str]) -> bool:
    """Another mistake does, and so does a new task."""
    is_new = before.isdisjoint(topic_of(reading.human)) and not cues_of(reading.human) & COMPLAINTS
    return is_new or reading.exchange.key in flagged


def _subject(reading: Reading) -> set[str]:
    admitted = [sentence for _, sentence in reading.agent if sentence.cues & YIELDINGS]
    is_prompted = not admitted or cues_of(reading.human) & COMPLAINTS or "concedes" in cues_of(admitted)
    return topic_of([*reading.human[:4], *admitted[:2]] if is_prompted else admitted[:2])


def is_third_failure(reading: Reading, earlier: Sequence[Reading]) -> bool:
    failures = sum(bool(cues_of(other.human) & FAILURES) for other in earlier[-3:])
    return bool(cues_of(reading.human) & LASTING and cues_of(reading.before) & FAILURES) and failures >= 2

"""What a complaint is about, and whether it goes on about an earlier one."""

from collections.abc import Collection, Iterable, Sequence
from functools import cache, lru_cache

from extractor.judges.offline.features import COMPLAINTS, FAILURES, LASTING, YIELDINGS
from extractor.judges.offline.languages import Language
from extractor.judges.offline.reading import Reading, cues_of
from extractor.judges.offline.sentences import SENTENCE_CHARS, Sentence
from extractor.wording.words import terms

SAME_SHARE = 0.4


def topic_of(sentences: Iterable[Sentence]) -> set[str]:
    """The terms of `sentences`, less those that would fit any mistake."""
    topic: set[str] = set()
    for sentence in sentences:
        topic |= _topic(sentence.text[:SENTENCE_CHARS], *sentence.languages)
    return topic


@lru_cache(maxsize=256)
def _topic(text: str, *languages: Language) -> set[str]:
    return set(terms(text)).difference(*map(_generic, languages))


@cache
def _generic(language: Language) -> frozenset[str]:
    return frozenset(terms(language.file.generic))


def continued(reading: Reading, earlier: Sequence[Reading], flagged: Collection[str]) -> str | None:
    """The key of the earlier exchange whose mistake this one is still about."""
    human = cues_of(reading.human)
    if "adds" in human or not any(other.exchange.key in flagged for other in earlier):
        return None
    subject = _subject(reading)
    is_latest = True  # Nothing else has come up since.
    for other in reversed(earlier):
        about = _subject(other)
        if other.exchange.key in flagged:
            shared = len(subject & about)
            is_alike = shared > SAME_SHARE * min(len(subject), len(about))
            if is_latest and (is_alike or not subject or (not about and _insists(human))):
                return other.exchange.key
            if human & LASTING and (shared > 1 or (is_latest and (shared or len(topic_of(reading.human[:1])) <= 1))):
                return other.exchange.key
            if is_alike and shared > 1:
                return other.exchange.key
        is_latest = is_latest and other.exchange.key not in flagged and len(topic_of(other.human)) <= 1
    return None


def _insists(human: set[str]) -> bool:
    """After a bare "that's wrong", the next turn may spell it out."""
    return bool(human & {"restates", "reminds"})


def _subject(reading: Reading) -> set[str]:
    admitted = [sentence for _, sentence in reading.agent if sentence.cues & YIELDINGS]
    is_prompted = not admitted or cues_of(reading.human) & COMPLAINTS or "concedes" in cues_of(admitted)
    return topic_of([*reading.human[:4], *admitted[:2]] if is_prompted else admitted[:2])


def is_third_failure(reading: Reading, earlier: Sequence[Reading]) -> bool:
    failures = sum(bool(cues_of(other.human) & FAILURES) for other in earlier[-3:])
    return bool(cues_of(reading.human) & LASTING and cues_of(reading.before) & FAILURES) and failures >= 2

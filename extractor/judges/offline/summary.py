"""Choosing the few sentences that say what went wrong, for a reader who no longer has the log."""

import re
from collections.abc import Sequence

from msgspec import Struct

from extractor.judges.offline.features import ADMISSIONS, COMPLAINTS, CORRECTIONS, FAILURES, YIELDINGS
from extractor.judges.offline.reading import Reading, cues_of
from extractor.judges.offline.sentences import OWN_PHRASE, Sentence, Splitter
from extractor.judges.offline.topics import topic_of
from extractor.transcript.text import clip, one_line
from extractor.transcript.turns import Turn

HUMAN_CHARS = 170
AGENT_CHARS = 230
CONTEXT_CHARS = 110
# How many terms it takes to say what something is about.
ENOUGH_TERMS = 5
CAUSE_REPLIES = 4

_EMPHASIS = re.compile(r"\*\*|__(?=\s)|^\d\. ")


class Passage(Struct):
    """Neighbouring sentences of one turn."""

    turn: Turn
    sentences: list[Sentence]

    @property
    def text(self) -> str:
        return plain(self.sentences)


class Account(Struct):
    """What each side said of a mistake. Either may be missing, but not both."""

    correction: Passage | None
    admission: Passage | None
    diagnosis: Passage | None  # Where the agent names the cause, whether or not it owns it.
    request: Passage | None
    claim: Passage | None  # What the agent had said before it was corrected.

    def summary(self) -> str:
        human, agent = self.correction, self.admission
        if self.diagnosis and _terms(agent) < ENOUGH_TERMS - 1 and _terms(human, agent) < 2 * ENOUGH_TERMS:
            agent = self.diagnosis
        parts = [("User", human, HUMAN_CHARS), ("Agent", agent, AGENT_CHARS)]
        if _terms(human, agent) < ENOUGH_TERMS + 1:
            if human and self.claim:
                parts.insert(0, ("Agent had said", self.claim, CONTEXT_CHARS))
            if _terms(*(passage for _, passage, _ in parts)) < ENOUGH_TERMS + 3:
                parts.insert(0, ("Asked", self.request, CONTEXT_CHARS))
        return " ".join(f"{label}: {quoted(said.sentences, limit)}" for label, said, limit in parts if said)


def plain(sentences: Sequence[Sentence]) -> str:
    return one_line(" ".join(_EMPHASIS.sub("", sentence.text) for sentence in sentences)).rstrip(":：")


def quoted(sentences: Sequence[Sentence], limit: int) -> str:
    return f"“{clip(plain(sentences), limit)}”"


def account_of(splitter: Splitter, reading: Reading, earlier: Sequence[Reading]) -> Account:
    """All are readings of redacted exchanges."""
    human = reading.exchange.human
    admission = _admission(splitter, reading)
    said, answer = cues_of(reading.human), cues_of(reading.opening)
    is_prompted = said & (COMPLAINTS | {OWN_PHRASE}) or answer & _ANSWERING or (said & _AIMED and answer & YIELDINGS)
    if reading.human and (is_prompted or not admission):
        correction = Passage(human, _passage(reading.human, _most_telling(reading.human), HUMAN_CHARS))
        return Account(
            correction, admission, _diagnosis(splitter, reading), _request(earlier), _claim(splitter, reading)
        )
    return Account(None, admission, _diagnosis(splitter, reading), _request([*earlier, reading]), None)


_ANSWERING = frozenset({"concedes", "credits", "candid", "agrees"})
_AIMED = frozenset({"addresses", "forbids"})
_WEIGHTS = [
    ({OWN_PHRASE}, 8),
    (CORRECTIONS | ADMISSIONS, 4),
    (FAILURES | {"confesses", "faults"}, 2),
    (COMPLAINTS | YIELDINGS, 1),
]


def force(sentence: Sentence) -> int:
    """How strongly a sentence speaks of a mistake."""
    return sum(weight for cues, weight in _WEIGHTS if not sentence.cues.isdisjoint(cues)) - 3 * (
        "slip" in sentence.cues
    )


def _most_telling(sentences: list[Sentence]) -> int:
    return max(range(len(sentences)), key=lambda at: force(sentences[at]))


def _passage(sentences: list[Sentence], at: int, room: int) -> list[Sentence]:
    """The sentence at `at`, with what follows it and then what precedes it, until it names its subject."""
    start, end = at, at + 1
    while len(topic_of(sentences[start:end])) < ENOUGH_TERMS and len(plain(sentences[start:end])) < room - 40:
        if end < len(sentences) and end - at < 3 and not _moves_on(sentences[end]):
            end += 1
        elif start and at - start < 2 and len(plain(sentences[start - 1 : end])) <= room:
            start -= 1
        else:
            break
    return sentences[start:end]


def _moves_on(sentence: Sentence) -> bool:
    """It announces the next step, or states a lesson, which an entry gives by itself."""
    return not sentence.families("work").isdisjoint({"plans", "lesson"})


def _admission(splitter: Splitter, reading: Reading) -> Passage | None:
    said = [(turn, sentence) for turn, sentence in reading.agent if force(sentence) > 0]
    if not said:
        return None
    # One in the opening answers the human; a later one may be about something else.
    answers = [pair for pair in said if pair[1] in reading.opening]
    turn, best = max(answers or said, key=lambda pair: force(pair[1]) + min(2, len(topic_of(pair[1:])) / 3))
    following = splitter.split(turn.text[best.at : best.at + 3 * AGENT_CHARS], "agent", 3)
    sentences = _passage(following or [best], 0, AGENT_CHARS)
    if len(topic_of(sentences)) < 2 and answers and (later := [pair for pair in said if len(topic_of(pair[1:])) > 3]):
        turn, best = max(later, key=lambda pair: force(pair[1]))
        sentences = [best]
    return Passage(turn, sentences)


def first_and_last(replies: list[Turn]) -> list[Turn]:
    return replies[: CAUSE_REPLIES - 1] + replies[CAUSE_REPLIES - 1 :][-1:]


def sentences_of_replies(splitter: Splitter, reading: Reading) -> list[tuple[Turn, Sentence]]:
    """How the first few replies and the last one start, with their cues about the work."""
    ends = first_and_last(reading.replies)
    return [(turn, sentence) for turn in ends for sentence in splitter.split(turn.text[:900], "work", 6)]


def _diagnosis(splitter: Splitter, reading: Reading) -> Passage | None:
    for turn, sentence in sentences_of_replies(splitter, reading):
        if "cause" in sentence.cues and "plans" not in sentence.cues and len(topic_of([sentence])) > 1:
            return Passage(turn, [sentence])
    return None


def _request(readings: Sequence[Reading]) -> Passage | None:
    """The latest human turn that names something."""
    for least in (3, 1):
        for reading in reversed(readings):
            if len(topic_of(whole := _uncut(reading.human))) >= least:
                return Passage(reading.exchange.human, whole[:2])
    return None


def _claim(splitter: Splitter, reading: Reading) -> Passage | None:
    for turn in reading.previous.replies[-1:] if reading.previous else ():
        if sentences := _uncut(splitter.split(turn.text, "work", 3)):
            return Passage(turn, _passage(sentences, 0, CONTEXT_CHARS)) if topic_of(sentences) else None
    return None


def _uncut(sentences: list[Sentence]) -> list[Sentence]:
    """Those before the gap in an outline, where a secret may have lost the words that give it away."""
    return sentences[: next((at for at, sentence in enumerate(sentences) if "…" in sentence.text), None)]


def _terms(*passages: Passage | None) -> int:
    return len(topic_of(sentence for passage in passages if passage for sentence in passage.sentences))

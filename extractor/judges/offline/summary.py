"""Choosing the few sentences that say what went wrong, for a reader who no longer has the log."""

from collections.abc import Sequence

from msgspec import Struct

from extractor.judges.offline.features import ADMISSIONS, COMPLAINTS, CORRECTIONS, FAILURES, YIELDINGS
from extractor.judges.offline.passages import ENOUGH_TERMS, Passage, around, is_heading, plain, quoted, substance
from extractor.judges.offline.reading import Reading, cues_of
from extractor.judges.offline.sentences import OWN_PHRASE, Sentence, Splitter
from extractor.judges.offline.topics import topic_of
from extractor.transcript.text import clip
from extractor.transcript.turns import Turn

HUMAN_CHARS = 220
AGENT_CHARS = 280
CONTEXT_CHARS = 130
CAUSE_REPLIES = 4
REPLY_CHARS = 900

_ANSWERING = frozenset({"concedes", "credits", "candid", "agrees"})
_AIMED = frozenset({"addresses", "forbids"})
_OWNING = ADMISSIONS | {"confesses", "faults"}
_WEIGHTS = [
    ({OWN_PHRASE}, 8),
    (CORRECTIONS | ADMISSIONS, 4),
    (FAILURES | {"confesses", "faults"}, 2),
    (COMPLAINTS | YIELDINGS | {"recalls"}, 1),
]

Said = list[tuple[Turn, Sentence]]


class Account(Struct):
    """What each side said of a mistake. Either may be missing, but not both."""

    correction: Passage | None
    admission: Passage | None
    diagnosis: Passage | None  # Where the agent names the cause, whether or not it owns it.
    finding: Passage | None  # That, or else the first thing of substance that it says on the subject.
    request: Passage | None
    claim: Passage | None  # What the agent had said before it was corrected.

    def summary(self) -> str:
        human, agent = self.correction, [self.admission] if self.admission else []
        if self.finding and _substance(*agent) < ENOUGH_TERMS and _substance(human, *agent) < 3 * ENOUGH_TERMS:
            agent = sorted([*agent, self.finding], key=lambda passage: passage.turn.line)
        parts = [f"User: {quoted(human.sentences, HUMAN_CHARS)}"] if human else []
        if agent:
            parts.append(f"Agent: “{clip(' … '.join(passage.text for passage in agent), AGENT_CHARS)}”")
        told = _substance(human, *agent)
        is_owned = _substance(self.admission) >= ENOUGH_TERMS
        is_vague = told <= ENOUGH_TERMS or (_substance(human) < ENOUGH_TERMS - 1 and not is_owned)
        if is_vague and human and self.claim:
            parts.insert(0, f"Agent had said: {quoted(self.claim.sentences, CONTEXT_CHARS)}")
        if is_vague and self.request and _substance(human, self.claim, *agent) < 2 * ENOUGH_TERMS - 2:
            parts.insert(0, f"Asked: {quoted(self.request.sentences, CONTEXT_CHARS)}")
        return " ".join(parts)


def account_of(splitter: Splitter, reading: Reading, earlier: Sequence[Reading], work: Said) -> Account:
    """All are readings of redacted exchanges, and `work` is from `sentences_of_replies`."""
    admission = _admission(splitter, reading)
    said, answer = cues_of(reading.human), cues_of(reading.opening)
    is_prompted = said & (COMPLAINTS | {OWN_PHRASE}) or answer & _ANSWERING or (said & _AIMED and answer & YIELDINGS)
    diagnosis, finding = _diagnosis(work), _finding(reading, work, admission)
    if reading.human and (is_prompted or not admission):
        correction = _correction(reading, admission or finding)
        claim = _claim(splitter, reading, correction)
        return Account(correction, admission, diagnosis, finding, _request(earlier), claim)
    return Account(None, admission, diagnosis, finding, _request([*earlier, reading]), None)


def force(sentence: Sentence) -> int:
    """How strongly a sentence speaks of a mistake."""
    weight = sum(weight for cues, weight in _WEIGHTS if not sentence.cues.isdisjoint(cues))
    return weight - 3 * ("slip" in sentence.cues)


def first_and_last(replies: list[Turn]) -> list[Turn]:
    return replies[: CAUSE_REPLIES - 1] + replies[CAUSE_REPLIES - 1 :][-1:]


def sentences_of_replies(splitter: Splitter, reading: Reading) -> Said:
    """How the first few replies and the last one start, with their cues about the work."""
    return [(turn, one) for turn in first_and_last(reading.replies) for one in _whole(splitter, turn.text, 6)]


def _whole(splitter: Splitter, text: str, most: int) -> list[Sentence]:
    """The first sentences of `text`, less one that reading only its start would cut short."""
    sentences = splitter.split(text[:REPLY_CHARS], "work", most)
    return sentences[:1] + [one for one in sentences[1:] if one.at + len(one.text) < REPLY_CHARS]


def _correction(reading: Reading, answer: Passage | None) -> Passage:
    """A short turn whole. Of a longer one, the part that complains and that the agent takes up."""
    sentences = reading.human
    if len(sentences) > 3 or len(plain(sentences)) > HUMAN_CHARS:
        answered = topic_of(answer.sentences if answer else reading.opening)

        def telling(at: int) -> float:
            one = sentences[at]
            return 2 * force(one) + one.text.endswith(("?", "？")) + min(3, len(topic_of([one]) & answered)) / 2

        sentences = around(sentences, max(range(len(sentences)), key=telling), HUMAN_CHARS, ENOUGH_TERMS + 2)
    return Passage(reading.exchange.human, sentences)


def _admission(splitter: Splitter, reading: Reading) -> Passage | None:
    said = [(turn, sentence) for turn, sentence in reading.agent if force(sentence) > 0]
    if not said:
        return None
    # One in the opening answers the human; a later one may be about something else.
    answers = [pair for pair in said if pair[1] in reading.opening]
    first = _strongest(splitter, answers or said)
    if answers and substance(first.sentences) < 3 and (later := [pair for pair in said if pair not in answers]):
        return max(first, _strongest(splitter, later), key=_substance)
    return first


def _strongest(splitter: Splitter, said: Said) -> Passage:
    turn, best = max(said, key=lambda pair: force(pair[1]) + min(2, substance(pair[1:]) / 3))
    following = _whole(splitter, turn.text[best.at : best.at + REPLY_CHARS], 5)[1:]
    enough = ENOUGH_TERMS if best.cues & _OWNING else ENOUGH_TERMS + 2
    return Passage(turn, around([best, *following], 0, AGENT_CHARS, enough))


def _diagnosis(work: Said) -> Passage | None:
    for turn, sentence in work:
        if "cause" in sentence.cues and "plans" not in sentence.cues and len(topic_of([sentence])) > 1:
            return Passage(turn, [sentence])
    return None


def _finding(reading: Reading, work: Said, admission: Passage | None) -> Passage | None:
    known = admission.sentences if admission else []
    subject, quoted_already = topic_of([*reading.human[:6], *known]), {one.text for one in known}
    best, most = None, 0.0
    for at, (_, one) in enumerate(work):
        if one.text in quoted_already or "lesson" in one.cues or one.text.endswith(("?", "？")):
            continue
        worth: float = 3 * ("cause" in one.cues) + ("fix" in one.cues) + min(2, len(topic_of([one]) & subject))
        worth -= 2 * ("plans" in one.cues) + is_heading(one)
        if worth > 0 and (worth := worth / (1 + at / 6)) > most and substance([one]) >= 3:
            best, most = at, worth
    if best is None:
        return None
    turn = work[best][0]
    following = [one for other, one in work[best : best + 2] if other is turn and one.text not in quoted_already]
    return Passage(turn, around(following, 0, AGENT_CHARS, ENOUGH_TERMS + 2))


def _request(readings: Sequence[Reading]) -> Passage | None:
    """The latest human turn that names something."""
    for least in (3, 1):
        for reading in reversed(readings):
            if substance(whole := _uncut(reading.human)[:2]) >= least:
                return Passage(reading.exchange.human, whole)
    return None


def _claim(splitter: Splitter, reading: Reading, correction: Passage) -> Passage | None:
    """The part of the agent's last word that the human takes up, or else how it starts."""
    for turn in reading.previous.replies[-1:] if reading.previous else ():
        if sentences := _uncut(splitter.split(turn.text, "work", 6)):
            subject = topic_of(correction.sentences)
            at = max(range(len(sentences)), key=lambda at: len(topic_of([sentences[at]]) & subject))
            return Passage(turn, around(sentences, at, CONTEXT_CHARS)) if topic_of(sentences) else None
    return None


def _uncut(sentences: list[Sentence]) -> list[Sentence]:
    """Those before the gap in an outline, where a secret may have lost the words that give it away."""
    return sentences[: next((at for at, sentence in enumerate(sentences) if "…" in sentence.text), None)]


def _substance(*passages: Passage | None) -> float:
    return substance(sentence for passage in passages if passage for sentence in passage.sentences)

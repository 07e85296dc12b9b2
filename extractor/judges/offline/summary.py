"""Choosing the few sentences that say what went wrong, for a reader who no longer has the log."""

from collections.abc import Sequence

from msgspec import Struct

from extractor.judges.offline.features import COMPLAINTS, YIELDINGS
from extractor.judges.offline.passages import ENOUGH_TERMS, Passage, around, force, is_heading, length, plain, substance
from extractor.judges.offline.reading import Reading, cues_of
from extractor.judges.offline.topics import topic_of
from extractor.transcript.turns import Turn
from extractor.wording.sentences import OWN_PHRASE, Sentence, Splitter

CAUSE_REPLIES = 4
REPLY_CHARS = 900
SHORT_TURN = 18  # Words.

_ANSWERING = frozenset({"concedes", "credits", "candid", "agrees"})
_AIMED = frozenset({"addresses", "forbids"})

Said = list[tuple[Turn, Sentence]]


class Account(Struct):
    """What each side said of a mistake. The correction or the admission may be missing, but not both."""

    correction: Passage | None
    admission: Passage | None
    finding: Passage | None  # What the agent says of the subject, whether or not it owns it.
    request: Passage | None
    claim: Passage | None  # What the agent had said before it was corrected.

    def summary(self, splitter: Splitter, room: int) -> str:
        """About `room` words. Each passage gets an equal share, and passes on what it does not need."""
        parts = self._parts()
        quotes: dict[str, str] = {}
        for label in sorted(parts, key=lambda label: length(parts[label].text)):
            share = room // (len(parts) - len(quotes)) - length(label)
            quotes[label] = f"{label}: “{parts[label].quoted(splitter, share)}”"
            room -= length(quotes[label])
        return " ".join(quotes[label] for label in parts)

    def _parts(self) -> dict[str, Passage]:
        """What came before is quoted only if the mistake would go unnamed without it."""
        agent = self.admission
        if self.finding and _substance(agent) < ENOUGH_TERMS - 1:
            agent = self.finding.after(agent.sentences[0]) if agent else self.finding
        parts = {"Asked": None, "Agent had said": None, "User": self.correction, "Agent": agent}
        told = [self.correction, agent]
        if self.claim and _substance(*told) < ENOUGH_TERMS and length(self.claim.text) > 2:
            parts["Agent had said"] = self.claim
            told.append(self.claim)
        is_bare = _substance(*told) < 2 + bool(self.correction)
        if is_bare or (_substance(*told) < ENOUGH_TERMS and _topic(*told) & _topic(self.request)):
            parts["Asked"] = self.request
        return {label: passage for label, passage in parts.items() if passage}


def account_of(splitter: Splitter, reading: Reading, earlier: Sequence[Reading], work: Said) -> Account:
    """All are readings of redacted exchanges, and `work` is from `sentences_of_replies`."""
    admission = _admission(splitter, reading)
    if admission and not _answers(reading, admission):
        if not reading.human or max(map(force, reading.human)) < max(map(force, admission.sentences)):
            return Account(None, admission, _finding(None, admission, work), _request([reading]), None)
        admission = None  # It is about something else, and the complaint is the plainer of the two.
    if not reading.human:
        return Account(None, None, None, None, None)
    correction = _correction(reading, admission.sentences if admission else reading.opening)
    finding = _finding(correction, admission, work)
    return Account(correction, admission, finding, _request(earlier), _claim(splitter, reading, correction))


def first_and_last(replies: list[Turn]) -> list[Turn]:
    return replies[: CAUSE_REPLIES - 1] + replies[CAUSE_REPLIES - 1 :][-1:]


def sentences_of_replies(splitter: Splitter, reading: Reading) -> Said:
    """How the first few replies and the last one start, with their cues about the work."""
    return [(turn, one) for turn in first_and_last(reading.replies) for one in _whole(splitter, turn.text, 6)]


def _whole(splitter: Splitter, text: str, most: int) -> list[Sentence]:
    """The first sentences of `text`, less one that reading only its start would cut short."""
    sentences = splitter.split(text[:REPLY_CHARS], "work", most)
    return sentences[:1] + [one for one in sentences[1:] if one.at + len(one.text) < REPLY_CHARS]


def _answers(reading: Reading, admission: Passage) -> bool:
    """Whether the admission is about what the human had just said."""
    said, answer = cues_of(reading.human), cues_of(reading.opening)
    is_prompted = said & (COMPLAINTS | {OWN_PHRASE}) or answer & _ANSWERING or (said & _AIMED and answer & YIELDINGS)
    asked = topic_of(reading.human)
    is_related = admission.turn is reading.replies[0] or len(asked) < 2 or asked & topic_of(admission.sentences)
    return bool(reading.human and is_prompted and is_related)


def _correction(reading: Reading, answer: list[Sentence]) -> Passage:
    """A short turn whole. Of a longer one, the part that complains and that the agent takes up."""
    sentences, answered = reading.human, topic_of(answer)

    def telling(at: int) -> float:
        one = sentences[at]
        return 2 * force(one) + one.text.endswith(("?", "？")) + min(3, len(topic_of([one]) & answered)) / 2

    if len(sentences) > 3 or length(plain(sentences)) > SHORT_TURN:
        sentences = around(sentences, max(range(len(sentences)), key=telling))
    return Passage(reading.exchange.human, sentences)


def _admission(splitter: Splitter, reading: Reading) -> Passage | None:
    """One in the opening answers the human, and stands unless it names nothing and a later one on the subject does."""
    said = [(turn, sentence) for turn, sentence in reading.agent if force(sentence) > 0]
    if cues_of(reading.human) & COMPLAINTS:  # Recalling what it said is then as likely a defence.
        said = [pair for pair in said if pair[1].cues & (YIELDINGS | {OWN_PHRASE})]
    answers = [pair for pair in said if pair[1] in reading.opening]
    if not said:
        return None
    first = _strongest(splitter, answers or said)
    if answers and _substance(first) < ENOUGH_TERMS - 1 and len(said) > len(answers):
        later = _strongest(splitter, said[len(answers) :])
        return max(first, later, key=_substance) if _answers(reading, later) or not reading.human else first
    return first


def _strongest(splitter: Splitter, said: Said) -> Passage:
    turn, best = max(said, key=lambda pair: force(pair[1]) + min(2, substance(pair[1].text) / 2))
    following = _whole(splitter, turn.text[best.at : best.at + REPLY_CHARS], 4)[1:]
    return Passage(turn, around([best, *following], 0, 2 * ENOUGH_TERMS))


def _finding(correction: Passage | None, admission: Passage | None, work: Said) -> Passage | None:
    """The cause that the agent names, or else what it says on the subject as it concedes. A plan is neither."""
    subject = _topic(correction, admission)
    best, most = None, 0.0
    for at, (turn, one) in enumerate(work):
        if one.cues & {"lesson", "plans"} or one.text.endswith(("?", "？")) or is_heading(one):
            continue
        shared = min(2, len(topic_of([one]) & subject))
        worth = 3 * ("cause" in one.cues and bool(shared or turn is work[0][0] or len(subject) < 3))
        worth += shared * bool(worth or (admission and (turn is admission.turn or shared > 1)))
        if worth / (1 + at / 6) > most and substance(one.text) >= 3:
            best, most = Passage(turn, [one]), worth / (1 + at / 6)
    return best


def _request(readings: Sequence[Reading]) -> Passage | None:
    """The latest human turn that names something."""
    for reading in reversed(readings):
        if substance(plain(whole := _uncut(reading.human)[:2])) >= 1:
            return Passage(reading.exchange.human, whole)
    return None


def _claim(splitter: Splitter, reading: Reading, correction: Passage) -> Passage | None:
    """The part of the agent's last word that the human takes up, or all of it if it was short."""
    for turn in reading.previous.replies[-1:] if reading.previous else ():
        sentences, subject = _uncut(splitter.split(turn.text, "work", 6)), topic_of(correction.sentences)
        best = max(sentences, key=lambda one: len(topic_of([one]) & subject), default=None)
        if best and topic_of([best]) & subject:
            return Passage(turn, [best])
        if best and length(turn.text) <= 2 * SHORT_TURN:
            return Passage(turn, around(sentences, 0))
    return None


def _uncut(sentences: list[Sentence]) -> list[Sentence]:
    """Those before the gap in an outline, where a secret may have lost the words that give it away."""
    return sentences[: next((at for at, sentence in enumerate(sentences) if "…" in sentence.text), None)]


def _topic(*passages: Passage | None) -> set[str]:
    return topic_of(sentence for passage in passages if passage for sentence in passage.sentences)


def _substance(*passages: Passage | None) -> float:
    return substance(*(passage.text for passage in passages if passage))

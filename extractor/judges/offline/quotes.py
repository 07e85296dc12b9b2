"""Chooses the few sentences that say what went wrong, for a reader who no longer has the log.

Every reading here is of a redacted exchange.
"""

from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from extractor.judges.offline.passages import ENOUGH_TERMS, Passage, around, is_heading, joined, term_count, word_count
from extractor.judges.offline.reading import (
    COMPLAINTS,
    CONCESSIONS,
    AgentSentence,
    Reading,
    cue_strength,
    cues_of,
    topic_of,
)
from extractor.transcript.turns import Turn
from extractor.wording.sentences import OWN_PHRASE, Sentence, Splitter

FIRST_REPLIES = 3
REPLY_CHARS = 900
WORDS_IN_SHORT_TURN = 18
WORDS_IN_BARE_CONCESSION = 9

_ANSWERS_THE_HUMAN = frozenset({"concedes", "credits", "candid", "agrees"})
_AIMED_AT_AGENT = frozenset({"addresses", "forbids"})
_QUESTION_MARKS = ("?", "？")


class Quotes(Struct):
    """What each side said of a mistake."""

    correction: Passage | None = None
    admission: Passage | None = None
    diagnosis: Passage | None = None  # What the agent says of the subject, whether or not it owns the mistake.
    request: Passage | None = None
    claim: Passage | None = None  # What the agent had said before it was corrected.

    @property
    def evidence(self) -> list[Passage]:
        """The passages that show the mistake."""
        return [passage for passage in (self.correction, self.admission) if passage]

    def summary(self, splitter: Splitter, room: int) -> str:
        """Join the quotations in about `room` words. Each gets an equal share, and passes on what it does not need."""
        passages = self._labelled_passages()
        quoted: dict[str, str] = {}
        for label in sorted(passages, key=lambda label: word_count(passages[label].text)):
            share = room // (len(passages) - len(quoted)) - word_count(label)
            quoted[label] = f"{label}: “{passages[label].quoted(splitter, share)}”"
            room -= word_count(quoted[label])
        return " ".join(quoted[label] for label in passages)

    def _labelled_passages(self) -> dict[str, Passage]:
        """Return the passages to quote, in order. What came before is needed only if the mistake would go unnamed."""
        answer = self.admission
        if self.diagnosis and _terms_in(answer) < ENOUGH_TERMS - 1:
            answer = _after_concession(self.diagnosis, answer)
        quoted = [self.correction, answer]

        claim = None
        if self.claim and _terms_in(*quoted) < ENOUGH_TERMS and word_count(self.claim.text) > 2:
            claim = self.claim
            quoted.append(claim)

        is_bare = _terms_in(*quoted) < (3 if self.correction else 2)
        needs_request = _terms_in(*quoted) < ENOUGH_TERMS and _topic(*quoted) & _topic(self.request)
        request = self.request if is_bare or needs_request else None
        labelled = {"Asked": request, "Agent had said": claim, "User": self.correction, "Agent": answer}
        return {label: passage for label, passage in labelled.items() if passage}


def plain_quotes(reading: Reading) -> Quotes:
    """Quote the strongest sentence of each side. That is quick, and does for a hit that is only possible."""
    quotes = Quotes()
    if reading.human:
        quotes.correction = _correction(reading, [])
    if reading.agent:
        reply, strongest = max(reading.agent, key=lambda said: cue_strength(said[1]))
        passage = Passage(reply, [strongest])
        if strongest in reading.opening:
            passage.sentences = around(reading.opening, reading.opening.index(strongest))
        if cue_strength(strongest) > 0:
            quotes.admission = passage
        else:
            quotes.diagnosis = passage
    request = _before_gap(reading.previous_human)[:2]
    if reading.previous and request:
        quotes.request = Passage(reading.previous.human, request)
    return quotes


def telling_quotes(
    splitter: Splitter, reading: Reading, earlier: Sequence[Reading], about_work: list[AgentSentence]
) -> Quotes:
    """Choose the passages that best say what went wrong. `about_work` is from `sentences_about_work`."""
    admission = _admission(splitter, reading)
    if admission and not _answers_the_human(reading, admission):
        if not reading.human or _strength(reading.human) < _strength(admission.sentences):
            diagnosis = _diagnosis(None, admission, about_work)
            return Quotes(admission=admission, diagnosis=diagnosis, request=_request([reading]))
        admission = None  # It is about something else, and the complaint is the plainer of the two.
    if not reading.human:
        return Quotes()
    correction = _correction(reading, admission.sentences if admission else reading.opening)
    diagnosis = _diagnosis(correction, admission, about_work)
    return Quotes(correction, admission, diagnosis, _request(earlier), _claim(splitter, reading, correction))


def first_and_last(replies: list[Turn]) -> list[Turn]:
    """Return the first few replies and the last one, which is where an agent explains itself."""
    return replies[:FIRST_REPLIES] + replies[FIRST_REPLIES:][-1:]


def sentences_about_work(splitter: Splitter, reading: Reading) -> list[AgentSentence]:
    """Return how those replies start, with cues for causes, fixes, plans and lessons."""
    replies = first_and_last(reading.replies)
    return [(reply, sentence) for reply in replies for sentence in _first_sentences(splitter, reply.text, 6)]


def _first_sentences(splitter: Splitter, text: str, most: int) -> list[Sentence]:
    """Return the first sentences of `text`, less a later one that reading only its start would cut short."""
    sentences = splitter.split(text[:REPLY_CHARS], "work", most)
    return sentences[:1] + [later for later in sentences[1:] if later.at + len(later.text) < REPLY_CHARS]


def _correction(reading: Reading, answer: list[Sentence]) -> Passage:
    """Return a short turn whole. Of a longer one, return the part that complains and that the `answer` takes up."""
    sentences = reading.human
    if len(sentences) <= 3 and word_count(joined(sentences)) <= WORDS_IN_SHORT_TURN:
        return Passage(reading.exchange.human, sentences)
    answered = topic_of(answer)

    def worth(position: int) -> float:
        sentence = sentences[position]
        taken_up = min(3, len(topic_of([sentence]) & answered))
        return 2 * cue_strength(sentence) + taken_up / 2 + int(sentence.text.endswith(_QUESTION_MARKS))

    return Passage(reading.exchange.human, around(sentences, max(range(len(sentences)), key=worth)))


def _admission(splitter: Splitter, reading: Reading) -> Passage | None:
    """Return the agent's admission. One in its opening stands, unless a later one on the subject says more."""
    said = [(reply, sentence) for reply, sentence in reading.agent if cue_strength(sentence) > 0]
    if cues_of(reading.human) & COMPLAINTS:  # Recalling what it said is then as likely a defence.
        said = [(reply, sentence) for reply, sentence in said if sentence.cues & (CONCESSIONS | {OWN_PHRASE})]
    if not said:
        return None
    in_opening = [(reply, sentence) for reply, sentence in said if sentence in reading.opening]
    first = _strongest(splitter, in_opening or said)
    if not in_opening or len(said) == len(in_opening) or _terms_in(first) >= ENOUGH_TERMS - 1:
        return first
    later = _strongest(splitter, said[len(in_opening) :])
    if _answers_the_human(reading, later) or not reading.human:
        return max(first, later, key=_terms_in)
    return first


def _strongest(splitter: Splitter, said: list[AgentSentence]) -> Passage:
    """Return the sentence that admits most, with as much of what follows as it takes to say what happened."""
    reply, best = max(said, key=lambda pair: cue_strength(pair[1]) + min(2, term_count(pair[1].text) / 2))
    following = _first_sentences(splitter, reply.text[best.at : best.at + REPLY_CHARS], 4)[1:]
    return Passage(reply, around([best, *following], 0, 2 * ENOUGH_TERMS))


def _answers_the_human(reading: Reading, admission: Passage) -> bool:
    """Return whether the admission is about what the human had just said."""
    if not reading.human:
        return False
    human, reply = cues_of(reading.human), cues_of(reading.opening)
    is_prompted = (
        human & (COMPLAINTS | {OWN_PHRASE})
        or reply & _ANSWERS_THE_HUMAN
        or (human & _AIMED_AT_AGENT and reply & CONCESSIONS)
    )
    asked = topic_of(reading.human)
    is_related = admission.turn is reading.replies[0] or len(asked) < 2 or asked & topic_of(admission.sentences)
    return bool(is_prompted and is_related)


def _diagnosis(
    correction: Passage | None, admission: Passage | None, about_work: list[AgentSentence]
) -> Passage | None:
    """Return the cause that the agent names, or else what it says on the subject as it concedes. A plan is neither."""
    subject = _topic(correction, admission)
    best = None
    best_worth = 0.0
    for position, (reply, sentence) in enumerate(about_work):
        if sentence.cues & {"lesson", "plans"} or sentence.text.endswith(_QUESTION_MARKS) or is_heading(sentence):
            continue
        shared = min(2, len(topic_of([sentence]) & subject))
        is_first_reply = reply is about_work[0][0]
        worth = 0.0
        if "cause" in sentence.cues and (shared or is_first_reply or len(subject) < 3):
            worth = 3 + shared
        elif admission and (reply is admission.turn or shared > 1):
            worth = shared
        worth /= 1 + position / 6  # The later it comes, the likelier it is about something else.
        if worth > best_worth and term_count(sentence.text) >= 3:
            best = Passage(reply, [sentence])
            best_worth = worth
    return best


def _after_concession(diagnosis: Passage, admission: Passage | None) -> Passage:
    """Return the diagnosis, led by a short "You're right" from the admission if there is one."""
    if not admission:
        return diagnosis
    lead = admission.sentences[0]
    if word_count(lead.text) > WORDS_IN_BARE_CONCESSION or lead.text == diagnosis.sentences[0].text:
        return diagnosis
    return Passage(diagnosis.turn, [replace(lead, text=f"{lead.text} …"), *diagnosis.sentences])


def _request(readings: Sequence[Reading]) -> Passage | None:
    """Return the start of the latest human turn that names something."""
    for reading in reversed(readings):
        start = _before_gap(reading.human)[:2]
        if term_count(joined(start)) >= 1:
            return Passage(reading.exchange.human, start)
    return None


def _claim(splitter: Splitter, reading: Reading, correction: Passage) -> Passage | None:
    """Return the part of the agent's last word that the human takes up, or all of it if it was short."""
    if not reading.previous or not reading.previous.replies:
        return None
    last_word = reading.previous.replies[-1]
    sentences = _before_gap(splitter.split(last_word.text, "work", 6))
    if not sentences:
        return None
    subject = topic_of(correction.sentences)
    best = max(sentences, key=lambda sentence: len(topic_of([sentence]) & subject))
    if topic_of([best]) & subject:
        return Passage(last_word, [best])
    if word_count(last_word.text) <= 2 * WORDS_IN_SHORT_TURN:
        return Passage(last_word, around(sentences, 0))
    return None


def _before_gap(sentences: list[Sentence]) -> list[Sentence]:
    """Return the sentences before the gap in an outline. After it, a secret may have lost its label."""
    for position, sentence in enumerate(sentences):
        if "…" in sentence.text:
            return sentences[:position]
    return sentences


def _strength(sentences: list[Sentence]) -> int:
    return max(map(cue_strength, sentences))


def _topic(*passages: Passage | None) -> set[str]:
    return topic_of(sentence for passage in passages if passage for sentence in passage.sentences)


def _terms_in(*passages: Passage | None) -> float:
    return term_count(*(passage.text for passage in passages if passage))

"""Reads an exchange: the sentences that could show a mistake, their cues, and what was said just before."""

from collections.abc import Iterable, Sequence

from msgspec import Struct

from extractor.transcript.turns import Exchange, Turn
from extractor.wording.likeness import subject
from extractor.wording.own_words import own_words
from extractor.wording.sentences import OWN_PHRASE, SENTENCE_CHARS, Sentence, Splitter

HUMAN_CHARS = 1200
OPENING_CHARS = 600
OPENING_SENTENCES = 3
CLAIM_CHARS = 200

# Groups of the human's cues. `reasons.py` says what each cue means.
CORRECTIONS = frozenset({"wrong", "omitted", "blames", "demands_why", "reminds", "persists"})
OBJECTIONS = frozenset(
    {"denies", "doubts", "challenges", "asks_why", "questions_act", "restates", "undo", "annoyed", "criticises"}
)
FAILURES = frozenset({"persists", "lingers", "broken", "regressed"})
STILL_FAILING = frozenset({"persists", "lingers"})
COMPLAINTS = CORRECTIONS | OBJECTIONS | FAILURES

# Groups of the agent's cues. It may give way to the human without admitting an error.
ADMISSIONS = frozenset({"admits", "retracts"})
CONCESSIONS = ADMISSIONS | {"confesses", "concedes", "credits", "apologises", "faults"}

_STRENGTHS = [
    ({OWN_PHRASE}, 8),
    (CORRECTIONS | ADMISSIONS, 4),
    (FAILURES | {"confesses", "faults"}, 2),
    (COMPLAINTS | CONCESSIONS | {"recalls"}, 1),
    ({"slip"}, -3),
]

_PLAIN_SPLITTER = Splitter()

AgentSentence = tuple[Turn, Sentence]
"""A sentence of the agent's, with the reply that it is in."""


class Reading(Struct):
    """The sentences of one exchange that the judge looks at."""

    exchange: Exchange
    replies: list[Turn]
    human: list[Sentence]
    opening: list[Sentence]  # How the agent's first reply starts.
    agent: list[AgentSentence]  # The opening, and any later sentence that may be an admission.
    previous: Exchange | None
    previous_human: list[Sentence]

    @property
    def agent_sentences(self) -> list[Sentence]:
        return [sentence for _, sentence in self.agent]

    @property
    def after_opening(self) -> list[AgentSentence]:
        return self.agent[len(self.opening) :]

    def follows_claim(self) -> bool:
        """Return whether the agent's last word before this exchange was that something is done."""
        if not self.previous or not self.previous.replies:
            return False
        last_word = self.previous.replies[-1].text[:CLAIM_CHARS]
        return "claims" in cues_of(_PLAIN_SPLITTER.split(last_word, "work", 2))


def read(splitter: Splitter, exchange: Exchange, earlier: Sequence[Exchange]) -> Reading:
    """Read an exchange, given the outlines of those before it."""
    human = _said_by_human(splitter, exchange)
    if splitter.hints:
        human = human + splitter.hinted(own_words(exchange.human.text), "human", _end_of(human), ())

    replies = exchange.replies
    opening = splitter.split(replies[0].text[:OPENING_CHARS], "agent", OPENING_SENTENCES) if replies else []
    agent = [(replies[0], sentence) for sentence in opening] + _later_sentences(splitter, replies, opening)

    previous = next((outline for outline in reversed(earlier) if outline.human.text or outline.replies), None)
    previous_human = _said_by_human(splitter, previous) if previous else []
    return Reading(exchange, replies, human, opening, agent, previous, previous_human)


def _said_by_human(splitter: Splitter, exchange: Exchange) -> list[Sentence]:
    return splitter.split(own_words(exchange.human.text)[:HUMAN_CHARS], "human")


def _later_sentences(splitter: Splitter, replies: list[Turn], opening: list[Sentence]) -> list[AgentSentence]:
    """Return the sentences after the opening that hold a hint of an admission. Reading all would be too slow."""
    languages = {language for sentence in opening for language in sentence.languages}
    # Most exchanges hold few of the hints, and one look at all replies together tells which.
    everything = "\n".join([reply.text for reply in replies])
    hints = [hint for language in languages for hint in language.hints if hint.search(everything, _end_of(opening))]
    if not hints and not splitter.hints:
        return []
    found = []
    for reply in replies:
        start = _end_of(opening) if reply is replies[0] else 0
        found += [(reply, sentence) for sentence in splitter.hinted(reply.text, "agent", start, hints)]
    return found


def _end_of(sentences: list[Sentence]) -> int:
    return sentences[-1].at + len(sentences[-1].text) if sentences else 0


def cues_of(sentences: Iterable[Sentence]) -> set[str]:
    """Return the cues that any of the sentences shows."""
    return {cue for sentence in sentences for cue in sentence.cues}


def cue_strength(sentence: Sentence) -> int:
    """Return how strongly a sentence speaks of a mistake."""
    return sum(strength for cues, strength in _STRENGTHS if not sentence.cues.isdisjoint(cues))


def topic_of(sentences: Iterable[Sentence]) -> set[str]:
    """Return the terms that say what the sentences are about."""
    return {term for sentence in sentences for term in subject(sentence.text[:SENTENCE_CHARS])}

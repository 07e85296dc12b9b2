"""Reading an exchange: the sentences that could show a mistake, and what came just before it."""

from collections.abc import Iterable, Sequence

from msgspec import Struct

from extractor.transcript.exchanges import Exchange
from extractor.transcript.turns import Turn
from extractor.wording.sentences import Sentence, Splitter

HUMAN_CHARS = 1200
OPENING_CHARS = 600
OPENING_SENTENCES = 3
CLAIM_CHARS = 200

_PLAIN = Splitter()


class Reading(Struct):
    exchange: Exchange
    replies: list[Turn]
    human: list[Sentence]
    opening: list[Sentence]  # How the agent's first reply starts.
    agent: list[tuple[Turn, Sentence]]  # The opening, and any later sentence that may be an admission.
    previous: Exchange | None
    before: list[Sentence]  # The previous human turn.

    @property
    def later(self) -> list[tuple[Turn, Sentence]]:
        return self.agent[len(self.opening) :]

    def follows_claim(self) -> bool:
        """Whether the agent's last word before this exchange was that something is done."""
        last = self.previous.replies[-1:] if self.previous else []
        return any("claims" in one.cues for turn in last for one in _PLAIN.split(turn.text[:CLAIM_CHARS], "work", 2))


def cues_of(sentences: Iterable[Sentence]) -> set[str]:
    return {cue for sentence in sentences for cue in sentence.cues}


def read(splitter: Splitter, exchange: Exchange, earlier: Sequence[Exchange]) -> Reading:
    """`earlier` holds outlines."""
    replies = exchange.replies
    human = said_by_human(splitter, exchange)
    if splitter.hints:
        human = human + splitter.hinted(exchange.human.text, "human", _end(human), ())
    opening = splitter.split(replies[0].text[:OPENING_CHARS], "agent", OPENING_SENTENCES) if replies else []
    agent = [(replies[0], sentence) for sentence in opening]
    languages = {language for sentence in opening for language in sentence.languages}
    # Most exchanges hold few of the hints, and one look at all replies together tells which.
    everything = "\n".join([reply.text for reply in replies])
    hints = [hint for language in languages for hint in language.hints if hint.search(everything, _end(opening))]
    for reply in replies if hints or splitter.hints else ():
        after = _end(opening) if reply is replies[0] else 0
        agent += [(reply, sentence) for sentence in splitter.hinted(reply.text, "agent", after, hints)]
    previous = next((outline for outline in reversed(earlier) if outline.human.text or outline.replies), None)
    before = said_by_human(splitter, previous) if previous else []
    return Reading(exchange, replies, human, opening, agent, previous, before)


def said_by_human(splitter: Splitter, exchange: Exchange) -> list[Sentence]:
    return splitter.split(exchange.human.text[:HUMAN_CHARS], "human")


def _end(sentences: list[Sentence]) -> int:
    return sentences[-1].at + len(sentences[-1].text) if sentences else 0

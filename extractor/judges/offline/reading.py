"""Reading an exchange: the sentences that could show a mistake, and what came just before it."""

from collections.abc import Iterable, Sequence

from msgspec import Struct

from extractor.judges.offline.sentences import Sentence, Splitter
from extractor.transcript.exchanges import Exchange
from extractor.transcript.turns import Turn

HUMAN_CHARS = 1200
OPENING_CHARS = 600
OPENING_SENTENCES = 3
CLAIM_CHARS = 200


class Reading(Struct):
    exchange: Exchange
    human: list[Sentence]
    opening: list[Sentence]  # How the agent's first reply starts.
    agent: list[tuple[Turn, Sentence]]  # The opening, and any later sentence that may be an admission.
    previous: Exchange | None
    before: list[Sentence]  # The previous human turn.
    claim: list[Sentence]  # How the agent's last word before this exchange starts.

    @property
    def later(self) -> list[tuple[Turn, Sentence]]:
        return self.agent[len(self.opening) :]


def cues_of(sentences: Iterable[Sentence]) -> set[str]:
    return {cue for sentence in sentences for cue in sentence.cues}


def read(splitter: Splitter, exchange: Exchange, earlier: Sequence[Exchange]) -> Reading:
    """`earlier` holds outlines."""
    typed, replies = exchange.human.text, exchange.replies
    human = said_by_human(splitter, exchange)
    opening = splitter.split(replies[0].text[:OPENING_CHARS], "agent", OPENING_SENTENCES) if replies else []
    languages = dict.fromkeys(language for sentence in human + opening for language in sentence.languages)
    hints = [*(hint for language in languages for hint in language.hints), *splitter.phrases]
    if splitter.phrases:
        human = human + splitter.hinted(typed, "human", splitter.phrases, _end(human))
    agent = [(replies[0], sentence) for sentence in opening]
    # Most exchanges hold few of the hints, and one look at all replies together tells which.
    everything = "\n".join([reply.text for reply in replies]).lower()
    if hints := [hint for hint in hints if hint in everything]:
        for reply in replies:
            after = _end(opening) if reply is replies[0] else 0
            agent += [(reply, sentence) for sentence in splitter.hinted(reply.text, "agent", hints, after)]
    previous = next((outline for outline in reversed(earlier) if outline.human.text or outline.replies), None)
    if not previous:
        return Reading(exchange, human, opening, agent, None, [], [])
    claim = [one for last in previous.replies[-1:] for one in splitter.split(last.text[:CLAIM_CHARS], "work", 2)]
    return Reading(exchange, human, opening, agent, previous, said_by_human(splitter, previous), claim)


def said_by_human(splitter: Splitter, exchange: Exchange) -> list[Sentence]:
    return splitter.split(exchange.human.text[:HUMAN_CHARS], "human")


def _end(sentences: list[Sentence]) -> int:
    return sentences[-1].at + len(sentences[-1].text) if sentences else 0

"""Exchanges: a human turn and all that follows until the next one."""

from collections.abc import Iterable, Sequence

from msgspec import Struct
from msgspec.structs import replace

from extractor.transcript.redaction import redact
from extractor.transcript.text import clip_middle
from extractor.transcript.turns import Session, Turn

LOOKBACK = 4
"""How many earlier exchanges a judge is given. It gets their outlines only."""

OUTLINE_CHARS = 700
KEPT_AT_EACH_END = 150


class Exchange(Struct):
    session: Session
    turns: list[Turn]

    @property
    def human(self) -> Turn:
        return self.turns[0]

    @property
    def key(self) -> str:
        return self.human.key

    @property
    def replies(self) -> list[Turn]:
        return [turn for turn in self.turns if turn.role == "assistant"]

    @property
    def tools(self) -> list[Turn]:
        return [turn for turn in self.turns if turn.role == "tool"]

    @property
    def ended(self) -> float:
        return max(self.human.time, self.turns[-1].time)

    def redacted(self) -> "Exchange":
        """A copy that may be stored, quoted or sent."""
        return Exchange(self.session, [redacted(turn) for turn in self.turns])

    def outline(self, *, to_keep: bool = False) -> "Exchange":
        """The little that later exchanges need of this one: the human turn, the first and last reply, the last turn.

        An outline that is kept must be redacted here, before shortening can cut a secret in two.
        """
        replies = self.replies
        ends = dict.fromkeys([self.human, *replies[:1], *replies[-1:], self.turns[-1]])
        kept = map(redacted, ends) if to_keep else ends
        return Exchange(self.session, [replace(turn, text=clip_middle(turn.text, OUTLINE_CHARS)) for turn in kept])


def redacted(turn: Turn) -> Turn:
    return replace(turn, text=redact(turn.text), target=redact(turn.target), command="")


def exchanges_of(session: Session, turns: Iterable[Turn], earlier: Sequence[Exchange] = ()) -> list[Exchange]:
    """`earlier` followed by the exchanges that `turns` open. Turns before the first human one extend `earlier`."""
    exchanges = [Exchange(session, list(exchange.turns)) for exchange in earlier]
    for turn in turns:
        if turn.role == "user":
            exchanges.append(Exchange(session, [turn]))
        elif exchanges:
            exchanges[-1].turns.append(turn)
    for exchange in exchanges:
        # An agent can work alone for days. What matters is how it answered and how it ended.
        del exchange.turns[KEPT_AT_EACH_END:-KEPT_AT_EACH_END]
    return exchanges

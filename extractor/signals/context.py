"""The little of the agent's side that a hit carries."""

from msgspec import Struct
from msgspec.structs import replace

from extractor.transcript.exchanges import Exchange
from extractor.transcript.incidents import Evidence, quote
from extractor.transcript.redaction import redact
from extractor.transcript.text import clip_middle, one_line
from extractor.transcript.turns import Session, Turn

CONTEXT_CHARS = 240


class Surroundings(Struct):
    """The turns around a human one, unredacted."""

    session: Session
    failure: Turn | None  # The last tool call that failed before it.
    offer: Turn | None  # The agent's last message before it.
    reply: Turn | None

    def context(self, settles: str = "") -> tuple[Evidence, ...]:
        """`settles` is the part of the offer to show, when the human picked one of its options."""
        shown = []
        if failure := self.failure:
            shown.append(self._brief(failure, f"{failure.tool or 'A tool'} {failure.target} ({failure.outcome})"))
        if self.offer:
            shown.append(self._brief(self.offer, settles or self.offer.text))
        if self.reply:
            shown.append(self._brief(self.reply, self.reply.text))
        return tuple(sorted(shown, key=lambda each: each.line))

    def _brief(self, turn: Turn, text: str) -> Evidence:
        return replace(quote(self.session, turn, ""), text=clip_middle(one_line(redact(text)), CONTEXT_CHARS))


def surroundings_of(exchange: Exchange, before: Exchange | None) -> Surroundings:
    earlier = before.turns[::-1] if before else []
    return Surroundings(
        exchange.session,
        failure=next((turn for turn in earlier if turn.outcome == "failed"), None),
        offer=next((turn for turn in earlier if turn.role == "assistant"), None),
        reply=next(iter(exchange.replies), None),
    )

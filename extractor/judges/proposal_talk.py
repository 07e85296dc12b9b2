"""Takes talk about proposals and rules out of exchanges before they are judged.

While the human settles proposals in an agent, both repeat old corrections and the words of rules. None of that is a
new mistake or a new reminder. Such talk is known by the agent's use of our commands, in any language.
"""

from collections.abc import Sequence

from msgspec.structs import replace

from extractor.transcript.turns import LOOKBACK, Exchange, Turn, review_step_of
from extractor.wording.words import sentences, terms

ENOUGH_SHARED_TERMS = 2


def without_proposal_talk(exchanges: Sequence[Exchange]) -> list[Exchange]:
    """Return consecutive exchanges of one session, each without what was said about proposals and rules."""
    cleaned = []
    for position, exchange in enumerate(exchanges):
        earlier = exchanges[max(0, position - LOOKBACK) : position]
        cleaned.append(_cleaned(exchange, _unanswered(earlier)))
    return cleaned


def _unanswered(earlier: Sequence[Exchange]) -> Exchange | None:
    """Return the exchange in which the agent showed something that the human has yet to settle, if there is one."""
    for exchange in reversed(earlier):
        if exchange.human.review_step in ("opened", "listed"):
            return exchange
        if exchange.human.review_step:
            return None
    return None


def _cleaned(exchange: Exchange, unanswered: Exchange | None) -> Exchange:
    step = exchange.human.review_step
    if not unanswered and step in ("", "opened", "added"):
        # "Make that a rule" often comes in one breath with a real correction, so its mistake is still looked for.
        return exchange

    shown = _terms_in(unanswered.replies) if unanswered else set()
    if not _has_other_work(exchange):
        said = _terms_in([exchange.human, *exchange.replies])
        if step or len(said & shown) >= ENOUGH_SHARED_TERMS:
            return Exchange(exchange.session, [replace(exchange.human, text="")])
        return exchange
    if not step:
        return exchange

    # The human settled something and set a task in one message. Only the sentences on the former go.
    for turn in exchange.tools:
        if review_step_of(turn):
            shown.update(terms(turn.command.rpartition("extractor")[2]))
    return Exchange(exchange.session, [_without_sentences_on(shown, turn) for turn in exchange.turns])


def _has_other_work(exchange: Exchange) -> bool:
    return any(turn.target and not review_step_of(turn) for turn in exchange.tools)


def _terms_in(turns: list[Turn]) -> set[str]:
    return {term for turn in turns for term in terms(turn.text)}


def _without_sentences_on(shown: set[str], turn: Turn) -> Turn:
    """Drop each sentence in which at least half of the telling words are among those shown."""
    if turn.role == "tool":
        return turn
    kept = []
    for sentence in sentences(turn.text):
        own = set(terms(sentence))
        if not own or 2 * len(own & shown) < len(own):
            kept.append(sentence)
    return replace(turn, text=" ".join(kept))

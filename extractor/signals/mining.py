"""Finding the hits in sessions, by written cues."""

from collections.abc import Callable, Collection, Iterable, Iterator

from msgspec import Struct
from msgspec.structs import replace

from extractor.judges.proposal_talk import without_proposal_talk
from extractor.signals.choices import chosen
from extractor.signals.hits import CONTEXT_CHARS, Hit, as_topic, grouped
from extractor.signals.kinds import Signal, signals_in
from extractor.signals.remarks import Remark, remarks_in, topic_of
from extractor.sources.chosen import WholeSession
from extractor.transcript.incidents import Evidence, quote
from extractor.transcript.redaction import redact
from extractor.transcript.text import clip, clip_middle, one_line, visible
from extractor.transcript.turns import Exchange, Session, Turn
from extractor.wording.sentences import masked

TELLING_SENTENCES = 3
REQUEST_CHARS = 300
ROUTINE_TIMES = 3
ROUTINE_LIKENESS = 0.7

_NOT_ASKING = {"filler", "praise", "content", "approval", "doubt", "doubts", "denies", "blame", "critique"}

NamesFor = Callable[[Session], Collection[str]]
"""Gives the names that a session's agent goes by."""


class _Surroundings(Struct):
    """The turns around a human one, unredacted."""

    session: Session
    failure: Turn | None  # The last tool call that failed before it.
    offer: Turn | None  # The agent's last message before it.
    reply: Turn | None

    def context(self, settles: str = "") -> tuple[Evidence, ...]:
        """Quote them briefly. `settles` is the part of the offer to show, if the human picked one of its options."""
        shown = []
        if self.failure:
            failure = self.failure
            shown.append(self._brief(failure, f"{failure.tool or 'A tool'} {failure.target} ({failure.outcome})"))
        if self.offer:
            shown.append(self._brief(self.offer, settles or self.offer.text))
        if self.reply:
            shown.append(self._brief(self.reply, self.reply.text))
        return tuple(sorted(shown, key=lambda evidence: evidence.line))

    def _brief(self, turn: Turn, text: str) -> Evidence:
        return replace(quote(self.session, turn, ""), text=clip_middle(one_line(redact(text)), CONTEXT_CHARS))


def find_hits(sessions: Iterable[WholeSession], since: float, names_for: NamesFor) -> list[Hit]:
    """Return the hits in the human's turns after `since`, with the requests that have become routines."""
    hits: list[Hit] = []
    requests: dict[Hit, _Surroundings] = {}
    for exchange, around, names in _turns_to_read(sessions, since, names_for):
        remarks = remarks_in(visible(redact(exchange.human.text)), names)
        offer = around.offer.text if around.offer else ""
        reply = around.reply.text if around.reply else ""
        signals = signals_in(remarks, offer, reply)
        for signal in signals:
            picked = chosen(remarks, redact(offer)) if signal.kind == "decision" else ""
            settles = clip(one_line(picked), CONTEXT_CHARS)
            hit = _hit(exchange, signal, _worth_quoting(signal.telling, remarks), settles)
            hits.append(replace(hit, context=around.context(settles)))
        request = _plain_request(exchange, remarks, signals)
        if request:
            requests[request] = around
    for group in grouped(requests, ROUTINE_LIKENESS):
        if len(group) >= ROUTINE_TIMES:
            hits += [replace(request, context=requests[request].context()) for request in group]
    return hits


def _turns_to_read(
    sessions: Iterable[WholeSession], since: float, names_for: NamesFor
) -> Iterator[tuple[Exchange, _Surroundings, Collection[str]]]:
    """Yield each exchange to read, with what surrounds its human turn and its agent's names. A copy counts once."""
    seen: set[str] = set()
    for whole in sessions:
        names = names_for(whole.session)
        earlier: list[Turn] = []
        for exchange in without_proposal_talk(whole.exchanges):
            turn = exchange.human
            keys = {turn.key, turn.alias} - {""}
            if turn.text and turn.time >= since and seen.isdisjoint(keys):
                yield exchange, _surroundings(exchange, earlier), names
            seen |= keys
            earlier = exchange.turns


def _surroundings(exchange: Exchange, earlier: list[Turn]) -> _Surroundings:
    return _Surroundings(
        exchange.session,
        failure=next((turn for turn in reversed(earlier) if turn.outcome == "failed"), None),
        offer=next((turn for turn in reversed(earlier) if turn.role == "assistant"), None),
        reply=next(iter(exchange.replies), None),
    )


def _worth_quoting(cued: list[Remark], remarks: list[Remark]) -> list[Remark]:
    """Add the next sentence if it says what to do instead, or a neighbour if a bare "That's wrong." needs one."""
    cued = cued[:TELLING_SENTENCES]
    last = remarks.index(cued[-1])
    following = remarks[last + 1 : last + 2]
    if any(remark.topic for remark in cued):
        neighbour = [remark for remark in following if "remedy" in remark.families]
    else:
        neighbour = following or remarks[last - 1 : last]
    return [remark for remark in remarks if remark in cued + neighbour]


def _hit(exchange: Exchange, signal: Signal, quoted: list[Remark], settles: str = "") -> Hit:
    turn = exchange.human
    terms = [term for remark in quoted for term in remark.topic] + topic_of(settles)
    evidence = quote(exchange.session, turn, " ".join(remark.text for remark in quoted))
    evidence = replace(evidence, actor=one_line(redact(turn.actor)))
    return Hit(exchange.session, turn.key, signal.kind, signal.severity, evidence, (), as_topic(terms), settles)


def _plain_request(exchange: Exchange, remarks: list[Remark], signals: list[Signal]) -> Hit | None:
    """Return the hit that a short request would be if the human kept making it, or None for any other turn."""
    turn = exchange.human
    if turn.pasted or len(turn.text) > REQUEST_CHARS:
        return None
    if any(signal.kind not in ("approval", "praise") for signal in signals):
        return None
    asking = [remark for remark in remarks if _NOT_ASKING.isdisjoint(remark.families)]
    # Paths and quotations are left out, or all talk of one file would look like one routine.
    topic = as_topic(term for remark in asking for term in topic_of(masked(remark.text)))
    if len(topic) < 2:
        return None
    return replace(_hit(exchange, Signal("workflow", "low", asking), asking), topic=topic)

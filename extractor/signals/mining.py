"""Sessions in, hits out."""

from collections.abc import Callable, Collection, Iterable, Iterator

from msgspec.structs import replace

from extractor.signals.hits import CONTEXT_CHARS, KINDS, PAIN, Hit, Surroundings, grouped, surroundings_of
from extractor.signals.kinds import Said, Signal, chosen, read, signals_in, topic_of
from extractor.transcript.incidents import SEVERITIES, quote
from extractor.transcript.redaction import redact
from extractor.transcript.text import clip, one_line, visible
from extractor.transcript.turns import Exchange, Session
from extractor.wording.sentences import masked

TELLING_SENTENCES = 3
TOPIC_TERMS = 12
REQUEST_CHARS = 300
ROUTINE_TIMES = 3
ROUTINE_LIKENESS = 0.7

_NOT_ASKING = {"filler", "praise", "content", "approval", "doubt", "doubts", "denies", "blame", "critique"}

NamesFor = Callable[[Session], Collection[str]]
"""The names that a session's agent goes by."""


def find_hits(sessions: Iterable[list[Exchange]], since: float = 0.0, names_for: NamesFor = lambda _: ()) -> list[Hit]:
    """The hits in unredacted sessions, the most severe and painful first, then the newest."""
    hits: list[Hit] = []
    requests: dict[Hit, Surroundings] = {}
    for exchange, before, names in _new_turns(sessions, since, names_for):
        said = read(visible(redact(exchange.human.text)), names)
        around = surroundings_of(exchange, before)
        offer = around.offer.text if around.offer else ""
        signals = list(signals_in(said, offer, around.reply.text if around.reply else ""))
        for signal in signals:
            picked = chosen(said, redact(offer)) if signal.kind == "decision" else ""
            settles = clip(one_line(picked), CONTEXT_CHARS)
            hit = _hit(exchange, signal, _telling(signal.telling, said), settles)
            hits.append(replace(hit, context=around.context(settles)))
        if request := _request(exchange, said, signals):
            requests[request] = around
    routines = [group for group in grouped(requests, ROUTINE_LIKENESS) if len(group) >= ROUTINE_TIMES]
    hits += [replace(hit, context=requests[hit].context()) for routine in routines for hit in routine]
    return sorted(hits, key=_rank)


def _new_turns(
    sessions: Iterable[list[Exchange]], since: float, names_for: NamesFor
) -> Iterator[tuple[Exchange, Exchange | None, Collection[str]]]:
    """Each exchange to read, with the one before it and its agent's names. A copied turn counts once."""
    seen: set[str] = set()
    for exchanges in sessions:
        names = names_for(exchanges[-1].session)
        for index, exchange in enumerate(exchanges):
            turn = exchange.human
            keys = {turn.key, turn.alias} - {""}
            if turn.text and turn.time >= since and seen.isdisjoint(keys):
                yield exchange, exchanges[index - 1] if index else None, names
            seen |= keys


def _telling(cued: list[Said], said: list[Said]) -> list[Said]:
    """With the next sentence if it says what to do instead, or a neighbour if a bare "That's wrong." needs one."""
    cued = cued[:TELLING_SENTENCES]
    last = said.index(cued[-1])
    following = said[last + 1 : last + 2]
    if any(sentence.topic for sentence in cued):
        neighbour = [sentence for sentence in following if "remedy" in sentence.families]
    else:
        neighbour = following or said[last - 1 : last]
    return [sentence for sentence in said if sentence in cued + neighbour]


def _hit(exchange: Exchange, signal: Signal, telling: list[Said], settles: str = "") -> Hit:
    turn = exchange.human
    topic = [term for sentence in telling for term in sentence.topic] + topic_of(settles)
    evidence = quote(exchange.session, turn, " ".join(sentence.text for sentence in telling))
    evidence = replace(evidence, actor=one_line(redact(turn.actor)))
    return Hit(exchange.session, turn.key, signal.kind, signal.severity, evidence, (), _distinct(topic), settles)


def _request(exchange: Exchange, said: list[Said], signals: list[Signal]) -> Hit | None:
    """A plain request, which is a routine if the human keeps making it."""
    turn = exchange.human
    if (
        turn.pasted
        or len(turn.text) > REQUEST_CHARS
        or any(each.kind not in ("approval", "praise") for each in signals)
    ):
        return None
    asking = [sentence for sentence in said if _NOT_ASKING.isdisjoint(sentence.families)]
    # Paths and quotations are left out, or all talk of one file would look like one routine.
    topic = _distinct(term for sentence in asking for term in topic_of(masked(sentence.text)))
    return replace(_hit(exchange, Signal("workflow", "low", asking), asking), topic=topic) if len(topic) > 1 else None


def _distinct(terms: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(terms))[:TOPIC_TERMS]


def _rank(hit: Hit) -> tuple[object, ...]:
    gravity = -SEVERITIES.index(hit.severity), -PAIN[hit.kind]
    return *gravity, -hit.time, hit.evidence.path, hit.evidence.line, KINDS.index(hit.kind)

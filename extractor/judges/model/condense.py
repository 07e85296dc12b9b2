"""Cutting an exchange down to what a judge needs. This is all of a session that leaves the machine."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

from msgspec.structs import replace

from extractor.transcript.redaction import redact
from extractor.transcript.text import clip_middle, one_line
from extractor.transcript.turns import Exchange, Turn

T = TypeVar("T")

HUMAN_CHARS = 640
FIRST_REPLY_CHARS = 300
LAST_REPLY_CHARS = 390
SENTENCE_CHARS = 220
SENTENCES = 2  # Of the agent's admissions, and again of the human's standing rules.
EARLIER = 2


def condensed(exchange: Exchange, telling: Sequence[tuple[Turn, str]] = ()) -> Exchange:
    """The human turn, the first and last reply, `telling` sentences that those leave out, and the human's stop."""
    replies = exchange.replies
    limits = dict.fromkeys(replies[:1], FIRST_REPLY_CHARS) | dict.fromkeys(replies[-1:], LAST_REPLY_CHARS)
    kept = {turn: _short(turn.text, limit) for turn, limit in ({exchange.human: HUMAN_CHARS} | limits).items()}
    for turn, sentence in telling:
        if (words := _short(sentence, SENTENCE_CHARS))[:40] not in kept.get(turn, ""):
            kept[turn] = f"{kept.get(turn, '')} … {words}".lstrip()
    turns = [replace(turn, text=kept[turn]) for turn in dict.fromkeys(exchange.turns) if turn in kept]
    last = exchange.turns[-1]
    if last.outcome in ("rejected", "interrupted"):
        turns.append(Turn("tool", "", last.time, last.line, outcome=last.outcome))
    return Exchange(exchange.session, turns)


def _short(text: str, limit: int) -> str:
    return clip_middle(one_line(redact(text)).replace("**", ""), limit)


def as_data(text: str) -> str:
    """`text` as a quoted string that cannot end its line, its quotes or the tags around it.

    It is redacted once more, since the config may have gained a secret while it waited.
    """
    return json.dumps(redact(text), ensure_ascii=False).replace("<", "‹")


def shown(turn: Turn) -> str:
    if turn.role == "tool":
        return f"(the user {'rejected a tool call' if turn.outcome == 'rejected' else 'interrupted'})"
    return f"{'user' if turn.role == 'user' else 'agent'} {as_data(turn.text)}{' +paste' if turn.pasted else ''}"


def packed(items: Iterable[T], size: Callable[[T], float], room: float) -> Iterator[list[T]]:
    """`items` in order, in lots that fit `room`. One that is too large by itself goes alone."""
    lot: list[T] = []
    used = 0.0
    for item in items:
        if lot and used + size(item) > room:
            yield lot
            lot, used = [], 0
        lot.append(item)
        used += size(item)
    if lot:
        yield lot

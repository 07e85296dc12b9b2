"""Cuts exchanges down to what a model judge needs. This is all of a session that leaves the machine."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

from msgspec import Struct
from msgspec.structs import replace

from extractor.transcript.redaction import redact
from extractor.transcript.text import clip_middle, one_line
from extractor.transcript.turns import Exchange, Question, Turn

T = TypeVar("T")

HUMAN_CHARS = 640
FIRST_REPLY_CHARS = 300
LAST_REPLY_CHARS = 390
SENTENCE_CHARS = 220
SENTENCES = 2  # Of the agent's admissions, and again of the human's standing rules.
EARLIER = 2  # How many exchanges are shown as background.

Passage = list[Question]
"""Consecutive exchanges of one session. A request to the model holds several passages."""


class Line(Struct):
    """One numbered line of a request. The model cites these numbers, which count from 1."""

    passage: int
    exchange: Exchange
    turn: Turn
    question: Question | None  # None for background, which is not asked about.


def condensed(exchange: Exchange, key_sentences: Sequence[tuple[Turn, str]] = ()) -> Exchange:
    """Shorten an exchange to the human's turn, the first and last reply, and a stop by the human at its end.

    Any of `key_sentences` that the shortening left out is added to its turn.
    """
    kept = {exchange.human: _shortened(exchange.human.text, HUMAN_CHARS)}
    replies = exchange.replies
    if replies:
        kept[replies[0]] = _shortened(replies[0].text, FIRST_REPLY_CHARS)
        kept[replies[-1]] = _shortened(replies[-1].text, LAST_REPLY_CHARS)
    for turn, sentence in key_sentences:
        words = _shortened(sentence, SENTENCE_CHARS)
        so_far = kept.get(turn, "")
        if words[:40] not in so_far:
            kept[turn] = f"{so_far} … {words}".lstrip()

    turns = [replace(turn, text=kept[turn]) for turn in dict.fromkeys(exchange.turns) if turn in kept]
    last = exchange.turns[-1]
    if last.outcome in ("rejected", "interrupted"):
        turns.append(Turn("tool", "", last.time, last.line, outcome=last.outcome))
    return Exchange(exchange.session, turns)


def _shortened(text: str, limit: int) -> str:
    return clip_middle(one_line(redact(text)).replace("**", ""), limit)


def lines_of(request: Sequence[Passage]) -> list[Line]:
    """List the turns of a request in order, with each exchange once."""
    lines = []
    for number, passage in enumerate(request):
        asked = {question.key: question for question in passage}
        exchanges: dict[str, Exchange] = {}
        for question in passage:
            for earlier in question.earlier:
                exchanges.setdefault(earlier.key, earlier)
            exchanges[question.key] = question.exchange
        for key, exchange in exchanges.items():
            lines += [Line(number, exchange, turn, asked.get(key)) for turn in exchange.turns]
    return lines


def transcript_of(lines: Sequence[Line]) -> str:
    """Write the lines as the model sees them, with a heading wherever a session or its background ends."""
    text = []
    previous: Line | None = None
    for number, line in enumerate(lines, 1):
        heading = "new:" if line.question else "earlier:"
        if previous and previous.passage != line.passage:
            text.append(f"--- next session, {heading}")
        elif not previous or bool(previous.question) != bool(line.question):
            text.append(heading)
        text.append(f"{number} {shown(line.turn)}")
        previous = line
    return "\n".join(["<transcript>", *text, "</transcript>"])


def shown(turn: Turn) -> str:
    """Write one turn as the model sees it."""
    if turn.role == "tool":
        return "(the user rejected a tool call)" if turn.outcome == "rejected" else "(the user interrupted)"
    speaker = "user" if turn.role == "user" else "agent"
    paste = " +paste" if turn.pasted else ""
    return f"{speaker} {as_data(turn.text)}{paste}"


def as_data(text: str) -> str:
    """Quote `text` so that it cannot end its line, its quotes or the tags around it.

    It is redacted here too, since the config may have gained a secret while the text waited in the store.
    """
    return json.dumps(redact(text), ensure_ascii=False).replace("<", "‹")


def packed(items: Iterable[T], size: Callable[[T], float], room: float) -> Iterator[list[T]]:
    """Yield `items` in order, in batches that fit `room`. An item that is too large by itself goes alone."""
    batch: list[T] = []
    used = 0.0
    for item in items:
        if batch and used + size(item) > room:
            yield batch
            batch = []
            used = 0
        batch.append(item)
        used += size(item)
    if batch:
        yield batch

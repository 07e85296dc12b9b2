"""Sessions whose records change in place. They are read whole, and only what is new is handed on."""

from collections import Counter
from collections.abc import Iterator, Sequence
from hashlib import blake2b

from msgspec import Struct, json
from msgspec.structs import replace

from extractor.sources.decoding import decode_or
from extractor.sources.logs import Batch, Log
from extractor.sources.reader import Reader
from extractor.transcript.turns import Turn, digest

_BATCH_TURNS = 500
_BURST_SECONDS = 1
_PAUSE_SECONDS = 60


class _Cursor(Struct):
    turns: int = 0
    check: str = ""
    counts: tuple[int, int, int, int] = (0, 0, 0, 0)
    unheard: int = 0


def new_batches(reader: Reader, saved: str | None) -> Iterator[Batch]:
    """The turns of a fully fed `reader` that follow the cursor; all of them if earlier ones have changed."""
    whole = reader.batch("", restarted=True)
    counts = whole.damaged, whole.oversized, whole.records, whole.recognised
    cursor = decode_or(json.Decoder(_Cursor), saved or "{}", _Cursor())
    check = blake2b(digest_size=8)
    _add(check, whole.turns[: cursor.turns])
    restarted = check.hexdigest() != cursor.check
    if restarted:
        cursor, check = _Cursor(), blake2b(digest_size=8)
    damaged, oversized, records, recognised = (
        max(0, now - old) for now, old in zip(counts, cursor.counts, strict=True)
    )
    unheard = whole.unheard[cursor.unheard :]
    batch = Batch(whole.session, [], "", restarted, damaged, oversized, records, recognised, unheard, whole.left_out)
    for start in range(cursor.turns, max(len(whole.turns), cursor.turns + 1), _BATCH_TURNS):
        turns = whole.turns[start : start + _BATCH_TURNS]
        _add(check, turns)
        after = json.encode(_Cursor(start + len(turns), check.hexdigest(), counts, len(whole.unheard))).decode()
        yield replace(batch, turns=turns, cursor=after)
        batch = Batch(whole.session, [], "", restarted=False)


def _add(check: blake2b, turns: list[Turn]) -> None:
    for turn in turns:
        check.update(json.encode(turn))


class Message(Struct):
    """The turns of one stored message, before it is known whether it only repeats an earlier one."""

    turns: list[Turn]
    time: float
    suspect: bool = False  # It stands where the agent puts copies: in a snapshot, or beside a compaction.


def without_copies(messages: Sequence[Message], earlier: dict[str, set[float]] | None = None) -> list[Turn]:
    """The turns of `messages`, less those that the agent stored again, perhaps under a new time.

    People do repeat themselves. So a repeat counts as a copy only if it keeps its time, or belongs to a run of
    repeats that stands in a suspect place or was written faster than anyone talks.
    """
    seen = earlier or {}
    kept: list[Message] = []
    run: list[Message] = []
    for message in (message for message in messages if message.turns):
        times = seen.setdefault(_content(message), set())
        if run and (not times or message.time - run[-1].time > _PAUSE_SECONDS):
            kept += [] if _is_replay(run) else run
            run = []
        if not times:
            kept.append(message)
        elif message.time not in times:
            run.append(message)
        times.add(message.time)
    kept += [] if _is_replay(run) else run
    return [turn for message in kept for turn in message.turns]


def times_said(messages: Sequence[Message]) -> dict[str, set[float]]:
    """As much of another session's `messages` as it takes to know their copies."""
    seen: dict[str, set[float]] = {}
    for message in messages:
        seen.setdefault(_content(message), set()).add(message.time)
    return seen


def _content(message: Message) -> str:
    return digest(*((turn.role, turn.text, turn.tool, turn.target) for turn in message.turns))


def _is_replay(run: list[Message]) -> bool:
    in_a_burst = len(run) > 1 and run[-1].time - run[0].time < _BURST_SECONDS
    return in_a_burst or any(message.suspect for message in run)


def with_aliases(turns: list[Turn], log: Log) -> list[Turn]:
    """Give each human turn an identity that outlasts a rewrite of the whole log under new times."""
    said: Counter[str] = Counter()
    named = []
    for turn in turns:
        if turn.role == "user":
            said[turn.text] += 1
            turn = replace(turn, alias=digest(log.path, log.session, said[turn.text], turn.text))
        named.append(turn)
    return named

"""Reading sessions whose records change in place. They are read whole, and only what is new is handed on."""

from collections import Counter
from collections.abc import Iterator, Sequence
from hashlib import blake2b

from msgspec import Struct, json
from msgspec.structs import replace

from extractor.sources.appended import is_whole
from extractor.sources.decoding import decode_or
from extractor.sources.files import open_log, records
from extractor.sources.logs import Batch, Log
from extractor.sources.reader import Reader
from extractor.sources.thinning import thinned
from extractor.transcript.turns import Turn, digest

_BATCH_TURNS = 500
_BURST_SECONDS = 1
_PAUSE_SECONDS = 60
_COUNTS = ("damaged", "oversized", "records", "recognised")


class Progress(Struct, omit_defaults=True):
    """How much of a session has been handed on. It is stored as the cursor."""

    turns: int = 0
    check: str = ""  # A digest of those turns, to notice when they change.
    counts: tuple[int, ...] = (0, 0, 0, 0)  # The values of `_COUNTS` so far.
    unheard: int = 0
    guessed_times: dict[str, float] = {}  # Of the prompts that the log gives no time for, by their keys.


def feed_file(reader: Reader) -> None:
    """Feed `reader` every record of its file, except a last one that is still being written."""
    with open_log(reader.log) as file:
        start = 0
        for record, size, ended in records(file, reader.log.path):
            end = start + size if ended else reader.log.size
            if record is None and reader.needed_fields and file.seekable():
                record = thinned(file.fileno(), start, end, reader.needed_fields)
            start = end
            reader.line += 1
            if ended or record is None or is_whole(record):
                reader.feed(record)


def progress_of(cursor: str | None) -> Progress:
    return decode_or(json.Decoder(Progress), cursor or "{}", Progress())


def new_batches(reader: Reader, cursor: str | None, guessed_times: dict[str, float] | None = None) -> Iterator[Batch]:
    """Yield the turns of a fully fed `reader` that follow the cursor, or all of them if earlier ones have changed."""
    whole = reader.batch("", restarted=True)
    before = progress_of(cursor)
    check = blake2b(digest_size=8)
    _add_to_check(check, whole.turns[: before.turns])
    restarted = check.hexdigest() != before.check
    if restarted:
        before = Progress()
        check = blake2b(digest_size=8)
    counts = tuple(getattr(whole, name) for name in _COUNTS)
    new_counts = {name: max(0, now - old) for name, now, old in zip(_COUNTS, counts, before.counts, strict=False)}
    batch = replace(whole, restarted=restarted, unheard=whole.unheard[before.unheard :], **new_counts)
    # There is a batch even with no new turn, since it carries the counts and the cursor.
    for start in range(before.turns, max(len(whole.turns), before.turns + 1), _BATCH_TURNS):
        turns = whole.turns[start : start + _BATCH_TURNS]
        _add_to_check(check, turns)
        after = Progress(start + len(turns), check.hexdigest(), counts, len(whole.unheard), guessed_times or {})
        yield replace(batch, turns=turns, cursor=json.encode(after).decode())
        batch = Batch(whole.session, [], "", restarted=False)


def _add_to_check(check: blake2b, turns: list[Turn]) -> None:
    for turn in turns:
        check.update(json.encode(turn))


class Message(Struct):
    """The turns of one stored message, before it is known whether it only repeats an earlier one."""

    turns: list[Turn]
    time: float
    suspect: bool = False  # It stands where the agent puts copies: in a snapshot, or beside a compaction.


def without_copies(messages: Sequence[Message], earlier: dict[str, set[float]] | None = None) -> list[Turn]:
    """Return the turns of `messages`, less those that the agent stored again, perhaps under a new time.

    People do repeat themselves. So a repeat counts as a copy only if it keeps its time, or belongs to a run of
    repeats that stands in a suspect place or was written faster than anyone talks.
    """
    times_by_content = earlier or {}
    kept: list[Message] = []
    repeats: list[Message] = []
    for message in messages:
        if not message.turns:
            continue
        times = times_by_content.setdefault(_content(message), set())
        if repeats and (not times or message.time - repeats[-1].time > _PAUSE_SECONDS):
            kept += _unless_replayed(repeats)
            repeats = []
        if not times:
            kept.append(message)
        elif message.time not in times:
            repeats.append(message)
        times.add(message.time)
    kept += _unless_replayed(repeats)
    return [turn for message in kept for turn in message.turns]


def times_said(messages: Sequence[Message]) -> dict[str, set[float]]:
    """Sum up another session's messages, so that `without_copies` knows their copies."""
    times_by_content: dict[str, set[float]] = {}
    for message in messages:
        times_by_content.setdefault(_content(message), set()).add(message.time)
    return times_by_content


def _content(message: Message) -> str:
    return digest(*((turn.role, turn.text, turn.tool, turn.target) for turn in message.turns))


def _unless_replayed(repeats: list[Message]) -> list[Message]:
    in_a_burst = len(repeats) > 1 and repeats[-1].time - repeats[0].time < _BURST_SECONDS
    if in_a_burst or any(message.suspect for message in repeats):
        return []
    return repeats


def with_aliases(turns: list[Turn], log: Log) -> list[Turn]:
    """Give each human turn an identity that outlasts a rewrite of the whole log under new times."""
    times_typed: Counter[str] = Counter()
    named = []
    for turn in turns:
        if turn.role == "user":
            times_typed[turn.text] += 1
            turn = replace(turn, alias=digest(log.path, log.session, times_typed[turn.text], turn.text))
        named.append(turn)
    return named

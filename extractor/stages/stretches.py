"""One log's turns → exchanges → verdicts, a stretch at a time. In a backfill, whole logs are spread over processes."""

import multiprocessing
import os
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor
from contextlib import suppress
from itertools import islice

from msgspec import Struct
from msgspec.structs import replace

from extractor.settings.times import MINUTE
from extractor.sources import Batch, Log, identify, read_log
from extractor.sources.logs import MB
from extractor.stages.judging import Flagged, Judge, Verdicts
from extractor.store.cursors import Cursor
from extractor.transcript.exchanges import LOOKBACK, Exchange, exchanges_of
from extractor.transcript.redaction import always_redact

QUIET_WAIT = 30 * MINUTE
WORTH_A_POOL = 8 * MB
LARGEST_IN_POOL = 32 * MB  # A longer log is saved stretch by stretch, so the run reads it itself.
MOST_PROCESSES = 4


class Stretch(Struct):
    batch: Batch  # Without its turns.
    turns: int  # How many of them were to be read.
    last_turn: float | None
    verdicts: Verdicts
    tail: list[Exchange]  # What the next stretch needs, redacted.
    due: float | None  # When its last exchange is to be judged, if that has no reply yet.


class Place(Struct):
    """Where reading goes on in a log."""

    start: float  # Earlier turns are passed over.
    cursor: Cursor
    due: float | None = None


def stretches_of(
    log: Log, place: Place, judge: Judge, flagged: Flagged, first_key: Callable[[str], str | None]
) -> Iterator[Stretch]:
    """`first_key` gives, for an alias, the key under which a copy of that turn was first read."""
    latest, due = place.cursor.tail, place.due
    for batch in read_log(log, place.cursor.position, judge.settings.config.trusted_senders):
        if batch.restarted:
            latest, due = [], None
        turns = [
            replace(turn, key=key) if turn.alias and (key := first_key(turn.alias)) else turn for turn in batch.turns
        ]
        verdicts = Verdicts(batch.session)
        if turns and (exchanges := exchanges_of(batch.session, turns, latest)):
            reopened = bool(latest) and (due is not None or turns[0].role != "user")
            last = exchanges[-1]
            due = (
                None
                if last.replies or last.ended + QUIET_WAIT <= time.time()
                else min(last.ended, time.time()) + QUIET_WAIT
            )
            if closed := exchanges[:-1] if due else exchanges:
                verdicts = judge.verdicts_on(closed, len(latest) - reopened, place.start, flagged)
            latest = exchanges[-1 - LOOKBACK :]
        tail = [
            *(exchange.outline(to_keep=True) for exchange in latest[:-1]),
            *(last.redacted() for last in latest[-1:]),
        ]
        count = sum(turn.time >= place.start for turn in turns)
        yield Stretch(replace(batch, turns=[]), count, turns[-1].time if turns else None, verdicts, tail, due)


def whole_logs(logs: Sequence[tuple[Log, float]], judge: Judge) -> Iterator[list[Stretch] | None]:
    """The stretches of each log from its start, in order. None leaves a log to the caller, who will meet its fault."""
    processes = min(MOST_PROCESSES, os.cpu_count() or 1)
    if processes < 2 or sum(log.size for log, _ in logs[1:]) < WORTH_A_POOL:
        return
    context = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
    pool = ProcessPoolExecutor(processes, context, always_redact, (judge.settings.secrets,))
    submitted = (pool.submit(_whole, log, start, judge) for log, start in logs)
    try:
        with suppress(BrokenExecutor, OSError):
            ahead: list[Future[list[Stretch] | None]] = list(islice(submitted, 4 * processes))
            while ahead:
                ahead += islice(submitted, 1)
                yield ahead.pop(0).result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def _whole(log: Log, start: float, judge: Judge) -> list[Stretch] | None:
    with suppress(Exception):
        if identify(log):
            return list(stretches_of(log, Place(start, Cursor()), judge, lambda _: set(), lambda _: None))
    return None

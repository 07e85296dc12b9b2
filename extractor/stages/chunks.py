"""Reads one log a chunk at a time, and judges each chunk's exchanges offline.

Nothing here touches the store, so a backfill can spread whole logs over several processes.
"""

import multiprocessing
import os
import sys
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor
from contextlib import suppress

from msgspec import Struct
from msgspec.structs import replace

from extractor.settings.times import DAY
from extractor.sources.agents import identify, read_log
from extractor.sources.logs import MB, Batch, Log
from extractor.sources.past_templates import PastTemplates
from extractor.stages.judge import Flagged, SessionJudge, Verdicts
from extractor.store.cursors import QUIET_WAIT, Cursor
from extractor.transcript.redaction import always_redact
from extractor.transcript.turns import LOOKBACK, Exchange, Turn, exchanges_of

WORTH_A_POOL = 8 * MB
MOST_PROCESSES = 4
LOGS_AHEAD = 4  # For each process.

FirstKey = Callable[[str], str | None]
"""Given a turn's alias, returns the key under which a copy of that turn was first read, if one was."""


class Chunk(Struct):
    """What came of one part of a log."""

    batch: Batch  # Without its turns.
    turns: int  # How many of them were to be read.
    last_turn: float | None
    verdicts: Verdicts
    tail: list[Exchange]  # What the next chunk needs, redacted.
    due: float | None  # When its last exchange is to be judged, if that has no reply yet.


class ResumePoint(Struct):
    """Where reading goes on in a log."""

    start: float  # Earlier turns are passed over.
    cursor: Cursor
    due: float | None = None


def chunks_of(
    log: Log, resume: ResumePoint, judge: SessionJudge, flagged: Flagged, first_key: FirstKey
) -> Iterator[Chunk]:
    """Read and judge a log from `resume` on. The last exchange so far is judged again if a later chunk adds to it."""
    latest = resume.cursor.tail
    due = resume.due
    past_templates = PastTemplates(judge.settings.state)
    for batch in read_log(log, resume.cursor.position, judge.settings.config.trusted_senders):
        if batch.restarted:
            latest = []
            due = None
        turns = [_with_first_key(turn, first_key) for turn in past_templates.removed_from(batch)]
        exchanges = exchanges_of(batch.session, turns, latest) if turns else []
        verdicts = Verdicts(batch.session)
        if exchanges:
            first_to_judge = len(latest)
            if latest and (due is not None or turns[0].role != "user"):
                first_to_judge -= 1
            due = _when_due(exchanges[-1])
            closed = exchanges[:-1] if due else exchanges
            if closed:
                verdicts = judge.judge(closed, first_to_judge, resume.start, flagged)
            latest = exchanges[-1 - LOOKBACK :]
        yield Chunk(
            batch=replace(batch, turns=[]),
            turns=sum(turn.time >= resume.start for turn in turns),
            last_turn=turns[-1].time if turns else None,
            verdicts=verdicts,
            tail=_to_keep(latest, verdicts, flagged),
            due=due,
        )


def _with_first_key(turn: Turn, first_key: FirstKey) -> Turn:
    """Give a copy of a known turn the key of the original, so that both are one incident."""
    key = first_key(turn.alias) if turn.alias else None
    return replace(turn, key=key) if key else turn


def _when_due(last: Exchange) -> float | None:
    """Return when an exchange that still waits for its reply is to be judged, or None if it can be judged now."""
    now = time.time()
    if last.replies or last.ended + QUIET_WAIT <= now:
        return None
    return min(last.ended, now) + QUIET_WAIT


def _to_keep(latest: list[Exchange], verdicts: Verdicts, flagged: Flagged) -> list[Exchange]:
    """Redact the latest exchanges for the store. Only the last can still grow, so the others are kept as outlines.

    A session that has been silent for a day is mostly over. Should it go on, it is enough to know how it ended, and
    the mistakes that a later complaint may be about.
    """
    if not latest:
        return []
    *earlier, last = latest
    if last.ended > time.time() - DAY:
        return [*(exchange.outline(to_keep=True) for exchange in earlier), last.redacted()]
    mistakes = flagged({exchange.key for exchange in earlier})
    mistakes.update(key for incident in verdicts.incidents if incident.sure for key in incident.exchanges)
    first_needed = next(
        (position for position, exchange in enumerate(earlier) if exchange.key in mistakes), len(earlier)
    )
    return [exchange.outline(to_keep=True) for exchange in latest[first_needed:]]


def read_ahead(logs: Sequence[tuple[Log, float]], judge: SessionJudge) -> Iterator[list[Chunk] | None]:
    """Read whole logs in a pool of processes, each from the time given, and yield their chunks in order.

    The caller reads a log itself if it gets None for it, or nothing more at all. Then it meets any fault first-hand.
    """
    processes = min(MOST_PROCESSES, os.cpu_count() or 1)
    if processes < 2 or sum(log.size for log, _ in logs[1:]) < WORTH_A_POOL:
        return
    yield None  # Reading the first log compiles the cues and patterns, and forked processes then need not.
    context = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
    pool = ProcessPoolExecutor(processes, context, always_redact, (judge.settings.secrets,))
    in_hand: deque[Future[list[Chunk] | None]] = deque()
    try:
        with suppress(BrokenExecutor, OSError):
            for log, start in logs[1:]:
                in_hand.append(pool.submit(_read_whole, log, start, judge))
                if len(in_hand) > LOGS_AHEAD * processes:
                    yield in_hand.popleft().result()
            while in_hand:
                yield in_hand.popleft().result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def _read_whole(log: Log, start: float, judge: SessionJudge) -> list[Chunk] | None:
    with suppress(Exception):
        if identify(log):
            return list(chunks_of(log, ResumePoint(start, Cursor()), judge, lambda _: set(), lambda _: None))
    return None

"""Running a job in a process of its own, under a hard timeout, leaving nothing behind.

The worker is forked, before this process has started a thread, because a second interpreter would double the time
of a quiet run. It leads its own process group, so one signal ends it and anything that it started.
"""

import gc
import os
import select
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import NoReturn

import msgspec

from extractor.errors import ExtractorError, explained
from extractor.outcome import Event, Notice, Outcome, Problem, Progress

Work = Callable[[Callable[[Event], None]], Outcome]

GRACE = 1.0
_STOP_SIGNALS = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP)


class Stopped(ExtractorError):
    """The run was asked to stop, which is no fault of its own."""


class _Failure(msgspec.Struct, tag=True):
    problem: Problem
    trace: str


class WorkerFailed(ExtractorError):
    trace = ""  # For the log: where it happened, with no variables in it.


class Worker:
    def __init__(self, work: Work, timeout: float) -> None:
        self._timeout = timeout
        self._deadline = time.monotonic() + timeout
        self._doing = "starting"
        self._stop_asked = False
        self._handlers = {number: signal.signal(number, self._ask_to_stop) for number in _STOP_SIGNALS}
        self._messages, writer = os.pipe()
        lifeline, self._lifeline = os.pipe()
        self.pid = os.fork()
        if not self.pid:
            os.close(self._messages)
            os.close(self._lifeline)
            _be_worker(work, timeout, writer, lifeline)
        os.close(writer)
        os.close(lifeline)

    def wait(self, on_event: Callable[[Event], None]) -> Outcome:
        """The job's outcome. Raises if it failed, died, ran out of time or was stopped."""
        try:
            for message in self._read():
                if isinstance(message, Outcome):
                    return message
                if isinstance(message, _Failure):
                    error = WorkerFailed(*msgspec.structs.astuple(message.problem))
                    error.trace = message.trace
                    raise error
                self._doing = message.doing if isinstance(message, Progress) else self._doing
                on_event(message)
        finally:
            self._end()
        if self._stop_asked:
            raise Stopped("stopped", f"The run was stopped while {self._doing}.", "The next one goes on from there.")
        if time.monotonic() >= self._deadline:
            what = f"The run timed out after {self._timeout:g} s, while {self._doing}."
            raise ExtractorError("timeout", what, "Its progress is saved. If this repeats, raise --timeout.")
        what = f"The worker was killed while {self._doing}."
        raise ExtractorError("killed", what, "Its progress is saved. If this repeats, check the free memory.")

    def _read(self) -> Iterator[Event | Outcome | _Failure]:
        decoder: msgspec.json.Decoder[Event | Outcome | _Failure] = msgspec.json.Decoder(
            Progress | Notice | Outcome | _Failure
        )
        buffer = bytearray()
        while not self._stop_asked and (left := self._deadline - time.monotonic()) > 0:
            if select.select([self._messages], [], [], min(left, 0.1))[0]:
                if not (chunk := os.read(self._messages, 1 << 20)):
                    return
                buffer += chunk
                if b"\n" in chunk:
                    *lines, buffer = buffer.split(b"\n")
                    yield from map(decoder.decode, lines)

    def _ask_to_stop(self, *_: object) -> None:
        self._stop_asked = True

    def _end(self) -> None:
        for kill in (os.killpg, os.kill):  # It may not have made its group yet.
            with suppress(ProcessLookupError, PermissionError):
                kill(self.pid, signal.SIGKILL)
        os.waitpid(self.pid, 0)
        os.close(self._messages)
        os.close(self._lifeline)
        for number, handler in self._handlers.items():
            signal.signal(number, handler)


def _be_worker(work: Work, timeout: float, writer: int, lifeline: int) -> NoReturn:
    try:
        os.setsid()
        gc.freeze()
        gc.set_threshold(100_000)  # Turns hold no cycles, and looking for some took a tenth of a backfill.
        for number in (*_STOP_SIGNALS, signal.SIGALRM):
            signal.signal(number, signal.SIG_DFL)
        # Its own deadline, kept by the kernel, holds even if the parent is frozen and this process is stuck in C.
        signal.setitimer(signal.ITIMER_REAL, timeout + GRACE)
        threading.Thread(target=_die_with_parent, args=(lifeline,), daemon=True).start()
        with open(writer, "wb") as pipe:

            def tell(message: Event | Outcome | _Failure) -> None:
                pipe.write(msgspec.json.encode(message) + b"\n")
                pipe.flush()

            try:
                tell(work(tell))
            except Exception as error:
                import traceback

                tell(_Failure(Problem.of(explained(error)), "".join(traceback.format_tb(error.__traceback__))))
    finally:
        os._exit(0)


def _die_with_parent(lifeline: int) -> None:
    os.read(lifeline, 1)
    os.killpg(0, signal.SIGKILL)

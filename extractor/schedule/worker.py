"""Running a job in a process of its own, under a hard timeout, leaving nothing behind.

The worker leads its own process group, so one signal ends it and anything that it started.
"""

import gc
import multiprocessing
import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import chdir, nullcontext, suppress
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from pathlib import Path

import msgspec

from extractor.errors import ExtractorError, Problem, explained
from extractor.outcome import Event, Notice, Outcome, Progress, reportable

Work = Callable[[Callable[[Event], None]], Outcome]
"""A job, which is given a function to report its events to. It is pickled for a worker that is spawned."""

GRACE = 1.0
# A second interpreter would double the time of a quiet run. But macOS's system libraries, which look up proxies and
# certificates, may crash in a process that was only forked.
CONTEXT = multiprocessing.get_context("fork") if sys.platform == "linux" else multiprocessing.get_context("spawn")
_STOP_SIGNALS = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP)
# Ends the worker's group once its own input closes, as it does however this process dies.
_WATCHDOG = 'read _; kill -s TERM -- "-$0" "$0"; sleep 1; kill -s KILL -- "-$0"'


class Stopped(ExtractorError):
    """The run was asked to stop, which is no fault of its own."""


class _Failure(msgspec.Struct, tag=True):
    """An error on its way from the worker to its parent."""

    problem: Problem
    trace: str


class WorkerFailed(ExtractorError):
    """The job raised an error."""

    trace = ""  # For the log: where it happened, with no variables in it.


class Worker:
    """A job at work in its own process. Start it before any thread, since it may be forked."""

    def __init__(self, work: Work, timeout: float) -> None:
        self._timeout = timeout
        self._deadline = time.monotonic() + timeout
        self._doing = "starting"
        self._stop_asked = False
        self._handlers = {number: signal.signal(number, self._ask_to_stop) for number in _STOP_SIGNALS}
        self._messages, writer = CONTEXT.Pipe(duplex=False)
        self._process = _start_process(work, timeout, writer)
        writer.close()
        assert self._process.pid
        self.pid = self._process.pid
        self._watchdog = subprocess.Popen(
            ["/bin/sh", "-c", _WATCHDOG, str(self.pid)],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )

    def wait(self, on_event: Callable[[Event], None]) -> Outcome:
        """Return the job's outcome. Raises if it failed, died, ran out of time or was stopped."""
        try:
            for line in self._lines():
                message = msgspec.json.decode(line, type=Progress | Notice | Outcome | _Failure)
                if isinstance(message, Outcome):
                    return message
                if isinstance(message, _Failure):
                    error = WorkerFailed.of(message.problem)
                    error.trace = message.trace
                    raise error
                if isinstance(message, Progress):
                    self._doing = message.doing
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

    def _lines(self) -> Iterator[bytearray]:
        """Yield the worker's messages until it ends. `recv` would wait for ever on one that froze in mid-message."""
        buffer = bytearray()
        while not self._stop_asked and time.monotonic() < self._deadline:
            # The pipe alone cannot tell, because the worker's children keep it open.
            is_alive = self._process.is_alive()
            chunk = os.read(self._messages.fileno(), 1 << 20) if self._messages.poll(0.1) else b""
            if not chunk and not is_alive:
                return
            buffer += chunk
            if b"\n" in chunk:
                *lines, buffer = buffer.split(b"\n")
                yield from lines

    def _ask_to_stop(self, *_: object) -> None:
        self._stop_asked = True

    def _end(self) -> None:
        """Kill the worker and all that it started, and restore the signal handlers."""
        self._process.kill()  # It may not have made its group yet.
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self.pid, signal.SIGKILL)
        self._process.join()
        self._watchdog.kill()
        self._watchdog.communicate()
        for number, handler in self._handlers.items():
            signal.signal(number, handler)


def _start_process(work: Work, timeout: float, writer: Connection) -> BaseProcess:
    """Start the worker. One that is spawned imports from the folder that it starts in, so that is not the user's."""
    is_spawned = CONTEXT.get_start_method() == "spawn"
    process = CONTEXT.Process(target=_be_worker, args=(work, timeout, writer, Path.cwd() if is_spawned else None))
    with chdir("/") if is_spawned else nullcontext():
        process.start()
    return process


def _be_worker(work: Work, timeout: float, writer: Connection, folder: Path | None) -> None:
    """Do the work in `folder`, and send its events and its outcome to the parent, a line of JSON each."""
    os.setsid()
    if folder:
        os.chdir(folder)
    gc.freeze()
    gc.set_threshold(100_000)  # Turns hold no cycles, and looking for some took a tenth of a backfill.
    for number in (*_STOP_SIGNALS, signal.SIGALRM):
        signal.signal(number, signal.SIG_DFL)
    # Its own deadline, kept by the kernel, holds even if the parent is frozen and this process is stuck in C.
    signal.setitimer(signal.ITIMER_REAL, timeout + GRACE)
    with open(writer.fileno(), "wb", closefd=False) as pipe:

        def tell(message: Event | Outcome | _Failure) -> None:
            pipe.write(msgspec.json.encode(message) + b"\n")
            pipe.flush()

        try:
            tell(work(tell))
        except Exception as error:
            import traceback

            tell(_Failure(reportable(explained(error)), "".join(traceback.format_tb(error.__traceback__))))

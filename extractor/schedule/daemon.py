"""`extractor serve`: APScheduler ticks, and each tick asks the wall clock whether a run is due.

APScheduler's own waits do not notice that a laptop slept, and start over at every restart.
"""

import logging
import signal
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from threading import Lock

from extractor.announce.channels import configured
from extractor.errors import ExtractorError
from extractor.schedule.heartbeat import read_heartbeat
from extractor.settings import Settings
from extractor.settings.job import Job

LONGEST_TICK = 15.0
OVERRUN = 30.0


def next_run(settings: Settings, job: Job, last_attempt: float = 0.0) -> float:
    """When a run is next due. A manual run counts; one that was cut short does not."""
    last = last_attempt
    with suppress(ExtractorError):
        beat = read_heartbeat(settings.state)
        if beat and beat.outcome not in ("running", "stopped"):
            last = max(last, beat.started.timestamp())
    # A last run in the future means that the clock was set back.
    return job.schedule.next_after(last, settings.zone) if 0 < last <= time.time() else time.time()


class Daemon:
    """Runs and health checks are child processes, so that this one stays small and outlives whatever they do."""

    def __init__(self, settings: Settings, say: Callable[[str], None]) -> None:
        self._settings = settings
        self._job = settings.job()
        self._say = say
        self._last_attempt = 0.0
        self._stopping = False
        self._spawning = Lock()
        self._child: subprocess.Popen[str] | None = None
        self.runs = 0

    def serve(self) -> None:
        from apscheduler.schedulers.background import BackgroundScheduler

        signals: list[int] = []
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, lambda number, _: signals.append(number))
        self._say(f"Serving. Next run: {self._settings.local(next_run(self._settings, self._job)):%Y-%m-%d %H:%M}.")
        logging.getLogger("apscheduler").setLevel(logging.CRITICAL)  # It would report each tick that a run outlasts.
        scheduler = BackgroundScheduler(timezone=UTC)
        tick = min(LONGEST_TICK, self._job.schedule.longest_gap() / 10)
        scheduler.add_job(
            self._tick, "interval", seconds=tick, next_run_time=datetime.now(UTC), misfire_grace_time=None
        )
        scheduler.start()
        while not signals:
            time.sleep(0.25)
        with self._spawning:
            self._stopping = True
            if self._child:
                self._child.terminate()
        scheduler.shutdown()

    def _tick(self) -> None:
        if next_run(self._settings, self._job, self._last_attempt) > time.time():
            return
        self._last_attempt = time.time()
        self.runs += 1
        try:
            self._say(self._command("run-once", *self._settings.as_arguments()))
            if configured(self._settings):
                self._command("health", "--alert", *self._settings.as_arguments("state"))
        except OSError as error:
            self._say(f"Could not start a run: {error}.")

    def _command(self, *arguments: str) -> str:
        with self._spawning:
            if self._stopping:
                return ""
            command = [sys.executable, "-P", "-m", "extractor", *arguments]
            self._child = child = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
            )
        try:
            return child.communicate(timeout=self._settings.timeout(self._job) + OVERRUN)[0].rstrip()
        except subprocess.TimeoutExpired:
            child.kill()  # Its worker dies with it.
            child.wait()
            return "A run did not end, and was killed."

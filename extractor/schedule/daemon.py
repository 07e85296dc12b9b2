"""`extractor serve`: APScheduler holds the job's schedule, and starts each run as a child process."""

import logging
import signal
import subprocess
import sys
import time
from collections.abc import Callable
from datetime import UTC, datetime
from threading import Event, Lock

from apscheduler.schedulers.background import BackgroundScheduler
from apscheduler.triggers.base import BaseTrigger

from extractor.announce.channels import configured
from extractor.schedule.alerts import NONE_DUE
from extractor.schedule.health import OVERRUN, next_run
from extractor.settings import Settings
from extractor.store.lock import BUSY

RETRY = 2.0


class _Trigger(BaseTrigger):  # type: ignore[misc]
    def __init__(self, settings: Settings) -> None:
        self._schedule, self._zone = settings.job().schedule, settings.zone

    def get_next_fire_time(self, previous_fire_time: datetime | None, now: datetime) -> datetime:
        return datetime.fromtimestamp(self._schedule.next_after(now.timestamp(), self._zone), UTC)


class Daemon:
    """Runs and health checks are child processes, so that this one stays small and outlives whatever they do."""

    def __init__(self, settings: Settings, say: Callable[[str], None]) -> None:
        self._settings = settings
        self._longest_run = settings.timeout(settings.job()) + OVERRUN
        self._say = say
        self._stopping = Event()
        self._spawning = Lock()
        self._child: subprocess.Popen[str] | None = None
        self.runs = 0

    def serve(self) -> None:
        signals: list[int] = []
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, lambda number, _: signals.append(number))
        first = self._settings.local(next_run(self._settings, self._settings.job()))
        self._say(f"Serving. Next run: {first:%Y-%m-%d %H:%M}.")
        logging.getLogger("apscheduler").setLevel(logging.ERROR)  # It would report each firing that a run outlasts.
        scheduler, trigger = BackgroundScheduler(timezone=UTC), _Trigger(self._settings)
        job = scheduler.add_job(self._run, trigger, next_run_time=first, misfire_grace_time=None)
        scheduler.start()
        while not signals:
            time.sleep(0.5)
            # APScheduler's one long wait notices neither that a laptop slept nor that the clock was set back.
            scheduler.wakeup()
            if job.next_run_time > (due := trigger.get_next_fire_time(None, datetime.now(UTC))):
                job.modify(next_run_time=due)
        with self._spawning:
            self._stopping.set()
            if self._child:
                self._child.terminate()
        scheduler.shutdown()

    def _run(self) -> None:
        self.runs += 1
        give_up = time.monotonic() + self._longest_run
        while (output := self._command("run-once", *self._settings.as_arguments())).startswith(f"Error: {BUSY}"):
            if time.monotonic() > give_up or self._stopping.wait(RETRY):
                break
        self._say(output)
        if configured(self._settings):
            verdict = self._command("health", "--alert", *self._settings.as_arguments("state", "job"))
            self._say("" if verdict.endswith(NONE_DUE) else verdict)

    def _command(self, *arguments: str) -> str:
        with self._spawning:
            if self._stopping.is_set():
                return ""
            command = [sys.executable, "-P", "-m", "extractor", *arguments]
            try:
                self._child = child = subprocess.Popen(
                    command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
                )
            except OSError as error:
                return f"Could not start a run: {error}."
        try:
            return child.communicate(timeout=self._longest_run)[0].rstrip()
        except subprocess.TimeoutExpired:
            child.kill()  # Its worker dies with it.
            child.wait()
            return "A run did not end, and was killed."

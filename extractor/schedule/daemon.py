"""`extractor serve`: APScheduler holds the job's schedule, and starts each run as a child process."""

import json
import logging
import signal
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from threading import Event, Lock

from apscheduler.schedulers.background import BackgroundScheduler
from apscheduler.triggers.base import BaseTrigger

from extractor.announce.channels import configured
from extractor.schedule.health import OVERRUN, next_run
from extractor.settings import Settings
from extractor.store.lock import probed

LOCK_PAUSE = 0.5  # Seconds between two looks at a lock that another run holds.


class _Trigger(BaseTrigger):  # type: ignore[misc]
    """Fires on the job file's schedule."""

    def __init__(self, settings: Settings) -> None:
        self._schedule = settings.job().schedule
        self._zone = settings.zone

    def get_next_fire_time(self, previous_fire_time: datetime | None, now: datetime) -> datetime:
        return datetime.fromtimestamp(self._schedule.next_after(now.timestamp(), self._zone), UTC)


class Daemon:
    """Starts each run and health check as a child process, so that it stays small and outlives whatever they do."""

    def __init__(self, settings: Settings, say: Callable[[str], None]) -> None:
        self._settings = settings
        self._longest_run = settings.timeout(settings.job()) + OVERRUN
        self._say = say
        self._stopping = Event()
        self._spawning = Lock()
        self._child: subprocess.Popen[str] | None = None
        self.runs = 0

    def serve(self) -> None:
        """Keep the schedule until SIGTERM or SIGINT."""
        signals: list[int] = []
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, lambda number, _: signals.append(number))
        first = self._settings.local(next_run(self._settings, self._settings.job()))
        self._say(f"Serving. Next run: {first:%Y-%m-%d %H:%M}.")
        logging.getLogger("apscheduler").setLevel(logging.ERROR)  # It would report each firing that a run outlasts.
        scheduler = BackgroundScheduler(timezone=UTC)
        trigger = _Trigger(self._settings)
        job = scheduler.add_job(self._run, trigger, next_run_time=first, misfire_grace_time=None)
        scheduler.start()
        while not signals:
            time.sleep(0.5)
            # APScheduler's one long wait notices neither that a laptop slept nor that the clock was set back.
            scheduler.wakeup()
            due = trigger.get_next_fire_time(None, datetime.now(UTC))
            if job.next_run_time > due:
                job.modify(next_run_time=due)
        with self._spawning:
            self._stopping.set()
            if self._child:
                self._child.terminate()
        scheduler.shutdown()

    def _run(self) -> None:
        self.runs += 1
        self._wait_for_other_run()
        self._say(self._command("run-once", *self._settings.as_arguments()))
        if configured(self._settings):
            self._check_health()

    def _wait_for_other_run(self) -> None:
        """Let a manual run end first, so that this one is not turned away until the next is due."""
        give_up = time.monotonic() + self._longest_run
        while time.monotonic() < give_up and self._is_locked() and not self._stopping.is_set():
            self._stopping.wait(LOCK_PAUSE)

    def _is_locked(self) -> bool:
        with suppress(OSError), probed(self._settings.state) as is_running:
            return is_running
        return False  # The run will say what is wrong with the state folder.

    def _check_health(self) -> None:
        """Alert the channels if that is due, and say so."""
        printed = self._command("health", "--alert", "--json", *self._settings.as_arguments("state", "job"))
        try:
            envelope = json.loads(printed)
        except ValueError:
            self._say(printed)
            return
        if not envelope["ok"]:
            self._say(f"Error: {envelope['error']['message']} {envelope['error']['fix']}")
        elif envelope["result"]["alerts"]:
            self._say(envelope["result"]["text"])

    def _command(self, *arguments: str) -> str:
        """Run one of our commands, and return all that it printed."""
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

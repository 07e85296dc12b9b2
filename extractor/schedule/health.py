"""Health, worked out from the heartbeat's times whenever it is asked for, so that it cannot go stale."""

from datetime import datetime
from enum import IntEnum
from pathlib import Path

from msgspec import Struct

from extractor.errors import ExtractorError, explained
from extractor.schedule.heartbeat import Clocks, Heartbeat, is_stuck, last_heartbeat, now, read_heartbeat
from extractor.settings import Settings
from extractor.settings.job import Job
from extractor.settings.times import MINUTE, spoken
from extractor.store.lock import probed

BOOT_GRACE = 15 * MINUTE
OVERRUN = MINUTE
BLIND_RUNS = 2
CLOCK_DRIFT = 5 * MINUTE
MOST_REASONS = 4


class Level(IntEnum):
    OK = 0
    WARNING = 1
    CRITICAL = 2
    UNKNOWN = 3


class Health(Struct):
    level: Level
    reasons: list[str]

    @classmethod
    def unknown(cls, error: Exception) -> "Health":
        return cls(Level.UNKNOWN, [str(explained(error))])

    def __str__(self) -> str:
        more = f" And {len(self.reasons) - MOST_REASONS} more." if len(self.reasons) > MOST_REASONS else ""
        return f"{self.level.name}: {' '.join(self.reasons[:MOST_REASONS])}{more}"


NEVER_RUN = Health(Level.CRITICAL, ["It has never run. Start it with `extractor install` or `extractor run-once`."])


def check(state: Path, max_age: float | None = None) -> tuple[Health, Heartbeat | None]:
    try:
        with probed(state) as is_running:
            beat, stuck = read_heartbeat(state), not is_running and is_stuck(state)
    except (ExtractorError, OSError) as error:
        return Health.unknown(error), None
    if stuck:
        reason = f"The heartbeat cannot be written in {state}. Check its permissions and the free space on the disk."
        return Health(Level.CRITICAL, [reason]), beat
    return _assess(beat, is_running, now(), Clocks.now(), max_age), beat


def with_hooks_checked(health: Health, state: Path) -> Health:
    """Add a warning for each connected agent that no longer runs our hook. A run announces those, so no alert does."""
    from extractor.agents.hook_check import faults_of_connected  # A run imports this module, and can do without.

    reasons = [str(fault) for fault in faults_of_connected(state) if fault.stops_guards]
    if not reasons:
        return health
    if health.level == Level.OK:
        return Health(Level.WARNING, reasons)
    return Health(health.level, health.reasons + reasons)


def next_run(settings: Settings, job: Job) -> float:
    """When a run is next due. A manual run counts; one that was cut short, or is dated in the future, does not."""
    beat = last_heartbeat(settings.state)
    if beat and beat.outcome not in ("running", "stopped") and beat.started <= now():
        return job.schedule.next_after(beat.started.timestamp(), settings.zone)
    return now().timestamp()


def _assess(beat: Heartbeat | None, is_running: bool, time: datetime, clocks: Clocks, max_age: float | None) -> Health:
    if beat is None:
        return NEVER_RUN
    critical = []
    age = (time - (beat.last_success or beat.first_run)).total_seconds()
    last = f"The last success was {spoken(age)} ago." if beat.last_success else "No run has succeeded yet."
    if _time_awake(age, beat.clocks_at_success, clocks) > (2 * beat.interval_seconds if max_age is None else max_age):
        critical.append(last)
    if beat.outcome == "running":
        running_for = (time - beat.started).total_seconds()
        if not is_running or _time_awake(running_for, beat.clocks_at_start, clocks) > beat.timeout_seconds + OVERRUN:
            critical.append(f"A run started {spoken(running_for)} ago and never ended.")
    cause = f": {beat.error}" if beat.error else "."
    if beat.consecutive_failures > 1:
        critical.append(f"{beat.consecutive_failures} runs in a row failed{cause}")
    warnings = [f"The last run failed{cause}"] if beat.consecutive_failures == 1 else []
    if age < -CLOCK_DRIFT:
        warnings.append(f"The heartbeat is dated {spoken(-age)} ahead, so the clock is or was wrong. A run mends this.")
    warnings += _left_over(beat)
    level = Level.CRITICAL if critical else Level.WARNING if warnings else Level.OK
    return Health(level, critical + warnings or [last])


def _time_awake(age: float, then: Clocks, clocks: Clocks) -> float:
    """How much of `age` the job had a chance to run in."""
    if not clocks.is_same_boot(then):
        return 0 if clocks.awake < BOOT_GRACE else age - clocks.asleep
    return age - max(0, clocks.asleep - then.asleep)


def _left_over(beat: Heartbeat) -> list[str]:
    """What the last run that finished could not put right."""
    reasons = [problem.message for problem in beat.warnings if problem.code not in ("undelivered", "webhook_dead")]
    reasons += [f"An announcement is undelivered. {reason}" for reason in beat.undelivered.values()]
    blind = dict.fromkeys(source.path for source in beat.sources if source.blind_runs >= BLIND_RUNS)
    return reasons + [
        f"Logs in {path} keep growing, but no turns are recognised: has their format changed?" for path in blind
    ]

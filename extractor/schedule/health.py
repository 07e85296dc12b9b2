"""Health, worked out from the heartbeat's times whenever it is asked for, so that it cannot go stale."""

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
UNDELIVERED = ("undelivered", "webhook_dead")  # The codes of warnings that the heartbeat also holds by channel.


class Level(IntEnum):
    """How healthy the job is. The values are the exit codes of a Nagios plugin."""

    OK = 0
    WARNING = 1
    CRITICAL = 2
    UNKNOWN = 3


class Health(Struct):
    """A level with its reasons, the gravest first."""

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
    """Return the job's health, and the heartbeat that it rests on."""
    try:
        with probed(state) as is_running:
            beat = read_heartbeat(state)
            stuck = not is_running and is_stuck(state)
    except (ExtractorError, OSError) as error:
        return Health.unknown(error), None
    if stuck:
        reason = f"The heartbeat cannot be written in {state}. Check its permissions and the free space on the disk."
        return Health(Level.CRITICAL, [reason]), beat
    if beat is None:
        return NEVER_RUN, None
    return _assess(beat, is_running, max_age), beat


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
    """Return when a run is next due. A manual run counts; one that was cut short or is dated ahead does not."""
    beat = last_heartbeat(settings.state)
    if beat and beat.outcome not in ("running", "stopped") and beat.started <= now():
        return job.schedule.next_after(beat.started.timestamp(), settings.zone)
    return now().timestamp()


def _assess(beat: Heartbeat, is_running: bool, max_age: float | None) -> Health:
    age = (now() - (beat.last_success or beat.first_run)).total_seconds()
    last_success = f"The last success was {spoken(age)} ago." if beat.last_success else "No run has succeeded yet."
    cause = f": {beat.error}" if beat.error else "."
    if max_age is None:
        max_age = 2 * beat.interval_seconds

    critical = []
    if _time_awake(age, beat.clocks_at_success) > max_age:
        critical.append(last_success)
    if beat.outcome == "running":
        running_for = (now() - beat.started).total_seconds()
        if not is_running or _time_awake(running_for, beat.clocks_at_start) > beat.timeout_seconds + OVERRUN:
            critical.append(f"A run started {spoken(running_for)} ago and never ended.")
    if beat.consecutive_failures > 1:
        critical.append(f"{beat.consecutive_failures} runs in a row failed{cause}")

    warnings = []
    if beat.consecutive_failures == 1:
        warnings.append(f"The last run failed{cause}")
    if age < -CLOCK_DRIFT:
        warnings.append(f"The heartbeat is dated {spoken(-age)} ahead, so the clock is or was wrong. A run mends this.")
    warnings += _left_over(beat)

    if critical:
        return Health(Level.CRITICAL, critical + warnings)
    if warnings:
        return Health(Level.WARNING, warnings)
    return Health(Level.OK, [last_success])


def _time_awake(age: float, then: Clocks) -> float:
    """Return how much of `age` the job had a chance to run in. Sleep does not count, and nor does a fresh boot."""
    clocks = Clocks.now()
    if clocks.is_same_boot(then):
        return age - max(0, clocks.asleep - then.asleep)
    return 0 if clocks.awake < BOOT_GRACE else age - clocks.asleep


def _left_over(beat: Heartbeat) -> list[str]:
    """List what the last run that finished could not put right."""
    reasons = [problem.message for problem in beat.warnings if problem.code not in UNDELIVERED]
    reasons += [f"An announcement is undelivered. {reason}" for reason in beat.undelivered.values()]
    for path in dict.fromkeys(source.path for source in beat.sources if source.blind_runs >= BLIND_RUNS):
        reasons.append(f"Logs in {path} keep growing, but no turns are recognised: has their format changed?")
    return reasons

"""What the timers run, and when."""

import math
import os
import sys
from contextlib import suppress
from datetime import tzinfo
from pathlib import Path

from extractor.errors import UsageError
from extractor.schedule.installers.plan import ask
from extractor.schedule.installers.platforms import Platform, Timer
from extractor.schedule.installers.timetable import Timetable, timetable_of
from extractor.schedule.installers.variables import judge_given
from extractor.settings import Settings, settings_from
from extractor.settings.job import Every
from extractor.settings.times import zone_named

# -P keeps a folder named `extractor` in the home folder, where the job starts, from being imported in our place.
_MODULE = ["-P", "-m", "extractor"]
_TIME_TO_WIND_UP = 120


def timetable_for(platform: Platform, settings: Settings, variables: dict[str, str]) -> Timetable:
    schedule = settings.job().schedule
    if platform.NAMES_ZONES:
        return timetable_of(schedule, settings.zone or _shell_zone(variables))
    # An interval is as even on one clock as on another.
    return timetable_of(schedule, None if isinstance(schedule, Every) else settings.zone)


def timer_for(platform: Platform, settings: Settings, private: Path, variables: dict[str, str]) -> Timer:
    # The state is always named, so that a run that cannot read its config still knows where to record that.
    flags = settings.flags | {"state": str(settings.state)}
    if judge_given(settings, variables) == "offline":
        # Leaving the key out is not enough: the service manager's own environment may hold one.
        flags["judge"] = "offline"
    arguments = settings_from(settings.config, settings.file, flags).as_arguments()
    return Timer(
        command=[sys.executable, *_MODULE, "run-once", "--environment", str(private), *arguments],
        times=platform.times(timetable_for(platform, settings, variables)),
        time_limit=math.ceil(settings.timeout(settings.job())) + _TIME_TO_WIND_UP,
    )


def health_command(settings: Settings, private: Path) -> list[str]:
    arguments = settings_from(settings.config, settings.file, {"state": str(settings.state)}).as_arguments()
    if "job" in settings.flags:
        # A manual run without this --job leaves another interval in the heartbeat.
        arguments += ["--job", settings.config.job, "--max-age", f"{2 * settings.job().schedule.longest_gap():.0f}s"]
    return [sys.executable, *_MODULE, "health", "--alert", "--environment", str(private), *arguments]


def cannot_start(python: str) -> str:
    """Why this Python cannot start the program without the shell's variables, or nothing."""
    answer = ask([python, *_MODULE, "--version"], {"HOME": str(Path.home()), "PATH": os.defpath})
    return "" if answer.ok else answer.text


def _shell_zone(variables: dict[str, str]) -> tzinfo | None:
    # TZ may also hold a path or a POSIX rule, which a timer cannot name.
    if name := variables.get("TZ", "").removeprefix(":"):
        with suppress(UsageError):
            return zone_named(name)
    return None

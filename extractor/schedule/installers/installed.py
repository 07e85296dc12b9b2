"""The timer that is installed now, read back from the service manager's files. The manager itself is not asked."""

import os
import sys
import time
from pathlib import Path
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from extractor.errors import ExtractorError
from extractor.schedule.installers import launchd, systemd
from extractor.schedule.installers.steps import Platform, Timer
from extractor.schedule.installers.timetable import timetable_for
from extractor.settings import URL_VARIABLES, Settings, secrets_among, settings_from
from extractor.settings.variables import as_the_timer, read_variables
from extractor.transcript.redaction import always_redact

PLATFORMS: dict[str, Platform] = {systemd.NAME: systemd, launchd.NAME: launchd}
_FLAG_TYPES = {"job": str, "timezone": str, "notes": str, "model": str, "timeout": float}


class Scheduled(Struct):
    """The job as the timer runs it: with the flags and variables that `install` was given."""

    settings: Settings  # What this shell and these flags leave open is as the timer has it.
    judge: str
    variables: dict[str, str]
    next_firing: float | None  # None unless the timer follows today's schedule.


def is_installed() -> bool:
    """Tell whether any of a timer's files are there."""
    return any(map(has_files, PLATFORMS.values()))


def has_files(platform: Platform) -> bool:
    return any(path.exists() for path in platform.files())


def platform_in_use() -> Platform:
    """Return the service manager that has our files, or else this system's own."""
    native = PLATFORMS["launchd" if sys.platform == "darwin" else "systemd"]
    return next(filter(has_files, [native, *PLATFORMS.values()]), native)


def installed_timer(platform: Platform) -> Timer | None:
    """Return the timer, or None if it is missing or no longer as `install` wrote it."""
    try:
        timer = platform.read()
    except (OSError, ValueError, LookupError):
        return None
    return timer if timer.flag("environment") else None


def variables_in(path: Path) -> dict[str, str] | None:
    """Return the variables of a private file, or None if it is missing or damaged."""
    try:
        return read_variables(path)
    except ExtractorError:
        return None


def scheduled_job(settings: Settings) -> Scheduled | None:
    """Return the timer's job, or None unless a timer is installed that works on this state folder."""
    platform = platform_in_use()
    timer = installed_timer(platform)
    if not timer or not keeps_state_of(timer, settings):
        return None
    variables = variables_in(timer.private_file) or {}
    settings = with_flags_of(timer, settings)
    announce = settings.config.announce
    urls = {key: getattr(announce, key) or variables.get(name, "") for key, name in URL_VARIABLES.items()}
    settings = settings.with_values(announce=replace(announce, **urls), state=str(settings.state))
    always_redact([*settings.secrets, *secrets_among(variables)])
    with as_the_timer(variables):
        judge = settings.with_values(judge=timer.flag("judge") or settings.config.judge).judge
    return Scheduled(settings, judge, variables, _next_firing(platform, timer, settings, variables))


def _next_firing(platform: Platform, timer: Timer, settings: Settings, variables: dict[str, str]) -> float | None:
    try:
        timetable = timetable_for(settings, variables, names_zones=platform.NAMES_ZONES)
        if platform.times(timetable) == timer.times:
            return timetable.next_after(time.time())
    except ExtractorError:
        pass  # `doctor` says what is wrong with the schedule.
    return None


def keeps_state_of(timer: Timer, settings: Settings) -> bool:
    return os.path.realpath(timer.flag("state")) == os.path.realpath(settings.state)


def with_flags_of(timer: Timer, settings: Settings) -> Settings:
    """Add the flags that were given to `install`. They still hold for the timer, though nobody repeats them."""
    flags: dict[str, Any] = {name: _FLAG_TYPES[name](value) for name, value in timer.flags if name in _FLAG_TYPES}
    logs = [value for name, value in timer.flags if name == "logs"]
    if logs:
        flags["logs"] = logs
    return settings_from(settings.config, settings.file, flags | settings.flags)

"""The job as the installed timer runs it: with the flags and variables that `install` was given."""

import os
import time
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from extractor.errors import ExtractorError
from extractor.schedule.installers.installed import installed_timer, platform_in_use, private_path
from extractor.schedule.installers.job import timetable_for
from extractor.schedule.installers.platforms import Timer
from extractor.schedule.installers.variables import judge_given, read_variables
from extractor.settings import URL_VARIABLES, Settings, secrets_among, settings_from
from extractor.transcript.redaction import always_redact


class Scheduled(Struct):
    settings: Settings  # What this shell and these flags leave open is as the timer has it.
    judge: str
    variables: dict[str, str]
    next_firing: float | None  # None unless the timer follows today's schedule.

    @property
    def uses_claude(self) -> bool:
        """Whether a model judges, under the name that earlier releases gave it."""
        return self.judge != "offline"


def scheduled_job(settings: Settings) -> Scheduled | None:
    """None unless a timer is installed that works on this state folder. The service manager is not asked."""
    platform = platform_in_use()
    timer = installed_timer(platform)
    if not timer or not keeps_state_of(timer, settings):
        return None
    variables = read_variables(private_path(timer)) or {}
    settings = with_flags_of(timer, settings)
    urls = {
        key: getattr(settings.config.announce, key) or variables.get(name, "") for key, name in URL_VARIABLES.items()
    }
    settings.config.announce = replace(settings.config.announce, **urls)
    always_redact([*settings.secrets, *secrets_among(variables)])
    config = replace(settings.config, judge=timer.flag("judge") or settings.config.judge)
    judge = judge_given(replace(settings, config=config), variables)
    try:
        timetable = timetable_for(platform, settings, variables)
        firing = timetable.next_after(time.time()) if platform.times(timetable) == timer.times else None
    except ExtractorError:
        firing = None
    return Scheduled(settings, judge, variables, firing)


def keeps_state_of(timer: Timer, settings: Settings) -> bool:
    return os.path.realpath(timer.flag("state")) == os.path.realpath(settings.state)


def with_flags_of(timer: Timer, settings: Settings) -> Settings:
    """Flags given to `install` still hold for the timer, though nobody repeats them to `doctor`."""
    readers = {"job": str, "timezone": str, "notes": str, "model": str, "timeout": float}
    flags: dict[str, Any] = {name: readers[name](value) for name, value in timer.flags if name in readers}
    if logs := [value for name, value in timer.flags if name == "logs"]:
        flags["logs"] = logs
    return settings_from(settings.config, settings.file, flags | settings.flags)

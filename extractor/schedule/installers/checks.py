"""Whether the installed timer will do what today's settings ask for."""

import os
import time
from collections.abc import Iterator
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from extractor.errors import ExtractorError
from extractor.schedule.installers.install import (
    FOR_SOURCES,
    cannot_start,
    from_shell,
    installed_timer,
    is_installed,
    judge_given,
    platform_in_use,
    private_path,
    read_variables,
    timetable_for,
)
from extractor.schedule.installers.steps import Platform, Timer
from extractor.settings import URL_VARIABLES, Settings, secrets_among, settings_from
from extractor.settings.config import Config, read_config
from extractor.transcript.redaction import always_redact

# The job as the installed timer runs it: with the flags and variables that `install` was given.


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


_AGAIN = "Run `extractor install` again, with any flags that you gave it before."


def timer_problems(settings: Settings) -> list[ExtractorError]:
    """Empty when all is well. With no timer at all, the one problem has the code `no-timer`."""
    if not is_installed():
        fix = "Run `extractor install`, unless `extractor serve` or cron runs the job."
        return [ExtractorError("no-timer", "No timer is installed.", fix)]
    platform = platform_in_use()
    timer = installed_timer(platform)
    if not timer or not all(path.exists() for path in platform.files()):
        return [_problem(f"Some of the timer's files in {platform.files()[0].parent} are missing or damaged.")]
    problems = list(_will_not_run(platform, timer))
    try:
        problems.extend(_out_of_date(platform, timer, settings))
    except ExtractorError as error:
        problems.append(error)
    return problems


def _problem(message: str, fix: str = _AGAIN) -> ExtractorError:
    return ExtractorError("timer", message, fix)


def _will_not_run(platform: Platform, timer: Timer) -> Iterator[ExtractorError]:
    if reason := platform.out_of_reach():
        yield _problem(reason, "Check from a login of your own, or run the job with `extractor serve` or cron.")
    elif names := platform.switched_off():
        yield _problem(f"Not enabled or not loaded: {', '.join(names)}.")
    if reason := cannot_start(timer.command[0]):
        yield _problem(f"The timer's Python is gone, or no longer has lesson-extractor ({reason}).")


def _out_of_date(platform: Platform, timer: Timer, settings: Settings) -> Iterator[ExtractorError]:
    variables = read_variables(private_path(timer))
    if variables is None:
        yield _problem(f"The timer's private file, {private_path(timer)}, is missing or damaged.")
        return
    if private_path(timer).stat().st_mode & 0o077:
        yield _problem(f"Other users may read the timer's private file, {private_path(timer)}.")
    config = timer.flag("config") or str(private_path(timer).with_name("config.toml"))
    if os.path.realpath(config) != os.path.realpath(settings.file):
        yield _problem(f"The timer uses the config {config}, not {settings.file}.", "Name the same --config for both.")
        return
    if timer.flag("config") and not settings.file.exists():
        yield _problem(f"The timer's config, {config}, is gone.")
    if not keeps_state_of(timer, settings):
        yield _problem(f"The timer keeps its state in {timer.flag('state')}, not in {settings.state}.")
    scheduled = with_flags_of(timer, settings)
    if platform.times(timetable_for(platform, scheduled, variables)) != timer.times:
        yield _problem("The timer's schedule is not the one in the job file.")
    if scheduled.timeout(scheduled.job()) >= timer.time_limit:
        yield _problem(f"The timer ends a run after {timer.time_limit:.0f} s, before the run's own timeout.")
    if moved := [name for name, value in from_shell(FOR_SOURCES, {}).items() if value != variables.get(name)]:
        yield _problem(f"The timer may read other logs than a manual run: it lacks this shell's {', '.join(moved)}.")
    yield from _other_urls(variables, settings)


def _other_urls(variables: dict[str, str], settings: Settings) -> Iterator[ExtractorError]:
    configured = read_config(settings.file) if settings.file.exists() else Config()
    for key, name in URL_VARIABLES.items():
        today = getattr(settings.config.announce, key)
        # A shell that has no address says nothing against the timer's.
        if today and today != (variables.get(name) or getattr(configured.announce, key).strip()):
            fix = _AGAIN if os.environ.get(name) else f"Run `{name}= extractor install`, so that the config counts."
            yield _problem(f"The timer's {name} is not the one that a manual run uses.", fix)

"""Whether the installed timer will run, and do what today's settings ask for."""

import os
from collections.abc import Iterator

from extractor.errors import ExtractorError
from extractor.homes import is_usual_folder
from extractor.schedule.installers.install import timer_for, why_cannot_start
from extractor.schedule.installers.installed import (
    installed_timer,
    keeps_state_of,
    platform_in_use,
    variables_in,
    with_flags_of,
)
from extractor.schedule.installers.steps import Platform, Timer
from extractor.schedule.installers.variables import FOR_SOURCES, from_shell
from extractor.settings import URL_VARIABLES, Settings, variable
from extractor.settings.config import Config, read_config

_AGAIN = "Run `extractor install` again, with any flags that you gave it before."


def timer_problems(settings: Settings) -> list[ExtractorError]:
    """List what is wrong with the timer, of which at least one file is there."""
    platform = platform_in_use()
    timer = installed_timer(platform)
    if not timer or not all(path.exists() for path in platform.files()):
        return [_problem(f"Some of the timer's files in {platform.files()[0].parent} are missing or damaged.")]
    problems = list(_why_it_will_not_run(platform, timer))
    try:
        problems.extend(_why_out_of_date(platform, timer, settings))
    except ExtractorError as error:
        problems.append(error)
    return problems


def _problem(message: str, fix: str = _AGAIN) -> ExtractorError:
    return ExtractorError("timer", message, fix)


def _why_it_will_not_run(platform: Platform, timer: Timer) -> Iterator[ExtractorError]:
    unreachable = platform.out_of_reach()
    switched_off = [] if unreachable else platform.switched_off()
    broken = why_cannot_start(timer.command[0])
    if unreachable:
        yield _problem(unreachable, "Check from a login of your own, or run the job with `extractor serve` or cron.")
    if switched_off:
        yield _problem(f"Not enabled or not loaded: {', '.join(switched_off)}.")
    if broken:
        yield _problem(f"The timer's Python is gone, or no longer has lesson-extractor ({broken}).")


def _why_out_of_date(platform: Platform, timer: Timer, settings: Settings) -> Iterator[ExtractorError]:
    variables = variables_in(timer.private_file)
    if variables is None:
        yield _problem(f"The timer's private file, {timer.private_file}, is missing or damaged.")
        return
    if timer.private_file.stat().st_mode & 0o077:
        yield _problem(f"Other users may read the timer's private file, {timer.private_file}.")
    config = timer.flag("config") or str(timer.private_file.with_name("config.toml"))
    if os.path.realpath(config) != os.path.realpath(settings.file):
        yield _problem(f"The timer uses the config {config}, not {settings.file}.", "Name the same --config for both.")
        return
    differences = list(_differences(platform, timer, settings, variables))
    if differences:
        yield _problem(f"The timer is not what `extractor install` would write now: {'; '.join(differences)}.")
    yield from _overruled_urls(variables, settings)


def _differences(platform: Platform, timer: Timer, settings: Settings, variables: dict[str, str]) -> Iterator[str]:
    """Compare the timer with the one that `install` would write now, given the same flags."""
    wanted = timer_for(platform, with_flags_of(timer, settings), timer.private_file, variables, offline=False)
    if timer.flag("config") and not wanted.flag("config"):
        yield f"its config, {timer.flag('config')}, is gone"
    if not keeps_state_of(timer, settings):
        yield f"it keeps its state in {timer.flag('state')}, not in {settings.state}"
    if timer.times != wanted.times:
        yield "its schedule is not the one in the job file"
    if timer.time_limit < wanted.time_limit:
        yield f"it ends a run after {timer.time_limit:.0f} s, which may be before the run's own timeout"
    for name, value in from_shell((*FOR_SOURCES, *URL_VARIABLES.values()), {}).items():
        changes_nothing = name not in variables and is_usual_folder(name, value)
        if value != variables.get(name) and not changes_nothing:
            yield f"it lacks this shell's {name}"


def _overruled_urls(variables: dict[str, str], settings: Settings) -> Iterator[ExtractorError]:
    """Yield a problem for each URL of the config that an older variable of the timer overrules."""
    config = read_config(settings.file) if settings.file.exists() else Config()
    for key, name in URL_VARIABLES.items():
        configured = getattr(config.announce, key).strip()
        if configured and not variable(name) and variables.get(name, configured) != configured:
            fix = f"Run `{name}= extractor install`, so that the config counts."
            yield _problem(f"The timer's {name} is not the one that a manual run uses.", fix)

"""The plans for `install` and `uninstall`. Making one changes nothing, so whatever is refused is refused in time."""

import os
import re
import shlex
import sys
from pathlib import Path

from msgspec import Struct

from extractor.errors import ExtractorError, UsageError
from extractor.schedule.installers.installed import has_files, installed_timer, private_path
from extractor.schedule.installers.job import cannot_start, health_command, timer_for
from extractor.schedule.installers.plan import Remove, Step
from extractor.schedule.installers.platforms import Platform, Timer
from extractor.schedule.installers.variables import FILE_NAME, private_file, read_variables
from extractor.settings import Settings

_UNWRITABLE = re.compile(r"[\x00-\x1f\x7f\ud800-\udfff]")


class Plan(Struct):
    steps: list[Step]
    notices: list[str]

    def carry_out(self) -> None:
        for step in self.steps:
            step.carry_out()


def private_files(platform: Platform, settings: Settings) -> list[Path]:
    """The ones that an earlier install left: the one that its timer names, then one beside today's config."""
    timer = installed_timer(platform)
    paths = [*([private_path(timer)] if timer else []), settings.file.with_name(FILE_NAME)]
    # A unit that was edited may name a file that is not ours.
    return [path for path in dict.fromkeys(paths) if path.name == FILE_NAME and path.exists()]


def earlier_variables(platform: Platform, settings: Settings) -> dict[str, str]:
    paths = private_files(platform, settings)
    return (read_variables(paths[0]) or {}) if paths else {}


def plan_install(platform: Platform, settings: Settings, variables: dict[str, str]) -> Plan:
    private = settings.file.with_name(FILE_NAME)
    timer = timer_for(platform, settings, private, variables)
    # Headers come one to a line.
    values = {name: text.replace("\n", " ") if name.endswith("_HEADERS") else text for name, text in variables.items()}
    _refuse_unwritable({repr(word): word for word in timer.command} | values)
    earlier = private_files(platform, settings)
    steps = [
        private_file(private, variables),
        *platform.installing(timer, health_command(settings, private)),
        *(Remove(path) for path in earlier if path.resolve() != private.resolve()),
    ]
    notices = [f"{path} was damaged, so nothing in it is kept." for path in earlier if read_variables(path) is None]
    if dropped := _dropped_flags(installed_timer(platform), timer):
        notices.append(f"The job no longer gets these flags of the earlier install: {shlex.join(dropped)}")
    return Plan(steps, notices)


def plan_uninstall(platform: Platform, settings: Settings) -> Plan:
    steps = [*map(Remove, private_files(platform, settings)), *(platform.uninstalling() if has_files(platform) else [])]
    return Plan([step for step in steps if not isinstance(step, Remove) or os.path.lexists(step.path)], [])


def require_usable(platform: Platform) -> None:
    if reason := platform.out_of_reach():
        fix = (
            "Keep `extractor serve` running instead, or call `extractor run-once` from plain cron (docs/scheduling.md)."
        )
        raise ExtractorError("timer", reason, fix)
    if reason := cannot_start(sys.executable):
        fix = "Install lesson-extractor into a Python with pip or pipx, and run `extractor install` from there."
        raise ExtractorError("timer", f"The job could not start outside this shell ({reason}).", fix)


def _refuse_unwritable(values: dict[str, str]) -> None:
    """Keyed by what an error may call each, since a variable's value may be a secret."""
    for name, value in values.items():
        if _UNWRITABLE.search(value):
            message = f"{name} holds a control character, or bytes that are not UTF-8."
            raise UsageError("usage", message, "A timer's files cannot hold that. Rename or change it.")


def _dropped_flags(earlier: Timer | None, timer: Timer) -> list[str]:
    lost = [flag for flag in (earlier.flags if earlier else []) if flag not in timer.flags]
    return [word for name, value in lost if name not in ("environment", "judge") for word in (f"--{name}", value)]

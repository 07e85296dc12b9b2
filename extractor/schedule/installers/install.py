"""The plans for `install` and `uninstall`. Making one changes nothing, so whatever is refused is refused in time."""

import math
import os
import re
import shlex
import sys
from pathlib import Path

from msgspec import Struct

from extractor.errors import ExtractorError, UsageError
from extractor.schedule.installers.installed import has_files, installed_timer, variables_in
from extractor.schedule.installers.steps import Platform, Remove, Step, Timer, run_briefly
from extractor.schedule.installers.timetable import timetable_for
from extractor.schedule.installers.variables import FILE_NAME, private_file
from extractor.settings import Settings, settings_from

# -P keeps a folder named `extractor` in the home folder, where the job starts, from being imported in our place.
_MODULE = ["-P", "-m", "extractor"]
_TIME_TO_WIND_UP = 120
_UNWRITABLE = re.compile(r"[\x00-\x1f\x7f\ud800-\udfff]")


class InstallPlan(Struct):
    """What `install` or `uninstall` will do, and what the user should know of it."""

    steps: list[Step]
    notices: list[str]

    def carry_out(self) -> None:
        for step in self.steps:
            step.carry_out()


def plan_install(platform: Platform, settings: Settings, variables: dict[str, str], *, offline: bool) -> InstallPlan:
    """Plan the timers and their private file, in place of any that are there."""
    private = settings.file.with_name(FILE_NAME)
    timer = timer_for(platform, settings, private, variables, offline=offline)
    for word in timer.command:
        _refuse_unwritable(repr(word), word)
    for name, value in variables.items():
        # Headers come one to a line.
        _refuse_unwritable(name, value.replace("\n", " ") if name.endswith("_HEADERS") else value)

    steps = [private_file(private, variables), *platform.installing(timer, _health_command(settings, private))]
    notices = []
    for path in _private_files(platform, settings):
        if path.resolve() != private.resolve():
            steps.append(Remove(path))
        if variables_in(path) is None:
            notices.append(f"{path} was damaged, so nothing in it is kept.")
    dropped = _dropped_flags(installed_timer(platform), timer)
    if dropped:
        notices.append(f"The job no longer gets these flags of the earlier install: {shlex.join(dropped)}")
    return InstallPlan(steps, notices)


def plan_uninstall(platform: Platform, settings: Settings) -> InstallPlan:
    """Plan the removal of whatever is left of the timers and their private file."""
    steps: list[Step] = [Remove(path) for path in _private_files(platform, settings)]
    if has_files(platform):
        steps += platform.uninstalling()
    return InstallPlan([step for step in steps if not isinstance(step, Remove) or os.path.lexists(step.path)], [])


def timer_for(
    platform: Platform, settings: Settings, private: Path, variables: dict[str, str], *, offline: bool
) -> Timer:
    """Return the timer that these settings ask for."""
    # The state is always named, so that a run that cannot read its config still knows where to record that.
    flags = settings.flags | {"state": str(settings.state)}
    if offline:
        # Leaving the key out is not enough: the service manager's own environment may hold one.
        flags["judge"] = "offline"
    arguments = settings_from(settings.config, settings.file, flags).as_arguments()
    return Timer(
        command=[sys.executable, *_MODULE, "run-once", "--environment", str(private), *arguments],
        times=platform.times(timetable_for(settings, variables, names_zones=platform.NAMES_ZONES)),
        time_limit=math.ceil(settings.timeout(settings.job())) + _TIME_TO_WIND_UP,
    )


def _health_command(settings: Settings, private: Path) -> list[str]:
    arguments = settings_from(settings.config, settings.file, {"state": str(settings.state)}).as_arguments()
    if "job" in settings.flags:
        # A manual run without this --job leaves another interval in the heartbeat.
        arguments += ["--job", settings.config.job, "--max-age", f"{2 * settings.job().schedule.longest_gap():.0f}s"]
    return [sys.executable, *_MODULE, "health", "--alert", "--environment", str(private), *arguments]


def earlier_variables(platform: Platform, settings: Settings) -> dict[str, str]:
    """Return the variables that an earlier install gave the timer."""
    paths = _private_files(platform, settings)
    if not paths:
        return {}
    return variables_in(paths[0]) or {}


def _private_files(platform: Platform, settings: Settings) -> list[Path]:
    """List those that an earlier install left: the one that its timer names, then one beside today's config."""
    paths = [settings.file.with_name(FILE_NAME)]
    timer = installed_timer(platform)
    if timer:
        paths.insert(0, timer.private_file)
    # A unit that was edited may name a file that is not ours.
    return [path for path in dict.fromkeys(paths) if path.name == FILE_NAME and path.exists()]


def require_usable(platform: Platform) -> None:
    """Raise ExtractorError if there is no service manager, or if it could not start the job."""
    reason = platform.out_of_reach()
    if reason:
        fix = (
            "Keep `extractor serve` running instead, or call `extractor run-once` from plain cron (docs/scheduling.md)."
        )
        raise ExtractorError("timer", reason, fix)
    reason = why_cannot_start(sys.executable)
    if reason:
        fix = "Install lesson-extractor into a Python with pip or pipx, and run `extractor install` from there."
        raise ExtractorError("timer", f"The job could not start outside this shell ({reason}).", fix)


def why_cannot_start(python: str) -> str:
    """Say why this Python cannot start the program without the shell's variables, or nothing."""
    result = run_briefly([python, *_MODULE, "--version"], {"HOME": str(Path.home()), "PATH": os.defpath})
    return "" if result.ok else result.text


def _refuse_unwritable(name: str, value: str) -> None:
    """Raise UsageError for a value that no unit can hold. It goes by `name`, since the value may be a secret."""
    if _UNWRITABLE.search(value):
        message = f"{name} holds a control character, or bytes that are not UTF-8."
        raise UsageError("usage", message, "A timer's files cannot hold that. Rename or change it.")


def _dropped_flags(earlier: Timer | None, timer: Timer) -> list[str]:
    """List the user's flags that the earlier timer has and the new one lacks."""
    if not earlier:
        return []
    dropped = []
    for name, value in earlier.flags:
        if (name, value) not in timer.flags and name not in ("environment", "judge"):
            dropped += [f"--{name}", value]
    return dropped

"""A systemd user timer for the job, and one for the health check. `steps.Platform` explains the functions."""

import os
import re
import shlex
from pathlib import Path

from extractor.bundled import bundled
from extractor.errors import ExtractorError
from extractor.schedule.installers.steps import Remove, Run, Step, Timer, Write, run_briefly
from extractor.schedule.installers.timetable import ALWAYS, Pattern, Timetable

NAME = "systemd"
NAMES_ZONES = True

_JOB = "lesson-extractor.service"
_HEALTH = "lesson-extractor-health.service"
_JOB_TIMER = "lesson-extractor.timer"
_HEALTH_TIMER = "lesson-extractor-health.timer"
_SERVICES = (_JOB, _HEALTH)
_TIMERS = (_JOB_TIMER, _HEALTH_TIMER)
_WEEKDAYS = ["Sun", "Mon", "Tue", "Wed", "Thu", "Fri", "Sat"]
_THROUGH_SHELL = ["/bin/sh", "-c", 'exec "$0" "$@"']


def files() -> list[Path]:
    return [_folder() / name for name in (*_SERVICES, *_TIMERS)]


def times(timetable: Timetable) -> list[str]:
    return [f"{_calendar(pattern)} {timetable.zone or ''}".strip() for pattern in timetable.patterns()]


def installing(timer: Timer, health: list[str]) -> list[Step]:
    return [
        _filled(_JOB, ExecStart=[_command_line(timer.command)], TimeoutStartSec=[f"{timer.time_limit:.0f}"]),
        _filled(_HEALTH, ExecStart=[_command_line(health)]),
        _filled(_JOB_TIMER, OnCalendar=[str(time) for time in timer.times]),
        _filled(_HEALTH_TIMER),
        Run(_systemctl("daemon-reload")),
        # By path, so that a manager with an XDG_CONFIG_HOME of its own links to them.
        Run(_systemctl("enable", *map(str, files()))),
        Run(_systemctl("start", "--no-block", _JOB)),
        Run(_systemctl("restart", *_TIMERS)),
    ]


def uninstalling() -> list[Step]:
    links = [_folder() / "timers.target.wants" / name for name in _TIMERS]
    # systemctl fails on a unit that is missing or was never loaded, and half an install must be removable too.
    present = [path.name for path in files() if path.exists()]
    return [
        Run(_systemctl("stop", *reversed(present)), may_fail=True),
        Run(_systemctl("clean", "--what=state", _JOB_TIMER), may_fail=True),
        Run(_systemctl("reset-failed", *_SERVICES), may_fail=True),
        Run(_systemctl("disable", *present), may_fail=True),
        *map(Remove, links + files()),
        Run(_systemctl("daemon-reload")),
    ]


def read() -> Timer:
    command = [re.sub(r"([%$])\1", r"\1", word) for word in shlex.split(_values(_JOB, "ExecStart")[0])]
    if command[0] == _THROUGH_SHELL[0]:
        del command[: len(_THROUGH_SHELL)]
    return Timer(command, _values(_JOB_TIMER, "OnCalendar"), float(_values(_JOB, "TimeoutStartSec")[0]))


def out_of_reach() -> str:
    result = run_briefly(_systemctl("show", "--property=Version"))
    return "" if result.ok else f"There is no systemd user session here ({result.text})."


def switched_off() -> list[str]:
    return [name for name in _TIMERS if not _is_switched_on(name)]


def advice(*, dry_run: bool) -> list[ExtractorError]:
    if not dry_run and _is_lingering():
        return []
    message = "Without lingering, the timers run only while you are logged in."
    return [ExtractorError("timer", message, "On a server, run `loginctl enable-linger`.")]


def _is_switched_on(name: str) -> bool:
    return all(run_briefly(_systemctl(verb, name)).ok for verb in ("is-enabled", "is-active"))


def _is_lingering() -> bool:
    return run_briefly(["loginctl", "show-user", str(os.getuid()), "--property=Linger"]).text == "Linger=yes"


def _folder() -> Path:
    # Not the shell's XDG_CONFIG_HOME: the manager starts before any shell, and seldom shares it.
    return Path.home() / ".config/systemd/user"


def _systemctl(*arguments: str) -> list[str]:
    return ["systemctl", "--user", *arguments]


def _filled(name: str, **values: list[str]) -> Write:
    """Return the step that writes the shipped unit, with the lines of these keys replaced."""
    lines = []
    for line in bundled(f"deploy/systemd/{name}").read_text(encoding="utf-8").splitlines():
        key = line.partition("=")[0]
        if key in values:
            lines += [f"{key}={value}" for value in values[key]]
        else:
            lines.append(line)
    return Write(_folder() / name, "\n".join(lines) + "\n")


def _values(name: str, key: str) -> list[str]:
    return re.findall(f"^{key}=(.*)", (_folder() / name).read_text(encoding="utf-8"), re.MULTILINE)


def _command_line(command: list[str]) -> str:
    # systemd takes these characters in an argument, but however they are escaped, not in the program's own path.
    awkward = re.search(r"""["'\\$]""", command[0])
    return " ".join(map(_quoted, _THROUGH_SHELL + command if awkward else command))


def _quoted(word: str) -> str:
    """Quote an argument so that systemd expands nothing in it."""
    if re.fullmatch(r"[\w/.-]+", word, re.ASCII):
        return word
    return '"' + re.sub(r"[%$\\]", r"\g<0>\g<0>", word).replace('"', r"\"") + '"'


def _calendar(pattern: Pattern) -> str:
    """Write a pattern as a value of OnCalendar."""
    weekdays = ",".join(_WEEKDAYS[day] for day in pattern.get("Weekday", []))
    month, day, hour, minute = (_field(pattern, name) for name in ("Month", "Day", "Hour", "Minute"))
    return f"{weekdays} *-{month}-{day} {hour}:{minute}:00"


def _field(pattern: Pattern, name: str) -> str:
    """Write one field as a star, a start with a step, or a list."""
    values = pattern.get(name)
    if not values:
        return "*"
    if len(values) > 2:
        step = values[1] - values[0]
        if values == list(range(values[0], ALWAYS[name].stop, step)):
            return f"{values[0]:02}/{step}"
    return ",".join(f"{value:02}" for value in values)

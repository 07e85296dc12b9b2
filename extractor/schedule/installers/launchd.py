"""A launchd agent for the job, and one for the health check. `steps.Platform` explains the functions."""

import math
import os
import plistlib
import sys
import time
from datetime import datetime, tzinfo
from itertools import product
from pathlib import Path
from xml.parsers.expat import ExpatError

import msgspec

from extractor.bundled import bundled
from extractor.errors import ExtractorError
from extractor.schedule.installers.steps import Remove, Run, Step, Timer, Write, run_briefly
from extractor.schedule.installers.timetable import Pattern, Timetable, inexpressible
from extractor.settings.times import DAY

NAME = "launchd"
NAMES_ZONES = False

_JOB = "local.lesson-extractor"
_HEALTH = "local.lesson-extractor.health"
_LABELS = (_JOB, _HEALTH)
_MOST_ENTRIES = 1000


class _Agent(msgspec.Struct, rename="pascal"):
    """The keys of a plist that are read back."""

    program_arguments: list[str]
    start_calendar_interval: list[dict[str, int]]


def files() -> list[Path]:
    return [_plist(label) for label in _LABELS]


def times(timetable: Timetable) -> list[dict[str, int]]:
    if timetable.zone and not _keeps_local_time(timetable.zone):
        raise inexpressible(f"launchd follows this machine's clock, which is not on {timetable.zone} time")
    return [entry for pattern in timetable.patterns() for entry in _entries(pattern)]


def installing(timer: Timer, health: list[str]) -> list[Step]:
    steps: list[Step] = [
        _filled(_JOB, ProgramArguments=timer.command, StartCalendarInterval=timer.times),
        _filled(_HEALTH, ProgramArguments=health),
    ]
    for label in _LABELS:
        steps += [
            _boot_out(label),
            Run(["launchctl", "enable", f"{_domain()}/{label}"]),
            # It fails for as long as the earlier agent is still unloading.
            Run(["launchctl", "bootstrap", _domain(), str(_plist(label))], tries=20),
        ]
    return steps


def uninstalling() -> list[Step]:
    return [*map(_boot_out, _LABELS), *map(Remove, files())]


def read() -> Timer:
    try:
        agent = msgspec.convert(plistlib.loads(_plist(_JOB).read_bytes()), _Agent)
    except (ExpatError, msgspec.ValidationError) as error:
        raise ValueError(error) from error
    return Timer(agent.program_arguments, agent.start_calendar_interval, time_limit=math.inf)


def out_of_reach() -> str:
    result = run_briefly(["launchctl", "print", _domain()])
    return "" if result.ok else f"There is no launchd desktop session here ({result.text})."


def switched_off() -> list[str]:
    return [label for label in _LABELS if not run_briefly(["launchctl", "print", f"{_domain()}/{label}"]).ok]


def advice(*, dry_run: bool) -> list[ExtractorError]:
    message = "macOS keeps background jobs out of Documents, Desktop, Downloads, iCloud Drive and external disks."
    fix = (
        f"If your notes or logs are there, give {Path(sys.executable).resolve()} Full Disk Access in System Settings, "
        "under Privacy & Security."
    )
    return [ExtractorError("timer", message, fix)]


def _domain() -> str:
    return f"gui/{os.getuid()}"


def _plist(label: str) -> Path:
    return Path.home() / f"Library/LaunchAgents/{label}.plist"


def _boot_out(label: str) -> Run:
    return Run(["launchctl", "bootout", f"{_domain()}/{label}"], may_fail=True)


def _filled(label: str, **values: object) -> Write:
    """Return the step that writes the shipped agent, with these keys replaced."""
    agent = plistlib.loads(bundled(f"deploy/launchd/{label}.plist").read_bytes())
    agent.update(values, StandardErrorPath=str(Path.home() / f"Library/Logs/{label}.log"))
    return Write(_plist(label), plistlib.dumps(agent, sort_keys=False).decode())


def _keeps_local_time(zone: tzinfo) -> bool:
    """Tell whether the zone agrees with the machine's for a whole year. Two that agree today may part in summer."""
    moments = (datetime.fromtimestamp(time.time() + day * DAY, zone) for day in range(366))
    return all(moment.utcoffset() == moment.astimezone().utcoffset() for moment in moments)


def _entries(fields: Pattern) -> list[dict[str, int]]:
    """List every combination, since launchd has no lists or steps. A key that is left out matches anything."""
    if "Day" in fields and "Weekday" in fields:
        raise inexpressible("launchd cannot require both a day of the month and a weekday")
    count = math.prod(map(len, fields.values()))
    if count > _MOST_ENTRIES:
        raise inexpressible(f"it would take {count:,} launchd entries, and the limit is {_MOST_ENTRIES:,}")
    return [dict(zip(fields, values, strict=True)) for values in product(*fields.values())]

"""The plans for `install` and `uninstall`. Making one changes nothing, so whatever is refused is refused in time."""

import json
import math
import os
import re
import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import tzinfo
from pathlib import Path

import msgspec
from msgspec import Struct

from extractor.errors import ExtractorError, UsageError
from extractor.models.backend import Backend
from extractor.models.backends import chosen_backend
from extractor.schedule.installers import launchd, systemd
from extractor.schedule.installers.steps import Platform, Remove, Step, Timer, Timetable, Write, ask, timetable_of
from extractor.settings import URL_VARIABLES, Settings, auto_judge, settings_from
from extractor.settings.job import Every
from extractor.settings.times import zone_named
from extractor.transcript.redaction import MASK

# What is installed now, read back from the service manager's files.

PLATFORMS: dict[str, Platform] = {systemd.NAME: systemd, launchd.NAME: launchd}


def is_installed() -> bool:
    """Whether a timer's files are there. The service manager is not asked."""
    return any(map(has_files, PLATFORMS.values()))


def has_files(platform: Platform) -> bool:
    return any(path.exists() for path in platform.files())


def platform_in_use() -> Platform:
    """The one that has our files, else this system's own."""
    native = PLATFORMS["launchd" if sys.platform == "darwin" else "systemd"]
    return next(filter(has_files, [native, *PLATFORMS.values()]), native)


def installed_timer(platform: Platform) -> Timer | None:
    """None if it is missing, or no longer as `install` wrote it."""
    try:
        timer = platform.read()
    except (OSError, ValueError, LookupError):
        return None
    return timer if timer.flag("environment") else None


def private_path(timer: Timer) -> Path:
    return Path(timer.flag("environment"))


# The private file. A service manager starts the job without the shell's variables, so it gets them from here.

FILE_NAME = "lesson-extractor.env.json"

FOR_SOURCES = (
    *("OPENCLAW_HOME", "OPENCLAW_STATE_DIR", "OPENCLAW_PROFILE", "OPENCLAW_CONFIG_PATH", "OPENCLAW_WORKSPACE_DIR"),
    *("CLAWDBOT_STATE_DIR", "CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME", "HERMES_HOME", "OPENCODE_DB"),
    *("PI_CODING_AGENT_DIR", "PI_CODING_AGENT_SESSION_DIR", "XDG_DATA_HOME"),
)
"""Each moves an agent's logs."""

_PROXIES = ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY")
_NOT_SECRET = (
    *("HOME", "TZ", "XDG_CONFIG_HOME", "XDG_STATE_HOME", "XDG_CACHE_HOME", "SSL_CERT_FILE", "SSL_CERT_DIR"),
    *FOR_SOURCES,
)
FOR_EVERY_RUN = (*URL_VARIABLES.values(), *_PROXIES, *map(str.lower, _PROXIES), *_NOT_SECRET)


def read_variables(path: Path) -> dict[str, str] | None:
    """None if the file is missing or damaged."""
    try:
        return msgspec.json.decode(path.read_text(encoding="utf-8-sig"), type=dict[str, str])
    except (FileNotFoundError, UnicodeError, msgspec.DecodeError):
        return None


def from_shell(names: tuple[str, ...], earlier: dict[str, str]) -> dict[str, str]:
    """The shell's values. One that it lacks stays as it was, and one that it sets to nothing is dropped."""
    values = {name: os.environ.get(name, earlier.get(name, "")).strip() for name in names}
    return {name: value for name, value in values.items() if value}


def judge_given(settings: Settings, variables: dict[str, str]) -> str:
    """The judge of a job that has these variables and no others."""
    if settings.config.judge == "auto":
        return auto_judge(variables)
    backend = chosen_backend(settings)
    return "offline" if backend.needs_key and not any(map(variables.get, backend.keys)) else settings.judge


@contextmanager
def as_the_job(backend: Backend, variables: dict[str, str]) -> Iterator[None]:
    """For a while, the variables that a back end reads are the job's, and not this shell's."""
    shell = dict(os.environ)
    os.environ.update({name: variables.get(name, "") for name in (*backend.keys, *backend.VARIABLES)})
    try:
        yield
    finally:
        os.environ.clear()
        os.environ.update(shell)


def private_file(path: Path, variables: dict[str, str]) -> Write:
    def as_json(values: dict[str, str]) -> str:
        return json.dumps(values, indent=2, ensure_ascii=False) + "\n"

    shown = {name: value if name in (*_NOT_SECRET, "PATH") or not value else MASK for name, value in variables.items()}
    return Write(path, as_json(variables), private=True, masked=as_json(shown))


# What the timers run, and when.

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

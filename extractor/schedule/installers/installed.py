"""What is installed now, read back from the service manager's files."""

import sys
from pathlib import Path

from extractor.schedule.installers import launchd, systemd
from extractor.schedule.installers.platforms import Platform, Timer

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

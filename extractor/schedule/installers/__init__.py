"""The systemd timer and the launchd agent. These names are for `doctor` and `status`."""

from extractor.schedule.installers.checks import Scheduled, scheduled_job, timer_problems
from extractor.schedule.installers.install import is_installed, platform_in_use

__all__ = ["Scheduled", "is_installed", "platform_in_use", "scheduled_job", "timer_problems"]

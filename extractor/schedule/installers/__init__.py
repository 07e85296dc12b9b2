"""The systemd timer and the launchd agent. These names are for `doctor` and `status`."""

from extractor.schedule.installers.installed import is_installed, platform_in_use
from extractor.schedule.installers.problems import timer_problems
from extractor.schedule.installers.scheduled import Scheduled, scheduled_job

__all__ = ["Scheduled", "is_installed", "platform_in_use", "scheduled_job", "timer_problems"]

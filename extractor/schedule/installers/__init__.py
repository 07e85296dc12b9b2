"""The systemd timer and the launchd agent. These names are for `doctor` and `status`."""

from extractor.schedule.installers.installed import is_installed
from extractor.schedule.installers.problems import next_firing, timer_problems

__all__ = ["is_installed", "next_firing", "timer_problems"]

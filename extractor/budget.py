"""A run's time. Each stage stops early enough for the later ones to have theirs."""

import time
from typing import Literal

from msgspec import Struct

Stage = Literal["read", "judge", "cross-check", "write", "file", "propose", "announce"]

_ENDS: dict[Stage, float] = {
    "read": 0.6,
    "judge": 0.68,
    "cross-check": 0.74,
    "write": 0.8,
    "file": 0.9,
    "propose": 0.94,
    "announce": 0.97,
}


class Budget(Struct, frozen=True):
    """By default there is no limit."""

    started: float = 0.0  # On the monotonic clock.
    seconds: float = float("inf")

    def end_of(self, stage: Stage) -> float:
        return self.started + _ENDS[stage] * self.seconds

    def is_spent(self, stage: Stage) -> bool:
        return time.monotonic() > self.end_of(stage)

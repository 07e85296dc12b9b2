"""The time on the human's clock. OpenClaw may know a zone of its own, which names its notes' days."""

from datetime import datetime, tzinfo
from functools import cache

from extractor.errors import UsageError
from extractor.settings import Settings
from extractor.settings.times import zone_named
from extractor.sources.openclaw_settings import openclaw_timezone


def local_time(settings: Settings, agent: str, moment: float) -> datetime:
    local = settings.local(moment)
    if agent == "openclaw" and not settings.zone and (zone := _openclaw_zone()):
        return local.astimezone(zone)
    return local


@cache
def _openclaw_zone() -> tzinfo | None:
    try:
        return zone_named(name) if (name := openclaw_timezone()) else None
    except UsageError:
        return None  # OpenClaw too falls back on the machine's zone.

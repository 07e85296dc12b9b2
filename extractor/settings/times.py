"""Times as users write them: `4h`, `2026-12-01`, `Europe/Oslo`."""

import re
import time
from datetime import datetime, tzinfo
from zoneinfo import ZoneInfo, available_timezones

from extractor.errors import UsageError

MINUTE, HOUR, DAY = 60, 3600, 86_400
_UNITS = {"s": 1, "m": MINUTE, "h": HOUR, "d": DAY, "w": 7 * DAY}
_PART = r"(\d{1,9}(?:\.\d{1,9})?) ?([smhdw])[a-z]{0,6} ?"


def parse_duration(text: str) -> float:
    """Return the seconds in a text such as `90m` or `1d 12h`."""
    words = text.strip().lower()
    # "1mo" and "500ms" start like minutes, and are not.
    if not re.fullmatch(f"(?:{_PART})+", words) or re.search(r"\d ?m(?:o|s|il)", words):
        raise UsageError("usage", f"{text!r} is not a length of time.", "Write it like 90m, 4h or 14d.")
    return sum(float(number) * _UNITS[unit] for number, unit in re.findall(_PART, words))


def parse_since(text: str, zone: tzinfo | None) -> float:
    """Return the moment that `--since` names. A date starts at its local midnight."""
    if text.strip().lower() == "all":
        return 0.0
    try:
        if not re.match(r"\s*\d{4}-", text):
            return max(0.0, time.time() - parse_duration(text))
        moment = datetime.fromisoformat(text.strip())
        since = (moment if moment.tzinfo else moment.replace(tzinfo=zone)).timestamp()
    except (ValueError, OverflowError, UsageError) as error:
        fix = "Give a span such as 4h or 14d, a date such as 2026-12-01, or all."
        raise UsageError("usage", f"--since {text!r} is not a time.", fix) from error
    if since > time.time():
        raise UsageError("usage", f"--since {text} is in the future.", "Give a time that has passed.")
    return max(0.0, since)


def zone_named(name: str) -> tzinfo:
    """Return the zone of an IANA name, in any case. Raises UsageError."""
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError) as error:
        for known in available_timezones():
            if known.casefold() == name.strip().casefold():
                return ZoneInfo(known)
        raise UsageError("usage", f"{name!r} is not a time zone.", "Use an IANA name such as Europe/Oslo.") from error


def spoken(seconds: float) -> str:
    """Write a length of time in its largest sensible unit."""
    for unit, size in (("d", DAY), ("h", HOUR), ("min", MINUTE)):
        if seconds >= 2 * size:
            return f"{round(seconds / size)} {unit}"
    return f"{max(0, round(seconds))} s"

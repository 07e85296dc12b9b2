"""Telling the channels of each new trouble once, and of the recovery."""

import re
import time
from contextlib import suppress
from difflib import get_close_matches
from pathlib import Path

import msgspec

from extractor.announce.channels import CHANNELS, configured
from extractor.announce.message import SIGNATURE
from extractor.announce.webhooks import Channel, Undelivered, send
from extractor.private_files import write_private
from extractor.schedule.health import Health, Level
from extractor.settings import Settings, settings_from
from extractor.settings.config import Announce, Config
from extractor.settings.times import DAY
from extractor.transcript.redaction import redact
from extractor.transcript.text import clip, one_line
from extractor.transcript.turns import digest

FILE = "alerts.json"  # Not in learning.db, which may be the thing that is broken.
SENT = "sent"
NONE_DUE = "No alert was due."


class Told(msgspec.Struct):
    """What one channel has heard."""

    level: Level = Level.OK
    reasons: list[str] = []  # As `_gist` gives them.
    dead: str = ""  # A digest of the URL, if it proved dead.
    retry_at: float = 0.0


def alert(settings: Settings, health: Health) -> dict[str, str]:
    """Post where that is due, and say for each such channel how it went. One that is down is tried again next time."""
    told, results = read_told(settings.state), {}
    level = min(health.level, Level.CRITICAL)
    reasons = {_gist(reason): reason for reason in health.reasons if level}
    for channel, url in configured(settings):
        last = told.setdefault(channel.name, Told())
        fresh = [reason for gist, reason in reasons.items() if gist not in last.reasons]
        if fresh or level != last.level:
            results[channel.name] = _post(channel, url, _words(health, last, fresh), last)
        if results.get(channel.name, SENT) == SENT:
            last.level, last.reasons = level, list(reasons)
    if told:
        save_told(settings.state, told)
    return results


def read_told(state: Path) -> dict[str, Told]:
    with suppress(OSError, msgspec.DecodeError):
        return msgspec.json.decode((state / FILE).read_bytes(), type=dict[str, Told])
    return {}


def save_told(state: Path, told: dict[str, Told]) -> None:
    """Where this fails, as on a full disk, the alert is repeated at each check."""
    with suppress(OSError):
        state.mkdir(mode=0o700, parents=True, exist_ok=True)
        write_private(state / FILE, msgspec.json.encode(told))


def _gist(reason: str) -> str:
    """The same for as long as a trouble lasts, though its ages and counts grow. Digits in a path are no count."""
    return digest(re.sub(r"(?<![^\s(])\$?\d[\d,.:]*(?: (?:s|min|h|d))?(?![\w/-])", "", reason))


def _words(health: Health, last: Told, fresh: list[str]) -> str:
    """What is new comes first, so that a standing warning cannot push it out of the message."""
    eased = "has partly recovered" if health.level else "has recovered"
    news = eased if health.level < last.level and not fresh else "needs attention"
    return f"{SIGNATURE} {news}. {Health(health.level, list(dict.fromkeys(fresh + health.reasons)))}"


def _post(channel: Channel, url: str, words: str, last: Told) -> str:
    # A longer wait was set by a clock that was ahead.
    if last.dead == digest(url) and 0 < last.retry_at - time.time() <= DAY:
        return f"The {channel.name} webhook is dead, and is left alone for some hours."
    try:
        send(channel, url, clip(channel.escape(one_line(redact(words))), channel.limit // 2))
    except Undelivered as error:
        last.dead, last.retry_at = digest(url) if error.dead else "", time.time() + error.retry_after
        return error.message
    last.dead = ""
    return SENT


# Reading just enough of a broken config to send the alert about it.

_ASSIGNMENT = re.compile(r"""#.*|([\w-]+)["']?[ \t]*=[ \t]*(?:"([^"\n]*)|'([^'\n]*)|([^\s{]*))""")


def salvaged(unread: Settings) -> Settings:
    """With the webhooks and the state folder of a config that is not valid, even if theirs is the misspelt key."""
    values: dict[str, str] = {}
    with suppress(OSError):
        found = _ASSIGNMENT.findall(unread.file.read_text("utf-8", errors="replace"))
        values = {key.lower(): "".join(value) for key, *value in reversed(found)}

    def value_of(key: str) -> str:
        return "".join(values[close] for close in get_close_matches(key, values, n=1, cutoff=0.8))

    announce = msgspec.convert({each.setting: value_of(each.setting) for each in CHANNELS}, Announce)
    config = Config(state=value_of("state"), announce=announce).with_paths_from(unread.file.parent)
    return settings_from(config, unread.file, unread.flags)

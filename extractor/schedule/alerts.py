"""Telling the channels of each new trouble once, and of the recovery."""

import re
from contextlib import suppress
from difflib import get_close_matches

import msgspec

from extractor.announce.channels import CHANNELS, configured
from extractor.announce.message import SIGNATURE
from extractor.announce.records import ChannelRecord, changing_record, record_of, send_and_record
from extractor.announce.webhooks import Channel, Undelivered
from extractor.schedule.health import Health, Level
from extractor.settings import Settings, settings_from
from extractor.settings.config import Announce, Config
from extractor.transcript.redaction import redact_known
from extractor.transcript.text import clip, one_line
from extractor.transcript.turns import digest

SENT = "sent"
_NUMBER = re.compile(r"(?<![^\s(])\$?\d[\d,.:]*(?: (?:s|min|h|d))?(?![\w/-])")  # But not digits in a path.
_ASSIGNMENT = re.compile(r"""#.*|([\w-]+)["']?[ \t]*=[ \t]*(?:"([^"\n]*)|'([^'\n]*)|([^\s{]*))""")


def alert(settings: Settings, health: Health) -> dict[str, str]:
    """Post where that is due, and say for each such channel how it went. One that is down is tried again next time."""
    level = min(health.level, Level.CRITICAL)
    troubles = {} if level == Level.OK else {_identity_of(reason): reason for reason in health.reasons}
    results = {}
    for channel, url in configured(settings):
        heard = record_of(settings.state, channel)
        new = [reason for identity, reason in troubles.items() if identity not in heard.reasons]
        if new or level != heard.level:
            results[channel.name] = _post(settings, channel, url, _alert_text(health, heard, new))
            if results[channel.name] != SENT:
                continue
        with changing_record(settings.state, channel.name) as record:
            record.level = int(level)
            record.reasons = list(troubles)
    return results


def _identity_of(reason: str) -> str:
    """Return a digest that stays the same for as long as a trouble lasts, though its ages and counts grow."""
    return digest(_NUMBER.sub("", reason))


def _alert_text(health: Health, heard: ChannelRecord, new: list[str]) -> str:
    """Word an alert. What is new comes first, so that a standing warning cannot push it out of the message."""
    if new or health.level >= heard.level:
        change = "needs attention"
    elif health.level == Level.OK:
        change = "has recovered"
    else:
        change = "has partly recovered"
    reasons = list(dict.fromkeys(new + health.reasons))
    return f"{SIGNATURE} {change}. {Health(health.level, reasons)}"


def _post(settings: Settings, channel: Channel, url: str, text: str) -> str:
    """Post an alert, and return SENT or why it was not."""
    record = record_of(settings.state, channel)
    if record.is_dead(url) and record.is_left_alone(url):
        return f"The {channel.name} webhook is dead, and is left alone for some hours."
    try:
        send_and_record(
            settings.state, channel, url, clip(channel.escape(one_line(redact_known(text))), channel.limit // 2)
        )
    except Undelivered as error:
        return error.message
    return SENT


def salvaged(settings: Settings) -> Settings:
    """Read just enough of a broken config to send the alert about it: the webhooks and the state folder.

    Theirs may be the key that is misspelt.
    """
    values: dict[str, str] = {}
    with suppress(OSError):
        for key, *quoted_or_bare in _ASSIGNMENT.findall(settings.file.read_text("utf-8", errors="replace")):
            values.setdefault(key.lower(), "".join(quoted_or_bare))

    def value_of(key: str) -> str:
        close = get_close_matches(key, values, n=1, cutoff=0.8)
        return values[close[0]] if close else ""

    announce = msgspec.convert({channel.setting: value_of(channel.setting) for channel in CHANNELS}, Announce)
    config = Config(state=value_of("state"), announce=announce).with_paths_from(settings.file.parent)
    return settings_from(config, settings.file, settings.flags)

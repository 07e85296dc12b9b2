"""Telling the channels once when things break, once more if they turn critical, and once when they recover."""

from contextlib import suppress

import msgspec

from extractor.announce.channels import configured
from extractor.announce.message import SIGNATURE
from extractor.announce.webhooks import Undelivered, send
from extractor.schedule.health import Health, Level
from extractor.schedule.heartbeat import write_json
from extractor.settings import Settings
from extractor.transcript.redaction import redact
from extractor.transcript.text import clip, one_line
from extractor.transcript.turns import digest

FILE = "alerts.json"  # Not in learning.db, which may be the thing that is broken.


class Told(msgspec.Struct):
    level: Level = Level.OK
    dead: str = ""  # A digest of the URL, if it proved dead.


def alert(settings: Settings, health: Health) -> dict[str, str]:
    """Post where that is due, and say for each such channel how it went. One that is down is tried again next time."""
    path = settings.state / FILE
    told: dict[str, Told] = {}
    with suppress(OSError, msgspec.DecodeError):
        told = msgspec.json.decode(path.read_bytes(), type=dict[str, Told])
    level = min(health.level, Level.CRITICAL)
    results = {}
    for channel, url in configured(settings):
        last = told.setdefault(channel.name, Told())
        if last.dead == digest(url) or not (level > last.level or level == Level.OK != last.level):
            continue
        words = (
            f"{SIGNATURE} has recovered. {health}" if level == Level.OK else f"{SIGNATURE} needs attention. {health}"
        )
        try:
            send(channel, url, channel.escape(clip(one_line(redact(words)), channel.limit // 5)))
            last.level, results[channel.name] = level, "sent"
        except Undelivered as error:
            last.dead, results[channel.name] = digest(url) if error.dead else "", error.message
    if results:
        settings.state.mkdir(mode=0o700, parents=True, exist_ok=True)
        write_json(path, told)
    return results

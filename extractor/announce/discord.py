"""Discord webhooks."""

import re
from typing import Any

from extractor.announce.webhooks import Channel

_SUPPRESS_EMBEDS = 4


def _escape(text: str) -> str:
    return re.sub(r"[\\`*_~|\[\]<>#@]", r"\\\g<0>", text)


def _payload(text: str) -> dict[str, Any]:
    return {"content": text, "allowed_mentions": {"parse": []}, "flags": _SUPPRESS_EMBEDS}


# Without `wait`, Discord answers 204 even for a message that it did not save.
DISCORD = Channel("Discord", "discord_webhook", 1900, _escape, _payload, {"wait": "true"})

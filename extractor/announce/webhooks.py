"""Posting to a URL that is itself a secret, and so appears in no error."""

import re
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from msgspec import Struct

from extractor import __version__
from extractor.deadline import within
from extractor.errors import ExtractorError

LONGEST_CALL = 10.0
LONGEST_WAIT = 5.0


class Channel(Struct, frozen=True):
    """A chat service. To add one, describe it in a module and list it in `channels.CHANNELS`."""

    name: str
    setting: str  # Its key under [announce].
    limit: int
    escape: Callable[[str], str]
    payload: Callable[[str], dict[str, Any]]
    query: dict[str, str] = {}


class Undelivered(ExtractorError):
    def __init__(self, name: str, reason: str, *, dead: bool = False, retry_after: float = 0) -> None:
        fix = "It is sent nothing more until its URL is replaced, or `extractor doctor --send-test` gets through."
        message = f"The {name} webhook is dead ({reason})." if dead else f"Could not post to {name} ({reason})."
        super().__init__("webhook_dead" if dead else "undelivered", message, fix if dead else "It will be sent again.")
        self.dead = dead
        self.retry_after = retry_after


def send(channel: Channel, url: str, text: str, seconds: float = LONGEST_CALL) -> None:
    """Post `text`, which is escaped already, waiting out a short rate limit once. Raises Undelivered."""
    deadline = time.monotonic() + seconds
    try:
        post(channel.name, url, channel.payload(text), channel.query, seconds)
    except Undelivered as error:
        if not 0 < error.retry_after <= min(LONGEST_WAIT, deadline - time.monotonic() - 1):
            raise
        time.sleep(error.retry_after)
        post(channel.name, url, channel.payload(text), channel.query, deadline - time.monotonic())


def post(name: str, url: str, body: Any, query: dict[str, str], seconds: float) -> None:
    import httpx

    headers = {"User-Agent": f"lesson-extractor/{__version__}"}
    try:
        address = httpx.URL(url).copy_merge_params(query)
        response = within(seconds, lambda: httpx.post(address, json=body, headers=headers, timeout=seconds))
    except (httpx.InvalidURL, httpx.UnsupportedProtocol, UnicodeError):
        raise Undelivered(name, "its URL is not a web address", dead=True) from None
    except (httpx.HTTPError, OSError) as error:
        raise Undelivered(name, type(error).__name__) from None
    status = response.status_code
    if status == 429:
        wait = response.headers.get("retry-after", "")
        with suppress(ValueError, KeyError, TypeError):
            wait = str(response.json()["retry_after"])
        asked = float(wait) if re.fullmatch(r"\d{1,9}(\.\d+)?", wait) else 1
        raise Undelivered(name, "HTTP 429, rate limited", retry_after=min(max(asked, 0.01), 86_400))
    if not response.is_success:
        raise Undelivered(name, f"HTTP {status}", dead=400 <= status < 500 and status != 408)

"""Posting to a URL that is itself a secret, and so appears in no error."""

import re
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, Literal
from urllib.parse import urlsplit

import msgspec
from msgspec import Struct

from extractor import __version__
from extractor.deadline import within
from extractor.errors import ExtractorError, Problem
from extractor.settings.times import DAY, HOUR

LONGEST_CALL = 10.0
LONGEST_WAIT = 5.0
LONGEST_ANSWER = 1 << 16
DEAD_WAIT = 6 * HOUR  # Discord blocks a sender that keeps trying a deleted webhook.

# Uncompressed, so that the limit on an answer holds for what it unpacks to.
_HEADERS = {"User-Agent": f"lesson-extractor/{__version__}", "Accept-Encoding": "identity"}


class Channel(Struct, frozen=True):
    """A chat service. To add one, describe it in a module and list it in `channels.CHANNELS`."""

    name: str
    setting: str  # Its key under [announce].
    limit: int
    escape: Callable[[str], str]
    payload: Callable[[str], dict[str, Any]]
    query: dict[str, str] = {}


class Undelivered(ExtractorError):
    """`retry_after` is how many seconds to leave the service alone, and never more than a day."""

    def __init__(self, name: str, reason: str, *, dead: bool = False, retry_after: float = 0) -> None:
        message = f"The {name} webhook is dead ({reason})." if dead else f"Could not post to {name} ({reason})."
        fix = "Replace its URL" if dead else "It will be sent again. If this repeats, check its URL and the network"
        super().__init__(
            "webhook_dead" if dead else "undelivered", message, f"{fix}; `extractor doctor --send-test` tries it."
        )
        self.reason = reason
        self.dead = dead
        self.retry_after = DEAD_WAIT if dead else min(retry_after, DAY)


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


def is_web_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0 and len(url.split()) == 1
    except ValueError:
        return False


def post(name: str, url: str, body: Any, query: dict[str, str], seconds: float) -> None:
    """Raises Undelivered unless the service confirms that it took `body`."""
    if not is_web_address(url):
        raise Undelivered(name, "its URL is not a web address", dead=True)
    try:
        status, wait, answer = _exchange(url, body, query, seconds)
    except Exception as error:  # Proxy libraries raise errors of their own, and any error's text may hold the URL.
        reason = error.message.rstrip(".") if isinstance(error, ExtractorError) else type(error).__name__
        raise Undelivered(name, reason) from None
    if status == 429:
        wait = str(_fields(answer).get("retry_after", wait))
        asked = float(wait) if re.fullmatch(r"\d{1,9}(\.\d+)?", wait) else 1
        raise Undelivered(name, "HTTP 429, rate limited", retry_after=max(asked, 0.01))
    if not 200 <= status < 300:
        # Any other refusal may come from a firewall or a proxy on the way, and be gone by the next try.
        raise Undelivered(name, f"HTTP {status}", dead=status in (404, 410))
    if excuse := re.fullmatch(r"OK \(([a-z ]{1,30})\)", answer):  # How healthchecks.io turns a ping down.
        raise Undelivered(name, excuse[1])
    if not _confirms(answer):
        raise Undelivered(name, "the answer was no confirmation; perhaps a sign-in page")


def _exchange(url: str, body: Any, query: dict[str, str], seconds: float) -> tuple[int, str, str]:
    """The status, the Retry-After header, and the start of the answer."""
    import httpx

    from extractor.network import http_client

    address, client = httpx.URL(url).copy_merge_params(query), http_client(url, seconds)

    def call() -> tuple[int, str, str]:
        with client, client.stream("POST", address, json=body, headers=_HEADERS) as response:
            start = next(response.iter_raw(LONGEST_ANSWER), b"")
        return response.status_code, response.headers.get("retry-after", ""), start.decode(errors="replace").strip()

    return within(seconds, call)  # Only now, since a slow machine takes seconds to load httpx and the certificates.


def _confirms(answer: str) -> bool:
    """The services, and those that imitate them, answer with nothing, a word of assent, or a JSON object."""
    if fields := _fields(answer):
        return bool(fields.get("ok", True) and fields.get("success", True) and not fields.get("error"))
    return answer.lower().strip('".!{}') in ("", "ok", "1", "accepted", "success")


def _fields(answer: str) -> dict[str, Any]:
    with suppress(msgspec.DecodeError, RecursionError):
        return msgspec.json.decode(answer, type=dict[str, Any])
    return {}


# Pings in the style of healthchecks.io. Their bodies are stored over there, so they hold counts and no text.

PING_FAILED = "ping_failed"
SECONDS = 4


def ping(
    url: str, event: Literal["start", "success", "fail", "log"], run_id: str, counts: dict[str, int]
) -> Problem | None:
    """What kept it from arriving, if anything."""
    if not url:
        return None
    address, question_mark, query = url.partition("?")
    address = address.rstrip("/") + ("" if event == "success" else f"/{event}")
    try:
        post("the ping URL", f"{address}{question_mark}{query}", counts, {"rid": run_id} if run_id else {}, SECONDS)
    except Undelivered as error:
        fix = "Check the network, and `ping_url` under [announce] in the config, or EXTRACTOR_PING_URL."
        return Problem(PING_FAILED, f"A ping did not arrive ({error.reason}).", fix)
    return None

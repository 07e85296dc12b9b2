"""Pings in the style of healthchecks.io. Their bodies are stored over there, so they hold counts and no text."""

from typing import Literal

from extractor.announce.webhooks import Undelivered, post
from extractor.outcome import Problem

CODE = "ping_failed"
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
        return Problem(CODE, f"A ping did not arrive ({error.reason}).", fix)
    return None

"""Pings in the style of healthchecks.io. Their bodies are stored over there, so they hold counts and no text."""

from typing import Literal

from extractor.announce.webhooks import post

SECONDS = 4


def ping(url: str, event: Literal["start", "success", "fail"], run_id: str, counts: dict[str, int]) -> None:
    """Raises Undelivered."""
    address, question_mark, query = url.partition("?")
    ending = "" if event == "success" else f"/{event}"
    post("the ping URL", f"{address.rstrip('/')}{ending}{question_mark}{query}", counts, {"rid": run_id}, SECONDS)

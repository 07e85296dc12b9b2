"""Slack incoming webhooks."""

import html
from typing import Any

from extractor.announce.webhooks import Channel


def _escape(text: str) -> str:
    """Mentions and disguised links all need angle brackets."""
    return html.escape(text, quote=False)


def _payload(text: str) -> dict[str, Any]:
    return {"text": text, "mrkdwn": False, "unfurl_links": False, "unfurl_media": False}


SLACK = Channel("Slack", "slack_webhook", 3500, _escape, _payload)

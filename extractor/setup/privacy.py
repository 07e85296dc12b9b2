"""What leaves the machine, in plain words."""

import os

from extractor.announce.channels import configured
from extractor.settings import Settings


def sent_to_claude(settings: Settings) -> str:
    server = ", by way of ANTHROPIC_BASE_URL" if os.environ.get("ANTHROPIC_BASE_URL") else ""
    return (
        f"redacted, shortened exchanges and the lesson sections of the day's note go to Anthropic{server}, "
        f"for at most ${settings.config.claude.daily_cap_usd:.2f} a day"
    )


def what_leaves(settings: Settings) -> list[str]:
    """Each way out, and whether it is open."""
    if not settings.api_key:
        claude = "No key is set."
    elif settings.config.judge == "offline":
        claude = 'A key is set, but runs do not use it, since judge = "offline".'
    else:
        claude = 'A key is set, so manual runs do this; judge = "offline" stops it. `extractor install` asks first.'
    names = " and ".join(channel.name for channel, _ in configured(settings))
    channels = f"Set: {names}." if names else "None is set."
    return [
        f"With ANTHROPIC_API_KEY, {sent_to_claude(settings)}. {claude}",
        f"A Slack or Discord webhook gets the new entries, and alerts. {channels}",
        f"A ping URL gets counts, and no text. {'One' if settings.config.announce.ping_url else 'None'} is set.",
        "Otherwise nothing leaves this machine.",
    ]

"""The chat services that the user has set up."""

from extractor.announce.discord import DISCORD
from extractor.announce.slack import SLACK
from extractor.announce.webhooks import Channel
from extractor.settings import Settings

CHANNELS = [SLACK, DISCORD]


def configured(settings: Settings) -> list[tuple[Channel, str]]:
    """Each channel that has a URL, with that URL."""
    return [(channel, url) for channel in CHANNELS if (url := getattr(settings.config.announce, channel.setting))]

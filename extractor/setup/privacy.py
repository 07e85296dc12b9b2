"""What leaves the machine, in plain words."""

from extractor.announce.channels import configured
from extractor.settings import Settings
from extractor.setup.judges import sent_by


def what_leaves(settings: Settings) -> list[str]:
    """Each way out, and whether it is open."""
    model = "The judge is offline, so nothing goes to a model."
    if settings.judge != "offline":
        why = ", since its key is set" * (settings.config.judge == "auto")
        model = f'The judge is `{settings.judge}`{why}: {sent_by(settings)}. judge = "offline" stops it.'
    names = " and ".join(channel.name for channel, _ in configured(settings))
    channels = f"Set: {names}." if names else "None is set."
    return [
        model,
        f"A Slack or Discord webhook gets the new entries, and alerts. {channels}",
        f"A ping URL gets counts, and no text. {'One' if settings.config.announce.ping_url else 'None'} is set.",
        "Otherwise nothing leaves this machine.",
    ]

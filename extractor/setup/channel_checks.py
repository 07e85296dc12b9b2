"""What `doctor` checks of the webhooks and the ping URL. Each is named by its setting, never by its address."""

from collections.abc import Iterator
from contextlib import suppress

from extractor.announce.channels import configured
from extractor.announce.message import SIGNATURE
from extractor.announce.records import leave_alone, record_of
from extractor.announce.webhooks import PING_FAILED, Channel, Undelivered, is_web_address, ping, send
from extractor.errors import ExtractorError
from extractor.schedule.heartbeat import last_heartbeat
from extractor.settings import URL_VARIABLES, Settings
from extractor.setup.checks import Check
from extractor.store import database, news
from extractor.transcript.text import counted

TEST_MESSAGE = f"{SIGNATURE}: this is a test. New entries and alerts will arrive here."
_UNTRIED = "is set. `extractor doctor --send-test` tries it."


def check_channels(settings: Settings, send_test: bool) -> Iterator[Check]:
    """Check each webhook and the ping URL. Nothing is posted unless `send_test` asks for it."""
    channels = configured(settings)
    ping_url = settings.config.announce.ping_url
    for channel, url in channels:
        yield _check_webhook(settings, channel, url, send_test)
        yield from _check_backlog(settings, channel)
    if ping_url:
        yield _check_ping_url(settings, ping_url, send_test)
    if not channels and not ping_url:
        fix = f"Set {_setting('slack_webhook')}; or the same for Discord, or a ping URL."
        if send_test:
            yield Check("problem", "There is no webhook to send a test to.", fix)
        else:
            yield Check("warning", "No webhook or ping URL is set, so a failure reaches nobody by itself.", fix)
    elif channels and settings.job().delivery.mode == "none":
        fix = 'To have entries posted, set `delivery.mode` to "announce".'
        yield Check("warning", "The job file turns announcements off, so the webhooks get only alerts.", fix)


def _setting(key: str) -> str:
    return f"`{key}` under [announce] in the config, or {URL_VARIABLES[key]}"


def _check_webhook(settings: Settings, channel: Channel, url: str, send_test: bool) -> Check:
    """Check one webhook. A test that gets through puts a dead one into use again."""
    name = f"The {channel.name} webhook"
    replace_it = f"Copy its URL again into {_setting(channel.setting)}."
    if not is_web_address(url):
        return Check("problem", f"{name} is not a web address.", replace_it)
    record = record_of(settings.state, channel)
    if not send_test:
        if record.is_dead(url):
            fix = f"{replace_it} If it works again as it is, run `extractor doctor --send-test`."
            return Check("problem", f"{name} is dead.", fix)
        return Check("ok", f"{name} {_UNTRIED}")

    try:
        send(channel, url, channel.escape(TEST_MESSAGE))
    except Undelivered as error:
        return Check("problem", error.message, replace_it if error.dead else "Check its URL and the network.")
    if record.is_dead(url) or record.is_left_alone(url):
        leave_alone(settings.state, channel.name, "", 0, is_dead=False)
        return Check("ok", f"{name} took a test message, and is in use again.")
    return Check("ok", f"{name} took a test message.")


def _check_backlog(settings: Settings, channel: Channel) -> Iterator[Check]:
    waiting = 0
    with suppress(ExtractorError, OSError), database.copied(settings.state) as db:  # The store has its own check.
        waiting = len(news.waiting_for(db, channel.name))
    if waiting:
        message = f"Not yet delivered to {channel.name}: {counted(waiting, 'item')}."
        yield Check("warning", message, "The next run posts what is waiting, if the webhook works.")


def _check_ping_url(settings: Settings, url: str, send_test: bool) -> Check:
    """Check the ping URL by a test, or else by how the last run's ping went."""
    if not is_web_address(url):
        return Check("problem", "The ping URL is not a web address.", f"Copy it again into {_setting('ping_url')}.")
    if send_test:
        missed = ping(url, "log", "", {})  # Any other ping would tell the monitor that a run took place.
    else:
        beat = last_heartbeat(settings.state)
        warnings = beat.warnings if beat else []
        missed = next((problem for problem in warnings if problem.code == PING_FAILED), None)
    if missed:
        return Check("problem", f"The ping URL does not work. {missed.message}", missed.fix)
    return Check("ok", "The ping URL took a test, as a log entry." if send_test else f"The ping URL {_UNTRIED}")

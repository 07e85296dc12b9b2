"""Checking the webhooks and the ping URL. Each is named by its setting, never by its address."""

import time
from collections.abc import Iterator
from contextlib import suppress

from extractor.announce import ping
from extractor.announce.channels import configured
from extractor.announce.message import SIGNATURE
from extractor.announce.webhooks import Channel, Undelivered, is_web_address, send
from extractor.errors import ExtractorError
from extractor.schedule import alerts
from extractor.schedule.heartbeat import last_heartbeat
from extractor.settings import URL_VARIABLES, Settings
from extractor.setup.checks import Check
from extractor.store import database, news
from extractor.store.news import ChannelMark
from extractor.transcript.text import counted
from extractor.transcript.turns import digest

TEST_MESSAGE = f"{SIGNATURE}: this is a test. New entries and alerts will arrive here."
_UNTRIED = "is set. `extractor doctor --send-test` tries it."


def check_channels(settings: Settings, send_test: bool) -> Iterator[Check]:
    channels, ping_url = configured(settings), settings.config.announce.ping_url
    for channel, url in channels:
        yield from _webhook(settings, channel, url, send_test)
    if ping_url:
        yield _ping_url(settings, ping_url, send_test)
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


def _webhook(settings: Settings, channel: Channel, url: str, send_test: bool) -> Iterator[Check]:
    name, replace_it = f"The {channel.name} webhook", f"Copy its URL again into {_setting(channel.setting)}."
    if not is_web_address(url):
        yield Check("problem", f"{name} is not a web address.", replace_it)
        return
    mark, waiting = ChannelMark(digest(url)), 0
    with suppress(ExtractorError, OSError), database.copied(settings.state) as db:  # The store has its own check.
        mark, waiting = news.channel_mark(db, channel.name, mark.address), len(news.waiting_for(db, channel.name))
    told = alerts.read_told(settings.state)
    dead_for_alerts = channel.name in told and told[channel.name].dead == mark.address
    if send_test:
        try:
            send(channel, url, channel.escape(TEST_MESSAGE))
        except Undelivered as error:
            yield Check("problem", error.message, replace_it if error.dead else "Check its URL and the network.")
            return
        if mark.dead or mark.retry_at > time.time():
            with database.opened(settings.state) as db:
                news.save_channel(db, channel.name, ChannelMark(mark.address))
        if dead_for_alerts:
            told[channel.name].dead = ""
            alerts.save_told(settings.state, told)
        yield Check("ok", f"{name} took a test message{', and is in use again' * bool(mark.dead or dead_for_alerts)}.")
    elif mark.dead or dead_for_alerts:
        fix = f"{replace_it} If it works again as it is, run `extractor doctor --send-test`."
        yield Check("problem", mark.dead or f"{name} is dead: it refused an alert.", fix)
    else:
        yield Check("ok", f"{name} {_UNTRIED}")
    if waiting:
        message = f"Not yet delivered to {channel.name}: {counted(waiting, 'item')}."
        yield Check("warning", message, "The next run posts what is waiting, if the webhook works.")


def _ping_url(settings: Settings, url: str, send_test: bool) -> Check:
    if not is_web_address(url):
        return Check("problem", "The ping URL is not a web address.", f"Copy it again into {_setting('ping_url')}.")
    if send_test:
        missed = ping.ping(url, "log", "", {})  # Any other ping would tell the monitor that a run took place.
    else:
        beat = last_heartbeat(settings.state)
        missed = next((problem for problem in beat.warnings if problem.code == ping.CODE), None) if beat else None
    if missed:
        return Check("problem", f"The ping URL does not work. {missed.message}", missed.fix)
    return Check("ok", "The ping URL took a test, as a log entry." if send_test else f"The ping URL {_UNTRIED}")

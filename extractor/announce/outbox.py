"""The announce stage. News is kept for each channel until that channel has taken it."""

import time

import msgspec

from extractor.announce.channels import configured
from extractor.announce.message import SIGNATURE, compose
from extractor.announce.webhooks import LONGEST_CALL, Channel, Undelivered, send
from extractor.errors import ExtractorError
from extractor.notes.entries import escape
from extractor.outcome import Progress
from extractor.settings import is_listed
from extractor.stages.context import Run
from extractor.store import news
from extractor.store.news import News
from extractor.transcript.text import counted
from extractor.transcript.turns import digest

TIME_SHARE = 0.97
MOST_IN_CHAT = 6
MOST_PRINTED = 20


def announce(run: Run) -> None:
    posts = run.job.delivery.mode == "announce" and not run.request.dry_run
    channels = configured(run.settings) if posts else []
    fresh = news.waiting_for(run.db, news.UNROUTED)
    public = _public(run, fresh)
    for channel, _ in channels:
        for item in public:
            news.add(run.db, item, channel.name)
    news.clear(run.db, news.UNROUTED)
    run.db.commit()
    # The digest is for the channels alone, and does not break the silence.
    run.outcome.news += [msgspec.structs.asdict(item) for item in fresh if item.kind != "digest"]
    run.outcome.announcement = _printed(run, [News(**item) for item in run.outcome.news])
    for position, (channel, url) in enumerate(channels):
        seconds = (run.moment(TIME_SHARE) - time.monotonic()) / (len(channels) - position)
        _deliver(run, channel, url, min(LONGEST_CALL, seconds), has_fresh=bool(public))


def _public(run: Run, items: list[News]) -> list[News]:
    private = run.settings.config.announce.exclude_projects
    return [item for item in items if not (item.project and is_listed(private, item.project, item.folder))]


def _printed(run: Run, items: list[News]) -> str:
    """For standard output, which OpenClaw's cron posts to a chat."""
    public = _public(run, items)
    lines = [compose(public, MOST_PRINTED, _inert)] if public else []
    if left := len(items) - len(public):
        lines.append(
            f"{'-' if public else f'{SIGNATURE}:'} {counted(left, 'item')} for projects that are not announced."
        )
    return "\n".join(lines)


def _inert(text: str) -> str:
    """Escaped as for a note, except for our own tags and plain paths, which the user may want to copy."""
    if text.startswith("/") and not set(text).intersection("<>[]@`"):
        return text
    tag, space, rest = text.partition(" ")
    return f"{tag}{space}{escape(rest)}" if tag in ("[RULE]", "[PATTERN]", "[HEURISTIC]") else escape(text)


def _deliver(run: Run, channel: Channel, url: str, seconds: float, *, has_fresh: bool) -> None:
    items = _public(run, news.waiting_for(run.db, channel.name))
    mark = news.channel_mark(run.db, channel.name, digest(url))
    run.outcome.undelivered.pop(channel.name, None)
    if not items:
        return
    if mark.dead or mark.retry_at > time.time():
        reason = mark.dead or f"{channel.name} has asked us to wait."
        run.outcome.undelivered[channel.name] = reason
        if has_fresh:
            run.warn(ExtractorError("undelivered", reason, "The announcement is kept; see `extractor doctor`."))
        return
    run.tell(Progress(f"posting to {channel.name}"))
    try:
        send(channel, url, compose(items, MOST_IN_CHAT, channel.escape, channel.limit), seconds)
        news.clear(run.db, channel.name)
    except Undelivered as error:
        mark.dead, mark.retry_at = error.message if error.dead else "", time.time() + error.retry_after
        news.save_channel(run.db, channel.name, mark)
        run.outcome.undelivered[channel.name] = error.message
        run.warn(error)
    run.db.commit()

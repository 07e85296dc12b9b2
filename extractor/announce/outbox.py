"""News is kept for each channel until that channel has taken it."""

import time

import msgspec

from extractor.announce.channels import configured
from extractor.announce.message import SIGNATURE, compose
from extractor.announce.webhooks import LONGEST_CALL, Channel, Undelivered, send
from extractor.errors import ExtractorError
from extractor.notes.entries import escape
from extractor.outcome import Reporter
from extractor.settings import Settings, is_listed
from extractor.settings.times import DAY
from extractor.store import news
from extractor.store.database import Db
from extractor.store.news import News
from extractor.transcript.projects import Projects
from extractor.transcript.redaction import redact
from extractor.transcript.text import counted
from extractor.transcript.turns import digest

MOST_IN_CHAT = 6
MOST_PRINTED = 20


class Outbox(msgspec.Struct):
    db: Db
    settings: Settings
    projects: Projects
    reporter: Reporter

    def announce(self, deadline: float, *, posts: bool) -> None:
        """`deadline` is on the monotonic clock."""
        outcome = self.reporter.outcome
        channels = configured(self.settings) if posts and self.settings.job().delivery.mode == "announce" else []
        fresh = news.waiting_for(self.db, news.UNROUTED)
        public = self._public(fresh)
        for channel, _ in channels:
            for item in public:
                news.add(self.db, item, channel.name)
        news.clear(self.db, news.UNROUTED)
        self.db.commit()
        # The digest is for the channels alone, and does not break the silence.
        outcome.news += [msgspec.structs.asdict(item) for item in fresh if item.kind != "digest"]
        outcome.announcement = self._printed([News(**item) for item in outcome.news])
        for position, (channel, url) in enumerate(channels):
            seconds = (deadline - time.monotonic()) / (len(channels) - position)
            self._deliver(channel, url, min(LONGEST_CALL, seconds), has_fresh=bool(public))

    def _public(self, items: list[News]) -> list[News]:
        """By today's config, which may have gained an exclusion or a secret while they waited."""
        config = self.settings.config
        private = [*config.exclude_projects, *config.announce.exclude_projects]

        def is_private(item: News) -> bool:
            home = self.projects.of(item.root or item.folder or item.project)
            return any(
                is_listed(private, name, item.folder, item.root, home.root) for name in (item.project, home.name)
            )

        public = (item for item in items if not (private and item.project and is_private(item)))
        return [msgspec.structs.replace(item, text=redact(item.text), path=redact(item.path)) for item in public]

    def _printed(self, items: list[News]) -> str:
        """For standard output, which OpenClaw's cron posts to a chat."""
        public = self._public(items)
        lines = [compose(public, MOST_PRINTED, _inert)] if public else []
        if left := len(items) - len(public):
            lines.append(
                f"{'-' if public else f'{SIGNATURE}:'} {counted(left, 'item')} for projects that are not announced."
            )
        return "\n".join(lines)

    def _deliver(self, channel: Channel, url: str, seconds: float, *, has_fresh: bool) -> None:
        db, undelivered = self.db, self.reporter.outcome.undelivered
        items = self._public(news.waiting_for(db, channel.name))
        mark = news.channel_mark(db, channel.name, digest(url))
        undelivered.pop(channel.name, None)
        if items and 0 < mark.retry_at - time.time() <= DAY:  # No wait is longer, unless the clock was ahead.
            undelivered[channel.name] = reason = mark.dead or f"{channel.name} has asked us to wait."
            if has_fresh:
                self.reporter.warn(
                    ExtractorError("undelivered", reason, "The announcement is kept; see `extractor doctor`.")
                )
            return
        was_dead = bool(mark.dead)
        try:
            if items:
                self.reporter.progress(f"posting to {channel.name}")
                send(channel, url, compose(items, MOST_IN_CHAT, channel.escape, channel.limit), seconds)
                news.save_channel(db, channel.name, news.ChannelMark(mark.address))
            news.clear(db, channel.name)
        except Undelivered as error:
            mark.dead, mark.retry_at = error.message if error.dead else "", time.time() + error.retry_after
            news.save_channel(db, channel.name, mark)
            undelivered[channel.name] = error.message
            if has_fresh or not (was_dead and error.dead):
                self.reporter.warn(error)
        db.commit()


def _inert(text: str) -> str:
    """Escaped as for a note, except for our own tags and plain paths, which the user may want to copy."""
    if text.startswith("/") and not set(text).intersection("<>[]@`"):
        return text
    tag, space, rest = text.partition(" ")
    return f"{tag}{space}{escape(rest)}" if tag in ("[RULE]", "[PATTERN]", "[HEURISTIC]") else escape(text)

"""Announces a run's news: on standard output, and in each chat channel, which keeps it until it has been delivered."""

import time

import msgspec

from extractor.announce.channels import configured
from extractor.announce.message import SIGNATURE, compose, headline
from extractor.announce.records import leave_alone, record_of, send_and_record
from extractor.announce.webhooks import LONGEST_CALL, Channel, Undelivered
from extractor.errors import ExtractorError
from extractor.outcome import Reporter
from extractor.settings import Settings, is_listed
from extractor.settings.times import DAY
from extractor.store import news
from extractor.store.database import Db
from extractor.store.news import News
from extractor.transcript.projects import Projects
from extractor.transcript.redaction import redact_known
from extractor.transcript.text import counted

MOST_IN_CHAT = 6
MOST_PRINTED = 20
WEEK = 7 * DAY
ENTRY_KINDS = ("entry", "candidate", "postmortem")
"""The kinds of news that `announce.entries = false` keeps out."""


def announce(
    db: Db, settings: Settings, projects: Projects, reporter: Reporter, deadline: float, *, dry_run: bool
) -> None:
    """Put the news into the run's outcome, and post it to each channel before `deadline`, on the monotonic clock."""
    if _is_digest_due(db, settings):
        from extractor.announce.digest import add_digest  # It loads the lessons, which a quiet run does not need.

        add_digest(db, settings)

    channels = []
    if not dry_run and settings.job().delivery.mode == "announce":
        channels = configured(settings)
        for name, mark in news.take_channel_marks(db).items():
            leave_alone(settings.state, name, mark.address, mark.retry_at, is_dead=bool(mark.dead))

    outbox = Outbox(db, settings, projects, reporter)
    fresh = news.waiting_for(db, news.UNROUTED)
    to_post = outbox.for_channels(fresh)
    for channel, _ in channels:
        for item in to_post:
            news.add(db, item, channel.name)
    news.clear(db, news.UNROUTED)
    db.commit()

    # The digest is for the channels alone, and does not break the silence.
    outcome = reporter.outcome
    outcome.news += [msgspec.structs.asdict(item) for item in fresh if item.kind != "digest"]
    outcome.announcement = outbox.printed([News(**item) for item in outcome.news])

    for position, (channel, url) in enumerate(channels):
        fair_share = (deadline - time.monotonic()) / (len(channels) - position)
        outbox.deliver(channel, url, min(LONGEST_CALL, fair_share), has_fresh=bool(to_post))


def _is_digest_due(db: Db, settings: Settings) -> bool:
    """Return whether a full week has passed since the last digest, or before the first one, since the first run."""
    if not settings.config.announce.weekly_digest:
        return False
    now = time.time()
    return now - news.start_of_digest_week(db, now) >= WEEK


class Outbox(msgspec.Struct):
    """Decides what may be told, and delivers it.

    It goes by today's config, which may have gained an exclusion or a secret while an item waited.
    """

    db: Db
    settings: Settings
    projects: Projects
    reporter: Reporter

    def for_channels(self, items: list[News]) -> list[News]:
        """Return the items that the user wants in a chat, redacted."""
        return [
            msgspec.structs.replace(item, text=redact_known(item.text), path=redact_known(item.path))
            for item in items
            if not self._is_private(item) and not self._is_unwanted(item)
        ]

    def printed(self, items: list[News]) -> str:
        """Return the text for standard output. OpenClaw's cron posts that to a chat, so it counts as a channel.

        What is kept out is still counted, because silence would mean that nothing was missing.
        """
        public = [item for item in items if not self._is_private(item)]
        wanted = self.for_channels(public)
        lines = []
        if wanted:
            lines.append(compose(wanted, MOST_PRINTED, _escape_for_markdown))
        elif public:
            lines.append(headline(public))
        if len(public) < len(items):
            opening = "-" if lines else f"{SIGNATURE}:"
            lines.append(f"{opening} {counted(len(items) - len(public), 'item')} for projects that are not announced.")
        return "\n".join(lines)

    def deliver(self, channel: Channel, url: str, seconds: float, *, has_fresh: bool) -> None:
        """Post all that waits for `channel` as one message. If that fails, keep it and warn."""
        undelivered = self.reporter.outcome.undelivered
        undelivered.pop(channel.name, None)
        items = self.for_channels(news.waiting_for(self.db, channel.name))
        record = record_of(self.settings.state, channel)
        if items and record.is_left_alone(url):
            reason = f"{channel.name} has asked us to wait."
            if record.is_dead(url):
                reason = f"The {channel.name} webhook is dead."
            undelivered[channel.name] = reason
            if has_fresh:
                fix = "The announcement is kept; see `extractor doctor`."
                self.reporter.warn(ExtractorError("undelivered", reason, fix))
            return
        try:
            if items:
                self.reporter.progress(f"posting to {channel.name}")
                text = compose(items, MOST_IN_CHAT, channel.escape, channel.limit)
                send_and_record(self.settings.state, channel, url, text, seconds)
            news.clear(self.db, channel.name)
        except Undelivered as error:
            is_known = record.is_dead(url) and error.dead
            undelivered[channel.name] = error.message
            if has_fresh or not is_known:
                self.reporter.warn(error)
        self.db.commit()

    def _is_unwanted(self, item: News) -> bool:
        return item.kind in ENTRY_KINDS and not self.settings.config.announce.entries

    def _is_private(self, item: News) -> bool:
        """Return whether the item is about a project that is not to be announced."""
        config = self.settings.config
        private = [*config.exclude_projects, *config.announce.exclude_projects]
        if not private or not item.project:
            return False
        project = self.projects.of(item.root or item.folder or item.project)
        names = (item.project, project.name)
        return any(is_listed(private, name, item.folder, item.root, project.root) for name in names)


def _escape_for_markdown(text: str) -> str:
    """Escape text as for a note, except for our own tags and plain paths, which the user may want to copy."""
    from extractor.notes.entries import escape  # A quiet run needs nothing of the notes.

    if text.startswith("/") and not set(text).intersection("<>[]@`"):
        return text
    tag, space, rest = text.partition(" ")
    if tag in ("[RULE]", "[PATTERN]", "[HEURISTIC]"):
        return f"{tag}{space}{escape(rest)}"
    return escape(text)

"""`alerts.json`: for each chat channel, whether it is to be left alone, and which health alerts it has heard.

It is not in learning.db, which may be the very thing that an alert is about.
"""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import msgspec

from extractor.announce.webhooks import LONGEST_CALL, Channel, Undelivered, send
from extractor.private_files import write_private
from extractor.settings.times import DAY
from extractor.transcript.turns import digest

FILE = "alerts.json"


class ChannelRecord(msgspec.Struct):
    """What is known of one channel. A URL is a secret, so it stands here as a digest, and a new one starts afresh."""

    level: int = 0  # Of the last health alert that it heard.
    reasons: list[str] = []  # Digests of that alert's reasons.
    dead: str = ""  # The URL that proved dead.
    busy: str = ""  # The URL that asked us to wait.
    retry_at: float = 0.0

    def is_dead(self, url: str) -> bool:
        return self.dead == digest(url)

    def is_left_alone(self, url: str) -> bool:
        """Tell whether this URL is not to be tried yet. A wait of over a day was set by a clock that was ahead."""
        return digest(url) in (self.dead, self.busy) and 0 < self.retry_at - time.time() <= DAY


def record_of(state: Path, channel: Channel) -> ChannelRecord:
    return _read(state).get(channel.name, ChannelRecord())


@contextmanager
def changing_record(state: Path, name: str) -> Iterator[ChannelRecord]:
    """Give a channel's record to the block, and save it. Where that fails, as on a full disk, posts are repeated."""
    with ExitStack() as stack:
        with suppress(OSError):  # A run and a health check may both be at work, so they take turns on the folder.
            state.mkdir(mode=0o700, parents=True, exist_ok=True)
            folder = os.open(state, os.O_RDONLY)
            stack.callback(os.close, folder)
            fcntl.flock(folder, fcntl.LOCK_EX)
        records = _read(state)
        yield records.setdefault(name, ChannelRecord())
        with suppress(OSError):
            write_private(state / FILE, msgspec.json.format(msgspec.json.encode(records)) + b"\n")


def send_and_record(state: Path, channel: Channel, url: str, text: str, seconds: float = LONGEST_CALL) -> None:
    """Post `text`, and record whether the channel is to be left alone. Raises Undelivered."""
    try:
        send(channel, url, text, seconds)
    except Undelivered as error:
        if error.retry_after:
            leave_alone(state, channel.name, digest(url), time.time() + error.retry_after, is_dead=error.dead)
        raise
    if record_of(state, channel).retry_at:
        leave_alone(state, channel.name, "", 0, is_dead=False)


def leave_alone(state: Path, name: str, url_digest: str, until: float, *, is_dead: bool) -> None:
    """Record that a URL is not to be tried until then."""
    with changing_record(state, name) as record:
        record.dead = url_digest if is_dead else ""
        record.busy = "" if is_dead else url_digest
        record.retry_at = until


def _read(state: Path) -> dict[str, ChannelRecord]:
    with suppress(OSError, msgspec.DecodeError):
        return msgspec.json.decode((state / FILE).read_bytes(), type=dict[str, ChannelRecord])
    return {}

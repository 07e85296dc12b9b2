"""Keeps each source's floor right: the time after which every turn in it gets read.

The floor has to survive a clock that was wrong, a store that was lost, and logs that have moved or vanished.
"""

import os
import time
from collections import defaultdict
from pathlib import Path

from extractor.errors import ExtractorError
from extractor.settings.times import HOUR, MINUTE
from extractor.sources.agents import AGENTS
from extractor.sources.logs import Log, LogError, Source, on_disk
from extractor.store import cursors
from extractor.store.cursors import LogBookmark, SourceBookmark
from extractor.store.database import Db

FIRST_LOOK_BACK = 4 * HOUR

Listing = list[Log | LogError]
"""What was found in one source: each log, or why it cannot be opened."""


def source_key(source: Source) -> str:
    """Return what the store knows a source by.

    An agent's folders share one key and so one floor. A folder that appears later is then read from the same moment.
    """
    return source.agent or str(source.root)


class Floors:
    """The stored bookmarks of all sources and logs, at the start of a run."""

    def __init__(self, db: Db) -> None:
        self._db = db
        self._sources = cursors.source_bookmarks(db)
        self.logs = cursors.log_bookmarks(db)

    def bookmark_for(
        self, source: Source, listing: Listing, since: float | None, backup: dict[str, float]
    ) -> SourceBookmark:
        """Return the source's bookmark, with its floor set for this run. `backup` holds the floors in the heartbeat."""
        key = source_key(source)
        logs = _logs_in(listing)
        if key not in self._sources:
            self._sources[key] = self._first_bookmark(logs, backup.get(key))
        bookmark = self._sources[key]
        _mend_after_wrong_clock(bookmark, logs)
        if since is not None:
            bookmark.floor = min(bookmark.floor, since)
        cursors.save_source(self._db, key, bookmark)
        return bookmark

    def _first_bookmark(self, logs: list[Log], floor: float | None) -> SourceBookmark:
        """Make the bookmark of a new source. `floor` is the one that it had, if only the store was lost."""
        now = time.time()
        if floor is None:
            # Going back to its last change reads nothing more, and loses nothing later if the clock is ahead.
            last_change = max((log.changed for log in logs), default=now)
            floor = min(now - FIRST_LOOK_BACK, last_change + 1)
        for key, old in self._sources.items():
            if old.is_gone or self._may_have_moved(key, logs):  # Then reading goes on where it stopped there.
                floor = min(floor, max(old.floor, old.last_turn or 0))
                old.is_gone = False
                cursors.save_source(self._db, key, old)
        return SourceBookmark(floor, began=now)

    def _may_have_moved(self, key: str, new_logs: list[Log]) -> bool:
        """Return whether a known source's logs are all missing, or some of them are among `new_logs` by name."""
        bookmarks = [bookmark for bookmark in self.logs.values() if bookmark.source == key and bookmark.agent]
        names = {(Path(log.path).name, log.session) for log in new_logs}
        if any((Path(bookmark.path).name, bookmark.session) in names for bookmark in bookmarks):
            return True
        return bool(bookmarks) and not any(on_disk(bookmark.path).exists() for bookmark in bookmarks)

    def forget_vanished(self, listings: dict[Source, Listing], *, discovered: bool) -> list[ExtractorError]:
        """Forget the logs that agents have deleted, and return a warning for each folder that has lost them all."""
        warnings = []
        for (key, source), bookmarks in self._vanished(listings, discovered).items():
            lost = [
                bookmark.path
                for bookmark in bookmarks
                if bookmark.agent and bookmark.stamp and not on_disk(bookmark.path).exists()
            ]
            remaining = listings[source] if source else []
            if lost and not any(Path(log.path).suffix == Path(lost[0]).suffix for log in remaining):
                warnings.append(_all_vanished(str(source.root) if source else os.path.commonpath(lost)))
                if key in self._sources:
                    self._sources[key].is_gone = True
                    cursors.save_source(self._db, key, self._sources[key])
            for bookmark in bookmarks:
                if bookmark.due is None:
                    cursors.forget_log(self._db, bookmark)
                else:  # Its last exchange is still to be judged.
                    bookmark.stamp = ""
                    cursors.save_log(self._db, bookmark)
        return warnings

    def _vanished(
        self, listings: dict[Source, Listing], discovered: bool
    ) -> dict[tuple[str, Source | None], list[LogBookmark]]:
        """Group the known logs that were looked for and not found: by source key, and by the folder they were in."""
        present = {(log.path, log.session) for listing in listings.values() for log in _logs_in(listing)}
        searched = {source_key(source) for source in listings}
        if discovered:
            searched.update(AGENTS)
        for source, listing in listings.items():
            if any(isinstance(log, LogError) for log in listing):
                searched.discard(source_key(source))

        vanished = defaultdict(list)
        for place, bookmark in self.logs.items():
            if place not in present and bookmark.source in searched:
                folder = next((source for source in listings if Path(bookmark.path).is_relative_to(source.root)), None)
                vanished[bookmark.source, folder].append(bookmark)
        return vanished


def _logs_in(listing: Listing) -> list[Log]:
    return [log for log in listing if isinstance(log, Log)]


def _mend_after_wrong_clock(bookmark: SourceBookmark, logs: list[Log]) -> None:
    """Bring back a bookmark that lies in the future, since a clock that was ahead set it.

    If every log lies in the future too, it is the clock that is behind now, and the bookmark stays.
    """
    now = time.time()
    bookmark_is_ahead = max(bookmark.floor, bookmark.began) > now + MINUTE
    logs_are_ahead = min((log.changed for log in logs), default=now) > now + MINUTE
    if bookmark_is_ahead and not logs_are_ahead:
        bookmark.floor = min(bookmark.floor, now) - FIRST_LOOK_BACK
        bookmark.began = now


def _all_vanished(folder: str) -> ExtractorError:
    fix = "If a disk is away, they are read once it is back. If they moved, point `logs` in the config at them."
    return ExtractorError("source_vanished", f"All the logs in {folder} have vanished.", fix)

"""Where reading starts in a source, even if the clock was wrong or the logs have moved, and what has vanished."""

import os
import time
from collections import defaultdict
from pathlib import Path

from extractor.errors import ExtractorError
from extractor.settings.times import HOUR, MINUTE
from extractor.sources import AGENTS, Log, LogError, Source
from extractor.sources.logs import on_disk
from extractor.store import cursors
from extractor.store.cursors import LogMark, SourceMark
from extractor.store.database import Db

FIRST_LOOK_BACK = 4 * HOUR

Listing = list[Log | LogError]
LogMarks = dict[tuple[str, str], LogMark]


def source_key(source: Source) -> str:
    """An agent's folders share one floor, so that a folder that appears later is read from the same moment."""
    return source.agent or str(source.root)


def first_mark(
    db: Db, floor: float | None, logs: Listing, sources: dict[str, SourceMark], known: LogMarks
) -> SourceMark:
    """The mark of a new source. `floor` is the one that it had, if only the store was lost."""
    now = time.time()
    # Going back to its last change reads nothing more, and loses nothing later if the clock is ahead.
    newest = max((log.changed for log in logs if isinstance(log, Log)), default=now)
    floors = [min(now - FIRST_LOOK_BACK, newest + 1) if floor is None else floor]
    names = {(Path(log.path).name, log.session) for log in logs if isinstance(log, Log)}
    for key, old in sources.items():
        marks = [mark for mark in known.values() if mark.source == key and mark.agent]
        is_copied = any((Path(mark.path).name, mark.session) in names for mark in marks)
        if old.is_gone or is_copied or (marks and not any(on_disk(mark.path).exists() for mark in marks)):
            floors.append(max(old.floor, old.last_turn or 0))  # This may be where its logs went.
            old.is_gone = False
            cursors.save_source(db, key, old)
    return SourceMark(min(floors), began=now)


def set_floor(mark: SourceMark, since: float | None, logs: Listing) -> None:
    now = time.time()
    # A mark in the future was set by a clock that was ahead. If every log is there too, the clock is behind now.
    is_ahead = max(mark.floor, mark.began) > now + MINUTE
    if is_ahead and min((log.changed for log in logs if isinstance(log, Log)), default=now) <= now + MINUTE:
        mark.floor, mark.began = min(mark.floor, now) - FIRST_LOOK_BACK, now
    if since is not None:
        mark.floor = min(mark.floor, since)


def forget_vanished(
    db: Db, listings: dict[Source, Listing], sources: dict[str, SourceMark], known: LogMarks, *, discovered: bool
) -> list[ExtractorError]:
    """Agents delete old logs, and the last words that we kept of them go too. A folder that lost all is warned of."""
    present = {(log.path, log.session) for logs in listings.values() for log in logs if isinstance(log, Log)}
    failing = {source_key(each) for each, logs in listings.items() if any(isinstance(log, LogError) for log in logs)}
    watched = {source_key(source) for source in listings} | (set(AGENTS) if discovered else set())
    vanished = defaultdict(list)
    for place, mark in known.items():
        if place not in present and mark.source in watched - failing:
            home = next((source for source in listings if Path(mark.path).is_relative_to(source.root)), None)
            vanished[mark.source, home].append(mark)
    warnings = []
    for (key, home), marks in vanished.items():
        lost = [mark.path for mark in marks if mark.agent and mark.stamp and not on_disk(mark.path).exists()]
        if lost and not (home and any(Path(log.path).suffix == Path(lost[0]).suffix for log in listings[home])):
            message = f"All the logs in {home.root if home else os.path.commonpath(lost)} have vanished."
            fix = "If a disk is away, they are read once it is back. If they moved, point `logs` in the config at them."
            warnings.append(ExtractorError("source_vanished", message, fix))
            if key in sources:
                sources[key].is_gone = True
                cursors.save_source(db, key, sources[key])
        for mark in marks:
            if mark.due is None:
                cursors.forget_log(db, mark)
            else:  # Its last exchange is still to be judged.
                mark.stamp = ""
                cursors.save_log(db, mark)
    return warnings

"""Chooses the one line that the human is shown as a session starts.

Runs and decisions publish a notice for each thing that waits: see `Notice` in `extractor.agenda`. At most one a day is
shown in a project. Each showing is recorded, so that a proposal which keeps being passed over falls silent.
"""

from __future__ import annotations

import fcntl
import json
import os
import time

from extractor.hook import NOTICES_FILE
from extractor.hook.checkouts import folders_up_from, is_checkout, names_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    Row = dict[str, Any]

SHOWN_FILE = "notices-shown.json"
SHORTEST_PAUSE = 5 * 3600  # So that work which runs past midnight gets no second line.


def take_notice(folder: str, state: str, text_to_show: Callable[[Row, str], str]) -> str:
    """Return the text of the notice that is due in `folder`, and record it as shown. Return "" if none is.

    `text_to_show` has the last word, given the notice and the config's path. It is slow, so it is asked last.
    """
    published = _published(state)
    now = time.time()
    notices = _current_in(folder, published["notices"], now)
    if not notices:
        return ""

    with open(os.path.join(state, SHOWN_FILE), "a+") as record:
        fcntl.flock(record, fcntl.LOCK_EX | fcntl.LOCK_NB)  # Of sessions that start at once, one gets the line.
        record.seek(0)
        shown = _parse_shown(record.read())
        projects = {notice["project"] for notice in notices if notice["folders"]} | names_of(_top_of(folder))
        if any(_is_same_day(shown["last"].get(project, 0), now) for project in projects):
            return ""
        due = [notice for notice in notices if shown["times"].get(notice["id"], 0) < notice["most_showings"]]
        text = text_to_show(due[0], published["config"]) if due else ""
        if not text:
            return ""

        notice = due[0]
        shown["times"][notice["id"]] = shown["times"].get(notice["id"], 0) + 1
        shown["last"].update(dict.fromkeys(projects, now))
        record.truncate(0)
        json.dump(shown, record)
    return text


def are_stale(state: str) -> bool:
    """Return whether no notices are published, or a file that they were drawn from has changed since."""
    try:
        return any(has_changed_since_published(path, state) for path in _published(state)["sources"])
    except (OSError, ValueError, LookupError, TypeError):
        return True


def has_changed_since_published(path: str, state: str) -> bool:
    try:
        return os.stat(path).st_mtime_ns > os.stat(os.path.join(state, NOTICES_FILE)).st_mtime_ns
    except OSError:
        return False


def _published(state: str) -> Row:
    with open(os.path.join(state, NOTICES_FILE), "rb") as file:
        return dict(json.load(file))


def _top_of(folder: str) -> str:
    """Return the top of the folder's checkout, or the folder itself if it is in none."""
    top = folders_up_from(folder)[-1]
    return top if is_checkout(top) else folder


def _current_in(folder: str, notices: list[Row], now: float) -> list[Row]:
    """Return the notices for this folder's project that are neither put off nor out of date."""
    folders = folders_up_from(folder)
    names = {*folders, *names_of(folders[-1])}
    current = []
    for notice in notices:
        is_here = not notice["folders"] or not names.isdisjoint(notice["folders"])
        is_stale = notice["not_after"] is not None and now > notice["not_after"]
        if is_here and now >= notice["not_before"] and not is_stale:
            current.append(notice)
    return current


def _parse_shown(text: str) -> Row:
    """Return when each project last had a line, and how many times each notice was shown."""
    try:
        shown = json.loads(text)
        return {"last": dict(shown["last"]), "times": dict(shown["times"])}
    except (ValueError, LookupError, TypeError):
        return {"last": {}, "times": {}}


def _is_same_day(then: float, now: float) -> bool:
    return abs(now - then) < SHORTEST_PAUSE or time.localtime(then)[:3] == time.localtime(now)[:3]

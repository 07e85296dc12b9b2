"""Chooses the one line that the hook shows to the human as a session starts.

Runs and decisions publish a notice for each thing that waits. The hook shows at most one a day in a project, and
remembers which, so that a proposal that keeps being passed over falls silent.
"""

import fcntl
import time
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct

from extractor.agents.known import AGENTS
from extractor.hook import NOTICES_FILE
from extractor.hook.checkouts import folders_up_from, names_of
from extractor.private_files import private_opener

SHOWN_FILE = "notices-shown.json"
SHORTEST_PAUSE = 5 * 3600  # So that work which runs past midnight gets no second line.


class Notice(Struct):
    """One thing that waits for the human in one project."""

    id: str
    project: str
    folders: list[str]  # The names that the project's checkouts go by. Empty for a rule that holds everywhere.
    text: str
    most_showings: int
    not_before: float = 0.0  # The human has put it off until then.
    not_after: float | None = None  # From then on it is no news.


class Published(Struct):
    config: str  # The file in which the line can be switched off.
    notices: list[Notice]  # The one to lead with comes first.


class Shown(Struct):
    last_by_project: dict[str, float] = {}
    times_by_notice: dict[str, int] = {}


def notice_for(folder: str, agent: str, log: str, state: str) -> str:
    """Return the line for a session that starts in `folder`, or "" if none is due. A line is counted as shown."""
    known = AGENTS.get(agent)
    if not known or not known.is_watched:
        return ""
    published = msgspec.json.decode(Path(state, NOTICES_FILE).read_bytes(), type=Published)
    now = time.time()
    folders = folders_up_from(folder)
    names = {*folders, *names_of(folders[-1])}
    here = [notice for notice in published.notices if _applies(notice, names, now)]
    if not here or not known.is_watched(log) or not _is_switched_on(Path(published.config)):
        return ""

    notice = _take_turn(here, Path(state, SHOWN_FILE), now)
    if not notice:
        return ""
    from extractor.agents.skill import has_skill  # Most sessions get no line, and should not wait for this.

    how = "say “review lessons”" if has_skill(agent) else "run `extractor review`"
    return f"Lesson extractor: {notice.text} To settle it, {how}."


def _applies(notice: Notice, names: set[str], now: float) -> bool:
    is_here = not notice.folders or not names.isdisjoint(notice.folders)
    is_stale = notice.not_after is not None and now > notice.not_after
    return is_here and now >= notice.not_before and not is_stale


def _is_switched_on(config: Path) -> bool:
    from extractor.settings import load_settings

    return load_settings(config if config.exists() else None, {}).config.announce.in_agent


def _take_turn(notices: list[Notice], shown_file: Path, now: float) -> Notice | None:
    """Pick the first notice that may still be shown, and record it. Of sessions that start at once, one gets it."""
    with open(shown_file, "a+b", opener=private_opener) as file:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        file.seek(0)
        shown = Shown()
        with suppress(msgspec.DecodeError):
            shown = msgspec.json.decode(file.read(), type=Shown)

        projects = {notice.project for notice in notices}
        if any(_is_same_day(shown.last_by_project.get(project, 0), now) for project in projects):
            return None
        for notice in notices:
            times = shown.times_by_notice.get(notice.id, 0)
            if times < notice.most_showings:
                shown.times_by_notice[notice.id] = times + 1
                shown.last_by_project.update(dict.fromkeys(projects, now))
                file.truncate(0)
                file.write(msgspec.json.encode(shown))
                return notice
    return None


def _is_same_day(then: float, now: float) -> bool:
    return abs(now - then) < SHORTEST_PAUSE or time.localtime(then)[:3] == time.localtime(now)[:3]

"""Showing a model what the agent did around a lesson's tellings, and trying the guards that it then suggests.

A guard is offered only if it would have stopped the agent before one of those tellings. The agent's commands are
never stored, so they are read from the logs each time.
"""

import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from extractor.errors import UsageError
from extractor.hook import language
from extractor.hook.commands import program_of
from extractor.judges.model.questions import GuardIdea, Telling
from extractor.lessons.lesson_store import LessonStore
from extractor.rules.guards import checked_guard
from extractor.rules.replay import PastSession, Step, replay
from extractor.sources.chosen import LOCAL, logs_of, read_whole
from extractor.sources.logs import LogError, Source
from extractor.store import usage
from extractor.store.guards import Guard
from extractor.store.lessons import SuggestedGuard
from extractor.transcript.incidents import Evidence, Reminder
from extractor.transcript.redaction import redact
from extractor.transcript.text import clip, one_line
from extractor.wording.likeness import subject_of
from extractor.wording.risky import is_risky
from extractor.wording.words import terms

# How much of the agent's work is shown with one telling.
LAST_COMMANDS = 8
RELATED_COMMANDS = 4  # Earlier ones that share a word with the lesson.
NEXT_COMMANDS = 6
FILES = 4
COMMAND_CHARS = 110
REPLY_START_CHARS = 140
REPLY_END_CHARS = 400  # That is where an agent asks, offers or hands over.

MOST_IDEAS = 3
MOST_IDLE_SHARE = 1 / 3  # Of the sessions in which the lesson did not come up.
LATEST_SESSIONS = 40  # A guard is tried on these, besides those of its tellings.
MOST_BYTES = 300_000_000  # Of the logs that are read for the lessons of one project.

# Commands that only look. No guard is about them, and they are most of what an agent runs.
_LOOKING = frozenset(
    """
    cd ls cat head tail grep rg find sed awk wc sort uniq cut tr echo printf pwd nl jq sleep true test [ stat tree
    which diff xargs tee export set done readlink pgrep ps mkdir
    """.split()  # noqa: SIM905
)
_GIT_LOOKING = frozenset(["status", "diff", "log", "show", "rev-parse"])


class History:
    """Past sessions, read from their logs when they are first needed, within a limit of bytes and of time."""

    def __init__(self, lesson_store: LessonStore, deadline: float) -> None:
        self._store = lesson_store
        self._deadline = deadline  # On the monotonic clock.
        self._bytes_left = MOST_BYTES
        self._read: dict[tuple[str, str], PastSession | None] = {}

    def session_of(self, telling: Reminder) -> PastSession | None:
        """Return the session in which a lesson was told, unless its log is gone."""
        session = telling.session
        return self._session(session.path, session.id if session.in_database else "")

    def to_try_on(self, tellings: Sequence[Reminder]) -> list[PastSession]:
        """Return the sessions of these tellings, and the latest others of their projects."""
        found = [self.session_of(telling) for telling in tellings]
        projects = self._store.projects
        identities = {alias for telling in tellings for alias in projects.aliases(telling.session.identity)}
        found += [self._session(*log) for log in usage.latest_logs(self._store.db, identities, LATEST_SESSIONS)]
        return list(dict.fromkeys(past for past in found if past))

    def _session(self, path: str, name_in_database: str) -> PastSession | None:
        if (path, name_in_database) not in self._read:
            self._read[path, name_in_database] = self._read_log(path, name_in_database)
        return self._read[path, name_in_database]

    def _read_log(self, path: str, name_in_database: str) -> PastSession | None:
        if time.monotonic() > self._deadline:
            return None
        for log in logs_of([Source(LOCAL, Path(path))], []):
            if log.session == name_in_database and log.size <= self._bytes_left:
                self._bytes_left -= log.size
                with suppress(LogError):
                    whole = read_whole(self._store.settings, self._store.projects, log)
                    return PastSession(whole.session, whole.turns)
        return None


def with_activity(quotation: Evidence, past: PastSession, wording: str) -> Telling:
    """Return a telling with the commands, edits and last reply before it, and the commands and edits after it."""
    earlier = [step for step in past.steps if step.turn.line < quotation.line]
    later = [step for step in past.steps if step.turn.line > quotation.line]

    latest_first = _commands_of(reversed(earlier))
    subject = set(subject_of(wording))
    related = [command for command in latest_first[LAST_COMMANDS:] if subject.intersection(terms(command))]
    shown = [*latest_first[:LAST_COMMANDS], *related[:RELATED_COMMANDS]]
    before = [*_edits_of(earlier[::-1], subject), *(("ran", command) for command in reversed(shown))]
    if earlier and earlier[-1].turn.role == "assistant":
        before.append(("finished", _ends_of(earlier[-1].turn.text)))

    ends = (position for position, step in enumerate(later) if step.turn.role == "assistant")
    response = later[: next(ends, len(later))]
    after = [*_edits_of(response, subject), *(("ran", command) for command in _commands_of(response)[:NEXT_COMMANDS])]
    return Telling(quotation, before, after)


def _ends_of(reply: str) -> str:
    words = one_line(redact(reply))
    if len(words) <= REPLY_START_CHARS + REPLY_END_CHARS:
        return words
    return f"{clip(words, REPLY_START_CHARS)} {words[-REPLY_END_CHARS:].partition(' ')[2]}"


def _commands_of(steps: Iterable[Step]) -> list[str]:
    """Return the start of each command that does more than look, once. Of those alike, the first is kept."""
    by_start: dict[tuple[str, ...], list[str]] = {}
    for step in steps:
        for command in step.commands:
            words = command.layers[0]
            program = program_of(words)
            if program not in _LOOKING and not (program == "git" and _GIT_LOOKING.intersection(words[1:4])):
                by_start.setdefault(tuple(words[:3]), words)
    return [_outline(words) for words in by_start.values()]


def _outline(words: Sequence[str]) -> str:
    """Return a command without the arguments that are prose or a script, such as a commit's message."""
    plain = [word if len(word.split()) == 1 and word != "$" else "…" for word in words]
    return clip(one_line(redact(" ".join(plain))), COMMAND_CHARS)


def _edits_of(steps: Sequence[Step], subject: set[str]) -> list[tuple[str, str]]:
    """Return one line of edited files, if there are any. Those that share a word with the lesson come first."""
    paths = list(dict.fromkeys(path for step in steps for path in step.paths))
    if not paths:
        return []
    paths.sort(key=lambda path: subject.isdisjoint(terms(path)))
    return [("edited", ", ".join(clip(redact(path), COMMAND_CHARS) for path in paths[:FILES]))]


def best_guard(
    ideas: Sequence[GuardIdea], tellings: Sequence[Reminder], sessions: Sequence[PastSession]
) -> SuggestedGuard | None:
    """Replay a model's ideas, and return the best one if it is worth offering.

    The best stops the agent before the most tellings, and of equals it is the one least often in the way.
    """
    guards = filter(None, map(guard_from, ideas[:MOST_IDEAS]))
    replayed = [_replayed(guard, tellings, sessions) for guard in guards]
    best = max(replayed, key=lambda suggestion: (suggestion.preceded, -suggestion.idle_stops), default=None)
    if not best or not best.preceded or _stops_routine_work(best):
        return None
    return best


def _stops_routine_work(suggestion: SuggestedGuard) -> bool:
    """Return whether it would stop the agent in many of the sessions where the user had nothing to say.

    A guard that only asks for a missing step at the finish may do that, since it interrupts nothing.
    """
    guard = suggestion.guard
    if guard.kind == "finish" and (guard.unless_ran or guard.unless_edited):
        return False
    return suggestion.idle_stops > MOST_IDLE_SHARE * suggestion.other_sessions


def guard_from(idea: GuardIdea) -> Guard | None:
    """Return the guard that a model means, or None if it is not sound."""
    if idea.after_run and idea.after_edit:  # A model means "after both", and the guard would act after either.
        return None
    conditions = {
        language.AFTER_RUN: idea.after_run,
        language.AFTER_EDIT: idea.after_edit,
        language.UNLESS_RAN: idea.unless_ran,
        language.UNLESS_EDITED: idea.unless_edited,
        language.CONTAINING: idea.containing,
    }
    parts = {name: values for name, values in conditions.items() if values}
    when = idea.when.lower()
    if when == "finish" and parts:  # With no condition it would hold the agent back in every session.
        parts[language.AT_FINISH] = []
    elif when in (language.BLOCK, language.REMIND) and idea.commands:
        parts[when] = idea.commands
    try:
        guard = checked_guard(parts)
    except UsageError:
        return None
    return None if is_risky(guard.text) else guard


def _replayed(guard: Guard, tellings: Sequence[Reminder], sessions: Sequence[PastSession]) -> SuggestedGuard:
    stops = replay(guard, sessions).stops
    replayed = {past.session.id for past in sessions}
    told_in = {telling.session.id for telling in tellings}
    tried = [telling for telling in tellings if telling.session.id in replayed]
    preceded = [
        telling
        for telling in tried
        if any(stop.session == telling.session.id and stop.time < telling.time for stop in stops)
    ]
    idle_stops = sum(stop.session not in told_in for stop in stops)
    return SuggestedGuard(guard, len(preceded), len(tried), idle_stops, len(replayed - told_in))

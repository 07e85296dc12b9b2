"""What a guard would have done in past sessions. It is the hook's own code that decides."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from extractor.errors import ExtractorError
from extractor.hook.checkouts import checkout_of, names_of
from extractor.hook.commands import Command, commands_run
from extractor.hook.guard import BROKEN, KEPT, NOT_DUE, Actions, ActiveGuard, without_call
from extractor.hook.language import as_text, may_concern
from extractor.hook.matching import path_in_project
from extractor.settings import Settings
from extractor.sources.chosen import Choice, chosen_sources, whole_sessions
from extractor.sources.tools import shell_command
from extractor.store import cursors
from extractor.store.database import Db
from extractor.store.guards import Guard
from extractor.store.rules import EVERYWHERE
from extractor.transcript.projects import Projects
from extractor.transcript.redaction import redact
from extractor.transcript.text import clip, counted, one_line
from extractor.transcript.turns import FINISH, Session, Turn, digest, outcomes_of_calls

MOST_EXAMPLES = 3

_TEMPORARY_FOLDERS = ("/tmp/", "/private/", "/var/")


class Step(Struct, frozen=True):
    """A turn that a guard would have seen: a shell command, an edit, or the reply with which the agent finished."""

    turn: Turn
    commands: Sequence[Command] = ()
    words: str = ""  # All the words of its commands.
    paths: Sequence[str] = ()  # The edited files, from the top of the project.
    outcome: str = ""  # As in `Turn`: how the call ended, if badly.
    prompt: Turn | None = None  # The human's last turn before it.
    is_copy: bool = False  # Another session has it too, and it is counted there.


class PastSession:
    """All the turns of a session, parsed once for any number of guards."""

    def __init__(self, session: Session, turns: Sequence[Turn]) -> None:
        self.session = session
        self.steps = list(_steps(session, turns))

    def mark_copies(self, seen: set[str]) -> None:
        """Mark the steps that a fork or a duplicate shares with the sessions `seen` so far, and add its own to those.

        A step is known by its prompt, by what it did, and by how often it has done that since the prompt.
        """
        times_done: Counter[str] = Counter()
        for position, step in enumerate(self.steps):
            if not step.prompt:
                continue
            done = digest(step.turn.text, shell_command(step.turn), step.turn.edited)
            under_each_key = [digest(key, done) for key in (step.prompt.key, step.prompt.alias) if key]
            times_done.update(under_each_key)
            names = {digest(name, times_done[name]) for name in under_each_key}
            if names & seen:
                self.steps[position] = replace(step, is_copy=True)
            seen |= names


class Stop(Struct, frozen=True):
    """Where and when the agent would have been stopped."""

    path: str
    session: str
    line: int
    time: float


class Replay(Struct):
    """What a guard would have done."""

    at_finish: bool = False
    commands: int = 0  # All that were tried. For a guard at the finish, the agent's final replies.
    stopped: int = 0
    sessions: int = 0  # Those in which it stopped the agent.
    stops: list[Stop] = []
    examples: list[str] = []  # Redacted.
    # Only where a command needs an earlier command: how often the first ran when due, and how often after the other.
    chances: int = 0
    kept: int = 0

    @property
    def compliance(self) -> str:
        """As in "kept in 31 of 40 chances", or "" if the guard cannot tell."""
        return f"kept in {self.kept:,} of {counted(self.chances, 'chance')}" if self.chances else ""

    def __str__(self) -> str:
        tried = counted(self.commands, "past turn" if self.at_finish else "past command")
        if not self.commands:
            return f"There are no past {'turns' if self.at_finish else 'commands'} to try the guard on."
        verb = "held the agent back at the end of" if self.at_finish else "stopped"
        if self.stopped:
            where = counted(self.sessions, "session")
            lines = [f"The guard would have {verb} {self.stopped:,} of {tried}, in {where}:"]
        else:
            lines = [f"The guard would have {verb} none of {tried}."]
        lines += [f"  {example}" for example in self.examples]
        if self.compliance:
            lines.append(f"The rule was {self.compliance}.")
        return "\n".join(lines)


def past_sessions(
    settings: Settings, db: Db, projects: Projects, project: str = EVERYWHERE, since: float = 0
) -> Iterator[PastSession]:
    """Yield a project's sessions that went on after `since`, from the logs that runs read or have read."""
    if "logs" not in settings.flags:
        folders = [str(source.root) for source in chosen_sources(settings)]
        read_before = [log.path for log in cursors.log_bookmarks(db).values() if log.agent]
        settings = replace(settings, config=replace(settings.config, logs=[*folders, *read_before]))
    seen: set[str] = set()
    with suppress(ExtractorError):  # There are no logs.
        for whole in whole_sessions(Choice(settings, projects), since, [], with_sub_agents=True):
            if project in (EVERYWHERE, whole.session.identity):
                past = PastSession(whole.session, whole.turns)
                past.mark_copies(seen)
                yield past


def replay(
    guard: Guard, sessions: Iterable[PastSession], *, rule_text: str = "", since: float = 0, everywhere: bool = False
) -> Replay:
    """Try a guard on past sessions, as if it had been added at the time `since`.

    Unless its rule holds `everywhere`, it does not see the commands that ran in another project's folder.
    """
    active = ActiveGuard(guard.parts, rule_text)
    totals = Replay(at_finish=active.is_at_finish)
    for past in sessions:
        results = [
            (step, result)
            for step, result in _results(active, past, everywhere)
            if step.turn.time >= since and not step.is_copy
        ]
        totals.commands += len(results)
        if guard.needs_earlier_command:
            that_ran = [result for step, result in results if step.outcome not in ("blocked", "rejected")]
            totals.kept += that_ran.count(KEPT)
            totals.chances += that_ran.count(KEPT) + that_ran.count(BROKEN)
        broken = [step.turn for step, result in results if result == BROKEN]
        _add_stops(totals, past.session, broken if active.blocks else broken[:1])
    return totals


def _results(guard: ActiveGuard, past: PastSession, everywhere: bool) -> Iterator[tuple[Step, str]]:
    """Yield each step at which the guard could have acted, with what it finds there."""
    text = as_text(guard.parts)
    actions: Actions = []
    for call, step in enumerate(past.steps, start=1):
        if step.turn.role == "assistant":
            if guard.is_at_finish:
                yield step, guard.at_finish(step.turn.text, actions)
            continue
        result, actions_if_run = NOT_DUE, actions
        for path in step.paths:
            actions_if_run = guard.after_edit(path, actions_if_run, call)
        if step.commands and may_concern(text, step.words):
            commands = [
                command
                for command in step.commands
                if everywhere or not _is_elsewhere(command.folder, past.session.folder)
            ]
            result, actions_if_run = guard.before_script(shell_command(step.turn), commands, actions, call)
        if step.commands and not guard.is_at_finish:
            yield step, result
        if step.outcome == "failed":
            actions = without_call(actions_if_run, call)
        elif not step.outcome:
            actions = actions_if_run


def _add_stops(totals: Replay, session: Session, turns: list[Turn]) -> None:
    totals.stopped += len(turns)
    totals.sessions += bool(turns)
    for turn in turns:
        totals.stops.append(Stop(session.path, session.id, turn.line, turn.time))
        if len(totals.examples) < MOST_EXAMPLES:
            example = clip(one_line(redact(shell_command(turn) or turn.text)), 160)
            if example not in totals.examples:
                totals.examples.append(example)


def _steps(session: Session, turns: Sequence[Turn]) -> Iterator[Step]:
    outcomes = outcomes_of_calls(turns)
    prompt = None
    for position, turn in enumerate(turns):
        outcome = outcomes.get(position, "")
        if turn.role == "user":
            prompt = turn
        elif turn.role == "assistant" and _is_final_reply(turns, position):
            yield Step(turn, prompt=prompt)
        elif shell_command(turn):
            commands = commands_run(shell_command(turn), session.folder or "/")
            words = " ".join(command.text for command in commands)
            yield Step(turn, commands, words, outcome=outcome, prompt=prompt)
        elif turn.edited:
            yield Step(turn, paths=edited_paths(session, turn), outcome=outcome, prompt=prompt)


def _is_final_reply(turns: Sequence[Turn], position: int) -> bool:
    following = turns[position + 1 : position + 2]
    return all(turn.role == "user" or turn.tool == FINISH for turn in following)


def edited_paths(session: Session, turn: Turn) -> list[str]:
    """Return the files that a turn edited, from the top of their project. Plans and the like are left out."""
    files = (os.path.normpath(Path(session.folder or "/", file)) for file in turn.edited)
    paths = (path_in_project(file, _top_for(file, session)) for file in files)
    return [path for path in paths if path]


def _top_for(file: str, session: Session) -> str:
    """Return the top of the checkout that held a file. It may be gone by now, or be on another machine."""
    before, worktrees, rest = file.partition("/.claude/worktrees/")
    if worktrees:
        return before + worktrees + rest.partition("/")[0]
    for top in (session.root, session.folder):
        if top and file.startswith(f"{top}/"):
            return top
    folder = str(Path(file).parent)
    if file.startswith(_TEMPORARY_FOLDERS) or _is_elsewhere(folder, session.folder):
        return session.folder or "/nowhere"
    return checkout_of(folder) or "/"


@cache
def _is_elsewhere(folder: str, own_folder: str) -> bool:
    """Tell whether a folder is known to lie outside the project. One that is gone may have been a worktree."""
    if not own_folder or folder == own_folder or not os.path.isdir(folder):  # noqa: PTH112
        return False
    own_checkout = checkout_of(own_folder)
    if not own_checkout:
        return not f"{folder}/".startswith(f"{own_folder}/")
    return names_of(checkout_of(folder) or folder).isdisjoint(names_of(own_checkout))

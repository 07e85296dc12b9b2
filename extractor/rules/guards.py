"""A rule's guard, and what passes between the rules and the hook."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from msgspec import Struct

from extractor.errors import UsageError
from extractor.hook import STOPS_FOLDER, language
from extractor.hook.commands import commands_run, matches, simple_commands
from extractor.hook.language import GuardError, Parts
from extractor.sources import shell_command
from extractor.store.guards import Guard
from extractor.transcript.redaction import redact
from extractor.transcript.text import clip, counted, one_line
from extractor.transcript.turns import Turn


def checked_guard(parts: Parts) -> Guard:
    """Build the guard that the user or a model asks for. Raise UsageError, with the reason, if it cannot be had."""
    try:
        language.check(parts)
        for name, values in parts.items():
            if any(redact(value) != value for value in values):
                raise GuardError(f"The value of --{name} holds a secret.", name)
    except GuardError as error:
        raise UsageError("usage", str(error), _example_for(error.flag)) from None
    return Guard.of({name: list(dict.fromkeys(map(one_line, values))) for name, values in parts.items()})


def _example_for(flag: str) -> str:
    if flag in (language.AFTER_EDIT, language.UNLESS_EDITED):
        return f'Give a pattern of paths, as in --{flag} "src/**".'
    if flag == language.CONTAINING:
        return f'Give a few words, as in --{flag} "production".'
    if flag:
        return f'Give its first words, as in --{flag} "git push".'
    return 'Give one whole guard, as in --remind "git push" --unless-ran "make test".'


def stops(state: Path, id: str = "*") -> dict[str, int]:
    """How many commands each rule's guard has stopped, by the rule's id."""
    counts: Counter[str] = Counter()
    for file in state.glob(f"{STOPS_FOLDER}/{id}.*"):
        counts[file.name.rpartition(".")[0]] += file.stat().st_size
    return dict(counts)


# What a guard would have stopped, had it been there.

MOST_EXAMPLES = 3


class Replay(Struct):
    commands: int = 0  # All that were tried.
    stopped: int = 0
    sessions: int = 0  # Those in which it stopped one.
    examples: list[str] = []

    def __str__(self) -> str:
        if not self.commands:
            return "There are no past commands to try the guard on."
        past = counted(self.commands, "past command")
        if not self.stopped:
            return f"The guard would have stopped none of {past}."
        summary = f"The guard would have stopped {self.stopped:,} of {past}, in {counted(self.sessions, 'session')}:"
        return "\n  ".join([summary, *self.examples])


def replay(guard: Guard, sessions: Iterable[Iterable[Turn]]) -> Replay:
    result = Replay()
    for turns in sessions:
        scripts = list(filter(None, map(shell_command, turns)))
        met = [script for script in scripts if matches(simple_commands(guard.command)[0], commands_run(script))]
        stopped = met if guard.kind == "block" else met[:1]
        result.commands += len(scripts)
        result.stopped += len(stopped)
        result.sessions += bool(stopped)
        examples = (clip(one_line(redact(script)), 160) for script in stopped[:MOST_EXAMPLES])
        result.examples = list(dict.fromkeys([*result.examples, *examples]))[:MOST_EXAMPLES]
    return result

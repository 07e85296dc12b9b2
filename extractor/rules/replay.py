"""What a guard would have stopped, had it been there."""

from collections.abc import Iterable

from msgspec import Struct

from extractor.sources import shell_command
from extractor.store.rules import Guard
from extractor.transcript.redaction import redact
from extractor.transcript.text import clip, counted, one_line
from extractor.transcript.turns import Turn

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
        met = list(filter(guard.matches, scripts))
        stopped = met if guard.kind == "block" else met[:1]
        result.commands += len(scripts)
        result.stopped += len(stopped)
        result.sessions += bool(stopped)
        examples = (clip(one_line(redact(script)), 160) for script in stopped[:MOST_EXAMPLES])
        result.examples = list(dict.fromkeys([*result.examples, *examples]))[:MOST_EXAMPLES]
    return result

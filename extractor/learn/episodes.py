"""Episodes: runs of a session's turns on one topic, in the short form that `learn` reads."""

import math
import re
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Literal

from msgspec import Struct

from extractor.transcript.redaction import redact
from extractor.transcript.text import clip, clip_middle, one_line
from extractor.transcript.turns import Turn, digest

Kind = Literal["routine", "error_recovery", "pivot", "user_correction", "design_decision"]

# How many steps an episode has.
SHORTEST = 3
WINDOW = 10
LONGEST = 15
TEXT_CHARS = 700

_SAYS_LITTLE = re.compile(
    r"(?:(?:ok(?:ay)?|k|y|yes|yep|yeah|sure|lgtm|thanks?|thank you|thx|ty|cool|nice|great|good|perfect|done|got it"
    r"|(?:looks|sounds) good|go(?: on| ahead)?|continue|proceed|please|do it|好的?|谢谢|はい|danke|gracias|merci|да)"
    r"\b\W*)*"
)


class Step(Struct):
    """A turn as `learn` counts them: what the human typed, or what the agent said with the tool calls after it."""

    number: int
    key: str  # The same in a fork, and when the session has grown.
    turn: Turn  # Redacted and shortened.
    last_line: int
    calls: list[str] = []
    errors: list[str] = []


class Episode(Struct):
    """A run of steps on one topic."""

    steps: Sequence[Step]
    topic: str = ""
    kind: Kind = "routine"

    @property
    def turns(self) -> tuple[int, int]:
        return self.steps[0].number, self.steps[-1].number

    @property
    def lines(self) -> tuple[int, int]:
        return self.steps[0].turn.line, self.steps[-1].last_line

    @property
    def opening(self) -> Turn:
        """Return the human's first words in it, or else the agent's."""
        return min((step.turn for step in self.steps), key=lambda turn: (not turn.text, turn.role != "user"))


def steps_of(turns: Iterable[Turn]) -> list[Step]:
    """Turn a session's turns into steps, passing over a bare "ok" or "thanks"."""
    steps: list[Step] = []
    exchange = ""
    place = 0  # How many steps the exchange has so far.
    for turn in turns:
        if turn.role == "user":
            exchange = turn.key
            place = 0
        if turn.role != "tool" and _says_little(turn.text):
            continue
        joins_last_step = turn.role == "tool" and place > 0 and steps[-1].turn.role != "user"
        if not joins_last_step:
            text = "" if turn.role == "tool" else clip_middle(one_line(redact(turn.text)), TEXT_CHARS)
            said = Turn("user" if turn.role == "user" else "assistant", text, turn.time, turn.line, actor=turn.actor)
            steps.append(Step(len(steps) + 1, digest(exchange, place), said, turn.line))
            place += 1
        if turn.role == "tool":
            _add_tool(steps[-1], turn)
    return steps


def _says_little(text: str) -> bool:
    return len(text) < 40 and bool(_SAYS_LITTLE.fullmatch(re.sub(r"^\W+", "", text.casefold())))


def _add_tool(step: Step, turn: Turn) -> None:
    step.last_line = turn.line
    if turn.outcome == "failed":
        step.errors.append(clip(one_line(redact(turn.text)), 160) or "failed")
    elif turn.outcome == "blocked":
        step.calls.append("(stopped by a rule)")
    elif turn.outcome:
        step.calls.append(f"({turn.outcome} by the user)")
    else:
        step.calls.append(clip(one_line(redact(f"{turn.tool} {turn.target}")), 70))


def cut(steps: Sequence[Step], starts: Sequence[int] = ()) -> list[Sequence[Step]]:
    """Split at these step numbers as far as the bounds on size allow, or into even windows if there are none."""
    edges = [0]
    for position in sorted({start - steps[0].number for start in starts}):
        if edges[-1] + SHORTEST <= position <= len(steps) - SHORTEST:
            edges.append(position)
    size = LONGEST if starts else WINDOW
    return [window for start, end in pairwise([*edges, len(steps)]) for window in windows(steps[start:end], size)]


def windows(steps: Sequence[Step], size: int) -> list[Sequence[Step]]:
    """Split `steps` evenly into as few parts as hold at most `size` each."""
    count = math.ceil(len(steps) / size)
    return [steps[len(steps) * part // count : len(steps) * (part + 1) // count] for part in range(count)]

"""Asking a model to cut a session into episodes, and what those teach."""

from collections.abc import Sequence

from msgspec import Struct

from extractor.judges.model import prompts
from extractor.judges.model.condense import as_data
from extractor.learn.episodes import LONGEST, TEXT_CHARS, Episode, Kind, Step, cut
from extractor.models import Model
from extractor.transcript.incidents import LearningType
from extractor.transcript.text import clip, clip_middle

STEPS_AT_ONCE = 120
EPISODES_AT_ONCE = 5
MOST_PER_EPISODE = 2
_SKIMMED_CHARS = 220


class Start(Struct):
    first_turn: int
    topic: str
    kind: Kind


class Outline(Struct):
    episodes: list[Start]


class Taught(Struct):
    episode: int
    observation: str
    generalisation: str
    type: LearningType


class Teachings(Struct):
    learnings: list[Taught]


def steps_at_once(model: Model) -> int:
    return max(LONGEST, min(STEPS_AT_ONCE, model.room // (2 * _SKIMMED_CHARS)))


def episodes_at_once(model: Model) -> int:
    return max(1, min(EPISODES_AT_ONCE, model.room // (LONGEST * TEXT_CHARS)))


def episodes_in(model: Model, steps: Sequence[Step]) -> list[Episode]:
    """Have the model cut `steps` into episodes. Whatever it answers, each step lands in one, of an allowed size."""
    lines = [_shown(step, _SKIMMED_CHARS, calls=2) for step in steps]
    answer = model.ask(prompts.EPISODES, "\n".join(["<transcript>", *lines, "</transcript>"]), Outline)
    starts = {start.first_turn: start for start in answer.episodes}
    if not any(step.number in starts for step in steps):
        raise model.malformed()
    episodes = []
    current = starts[min(starts)]
    for part in cut(steps, list(starts)):
        named = [starts[step.number] for step in part if step.number in starts]
        # A part that is too short to stand alone lends its kind to the episode that takes it in.
        telling = next((start for start in named if start.kind != "routine"), named[0] if named else current)
        episodes.append(Episode(part, clip(telling.topic, 80), telling.kind))
        current = named[-1] if named else current
    return episodes


def taught_by(model: Model, episodes: Sequence[Episode]) -> list[list[Taught]]:
    """Ask the model what each episode teaches."""
    lines = []
    for number, episode in enumerate(episodes, 1):
        steps = (_shown(step, TEXT_CHARS, calls=5) for step in episode.steps)
        lines += [f'<episode number="{number}" kind="{episode.kind}">', *steps, "</episode>"]
    answer = model.ask(prompts.LEARNINGS, "\n".join(lines), Teachings)
    teachings: list[list[Taught]] = [[] for _ in episodes]
    for taught in answer.learnings:
        if taught.observation and taught.generalisation and 1 <= taught.episode <= len(episodes):
            teachings[taught.episode - 1].append(taught)
    return [of_episode[:MOST_PER_EPISODE] for of_episode in teachings]


def _shown(step: Step, chars: int, calls: int) -> str:
    """Write a step as one line of a prompt, with at most `chars` of its text and `calls` of its tool calls."""
    tools = list(dict.fromkeys(step.calls))
    if len(tools) > calls:
        tools[calls:] = [f"{len(tools) - calls} more"]
    parts = {
        "user" if step.turn.role == "user" else "agent": clip_middle(step.turn.text, chars),
        "tools": "; ".join(tools),
        "errors": "; ".join(clip(error, chars // 2) for error in list(dict.fromkeys(step.errors))[:calls]),
    }
    return " ".join([str(step.number), *(f"{name} {as_data(text)}" for name, text in parts.items() if text)])

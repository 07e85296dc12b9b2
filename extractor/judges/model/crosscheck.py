"""Asking a model which incidents a note's entries already cover."""

from collections.abc import Sequence

from msgspec import Struct

from extractor.judges.model import prompts
from extractor.judges.model.condense import as_data, packed
from extractor.models import Model
from extractor.transcript.incidents import Incident
from extractor.transcript.redaction import redact
from extractor.transcript.text import clip, one_line

MOST_ENTRIES = 100


class Match(Struct):
    mistake: int
    entry: int


class Answer(Struct):
    matches: list[Match]


def covering_entries(model: Model, incidents: Sequence[Incident], entries: Sequence[str]) -> list[int | None]:
    """For each incident, the position of the entry that covers it. The model sees the last entries, as the newest."""
    lines = [as_data(clip(one_line(redact(text)), 400)) for text in entries[-MOST_ENTRIES:]]
    room = (model.room - len(prompts.CROSS_CHECK)) // 2
    lines = next(packed(lines[::-1], len, room), [])[::-1]
    listed = [f"{number} {line}" for number, line in enumerate(lines, 1)]
    places: list[int | None] = []
    for some in packed([_told(incident) for incident in incidents], len, room):
        told = [f"{number} {text}" for number, text in enumerate(some, 1)]
        prompt = "\n".join(["<entries>", *listed, "</entries>", "<mistakes>", *told, "</mistakes>"])
        matches = model.ask(prompts.CROSS_CHECK, prompt, Answer).matches
        found = {
            each.mistake: len(entries) - len(lines) + each.entry - 1 for each in matches if 0 < each.entry <= len(lines)
        }
        places += [found.get(number) for number in range(1, len(some) + 1)]
    return places


def _told(incident: Incident) -> str:
    said = sorted([*incident.context[:3], *incident.evidence[:2]], key=lambda one: (one.time, one.line))
    quotes = [f"  {'user' if one.role == 'user' else 'agent'} {as_data(clip(one.text, 200))}" for one in said]
    return "\n".join([as_data(incident.summary), *quotes])

"""Asking Claude which incidents a note's entries already cover."""

from collections.abc import Sequence

from msgspec import Struct

from extractor.judges.claude import prompts
from extractor.judges.claude.client import Claude
from extractor.judges.claude.condense import as_data
from extractor.transcript.incidents import Incident
from extractor.transcript.redaction import redact
from extractor.transcript.text import clip, one_line

MOST_ENTRIES = 100


class Match(Struct):
    mistake: int
    entry: int


class Answer(Struct):
    matches: list[Match]


def covering_entries(claude: Claude, incidents: Sequence[Incident], entries: Sequence[str]) -> list[int | None]:
    """For each incident, the position of the entry that covers it. `entries` come from lesson sections only."""
    listed = [f"{n} {as_data(clip(one_line(redact(text)), 400))}" for n, text in enumerate(entries[:MOST_ENTRIES], 1)]
    told = [f"{number} {_told(incident)}" for number, incident in enumerate(incidents, 1)]
    prompt = "\n".join(["<entries>", *listed, "</entries>", "<mistakes>", *told, "</mistakes>"])
    matches = claude.ask(prompts.CROSS_CHECK, prompt, Answer).matches
    found = {match.mistake: match.entry - 1 for match in matches if 1 <= match.entry <= len(listed)}
    return [found.get(number) for number in range(1, len(incidents) + 1)]


def _told(incident: Incident) -> str:
    said = sorted([*incident.context[:3], *incident.evidence[:2]], key=lambda one: (one.time, one.line))
    quotes = [f"  {'user' if one.role == 'user' else 'agent'} {as_data(clip(one.text, 200))}" for one in said]
    return "\n".join([as_data(incident.summary), *quotes])

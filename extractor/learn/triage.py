"""Cutting a session into episodes and telling their kinds with no model: even windows, and cues for each kind."""

import re
from collections.abc import Collection, Sequence

from extractor.learn.episodes import Episode, Kind, Step, cut
from extractor.transcript.text import clip

_PIVOT = re.compile(
    r"\b(?:(?:different|another|simpler|better|alternative|new) (?:approach|way|strategy)|scrap (?:that|this|it)"
    r"|start over|back to the|never ?mind|change of plan|on second thought|(?:let's|let me|i'll) (?:just )?"
    r"(?:revert|switch|rethink)|(?:let's|let me|i'll|can we|we should) [^.!?]{3,80} instead|(?:won't|doesn't) work)\b"
)
_DIAGNOSIS = re.compile(
    r"\b(?:root cause|the culprit|found (?:it|the (?:bug|issue|problem|cause))|the (?:real |actual )?"
    r"(?:issue|problem|bug|cause|failure) (?:is|was)|fail(?:s|ed|ing) because|that explains)\b"
)
_DECISION = re.compile(
    r"\b(?:trade-?offs?|pros and cons|option [a-c1-3]|(?:two|three) (?:options|approaches|ways)|(?:go|going) with"
    r"|(?:i|i'd|we) (?:would )?(?:recommend|prefer|chose|decided|lean)|should we|let's (?:use|keep)"
    r"|design (?:choice|decision))\b"
)


def episodes_by_cues(steps: Sequence[Step], corrections: Collection[int]) -> list[Episode]:
    """Cut `steps` into episodes. `corrections` are the lines that the offline judge takes to show a mistake."""
    episodes = [Episode(part, kind=_kind(part, corrections)) for part in cut(steps)]
    for episode in episodes:
        episode.topic = clip(episode.opening.text, 60)
    return episodes


def _kind(steps: Sequence[Step], corrections: Collection[int]) -> Kind:
    said = " ".join(step.turn.text for step in steps).casefold().replace("’", "'")
    failures = sum(len(step.errors) for step in steps)
    if any(step.turn.role == "user" and step.turn.line in corrections for step in steps):
        return "user_correction"
    if _PIVOT.search(said):
        return "pivot"
    if failures > 1 or _DIAGNOSIS.search(said) or any(step.turn.line in corrections for step in steps):
        return "error_recovery"
    return "design_decision" if _DECISION.search(said) else "routine"

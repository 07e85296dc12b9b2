"""Invented conversations as exchanges, for the tests that call the judge itself."""

from pathlib import Path

import pytest

from benchmarks.detector.corpus import invented
from extractor.judges.offline import OfflineJudge
from extractor.transcript.turns import Session, Turn, exchanges_of

SESSION = Session("invented", "s1", "/logs/s1.jsonl", "bakery")


def talk(*said):
    """The human and the agent speak in turn, the human first."""
    roles = ("user", "assistant")
    return exchanges_of(SESSION, [Turn(roles[at % 2], text, at, at + 1, f"k{at}") for at, text in enumerate(said)])


def written(exchanges, **settings):
    return [incident for incident in OfflineJudge(**settings).judge(exchanges) if incident.sure]


def cases(*names):
    """`(holds, exchanges)` for each line of these files."""
    found = (case for name in names for case in invented(Path(__file__).with_name(name)))
    return [pytest.param(*case, id=f"{case[1][0].session.id}:{case[1][0].human.line}") for case in found]

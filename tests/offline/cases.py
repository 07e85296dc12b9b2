"""Invented conversations as exchanges, for the tests that call the judge itself."""

from pathlib import Path

import pytest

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
    """Read files whose lines are `+ or - | the agent before | the human | the reply`, as `(is +, exchanges)`."""
    found = []
    for name in names:
        for number, line in enumerate(Path(__file__).with_name(name).read_text("utf-8").splitlines(), 1):
            if line.startswith(("+", "-")):
                sign, before, human, reply = (part.strip() for part in line.split("|"))
                said = ["", before, human] if before else [human]
                exchanges = talk(*said, reply) if reply else talk(*said)
                found.append(pytest.param(sign == "+", exchanges, id=f"{name}:{number}"))
    return found

"""A hit: one kind of signal in one human turn. All of its text is redacted."""

from typing import Literal, get_args

from msgspec import Struct

from extractor.transcript.incidents import Evidence, Severity
from extractor.transcript.turns import Session

Kind = Literal[
    "friction", "correction", "preference", "decision", "praise", "approval", "repair", "failure", "workflow"
]
KINDS: tuple[Kind, ...] = get_args(Kind)

PAIN = dict.fromkeys(KINDS, 0) | {"friction": 2, "correction": 2, "repair": 2, "failure": 1, "preference": 1}
"""How much a kind tells of what is going wrong."""


class Hit(Struct, frozen=True):
    session: Session
    key: str  # The turn's.
    kind: Kind
    severity: Severity
    evidence: Evidence  # Quotes the telling sentences.
    context: tuple[Evidence, ...]  # What the agent said and did around the turn, in order.
    topic: tuple[str, ...]  # The terms that say what it is about, without those that made it a signal.
    settles: str = ""  # The agent's option or question, when the human only picked: "B".

    @property
    def time(self) -> float:
        return self.evidence.time

    @property
    def text(self) -> str:
        return self.evidence.text

    @property
    def gist(self) -> str:
        return f"{self.text} → {self.settles}" if self.settles else self.text

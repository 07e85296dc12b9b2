"""Reminders: what the human told the agent that would apply again. All text is redacted, plain and not yet escaped."""

from typing import Literal

from msgspec import Struct

from extractor.transcript.incidents import Evidence, Severity
from extractor.transcript.turns import Session


class Reminder(Struct, omit_defaults=True, kw_only=True):
    """One occasion that teaches a lesson. Incidents and learnings are filed in this form too."""

    id: str
    origin: Literal["reminder", "incident", "learning", "signal"] = "reminder"
    session: Session
    time: float
    day: str = ""  # On the human's clock. It is filled in when the reminder is stored.
    exchange: str = ""  # The key of the exchange in which it was said.
    evidence: list[Evidence]
    guidance: str = ""  # One sentence that could stand in an instruction file. An incident may have none.
    is_stated: bool = False  # The human put it as standing: "always", "from now on".
    severity: Severity = "low"
    is_severe_correction: bool = False

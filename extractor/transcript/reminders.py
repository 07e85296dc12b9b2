"""Reminders: what the human told the agent that would apply again. All text is redacted, plain and not yet escaped."""

from typing import Literal

from msgspec import Struct

from extractor.transcript.incidents import Evidence, Severity
from extractor.transcript.turns import Session

_NIGHT = 5 * 3600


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
    by_model: bool = False

    def comes_again(self, first: "Reminder") -> bool:
        """Whether it is in another session, or on another day. Work that runs past midnight is one day."""
        return self.session.id != first.session.id or (self.day != first.day and self.time - first.time > _NIGHT)

    @property
    def quotation(self) -> Evidence | None:
        """The human's words, or failing those the agent's."""
        return min(self.evidence, key=lambda one: one.role != "user", default=None)

    @property
    def words(self) -> str:
        """What it is compared by."""
        return self.guidance or (self.quotation.text if self.quotation else "")

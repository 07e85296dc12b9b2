"""What a judge finds in exchanges: incidents and reminders.

All text in these records is redacted already. It is plain, and is escaped only on its way into a note or a message.
"""

from typing import Annotated, Final, Literal

from msgspec import Meta, Struct, field

from extractor.transcript.redaction import redact
from extractor.transcript.text import clip, one_line
from extractor.transcript.turns import Role, Session, Turn

Severity = Literal["low", "medium", "high"]
SEVERITIES: tuple[Severity, ...] = ("low", "medium", "high")
LearningType = Literal["principle", "convention", "pattern", "howto", "observation"]

MODEL_JUDGE: Final = "claude"
"""What stores and JSON call the model judge, whichever model it was."""

QUOTE_CHARS = 400
PAST_MIDNIGHT_HOURS = 5


class Evidence(Struct, frozen=True, omit_defaults=True):
    """A short quotation from one turn, and where to find it."""

    path: str
    line: int
    role: Role
    text: str
    time: float
    session: str = ""  # Given for a database, where `line` counts rows within the session.
    actor: str = ""

    @property
    def speaker(self) -> str:
        if self.actor:
            return self.actor
        return "User" if self.role == "user" else "Agent"

    @property
    def place(self) -> str:
        """Where it is, in the form that `extractor explain` takes."""
        if self.session:
            return f"{self.path}#{self.session}:{self.line}"
        return f"{self.path}:{self.line}"


def quote(session: Session, turn: Turn, text: str | None = None) -> Evidence:
    """Quote the opening of a turn, or `text`, which is a part of it."""
    words = clip(one_line(redact(turn.text if text is None else text)), QUOTE_CHARS)
    session_id = session.id if session.in_database else ""
    return Evidence(session.path, turn.line, turn.role, words, turn.time, session_id, turn.actor)


class Incident(Struct, omit_defaults=True):
    """One mistake, with every turn that shows it."""

    session: Session
    exchanges: Annotated[list[str], Meta(min_length=1)]  # The keys of the exchanges that show it, earliest first.
    evidence: Annotated[list[Evidence], Meta(min_length=1)]  # Corrections and admissions, earliest first.
    context: list[Evidence]  # The request, the turn that erred, and others nearby.
    summary: str  # One line that makes sense with the log gone.
    severity: Severity
    judge: Literal["offline", "claude"]
    sure: bool = True  # Otherwise it is only possible, and waits for `extractor review`.
    significant: bool = False  # Worth a post-mortem.
    advice: str = field(default="", name="lesson")  # What to do next time. Offline, only if somebody said it.
    standing_instruction: str = field(default="", name="rule")  # The human's "always" or "never", as guidance.
    cause: str = ""  # Why it happened, only when the transcript says.
    fix: str = ""  # What was done about it, only when the transcript says.

    @property
    def time(self) -> float:
        return self.evidence[0].time


def is_one_day(earlier_day: str, later_day: str, seconds_between: float) -> bool:
    """Return whether two moments belong to one day's work, which may run some hours past midnight."""
    return earlier_day == later_day or seconds_between <= PAST_MIDNIGHT_HOURS * 3600


class Reminder(Struct, omit_defaults=True, kw_only=True):
    """Something that the human told the agent and that would apply again.

    Incidents, learnings and signals are filed under lessons in this form too, and `origin` says which it was.
    """

    id: str
    origin: Literal["reminder", "incident", "learning", "signal"] = "reminder"
    session: Session
    time: float
    day: str = ""  # On the human's clock. It is filled in when the reminder is stored.
    exchange: str = ""  # The key of the exchange in which it was said.
    evidence: list[Evidence]
    guidance: str = ""  # One sentence that could stand in an instruction file. An incident may have none.
    is_standing: bool = field(default=False, name="is_stated")  # As in "always" or "from now on".
    severity: Severity = "low"
    is_severe_correction: bool = False
    by_model: bool = False

    def comes_again(self, first: "Reminder") -> bool:
        """Return whether it was said in another session than `first`, or on another day."""
        return self.session.id != first.session.id or not is_one_day(first.day, self.day, self.time - first.time)

    @property
    def quotation(self) -> Evidence | None:
        """The human's words, or failing those the agent's."""
        return min(self.evidence, key=lambda said: said.role != "user", default=None)

    @property
    def words(self) -> str:
        """The text by which it is compared with others: its guidance, or failing that its quotation."""
        if self.guidance or not self.quotation:
            return self.guidance
        return self.quotation.text

"""What a judge finds in exchanges: incidents and reminders."""

from typing import Annotated, Final, Literal

from msgspec import Meta, Struct, field

from extractor.transcript.redaction import redact
from extractor.transcript.text import clip, one_line
from extractor.transcript.turns import Role, Session, Turn

# What a judge gives back. All text in these records is redacted, plain and not yet escaped.

Severity = Literal["low", "medium", "high"]
SEVERITIES: tuple[Severity, ...] = ("low", "medium", "high")
LearningType = Literal["principle", "convention", "pattern", "howto", "observation"]

MODEL: Final = "claude"
"""What stores and JSON call the model judge, whichever model it was."""

QUOTE_CHARS = 400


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
        return self.actor or ("User" if self.role == "user" else "Agent")

    @property
    def place(self) -> str:
        """As `extractor explain` takes it."""
        return f"{self.path}{f'#{self.session}' if self.session else ''}:{self.line}"


def quote(session: Session, turn: Turn, text: str | None = None) -> Evidence:
    """Evidence from `turn`: its opening, or `text`, which is a part of it."""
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


# Reminders: what the human told the agent that would apply again. All text is redacted, plain and not yet escaped.

PAST_MIDNIGHT_HOURS = 5


def is_one_day(earlier_day: str, later_day: str, seconds_between: float) -> bool:
    """Return whether two moments belong to one day's work, which may run some hours past midnight."""
    return earlier_day == later_day or seconds_between <= PAST_MIDNIGHT_HOURS * 3600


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
    is_standing: bool = field(default=False, name="is_stated")  # As in "always" or "from now on".
    severity: Severity = "low"
    is_severe_correction: bool = False
    by_model: bool = False

    def comes_again(self, first: "Reminder") -> bool:
        """Whether it is in another session, or on another day. Work that runs past midnight is one day."""
        return self.session.id != first.session.id or not is_one_day(first.day, self.day, self.time - first.time)

    @property
    def quotation(self) -> Evidence | None:
        """The human's words, or failing those the agent's."""
        return min(self.evidence, key=lambda one: one.role != "user", default=None)

    @property
    def words(self) -> str:
        """What it is compared by."""
        return self.guidance or (self.quotation.text if self.quotation else "")

"""Whether a rule worked: its mistake before and after, against how much the agent was used."""

from typing import Literal

from msgspec import Struct

from extractor.lessons.candidates import Support
from extractor.store import usage
from extractor.store.candidates import Rule
from extractor.store.database import Db
from extractor.transcript.text import counted

# With three expected at the old rate, none at all happens by chance one time in twenty.
ENOUGH_EXPECTED = 3
ENOUGH_BEFORE = 2
ENOUGH_EXCHANGES = 20


class Period(Struct):
    occurrences: int
    exchanges: int

    def expected_in(self, other: "Period") -> float:
        """How many occurrences `other` would have at this period's rate."""
        return self.occurrences / max(1, self.exchanges) * other.exchanges

    def __str__(self) -> str:
        return f"{self.occurrences} in {counted(self.exchanges, 'exchange')}"


class Effect(Struct):
    before: Period
    after: Period
    verdict: Literal["too_little_data", "stopped", "recurred"]
    words: str  # The verdict, for a person.

    @property
    def counts(self) -> str:
        return f"Before: {self.before}. After: {self.after}."

    def __str__(self) -> str:
        return f"{self.words} {self.counts}"


def effect_of(db: Db, support: Support, rule: Rule) -> Effect:
    project = support.best.session.project
    times = [sighting.time for sighting in support.sightings if sighting.origin == "incident"]
    before, after = (
        Period(sum(start <= time < end for time in times), usage.exchanges_between(db, project, start, end))
        for start, end in ((0, rule.approved), (rule.approved, float("inf")))
    )
    if after.occurrences:
        return Effect(before, after, "recurred", "It came back; enforce it with a hook or a test.")
    expected = before.expected_in(after)
    if before.occurrences < ENOUGH_BEFORE or after.exchanges < ENOUGH_EXCHANGES or expected < ENOUGH_EXPECTED:
        return Effect(before, after, "too_little_data", "Too little data to say yet.")
    return Effect(before, after, "stopped", f"Not seen since; the old rate would give about {expected:.0f}.")

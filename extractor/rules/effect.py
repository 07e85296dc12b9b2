"""Whether a rule worked: how often its lesson was told before and after, against how much the agents were used."""

from collections.abc import Sequence
from typing import Literal

from msgspec import Struct

from extractor.settings.times import DAY
from extractor.store import usage
from extractor.store.database import Db
from extractor.store.rules import EVERYWHERE, Rule
from extractor.transcript.projects import Projects
from extractor.transcript.reminders import Reminder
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
    verdict: Literal["too_little_data", "stopped", "recurred", "deleted"]
    words: str  # The verdict, for a person.

    @property
    def counts(self) -> str:
        is_used = self.before.exchanges or self.after.exchanges
        return f"Before: {self.before}. After: {self.after}." if is_used else ""

    def __str__(self) -> str:
        return f"{self.words} {self.counts}".rstrip()


class Reach:
    """Where and when an agent could have had a rule."""

    def __init__(self, db: Db, projects: Projects, rule: Rule) -> None:
        self._rule = rule
        used = [
            (identity, agent)
            for identity, agent in usage.agents_by_project(db)
            if rule.project == EVERYWHERE or projects.of(identity) == projects.of(rule.project)
        ]
        self._root = rule.project and projects.of(rule.project).root
        self._moments = usage.moments(db, {identity for identity, _ in used}, {agent for _, agent in used})
        self._running = {(agent, session) for agent, session, time in self._moments if self._precedes(agent, time)}

    def _covers(self, agent: str, session: str, time: float) -> bool:
        """A session that was running has its instructions already. A day later it has surely loaded them again."""
        since = self._rule.agents.get(agent)
        return since is not None and time >= since + DAY * bool(session and (agent, session) in self._running)

    def _precedes(self, agent: str, time: float) -> bool:
        """An agent that never had the rule counts on neither side, so that like is compared with like."""
        return time < self._rule.agents.get(agent, 0)

    def _told(self, tellings: Sequence[Reminder]) -> list[Reminder]:
        here = (each for each in tellings if self._root in (EVERYWHERE, each.session.identity))
        return [each for each in here if each.origin != "learning"]

    def relapses(self, tellings: Sequence[Reminder]) -> list[Reminder]:
        """The times that its lesson was told, or its mistake made, although the agent could have had the rule."""
        return [each for each in self._told(tellings) if self._covers(each.session.agent, each.session.id, each.time)]

    def effect(self, tellings: Sequence[Reminder]) -> Effect:
        earlier = sum(self._precedes(each.session.agent, each.time) for each in self._told(tellings))
        before = Period(earlier, sum(self._precedes(agent, time) for agent, _, time in self._moments))
        after = Period(len(self.relapses(tellings)), sum(self._covers(*moment) for moment in self._moments))
        if after.occurrences:
            means = "a test" if self._rule.guard else "a hook or a test"
            return Effect(before, after, "recurred", f"It came back; enforce it with {means}.")
        expected = before.expected_in(after)
        if before.occurrences < ENOUGH_BEFORE or after.exchanges < ENOUGH_EXCHANGES or expected < ENOUGH_EXPECTED:
            return Effect(before, after, "too_little_data", "Too little data to say yet.")
        return Effect(before, after, "stopped", f"Not seen since; the old rate would give about {expected:.0f}.")

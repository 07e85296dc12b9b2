"""Whether a rule worked: how often its lesson was told before and after, against how much the agents were used."""

from collections.abc import Sequence
from math import inf
from typing import Literal

from msgspec import Struct

from extractor.settings.times import DAY
from extractor.store import usage
from extractor.store.database import Db
from extractor.store.rules import EVERYWHERE, Rule
from extractor.transcript.incidents import Reminder
from extractor.transcript.projects import Projects
from extractor.transcript.text import counted

# With three expected at the old rate, none at all happens by chance one time in twenty.
ENOUGH_EXPECTED = 3
ENOUGH_BEFORE = 2
ENOUGH_EXCHANGES = 20
_LONGEST_PAUSE = 7 * DAY  # A session that was silent for longer has been closed.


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


class RuleExposure:
    """Where and when an agent could have had a rule."""

    def __init__(self, db: Db, projects: Projects, rule: Rule) -> None:
        self._rule, self._root = rule, rule.project and projects.of(rule.project).root
        used = [each for each in usage.identities(db) if self._root in (EVERYWHERE, projects.of(each).root)]
        self._running: dict[str, set[str]] = {}  # By agent, the sessions that were open when it got the rule.
        self._before = self._after = 0
        for agent, since in rule.agents.items():
            self._running[agent] = set(usage.by_session(db, used, agent, since - _LONGEST_PAUSE, since))
            first_day = usage.by_session(db, used, agent, since, since + DAY)
            self._before += usage.between(db, used, agent, -inf, since)
            self._after += usage.between(db, used, agent, since, inf)
            self._after -= sum(first_day.get(session, 0) for session in self._running[agent])

    def _covers(self, agent: str, session: str, time: float) -> bool:
        """A session that was running has its instructions already. A day later it has surely loaded them again."""
        since = self._rule.agents.get(agent)
        return since is not None and time >= since + DAY * (session in self._running[agent])

    def _precedes(self, agent: str, time: float) -> bool:
        """An agent that never had the rule counts on neither side, so that like is compared with like."""
        return time < self._rule.agents.get(agent, 0)

    def _told(self, one_per_exchange: Sequence[Reminder]) -> list[Reminder]:
        here = (each for each in one_per_exchange if self._root in (EVERYWHERE, each.session.identity))
        return [each for each in here if each.origin != "learning"]

    def relapses(self, one_per_exchange: Sequence[Reminder]) -> list[Reminder]:
        """The times that its lesson was told, or its mistake made, although the agent could have had the rule."""
        return [
            each
            for each in self._told(one_per_exchange)
            if self._covers(each.session.agent, each.session.id, each.time)
        ]

    def effect(self, one_per_exchange: Sequence[Reminder]) -> Effect:
        earlier = sum(self._precedes(each.session.agent, each.time) for each in self._told(one_per_exchange))
        before = Period(earlier, self._before)
        after = Period(len(self.relapses(one_per_exchange)), self._after)
        if after.occurrences:
            means = "a test" if self._rule.guard else "a hook or a test"
            return Effect(before, after, "recurred", f"It came back; enforce it with {means}.")
        expected = before.expected_in(after)
        if before.occurrences < ENOUGH_BEFORE or after.exchanges < ENOUGH_EXCHANGES or expected < ENOUGH_EXPECTED:
            return Effect(before, after, "too_little_data", "Too little data to say yet.")
        return Effect(before, after, "stopped", f"Not seen since; the old rate would give about {expected:.0f}.")

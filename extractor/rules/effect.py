"""Says whether a rule worked: on how many days its lesson was told before and after the agents got it.

People repeat a thing in bursts, and then stop for reasons of their own. So a quiet spell after a rule proves little,
and the test for one is strict. `benchmarks/placebo.py` tries it on rules that no agent ever saw.
"""

from collections.abc import Sequence
from functools import cached_property
from math import comb, inf
from typing import Literal

from msgspec import Struct

from extractor.settings.times import DAY
from extractor.store import usage
from extractor.store.database import Db
from extractor.store.rules import EVERYWHERE, Rule
from extractor.store.usage import Sitting
from extractor.transcript.incidents import Reminder
from extractor.transcript.projects import Projects
from extractor.transcript.text import counted

UNLIKELY = 0.05
_LONGEST_PAUSE = 7 * DAY  # A session that was silent for longer has been closed.


class Period(Struct):
    """How much the agents were used before or after a rule, and how often its lesson came up then."""

    occurrences: int
    mistakes: int  # Those occurrences in which the agent had got it wrong. The others were said before it acted.
    exchanges: int
    days: int
    days_told: int
    sessions: int
    sessions_told: int

    def __str__(self) -> str:
        days = f"{self.days_told:,} of {counted(self.days, 'day')}"
        return f"told on {days}, in {self.sessions_told:,} of {counted(self.sessions, 'session')}"


class Effect(Struct):
    before: Period
    after: Period
    verdict: Literal["too_little_data", "stopped", "recurred", "deleted"]
    words: str  # The verdict, for a person.

    @property
    def counts(self) -> list[str]:
        """A sentence for each period, or none if the agents were never used."""
        if not self.before.days and not self.after.days:
            return []
        after = self.after if self.after.days else "not used yet"
        return [f"Before: {self.before}.", f"After: {after}."]

    def __str__(self) -> str:
        return " ".join([self.words, *self.counts])


class RuleExposure:
    """Works out where and when an agent could have had a rule.

    An agent that never had it counts on neither side, so that like is compared with like.
    """

    def __init__(self, db: Db, projects: Projects, rule: Rule) -> None:
        self._db = db
        self._rule = rule
        self._root = rule.project and projects.of(rule.project).root
        self._identities = [
            identity for identity in usage.identities(db) if self._root in (EVERYWHERE, projects.of(identity).root)
        ]

    def relapses(self, one_per_exchange: Sequence[Reminder]) -> list[Reminder]:
        """Return the times that its lesson was told, or its mistake made, although the agent could have had it."""
        return [telling for telling in self._in_scope(one_per_exchange) if self._had_the_rule(telling)]

    def effect(self, one_per_exchange: Sequence[Reminder]) -> Effect:
        """Count both periods, and give a verdict if the counts bear one."""
        earlier = [
            telling
            for telling in self._in_scope(one_per_exchange)
            if telling.time < self._rule.agents.get(telling.session.agent, 0)
        ]
        use_before, use_after = self._use()
        before = _period(earlier, use_before)
        after = _period(self.relapses(one_per_exchange), use_after)

        if after.mistakes:
            means = "a test" if self._rule.guard else "a hook or a test"
            return Effect(before, after, "recurred", f"It came back as a mistake; enforce it with {means}.")
        if after.occurrences:
            return Effect(before, after, "recurred", "You said it again, but did not have to correct the agent.")
        if _is_beyond_chance(before, after):
            return Effect(before, after, "stopped", "Not seen since, for longer than chance would explain.")
        return Effect(before, after, "too_little_data", "Too little data to say yet.")

    def _in_scope(self, tellings: Sequence[Reminder]) -> list[Reminder]:
        """Leave out other projects, and learnings, which come only from the sessions that the user chose."""
        return [
            telling
            for telling in tellings
            if self._root in (EVERYWHERE, telling.session.identity) and telling.origin != "learning"
        ]

    def _had_the_rule(self, telling: Reminder) -> bool:
        agent = telling.session.agent
        if agent not in self._rule.agents:
            return False
        delay = DAY if telling.session.id in self._open_sessions[agent] else 0
        return telling.time >= self._rule.agents[agent] + delay

    @cached_property
    def _open_sessions(self) -> dict[str, set[str]]:
        """By agent, the sessions that were open when it got the rule.

        Those had loaded their instructions already. A day later, they have surely loaded them again.
        """
        return {
            agent: {sitting.session for sitting in self._sittings(agent, since - _LONGEST_PAUSE, since)} - {""}
            for agent, since in self._rule.agents.items()
        }

    def _use(self) -> tuple[list[Sitting], list[Sitting]]:
        """Return the agents' use before they got the rule, and their use while they had it."""
        before = []
        after = []
        for agent, since in self._rule.agents.items():
            before += self._sittings(agent, -inf, since)
            first_day = self._sittings(agent, since, since + DAY)
            after += [sitting for sitting in first_day if sitting.session not in self._open_sessions[agent]]
            after += self._sittings(agent, since + DAY, inf)
        return before, after

    def _sittings(self, agent: str, start: float, end: float) -> list[Sitting]:
        return usage.sittings(self._db, self._identities, agent, start, end)


def _period(tellings: list[Reminder], use: list[Sitting]) -> Period:
    days_told = {telling.day for telling in tellings}
    sessions_told = {telling.session.id for telling in tellings}
    return Period(
        occurrences=len(tellings),
        mistakes=sum(telling.origin == "incident" for telling in tellings),
        exchanges=sum(sitting.exchanges for sitting in use),
        days=len(days_told.union(sitting.day for sitting in use)),
        days_told=len(days_told),
        # An old store does not name its exchanges' sessions. Each day had at least one.
        sessions=len(sessions_told.union(sitting.session or sitting.day for sitting in use)),
        sessions_told=len(sessions_told),
    )


def _is_beyond_chance(before: Period, after: Period) -> bool:
    """Return whether it is unlikely that all the tellings fell before the rule, both by days and by sessions.

    Days alone are fooled by one session that lasts a week, and sessions alone by ten of them on one day.
    """
    by_days = _chance_of_none_after(before.days_told, before.days, after.days)
    by_sessions = _chance_of_none_after(before.sessions_told, before.sessions, after.sessions)
    return max(by_days, by_sessions) <= UNLIKELY


def _chance_of_none_after(told: int, before: int, after: int) -> float:
    """Return the chance that all repeats fall among the first `before` days, if any day is as likely as another.

    This is Fisher's exact test. The first telling is left out, since without it there would have been no rule.
    """
    repeats = told - 1
    if repeats < 1:
        return 1.0
    return comb(before - 1, repeats) / comb(before - 1 + after, repeats)

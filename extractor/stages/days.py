"""Same or again: within a session, a complaint can go on about an earlier mistake only on that mistake's own day.

A chat that never ends would otherwise fold every repeat into its first entry. Work that runs past midnight is one day.
"""

from collections.abc import Iterable

from extractor.settings.times import HOUR
from extractor.stages.context import Run
from extractor.store import findings
from extractor.transcript.exchanges import Exchange

PAST_MIDNIGHT_HOURS = 2


def sitting_of(run: Run, exchange: Exchange) -> tuple[str, bool]:
    """Its local day, and whether the day before may still be going on. Exchanges are judged a sitting at a time."""
    when = run.local(exchange.session, exchange.human.time)
    return when.date().isoformat(), when.hour < PAST_MIDNIGHT_HOURS


def still_open(run: Run, earlier: Iterable[Exchange], exchange: Exchange) -> set[str]:
    """The keys of those `earlier` exchanges that show a mistake which `exchange` may still be about."""
    day, _ = sitting_of(run, exchange)
    lately = exchange.human.time - PAST_MIDNIGHT_HOURS * HOUR
    near = (each for each in earlier if each.ended >= lately or sitting_of(run, each)[0] == day)
    return findings.flagged(run.db, (each.key for each in near))

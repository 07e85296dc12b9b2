"""Same or again: within a session, a complaint can go on about an earlier mistake only on that mistake's own day.

A chat that never ends would otherwise fold every repeat into its first entry. Work that runs past midnight is one day.
"""

from collections.abc import Iterable

from extractor.settings import Settings
from extractor.settings.times import HOUR
from extractor.sources.clock import local_time
from extractor.transcript.exchanges import Exchange

PAST_MIDNIGHT_HOURS = 2


def sitting_of(settings: Settings, exchange: Exchange) -> tuple[str, bool]:
    """Its local day, and whether the day before may still be going on. Exchanges are judged a sitting at a time."""
    when = local_time(settings, exchange.session.agent, exchange.human.time)
    return when.date().isoformat(), when.hour < PAST_MIDNIGHT_HOURS


def still_open(settings: Settings, earlier: Iterable[Exchange], exchange: Exchange) -> set[str]:
    """The keys of those `earlier` exchanges that `exchange` may still be about."""
    day, _ = sitting_of(settings, exchange)
    lately = exchange.human.time - PAST_MIDNIGHT_HOURS * HOUR
    return {each.key for each in earlier if each.ended >= lately or sitting_of(settings, each)[0] == day}

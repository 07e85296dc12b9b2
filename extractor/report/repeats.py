"""How often the owner still has to repeat themselves: the report's headline."""

from collections.abc import Iterable, Sequence
from datetime import timedelta

from msgspec import Struct

from extractor.lessons.lesson import Lesson
from extractor.report.rates import Count
from extractor.rules.effect import ENOUGH_EXCHANGES
from extractor.transcript.text import counted

LATELY = timedelta(14)


class Repeats(Struct):
    """Exchanges in which the human said what they had said in another session, or had made a rule of."""

    times: int
    per_100: float | None
    lately: str  # The same for the last two weeks of the data.
    words: str


def repeats_of(lessons: Iterable[Lesson], in_span: Iterable[Lesson], counts: Sequence[Count]) -> Repeats:
    """`in_span` are the same lessons, with only those of their reminders that are reported on."""
    days = {}
    for whole, part in zip(lessons, in_span, strict=True):
        for each in (each for each in part.tellings if each.quotation and each.quotation.role == "user"):
            is_again = each.comes_again(whole.reminders[0])
            if each.origin != "learning" and (is_again or (whole.rule and each.time > whole.rule.approved)):
                days[each.exchange or each.id] = each.day
    exchanges = sum(count.exchanges for count in counts)
    per_100 = round(100 * len(days) / exchanges, 2) if exchanges >= ENOUGH_EXCHANGES else None
    rate = "" if per_100 is None else f": {per_100:.1f} per 100"
    words = f"You had to repeat yourself {counted(len(days), 'time')} in {counted(exchanges, 'exchange')}{rate}."
    dates = [count.day for count in counts]
    if not days or not dates or min(dates) > (start := max(dates) - LATELY):
        return Repeats(len(days), per_100, f"in {counted(exchanges, 'exchange')}", words)
    recent = sum(count.exchanges for count in counts if count.day > start)
    lately = (
        f"{sum(day > str(start) for day in days.values()):,} in the {counted(recent, 'exchange')} of the last two weeks"
    )
    return Repeats(len(days), per_100, lately, f"{words} Of those times, {lately}.")

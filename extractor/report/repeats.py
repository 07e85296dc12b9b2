"""How often the owner still has to repeat themselves: the report's headline."""

from collections.abc import Iterable, Sequence
from datetime import date, timedelta

from msgspec import Struct

from extractor.lessons.lesson import Lesson
from extractor.report import dates
from extractor.report.rates import Count
from extractor.rules.effect import ENOUGH_EXCHANGES
from extractor.transcript.text import counted

LATELY = timedelta(13)  # With the last day of the data, two weeks.


class Repeats(Struct):
    """Exchanges in which the human said what they had said in another session, or had made a rule of."""

    times: int
    per_100: float | None
    lately: str  # What goes under the figure: the exchanges, and the last two weeks of the data.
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
    within = f"in {counted(exchanges, 'exchange')}"
    if not days:
        return Repeats(0, per_100, within, f"No repeat of yours was found {within}, though some may be missed.")
    words = f"You had to repeat yourself {counted(len(days), 'time')} {within}"
    words += "." if per_100 is None else f": {per_100:.1f} per 100."
    start = max((count.day for count in counts), default=date.max) - LATELY
    if all(start - count.day < LATELY for count in counts):  # Too short a history to set its end apart.
        return Repeats(len(days), per_100, within, words)
    times = sum(each >= str(start) for each in days.values())
    recent = counted(sum(count.exchanges for count in counts if count.day >= start), "exchange")
    lately = f"{counted(times, 'time') if times else 'not once'} in {recent}"
    since = dates.day(start)
    return Repeats(len(days), per_100, f"{within}; since {since}, {lately}", f"{words} Since {since}: {lately}.")

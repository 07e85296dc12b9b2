"""Mistakes against exchanges, over time. A figure that would rest on too little is None, never a guess."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from datetime import date, datetime, timedelta
from itertools import accumulate
from math import sqrt
from typing import Literal, NamedTuple

from msgspec import Struct

from extractor.rules.effect import ENOUGH_EXCHANGES
from extractor.transcript.incidents import MODEL

ENOUGH_FOR_SHARE = 10
ENOUGH_FOR_TREND = 20
# Stricter than the usual 1.96, because mistakes come in bad sessions and not one by one.
BEYOND_CHANCE = 2.58
FEWEST_PERIODS, MOST_PERIODS = 4, 60

Step = Literal["day", "week", "month", "year"]
STEPS: tuple[Step, ...] = ("day", "week", "month", "year")


class Count(NamedTuple):
    """Some of one day's exchanges or mistakes."""

    day: date
    project: str
    agent: str
    exchanges: int = 0
    mistakes: int = 0
    documented: int = 0
    judge: str = ""


class Tally(Struct):
    exchanges: int
    mistakes: int
    documented: int  # Those that the notes already had.
    per_100: float | None
    documented_share: float | None


class Period(Tally):
    start: date


class Series(Tally):
    name: str
    step: Step
    periods: list[Period]


class Trend(Struct):
    verdict: Literal["too_little_data", "not_comparable", "unclear", "fewer", "more"]
    words: str


def _figures(counts: list[Count]) -> tuple[int, int, int, float | None, float | None]:
    exchanges = sum(count.exchanges for count in counts)
    mistakes = sum(count.mistakes for count in counts)
    documented = sum(count.documented for count in counts)
    rate = round(100 * mistakes / exchanges, 2) if exchanges >= max(ENOUGH_EXCHANGES, mistakes) else None
    share = round(documented / mistakes, 3) if mistakes >= ENOUGH_FOR_SHARE else None
    return exchanges, mistakes, documented, rate, share


def _start_of(day: date, step: Step) -> date:
    if step in ("day", "week"):
        return day - timedelta(day.weekday() if step == "week" else 0)
    return date(day.year, day.month if step == "month" else 1, 1)


def _starts(span: tuple[date, date], step: Step) -> list[date]:
    """The periods of `span`, or the latest of them and one too many."""
    starts = [_start_of(span[1], step)]
    while starts[-1] > span[0] and len(starts) <= MOST_PERIODS:
        starts.append(_start_of(starts[-1] - timedelta(1), step))
    return starts[::-1]


def _step_for(groups: Iterable[list[Count]], span: tuple[date, date]) -> Step:
    """The finest step at which most exchanges lie in periods that have a rate, if that leaves a few periods."""
    days = [(number, count.day, count.exchanges) for number, group in enumerate(groups) for count in group]
    fitting: list[Step] = [step for step in STEPS if len(_starts(span, step)) <= MOST_PERIODS] or ["year"]
    for step in fitting:
        used: Counter[tuple[int, date]] = Counter()
        for number, day, exchanges in days:
            used[number, _start_of(day, step)] += exchanges
        rated = sum(exchanges for exchanges in used.values() if exchanges >= ENOUGH_EXCHANGES)
        if len(_starts(span, step)) >= FEWEST_PERIODS and rated >= 0.8 * used.total():
            return step
    return fitting[0]


def series_of(groups: dict[str, list[Count]], span: tuple[date, date] | None) -> list[Series]:
    """A series for each group, all over the same periods, most mistakes first."""
    step = _step_for(groups.values(), span) if span else "day"
    starts = _starts(span, step) if span else []
    found = []
    for name, counts in groups.items():
        within = defaultdict(list)
        for count in counts:
            within[_start_of(count.day, step)].append(count)
        periods = [Period(*_figures(within[start]), start) for start in starts]
        found.append(Series(*_figures(counts), name, step, periods))
    return sorted(found, key=lambda series: (-series.mistakes, -series.exchanges, series.name))


def trend_of(counts: list[Count]) -> Trend:
    """The later half of the exchanges against the earlier half."""
    used: Counter[date] = Counter()
    for count in counts:
        used[count.day] += count.exchanges
    days, half = sorted(used), used.total() / 2
    passed = dict(zip(days[1:], accumulate(used[day] for day in days), strict=False))
    middle = min(passed, key=lambda day: abs(passed[day] - half), default=date.min)
    halves = [count for count in counts if count.day < middle], [count for count in counts if count.day >= middle]
    before, after = (Tally(*_figures(each)) for each in halves)
    mistakes = before.mistakes + after.mistakes
    if before.per_100 is None or after.per_100 is None or mistakes < ENOUGH_FOR_TREND:
        return Trend("too_little_data", "Too little data to speak of a trend.")
    figures = f"{before.per_100:.1f} per 100 before {day(middle)}, and {after.per_100:.1f} from then on"
    if abs(_model_share(halves[0]) - _model_share(halves[1])) > 0.25 and before.mistakes and after.mistakes:
        return Trend("not_comparable", f"The judge changed, so these cannot be compared: {figures}.")
    pooled = mistakes / used.total()
    chance = 100 * sqrt(pooled * (1 - pooled) * (1 / before.exchanges + 1 / after.exchanges))
    if abs(after.per_100 - before.per_100) <= BEYOND_CHANCE * chance:
        return Trend("unclear", f"No clear change: {figures}.")
    if after.per_100 < before.per_100:
        return Trend("fewer", f"Fewer mistakes lately: {figures}.")
    return Trend("more", f"More mistakes lately: {figures}.")


def _model_share(counts: list[Count]) -> float:
    by_model = sum(count.mistakes for count in counts if count.judge == MODEL)
    return by_model / max(1, sum(count.mistakes for count in counts))


# One way to write a date, throughout the report.


def day(when: date | str) -> str:
    when = date.fromisoformat(when) if isinstance(when, str) else when
    return f"{when.day} {when:%b %Y}"


def moment(when: datetime) -> str:
    return f"{day(when)} at {when:%H:%M}"

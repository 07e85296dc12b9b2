"""Counts mistakes against exchanges, over time. A figure that would rest on too little is None, never a guess."""

from collections import Counter, defaultdict
from collections.abc import Collection
from datetime import date, datetime, timedelta
from itertools import pairwise
from math import sqrt
from typing import Literal, NamedTuple

from msgspec import Struct
from msgspec.structs import asdict

from extractor.transcript.incidents import MODEL_JUDGE

ENOUGH_EXCHANGES = 20  # For a rate.
ENOUGH_FOR_SHARE = 10
ENOUGH_FOR_TREND = 20
# Stricter than the usual 1.96, because mistakes come in bad sessions and not one by one.
BEYOND_CHANCE = 2.58
ANOTHER_JUDGE = 0.25  # A change this large in the share of mistakes that a model found.
FEWEST_PERIODS = 4
MOST_PERIODS = 60
MOSTLY_RATED = 0.8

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
    """Some counts added up, with their rate and share if those rest on enough."""

    exchanges: int
    mistakes: int
    documented: int  # Those that the notes already had.
    per_100: float | None
    documented_share: float | None


class Period(Tally):
    """The tally of one day, week, month or year."""

    start: date


class Series(Tally):
    """The tally of one project or agent, in all and period by period."""

    name: str
    step: Step
    periods: list[Period]


class Trend(Struct):
    verdict: Literal["too_little_data", "not_comparable", "unclear", "fewer", "more"]
    words: str


def _tally(counts: list[Count]) -> Tally:
    exchanges = sum(count.exchanges for count in counts)
    mistakes = sum(count.mistakes for count in counts)
    documented = sum(count.documented for count in counts)
    rate = round(100 * mistakes / exchanges, 2) if exchanges >= max(ENOUGH_EXCHANGES, mistakes) else None
    share = round(documented / mistakes, 3) if mistakes >= ENOUGH_FOR_SHARE else None
    return Tally(exchanges, mistakes, documented, rate, share)


def series_of(groups: dict[str, list[Count]], span: tuple[date, date] | None) -> list[Series]:
    """Make a series for each group, all over the same periods, most mistakes first."""
    step = _step_for(groups.values(), span) if span else "day"
    starts = _period_starts(span, step) if span else []
    all_series = []
    for name, counts in groups.items():
        by_period = defaultdict(list)
        for count in counts:
            by_period[_start_of(count.day, step)].append(count)
        periods = [Period(start=start, **asdict(_tally(by_period[start]))) for start in starts]
        all_series.append(Series(name=name, step=step, periods=periods, **asdict(_tally(counts))))
    return sorted(all_series, key=lambda series: (-series.mistakes, -series.exchanges, series.name))


def _step_for(groups: Collection[list[Count]], span: tuple[date, date]) -> Step:
    """Choose the finest step at which most exchanges lie in periods that have a rate, if that leaves a few periods."""
    fitting: list[Step] = [step for step in STEPS if len(_period_starts(span, step)) <= MOST_PERIODS] or ["year"]
    for step in fitting:
        exchanges: Counter[tuple[int, date]] = Counter()
        for number, group in enumerate(groups):
            for count in group:
                exchanges[number, _start_of(count.day, step)] += count.exchanges
        with_a_rate = sum(in_period for in_period in exchanges.values() if in_period >= ENOUGH_EXCHANGES)
        if len(_period_starts(span, step)) >= FEWEST_PERIODS and with_a_rate >= MOSTLY_RATED * exchanges.total():
            return step
    return fitting[0]


def _period_starts(span: tuple[date, date], step: Step) -> list[date]:
    """List the first day of each period in `span`. It stops, going back, as soon as there are too many to show."""
    first_day, last_day = span
    starts = [_start_of(last_day, step)]
    while starts[-1] > first_day and len(starts) <= MOST_PERIODS:
        starts.append(_start_of(starts[-1] - timedelta(1), step))
    return starts[::-1]


def _start_of(day: date, step: Step) -> date:
    if step == "week":
        return day - timedelta(day.weekday())
    if step == "month":
        return day.replace(day=1)
    if step == "year":
        return day.replace(month=1, day=1)
    return day


def trend_of(counts: list[Count]) -> Trend:
    """Compare the rate of mistakes in the later half of the exchanges with that in the earlier half."""
    middle = _middle_day(counts)
    earlier = [count for count in counts if count.day < middle]
    later = [count for count in counts if count.day >= middle]
    before, after = _tally(earlier), _tally(later)
    mistakes = before.mistakes + after.mistakes
    if before.per_100 is None or after.per_100 is None or mistakes < ENOUGH_FOR_TREND:
        return Trend("too_little_data", "Too little data to speak of a trend.")

    figures = f"{before.per_100:.1f} per 100 before {day(middle)}, and {after.per_100:.1f} from then on"
    judge_changed = abs(_model_share(earlier) - _model_share(later)) > ANOTHER_JUDGE
    if judge_changed and before.mistakes and after.mistakes:
        return Trend("not_comparable", f"The judge changed, so these cannot be compared: {figures}.")

    pooled = mistakes / (before.exchanges + after.exchanges)
    standard_error = 100 * sqrt(pooled * (1 - pooled) * (1 / before.exchanges + 1 / after.exchanges))
    if abs(after.per_100 - before.per_100) <= BEYOND_CHANCE * standard_error:
        return Trend("unclear", f"No clear change: {figures}.")
    if after.per_100 < before.per_100:
        return Trend("fewer", f"Fewer mistakes lately: {figures}.")
    return Trend("more", f"More mistakes lately: {figures}.")


def _middle_day(counts: list[Count]) -> date:
    """Return the day whose start divides the exchanges most evenly."""
    exchanges: Counter[date] = Counter()
    for count in counts:
        exchanges[count.day] += count.exchanges
    half = exchanges.total() / 2
    so_far = 0
    distance_from_half = {}
    for previous, following in pairwise(sorted(exchanges)):
        so_far += exchanges[previous]
        distance_from_half[following] = abs(so_far - half)
    return min(distance_from_half, key=distance_from_half.__getitem__, default=date.min)


def _model_share(counts: list[Count]) -> float:
    """Return the share of these mistakes that a model found."""
    by_model = sum(count.mistakes for count in counts if count.judge == MODEL_JUDGE)
    return by_model / max(1, sum(count.mistakes for count in counts))


def day(when: date | str) -> str:
    """Write a date as the whole report does."""
    if isinstance(when, str):
        when = date.fromisoformat(when)
    return f"{when.day} {when:%b %Y}"


def moment(when: datetime) -> str:
    return f"{day(when)} at {when:%H:%M}"

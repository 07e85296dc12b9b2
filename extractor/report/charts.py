"""Where the marks of each chart go, in percent of its width and height, so that it fits any screen."""

from collections.abc import Sequence
from datetime import datetime
from math import floor, log10
from typing import NamedTuple

from extractor.report import wording
from extractor.report.coverage import Coverage
from extractor.report.rates import Period, Series, Step
from extractor.transcript.text import counted

WIDEST_BAR = 5.0
MOST_LABELS = 7
MOST_MARKS = 400


class Bar(NamedTuple):
    middle: float
    height: float | None  # None when there were too few exchanges for a rate.
    documented: float  # The lower part of `height`.
    title: str


class Chart(NamedTuple):
    bars: list[Bar]
    width: float  # Of each bar.
    top: float  # The value at full height.
    labels: list[tuple[float, str]]
    shows_rate: bool  # Otherwise it shows plain counts.


def _top(highest: float) -> float:
    """A round number to end the axis with, whose half is round too."""
    unit = 10.0 ** floor(log10(max(highest, 1)))
    tops = (unit * times / 10 for times in (10, 12, 16, 20, 30, 40, 50, 60, 80, 100))
    return next(top for top in tops if top >= highest and top % 2 == 0)


def _title(period: Period, step: Step) -> str:
    rate = "too few for a rate" if period.per_100 is None else f"{wording.rate(period)} per 100"
    counts = f"{counted(period.mistakes, 'mistake')} in {counted(period.exchanges, 'exchange')}"
    return f"{wording.period(period.start, step)}: {counts}, {rate}"


def charts_of(group: Sequence[Series]) -> list[Chart]:
    """A chart for each series, on one scale. Where hardly a period has a rate, they show counts instead."""
    used = [period for series in group for period in series.periods if period.exchanges or period.mistakes]
    rated = sum(period.exchanges for period in used if period.per_100 is not None)
    shows_rate = 2 * rated > sum(period.exchanges for period in used)

    def value(period: Period) -> float | None:
        return period.per_100 if shows_rate else period.mistakes

    top = _top(max((value(period) or 0 for period in used), default=0))

    def chart(series: Series) -> Chart:
        slot = 100 / len(series.periods)
        bars = []
        for number, period in enumerate(series.periods):
            if period.exchanges or period.mistakes:
                height = None if (amount := value(period)) is None else 100 * amount / top
                documented = (height or 0) * period.documented / max(1, period.mistakes)
                bars.append(Bar((number + 0.5) * slot, height, documented, _title(period, series.step)))
        return Chart(bars, min(0.7 * slot, WIDEST_BAR), top, _labels(series), shows_rate)

    return [chart(series) for series in group]


def _labels(series: Series) -> list[tuple[float, str]]:
    number = len(series.periods)
    every = -(-number // MOST_LABELS)
    # As far from one edge as from the other, so that no label hangs over.
    first = (number - 1 - every * (max(1, number // every) - 1)) // 2
    labelled = list(enumerate(period.start for period in series.periods))[first : number - first : every]
    form = {"month": "{0:%b %Y}", "year": "{0:%Y}"}.get(series.step, "{0.day} {0:%b}")
    return [(100 * (place + 0.5) / number, form.format(start)) for place, start in labelled]


class Timeline(NamedTuple):
    gaps: list[tuple[float, float, bool]]  # Start, width, and whether it was caught up.
    warnings: list[float]


def timeline_of(coverage: Coverage, start: datetime, end: datetime) -> Timeline:
    def place(moment: datetime) -> float:
        return 100 * (moment.timestamp() - start.timestamp()) / max(1, end.timestamp() - start.timestamp())

    return Timeline(
        [(place(gap.start), place(gap.end) - place(gap.start), gap.caught_up) for gap in coverage.gaps[:MOST_MARKS]],
        sorted({round(place(moment) * MOST_MARKS / 100) * 100 / MOST_MARKS for moment in coverage.warned}),
    )

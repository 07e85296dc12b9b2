"""Places the marks of each chart, in percent of its width and height, so that it fits any screen."""

from collections.abc import Sequence
from datetime import datetime
from math import ceil, floor, log10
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


def charts_of(group: Sequence[Series]) -> list[Chart]:
    """Make a chart for each series, on one scale. Where hardly a period has a rate, they show counts instead."""
    periods = [period for series in group for period in series.periods if period.exchanges or period.mistakes]
    with_a_rate = sum(period.exchanges for period in periods if period.per_100 is not None)
    shows_rate = 2 * with_a_rate > sum(period.exchanges for period in periods)
    top = _axis_top(max((_value(period, shows_rate) or 0 for period in periods), default=0))
    return [_chart(series, top, shows_rate) for series in group]


def _value(period: Period, shows_rate: bool) -> float | None:
    return period.per_100 if shows_rate else period.mistakes


def _axis_top(highest: float) -> float:
    """Choose a round number to end the axis with, whose half is round too."""
    unit = 10.0 ** floor(log10(max(highest, 1)))
    tops = (unit * tenths / 10 for tenths in (10, 12, 16, 20, 30, 40, 50, 60, 80, 100))
    return next(top for top in tops if top >= highest and top % 2 == 0)


def _chart(series: Series, top: float, shows_rate: bool) -> Chart:
    slot = 100 / len(series.periods)
    bars = []
    for number, period in enumerate(series.periods):
        if not period.exchanges and not period.mistakes:
            continue
        value = _value(period, shows_rate)
        height = None if value is None else 100 * value / top
        documented = (height or 0) * period.documented / max(1, period.mistakes)
        bars.append(Bar((number + 0.5) * slot, height, documented, _tooltip(period, series.step)))
    return Chart(bars, min(0.7 * slot, WIDEST_BAR), top, _labels(series), shows_rate)


def _tooltip(period: Period, step: Step) -> str:
    rate = "too few for a rate" if period.per_100 is None else f"{wording.rate(period)} per 100"
    counts = f"{counted(period.mistakes, 'mistake')} in {counted(period.exchanges, 'exchange')}"
    return f"{wording.period(period.start, step)}: {counts}, {rate}"


def _labels(series: Series) -> list[tuple[float, str]]:
    """Label evenly spaced periods, as far from one edge as from the other, so that no label hangs over."""
    count = len(series.periods)
    spacing = ceil(count / MOST_LABELS)
    labelled_width = spacing * (max(1, count // spacing) - 1)
    margin = (count - 1 - labelled_width) // 2
    form = {"month": "{0:%b %Y}", "year": "{0:%Y}"}.get(series.step, "{0.day} {0:%b}")
    return [
        (100 * (position + 0.5) / count, form.format(series.periods[position].start))
        for position in range(margin, count - margin, spacing)
    ]


class Timeline(NamedTuple):
    gaps: list[tuple[float, float, bool]]  # Start, width, and whether it was caught up.
    warnings: list[float]


def timeline_of(coverage: Coverage, start: datetime, end: datetime) -> Timeline:
    """Place the gaps between runs, and the runs that warned. Warnings that would overlap become one mark."""

    def place(moment: datetime) -> float:
        return 100 * (moment.timestamp() - start.timestamp()) / max(1, end.timestamp() - start.timestamp())

    gaps = [(place(gap.start), place(gap.end) - place(gap.start), gap.caught_up) for gap in coverage.gaps[:MOST_MARKS]]
    slots = {round(place(moment) * MOST_MARKS / 100) for moment in coverage.warned}
    return Timeline(gaps, sorted(slot * 100 / MOST_MARKS for slot in slots))

"""The report as plain text, with no markup or escape sequence in it."""

import textwrap
from collections.abc import Callable, Sequence
from typing import TypeVar

from extractor.report import rates, wording
from extractor.report.coverage import Coverage, Gap
from extractor.report.data import Listed, Mistake, Report, TrackedRule
from extractor.report.rates import Series, Tally
from extractor.rules.effect import ENOUGH_EXCHANGES
from extractor.settings.times import spoken
from extractor.transcript.text import clip, counted

WIDTH = 80
MOST_ROWS = 8
MOST_ITEMS = 5
NAME_CHARS = 34
BAR_CHARS = 14
Item = TypeVar("Item")


def as_text(report: Report) -> str:
    reason, command = wording.why_empty(report)
    parts = [
        _wrapped(" · ".join(filter(None, ["Mistakes report", wording.scope(report)]))),
        _wrapped(f"Warning: {report.coverage.alarm} See `extractor status`.") if report.coverage.alarm else [],
        _summary(report) if report.first_day else [reason, f"  {command}"],
        _section("What recurs most", report.recurring, _recurring),
        _section("Rules, before and after", report.rules, _rule),
        _section("Proposed rules", report.proposals, _proposal),
        _over_time(report.total),
        _breakdown("By project", report.projects),
        _breakdown("By agent", report.agents),
        _section("Post-mortems", report.postmortems, _postmortem),
        ["Coverage", *_coverage(report.coverage)],
        ["For the evidence, run `extractor show ID` or `extractor report --html FILE`."] if report.latest else [],
    ]
    return "\n\n".join("\n".join(lines) for lines in parts if lines)


def _wrapped(text: str, lead: str = "") -> list[str]:
    """`text` after `lead`, with later lines indented as far."""
    indent = " " * len(lead)
    return textwrap.wrap(
        text, WIDTH, initial_indent=lead, subsequent_indent=indent, break_long_words=False, break_on_hyphens=False
    )


def _summary(report: Report) -> list[str]:
    total = report.total
    rate = "too few exchanges for a rate" if total.per_100 is None else f"{wording.rate(total)} per 100"
    share = "" if total.documented_share is None else f" ({wording.share(total)})"
    documented = f"The notes already had {total.documented:,} of them{share}."
    return [
        *_wrapped(report.repeats.words),
        f"{counted(total.mistakes, 'mistake')} found in {counted(total.exchanges, 'exchange')}: {rate}.",
        *([documented if total.documented else "The notes had none of them."] if total.mistakes else []),
        *_wrapped(report.trend.words),
    ]


def _table(heading: str, rows: Sequence[tuple[Tally, str]]) -> list[str]:
    """Names come last, where letters of double width cannot push a column aside."""

    def line(mistakes: str, exchanges: str, rate: str, share: str, name: str) -> str:
        return f"  {mistakes:>8}  {exchanges:>9}  {rate:>7}  {share:>10}  {name}".rstrip()

    return [
        heading,
        line("Mistakes", "Exchanges", "Per 100", "Documented", ""),
        *(
            line(f"{row.mistakes:,}", f"{row.exchanges:,}", wording.rate(row), wording.share(row), name)
            for row, name in rows
        ),
    ]


def _over_time(total: Series) -> list[str]:
    used = [period for period in total.periods if period.exchanges or period.mistakes]
    shown = used[-MOST_ROWS:]
    if len(used) < 2:
        return []
    top = max(period.per_100 or 0 for period in shown) or 1
    width = max(len(wording.period(period.start, total.step)) for period in shown)
    rows = [
        (
            each,
            f"{wording.period(each.start, total.step):<{width}}  {'▇' * round((each.per_100 or 0) / top * BAR_CHARS)}",
        )
        for each in shown
    ]
    heading = f"By {total.step} (a rate needs {ENOUGH_EXCHANGES} exchanges)"
    return _table(heading, rows) + _left_out(len(used) - len(shown), "earlier")


def _breakdown(heading: str, groups: list[Series]) -> list[str]:
    rows = [(series, clip(series.name, NAME_CHARS)) for series in groups[:MOST_ROWS]]
    return _table(heading, rows) + _left_out(len(groups) - len(rows)) if rows else []


def _left_out(number: int, which: str = "more") -> list[str]:
    return [f"  … and {number:,} {which}; --json lists them all."] if number > 0 else []


def _listed(items: list[Item], lines_of: Callable[[Item], list[str]]) -> list[str]:
    return [line for item in items[:MOST_ITEMS] for line in lines_of(item)] + _left_out(len(items) - MOST_ITEMS)


def _section(heading: str, items: list[Item], lines_of: Callable[[Item], list[str]]) -> list[str]:
    return [heading, *_listed(items, lines_of)] if items else []


def _titled(id: str, text: str, project: str, *details: str) -> list[str]:
    """Details are never wrapped, so that a command or a path can be copied whole."""
    lead = f"  {id}  "
    title = _wrapped(f"{text} ({clip(project, NAME_CHARS)})", lead)
    return title + [" " * len(lead) + detail for detail in details if detail]


def _recurring(lesson: Listed) -> list[str]:
    return _titled(lesson.id, lesson.text, lesson.project, f"{lesson.told} Last on {rates.day(lesson.last_day or '')}.")


def _rule(rule: TrackedRule) -> list[str]:
    details = rule.effect.words, rule.effect.counts, *rule.remarks
    return _titled(rule.lesson.id, rule.lesson.text, rule.lesson.project, *details)


def _proposal(lesson: Listed) -> list[str]:
    return _titled(
        lesson.id, lesson.text, lesson.project, lesson.told, f"To add it: extractor rules approve {lesson.id}"
    )


def _postmortem(mistake: Mistake) -> list[str]:
    text = f"{rates.day(mistake.day)}: {clip(mistake.summary, 160)}"
    return _titled(mistake.id, text, mistake.project, mistake.postmortem or "")


def _coverage(coverage: Coverage) -> list[str]:
    return [f"  {sentence}" for sentence in coverage.sentences] + _listed(coverage.gaps, _gap)


def _gap(gap: Gap) -> list[str]:
    return [f"  No run for {spoken(gap.seconds)} from {rates.moment(gap.start)}; {gap.outcome}."]

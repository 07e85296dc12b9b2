"""Writes the report as plain text, with no markup or escape sequence in it."""

import textwrap
from collections.abc import Callable, Sequence
from typing import TypeVar

from extractor.announce.message import HOW_TO_SETTLE
from extractor.report import rates, wording
from extractor.report.coverage import Coverage, Gap
from extractor.report.data import Report
from extractor.report.items import Listed, Mistake, TrackedRule
from extractor.report.rates import ENOUGH_EXCHANGES, Series, Tally
from extractor.settings.times import spoken
from extractor.transcript.text import clip, counted

WIDTH = 80
MOST_ROWS = 8
MOST_ITEMS = 5
NAME_CHARS = 34
BAR_CHARS = 14
Item = TypeVar("Item")


def as_text(report: Report) -> str:
    """Write the whole report. A part with nothing to show is left out."""
    scope = wording.scope(report)
    parts = [_wrapped(f"Mistakes report · {scope}" if scope else "Mistakes report")]
    if report.coverage.alarm:
        parts.append(_wrapped(f"Warning: {report.coverage.alarm} See `extractor status`."))
    parts += [
        _summary(report),
        _section("What recurs most", report.recurring, _recurring),
        _section("Rules, before and after", report.rules, _rule),
        _proposals(report.proposals),
        _over_time(report.total),
        _breakdown("By project", report.projects),
        _breakdown("By agent", report.agents),
        _section("Post-mortems", report.postmortems, _postmortem),
        _coverage(report.coverage),
    ]
    if report.latest:
        parts.append(["For the evidence, run `extractor show ID` or `extractor report --html FILE`."])
    return "\n\n".join("\n".join(lines) for lines in parts if lines)


def _summary(report: Report) -> list[str]:
    if not report.first_day:
        reason, command = wording.why_empty(report)
        return [reason, f"  {command}"]

    total = report.total
    rate = "too few exchanges for a rate" if total.per_100 is None else f"{wording.rate(total)} per 100"
    lines = _wrapped(report.repeats.words)
    lines.append(f"{counted(total.mistakes, 'mistake')} found in {counted(total.exchanges, 'exchange')}: {rate}.")
    if total.documented:
        share = "" if total.documented_share is None else f" ({wording.share(total)})"
        lines.append(f"The notes already had {total.documented:,} of them{share}.")
    elif total.mistakes:
        lines.append("The notes had none of them.")
    return lines + _wrapped(report.trend.words)


def _recurring(lesson: Listed) -> list[str]:
    return _item(lesson.id, lesson.text, lesson.project, f"{lesson.told} Last on {rates.day(lesson.last_day or '')}.")


def _rule(rule: TrackedRule) -> list[str]:
    lesson = rule.lesson
    return _item(lesson.id, lesson.text, lesson.project, rule.effect.words, *rule.effect.counts, *rule.remarks)


def _proposals(proposals: list[Listed]) -> list[str]:
    if not proposals:
        return []
    return ["Proposed rules", *_wrapped(HOW_TO_SETTLE, "  "), *_first_few(proposals, _proposal)]


def _proposal(lesson: Listed) -> list[str]:
    return _item(lesson.id, lesson.text, lesson.project, lesson.told, f"To add it: extractor rules approve {lesson.id}")


def _postmortem(mistake: Mistake) -> list[str]:
    text = f"{rates.day(mistake.day)}: {clip(mistake.summary, 160)}"
    return _item(mistake.id, text, mistake.project, mistake.postmortem or "")


def _over_time(total: Series) -> list[str]:
    """Make the table of the latest periods, each with a bar for its rate."""
    used = [period for period in total.periods if period.exchanges or period.mistakes]
    if len(used) < 2:
        return []
    shown = used[-MOST_ROWS:]
    highest = max(period.per_100 or 0 for period in shown) or 1
    width = max(len(wording.period(period.start, total.step)) for period in shown)
    rows = []
    for period in shown:
        bar = "▇" * round((period.per_100 or 0) / highest * BAR_CHARS)
        rows.append((period, f"{wording.period(period.start, total.step):<{width}}  {bar}"))
    heading = f"By {total.step} (a rate needs {ENOUGH_EXCHANGES} exchanges)"
    return _table(heading, rows) + _left_out(len(used) - len(shown), "earlier")


def _breakdown(heading: str, groups: list[Series]) -> list[str]:
    if not groups:
        return []
    rows = [(series, clip(series.name, NAME_CHARS)) for series in groups[:MOST_ROWS]]
    return _table(heading, rows) + _left_out(len(groups) - len(rows))


def _coverage(coverage: Coverage) -> list[str]:
    return ["Coverage", *(f"  {sentence}" for sentence in coverage.sentences), *_first_few(coverage.gaps, _gap)]


def _gap(gap: Gap) -> list[str]:
    return [f"  No run for {spoken(gap.seconds)} from {rates.moment(gap.start)}; {gap.outcome}."]


def _table(heading: str, rows: Sequence[tuple[Tally, str]]) -> list[str]:
    """Lay out tallies with their names. Names come last, where letters of double width cannot push a column aside."""

    def line(mistakes: str, exchanges: str, rate: str, share: str, name: str) -> str:
        return f"  {mistakes:>8}  {exchanges:>9}  {rate:>7}  {share:>10}  {name}".rstrip()

    lines = [heading, line("Mistakes", "Exchanges", "Per 100", "Documented", "")]
    for tally, name in rows:
        lines.append(
            line(f"{tally.mistakes:,}", f"{tally.exchanges:,}", wording.rate(tally), wording.share(tally), name)
        )
    return lines


def _section(heading: str, items: list[Item], lines_of: Callable[[Item], list[str]]) -> list[str]:
    return [heading, *_first_few(items, lines_of)] if items else []


def _first_few(items: list[Item], lines_of: Callable[[Item], list[str]]) -> list[str]:
    lines = [line for item in items[:MOST_ITEMS] for line in lines_of(item)]
    return lines + _left_out(len(items) - MOST_ITEMS)


def _left_out(number: int, which: str = "more") -> list[str]:
    return [f"  … and {number:,} {which}; --json lists them all."] if number > 0 else []


def _item(id: str, text: str, project: str, *details: str) -> list[str]:
    """Lay out one item of a list. Its details are never wrapped, so that a command or a path can be copied whole."""
    lead = f"  {id}  "
    title = _wrapped(f"{text} ({clip(project, NAME_CHARS)})", lead)
    return title + [" " * len(lead) + detail for detail in details if detail]


def _wrapped(text: str, lead: str = "") -> list[str]:
    """Wrap `text` after `lead`, with later lines indented as far."""
    indent = " " * len(lead)
    return textwrap.wrap(
        text, WIDTH, initial_indent=lead, subsequent_indent=indent, break_long_words=False, break_on_hyphens=False
    )

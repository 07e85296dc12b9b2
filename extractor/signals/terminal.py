"""Showing hits and clusters as tables, with one row for each turn."""

import shutil
import sys
import textwrap

import click

from extractor.settings import Settings
from extractor.signals.hits import PAIN, Cluster, Hit, by_turn
from extractor.sources.openclaw_settings import local_time
from extractor.transcript.redaction import redact_known
from extractor.transcript.text import clip, counted, one_line

SAID_CHARS = 160
PROJECT_CHARS = 24
LEAST_COLUMNS = 30
COLOURS = {"medium": "yellow", "high": "red"}

_GAP = "  "
_INDENT = " " * 8


def tables(settings: Settings, hits: list[Hit], clusters: list[Cluster], limit: int) -> list[str]:
    """Return the lines to print. What hurts comes first. Routines and go-aheads recur far more often, and come last."""
    repeated = _repeated(clusters)
    painful = [same for same in repeated[:limit] if PAIN[same[0].kind]]
    others = repeated[len(painful) : limit]
    turns = by_turn(hits)
    lines = []
    if painful:
        lines += [*_cluster_table("What recurs", painful), ""]
    lines += _table(["Severity", "When", "Kind", "Said"], [_turn_row(settings, of_turn) for of_turn in turns[:limit]])
    if turns[limit:]:
        lines.append(left_out(sum(map(len, turns[limit:])), "hit"))
    if others:
        lines += ["", *_cluster_table("What else recurs" if painful else "What recurs", others)]
    if repeated[limit:]:
        lines.append(left_out(len(repeated) - limit, "cluster"))
    return [redact_known(line) for line in lines]


def left_out(number: int, what: str) -> str:
    return f"{counted(number, what)} left out. Raise --limit to see more."


def _repeated(clusters: list[Cluster]) -> list[list[Cluster]]:
    """Return the clusters with several hits. Those of different kinds that hold the very same turns share a row."""
    by_turns: dict[frozenset[str], list[Cluster]] = {}
    for cluster in clusters:
        if len(cluster.hits) > 1:
            by_turns.setdefault(frozenset(hit.key for hit in cluster.hits), []).append(cluster)
    return list(by_turns.values())


def _cluster_table(heading: str, repeated: list[list[Cluster]]) -> list[str]:
    rows = []
    for same in repeated:
        first = same[0]
        kinds = ", ".join(cluster.kind for cluster in same)
        rows.append([first.severity, str(len(first.hits)), str(first.sessions), str(first.days), kinds, first.name])
    return _table(["Severity", "Hits", "Sessions", "Days", "Kind", heading], rows)


def _turn_row(settings: Settings, of_turn: list[Hit]) -> list[str]:
    """Return the row of a turn whose hits are sorted with the worst first."""
    worst = of_turn[0]
    said = " ".join(_without_repeats([hit.gist for hit in of_turn]))
    if worst.evidence.actor:
        said = f"{worst.evidence.actor}: {said}"
    where = one_line(f"{clip(redact_known(worst.session.project), PROJECT_CHARS)}, {worst.evidence.place}")
    return [
        worst.severity,
        f"{local_time(settings, worst.session.agent, worst.time):%Y-%m-%d %H:%M}",
        ", ".join(hit.kind for hit in of_turn),
        f"{clip(said, SAID_CHARS)}\n{where}",
    ]


def _without_repeats(quotations: list[str]) -> list[str]:
    different = list(dict.fromkeys(quotations))
    return [text for text in different if not any(text != other and text in other for other in different)]


def _table(headings: list[str], rows: list[list[str]]) -> list[str]:
    """Lay out columns. The words come last, where letters of double width cannot push a column aside.

    A second line of the last cell is a path. It is never wrapped, so that it can be copied.
    """
    widths = [max(map(len, column)) for column in list(zip(headings, *rows, strict=True))[:-1]]
    lines = []
    for *cells, last in [headings, *rows]:
        padded = [cell.ljust(width) for cell, width in zip(cells, widths, strict=True)]
        taken = sum(widths) + len(_GAP) * len(widths)
        if cells[0] in COLOURS:
            padded[0] = click.style(padded[0], fg=COLOURS[cells[0]])
        words, *place = last.split("\n")
        first, *rest = _wrapped(words, taken)
        lines.append(_GAP.join([*padded, first]))
        lines += [" " * taken + line for line in rest]
        lines += [_INDENT + _GAP + line for line in place]
    return lines


def _wrapped(words: str, taken: int) -> list[str]:
    """Fit the last column into what is left of a terminal's width. In a pipe it stays one line."""
    if not sys.stdout.isatty():
        return [words]
    return textwrap.wrap(words, max(LEAST_COLUMNS, shutil.get_terminal_size().columns - taken)) or [""]

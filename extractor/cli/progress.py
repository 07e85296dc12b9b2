"""Showing a run's notices and progress while it works."""

import shutil
import sys
import time

import click

from extractor.cli.options import say
from extractor.outcome import Event, Notice, Progress
from extractor.transcript.text import one_line

BAR_AFTER = 1.0  # Seconds.
BAR_WIDTH = 20
_CLEAR_LINE = "\r\x1b[K"


class ProgressDisplay:
    """Prints each notice at once. On a terminal, it draws a bar once the run proves long, and clears it at the end."""

    def __init__(self) -> None:
        self._started = time.monotonic()
        self._is_drawn = False

    def __enter__(self) -> "ProgressDisplay":
        return self

    def __exit__(self, *_: object) -> None:
        self._clear()

    def show(self, event: Event) -> None:
        if isinstance(event, Notice):
            self._clear()
            say(event.text, err=True)
        elif sys.stderr.isatty() and time.monotonic() - self._started > BAR_AFTER:
            line = _bar(event)[: shutil.get_terminal_size().columns - 1]
            click.echo(f"{_CLEAR_LINE}{line}", err=True, nl=False)
            self._is_drawn = True

    def _clear(self) -> None:
        if self._is_drawn:
            click.echo(_CLEAR_LINE, err=True, nl=False)
            self._is_drawn = False


def _bar(progress: Progress) -> str:
    doing = one_line(progress.doing)
    if not progress.total:
        return f"{doing}…"
    filled = "#" * (BAR_WIDTH * min(progress.done, progress.total) // progress.total)
    return f"[{filled:-<{BAR_WIDTH}}] {progress.done:,} of {progress.total:,}, {doing}"

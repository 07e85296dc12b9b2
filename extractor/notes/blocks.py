"""A note as a flat list of blocks, each with the lines that it takes up."""

import re
from codecs import BOM_UTF8
from functools import lru_cache
from typing import Literal

from msgspec import Struct

from extractor.notes.errors import NoteError

Kind = Literal["heading", "label", "callout", "text", "header", "row", "rule", "hidden"]

# These lines end all that is open above them, unless that is code or a comment, so the note is read piece by piece.
_FRESH_START = re.compile(r"#{1,6} |[-*+] \S")
# Most pieces are one such line, with nothing in it that could open a block of another kind.
_PLAIN_LINE = re.compile(
    r"(#{1,6}) (\S(?:.*[^#\s])?)(?<!#)|[-*+] (?!\d+[.)]|[\w.-]+:: |CLOCK: )"
    r"((?:[^\s!-/:-@\[-`{-~]|(?:\*\*|[`\"(]|\[\[?)[^\W_]|\[ \])(?:.*\S)?)"
)
_FRONT_MATTER_ENDS = {"---": ("---", "..."), "+++": ("+++",)}


class Block(Struct, frozen=True):
    """A label is a line that acts as a heading. Hidden blocks are code, comments, front matter and the like."""

    kind: Kind
    start: int  # Lines count from 0.
    end: int
    text: str = ""
    depth: int = 0  # How many list items and quotes it is in.
    level: int = 0  # Of a heading.
    item: bool = False  # It opens a list item.


class Effort(Struct):
    """A cap on the parser's work, some of which grows faster than the text does."""

    steps_left: int = 150_000

    def spend(self, steps: int) -> None:
        self.steps_left -= steps
        if self.steps_left < 0:
            message = "The note has too many tables, quotes or nested lists to be read in good time."
            raise NoteError("note_too_large", message, "Move some of its text to another file.")


def lines_of(note: bytes) -> list[bytes]:
    """The lines that blocks count, with their ends."""
    return note.removeprefix(BOM_UTF8).splitlines(keepends=True)


@lru_cache(maxsize=4)
def blocks_of(note: bytes) -> list[Block]:
    lines = [line.rstrip(b"\r\n").decode(errors="replace") for line in lines_of(note)]
    top = _front_matter_end(lines)
    blocks = [Block("hidden", 0, top)] if top else []
    cuts = [top, *(n for n in range(top + 1, len(lines)) if _FRESH_START.match(lines[n])), len(lines)]
    effort = Effort()
    at = 0
    while at < len(cuts) - 1:
        found, at = _piece(lines, cuts, at, effort)
        blocks += found
    return blocks


def _front_matter_end(lines: list[str]) -> int:
    ends = _FRONT_MATTER_ENDS.get(lines[0].rstrip()) if lines else None
    return next((n + 1 for n in range(1, len(lines)) if lines[n].rstrip() in ends), 0) if ends else 0


def _piece(lines: list[str], cuts: list[int], at: int, effort: Effort) -> tuple[list[Block], int]:
    """The blocks from cut number `at` on, and the cut at which they end."""
    start, last = cuts[at], at + 1
    if not any(lines[start + 1 : cuts[last]]):
        if start == cuts[last] or not lines[start]:
            return [], last
        if plain := _PLAIN_LINE.fullmatch(lines[start]):
            if plain[1]:
                return [Block("heading", start, start + 1, plain[2], level=len(plain[1]))], last
            return [Block("text", start, start + 1, plain[3], depth=1, item=True)], last
    from extractor.notes.markdown import parse  # Loading markdown-it takes longer than a plain note's whole edit.

    while True:
        blocks = parse(lines[start : cuts[last]], start, effort)
        if last == len(cuts) - 1 or not blocks or (blocks[-1].kind, blocks[-1].end) != ("hidden", cuts[last]):
            return blocks, last
        last = min(2 * last - at, len(cuts) - 1)  # The code or comment may go on.

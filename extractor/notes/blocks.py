"""A note as a flat list of blocks, each with the lines that it takes up."""

import re
from codecs import BOM_UTF8
from functools import lru_cache
from typing import Literal

from msgspec import Struct

Kind = Literal["heading", "label", "callout", "text", "header", "row", "rule", "hidden"]

# Headings, dash bullets that open with a word, and blank lines: all that a note of our own making holds.
_PLAIN_LINE = re.compile(r"(#{1,6}) (\w(?:.*[^#\s])?)|- ((?!\d+[.)])(?:[^\W_]|\[[A-Z]+\] )(?:.*\S)?)|")


class Block(Struct, frozen=True):
    """A label is a line that acts as a heading. Hidden blocks are code, comments, front matter and the like."""

    kind: Kind
    start: int  # Lines count from 0.
    end: int
    text: str = ""
    depth: int = 0  # How many list items and quotes it is in.
    level: int = 0  # Of a heading.
    item: bool = False  # It opens a list item.


def lines_of(note: bytes) -> list[bytes]:
    """The lines that blocks count, with their ends."""
    return note.removeprefix(BOM_UTF8).splitlines(keepends=True)


@lru_cache(maxsize=2)
def blocks_of(note: bytes) -> list[Block]:
    lines = [line.rstrip(b"\r\n").decode(errors="replace") for line in lines_of(note)]
    if (blocks := _plain_blocks(lines)) is not None:
        return blocks
    from extractor.notes.markdown import parse  # Loading markdown-it takes longer than a plain note's whole edit.

    return parse(lines)


def _plain_blocks(lines: list[str]) -> list[Block] | None:
    blocks = []
    for number, line in enumerate(lines):
        match = _PLAIN_LINE.fullmatch(line)
        if match is None:
            return None
        if match[1]:
            blocks.append(Block("heading", number, number + 1, match[2], level=len(match[1])))
        elif match[3]:
            blocks.append(Block("text", number, number + 1, match[3], depth=1, item=True))
    return blocks

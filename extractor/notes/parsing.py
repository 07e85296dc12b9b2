"""Turns a note's bytes into lines and blocks."""

import re
from codecs import BOM_UTF8
from functools import lru_cache

from extractor.notes.blocks import Block

# A heading or bullet whose space is a no-break or a wide one, and a heading with none, are read as they were meant.
_MISTYPED_GAP = re.compile(
    rb"(?m)^(?:([ \t]*+(?:#{1,6}|[-*+]|\d+\.))(?:\xc2\xa0|\xe3\x80\x80)|(#{2,6})(?=[A-Z\xd0-\xf0]))"
)
# In Org format this is read as the nested bullet that Logseq shows.
_ORG_SUBHEADLINE = re.compile(rb"(?m)^\*(\*+) (?![^*\r\n]*\*\*[ :\r]*$)")
_FRONT_MATTER_ENDS = {"---": ("---", "..."), "+++": ("+++",)}


def lines_of(note: bytes) -> list[bytes]:
    """Return the note's lines with their ends, numbered as blocks number them."""
    return note.removeprefix(BOM_UTF8).splitlines(keepends=True)


@lru_cache(maxsize=4)
def blocks_of(note: bytes) -> list[Block]:
    """Return the note's blocks, in order."""
    from extractor.notes.markdown import parse  # markdown-it is slow to load, and most runs read no note.

    meant = _MISTYPED_GAP.sub(rb"\1\2 ", note.removeprefix(BOM_UTF8))
    meant = _ORG_SUBHEADLINE.sub(lambda stars: b"  " * len(stars[1]) + b"* ", meant)
    lines = [line.decode(errors="replace") for line in meant.splitlines()]
    body_start = _front_matter_length(lines)
    if not body_start:
        return parse(lines)
    return [Block("hidden", 0, body_start), *parse([""] * body_start + lines[body_start:])]


def _front_matter_length(lines: list[str]) -> int:
    """Return how many lines the front matter takes up, or 0 if there is none or it is never closed."""
    if not lines or lines[0].rstrip() not in _FRONT_MATTER_ENDS:
        return 0
    ends = _FRONT_MATTER_ENDS[lines[0].rstrip()]
    for number in range(1, len(lines)):
        if lines[number].rstrip() in ends:
            return number + 1
    return 0

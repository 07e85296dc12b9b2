"""A note's lines and blocks."""

import re
from codecs import BOM_UTF8
from functools import lru_cache

from extractor.notes.blocks import Block

# A heading or bullet whose space is a no-break or a wide one, and a heading with none, are read as they were meant.
_MISTYPED_GAP = re.compile(
    rb"(?m)^(?:([ \t]*+(?:#{1,6}|[-*+]|\d+\.))(?:\xc2\xa0|\xe3\x80\x80)|(#{2,6})(?=[A-Z\xd0-\xf0]))"
)
_ORG_SUBHEADLINE = re.compile(
    rb"(?m)^\*(\*+) (?![^*\r\n]*\*\*[ :\r]*$)"
)  # Read as the nested bullet that Logseq shows.
_FRONT_MATTER_ENDS = {"---": ("---", "..."), "+++": ("+++",)}


def lines_of(note: bytes) -> list[bytes]:
    """The lines that blocks count, with their ends."""
    return note.removeprefix(BOM_UTF8).splitlines(keepends=True)


@lru_cache(maxsize=4)
def blocks_of(note: bytes) -> list[Block]:
    from extractor.notes.markdown import parse  # markdown-it is slow to load, and most runs read no note.

    meant = _MISTYPED_GAP.sub(rb"\1\2 ", note.removeprefix(BOM_UTF8))
    meant = _ORG_SUBHEADLINE.sub(lambda stars: b"  " * len(stars[1]) + b"* ", meant)
    lines = [line.decode(errors="replace") for line in meant.splitlines()]
    top = _front_matter_end(lines)
    return ([Block("hidden", 0, top)] if top else []) + parse([""] * top + lines[top:])


def _front_matter_end(lines: list[str]) -> int:
    ends = _FRONT_MATTER_ENDS.get(lines[0].rstrip()) if lines else None
    return next((n + 1 for n in range(1, len(lines)) if lines[n].rstrip() in ends), 0) if ends else 0

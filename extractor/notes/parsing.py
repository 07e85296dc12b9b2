"""A note's blocks. Plain stretches are read directly, and the rest by markdown-it, which is slow to load and run."""

import re
from codecs import BOM_UTF8
from functools import lru_cache

from extractor.notes.blocks import Block, Effort, paragraph

# These lines end all that is open above them, unless that is code or a comment, so the note is read piece by piece.
_FRESH_START = re.compile(r"#{1,6} |[-*+] \S")
# A heading, a bullet, prose or a blank line, with nothing in it that could open a block of another kind.
_PLAIN_LINE = re.compile(
    r"(?P<level>#{1,6}) (?P<title>\S(?:.*[^#\s])?)(?<!#)|(?:(?P<indent>[ \t]*)[-*+] )?(?!\d+[.)]|[\w.-]+:: |CLOCK: )"
    r"(?P<text>(?:[^\s\0-/:-@\[-`{-~]|(?:\*\*|[`\"(]|\[\[?)[^\W_]|\[ \])(?:.*\S)?)|"
)
# A heading or bullet whose space is a no-break or a wide one, and a heading with none, are read as they were meant.
_MISTYPED_GAP = re.compile(
    rb"(?m)^(?:([ \t]*+(?:#{1,6}|[-*+]|\d+\.))(?:\xc2\xa0|\xe3\x80\x80)|(#{2,6})(?=[A-Z\xd0-\xf0]))"
)
_FRONT_MATTER_ENDS = {"---": ("---", "..."), "+++": ("+++",)}


def lines_of(note: bytes) -> list[bytes]:
    """The lines that blocks count, with their ends."""
    return note.removeprefix(BOM_UTF8).splitlines(keepends=True)


@lru_cache(maxsize=4)
def blocks_of(note: bytes) -> list[Block]:
    meant = _MISTYPED_GAP.sub(rb"\1\2 ", note.removeprefix(BOM_UTF8))
    lines = [line.decode(errors="replace") for line in meant.splitlines()]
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
    if (plain := _plain_blocks(lines, start, cuts[last])) is not None:
        return plain, last
    from extractor.notes.markdown import parse

    while True:
        blocks = parse(lines[start : cuts[last]], start, effort)
        if last == len(cuts) - 1 or not blocks or (blocks[-1].kind, blocks[-1].end) != ("hidden", cuts[last]):
            return blocks, last
        last = min(2 * last - at, len(cuts) - 1)  # The code or comment may go on.


def _plain_blocks(lines: list[str], start: int, end: int) -> list[Block] | None:
    blocks: list[Block] = []
    columns: list[int] = []  # Of the bullets that are open.
    prose = start  # Where the paragraph that is open began.
    for number in range(start, end + 1):
        if not (line := _PLAIN_LINE.fullmatch(lines[number] if number < end else "")):
            return None
        if line["text"] and line["indent"] is None:
            if columns and lines[number - 1]:
                return None
            columns = []
            continue
        if prose < number:
            blocks += paragraph("\n".join(lines[prose:number]), prose, number, 0, lines)
        prose = number + 1
        if line["title"]:
            blocks.append(Block("heading", number, number + 1, line["title"], level=len(line["level"])))
        elif line["text"]:
            if not (columns := _nested(columns, len(line["indent"].expandtabs(4)))):
                return None
            blocks.append(Block("text", number, number + 1, line["text"], len(columns), item=True))
    return blocks


def _nested(columns: list[int], column: int) -> list[int]:
    """The bullets that are open after one at `column`, or none if its place is not plain."""
    if column in columns:
        return columns[: columns.index(column) + 1]
    is_child = columns and len(columns) < 20 and 2 <= column - columns[-1] <= 4
    return [*columns, column] if is_child or not column else []

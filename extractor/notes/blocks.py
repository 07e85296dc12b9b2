"""The parts that a note is read as: a flat list of blocks, each with the lines that it takes up."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import Literal

from msgspec import Struct

BlockKind = Literal["heading", "label", "callout", "text", "header", "row", "rule", "hidden"]
"""A label is a line that acts as a heading, such as `**Lessons:**`. A header and its rows form a table. A rule is a
horizontal line. Hidden blocks are code, comments, front matter and the like."""

_LONGEST_LABEL = 130

_BOLD = r"(?:\*\*[^*]{1,120}\*\*|__[^_]{1,120}__)"
_LABEL = re.compile(rf"[^\w*]{{0,4}}{_BOLD}[:：]?|[^\s:：]+(?: [^\s:：]+){{0,3}}[:：]")
# A line that opens in bold, with a number, with a few words and a colon, or with a typed bullet starts something new.
_FRESH_START = re.compile(rf"[^\w*]{{0,4}}{_BOLD}|(?:M\d{{1,3}}\.|[^\W\d]+(?: \w+){{0,2}}:) |[•·] ")
_CALLOUT = re.compile(r"\[!(?P<type>[\w-]{1,40})\][+-]? *(?P<title>.*)")
_LOGSEQ_DETAIL = re.compile(r"(?:collapsed|id|heading|background-color|logseq\.[\w.-]+):: |:[A-Z]+:$|CLOCK: ")


class Block(Struct, frozen=True, gc=False):
    """One heading, paragraph, list item or other part of a note."""

    kind: BlockKind
    start: int  # Lines count from 0.
    end: int
    text: str = ""
    depth: int = 0  # How many list items and quotes it is in.
    level: int = 0  # Of a heading.
    item: bool = False  # It opens a list item.


def paragraph_blocks(content: str, start: int, end: int, depth: int, lines: list[str]) -> Iterator[Block]:
    """Cut a paragraph wherever a reader sees something new begin. People seldom leave a blank line there."""
    texts = [text.strip() for text in content.split("\n")]
    kinds = [_kind_of_line(text, before) for before, text in pairwise(["", *texts])]
    cuts = [0]
    for offset in range(1, len(texts)):
        goes_on = kinds[offset] == kinds[offset - 1] == "text" and not _FRESH_START.match(texts[offset])
        if not goes_on:
            cuts.append(offset)

    for first, last in pairwise([*cuts, end - start]):
        text = " ".join(line for line in texts[first:last] if not _LOGSEQ_DETAIL.match(line))
        callout = _CALLOUT.match(text) if kinds[first] == "callout" else None
        if callout:
            text = callout["title"] or callout["type"]
        if first and lines[start + first][:1] not in " \t>":
            depth = 0  # Markdown counts an unindented line into the list item above, but its writer does not.
        yield Block(kinds[first], start + first, start + last, text, depth)


def _kind_of_line(text: str, before: str) -> BlockKind:
    if _CALLOUT.match(text) and not before:
        return "callout"
    is_wrapped = before[-1:].isalpha() and text[:1].islower()
    if len(text) < _LONGEST_LABEL and not is_wrapped and _LABEL.fullmatch(text):
        return "label"
    return "text"

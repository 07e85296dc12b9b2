"""The parts that a note is read as: a flat list of blocks, each with the lines that it takes up."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import Literal

from msgspec import Struct

Kind = Literal["heading", "label", "callout", "text", "header", "row", "rule", "hidden"]

_BOLD = r"(?:\*\*[^*]{1,120}\*\*|__[^_]{1,120}__)"
_LABEL = re.compile(rf"[^\w*]{{0,4}}{_BOLD}[:：]?|[^\s:：]+(?: [^\s:：]+){{0,3}}[:：]")
_LEAD = re.compile(rf"[^\w*]{{0,4}}{_BOLD}|(?:M\d{{1,3}}\.|[^\W\d]+(?: \w+){{0,2}}:) |[•·] ")
_CALLOUT = re.compile(r"\[!([\w-]{1,40})\][+-]? *(.*)")
_LOGSEQ_DETAIL = re.compile(r"(?:collapsed|id|heading|background-color|logseq\.[\w.-]+):: |:[A-Z]+:$|CLOCK: ")


class Block(Struct, frozen=True, gc=False):
    """A label is a line that acts as a heading. Hidden blocks are code, comments, front matter and the like."""

    kind: Kind
    start: int  # Lines count from 0.
    end: int
    text: str = ""
    depth: int = 0  # How many list items and quotes it is in.
    level: int = 0  # Of a heading.
    item: bool = False  # It opens a list item.


def paragraph(content: str, start: int, end: int, depth: int, lines: list[str]) -> Iterator[Block]:
    """A paragraph, cut wherever a reader sees something new begin: people seldom leave a blank line there."""
    texts = [text.strip() for text in content.split("\n")]
    kinds = [_kind_of_line(text, texts[offset - 1] if offset else "") for offset, text in enumerate(texts)]
    cuts = [i for i, text in enumerate(texts) if i == 0 or {kinds[i], kinds[i - 1]} != {"text"} or _LEAD.match(text)]
    for first, last in pairwise([*cuts, end - start]):
        text = " ".join(text for text in texts[first:last] if not _LOGSEQ_DETAIL.match(text))
        if kinds[first] == "callout" and (callout := _CALLOUT.match(text)):
            text = callout[2] or callout[1]
        if first and lines[start + first][:1] not in " \t>":
            depth = 0  # Markdown counts an unindented line into the list item above, and its writer does not.
        yield Block(kinds[first], start + first, start + last, text, depth)


def _kind_of_line(text: str, before: str) -> Kind:
    if _CALLOUT.match(text) and not before:
        return "callout"
    wrapped = before[-1:].isalpha() and text[:1].islower()
    return "label" if len(text) < 130 and not wrapped and _LABEL.fullmatch(text) else "text"

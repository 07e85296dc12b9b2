"""Where a note's sections begin and end."""

import re

from msgspec import Struct

from extractor.notes.blocks import Block
from extractor.notes.headings import Section, Title, is_other_business, title_of

_LEAD = re.compile(r"[^\w*]{0,4}[*_]{0,2}(\w[^:：*]{0,40})(?:\*\*)?[:：]")
_FIELDS = (
    r"(?i)(?:the )?(?:what(?: happened| went wrong| i did)?|mistake|problem|issue|error|context|expected|actual|why"
    r"|(?:root )?cause|impact|result|fix|solution|correction|rule|lesson(?: learned)?|takeaway|prevention|next time"
    r"|going forward|原因|问题|教训|解决|规则)"
)


class Span(Struct):
    """One section: the block that heads it, and the blocks in it."""

    title: Title
    head: Block
    body: list[Block]


def spans_of(blocks: list[Block]) -> list[Span]:
    """The mistakes, candidates and rules sections, in order. None lies inside another."""
    spans = []
    index = 0
    while index < len(blocks):
        head = blocks[index]
        index += 1
        if title := _title(head, blocks[index] if index < len(blocks) else None):
            span = Span(title, head, [])
            while index < len(blocks) and _holds(span, blocks, index):
                span.body.append(blocks[index])
                index += 1
            spans.append(span)
    return spans


def lead_of(block: Block) -> str:
    """The short label that opens a block, as in "**Cause:** a stale cache"."""
    lead = _LEAD.match(block.text)
    return lead[1].strip() if lead else ""


def is_field(lead: str) -> bool:
    """Whether a label names one part of an account of a mistake."""
    return re.fullmatch(_FIELDS, lead) is not None


def _title(block: Block, following: Block | None) -> Title | None:
    if block.kind in ("heading", "label", "callout"):
        return title_of(block.text)
    if block.kind == "header":
        columns = [title for cell in block.text.split(" | ")[:12] if (title := title_of(cell))]
        return Title(Section.MISTAKES, 0) if any(title.fit for title in columns) else None
    if block.item and following and following.depth > block.depth and len(block.text) < 60:
        title = title_of(block.text)
        return title if title and (title.fit or block.text.rstrip("*").endswith(":")) else None
    return None


def _holds(span: Span, blocks: list[Block], index: int) -> bool:
    head, block = span.head, blocks[index]
    if head.kind == "header":
        return block.kind == "row"
    if block.depth < head.depth or (block.depth == head.depth and block.item):
        return False
    if block.kind in ("heading", "label", "callout") and _changes_subject(span, block):
        return False
    if block.kind == "rule" and block.depth == head.depth:
        return head.kind == "heading" and index + 1 < len(blocks) and _opens_a_story(blocks[index + 1])
    if head.item:
        return True
    if head.kind == "callout":
        return block.start <= blocks[index - 1].end + 1 and (block.kind != "callout" or block.depth > head.depth)
    if head.kind == "label":
        return _under_label(head, block, blocks[index - 1])
    return _under_heading(span, block)


def _changes_subject(span: Span, block: Block) -> bool:
    title = title_of(block.text)
    return title.section is not span.title.section if title else is_other_business(block.text)


def _opens_a_story(block: Block) -> bool:
    return block.kind == "heading" or is_field(lead_of(block))


def _under_label(head: Block, block: Block, previous: Block) -> bool:
    """A label has no level. It reaches as far as the list, quote or paragraph under it."""
    if block.kind == "heading":
        return False
    if block.depth > head.depth or block.kind in ("hidden", "header", "row") or is_field(lead_of(block)):
        return True
    return block.kind == "text" and previous is head and not (block.text.startswith("**") and lead_of(block))


def _under_heading(span: Span, block: Block) -> bool:
    if block.kind != "heading" or (block.depth > span.head.depth and not block.item):
        return True
    # A note's title may mention lessons without making lessons of the whole note.
    is_title = span.head.level == 1 and (not span.title.fit or re.search(r"\d{4}", span.head.text))
    return block.level > span.head.level and not is_title

"""Reading the entries that a note already has."""

import re
from collections.abc import Iterator

from msgspec import Struct

from extractor.notes.admissions import admissions
from extractor.notes.blocks import Block
from extractor.notes.headings import Section, labels_a_lesson, title_of
from extractor.notes.parsing import blocks_of
from extractor.notes.spans import Span, is_field, lead_of, spans_of

_MARKER = r"<!-- *(lesson|candidate|rule):([0-9a-f]{8,16}) *-->"
_COMMENT = r"<!--.*?(?:-->|$)|%%.*?(?:%%|$)"
_TAG = r"(?i)(?<!\S)#(?:mistakes?|lessons?(?:-learned)?|learnings)(?![\w-])"
_INNER_LABEL = r"(?<=[.!;] )\**(?:Lesson|Mistake)(?: [Ll]earned)?\**:|\*\*(?:Lesson|Mistake)(?: [Ll]earned)?(?::|\*\*:)"
_PLACEHOLDER = (
    r"(?i)[\W_]*(?:(?:none|nothing|n/?a|nil|tbd|todo|empty"
    r"|no (?:new |major )?(?:mistakes|lessons|learnings|corrections))"
    r"(?: (?:yet|today|so far|new|notable|to (?:report|note|add)|recorded|noted|logged|this session))*"
    r"|暂?无|没有|特?に?なし|нет|keine)(?:$| ?[.。!,;:*_)—–]| - )"
)
_PROMPT = r"[*_]*(?:\[[^\[\]]*\]|\([^()]*\)|\{\{[^{}]*\}\}|<[^<>]*>|[^.!?]*\?)[*_]*|\W*"


class Entry(Struct, frozen=True):
    """One thing that a note records. It may take up several lines, or a bullet and its children."""

    text: str
    line: int  # From 1.
    marker: str = ""  # The id in our marker, if the line is ours.


def lesson_entries(note: bytes) -> list[Entry]:
    """What the note says about mistakes and lessons, and nothing else from it."""
    blocks = blocks_of(note)
    spans = spans_of(blocks)
    stories = [story for span in spans if span.title.section is Section.MISTAKES for story in _stories(span)]
    taken = {block.start for span in spans for block in (span.head, *span.body)}
    others = [block for block in blocks if block.start not in taken]
    labelled = list(_labelled(others))
    taken = {story[0].start for story in labelled}
    stories += labelled + [[block] for block in admissions(others) if block.start not in taken]
    return _entries(sorted(stories, key=lambda story: story[0].start), "lesson")


def candidate_entries(note: bytes) -> list[Entry]:
    spans = [span for span in spans_of(blocks_of(note)) if span.title.section is Section.CANDIDATES]
    return _entries([story for span in spans for story in _stories(span)], "candidate")


def markers(note: bytes, kind: str) -> set[str]:
    """The ids in our markers of this kind, wherever in the note they are."""
    return {id.decode() for found, id in re.findall(_MARKER.encode(), note) if found.decode() == kind}


def _stories(span: Span) -> list[list[Block]]:
    """The section's blocks, grouped by the one thing that they tell."""
    stories = [[span.head]] if span.title.says else []
    for block in span.body:
        if block.kind in ("hidden", "rule", "header") or not block.text:
            continue
        if block.kind in ("heading", "label") and (title := title_of(block.text)) and title.fit:
            stories.append([Block("rule", block.start, block.end, depth=block.depth)])
        elif stories and _continues(stories[-1], block):
            stories[-1].append(block)
        else:
            stories.append([block])
    return stories


def _continues(story: list[Block], block: Block) -> bool:
    first = story[0]
    if block.kind in ("heading", "row") or first.kind == "rule" or len(story) > 30:
        return False
    if re.search(_MARKER, block.text) or (re.search(_MARKER, first.text) and block.depth <= first.depth):
        return False
    if first.kind == "heading" or (block.depth > first.depth and (first.item or first.kind == "label")):
        return True
    if block.kind == "text" and not block.item and (story[-1].kind == "label" or block.depth >= first.depth > 0):
        return first.item or story[-1].kind == "label"
    lead = lead_of(block)
    return is_field(lead) and all(lead_of(earlier) != lead for earlier in story) and not _opens_account(lead, first)


def _opens_account(lead: str, first: Block) -> bool:
    return lead.lower() in ("mistake", "what happened") and first.kind != "label"


def _labelled(blocks: list[Block]) -> Iterator[list[Block]]:
    """Lessons outside any section: those that a label, a tag or our own marker points out."""
    for block in blocks:
        if block.kind != "text":
            continue
        lead = lead_of(block)
        if (lead and labels_a_lesson(lead)) or re.search(_TAG, block.text) or re.search(_MARKER, block.text):
            yield [block]
        elif label := re.search(_INNER_LABEL, block.text):
            yield [Block("text", block.start, block.end, block.text[label.start() :])]


def _entries(stories: list[list[Block]], kind: str) -> list[Entry]:
    entries = []
    for story in stories:
        written = " ".join(block.text for block in story)
        text = " ".join(re.sub(r"^\[[ xX]\]|\*\*", "", re.sub(_COMMENT, " ", written)).split())
        marker = re.search(_MARKER, written)
        if marker and marker[1] == kind:
            entries.append(Entry(text, story[0].start + 1, marker[2]))
        elif not marker and not _is_placeholder(text):
            entries.append(Entry(text, story[0].start + 1))
    return entries


def _is_placeholder(text: str) -> bool:
    said = re.sub(r"^[\w ]{1,30}[:：] ?", "", text)
    return len(text) < 200 and bool(re.match(_PLACEHOLDER, said) or re.fullmatch(_PROMPT, said))

"""Adds our lines to a note, and takes one out again. Bytes are spliced, so all the others stay as they were."""

import re
from codecs import BOM_UTF8
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import takewhile

from msgspec import Struct

from extractor.notes.blocks import Block
from extractor.notes.errors import NoteError
from extractor.notes.headings import Section, Span, spans_of, title_of
from extractor.notes.parsing import blocks_of, lines_of

_BULLET = re.compile(
    rb"(?P<margin>[ \t>]*)(?:(?P<sign>[-+]|\*+)|(?P<number>\d{1,8})(?P<dot>[.)]))(?:(?P<space> {1,4}|\t)|\s*$)"
)
_ORG_HEADLINE = re.compile(rb"(?P<stars>\*+) (?P<text>.*)")
_MARGIN_AND_END = b" \t\r\n>"


class _Addition(Struct):
    """Lines to put in before line `at`: what leads up to the bullets, the bullets, and what follows them."""

    at: int
    bullets: list[str]
    before: list[str] = []
    after: list[str] = []


def insert(note: bytes, section: Section, lines: Sequence[str], *, outline: bool = False) -> bytes:
    """Return the note with each of `lines` as a bullet in `section`, which is created if need be.

    `outline` is for Logseq, where headings are bullets too.
    """
    if not lines:
        return note
    existing = lines_of(note)
    for addition in _possible_additions(existing, blocks_of(note), section, lines, outline):
        changed = _spliced(note, existing, addition)
        if _shows(changed, section, addition):
            return changed
    message = f"There is no place in the note where a “{section.value}” section would show."
    raise NoteError("note_unusable", message, "Close any code fence or comment that is left open in it.")


def insert_in_org(note: bytes, section: Section, lines: Sequence[str]) -> bytes:
    """Do as `insert` does for a note in Org format, where the section and each of `lines` is a headline."""
    existing = lines_of(note)
    matches = enumerate(map(_ORG_HEADLINE.match, existing))
    headlines = [(at, len(found["stars"]), found["text"]) for at, found in matches if found]
    for start, level, text in reversed(headlines):
        title = title_of(text.decode(errors="replace"))
        if title and title.section is section and title.fit:
            ends = [at for at, other_level, _ in headlines if at > start and other_level <= level]
            bullets = [f"{'*' * (level + 1)} {line}" for line in lines]
            return _spliced(note, existing, _Addition(min(ends, default=len(existing)), bullets))
    bullets = [f"** {line}" for line in lines]
    return _spliced(note, existing, _Addition(len(existing), bullets, before=[f"* {section.value}"]))


def has_section(note: bytes, section: Section) -> bool:
    """Return whether the note has such a section that takes any entry, so that `insert` need not make a heading."""
    return bool(_sections_that_fit(spans_of(blocks_of(note)), section))


def remove(note: bytes, line: str, *, made_heading: bool = False) -> bytes | None:
    """Return the note without what `insert` added for `line`, or None if that is gone or was edited."""
    lines = lines_of(note)
    at = _line_number(lines, line)
    if at is None:
        return None
    whole_section = _section_with_only(note, at) if made_heading else None
    start, end = whole_section or _line_with_its_gap(lines, at)
    rest = b"".join(lines[:start] + lines[end:])
    if not _line_end(lines[end - 1]):  # The note had no final newline, and is left without one.
        rest = rest.removesuffix(b"\n").removesuffix(b"\r")
    return _bom(note) + rest


def replace(note: bytes, old: str, new: str) -> bytes | None:
    """Return the note with our line reworded, or None if that is gone or was edited."""
    lines = lines_of(note)
    at = _line_number(lines, old)
    if at is None:
        return None
    before, _, after = lines[at].rpartition(old.encode(errors="replace").strip())
    lines[at] = before + new.encode(errors="replace") + after
    return _bom(note) + b"".join(lines)


def is_blank(note: bytes) -> bool:
    return not note.removeprefix(BOM_UTF8).strip()


# Where to add.


def _possible_additions(
    existing: list[bytes], blocks: list[Block], section: Section, lines: Sequence[str], outline: bool
) -> Iterator[_Addition]:
    """Yield the ways to add the lines, best first: in one of the user's sections, and then in a new one."""
    spans = spans_of(blocks)
    sign = "-" if outline else _usual_sign(existing, blocks)
    bullets = [f"{sign} {line}" for line in lines]
    for span in sorted(_sections_that_fit(spans, section), key=_rank, reverse=True)[:2]:
        yield _at_end_of_list(span, existing, lines) or _as_first_list(span, existing, bullets, outline)
    for at in _places_for_new_section(blocks, spans, section, outline, end=len(existing)):
        yield _in_new_section(at, existing, section, bullets, outline)


def _places_for_new_section(
    blocks: list[Block], spans: list[Span], section: Section, outline: bool, end: int
) -> list[int]:
    """Return the lines before which a new section might go, best first. Mistakes go above Lesson Candidates."""
    places = []
    candidates = [span.head for span in spans if span.title.section is Section.CANDIDATES]
    depth_of_sections = 1 if outline else 0
    if section is Section.MISTAKES and candidates:
        head = candidates[0]
        if head.level == 2 and head.depth == depth_of_sections:
            places.append(head.start)
    places.append(end)
    # An unclosed fence or comment hides all after it, so the section has to go above the last block, or to the top.
    top_level = [block.start for block in blocks if block.depth == 0 or (block.depth == 1 and block.item)]
    below_front_matter = [block.start for block in blocks[:2] if block.start or block.kind != "hidden"]
    return places + top_level[-1:] + below_front_matter


def _sections_that_fit(spans: list[Span], section: Section) -> list[Span]:
    return [span for span in spans if span.title.section is section and span.title.fit]


def _rank(span: Span) -> tuple[bool, int, int, int]:
    """Return a key by which a real heading wins, then the better name, the higher level and the later place."""
    return span.head.kind == "heading", span.title.fit, -span.head.level, span.head.start


def _usual_sign(existing: list[bytes], blocks: list[Block]) -> str:
    """Return the sign that most of the note's bullets have."""
    signs = Counter(existing[block.start][:1] for block in blocks if block.item)
    return max("-*+", key=lambda sign: signs[sign.encode()])


def _at_end_of_list(span: Span, existing: list[bytes], lines: Sequence[str]) -> _Addition | None:
    """Add items to the section's last list, in its style. Return None if it has no list."""
    depth = span.head.depth
    body = _blocks_above_divider(span)
    items = [index for index, block in enumerate(body) if block.item and block.depth == depth + 1]
    bullet = _BULLET.match(existing[body[items[-1]].start]) if items else None
    if not bullet:
        return None
    *_, last = takewhile(lambda block: block.depth > depth, body[items[-1] :])
    margin = bullet["margin"].decode()
    space = (bullet["space"] or b" ").decode()
    bullets = [f"{margin}{_next_sign(bullet, count)}{space}{line}" for count, line in enumerate(lines, 1)]
    return _Addition(last.end, bullets, after=_gap_before(existing, last.end, margin))


def _next_sign(bullet: re.Match[bytes], count: int) -> str:
    """Return the sign, or in a numbered list the number, of the item `count` places after `bullet`."""
    if bullet["sign"]:
        return bullet["sign"].decode()
    return f"{int(bullet['number']) + count}{bullet['dot'].decode()}"


def _as_first_list(span: Span, existing: list[bytes], bullets: list[str], outline: bool) -> _Addition:
    """Start a list at the end of a section that has none."""
    head = span.head
    body = _blocks_above_divider(span)
    margin = _margin_under(existing[head.start], head, outline)
    end = body[-1].end if body else head.end
    addition = _Addition(end, [margin + bullet for bullet in bullets])
    if not head.item:
        addition.before = [margin.rstrip()] if body else []
        addition.after = _gap_before(existing, end, margin)
    return addition


def _in_new_section(at: int, existing: list[bytes], section: Section, bullets: list[str], outline: bool) -> _Addition:
    heading = f"## {section.value}"
    if outline:
        return _Addition(at, [f"\t{bullet}" for bullet in bullets], before=[f"- {heading}"])
    if at == 0:
        return _Addition(0, bullets, before=[heading], after=[""] if existing else [])
    if at > 1 and existing[at - 1] == _line_end(existing[at - 1]):
        at -= 1  # The section always brings a blank line of its own, so that `remove` knows which to take.
    return _Addition(at, bullets, before=["", heading], after=_gap_before(existing, at, ""))


def _blocks_above_divider(span: Span) -> list[Block]:
    """Return the blocks above the section's first subheading or rule. A bullet below would seem to belong to that."""
    dividers = [(kind, span.head.depth) for kind in ("heading", "label", "rule")]
    return list(takewhile(lambda block: (block.kind, block.depth) not in dividers, span.body))


def _margin_under(head_line: bytes, head: Block, outline: bool) -> str:
    """Return what goes before the dash of a section's first bullet."""
    bullet = _BULLET.match(head_line) if head.item else None
    if bullet:
        margin = bullet["margin"].decode()
        if outline or "\t" in margin:
            return margin + "\t"
        return margin + " " * (bullet.end() - bullet.end("margin"))
    if not head.depth:
        return ""
    return head_line.removesuffix(head_line.lstrip(b" \t>")).decode()


def _gap_before(existing: list[bytes], at: int, margin: str) -> list[str]:
    """Return a blank line if line `at` would otherwise run on from our last bullet, and else nothing."""
    following = existing[at].strip(_MARGIN_AND_END) if at < len(existing) else b""
    if not following or following.startswith((b"#", b"---", b"```", b"<!--")) or _BULLET.match(following):
        return []
    return [margin.rstrip()]


def _spliced(note: bytes, existing: list[bytes], addition: _Addition) -> bytes:
    """Return the note with the addition, whose lines end as their neighbours do."""
    above, below = existing[: addition.at], existing[addition.at :]
    neighbours = [*reversed(above[-2:]), *below[:1]]
    line_end = next((_line_end(line) for line in neighbours if _line_end(line)), b"\n")
    lines = [*addition.before, *addition.bullets, *addition.after]
    added = line_end.join(line.encode(errors="replace") for line in lines)
    # A note that has no final newline is left without one.
    added = line_end + added if above and not _line_end(above[-1]) else added + line_end
    return _bom(note) + b"".join([*above, added, *below])


def _shows(note: bytes, section: Section, addition: _Addition) -> bool:
    """Return whether the note, parsed afresh, has the new bullets in the right section."""
    spans = [span for span in spans_of(blocks_of(note)) if span.title.section is section]
    items = {block.start for span in spans for block in span.body if block.item and block.kind == "text"}
    first = addition.at + len(addition.before)
    return items.issuperset(range(first, first + len(addition.bullets)))


# What to take out.


def _line_number(lines: list[bytes], line: str) -> int | None:
    """Return where a bullet says exactly `line`, whatever its sign and margin."""
    wanted = line.encode(errors="replace").strip()
    for number, written in enumerate(lines):
        bullet = _BULLET.match(written) if wanted in written else None
        if bullet and written[bullet.end() :].strip() == wanted:
            return number
    return None


def _section_with_only(note: bytes, at: int) -> tuple[int, int] | None:
    """Return the lines of a section that has our heading and only line `at`, with the blank line that sets it off."""
    lines = lines_of(note)
    blocks = blocks_of(note)
    if _ends_unclosed(note):  # The section had to go above that block, which is no part of it.
        blocks = blocks[:-1]
    for span in spans_of(blocks):
        head = span.head
        has_our_heading = head.text == span.title.section.value and head.end == head.start + 1
        if not has_our_heading or [(block.start, block.end) for block in span.body] != [(at, at + 1)]:
            continue
        start, end = head.start, at + 1
        if head.item:
            return start, end
        if start > 0 and is_blank(lines[start - 1]):
            return start - 1, end
        if start == 0 and end < len(lines) and is_blank(lines[end]):
            return start, end + 1
        return start, end
    return None


def _ends_unclosed(note: bytes) -> bool:
    """Return whether the note ends in a code fence or comment that would hide whatever is added below."""
    return blocks_of(note + b"\n\n# Below\n")[-1].kind == "hidden"


def _line_with_its_gap(lines: list[bytes], at: int) -> tuple[int, int]:
    """Return line `at`, with the blank line above it if that only set it off from prose."""

    def text_of(number: int) -> bytes:
        return lines[number].strip(_MARGIN_AND_END) if 0 <= number < len(lines) else b""

    above_gap, gap, following = text_of(at - 2), text_of(at - 1), text_of(at + 1)
    is_under_prose = above_gap and not above_gap.startswith(b"#") and not _BULLET.match(above_gap)
    is_last_in_section = not following or following.startswith(b"#")
    if is_under_prose and not gap and is_last_in_section:
        return at - 1, at + 1
    return at, at + 1


def _line_end(line: bytes) -> bytes:
    return line[len(line.rstrip(b"\r\n")) :]


def _bom(note: bytes) -> bytes:
    return BOM_UTF8 if note.startswith(BOM_UTF8) else b""

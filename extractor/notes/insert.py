"""Adding our lines to a note, and taking one out again. Bytes are spliced, so all the others stay as they were."""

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

__all__ = ["Section", "has_section", "insert", "remove"]

_BULLET = re.compile(rb"([ \t>]*)(?:([-+]|\*+)|(\d{1,8})([.)]))(?:( {1,4}|\t)|\s*$)")
_ORG_HEADLINE = re.compile(rb"(\*+) (.*)")


class _Addition(Struct):
    """Lines to put in before line `at`: what leads up to the bullets, the bullets, and what follows them."""

    at: int
    before: list[str]
    bullets: list[str]
    after: list[str]


def insert(note: bytes, section: Section, lines: Sequence[str], *, outline: bool = False) -> bytes:
    """`note` with each of `lines` as a bullet in `section`, which is created if need be. `outline` is for Logseq."""
    if not lines:
        return note
    existing, blocks = lines_of(note), blocks_of(note)
    for addition in _additions(existing, blocks, section, lines, outline):
        changed = _spliced(note, existing, addition)
        if _shows(changed, section, addition):
            return changed
    message = f"There is no place in the note where a “{section.value}” section would show."
    raise NoteError("note_unusable", message, "Close any code fence or comment that is left open in it.")


def insert_in_org(note: bytes, section: Section, lines: Sequence[str]) -> bytes:
    """The same for a note in Org format, where the section and each of `lines` is a headline."""
    existing = lines_of(note)
    headlines = [(at, found) for at, line in enumerate(existing) if (found := _ORG_HEADLINE.match(line))]
    for start, head in reversed(headlines):
        if (title := title_of(head[2].decode(errors="replace"))) and title.section is section and title.fit:
            end = next((at for at, other in headlines if at > start and len(other[1]) <= len(head[1])), len(existing))
            return _spliced(note, existing, _Addition(end, [], [f"*{head[1].decode()} {line}" for line in lines], []))
    bullets = [f"** {line}" for line in lines]
    return _spliced(note, existing, _Addition(len(existing), [f"* {section.value}"], bullets, []))


def has_section(note: bytes, section: Section) -> bool:
    """Whether the note has such a section that takes any entry, so that `insert` need not make a heading."""
    return bool(_homes(spans_of(blocks_of(note)), section))


def remove(note: bytes, line: str, *, made_heading: bool = False) -> bytes | None:
    """`note` without what `insert` added for `line`, or None if that is gone or was edited."""
    lines = lines_of(note)
    if (at := _line_number(lines, line)) is None:
        return None
    start, end = (_emptied_section(note, at) if made_heading else None) or _with_its_gap(lines, at)
    rest = b"".join(lines[:start] + lines[end:])
    return _bom(note) + (rest if _end_of(lines[end - 1]) else _without_end(rest))


def replace(note: bytes, old: str, new: str) -> bytes | None:
    """`note` with our line reworded, or None if that is gone or was edited."""
    lines = lines_of(note)
    if (at := _line_number(lines, old)) is None:
        return None
    before, _, after = lines[at].rpartition(old.encode(errors="replace").strip())
    lines[at] = before + new.encode(errors="replace") + after
    return _bom(note) + b"".join(lines)


def is_blank(note: bytes) -> bool:
    return not note.removeprefix(BOM_UTF8).strip()


def _line_number(lines: list[bytes], line: str) -> int | None:
    wanted = line.encode(errors="replace").strip()
    bullets = ((number, _BULLET.match(written)) for number, written in enumerate(lines) if wanted in written)
    return next(
        (number for number, bullet in bullets if bullet and bullet.string[bullet.end() :].strip() == wanted), None
    )


def _emptied_section(note: bytes, at: int) -> tuple[int, int] | None:
    """The lines of a section that has our heading and only line `at`, with the blank line that sets it off."""
    lines = lines_of(note)
    for span in spans_of(blocks_of(note)):
        head, body = span.head, [(block.start, block.end) for block in span.body]
        if head.text == span.title.section.value and head.end == head.start + 1 and body == [(at, at + 1)]:
            if head.item:
                return head.start, at + 1
            if head.start:
                return head.start - is_blank(lines[head.start - 1]), at + 1
            return 0, at + 1 + any(map(is_blank, lines[at + 1 : at + 2]))
    return None


def _with_its_gap(lines: list[bytes], at: int) -> tuple[int, int]:
    """Line `at`, and the blank line above if that only set it off from prose."""
    prose, gap, _, following = (line.strip(b" \t\r\n>") for line in [b"", b"", *lines, b""][at : at + 4])
    is_prose = prose and not prose.startswith(b"#") and not _BULLET.match(prose)
    return at - bool(is_prose and not gap and following[:1] in b"#"), at + 1


def _homes(spans: list[Span], section: Section) -> list[Span]:
    return [span for span in spans if span.title.section is section and span.title.fit]


def _additions(
    existing: list[bytes], blocks: list[Block], section: Section, lines: Sequence[str], outline: bool
) -> Iterator[_Addition]:
    """The places to try, best first."""
    spans = spans_of(blocks)
    sign = "-" if outline else _usual_sign(existing, blocks)
    bullets = [f"{sign} {line}" for line in lines]
    for home in sorted(_homes(spans, section), key=_rank, reverse=True)[:2]:
        yield _continuing(home, existing, lines) or _first_bullets(home, existing, bullets, outline)
    heads = [span.head for span in spans if span.title.section is Section.CANDIDATES and section is Section.MISTAKES]
    places = [head.start for head in heads[:1] if head.level == 2 and head.depth == outline]
    places.append(len(existing))
    # An unclosed fence or comment hides all after it, so the section has to go above.
    places += [block.start for block in blocks if block.depth == 0 or (block.depth == 1 and block.item)][-1:]
    places += [block.start for block in blocks[:2] if block.start or block.kind != "hidden"]
    for at in places:
        yield _new_section(at, existing, section, bullets, outline)


def _usual_sign(existing: list[bytes], blocks: list[Block]) -> str:
    signs = Counter(existing[block.start][:1] for block in blocks if block.item)
    return max("-*+", key=lambda sign: signs[sign.encode()])


def _rank(span: Span) -> tuple[bool, int, int, int]:
    return span.head.kind == "heading", span.title.fit, -span.head.level, span.head.start


def _continuing(span: Span, existing: list[bytes], lines: Sequence[str]) -> _Addition | None:
    """More items for the section's last list, if it has one."""
    head, body = span.head, _own_blocks(span)
    items = [index for index, block in enumerate(body) if block.item and block.depth == head.depth + 1]
    if not items or not (bullet := _BULLET.match(existing[body[items[-1]].start])):
        return None
    *_, last = takewhile(lambda block: block.depth > head.depth, body[items[-1] :])
    gap = _gap(existing, last.end, bullet[1].decode())
    return _Addition(last.end, [], _continued(bullet, lines), gap)


def _first_bullets(span: Span, existing: list[bytes], bullets: list[str], outline: bool) -> _Addition:
    head, body = span.head, _own_blocks(span)
    margin = _margin(existing[head.start], head, outline)
    last = body[-1] if body else head
    before = [margin.rstrip()] if body and not head.item else []
    after = [] if head.item else _gap(existing, last.end, margin)
    return _Addition(last.end, before, [margin + bullet for bullet in bullets], after)


def _own_blocks(span: Span) -> list[Block]:
    """The blocks above the first divider. A bullet added below that would seem to belong to it."""
    dividers = [(kind, span.head.depth) for kind in ("heading", "label", "rule")]
    return list(takewhile(lambda block: (block.kind, block.depth) not in dividers, span.body))


def _continued(bullet: re.Match[bytes], lines: Sequence[str]) -> list[str]:
    margin, sign, number, dot, space = (part.decode() for part in bullet.groups(b""))
    return [f"{margin}{sign or f'{int(number) + n}{dot}'}{space or ' '}{line}" for n, line in enumerate(lines, 1)]


def _margin(written: bytes, head: Block, outline: bool) -> str:
    """What goes before the dash of a section's first bullet."""
    if head.item and (bullet := _BULLET.match(written)):
        return bullet[1].decode() + ("\t" if outline or b"\t" in bullet[1] else " " * (bullet.end() - bullet.end(1)))
    return written[: len(written) - len(written.lstrip(b" \t>"))].decode() if head.depth else ""


def _gap(existing: list[bytes], at: int, margin: str) -> list[str]:
    """A blank line, if line `at` would otherwise run on from our last bullet."""
    following = existing[at].strip(b" \t\r\n>") if at < len(existing) else b""
    stands_apart = following.startswith((b"#", b"---", b"```", b"<!--")) or _BULLET.match(following)
    return [margin.rstrip()] if following and not stands_apart else []


def _new_section(at: int, existing: list[bytes], section: Section, bullets: list[str], outline: bool) -> _Addition:
    if outline:
        return _Addition(at, [f"- ## {section.value}"], [f"\t{bullet}" for bullet in bullets], [])
    if at > 1 and existing[at - 1] == _end_of(existing[at - 1]):
        at -= 1  # The section always brings a blank line of its own, so that `remove` knows which to take.
    if at:
        return _Addition(at, ["", f"## {section.value}"], bullets, _gap(existing, at, ""))
    return _Addition(0, [f"## {section.value}"], bullets, [""] if existing else [])


def _spliced(note: bytes, existing: list[bytes], addition: _Addition) -> bytes:
    above, below = existing[: addition.at], existing[addition.at :]
    end = next(filter(None, map(_end_of, [*reversed(above[-2:]), *below[:1]])), b"\n")
    added = end.join(line.encode(errors="replace") for line in (*addition.before, *addition.bullets, *addition.after))
    # A note that has no final newline is left without one.
    added = end + added if above and not _end_of(above[-1]) else added + end
    return _bom(note) + b"".join([*above, added, *below])


def _end_of(line: bytes) -> bytes:
    return line[len(line.rstrip(b"\r\n")) :]


def _without_end(text: bytes) -> bytes:
    return text.removesuffix(b"\n").removesuffix(b"\r")


def _shows(note: bytes, section: Section, addition: _Addition) -> bool:
    """Whether, parsed afresh, the note has the new bullets in the right section."""
    spans = [span for span in spans_of(blocks_of(note)) if span.title.section is section]
    items = {block.start for span in spans for block in span.body if block.item and block.kind == "text"}
    first = addition.at + len(addition.before)
    return items.issuperset(range(first, first + len(addition.bullets)))


def _bom(note: bytes) -> bytes:
    return BOM_UTF8 if note.startswith(BOM_UTF8) else b""

"""Writes, rewords and removes a rule's line in the text of an instruction file. `hook.lines` reads such lines."""

import html
import re

from extractor.hook.lines import MarkedLine, comments_in, item_around, marked_lines, unwrapped, without_code
from extractor.notes.entries import marker
from extractor.notes.headings import Section
from extractor.notes.insert import insert, remove

HEADING = f"## {Section.RULES.value}"
BYTES_TO_A_TOKEN = 4

# A line that starts with a comment is no longer markdown, so no formatter changes a character of it. The comment must
# not say "ignore", as Prettier's own does: Hermes drops a file for that.
_VERBATIM = "<!-- verbatim -->"
_MARKUP = re.compile(r"[*\\<\[~$]|&#?\w+;|\{[{%]|(?<![^\W_])_|_(?![^\W_])|`")
_OPENS_BLOCK = re.compile(r"[-+>#=|:]|\d+[.)]|```|~~~")
_WRAP = r"(?:[ \t]+|[ \t]*\r?\n[ \t>]*)"


def line_for(id: str, text: str, guard: str = "") -> str:
    """Return the line for a rule, without its bullet. An agent reads bytes, so nothing in `text` is escaped."""
    line = f"{text} {marks_for(id, guard)}"
    has_odd_code = any(not code or code != code.strip() for code in text.split("`")[1::2])
    if _MARKUP.search(without_code(text)) or _OPENS_BLOCK.match(text) or has_odd_code:
        return f"{_VERBATIM} {line}"
    return line


def marks_for(id: str, guard: str) -> str:
    return f"{marker('rule', id)} <!-- guard: {guard} -->" if guard else marker("rule", id)


def tokens_of(id: str, text: str, guard: str = "") -> int:
    """Estimate what a rule's line adds to every request."""
    size = len(f"- {line_for(id, text, guard)}\n".encode())
    return (size + BYTES_TO_A_TOKEN - 1) // BYTES_TO_A_TOKEN


def is_same_wording(first: str, second: str) -> bool:
    """Say whether two wordings differ at most by what a formatter does, or by the escapes of release 0.1."""
    return _plain(first) == _plain(second)


def _plain(words: str) -> str:
    return " ".join(re.sub(r"[\\*_`]", "", html.unescape(words)).split())


def live_copies(text: str, id: str) -> list[MarkedLine]:
    """Return the rule's lines that are not commented out. A merge can leave several."""
    return [line for line in marked_lines(text) if line.id == id and not line.is_commented_out]


def live_line(text: str, id: str) -> MarkedLine | None:
    """Return the rule's first line that is not commented out."""
    return next(iter(live_copies(text, id)), None)


def is_whole_item(text: str, line: MarkedLine) -> bool:
    """Say whether the line is nothing but the rule, and no sentence in a paragraph."""
    before_marks = unwrapped(text[line.start : line.marks[0]]).removeprefix(_VERBATIM).strip()
    return before_marks == line.words and not text[line.marks[1] : line.end].strip()


def is_under_our_heading(text: str, line: MarkedLine) -> bool:
    headings = [above.rstrip() for above in text[: line.start].splitlines() if re.match("#{1,6} ", above)]
    return headings[-1:] == [HEADING]


def with_line(text: str, id: str, line: str) -> str:
    """Add a rule's line under our heading, which is made if need be."""
    newline = next((ending for ending in ("\r\n", "\n", "\r") if ending in text), "\n")
    placeholder = f"New. {marker('rule', id)}"  # The notes' parser would not take a verbatim line for a list item.
    changed = as_text(insert(as_bytes(text), Section.RULES, [placeholder]))
    added = live_line(changed, id)
    if not added:  # It landed inside a comment that the user put around other rules.
        return f"{text.rstrip()}{newline * 2}{HEADING}{newline * 2}- {line}{newline}"
    start = _start_of_line(changed, added.start)
    line_above = changed[:start].splitlines()[-1]
    gap = newline if line_above.startswith("#") else ""  # Formatters want one between a heading and its list.
    return changed[:start] + gap + changed[start:].replace(placeholder, line, 1)


def without_line(text: str, line: MarkedLine, *, made_heading: bool) -> str:
    """Remove a line that is nothing but the rule, and with `made_heading` also our heading, if that is left empty."""
    start = _start_of_line(text, line.start)
    bullet = text[start : line.start] if text[start : line.start].strip(" \t>") else "- "
    placeholder = f"To remove. {marker('rule', line.id)}"
    rest = remove(
        as_bytes(text[:start] + bullet + placeholder + text[line.end :]), placeholder, made_heading=made_heading
    )
    return text if rest is None else as_text(rest)


def start_of_words(text: str, line: MarkedLine, words: str) -> int | None:
    """Return where `words` start if they stand right before the line's marker, and otherwise None."""
    found = re.compile(rf"{_pattern_of(words)}[\s>]*\Z").search(text, line.start, line.marks[0])
    return found.start() if found else None


def with_marks(text: str, line: MarkedLine, marks: str) -> str:
    """Replace the comments on a rule's line, and leave its words alone. With no `marks`, it is no rule any more."""
    start, end = line.marks
    if marks:
        return text[:start] + marks + text[end:]
    return text[:start].rstrip() + text[end:]


def find_words(text: str, words: str, line_number: int = 1) -> tuple[int, int] | None:
    """Return where `words` first stand from that line on, however they are wrapped, outside comments and code."""
    start = sum(len(line) + 1 for line in text.split("\n")[: line_number - 1])
    start, _ = item_around(text, min(start, len(text)))
    for found in re.compile(_pattern_of(words), re.IGNORECASE).finditer(text, start):
        if _can_be_marked(text, found.end()):
            return found.span()
    return None


def find_item(text: str, words: str) -> tuple[int, int] | None:
    """Return where a line of the user's stands that says exactly `words`, but for case and the full stop."""
    for found in re.compile(rf"{_pattern_of(words.rstrip('.'))}\.?", re.IGNORECASE).finditer(text):
        start, end = item_around(text, found.start())
        if start == found.start() and not text[found.end() : end].strip() and _can_be_marked(text, found.end()):
            return found.span()
    return None


def _can_be_marked(text: str, position: int) -> bool:
    """Say whether a marker at this position would be seen as one, and would be the first there."""
    marked = without_code(f"{text[:position]}<!-- -->{text[position:]}")
    is_marked_already = re.compile(r"\s*<!--\s*rule:").match(text, position)
    return position in dict(comments_in(marked)) and not is_marked_already


def _start_of_line(text: str, position: int) -> int:
    return max(text.rfind("\n", 0, position), text.rfind("\r", 0, position)) + 1


def _pattern_of(words: str) -> str:
    return _WRAP.join(re.escape(word) for word in words.split())


def as_text(data: bytes) -> str:
    """Decode a file so that `as_bytes` gives back the very same bytes."""
    return data.decode(errors="surrogateescape")


def as_bytes(text: str) -> bytes:
    return text.encode(errors="surrogateescape")

"""Shortens text, and makes it safe to show."""

import re

# Terminal escape sequences, control characters, and the invisible marks that reorder or hide text.
_UNSEEN = re.compile(
    r"\x1b\[[0-9;?]{0,32}[A-Za-z]"
    r"|[\x00-\x08\x0e-\x1f\x7f-\x9f\u200b\u200e\u200f\u202a-\u202e\u2060-\u2069\ufeff\ud800-\udfff\U000e0000-\U000e007f]"
)


def visible(text: str) -> str:
    """Return `text` without anything that a terminal would obey or a reader would not see."""
    return _UNSEEN.sub("", text)


def one_line(text: str) -> str:
    """Return the visible text with one space between its words."""
    return " ".join(visible(" ".join(text.split())).split())


def clip(text: str, limit: int) -> str:
    """Return at most `limit` characters, cut between words where there are any."""
    if len(text) <= limit:
        return text
    cut = text.rfind(" ", limit // 2, limit)
    if cut <= 0:
        cut = limit - 1
    return text[:cut].rstrip(" ,;:") + "…"


def clip_middle(text: str, limit: int) -> str:
    """Return at most `limit` characters: two thirds from the start, and the rest from the end."""
    if len(text) <= limit:
        return text
    start = clip(text, limit - limit // 3)
    end = text[-(limit // 3 - 1) :]
    first_whole_word = end.find(" ", 0, len(end) // 2) + 1
    return f"{start} {end[first_whole_word:]}"


def counted(number: int, singular: str, plural: str = "") -> str:
    """Return a number with its noun, as in "1 day" and "2 days"."""
    if number == 1:
        return f"1 {singular}"
    return f"{number:,} {plural or singular + 's'}"

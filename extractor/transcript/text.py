"""Shortening text and making it safe to show."""

import re

# Terminal escape sequences, control characters, and the invisible marks that reorder or hide text.
_UNSEEN = re.compile(
    r"\x1b\[[0-9;?]{0,32}[A-Za-z]"
    r"|[\x00-\x08\x0e-\x1f\x7f-\x9f\u200b\u200e\u200f\u202a-\u202e\u2060-\u2069\ufeff\ud800-\udfff\U000e0000-\U000e007f]"
)


def visible(text: str) -> str:
    """`text` without anything that a terminal would obey or a reader would not see."""
    return _UNSEEN.sub("", text)


def one_line(text: str) -> str:
    return " ".join(visible(" ".join(text.split())).split())


def clip(text: str, limit: int) -> str:
    """At most `limit` characters, cut between words where there are any."""
    if len(text) <= limit:
        return text
    cut = text.rfind(" ", limit // 2, limit)
    return text[: cut if cut > 0 else limit - 1].rstrip(" ,;:") + "…"


def clip_middle(text: str, limit: int) -> str:
    """At most `limit` characters: two thirds from the start, and the rest from the end."""
    if len(text) <= limit:
        return text
    end = text[-(limit // 3 - 1) :]
    return f"{clip(text, limit - limit // 3)} {end[end.find(' ', 0, len(end) // 2) + 1 :]}"


def counted(number: int, singular: str, plural: str = "") -> str:
    """As in "1 day" and "2 days"."""
    return f"{number:,} {singular if number == 1 else plural or singular + 's'}"

"""The words of a rule, and what they cost."""

import shlex

from extractor.errors import UsageError
from extractor.notes.entries import escape, marker
from extractor.store.rules import Guard
from extractor.transcript.redaction import MASK, redact
from extractor.transcript.text import one_line
from extractor.wording.guidance import LONGEST

BYTES_TO_A_TOKEN = 4


def is_clean(text: str) -> bool:
    return len(text) <= LONGEST and MASK not in redact(text)


def checked_text(text: str) -> str:
    words = one_line(text)
    if not words or not is_clean(words):
        message = "That wording is empty, is too long or holds a secret."
        raise UsageError("rule_text", message, f"Use 1 to {LONGEST} characters.")
    return words


def line_for(id: str, text: str) -> str:
    return f"{escape(text)} {marker('rule', id)}"


def tokens_of(id: str, text: str) -> int:
    """About what its line adds to every request."""
    return -(-len(f"- {line_for(id, text)}\n".encode()) // BYTES_TO_A_TOKEN)


def as_flag(guard: Guard) -> str:
    return f"--{guard.kind} {shlex.quote(guard.command)}"

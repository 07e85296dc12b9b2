"""Checks the words of a rule before they are shown for approval. From there on, not a byte of them changes."""

import re
import shlex

from extractor.errors import UsageError
from extractor.hook.lines import imports_of, without_code
from extractor.rules.lines import line_for, live_line
from extractor.store.guards import Guard
from extractor.transcript.redaction import holds_secret
from extractor.transcript.text import one_line
from extractor.wording.guidance import LONGEST

# Outside code, agents take `@name` for a file to import, and a comment would hide the words or the marker.
_ACTIVE_WORD = re.compile(r"(?<![^\s*])@[^\s*]*[\w/]|<!--.*?-->|<!--|-->")


def is_clean(text: str) -> bool:
    """Say whether `text` is short enough for a rule, and holds no secret."""
    return len(text) <= LONGEST and not holds_secret(text)


def checked_text(text: str) -> str:
    """Return `text` on one line, with backticks around what an agent would act on. Raise if it cannot be a rule."""
    words = one_line(text)
    if not words or not is_clean(words):
        message = "That wording is empty, is too long or holds a secret."
        fix = f"Use 1 to {LONGEST} characters. If a name in it only looks like a password, put it between backticks."
        raise UsageError("rule_text", message, fix)
    words = with_backticks(words)
    written = f"- {line_for('0' * 8, words)}"
    read_back = live_line(written, "0" * 8)
    if not read_back or read_back.words != words or imports_of("", written):
        message = "That wording cannot stand on a line of markdown as it is."
        raise UsageError("rule_text", message, "Put any code in it between backticks, and close each backtick.")
    return words


def with_backticks(words: str) -> str:
    """Turn what an agent would act on into code."""
    for active in reversed(list(_ACTIVE_WORD.finditer(without_code(words)))):
        words = f"{words[: active.start()]}`{words[active.start() : active.end()]}`{words[active.end() :]}"
    return words


def as_flag(guard: Guard) -> str:
    """Return the flags that give a rule this guard, ready to paste into a shell."""
    return shlex.join(guard.arguments)

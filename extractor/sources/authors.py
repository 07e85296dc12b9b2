"""Prompts that are stored as the user's although no person typed them, and how to say so."""

import re

from extractor.transcript.turns import PROMPT_SIGNATURE

# Each completes "It was left out because …".
SCRIPT = "a script or another program sent the prompt"
SCHEDULE = "a schedule sent the prompt"
OBSERVER = "another tool started the session to observe an agent"
SUBAGENT = "another agent or a schedule started the session"
STRANGER = "the sender is neither the owner nor in `trusted_senders`"
IMPORTED = "it is a copy of another agent's session, which is read from that agent's log"
OURS = "the prompt is one of the extractor's own"
PLUGIN = "a plugin sent the prompt"

# An agent may put quotes, a tag, an envelope or a label before a prompt that it logs.
_WRAPPERS = r"(?>(?:\[[^\]\n]*\]|<[^>]*>|[\w ]{1,30}:|\W)*)"
_MARKED = (
    r"\[[A-Z _-]{0,30}(?:SYSTEM|DIRECTIVE|AUTOMATED|AUTO-|PLUGIN|BACKGROUND TASK|LOOP -)"
    r"[^\]\n]{0,120}\][ \t]*\n"
    r"|\[(?:SYSTEM (?:DIRECTIVE|REMINDER|MESSAGE|NOTIFICATION)|AUTOMATED MESSAGE)\b"
)
_END_MARK = r"(?:<!-- ?|\[)[A-Z_]*_(?:INTERNAL|INJECT|AUTOMATED)[A-Z_]*(?: ?-->|\])\s*$"
_MOST_WRAPPING = 1_000


def is_ours(message: str) -> bool:
    start = message.find(PROMPT_SIGNATURE, 0, _MOST_WRAPPING)
    return start >= 0 and bool(re.fullmatch(_WRAPPERS, message[:start]))


def is_directive(message: str) -> bool:
    """Whether a plugin has marked `message` as its own, in capitals at its start or its end."""
    text = message.strip()
    return bool(
        (text.startswith("[") and re.match(_MARKED, text))
        or (text.endswith(("]", ">")) and re.search(_END_MARK, text[-80:]))
    )


def is_observer(folder: str) -> bool:
    """Memory tools run an agent of their own beside yours, in a hidden folder."""
    return bool(re.search(r"/\.(?:claude-mem(?:/|$)|[^/]+/observer[^/]*(?:/|$))", folder))

"""Recognising prompts that are stored as the user's although no person wrote them, and saying why."""

import re
from collections.abc import Collection

from extractor.sources.shortening import PATH_CHARS, head
from extractor.transcript.turns import GUARD_SIGNATURE, PROMPT_SIGNATURE

# Each completes "It was left out because …".
SCRIPT = "a script or another program sent the prompt"
SCHEDULE = "a schedule sent the prompt"
OBSERVER = "another tool started the session to observe an agent"
SUBAGENT = "another agent or a schedule started the session"
STRANGER = "the sender is neither the owner nor in `trusted_senders`"
RELAYED = "the prompt was relayed from a chat, where anyone may have sent it"
IMPORTED = "it is a copy of another agent's session, which is read from that agent's log"
OURS = "the prompt is one of the extractor's own"
PLUGIN = "a plugin, a hook or the agent's own program sent the prompt"

# An agent may put quotes, a tag, an envelope or a label before a prompt that it logs.
_WRAPPERS = r"(?>(?:\[[^\]\n]*\]|<[^>]*>|[\w ]{1,30}:|\W)*)"
_MOST_WRAPPING = 1_000
_PLUGINS_OPENING = (
    r"\[[A-Z _-]{0,30}(?:SYSTEM|DIRECTIVE|AUTOMATED|AUTO-|PLUGIN|BACKGROUND TASK|LOOP -)"
    r"[^\]\n]{0,120}\][ \t]*\n"
    r"|\[(?:SYSTEM (?:DIRECTIVE|REMINDER|MESSAGE|NOTIFICATION)|AUTOMATED MESSAGE)\b"
)
_PLUGINS_ENDING = r"(?:<!-- ?|\[)[A-Z_]*_(?:INTERNAL|INJECT|AUTOMATED)[A-Z_]*(?: ?-->|\])\s*$"
# One name with no space, such as `tool:self-session`. A comment that a person pastes is a sentence.
_TOOLS_MARK = r"\W{0,2}<!-- ?(?!lesson:|candidate:|rule:)[\w.@/]{1,60}[:-][\w.:/=-]{1,120} ?-->"
# An agent puts a few words of its own before a hook's reason. Further down, the signature is only a command's output.
_DENIAL = rf"(?:[^\n]{{0,200}}?(?i:hook|block|denied|error)[^\n]{{0,300}}?)?(?={re.escape(GUARD_SIGNATURE)})"


def is_ours(message: str) -> bool:
    """Tell whether `message` is a prompt that we sent to a model."""
    return _signature_position(message, PROMPT_SIGNATURE) is not None


def finish_reason(message: str) -> str:
    """Return what a guard of ours said, if `message` is that guard holding the agent back as it finished."""
    start = _signature_position(message, f"{GUARD_SIGNATURE}:")
    return "" if start is None else head(message[start:].partition("</")[0].strip(), PATH_CHARS)


def denial_reason(error: str) -> str:
    """Return what a guard of ours said, if `error` is an agent's report that the guard denied a call."""
    denial = re.match(_DENIAL, error) if GUARD_SIGNATURE in error else None
    return head(error[denial.end() :], PATH_CHARS) if denial else ""


def _signature_position(message: str, signature: str) -> int | None:
    """Return where `signature` stands, if only an agent's wrappers come before it."""
    start = message.find(signature, 0, _MOST_WRAPPING)
    if start >= 0 and re.fullmatch(_WRAPPERS, message[:start]):
        return start
    return None


def is_plugins(message: str) -> bool:
    """Tell whether a plugin has marked `message` as its own, in capitals at its start or its end."""
    text = message.strip()
    if text.startswith("[") and re.match(_PLUGINS_OPENING, text):
        return True
    return text.endswith(("]", ">")) and bool(re.search(_PLUGINS_ENDING, text[-80:]))


def is_another_tools(message: str) -> bool:
    """Tell whether a tool that drives an agent has marked `message`, so as to know its own sessions again."""
    return "<!--" in message[:20] and bool(re.match(_TOOLS_MARK, message.lstrip()))


def is_observer(folder: str) -> bool:
    """Tell whether `folder` is the hidden one in which a memory tool runs an agent of its own."""
    return bool(re.search(r"/\.(?:claude-mem(?:/|$)|[^/]+/observer[^/]*(?:/|$))", folder))


def is_trusted(trusted: Collection[str], *ids: str) -> bool:
    """Tell whether `trusted_senders` lists any of a sender's `ids`."""
    allowed = {entry.casefold().lstrip("@") for entry in trusted}
    return "*" in allowed or any(id.casefold().lstrip("@") in allowed for id in ids if id)

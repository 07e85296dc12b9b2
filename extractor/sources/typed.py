"""Reducing a stored message to the words that its author typed or spoke."""

import re

from extractor.sources.pasted import is_short_prose, without_fences, without_output
from extractor.sources.shortening import head_and_tail

# Blocks that a program adds. They say nothing about what the human did.
_INJECTED = (
    "system-reminder|ide_[a-z_]+|task-notification|(?:teammate|agent)-message|ci-monitor-event"
    "|local-command-[a-z]+|bash-(?:input|stdout|stderr)|user-prompt-submit-hook|(?:environment|session|hook)_context"
    "|user_(?:instructions|shell_command)|recommended_plugins|turn_aborted|subagent_notification|hook_prompt"
    "|codex_(?:internal_context|delegation)|state_snapshot|active_memory_plugin|relevant[-_]memories|memory-context"
    "|realtime_delegation|skill-context|system_(?:notification|reminder)"
)
_ATTACHED = "pasted_content|system[-_]instruction|skill|file|context|image|attachment|diagnostics|details"
# No HTML element has a dash or an underscore in its name: at the start of a line, such a tag is some tool's wrapper.
_OPENING_TAG = (
    rf"(?m)(?<!`)<(?:(?P<injected>{_INJECTED})|({_ATTACHED})|(?<=^<)([a-z]{{1,30}}[-_][\w-]{{1,40}}))"
    r"(?:\s[^<>]{0,1000})?>"
)
_MOST_UNCLOSED_TAGS = 50
_AROUND_A_PROMPT = r"(?m)(?:^<|</)(?:user|voice)[-_](?:query|message|prompt|input|request|transcript)>"
_SLASH_COMMAND = r"/[^/\s]*(?:\s+|$)"  # With a second slash, it would be a path.
_PASTE_TAG = r"</?pasted_content(?:\s[^<>]{0,200})?>"
_PLACEHOLDER = r"\[(?:Image(?: #\d+|: [^\]\n]{0,300})|Pasted (?:text|Content) [^\]\n]{0,40})\]"
_MACHINE_PLANS = ("implement the following plan:", "please implement this plan:")
_OUR_MARKER = r"<!-- (?:lesson|candidate|rule):"
_OUR_HEADLINE = r"(?:.{0,120}[\]:>] )?[^\w\n]{0,8}Lesson extractor([*_]{0,2}:| has recovered\.| needs attention\.)?"


def typed_words(message: str) -> tuple[str, bool]:
    """Return what the human typed or spoke, and whether pasted or quoted material was left out of it."""
    text = message.replace("\r\n", "\n").strip()
    has_attachment = False
    if "<" in text:
        text, has_attachment = _untagged(text)
    if text[:40].lstrip().lower().startswith(_MACHINE_PLANS) and "\n#" in text:
        return "", True
    words = without_output(head_and_tail(without_fences(without_our_output(text))))
    if "[Image" in words or "[Pasted" in words:
        words = re.sub(_PLACEHOLDER, "", words)
    return words.strip(), has_attachment or words != text


def agent_words(message: str) -> str:
    """Return what the agent said, without what it repeated of our notes and announcements."""
    return head_and_tail(without_our_output(message).strip())


def command_words(prompt: str) -> str | None:
    """Return the words after the slash command that a prompt starts with, or None if it starts with none."""
    command = re.match(_SLASH_COMMAND, prompt)
    return prompt[command.end() :] if command else None


def between_tags(tag: str, text: str) -> str:
    """Return what the first `<tag>` in `text` holds."""
    return text.partition(f"<{tag}>")[2].partition(f"</{tag}>")[0].strip()


def _untagged(text: str) -> tuple[str, bool]:
    """Return the human's words in a message with tagged blocks, and whether the human attached any block."""
    if text.startswith("<realtime_delegation>"):
        return _spoken(text), False
    text = re.sub(_AROUND_A_PROMPT, "", text)
    words, has_attachment = _without_blocks(text)
    if not words and "<pasted_content" in text:
        # Dictation tools paste what was said. Beside typed words, a paste is what those words are about.
        paste, _ = _without_blocks(re.sub(_PASTE_TAG, "", text))
        if is_short_prose(paste):
            return paste, False
    return words, has_attachment


def _spoken(delegation: str) -> str:
    """Return the request that Codex's voice mode handed to the agent. The transcript beside it has both voices."""
    if between_tags("source", delegation) == "transcript_tail_flush":
        return ""  # Codex sends this itself when the call ends.
    return between_tags("input", delegation).replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")


def _without_blocks(text: str) -> tuple[str, bool]:
    """Remove tagged blocks. Return what is left, and whether the human attached any of them."""
    kept = []
    position = 0
    has_attachment = False
    unclosed: set[str] = set()
    for opening in re.finditer(_OPENING_TAG, text):
        name = opening["injected"] or opening[2] or opening[3]
        # Each search for a missing end tag reads the rest of the text, so only a few are allowed.
        if opening.start() < position or name in unclosed or len(unclosed) > _MOST_UNCLOSED_TAGS:
            continue
        end = _block_end(opening, name)
        if end is None:
            unclosed.add(name)
            continue
        kept.append(text[position : opening.start()])
        position = end
        if not opening["injected"]:
            has_attachment = True
    return "".join([*kept, text[position:]]).strip(), has_attachment


def _block_end(opening: re.Match[str], name: str) -> int | None:
    """Return where a tagged block ends, or None if its tag is only mentioned."""
    text = opening.string
    closing = text.find(f"</{name}", opening.end())
    if closing >= 0:
        bracket = text.find(">", closing, closing + 200)
        return bracket + 1 if bracket >= 0 else closing + len(f"</{name}")
    if opening.start() == 0 and opening["injected"] and not text.startswith(" ", opening.end()):
        return len(text)  # The agent cut the block short.
    return None


def without_our_output(text: str) -> str:
    """Remove our entries and announcements, which would otherwise be found as new mistakes."""
    if "<!-- " not in text and "Lesson extractor" not in text:
        return text
    lines = text.split("\n")
    kept = []
    index = 0
    while index < len(lines):
        ours = _lines_of_ours(lines, index)
        if not ours:
            kept.append(lines[index])
        index += ours or 1
    return "\n".join(kept)


def _lines_of_ours(lines: list[str], index: int) -> int:
    """Count the lines from `index` on that are one entry or one announcement of ours."""
    line = lines[index]
    headline = re.match(_OUR_HEADLINE, line) if "Lesson extractor" in line else None
    if headline:
        length = _list_end(lines, index + 1) - index
        # Unless it goes on as ours do, it is a sentence about us.
        if length > 1 or headline[1]:
            return length
    return 1 if re.search(_OUR_MARKER, line) else 0


def _list_end(lines: list[str], start: int) -> int:
    """Return where the list that begins at `start` ends, which is `start` itself if there is none."""
    end = start
    for index in range(start, len(lines)):
        if not lines[index].strip():
            continue
        if not lines[index].startswith(("- ", "• ", " ", "\t")):
            break
        end = index + 1
    return end

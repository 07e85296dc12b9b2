"""From a stored message to the words that its author wrote."""

import re

from extractor.sources.pasted import without_fences, without_output
from extractor.sources.shortening import head_and_tail

# Patterns in this package are kept as strings, so that a run with nothing to read compiles none.

# Blocks that a program adds. They say nothing about what the human did.
_INJECTED = (
    "system-reminder|ide_[a-z_]+|task-notification|(?:teammate|agent)-message|ci-monitor-event"
    "|local-command-[a-z]+|bash-(?:input|stdout|stderr)|user-prompt-submit-hook|(?:environment|session|hook)_context"
    "|user_(?:instructions|shell_command)|recommended_plugins|turn_aborted|subagent_notification|hook_prompt"
    "|codex_(?:internal_context|delegation)|state_snapshot|active_memory_plugin|relevant[-_]memories|memory-context"
)
_ATTACHED = "pasted_content|system[-_]instruction|skill|file|context|image|attachment|diagnostics|details"
# No HTML element has a dash or an underscore in its name: at the start of a line, such a tag is some tool's wrapper.
_OPENING_TAG = (
    rf"(?m)(?<!`)<(?:({_INJECTED})|({_ATTACHED})|(?<=^<)([a-z]{{1,30}}[-_][\w-]{{1,40}}))(?:\s[^<>]{{0,1000}})?>"
)
_AROUND_A_PROMPT = r"(?m)(?:^<|</)user[-_](?:query|message|prompt|input|request)>"
_PLACEHOLDER = r"\[(?:Image(?: #\d+|: [^\]\n]{0,300})|Pasted (?:text|Content) [^\]\n]{0,40})\]"
_MACHINE_PLANS = ("implement the following plan:", "please implement this plan:")
_OUR_MARK = r"<!-- (?:lesson|candidate|rule):"
_OUR_HEADLINE = r"(?:.{0,120}[\]:>] )?[^\w\n]{0,8}Lesson extractor([*_]{0,2}:| has recovered\.| needs attention\.)?"


def typed_words(message: str) -> tuple[str, bool]:
    """What the human typed, and whether pasted or quoted material was left out of it."""
    text = message.replace("\r\n", "\n").strip()
    pasted = False
    if "<" in text:
        text, pasted = _without_tags(re.sub(_AROUND_A_PROMPT, "", text))
    if text[:40].lstrip().lower().startswith(_MACHINE_PLANS) and "\n#" in text:
        return "", True
    own = without_output(head_and_tail(without_fences(without_our_output(text))))
    if "[Image" in own or "[Pasted" in own:
        own = re.sub(_PLACEHOLDER, "", own)
    return own.strip(), pasted or own != text


def agent_words(message: str) -> str:
    return head_and_tail(without_our_output(message).strip())


def without_our_output(text: str) -> str:
    """`text` without our entries and announcements, which would otherwise be found as new mistakes."""
    if "<!-- " not in text and "Lesson extractor" not in text:
        return text
    lines = text.split("\n")
    kept = []
    index = 0
    while index < len(lines):
        line = lines[index]
        headline = "Lesson extractor" in line and re.match(_OUR_HEADLINE, line)
        end = _list_end(lines, index + 1) if headline else index + 1
        # Unless it goes on as ours do, it is a sentence about us.
        if end == index + 1 and not (headline and headline[1]) and not re.search(_OUR_MARK, line):
            kept.append(line)
        index = end
    return "\n".join(kept)


def _list_end(lines: list[str], start: int) -> int:
    """Where the list that begins at `start` ends; `start` itself when there is none."""
    end = start
    for index in range(start, len(lines)):
        if not lines[index].strip():
            continue
        if not lines[index].startswith(("- ", "• ", " ", "\t")):
            break
        end = index + 1
    return end


def _without_tags(text: str) -> tuple[str, bool]:
    """`text` without tagged blocks, and whether any of them was attached by the human."""
    kept = []
    position = 0
    attached = False
    unclosed: set[str] = set()
    for match in re.finditer(_OPENING_TAG, text):
        name = match[1] or match[2] or match[3]
        # Each search for a missing end tag reads the rest of the text, so only a few are allowed.
        if match.start() < position or name in unclosed or len(unclosed) > 50:
            continue
        end = text.find(f"</{name}", match.end())
        if end >= 0:
            end = text.find(">", end, end + 200) + 1 or end + len(name) + 2
        elif match.start() == 0 and match[1] and not text.startswith(" ", match.end()):
            end = len(text)
        else:
            unclosed.add(name)
            continue
        kept.append(text[position : match.start()])
        position = end
        attached = attached or not match[1]
    return "".join([*kept, text[position:]]).strip(), attached

"""From a stored message to the words that its author wrote."""

import re

from extractor.sources.tools import head_and_tail
from extractor.transcript.turns import PROMPT_SIGNATURE

# Telling pasted material from typing, by its shape. When in doubt, a line counts as typed.

_FENCE = r"`{3,}|~{3,}"

_OUTPUT = r"""(?x)
    \s*+(?:
        [$❯➜λ]\ +\S | \S{1,40}@\S{1,60}(?:\ \S{1,80})?\ ?[$%\#]\ | PS\ [A-Z]:\\   # A shell's prompt.
      | [⏺⎿✻✖✗✘⨯\u2500-\u259f] | ●\ [A-Z]                                         # A terminal's drawing.
      | Traceback\ \(most | File\ ".+",\ line\ \d | at\ .{1,300}:\d+(?::\d+)?\)?$
      | goroutine\ \d+\ \[ | thread\ '.+'\ panicked | Caused\ by:
      | (?:Uncaught\ (?:\(in\ promise\)\ )?)?[\w.]{0,80}(?:Error|Exception|Warning)(?:\ \[\w+\])?:\ \S
      | (?:error|warning|fatal|panic|remote|hint|zsh|bash)(?:\[\w+\]|\ TS\d+)?:\ \S | npm\ (?:ERR!|WARN|error|notice)\s
      | \[?(?:ERROR|WARN|WARNING|INFO|DEBUG|FATAL|FAILED|FAIL|PASS|PASSED)(?:[\]:\t]|\ +\S*[/.:\[]\w|\ \ )
      | (?:===|---)\ (?:RUN|FAIL|PASS) | [=_]{4,}\ .+\ [=_]{4,}$ | E\ {3}\S
      | \[?\d{4}[-/]\d\d[-/]\d\d[T\ ]\d\d:\d\d:\d\d | \[?\d\d:\d\d:\d\d | time="?\d{4}-
      | (?:[A-Z][a-z]{2}\ {1,2}\d\d?|\d\d?/\d\d?/\d{4},)\ \d\d?:\d\d:\d\d
      | \[[a-z]+:[\w:-]+\](?!\() | [\w./\\@-]{1,200}\.\w{1,5}(?::\d+:\d+|\(\d+,\d+\)):\s
      | diff\ --git\  | @@\ -\d | (?:---\ a|\+\+\+\ b)/
      | "[^"]{1,80}":\ ?["\[{\dtfn] | [\[{]+\ ?"[^"]{1,80}": | [\[\]{}][\])},;]*$ | </?[a-z]+(?:\ [\w-]+=.*)?>$
    )
"""
_QUOTE = r" {0,3}>(?![=<.:_(])"
_SPEAKER = r"(?i)\s*+(?:\[[^\]]{1,30}\] )?\**(user|human|me|you|assistant|agent|ai|bot|claude|codex|chatgpt)\**:"
_LOG_TAG = r"\[[A-Za-z][\w :-]{2,30}\] "
_ADDRESSED = r"(?i)\b(?:you|your|i|we|why|please|still|wrong)\b|[?？]$"
_CODE_LIKE = r"[=|{}\\\t]|\S  +\S+  |\w: |\w\(|;$"


def without_fences(text: str) -> str:
    """`text` without fenced code. A fence left open runs to the end, if it starts a line."""
    if "```" not in text and "~~~" not in text:
        return text
    kept = []
    position = 0
    opening: re.Match[str] | None = None
    for fence in re.finditer(_FENCE, text):
        if opening is None:
            opening = fence if fence[0][0] == "`" or _starts_line(fence) else None
        elif fence[0].startswith(opening[0]):
            kept.append(text[position : opening.start()])
            position, opening = fence.end(), None
    end = opening.start() if opening and _starts_line(opening) else len(text)
    return "".join([*kept, text[position:end]])


def _starts_line(match: re.Match[str]) -> bool:
    return match.start() == 0 or match.string[match.start() - 1] == "\n"


def without_output(text: str) -> str:
    """`text` without quoted lines, terminal output, stack traces, diffs and transcripts."""
    lines = text.split("\n")
    is_quote, is_output = re.compile(_QUOTE).match, re.compile(_OUTPUT).match
    marked = [bool(is_output(line[:400])) for line in lines]
    if len(lines) > 1:
        _mark_transcript(lines, marked)
        _mark_tagged_log(lines, marked)
    elif marked[0] and re.search(_ADDRESSED, text):
        return text  # The human typed on, after pasting an error.
    if any(marked):
        _mark_surroundings(lines, marked)
    return "\n".join(line for line, pasted in zip(lines, marked, strict=True) if not pasted and not is_quote(line))


def _mark_transcript(lines: list[str], marked: list[bool]) -> None:
    """Mark lines like "Assistant: …" when at least two speakers take turns."""
    speaker = re.compile(_SPEAKER).match
    said = {index: match[1].lower() for index, line in enumerate(lines) if (match := speaker(line))}
    if len(set(said.values())) > 1:
        for index in said:
            marked[index] = True


def _mark_tagged_log(lines: list[str], marked: list[bool]) -> None:
    """Mark lines like "[server] …" when three follow each other."""
    tag = re.compile(_LOG_TAG).match
    run = 0
    for index, line in enumerate(lines):
        run = run + 1 if tag(line) else 0
        if run >= 3:
            marked[index - 2 : index + 1] = [True] * 3


def _mark_surroundings(lines: list[str], marked: list[bool]) -> None:
    """Extend each piece of output up to the next line that reads as typed."""
    in_output = after_gap = False
    for index, line in enumerate(lines):
        if not line.strip():
            after_gap = True
            continue
        if in_output and not marked[index]:
            enclosed = not after_gap and index + 1 < len(lines) and marked[index + 1]
            marked[index] = enclosed or _continues_output(line, after_gap)
        in_output, after_gap = marked[index], False


def _continues_output(line: str, after_gap: bool) -> bool:
    if line.startswith(("  ", "\t")):
        return True
    symbols = sum(not (character.isalpha() or character in " ,.'’!?，。") for character in line)
    if re.search(_ADDRESSED, line) and (line[0].isalpha() or symbols < len(line) / 6):
        return False
    if after_gap:
        return symbols > len(line) / 3
    return symbols > len(line) / 6 or not line[0].isalpha() or bool(re.search(_CODE_LIKE, line[:400]))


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


# Prompts that are stored as the user's although no person typed them, and how to say so.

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

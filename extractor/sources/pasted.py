"""Telling pasted material from typing, by its shape. When in doubt, a line counts as typed."""

import re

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

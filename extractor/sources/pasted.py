"""Telling pasted code and output from typing, by its shape. When in doubt, a line counts as typed."""

import re

# Patterns in this package are kept as strings, so that a run with nothing to read compiles none.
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
# Markup, a list, a mail's header, a greeting or a copyright: a document's line, and not a dictated one.
_DOCUMENT_LINE = r"(?i)[#|<©*•-]|\w{2,12}: \S*[@<]|(?:from|subject):|.{2,30},$|copyright\b"
_SENTENCE_ENDS = tuple(".!?…:)\"”'。！？")
_LINE_CHARS = 400  # Only this much of a line is looked at.
_PROSE_CHARS = 1_500
_PROSE_LINES = 4


def is_short_prose(text: str) -> bool:
    """Tell whether `text` is a few plain sentences, as a dictation tool pastes them."""
    lines = [line.strip() for line in text.split("\n") if line.strip()]
    if not lines or len(text) > _PROSE_CHARS or len(lines) > _PROSE_LINES:
        return False
    if without_output(without_fences(text)) != text:
        return False
    if any(re.match(_DOCUMENT_LINE, line) or _symbol_share(line) > 1 / 6 for line in lines):
        return False
    return all(line.endswith(_SENTENCE_ENDS) for line in lines[:-1])


def without_fences(text: str) -> str:
    """Remove fenced code. A fence that is left open runs to the end, if it starts a line."""
    if "```" not in text and "~~~" not in text:
        return text
    kept = []
    position = 0
    opening: re.Match[str] | None = None
    for fence in re.finditer(_FENCE, text):
        if opening is None:
            if fence[0].startswith("`") or _starts_line(fence):
                opening = fence
        elif fence[0].startswith(opening[0]):
            kept.append(text[position : opening.start()])
            position = fence.end()
            opening = None
    end = opening.start() if opening and _starts_line(opening) else len(text)
    return "".join([*kept, text[position:end]])


def _starts_line(match: re.Match[str]) -> bool:
    return match.start() == 0 or match.string[match.start() - 1] == "\n"


def without_output(text: str) -> str:
    """Remove quoted lines, terminal output, stack traces, diffs and transcripts."""
    lines = text.split("\n")
    is_quote = re.compile(_QUOTE).match
    is_output = re.compile(_OUTPUT).match
    marked = [bool(is_output(line[:_LINE_CHARS])) for line in lines]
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
    find_speaker = re.compile(_SPEAKER).match
    speakers = {}
    for index, line in enumerate(lines):
        label = find_speaker(line)
        if label:
            speakers[index] = label[1].lower()
    if len(set(speakers.values())) > 1:
        for index in speakers:
            marked[index] = True


def _mark_tagged_log(lines: list[str], marked: list[bool]) -> None:
    """Mark lines like "[server] …" when three follow each other."""
    is_tagged = re.compile(_LOG_TAG).match
    in_a_row = 0
    for index, line in enumerate(lines):
        in_a_row = in_a_row + 1 if is_tagged(line) else 0
        if in_a_row >= 3:
            marked[index - 2 : index + 1] = [True, True, True]


def _mark_surroundings(lines: list[str], marked: list[bool]) -> None:
    """Extend each piece of output up to the next line that reads as typed."""
    in_output = False
    after_gap = False
    for index, line in enumerate(lines):
        if not line.strip():
            after_gap = True
            continue
        if in_output and not marked[index]:
            is_enclosed = not after_gap and index + 1 < len(lines) and marked[index + 1]
            marked[index] = is_enclosed or _continues_output(line, after_gap)
        in_output = marked[index]
        after_gap = False


def _continues_output(line: str, after_gap: bool) -> bool:
    """Tell whether a line that follows output is more of it."""
    if line.startswith(("  ", "\t")):
        return True
    symbols = _symbol_share(line)
    if re.search(_ADDRESSED, line) and (line[0].isalpha() or symbols < 1 / 6):
        return False
    if after_gap:
        return symbols > 1 / 3
    return symbols > 1 / 6 or not line[0].isalpha() or bool(re.search(_CODE_LIKE, line[:_LINE_CHARS]))


def _symbol_share(line: str) -> float:
    """Return the share of a line's characters that are neither letters nor a sentence's punctuation."""
    return sum(not (character.isalpha() or character in " ,.'’!?，。") for character in line) / len(line)

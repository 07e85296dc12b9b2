"""Finds the rules in a project's instruction files. A rule is a marked line, and its guard is a comment on that line:

    - Use pnpm, not npm. <!-- rule:19be44f0 --> <!-- guard: --block "npm install" -->

The files may come from anyone's repository, so the work on each is bounded.
"""

import os
import re
from functools import lru_cache
from itertools import islice

MOST_BYTES = 2**20
"""The size of the largest instruction file that is read."""

MOST_FILES = 100
MOST_RULES = 500  # In one folder.
LONGEST_LINE = 8000

FILE_NAMES = (
    "AGENTS.md",
    "AGENTS.override.md",
    "CLAUDE.md",
    "CLAUDE.local.md",
    "GEMINI.md",
    "HERMES.md",
    ".hermes.md",
    ".cursorrules",
    ".claude/AGENTS.md",
    ".claude/CLAUDE.md",
    ".github/copilot-instructions.md",
)
RULE_FOLDERS = (".claude/rules", ".cursor/rules", ".github/instructions")

_MARKER = re.compile(r"<!--\s*rule:([0-9a-f]{8,16})\s*-->")
_GUARD = re.compile(r"[\s>]*<!--\s*guard:(.*?)-->", re.DOTALL)
_BULLET = re.compile(r"[ \t>]*(?:[-*+]|\d{1,9}[.)])[ \t]+")
_CODE_SPAN = r"``[^\n]{1,400}?``|`[^`\n]{1,400}`"
_FENCE = r"(?m)^[ \t>]{0,20}(?:[-*+] |\d+[.)] )?(`{3,}(?=[^`\n]*$)|~{3,})(.*)"
_IMPORT = r"(?<![^\s*])@((?:\\ |[^\s#\0]){0,300}\w)"
# The hook has no time to load a parser for TOML, or for JSON with comments.
_SETTING_WITH_NAMES = r'(?:"fileName"\s*:|project_doc_fallback_filenames\s*=)\s*(\[[^\]]{0,1000}\]|"[^"]{0,300}")'
_SENTENCE_ENDS = (".", "!", "?", ":", "。")
_LONGEST_WHOLE_ITEM = 400
_WIDEST_MARGIN = 40


class MarkedLine:
    """A rule's line, which a formatter may have wrapped, and its place in the text of its file."""

    def __init__(self, id: str, start: int, end: int, marks: tuple[int, int]) -> None:
        self.id = id
        self.start = start  # Of its list item, after the bullet.
        self.end = end
        self.marks = marks  # Where its marker starts, and where that or its guard ends.
        self.words = ""
        self.guard = ""  # In the text form of `language`, not yet checked.
        self.is_commented_out = False


def read_text(path: str) -> str | None:
    """Return a file's text, or None unless it is an ordinary file within the size limit that can be read."""
    try:
        if not os.path.isfile(path) or os.path.getsize(path) > MOST_BYTES:
            return None
        with open(path, "rb") as file:
            return file.read(MOST_BYTES).decode(errors="replace").removeprefix("\ufeff")
    except OSError:
        return None


def instruction_files(folder: str) -> dict[str, str]:
    """Return the text of each file in `folder` that some agent loads, and of those in it that these import."""
    waiting = [f"{folder}/{name}" for name in file_names(folder)]
    for name in RULE_FOLDERS:
        for inner, _, names in islice(os.walk(f"{folder}/{name}"), MOST_FILES):
            waiting += [f"{inner}/{name}" for name in sorted(names) if name.endswith((".md", ".mdc"))]
    files: dict[str, str] = {}
    room = 2 * MOST_BYTES
    while waiting and len(files) < MOST_FILES and room > 0:
        path = waiting.pop(0)
        text = None if path in files else read_text(path)
        if text is not None:
            files[path] = text
            room -= len(text)
            waiting += [imported for imported in imports_of(path, text) if imported.startswith(f"{folder}/")]
    return files


def file_names(folder: str) -> list[str]:
    """Return the usual names of instruction files, and those that the project's or the user's settings add."""
    names = list(FILE_NAMES)
    for path in settings_with_names(folder):
        settings = read_text(path) or ""
        if "fileName" in settings or "fallback_filenames" in settings:
            for value in re.findall(_SETTING_WITH_NAMES, settings)[:MOST_FILES]:
                names += re.findall(r"""["']([^"'\0]+)["']""", value)
    return [name for name in names if ".." not in name]


def settings_with_names(folder: str) -> list[str]:
    """Return the files in which Gemini CLI and Codex can be given other names for their instruction files."""
    gemini = os.path.expanduser(os.environ.get("GEMINI_CLI_HOME") or "~")
    codex = os.path.expanduser(os.environ.get("CODEX_HOME") or "~/.codex")
    in_project = [f"{folder}/.gemini/settings.json", f"{folder}/.codex/config.toml"]
    return [*in_project, f"{gemini}/.gemini/settings.json", f"{codex}/config.toml"]


@lru_cache(maxsize=256)  # Placing a rule asks about the same few texts many times.
def imports_of(path: str, text: str) -> list[str]:
    """Return the files that the one at `path` names as `@file`, outside code and comments."""
    if "@" not in text:
        return []
    prose = without_code(text)
    names = re.findall(_IMPORT, _blanked(prose, comments_in(prose)))[:MOST_FILES]
    paths = [os.path.join(os.path.dirname(path), os.path.expanduser(name.replace("\\ ", " "))) for name in names]
    return [os.path.normpath(path) for path in paths]


@lru_cache(maxsize=16)  # The hook asks again for each folder that a script touches.
def marked_lines(text: str) -> list[MarkedLine]:
    """Return the rules in a file's text. A marker in a code example is none."""
    if "rule:" not in text:
        return []
    if "\n" not in text:
        text = text.replace("\r", "\n")
    prose = without_code(text)
    comments = dict(comments_in(prose))
    lines = []
    for marker in islice(_MARKER.finditer(prose), MOST_RULES):
        start, end = item_around(text, marker.start())
        if end - start > LONGEST_LINE:
            continue
        line = MarkedLine(marker[1], start, end, marker.span())
        line.is_commented_out = marker.start() not in comments  # Then it is inside another comment.
        guard = _GUARD.match(text, marker.end(), marker.end() + LONGEST_LINE)
        if guard:
            line.guard = unwrapped(guard[1])
            line.marks = (marker.start(), guard.end())
            line.end = max(end, guard.end())
        line.words = _words_of(text, line)
        lines.append(line)
    return lines


def _words_of(text: str, line: MarkedLine) -> str:
    """Return the words before the marker. Of a paragraph that goes on, or a long one, only that sentence counts."""
    words = text[line.start : line.marks[0]]
    if "-->" in words:  # It may follow another comment, such as the marker of another sentence.
        words = words[max(0, without_code(words).rfind("-->")) :].removeprefix("-->")
    words = unwrapped(words)
    if len(words) > _LONGEST_WHOLE_ITEM or text[line.marks[1] : line.end].strip():
        return re.split(r"(?<=[.!?]) (?![a-z])", words)[-1]
    return words


def unwrapped(text: str) -> str:
    """Join the lines of a list item or a paragraph, which may be in a quote."""
    if "\n" in text:
        text = re.sub(r"\n[ \t>]*", " ", text)
    return " ".join(text.split())


def item_around(text: str, position: int) -> tuple[int, int]:
    """Return where the list item at `position` starts and ends, without its bullet.

    In a paragraph, only the lines of the sentence count, since people write one instruction to a line there too.
    """
    start, end = _line_around(text, position)
    sentence_start = None
    bullet = _BULLET.match(text, start, end)
    while not bullet and start and position - start < LONGEST_LINE:
        above_start, above_end = _line_around(text, start - 1)
        above = text[above_start:above_end].strip(" \t>")
        if not above or above.startswith(("#", "```", "---", "|")):
            break
        if sentence_start is None and above.endswith(_SENTENCE_ENDS) and text[start:position].strip(" \t\r\n>"):
            sentence_start = start
        start = above_start
        bullet = _BULLET.match(text, start, above_end)
    if bullet:
        return bullet.end(), _end_of_item(text, end)
    if sentence_start is not None:
        start = sentence_start
    margin = len(text[start:end]) - len(text[start:end].lstrip(" \t>"))
    return start + margin, end


def _end_of_item(text: str, end: int) -> int:
    """Move `end` past the indented lines that carry on a list item."""
    limit = end + LONGEST_LINE
    while 0 <= text.find("\n", end) < limit:
        start, below_end = _line_around(text, text.find("\n", end) + 1)
        below = text[start:below_end].lstrip(">")
        is_new_block = _BULLET.match(below) or below.lstrip().startswith(("```", "~~~", "|", ">"))
        if is_new_block or not below.strip() or not below.startswith(("  ", "\t")):
            break
        end = below_end
    return end


def _line_around(text: str, position: int) -> tuple[int, int]:
    start = text.rfind("\n", 0, position) + 1
    end = text.find("\n", position)
    if end < 0:
        end = len(text)
    if end > start and text[end - 1] == "\r":
        end -= 1
    return start, end


def without_code(text: str) -> str:
    """Return `text` with spaces in place of its code, so that every other character keeps its position."""
    if "```" in text or "~~~" in text:
        text = _blanked(text, _code_blocks_in(text))
    if "`" in text:
        text = re.sub(_CODE_SPAN, lambda code: " " * len(code[0]), text)
    return text


def _code_blocks_in(text: str) -> list[tuple[int, int]]:
    blocks = []
    opening = None
    for fence in re.finditer(_FENCE, text):
        if not opening:
            opening = fence
        elif fence[1].startswith(opening[1]) and not fence[2].strip():
            blocks.append((opening.start(), fence.end()))
            opening = None
    return blocks


def comments_in(text: str) -> list[tuple[int, int]]:
    """Return the place of each comment that is not inside another.

    HTML has no nested comments, but someone who puts `<!--` and `-->` around marked lines means all of them.
    """
    comments: list[tuple[int, int]] = []
    openings: list[int] = []
    for mark in re.finditer(r"<!--|-->|\n[ \t\r]*\n", text):
        if mark[0] == "<!--":
            openings.append(mark.start())
        elif mark[0] != "-->":  # In markdown, a `<!--` inside a paragraph is plain text unless it closes there.
            while openings and not _starts_line(text, openings[-1]):
                openings.pop()
        elif openings:
            comments.append((openings.pop(), mark.end()))
    never_closed = [(opening, 0) for opening in openings]
    outermost: list[tuple[int, int]] = []
    start_of_unclosed = None
    for start, end in sorted(comments + never_closed):
        if not end:  # As in HTML, it ends where the next comment does.
            start_of_unclosed = start if start_of_unclosed is None else start_of_unclosed
        elif start_of_unclosed is not None:
            outermost.append((start_of_unclosed, end))
            start_of_unclosed = None
        elif not outermost or start >= outermost[-1][1]:
            outermost.append((start, end))
    return outermost


def _starts_line(text: str, position: int) -> bool:
    """Say whether no more than a margin and a bullet stand before `position` on its line."""
    before = text[max(0, position - _WIDEST_MARGIN) : position].rpartition("\n")[2]
    return not before.strip(" \t>") or bool(_BULLET.fullmatch(before))


def _blanked(text: str, places: list[tuple[int, int]]) -> str:
    pieces = []
    position = 0
    for start, end in places:
        pieces += [text[position:start], " " * (end - start)]
        position = end
    return "".join(pieces) + text[position:]

"""Parsing a note with markdown-it, allowing for what people, Obsidian, Logseq and OpenClaw add to markdown."""

import re
from collections.abc import Iterator
from functools import cache

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock
from markdown_it.token import Token
from msgspec.structs import replace

from extractor.notes.blocks import Block, Kind, paragraph
from extractor.notes.errors import NoteError

_SPARE_STEPS = 150_000  # Some of the parser's work grows faster than the text does, so it is capped.
_INDENTED_ITEM = re.compile(r"(\s+)[-*+] (.*)")
_SUMMARY = re.compile(r"(?i)\s*(?:<details[^<>]*>\s*)?<summary>(.{1,200})</summary>\s*")
_DETAILS = re.compile(r"(?i)\s*<(/?)details[^<>]*>\s*")
# OpenClaw rewrites what is between its dreaming markers, so nothing there is the user's or safe to add to.
_HIDING = re.compile(r"%%|\$\$|<%|<!-- *openclaw:[\w:-]{1,80}:start *-->")


def parse(lines: list[str]) -> list[Block]:
    text = "".join(f"{_without_details(line)}\n" for line in lines)
    tokens = _parser().parse(text, {"steps_left": _SPARE_STEPS + 4 * len(lines) - text.count("|") // 2, "tokens": 0})
    blocks: list[Block] = []
    depth = 0
    item_line = -1
    for index, token in enumerate(tokens):
        if token.type in ("list_item_open", "list_item_close", "blockquote_open", "blockquote_close"):
            depth += token.nesting
            if token.map and token.type == "list_item_open":
                item_line = token.map[0]
                first_child = tokens[index + 1].map
                if not first_child or first_child[0] != item_line:
                    blocks.append(Block("text", item_line, item_line + 1, depth=depth, item=True))
        elif token.map:
            for block in _leaves(tokens, index, depth, lines):
                blocks.append(_opening_item(block) if block.start == item_line else block)
    return blocks


def _opening_item(block: Block) -> Block:
    return replace(block, item=True, kind="text" if block.kind == "label" else block.kind)


def _leaves(tokens: list[Token], index: int, depth: int, lines: list[str]) -> Iterator[Block]:
    token = tokens[index]
    start, end = token.map or (0, 0)
    match token.type:
        case "heading_open" if token.markup[0] == "#" or _is_underlined_title(
            tokens[index + 1].content, lines[end - 1]
        ):
            yield Block("heading", start, end, tokens[index + 1].content, depth, level=int(token.tag[1]))
        case "heading_open":  # Prose with a rule or an empty bullet right under it.
            yield from paragraph(tokens[index + 1].content, start, end - 1, depth, lines)
            bullet = lines[end - 1].strip(" \t>") == "-"
            yield Block("text" if bullet else "rule", end - 1, end, depth=depth + bullet, item=bullet)
        case "paragraph_open":
            yield from paragraph(tokens[index + 1].content, start, end, depth, lines)
        case "tr_open":
            kind: Kind = "header" if tokens[index - 1].type == "thead_open" else "row"
            cells = " | ".join(filter(None, map(str.strip, lines[start].lstrip(" \t>").split("|"))))
            yield Block(kind, start, end + (kind == "header"), cells, depth)
        case "hr":
            yield Block("rule", start, end, depth=depth)
        case "code_block" if lines[start].startswith("\t- "):  # Logseq's children of a heading that has no dash.
            for number in range(start, end):
                item = _INDENTED_ITEM.match(lines[number])
                indent, text = item.groups() if item else (lines[start][:1], "")
                yield Block("text", number, number + 1, text, depth + len(indent), item=bool(item))
        case "fence" | "code_block" | "html_block" | "hidden":
            yield Block("hidden", start, end, depth=depth)


def _is_underlined_title(text: str, underline: str) -> bool:
    return len(underline.strip(" \t>")) > 1 and len(text) <= 60 and "\n" not in text and not text.endswith(".")


def _without_details(line: str) -> str:
    """A folded `<details>` block is read as a label, with a rule where it ends."""
    if "<" not in line:
        return line
    if summary := _SUMMARY.fullmatch(line):
        return f"**{re.sub(r'<[^<>]*>|[*]', '', summary[1])}**"
    if details := _DETAILS.fullmatch(line):
        return "***" if details[1] else ""
    return line


def _hidden(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """A block rule for Obsidian's comments and maths, Templater's scripts and OpenClaw's managed blocks."""
    opening = _HIDING.match(state.src, state.bMarks[start] + state.tShift[start])
    if not opening or state.is_code_block(start):
        return False
    closing = {"<%": "%>"}.get(opening[0], opening[0].replace(":start", ":end"))
    if state.src.find(closing, opening.end(), state.eMarks[start]) >= 0:
        return False
    if not silent:
        last = start + 1
        while last < end and state.src.find(closing, state.bMarks[last], state.eMarks[last]) < 0:
            last += 1
        state.line = min(last + 1, end)
        state.push("hidden", "", 0).map = [start, state.line]
    return True


def _step(state: StateBlock, _start: int, _end: int, _silent: bool) -> bool:
    """A block rule that never matches. It is tried on every line that the parser looks at, each time that it does."""
    # A short row is filled up with empty cells, so tokens can far outnumber the text.
    state.env["steps_left"] -= 1 + (len(state.tokens) - state.env["tokens"]) // 8
    state.env["tokens"] = len(state.tokens)
    if state.env["steps_left"] < 0:
        message = "The note has too many tables, quotes or nested lists to be read in good time."
        raise NoteError("note_too_large", message, "Move some of its text to another file.")
    return False


@cache
def _parser() -> MarkdownIt:
    parser = MarkdownIt("commonmark", {"maxNesting": 100}).enable("table").disable(["inline", "reference"])
    parser.block.ruler.before("fence", "hidden", _hidden, {"alt": ["paragraph", "blockquote"]})
    parser.block.ruler.before("table", "step", _step, {"alt": ["paragraph", "blockquote", "list"]})
    return parser

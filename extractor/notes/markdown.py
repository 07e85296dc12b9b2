"""Parses a note with markdown-it, allowing for what people, Obsidian, Logseq and OpenClaw add to markdown."""

import re
from collections.abc import Iterator
from functools import cache

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock
from markdown_it.token import Token
from msgspec.structs import replace

from extractor.notes.blocks import Block, paragraph_blocks
from extractor.notes.errors import NoteError

_SPARE_STEPS = 150_000  # Some of the parser's work grows faster than the text does, so it is capped.
_CONTAINER_EDGES = ("list_item_open", "list_item_close", "blockquote_open", "blockquote_close")
_INDENTED_ITEM = re.compile(r"(\s+)[-*+] (.*)")
_SUMMARY = re.compile(r"(?i)\s*(?:<details[^<>]*>\s*)?<summary>(.{1,200})</summary>\s*")
_DETAILS = re.compile(r"(?i)\s*<(/?)details[^<>]*>\s*")
# OpenClaw rewrites what is between its dreaming markers, so nothing there is the user's or safe to add to.
_HIDING = re.compile(r"%%|\$\$|<%|<!-- *openclaw:[\w:-]{1,80}:start *-->")


def parse(lines: list[str]) -> list[Block]:
    """Return the blocks that the lines form. Raises NoteError if that would take too long."""
    text = "".join(f"{_without_details(line)}\n" for line in lines)
    allowance = _SPARE_STEPS + 4 * len(lines) - text.count("|") // 2
    tokens = _parser().parse(text, {"steps_left": allowance, "tokens": 0})

    blocks: list[Block] = []
    depth = 0
    item_line = -1
    for index, token in enumerate(tokens):
        if token.type in _CONTAINER_EDGES:
            depth += token.nesting
            if token.map and token.type == "list_item_open":
                item_line = token.map[0]
                first_child = tokens[index + 1].map
                is_empty_item = not first_child or first_child[0] != item_line
                if is_empty_item:
                    blocks.append(Block("text", item_line, item_line + 1, depth=depth, item=True))
        elif token.map:
            for block in _blocks_at(tokens, index, depth, lines):
                blocks.append(_as_item(block) if block.start == item_line else block)
    return blocks


def _as_item(block: Block) -> Block:
    """Mark a block as opening a list item. There even a bold line is only text."""
    return replace(block, item=True, kind="text" if block.kind == "label" else block.kind)


def _blocks_at(tokens: list[Token], index: int, depth: int, lines: list[str]) -> Iterator[Block]:
    """Yield the blocks that one token opens."""
    token = tokens[index]
    start, end = token.map or (0, 0)
    match token.type:
        case "heading_open":
            yield from _heading(token, tokens[index + 1].content, depth, lines)
        case "paragraph_open":
            yield from paragraph_blocks(tokens[index + 1].content, start, end, depth, lines)
        case "tr_open":
            cells = [cell.strip() for cell in lines[start].lstrip(" \t>").split("|")]
            text = " | ".join(cell for cell in cells if cell)
            if tokens[index - 1].type == "thead_open":
                yield Block("header", start, end + 1, text, depth)  # With the line of dashes under it.
            else:
                yield Block("row", start, end, text, depth)
        case "hr":
            yield Block("rule", start, end, depth=depth)
        case "code_block" if lines[start].startswith("\t- "):
            yield from _logseq_children(start, end, depth, lines)
        case "fence" | "code_block" | "html_block" | "hidden":
            yield Block("hidden", start, end, depth=depth)


def _heading(token: Token, text: str, depth: int, lines: list[str]) -> Iterator[Block]:
    """Yield a heading. Prose with a rule or an empty bullet under it is one to markdown, but not to its writer."""
    start, end = token.map or (0, 0)
    underline = lines[end - 1].strip(" \t>")
    looks_like_title = len(underline) > 1 and len(text) <= 60 and "\n" not in text and not text.endswith(".")
    if token.markup[0] == "#" or looks_like_title:
        yield Block("heading", start, end, text, depth, level=int(token.tag[1]))
        return
    yield from paragraph_blocks(text, start, end - 1, depth, lines)
    if underline == "-":
        yield Block("text", end - 1, end, depth=depth + 1, item=True)
    else:
        yield Block("rule", end - 1, end, depth=depth)


def _logseq_children(start: int, end: int, depth: int, lines: list[str]) -> Iterator[Block]:
    """Yield the indented bullets under a heading that has no dash. To markdown they are code."""
    for number in range(start, end):
        item = _INDENTED_ITEM.match(lines[number])
        if item:
            indent, text = item.groups()
            yield Block("text", number, number + 1, text, depth + len(indent), item=True)
        else:
            yield Block("text", number, number + 1, depth=depth + len(lines[number][:1]))


def _without_details(line: str) -> str:
    """Rewrite the tags of a folded `<details>` block: its summary as a label, and its end as a rule."""
    if "<" not in line:
        return line
    summary = _SUMMARY.fullmatch(line)
    if summary:
        title = re.sub(r"<[^<>]*>|[*]", "", summary[1])
        return f"**{title}**"
    details = _DETAILS.fullmatch(line)
    if details:
        return "***" if details[1] else ""
    return line


def _hidden_rule(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """Take Obsidian's comments and maths, Templater's scripts and OpenClaw's managed blocks as hidden blocks."""
    opening = _HIDING.match(state.src, state.bMarks[start] + state.tShift[start])
    if not opening or state.is_code_block(start):
        return False
    closing = "%>" if opening[0] == "<%" else opening[0].replace(":start", ":end")
    if state.src.find(closing, opening.end(), state.eMarks[start]) >= 0:
        return False
    if not silent:
        last = start + 1
        while last < end and state.src.find(closing, state.bMarks[last], state.eMarks[last]) < 0:
            last += 1
        state.line = min(last + 1, end)
        state.push("hidden", "", 0).map = [start, state.line]
    return True


def _counting_rule(state: StateBlock, _start: int, _end: int, _silent: bool) -> bool:
    """Count the parser's work, and stop it at the limit. This rule never matches, so it is tried on every line."""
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
    parser.block.ruler.before("fence", "hidden", _hidden_rule, {"alt": ["paragraph", "blockquote"]})
    parser.block.ruler.before("table", "step", _counting_rule, {"alt": ["paragraph", "blockquote", "list"]})
    return parser

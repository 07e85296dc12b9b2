"""Adding to a JSON file and taking from it, in its text, so that comments and layout stay as the user had them."""

import json
import re
from collections.abc import Iterator
from typing import Any

from msgspec import Struct

_TOKEN = re.compile(r'//[^\n]*|/\*.*?\*/|("(?:\\.|[^"\\])*"|[{}\[\],:]|[^\s\ufeff{}\[\],:/]+)', re.DOTALL)


class Node(Struct):
    """A value, by its place in the text."""

    lead: int  # Where its key starts, if it has one.
    start: int
    end: int
    key: str = ""
    comma: int = 0  # Where the comma after it is, if it has one.
    children: list["Node"] = []

    def child(self, key: str) -> "Node | None":
        return next((child for child in reversed(self.children) if child.key == key), None)


def outline(text: str) -> Node:
    """`text` must be valid."""
    tokens = (token for token in _TOKEN.finditer(text) if token[1])
    return _node(next(tokens), tokens)


def _node(first: re.Match[str], tokens: Iterator[re.Match[str]]) -> Node:
    node = Node(first.start(), first.start(), first.end())
    if first[0] not in ("{", "["):
        return node
    while (token := next(tokens))[0] not in ("}", "]"):
        if token[0] == ",":
            node.children[-1].comma = token.start()
        elif first[0] == "[":
            node.children.append(_node(token, tokens))
        else:
            next(tokens)  # The colon.
            node.children.append(child := _node(next(tokens), tokens))
            child.lead, child.key = token.start(), token[0].strip('"')
    node.end = token.end()
    return node


def appended(text: str, parent: Node, key: str, value: Any) -> str:
    """`text` with `value` as the last member of an object, or with no key, of a list."""
    newline = "\r\n" if "\r\n" in text else "\n"
    step = found[1] if (found := re.search(r'\n([ \t]+)"', text)) else "  "
    line = text[text.rfind("\n", 0, parent.start) + 1 :]
    margin = newline + line[: len(line) - len(line.lstrip(" \t"))]
    member = "\n" + (f'"{key}": ' if key else "") + json.dumps(value, indent=step, ensure_ascii=False)
    member = member.replace("\n", margin + step)
    before = text[: parent.end - 1].rstrip()
    if not parent.children:
        return before + member + margin + text[parent.end - 1 :]
    last = parent.children[-1]
    if last.comma:
        return f"{before}{member},{text[len(before) :]}"
    return f"{text[: last.end]},{before[last.end :]}{member}{text[len(before) :]}"


def without(text: str, parent: Node, child: Node) -> str:
    before, after = text[: child.lead], text[child.comma + 1 if child.comma else child.end :]
    # The line break may be all that ends a comment.
    if after[:1] in ("\r", "\n") or "//" not in before.rstrip().rpartition("\n")[2].rpartition('"')[2]:
        before = before.rstrip()
    if not child.comma and len(parent.children) > 1:
        comma = parent.children[-2].comma
        before = before[:comma] + before[comma + 1 :]
    return before + after

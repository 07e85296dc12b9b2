"""Adds to a JSON file and takes from it in its text, so that comments and layout stay as the user had them."""

import json
import re
from collections.abc import Iterator
from typing import Any

import pyjson5
from msgspec import Struct

# A comment, or in the group: a string, a punctuation mark or a bare value.
_TOKEN = re.compile(
    r"""//[^\n]*|/\*.*?\*/|("(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|[{}\[\],:]|[^\s\ufeff{}\[\],:/]+)""", re.DOTALL
)


class Node(Struct):
    """A value, by its place in the text."""

    lead: int  # Where its key starts, if it has one. Otherwise the same as `start`.
    start: int
    end: int
    key: str = ""
    comma: int = 0  # Where the comma after it is, if it has one.
    children: list["Node"] = []

    def child(self, key: str) -> "Node | None":
        return next((child for child in reversed(self.children) if child.key == key), None)


def outline(text: str) -> Node:
    """Return the outermost value of a text that is valid JSON, with or without comments."""
    tokens = (token for token in _TOKEN.finditer(text) if token[1])
    return _node(next(tokens), tokens)


def _node(first: re.Match[str], tokens: Iterator[re.Match[str]]) -> Node:
    node = Node(first.start(), first.start(), first.end())
    if first[0] not in ("{", "["):
        return node
    for token in tokens:
        if token[0] in ("}", "]"):
            node.end = token.end()
            break
        if token[0] == ",":
            node.children[-1].comma = token.start()
        elif first[0] == "[":
            node.children.append(_node(token, tokens))
        else:
            next(tokens)  # The colon.
            child = _node(next(tokens), tokens)
            child.lead = token.start()
            child.key = token[0].strip("\"'")
            node.children.append(child)
    return node


def string_at(text: str, parent: Node, key: str) -> str:
    """Return the value of one of an object's members, or "" if it has none that is a string."""
    node = parent.child(key)
    value = pyjson5.decode(text[node.start : node.end]) if node else ""
    return value if isinstance(value, str) else ""


def holds_only(text: str, parent: Node, child: Node) -> bool:
    """Tell whether `parent` has nothing but `child` in it, not even a comment."""
    return not (text[parent.start + 1 : child.lead] + text[child.end : parent.end - 1]).strip()


def replaced(text: str, node: Node, new: str) -> str:
    return text[: node.start] + new + text[node.end :]


def appended(text: str, parent: Node, key: str, value: Any) -> str:
    """Return `text` with `value` as the last member of an object or, with no key, of a list."""
    newline = "\r\n" if "\r\n" in text else "\n"
    first_indented = re.search(r'\n([ \t]+)"', text)
    indent = first_indented[1] if first_indented else "  "
    parents_line = text[text.rfind("\n", 0, parent.start) + 1 :]
    margin = newline + parents_line.removesuffix(parents_line.lstrip(" \t"))

    label = f'"{key}": ' if key else ""
    member = "\n" + label + json.dumps(value, indent=indent, ensure_ascii=False)
    member = member.replace("\n", margin + indent)

    before = text[: parent.end - 1].rstrip()
    if not parent.children:
        return before + member + margin + text[parent.end - 1 :]
    after = text[len(before) :]
    last = parent.children[-1]
    if last.comma:
        return f"{before}{member},{after}"
    comment = before[last.end :]
    return f"{text[: last.end]},{comment}{member}{after}"


def without(text: str, parent: Node, child: Node) -> str:
    """Return `text` without one member of an object or a list, and without the comma that it needed."""
    before = text[: child.lead]
    after = text[child.comma + 1 :] if child.comma else text[child.end :]
    line_before = before.rstrip().rpartition("\n")[2]
    follows_a_comment = "//" in line_before.rpartition('"')[2]
    if after.startswith(("\r", "\n")) or not follows_a_comment:  # A line break may be all that ends the comment.
        before = before.rstrip()
    if not child.comma and len(parent.children) > 1:
        comma = parent.children[-2].comma
        before = before[:comma] + before[comma + 1 :]
    return before + after

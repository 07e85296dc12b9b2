"""Our hooks in the text of an agent's settings."""

import json
import re
import shlex
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyjson5
from msgspec import Struct

from extractor.agents.agent import Hooks
from extractor.hook.shell import simple_commands

# Adding to a JSON file and taking from it, in its text, so that comments and layout stay as the user had them.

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


MODULE = "extractor.hook"

Found = dict[str, str]
"""The text of what was there, but empty, before we filled it: the whole file under "", "hooks", or an event."""


def hook_command(agent: str, state: Path) -> str:
    """It names no version, since Codex trusts only the very same command. Nothing in a project can stand in for our
    code (-EP), and no failure, not even that of a removed program, reaches the agent."""
    return f"{shlex.join([sys.executable, '-EP', '-m', MODULE, agent, str(state)])} 2>/dev/null || true"


def program_and_state(command: str) -> tuple[Path, Path]:
    words = next(words for _, words in simple_commands(command) if MODULE in words)
    return Path(words[0]), Path(words[-1])


def is_usable(text: str, hooks: Hooks) -> bool:
    try:
        events = pyjson5.decode(text.lstrip("\ufeff").strip() or "{}").get("hooks", {})
        return all(isinstance(events.get(event, []), list) for event in ("SessionStart", hooks.before_shell))
    except (pyjson5.Json5Exception, AttributeError):
        return False


def our_commands(text: str) -> dict[str, str]:
    """By event."""
    return {trail[2].key: _command(text, trail[-1]) for trail in _ours(text)}


def our_positions(text: str, event: str) -> list[tuple[int, int]]:
    """Of each hook's group in the event, and of the hook in its group."""
    trails = (trail[2:] for trail in _ours(text) if trail[2].key == event)
    return [(groups.children.index(group), hooks.children.index(hook)) for groups, group, hooks, hook in trails]


def with_hooks(text: str, hooks: Hooks, command: str) -> tuple[str, Found]:
    for trail in reversed(list(_ours(text))):
        if (old := trail[-1].child("command")) and _command(text, trail[-1]) != command:
            text = text[: old.start] + json.dumps(command, ensure_ascii=False) + text[old.end :]
    found: Found = {}
    if not text.lstrip("\ufeff").strip():
        found[""], text = text, "{}\n"
    handlers = {"hooks": [{"type": "command", "command": command, "timeout": hooks.timeout}]}
    for event, group in {"SessionStart": handlers, hooks.before_shell: {"matcher": hooks.shell} | handlers}.items():
        if event in our_commands(text):
            continue
        # Ours go last, because Codex knows a trusted hook by its position.
        root = outline(text)
        if not (events := root.child("hooks")):
            parent, new = root, appended(text, root, "hooks", {event: [group]})
        elif not (groups := events.child(event)):
            parent, new = events, appended(text, events, event, [group])
        else:
            parent, new = groups, appended(text, groups, "", group)
        if not parent.children:
            found.setdefault(parent.key, text[parent.start : parent.end] if parent.key else text)
        text = new
    return text, found


def without_hooks(text: str, found: Found) -> str | None:
    """None if nothing is left of a file that we made."""
    while trail := next(_ours(text), None):
        while len(trail) > 2 and _goes_with_its_child(text, trail, found):
            trail.pop()
        *_, parent, child = trail
        if len(trail) > 2 and _holds_only(text, parent, child):
            text = text[: parent.start] + found[parent.key] + text[parent.end :]
        elif "".join((text := without(text, parent, child)).split()).lstrip("\ufeff") == "{}":
            return found.get("")
    return text


def _goes_with_its_child(text: str, trail: list[Node], found: Found) -> bool:
    *_, parent, child = trail
    is_group = len(trail) == 5  # Its matcher means nothing without a hook.
    return is_group or (_holds_only(text, parent, child) and (len(trail) == 6 or parent.key not in found))


def _holds_only(text: str, parent: Node, child: Node) -> bool:
    return not (text[parent.start + 1 : child.lead] + text[child.end : parent.end - 1]).strip()


def _ours(text: str) -> Iterator[list[Node]]:
    """For each hook of ours, the way to it: the file, "hooks", an event, a group, its "hooks", and the hook."""
    if MODULE in text and (events := (root := outline(text)).child("hooks")):
        for event in events.children:
            for group in event.children:
                for hook in hooks.children if (hooks := group.child("hooks")) else []:
                    if hooks and any(MODULE in words for _, words in simple_commands(_command(text, hook))):
                        yield [root, events, event, group, hooks, hook]


def _command(text: str, hook: Node) -> str:
    return str(pyjson5.decode(text[node.start : node.end])) if (node := hook.child("command")) else ""

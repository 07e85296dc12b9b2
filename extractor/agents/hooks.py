"""Our hooks in the text of an agent's settings."""

import json
import shlex
import sys
from collections.abc import Iterator
from pathlib import Path

import pyjson5

from extractor.agents.agent import Hooks
from extractor.agents.json_text import Node, appended, outline, without
from extractor.hook.matching import commands_run

MODULE = "extractor.hook"

Found = dict[str, str]
"""The text of what was there, but empty, before we filled it: the whole file under "", "hooks", or an event."""


def hook_command(agent: str, state: Path) -> str:
    """It names no version, since Codex trusts only the very same command. Nothing in a project can stand in for our
    code (-EP), and no failure, not even that of a removed program, reaches the agent."""
    return f"{shlex.join([sys.executable, '-EP', '-m', MODULE, agent, str(state)])} 2>/dev/null || true"


def program_and_state(command: str) -> tuple[Path, Path]:
    words = next(words for words in commands_run(command) if MODULE in words)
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
                    if hooks and any(MODULE in words for words in commands_run(_command(text, hook))):
                        yield [root, events, event, group, hooks, hook]


def _command(text: str, hook: Node) -> str:
    return str(pyjson5.decode(text[node.start : node.end])) if (node := hook.child("command")) else ""

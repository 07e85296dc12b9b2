"""Puts our hooks into the text of an agent's settings, or takes them out."""

import json
import re
import shlex
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyjson5
from msgspec import Struct

from extractor.agents.agent import Hooks, Wanted
from extractor.agents.json_text import Node, appended, holds_only, outline, replaced, string_at, without
from extractor.hook import MODULE
from extractor.hook.shell import simple_commands

WHOLE_FILE = ""

Emptiness = dict[str, str]
"""The text of what was there, but empty, before we filled it. Its key is WHOLE_FILE, "hooks" or an event's name."""


class OurHook(Struct):
    """One hook of ours, as it stands in a settings file."""

    event: str
    matcher: str
    command: str
    position: tuple[int, int]  # Of its group in the event, and of itself in the group.
    trail: list[Node]  # The way to it: the file, "hooks", the event and, if there is one, the group and its "hooks".

    @property
    def program(self) -> Path:
        return Path(_our_words(self.command)[0])

    @property
    def state(self) -> Path:
        return Path(_our_words(self.command)[-1])

    def is_run_for(self, tool: str) -> bool:
        try:
            return self.matcher in ("", "*") or bool(re.fullmatch(self.matcher, tool))
        except re.error:
            return False


def hook_command(agent: str, state: Path) -> str:
    """Return the command that an agent is to run.

    It names no version, since Codex trusts only the very same command. Nothing in a project can stand in for our
    code (-EP), and no failure reaches the agent, not even that of a removed program.
    """
    return f"{shlex.join([sys.executable, '-EP', '-m', MODULE, agent, str(state)])} 2>/dev/null || true"


def is_usable(text: str, hooks: Hooks) -> bool:
    """Tell whether the settings are blank, or are JSON with any hooks in the usual form."""
    try:
        events = pyjson5.decode(text.lstrip("\ufeff").strip() or "{}").get("hooks", {})
        return all(isinstance(events.get(event, []), list) for event in hooks.wanted)
    except (pyjson5.Json5Exception, AttributeError):
        return False


def our_hooks(text: str) -> list[OurHook]:
    """Return our hooks in usable settings, in their order."""
    found = []
    for trail, position in _all_hooks(text) if MODULE in text else []:
        command = string_at(text, trail[-1], "command")
        if _our_words(command):
            found.append(OurHook(trail[2].key, string_at(text, trail[3], "matcher"), command, position, trail))
    return found


def _our_words(command: str) -> list[str]:
    """Return the words of the part of a command that runs our hook, if any does."""
    return next((words for _, words, _ in simple_commands(command) if MODULE in words), [])


def _all_hooks(text: str) -> Iterator[tuple[list[Node], tuple[int, int]]]:
    root = outline(text)
    events = root.child("hooks")
    if not events:
        return
    for event in events.children:
        for group_number, group in enumerate(event.children):
            members = group.child("hooks")
            if not members:
                yield [root, events, event, group], (group_number, 0)
                continue
            for number, hook in enumerate(members.children):
                yield [root, events, event, group, members, hook], (group_number, number)


def lacking(wanted: Wanted, present: list[OurHook]) -> Wanted:
    """Return the events and tools for which none of the present hooks is run."""
    missing = {}
    for event, tools in wanted.items():
        of_event = [hook for hook in present if hook.event == event]
        unseen = tuple(tool for tool in tools if not any(hook.is_run_for(tool) for hook in of_event))
        if unseen or not of_event:
            missing[event] = unseen
    return missing


def with_hooks(text: str, hooks: Hooks, command: str) -> tuple[str, Emptiness]:
    """Return the settings with all our hooks in them, and what was empty before.

    Codex knows a trusted hook by its content and its position, so there ours keep their matcher and new ones go last.
    """
    for hook in reversed(our_hooks(text)):
        node = hook.trail[-1].child("command")
        if node and hook.command != command:
            text = replaced(text, node, json.dumps(command, ensure_ascii=False))
    if not hooks.how_to_trust:
        text = _with_wider_matchers(text, hooks)
    emptiness: Emptiness = {}
    if _squeezed(text) in ("", "{}"):
        emptiness[WHOLE_FILE] = text
        text = hooks.empty_file + "\n"
    for event, tools in lacking(hooks.wanted, our_hooks(text)).items():
        text = _with_entry(text, event, _entry(hooks, tools, command), emptiness)
    return text, emptiness


def _with_wider_matchers(text: str, hooks: Hooks) -> str:
    """Add the tools that are lacking to our own matchers. VS Code ignores matchers, and would run two hooks for one."""
    present = our_hooks(text)
    missing = lacking(hooks.wanted, present)
    for hook in reversed(present):
        matcher = hook.trail[3].child("matcher")
        is_only_ours = not hooks.has_groups or len(hook.trail[-2].children) == 1
        if matcher and is_only_ours and missing.get(hook.event):
            text = replaced(text, matcher, json.dumps("|".join([hook.matcher, *missing.pop(hook.event)])))
    return text


def _entry(hooks: Hooks, tools: tuple[str, ...], command: str) -> dict[str, Any]:
    matcher = {"matcher": "|".join(tools)} if tools else {}
    hook = {"command": command, "timeout": hooks.timeout}
    if hooks.has_groups:
        return {**matcher, "hooks": [{"type": "command", **hook}]}
    return {**matcher, **hook}


def _with_entry(text: str, event: str, entry: dict[str, Any], emptiness: Emptiness) -> str:
    root = outline(text)
    events = root.child("hooks")
    if not events:
        return appended(text, root, "hooks", {event: [entry]})
    entries = events.child(event)
    parent = entries or events
    if not parent.children:
        emptiness[parent.key] = text[parent.start : parent.end]
    if entries:
        return appended(text, entries, "", entry)
    return appended(text, events, event, [entry])


def without_hooks(text: str, hooks: Hooks, emptiness: Emptiness) -> str:
    """Return the settings without our hooks, and without what was added only to hold them."""
    while our_hooks(text):
        trail = our_hooks(text)[0].trail
        if len(trail) > 4 and holds_only(text, trail[4], trail[5]):
            del trail[4:]  # A group's matcher means nothing without a hook.
        while len(trail) > 2 and holds_only(text, trail[-2], trail[-1]) and trail[-2].key not in emptiness:
            trail.pop()
        *_, parent, child = trail
        if len(trail) > 2 and holds_only(text, parent, child):
            text = replaced(text, parent, emptiness[parent.key])
        else:
            text = without(text, parent, child)
    if _squeezed(text) == _squeezed(hooks.empty_file):
        return emptiness.get(WHOLE_FILE, text)
    return text


def _squeezed(text: str) -> str:
    return "".join(text.split()).lstrip("\ufeff")

"""The hook's answer to an event. It denies a command or adds context, and never grants a permission."""

from __future__ import annotations

import json
import os

from extractor.hook import RULES_FILE, SIGNATURE, STOPS_FOLDER
from extractor.hook.commands import commands_run, matches

# Which project a working folder is in, told by paths alone, so that a worktree made a moment ago counts too.


def project_folders(cwd: str) -> set[str]:
    """The names of `cwd` and of the folders above it, as far as the top of its checkout."""
    folder = os.path.realpath(cwd)
    below = set()
    while folder != "/" and not os.path.exists(f"{folder}/.git"):
        below.add(folder)
        folder = os.path.dirname(folder)
    # A repository of dotfiles is not the project of everything below it.
    return below if below and folder == os.path.realpath(os.path.expanduser("~")) else below | names_of(folder)


def names_of(folder: str) -> set[str]:
    """A folder's real path, and for a worktree that of its main checkout or bare repository."""
    names = {os.path.realpath(folder)}
    try:
        with open(f"{folder}/.git", "rb") as file:
            own = os.path.realpath(os.path.join(folder, os.fsdecode(file.read()).removeprefix("gitdir:").strip()))
    except (OSError, ValueError):
        return names
    store, kind = os.path.split(os.path.dirname(own))
    if kind == "worktrees":
        names.add(os.path.dirname(store) if os.path.basename(store).startswith(".") else store)
    return names


TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    Json = dict[str, Any]

MOST_CONTEXT = 9000  # Characters. Claude Code cuts more than about this to a preview.
_INTRODUCTION = "Standing rules that the user has approved:"


def answer(agent: str, state: str, event: Json) -> Json | None:
    with open(os.path.join(state, RULES_FILE), "rb") as file:
        published = json.load(file)
    folders = project_folders(cwd := event.get("cwd") or os.getcwd())
    rules = [
        rule
        for rule in published
        if (not rule["agents"] or agent in rule["agents"])
        and (not rule["folders"] or not folders.isdisjoint(rule["folders"]))
    ]
    match event:
        case {"hook_event_name": "SessionStart"} if rules:
            context = _lacking(rules, agent, cwd)
            return _specific(event, additionalContext=context) if context else None
        case {"hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": {"command": str(script)}}:
            reason = _denial(rules, script, state, event)
            return _specific(event, permissionDecision="deny", permissionDecisionReason=reason) if reason else None
        case {
            "hook_event_name": "BeforeTool",
            "tool_name": "run_shell_command",
            "tool_input": {"command": str(script)},
        }:
            reason = _denial(rules, script, state, event)
            return {"decision": "deny", "reason": reason} if reason else None
    return None


def _specific(event: Json, **fields: str) -> Json:
    return {"hookSpecificOutput": {"hookEventName": event["hook_event_name"], **fields}}


def _lacking(rules: list[Json], agent: str, cwd: str) -> str:
    from pathlib import Path

    from extractor.agents import instructions

    given = instructions(agent, Path(cwd))
    context = _INTRODUCTION
    for rule in rules:
        line = f"\n- {rule['text']}"
        if f"rule:{rule['id']} " not in given and line not in f"\n{given}" and len(context + line) <= MOST_CONTEXT:
            context += line
    return "" if context == _INTRODUCTION else context


def _denial(rules: list[Json], script: str, state: str, event: Json) -> str:
    guarded = [rule for rule in rules if rule["kind"]]
    commands = commands_run(script) if guarded else []
    met = [rule for rule in guarded if matches(rule["words"], commands)]
    session = "".join(filter(str.isalnum, str(event.get("session_id") or "")))[-100:]
    if blocking := [rule for rule in met if rule["kind"] == "block"]:
        for rule in blocking:
            _count(state, rule, session, "ab")
        return _reason("This command was not run, because it breaks a rule of the user's.", blocking)
    # A reminder that could not be remembered would hold back every retry too.
    if due := [rule for rule in met if session and _count(state, rule, session, "xb")]:
        return _reason("This command was held back once. If you have kept to what follows, run it again.", due)
    return ""


def _count(state: str, rule: Json, session: str, mode: str) -> bool:
    """Whether the stop was recorded. In mode "xb", only a session's first one is."""
    try:
        os.makedirs(os.path.join(state, STOPS_FOLDER), exist_ok=True)
        with open(os.path.join(state, STOPS_FOLDER, f"{rule['id']}.{session}"), mode) as file:
            file.write(b".")
    except OSError:
        return False
    return True


def _reason(what: str, rules: list[Json]) -> str:
    return " ".join([f"{SIGNATURE}: {what}", *(f"Rule: {rule['text']}" for rule in rules)])[:MOST_CONTEXT]

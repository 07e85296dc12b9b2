"""Checks that an agent would really run our hook. `rules add`, `connect`, `doctor`, `health` and the run all ask here.

It reads a few small files, and starts a program only if the hook names another installation than this one.
"""

import json
import os
import subprocess
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from extractor.agents.agent import Hooks, Wanted, real
from extractor.agents.connect import HOOKS, hooks_in, read_settings, settings_file
from extractor.agents.hooks import OurHook, lacking
from extractor.errors import ExtractorError
from extractor.hook import MODULE, RULES_FILE
from extractor.hook.language import AFTER_EDIT, AT_FINISH, UNLESS_EDITED, GuardError, Parts, parse
from extractor.hook.rules import Rule, noted_folders, rules_in
from extractor.private_files import write_private
from extractor.store import news
from extractor.store.database import Db

CONNECTIONS_FILE = "connections.json"

FaultKind = Literal["absent", "unreadable", "gone", "other state", "off", "untrusted", "incomplete", "older"]


class HookFault(Struct, frozen=True):
    """Why an agent does not run our hook, or not for all events."""

    agent: str
    kind: FaultKind
    message: str
    fix: str

    @property
    def stops_guards(self) -> bool:
        """False for hooks that lack only events which no guard needs so far."""
        return self.kind != "older"

    def __str__(self) -> str:
        return f"{self.message} {self.fix}"


class Connection(Struct):
    """An agent that was connected. Until the user takes the hooks out, it is a fault if they are missing."""

    settings: str  # A timer may lack the variable that moves an agent's home.
    told: str = ""  # The kind of fault that was last announced.


def check_hook(
    agent: str, state: Path, guards: Iterable[Parts], folders: Iterable[Path], settings: Path | None = None
) -> HookFault | None:
    """Return what keeps an agent from applying these guards in these projects' folders, or None if nothing does."""
    hooks = HOOKS[agent]
    settings = settings or settings_file(agent)
    connect = f"Run `extractor connect {agent}`."
    try:
        text = read_settings(settings) or ""
        present = hooks_in(agent, settings, text)
    except ExtractorError as error:
        return HookFault(agent, "unreadable", f"{agent} cannot run the hook: {error.message}", error.fix)
    if not present:
        return HookFault(agent, "absent", f"{agent} is not connected: our hook is not in {settings}.", connect)
    if not hooks.takes_comments and not _is_strict_json(text):
        message = f"{agent} rejects {settings}, so it runs no hook."
        return HookFault(agent, "unreadable", message, "Take the comments and trailing commas out of that file.")
    fault = _fault_of_command(agent, state, present) or _switched_off(agent, settings, folders)
    if fault:
        return fault

    needed = _needed(hooks, guards)
    if lacking({hooks.start: (), **needed}, present):
        message = f"The hook in {agent} is not run for all the events that your rules need."
        return HookFault(agent, "incomplete", message, connect)
    if lacking(needed, _trusted(hooks, settings, present)):
        return HookFault(agent, "untrusted", f"{agent} is connected, but does not run the hook.", hooks.how_to_trust)
    if lacking(hooks.wanted, present):
        message = f"The hooks in {agent} still work, but lack events that newer guards need."
        return HookFault(agent, "older", message, f"Run `extractor connect {agent}` again.")
    return None


def _trusted(hooks: Hooks, settings: Path, present: list[OurHook]) -> list[OurHook]:
    return [hook for hook in present if hooks.is_trusted(settings, hook.event, hook.position)]


def _is_strict_json(text: str) -> bool:
    try:
        json.loads(text.lstrip("\ufeff"))
    except ValueError:
        return False
    return True


def _fault_of_command(agent: str, state: Path, present: list[OurHook]) -> HookFault | None:
    connect = f"Run `extractor connect {agent}`."
    for program in {hook.program for hook in present}:
        if not _has_our_hook(program):
            message = f"The hook in {agent} needs lesson-extractor in {program}, and it is gone."
            return HookFault(agent, "gone", message, connect)
    for hook in present:
        if real(hook.state) != real(state):
            message = f"The hook in {agent} takes its rules from {hook.state}, not {state}."
            return HookFault(agent, "other state", message, connect)
    return None


def _has_our_hook(program: Path) -> bool:
    if program.parent == Path(sys.executable).parent:
        return os.access(program, os.X_OK)
    try:
        subprocess.run([program, "-EP", "-c", f"import {MODULE}"], capture_output=True, timeout=30, check=True)
    except (OSError, subprocess.SubprocessError):
        return False
    return True


def _switched_off(agent: str, settings: Path, folders: Iterable[Path]) -> HookFault | None:
    for folder in [None, *folders]:
        fix = HOOKS[agent].how_to_switch_on(settings, folder)
        if fix:
            where = f" in {folder}" if folder else ""
            return HookFault(agent, "off", f"{agent} is connected, but its hooks are switched off{where}.", fix)
    return None


def _needed(hooks: Hooks, guards: Iterable[Parts]) -> Wanted:
    flags = {flag for parts in guards for flag in parts}
    needed = {hooks.before_tool: hooks.shells[:1]}
    if AFTER_EDIT in flags or UNLESS_EDITED in flags:
        needed[hooks.before_tool] += hooks.editors
    if AT_FINISH in flags:
        needed[hooks.finish] = ()
    return needed


def check_in_force(agent: str, state: Path, settings: Path | None = None) -> HookFault | None:
    """Check an agent's hook against all the guards that hold for it now."""
    rules = _rules_by_folder(agent, state)
    guards = []
    for text in {rule.guard for found in rules.values() for rule in found if rule.guard}:
        with suppress(GuardError):
            guards.append(parse(text))
    folders = [Path(folder) for folder, found in rules.items() if any(rule.guard for rule in found)]
    return check_hook(agent, state, guards, folders, settings)


def _rules_by_folder(agent: str, state: Path) -> dict[str, list[Rule]]:
    folders = {"/", *noted_folders(str(state))}
    with suppress(OSError, ValueError, TypeError, KeyError):
        folders.update(name for row in json.loads((state / RULES_FILE).read_bytes()) for name in row["folders"])
    return {folder: rules_in(folder, agent, str(state)) for folder in sorted(folders) if os.path.isdir(folder)}


class HooksNow(Struct):
    """Which agents would run the hook as a session starts, so that it can give them a rule."""

    working: list[str] = []
    fixes: dict[str, str] = {}  # For each other agent that has hooks: connect it, trust the hook, or switch it on.


def hooks_now(state: Path) -> HooksNow:
    """Check the hook of each agent that can have one."""
    found = HooksNow()
    for agent in HOOKS:
        fault = check_hook(agent, state, [], [])
        if fault and fault.stops_guards:
            found.fixes[agent] = fault.fix
        else:
            found.working.append(agent)
    return found


def faults_of_connected(state: Path) -> list[HookFault]:
    """Check each agent that is connected, or was."""
    faults = []
    for agent, connection in connections(state).items():
        fault = check_in_force(agent, state, Path(connection.settings))
        if fault and fault.kind == "absent":
            fault = replace(fault, fix=f"{fault.fix} If that was meant, run `extractor connect --remove {agent}`.")
        # An agent asks for trust at its next start. That is soon enough while it has no rule.
        if fault and (fault.kind != "untrusted" or any(_rules_by_folder(agent, state).values())):
            faults.append(fault)
    return faults


def announce_hook_faults(db: Db, state: Path) -> None:
    """Add each fault of a connected agent to the news, once for as long as it lasts."""
    known = connections(state)
    if not known:
        return
    faults = {fault.agent: fault for fault in faults_of_connected(state)}
    for agent, connection in known.items():
        fault = faults.get(agent)
        if fault and fault.kind != connection.told:
            with db:
                news.add(db, news.News("hook", str(fault)))
        connection.told = fault.kind if fault else ""
    _save(state, known)


def connections(state: Path) -> dict[str, Connection]:
    """Return the agents that were connected to this state folder, and any whose settings name it now."""
    known = _load(state)
    for agent in HOOKS.keys() - known.keys():
        path = settings_file(agent)
        with suppress(ExtractorError):
            if any(real(hook.state) == real(state) for hook in hooks_in(agent, path, read_settings(path))):
                known[agent] = Connection(str(path))
    return {agent: known[agent] for agent in HOOKS if agent in known}


def note_connected(state: Path, agent: str) -> None:
    _save(state, _load(state) | {agent: Connection(str(settings_file(agent)))})


def note_disconnected(state: Path, agent: str) -> None:
    known = _load(state)
    known.pop(agent, None)
    _save(state, known)


def _load(state: Path) -> dict[str, Connection]:
    try:
        return msgspec.json.decode((state / CONNECTIONS_FILE).read_bytes(), type=dict[str, Connection])
    except (OSError, msgspec.DecodeError):
        return {}


def _save(state: Path, known: dict[str, Connection]) -> None:
    if not known:
        (state / CONNECTIONS_FILE).unlink(missing_ok=True)
    elif known != _load(state):
        state.mkdir(mode=0o700, parents=True, exist_ok=True)
        write_private(state / CONNECTIONS_FILE, msgspec.json.encode(known))


def is_run_for_edits(agent: str) -> bool:
    """Tell whether the agent runs our hook for edits. Hooks from before there were conditions are not."""
    if agent not in HOOKS:
        return True
    hooks = HOOKS[agent]
    path = settings_file(agent)
    present = hooks_in(agent, path, read_settings(path))
    trusted = _trusted(hooks, path, present)
    return not present or not lacking({hooks.before_tool: hooks.editors}, trusted or present)

"""Whether the guards stop a command."""

import os

from extractor.hook import SIGNATURE, STOPS_FOLDER
from extractor.hook.commands import commands_run, matches, simple_commands
from extractor.hook.events import BEFORE_TOOL, Event
from extractor.hook.language import parse
from extractor.hook.rules import Rule, rules_in


def reason_to_stop(event: Event, state: str) -> str:
    if event.moment != BEFORE_TOOL:
        return ""
    commands = commands_run(event.script)
    guarded = [(rule, parse(rule.guard)) for rule in rules_in(event.folder, event.agent, state) if rule.guard]

    def met(kind: str) -> list[Rule]:
        return [
            rule
            for rule, parts in guarded
            if any(matches(simple_commands(command)[0], commands) for command in parts.get(kind, []))
        ]

    if blocking := met("block"):
        for rule in blocking:
            _count(state, rule, event.session, "ab")
        return _reason("This command was not run, because it breaks a rule of the user's.", blocking)
    if due := [rule for rule in met("remind") if event.session and _count(state, rule, event.session, "xb")]:
        return _reason("This command was held back once. If you have kept to what follows, run it again.", due)
    return ""


def _count(state: str, rule: Rule, session: str, mode: str) -> bool:
    """Whether the stop was recorded. In mode "xb", only a session's first one is."""
    try:
        os.makedirs(os.path.join(state, STOPS_FOLDER), exist_ok=True)
        with open(os.path.join(state, STOPS_FOLDER, f"{rule.id}.{session}"), mode) as file:
            file.write(b".")
    except OSError:
        return False
    return True


def _reason(what: str, rules: list[Rule]) -> str:
    return " ".join([f"{SIGNATURE}: {what}", *(f"Rule: {rule.text}" for rule in rules)])[:9000]

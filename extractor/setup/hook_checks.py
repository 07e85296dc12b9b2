"""What `doctor` says about the hooks."""

import json
from collections.abc import Iterator
from pathlib import Path

from extractor.agents.connect import HOOKS
from extractor.agents.hook_check import check_in_force, connections
from extractor.hook import RULES_FILE
from extractor.setup.checks import Check
from extractor.store.rules import Rule


def check_hooks(state: Path, active: list[Rule]) -> Iterator[Check]:
    """Check each agent that is connected, was connected, or has a rule whose guard needs it to be."""
    guarded = [rule for rule in active if rule.guard]
    if guarded and not _is_published(state):
        message = f"{state / RULES_FILE} is gone or damaged, so no guard acts but those committed in a project."
        yield Check("problem", message, "Run `extractor run-once`.")
    with_guards = {agent for rule in guarded for agent in rule.agents}
    connected = connections(state)
    for agent in HOOKS:
        fault = check_in_force(agent, state)
        if not fault:
            yield Check("ok", f"{agent} is connected.")
        elif fault.kind != "absent" or agent in connected or agent in with_guards:
            yield Check("problem" if fault.kind in ("gone", "unreadable") else "warning", fault.message, fault.fix)
    without_hooks = sorted(with_guards - set(HOOKS))
    if without_hooks:
        yield Check("ok", f"Guards do not act on {', '.join(without_hooks)}, for which there is no hook.")


def _is_published(state: Path) -> bool:
    try:
        return isinstance(json.loads((state / RULES_FILE).read_bytes()), list)
    except (OSError, ValueError):
        return False

"""What the hook tells an agent as a session starts: the rules that its instruction files lack."""

from pathlib import Path

from extractor.agents.known import instructions
from extractor.hook.rules import rules_in

MOST_CONTEXT = 9000  # Characters. Claude Code cuts more than about this to a preview.
_INTRODUCTION = "Standing rules that the user has approved:"


def context_for(folder: str, agent: str, state: str) -> str:
    """Return the text for the model, or "" if the agent loads every rule already."""
    rules = rules_in(folder, agent, state)
    if not rules:
        return ""
    given = instructions(agent, Path(folder))
    context = _INTRODUCTION
    for rule in rules:
        line = f"\n- {rule.text}"
        is_given = f"rule:{rule.id} " in given or line in f"\n{given}"
        if not is_given and len(context + line) <= MOST_CONTEXT:
            context += line
    return "" if context == _INTRODUCTION else context

"""What the hook tells an agent as a session starts: the rules that its instruction files lack."""

from extractor.hook.rules import rules_in

MOST_CONTEXT = 9000  # Characters. Claude Code cuts more than about this to a preview.
_INTRODUCTION = "Standing rules that the user has approved:"


def context_for(folder: str, agent: str, state: str) -> str:
    """Return the text for the model, or "" if the agent loads every rule already."""
    rules = [rule for rule in rules_in(folder, agent, state) if rule.is_own]
    if not rules:
        return ""
    loaded = _instructions(agent, folder)
    context = _INTRODUCTION
    for rule in rules:
        line = f"\n- {rule.text}"
        is_loaded = f"rule:{rule.id} " in loaded or line in f"\n{loaded}"
        if not is_loaded and len(context + line) <= MOST_CONTEXT:
            context += line
    return "" if context == _INTRODUCTION else context


def _instructions(agent: str, folder: str) -> str:
    """Read what the agent loads. The imports are slow, so they wait until there is a rule to look for."""
    from pathlib import Path

    from extractor.agents.known import instructions

    return instructions(agent, Path(folder))

"""What the hook says as a session starts: the rules that the model lacks, and one line on what waits for the human.

The agent waits for this, so each slow import is made only once it is known to be needed.
"""

from extractor.hook.notices import take_notice
from extractor.hook.rules import rules_in

TYPE_CHECKING = False
if TYPE_CHECKING:
    from extractor.hook.notices import Row

MOST_CONTEXT = 9000  # Characters. Claude Code cuts more than about this to a preview.
_INTRODUCTION = "Standing rules that the user has approved:"


def context_for(folder: str, agent: str, state: str, log: str = "") -> str:
    """Return the text for the model, or "" if the agent loads every rule already. `log` is the session's."""
    rules = [rule for rule in rules_in(folder, agent, state) if rule.approved_text]
    if not rules:
        return ""
    loaded = _instructions(agent, folder, log)
    context = _INTRODUCTION
    for rule in rules:
        line = f"\n- {rule.approved_text}"
        is_loaded = f"rule:{rule.id} " in loaded or line in f"\n{loaded}"
        if not is_loaded and len(context + line) <= MOST_CONTEXT:
            context += line
    return "" if context == _INTRODUCTION else context


def _instructions(agent: str, folder: str, log: str) -> str:
    """Return the text of the files that the agent loads."""
    from pathlib import Path

    from extractor.agents.known import instructions

    return instructions(agent, Path(folder), log)


def notice_for(folder: str, agent: str, log: str, state: str) -> str:
    """Return the line for the human, or "" if none is due. `log` is the path of the session's log."""
    return take_notice(folder, state, lambda notice, config: _text_to_show(agent, log, notice, config))


def _text_to_show(agent: str, log: str, notice: "Row", config: str) -> str:
    """Return a notice's line as today's config allows it, or "" if it does not, or if no person would see it."""
    from pathlib import Path

    from extractor.agents.known import agent_named
    from extractor.agents.skill import has_skill
    from extractor.settings import is_listed, load_settings
    from extractor.transcript.redaction import always_redact, redact_known

    is_watched = agent_named(agent).is_watched
    if not is_watched or not is_watched(log):
        return ""
    settings = load_settings(Path(config) if Path(config).exists() else None, {})
    is_excluded = is_listed(settings.config.exclude_projects, notice["name"], *notice["folders"])
    if is_excluded or not settings.config.announce.in_agent:
        return ""
    always_redact(settings.secrets)
    how = "say “review lessons”" if has_skill(agent) else f"run `{notice['command']}`"
    return f"Lesson extractor: {redact_known(notice['text'])} To settle it, {how}."

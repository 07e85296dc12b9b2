"""Each agent's events in one form, and our answers in each agent's own."""

from __future__ import annotations

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    Json = dict[str, Any]

START = "start"
BEFORE_TOOL = "before-tool"

_MOMENTS = {"SessionStart": START, "PreToolUse": BEFORE_TOOL, "BeforeTool": BEFORE_TOOL}


class Event:
    """What an agent tells the hook."""

    def __init__(self, agent: str, sent: Json) -> None:
        self.agent = agent
        self.name: str = sent["hook_event_name"]
        self.moment = _MOMENTS.get(self.name, "")
        self.session = "".join(filter(str.isalnum, str(sent.get("session_id") or "")))[-100:]
        self.folder: str = sent.get("cwd") or os.getcwd()
        self.source: str = sent.get("source") or ""  # Why the session starts: "startup", "resume", "compact"…
        self.script: str = sent.get("tool_input", {}).get("command", "")


def start_answer(event: Event, context: str, notice: str) -> Json:
    """Build the answer that gives the model `context`, and shows `notice` to the human alone."""
    answer: Json = {}
    if context:
        answer["hookSpecificOutput"] = {"hookEventName": event.name, "additionalContext": context}
    if notice:
        answer["systemMessage"] = notice
    return answer


def stop_answer(event: Event, reason: str) -> Json:
    """Build the answer that stops the agent. No answer of ours grants a permission."""
    if event.name == "BeforeTool":
        return {"decision": "deny", "reason": reason}
    denial = {"hookEventName": event.name, "permissionDecision": "deny", "permissionDecisionReason": reason}
    return {"hookSpecificOutput": denial}

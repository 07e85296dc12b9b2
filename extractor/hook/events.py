"""Each agent's events in one form, and our answers in each agent's own."""

import json
import os
import re

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

Json = dict[str, "Any"]

START = "start"
BEFORE_TOOL = "before tool"
AFTER_TOOL = "after tool"
TOOL_FAILED = "tool failed"
FINISH = "finish"

_MOMENTS = {
    "sessionstart": START,
    "pretooluse": BEFORE_TOOL,
    "beforetool": BEFORE_TOOL,
    "posttooluse": AFTER_TOOL,
    "aftertool": AFTER_TOOL,
    "posttoolusefailure": TOOL_FAILED,
    "stop": FINISH,
    "afteragent": FINISH,
}

_VS_CODE_SHELLS = {"run_in_terminal", "send_to_terminal"}
_VS_CODE_EDITORS = {
    "create_file",
    "replace_string_in_file",
    "multi_replace_string_in_file",
    "insert_edit_into_file",
    "edit_notebook_file",
    "editFiles",
}
_SHELLS = {"Bash", "Monitor", "PowerShell", "Shell", "run_shell_command", *_VS_CODE_SHELLS}
_EDITORS = {
    "Edit",
    "MultiEdit",
    "Write",
    "NotebookEdit",
    "StrReplace",
    "Delete",
    "apply_patch",
    "write_file",
    "replace",
}
_EDITORS |= _VS_CODE_EDITORS

_FOLDER_FIELDS = ("cwd", "dir_path", "directory", "workdir", "working_directory")
_PATH_FIELDS = ("file_path", "filePath", "path", "notebook_path")
_PATCHED_FILE = r"(?m)^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)"
# Gemini CLI and Copilot CLI give a command's exit code only among the last lines of its output.
_FAILED_EXIT = r"(?:^|\n)Exit Code: [1-9]|completed with exit code [1-9]\d*>$"
_LOG_TAIL_BYTES = 1_000_000
_SHORT_LOG_TAIL_BYTES = 200_000


class Event:
    """What an agent tells the hook."""

    def __init__(self, route: str, sent: Json) -> None:
        self._sent = sent
        self.route = route  # The agent in whose settings the hook stands.
        self.agent = _sender(route, sent)
        self.name: str = sent.get("hook_event_name") or sent["hookEventName"]
        self.moment = _MOMENTS.get(self.name.lower(), "")
        if self.moment == AFTER_TOOL and _has_failed(sent):
            self.moment = TOOL_FAILED
        # Sub-agents share their parent's session. Only Copilot CLI gives them an id of their own.
        parent = sent.get("parent_agent_id") if self.agent == "copilot" else None
        session = parent or sent.get("session_id") or sent.get("conversation_id") or sent.get("sessionId") or ""
        self.session = "".join(filter(str.isalnum, str(session)))[-100:]
        self.folder: str = sent.get("cwd") or next(iter(sent.get("workspace_roots") or []), "") or os.getcwd()
        self.source: str = sent.get("source") or ""  # Why a session starts: "startup", "resume", "compact"…
        self.log: str = sent.get("transcript_path") or ""
        self._tool = sent.get("tool_name")
        given = sent.get("tool_input") or {}
        self._input: Json = given if isinstance(given, dict) else {"input": given}

    @property
    def concerns_us(self) -> bool:
        """Whether there can be anything to do. VS Code calls the hook for every tool."""
        if self.moment in (BEFORE_TOOL, TOOL_FAILED):
            return self._tool in _SHELLS or self.is_edit
        if self.moment == AFTER_TOOL:
            # An id keeps a later failure from being laid to this call. Without one, its success has to be noted.
            return self.is_edit or (self._tool in _SHELLS and not self._sent.get("tool_use_id"))
        return self.moment in (START, FINISH)

    @property
    def is_edit(self) -> bool:
        return self._tool in _EDITORS

    @property
    def script(self) -> str:
        """The command that a shell tool is given."""
        command = self._input.get("command")
        return command if self._tool in _SHELLS and isinstance(command, str) else ""

    @property
    def script_folder(self) -> str:
        named = (self._input.get(field) for field in _FOLDER_FIELDS)
        return os.path.normpath(os.path.join(self.folder, next(filter(None, named), "")))

    @property
    def edited_files(self) -> list[str]:
        """The absolute paths of the files that an edit tool is given."""
        if not self.is_edit:
            return []
        paths = list(self._input.get("files", []))
        for edit in [self._input, *self._input.get("replacements", [])]:
            paths += [edit[field] for field in _PATH_FIELDS if edit.get(field)]
        if not paths:
            paths = re.findall(_PATCHED_FILE, self._input.get("command") or self._input.get("input") or "")
        return [os.path.realpath(os.path.join(self.folder, path.strip())) for path in paths]

    @property
    def call(self) -> str:
        """What tells this tool call from others. Where an agent gives no id, its command or files have to do."""
        return str(self._sent.get("tool_use_id") or self.script or self.edited_files)

    @property
    def may_come_twice(self) -> bool:
        """Whether the agent runs the hooks in Claude Code's settings beside its own."""
        return self.agent in ("cursor", "copilot")

    @property
    def identity(self) -> str:
        """What the two deliveries of one event have in common."""
        return f"{self.moment} {self.source} {self.call}"

    @property
    def is_in_fresh_session(self) -> bool:
        """Whether nothing shows that the session has a past."""
        if self.moment == START:
            return self.source not in ("resume", "compact", "fork")
        return not self._log_tail(1)

    @property
    def can_be_held_back(self) -> bool:
        """Whether the main agent is finishing by itself, and not just after a hook has sent it back to work."""
        is_again = self._sent.get("stop_hook_active") or self._sent.get("loop_count")
        is_cut_short = self._sent.get("status") in ("aborted", "error")
        return not (is_again or is_cut_short or self._sent.get("agent_id"))

    def final_reply(self) -> str:
        """Return the words with which the agent finishes. Copilot and Cursor have them only in their log."""
        for field in ("last_assistant_message", "prompt_response"):
            if field in self._sent:
                return str(self._sent[field] or "")
        for line in reversed(self._log_tail().splitlines()):
            if b'"assistant' in line:
                match json.loads(line):
                    case {"type": "assistant.message", "data": {"content": str(text)}}:
                        return text
                    case {"role": "assistant", "message": {"content": list(blocks)}}:
                        return "\n".join(block.get("text", "") for block in blocks)
        return ""

    def calls_failed_lately(self) -> list[str]:
        """Return the ids of the calls that failed or were refused, by the end of the agent's log.

        Codex tells a hook of no exit code, and neither it nor Claude Code tells of a call that was refused.
        """
        if self.agent == "claude-code":
            pieces = self._log_tail(_SHORT_LOG_TAIL_BYTES).split(b'"is_error":true,"tool_use_id":"')[1:]
        elif self.agent == "codex":
            lines = self._log_tail().split(b"\n")
            failed = [line for line in lines if b'"status":"failed"' in line or b'"status":"declined"' in line]
            pieces = [line.partition(b'"item":{')[2].partition(b'"id":"')[2] for line in failed]
        else:
            return []
        return [piece.partition(b'"')[0].decode() for piece in pieces if piece]

    def _log_tail(self, size: int = _LOG_TAIL_BYTES) -> bytes:
        try:
            with open(self.log, "rb") as log:
                log.seek(max(0, log.seek(0, os.SEEK_END) - size))
                return log.read(size)
        except OSError:
            return b""


def _sender(route: str, sent: Json) -> str:
    """Tell which agent sent an event. Cursor and VS Code also run the hooks in Claude Code's settings."""
    if route != "claude-code":
        return route
    if "cursor_version" in sent or "workspace_roots" in sent:
        return "cursor"
    is_in_claude_codes_form = "timestamp" not in sent or "/projects/" in (sent.get("transcript_path") or "")
    if sent.get("tool_name") in _VS_CODE_SHELLS | _VS_CODE_EDITORS or not is_in_claude_codes_form:
        return "copilot"
    return route


def _has_failed(sent: Json) -> bool:
    result = sent.get("tool_response") or sent.get("tool_result")
    if not isinstance(result, dict):
        return False
    output = str(result.get("llmContent") or result.get("text_result_for_llm") or "")
    return bool(result.get("error") or re.search(_FAILED_EXIT, output[-120:]))


def start_answer(event: Event, context: str, notice: str) -> Json:
    """Build the answer that gives the model `context`, and shows `notice` to the human alone."""
    if event.agent == "cursor":  # It has no way to speak to the human here.
        return {"additional_context": context} if context else {}
    answer: Json = {}
    if context:
        answer["hookSpecificOutput"] = {"hookEventName": event.name, "additionalContext": context}
    if context and event.agent == "copilot":  # The CLI reads only this form, and VS Code only the other.
        answer["additionalContext"] = context
    if notice:
        answer["systemMessage"] = notice
    return answer


def stop_answer(event: Event, reason: str) -> Json:
    """Build the answer that denies a command, or sends the agent back to work. None grants a permission."""
    if event.agent == "gemini":
        return {"decision": "deny", "reason": reason}
    if event.moment == FINISH:
        return _finish_answer(event, reason)
    if event.agent == "cursor":
        return {"permission": "deny", "user_message": reason, "agent_message": reason}
    denial = {"hookEventName": event.name, "permissionDecision": "deny", "permissionDecisionReason": reason}
    return {"hookSpecificOutput": denial}


def _finish_answer(event: Event, reason: str) -> Json:
    if event.agent == "cursor":
        return {"followup_message": reason}
    block = {"decision": "block", "reason": reason}
    if event.agent == "copilot":
        return block | {"hookSpecificOutput": {"hookEventName": event.name, **block}}
    return block

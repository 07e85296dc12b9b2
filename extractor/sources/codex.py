"""Codex CLI: one JSONL rollout for each thread, in any of its three generations."""

import re
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from msgspec import Raw, Struct, field
from msgspec.json import Decoder

from extractor.homes import home_of
from extractor.sources.appended import read_appended
from extractor.sources.authors import IMPORTED, SCHEDULE, SCRIPT, SUBAGENT, finish_reason
from extractor.sources.decoding import CONTENT, NULL, Json, decode, decode_or, dig, has_media, seconds, string, text_of
from extractor.sources.formats import FileFormat, Sample
from extractor.sources.questions import is_asking
from extractor.sources.reader import Reader, State
from extractor.sources.templates import Template, templates_in
from extractor.sources.tools import Arguments, ToolInput, command_of
from extractor.transcript.repositories import remote_name
from extractor.transcript.turns import digest

_TYPES = {"session_meta", "turn_context", "event_msg", "response_item", "compacted", "world_state"}
_BOOKKEEPING = {
    *("turn_context", "compacted", "world_state", "token_count", "task_started", "task_complete", "context_compacted"),
    *("reasoning", "Reasoning", "agent_reasoning", "Plan", "error", "web_search_call", "tool_search_call"),
    *("tool_search_output", "ghost_snapshot", "thread_name_updated", "thread_rolled_back", "thread_settings_applied"),
    *("token_usage_record", "additional_tools", "HookPrompt"),
}
_CALLS = {"function_call", "custom_tool_call", "local_shell_call"}
_TOOL_ITEMS = {"CommandExecution": "exec_command", "FileChange": "apply_patch", "McpToolCall": "mcp"}
_INJECTED = ("# AGENTS.md instructions", "## Code review guidelines:", "<skill>", "<user_action>")
_UNATTENDED = ("<heartbeat>", "Automation: ")
_PROGRAMS = ("codex_exec", "codex_sdk_ts", "Claude Code")
_REPLAY_SECONDS = 30
_REMEMBERED_CALLS = 32
_REQUEST = "## My request for Codex:"
_EXIT_CODE = rb'(?:Process exited with code |Exit code: |exit_code\\?": ?)(-?\d+)'
_REFUSAL = rb'"(?:[\w ]{0,30}(rejected|aborted) by user|(?:\w+ ){1,2}failed\b|failed to )'
_ADDED_TAG = r"skill|image|permissions|(?!realtime_delegation|pasted_content)[a-z]+_\w+"
_ADDED_BLOCK = rf"\s*(?:# AGENTS\.md instructions|</?(?:{_ADDED_TAG})\b)"
# In code mode, the model's one tool runs JavaScript that calls the others.
_LITERAL = r"""(?:"(?>(?:[^"\\\n]|\\.)*)"|'(?>(?:[^'\\\n]|\\.)*)'|`(?>(?:[^`\\]|\\.)*)`)"""
_COMMAND_OR_LITERAL = rf"""(?s)(["']?\b(?:cmd|command)["']?\s*:\s*)?({_LITERAL})|//[^\n]*"""
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "\n": ""}


class Payload(Struct, gc=False):
    """The fields of every kind of payload and item. Anything that can be long stays undecoded."""

    type: str = ""
    id: Any = None
    role: Any = None
    message: Raw = NULL
    content: Raw = NULL
    item: "Payload | None" = None
    turn_id: Any = None
    reason: Any = None
    labels: Any = field(default=None, name="internal_chat_message_metadata_passthrough")
    # Tools.
    name: Any = None
    tool: Any = None
    call_id: Any = None
    arguments: ToolInput = None
    input: ToolInput = None
    action: ToolInput = None
    command: Any = None
    changes: dict[str, Raw] | list[Raw] | None = None
    status: Any = None
    exit_code: Any = None
    output: Raw = NULL
    aggregated_output: Raw = NULL
    # The session.
    cwd: Any = None
    git: Any = None
    source: Any = None
    thread_source: Any = None
    originator: Any = None
    forked_from_id: Any = None
    history_base: Any = None
    subagent_history_start_ordinal: Any = None


class Line(Struct, gc=False):
    type: str = ""
    timestamp: Any = None
    payload: Payload | None = None
    ordinal: Any = None
    record_type: Any = None
    id: Any = None


_LINE = Decoder(Line)
_BARE = Decoder(Payload)


class CodexState(State, omit_defaults=True):
    lineage: str = ""  # The thread that this one was first forked from, or itself.
    own_from: int = 0  # The lines before this ordinal repeat another thread's.
    prompts: int = 0
    turn_id: str = ""
    used_turn_id: str = ""
    evented: tuple[str, ...] = ()  # The roles whose messages have been seen as events.
    unmatched: str = ""  # A digest of the last message that was taken from a response item.
    last_failed: str = ""
    scripted: tuple[str, ...] = ()  # Digests of calls that were read from a script, and are still to come as items.


class Codex(Reader):
    agent = "codex"
    state_type = CodexState
    state: CodexState
    stock_prompts = ("Generate a file named AGENTS.md that serves as a contributor guide",)

    def templates(self) -> Iterable[Template]:
        return templates_in(home_of("codex") / "prompts")

    def read(self, data: Json) -> None:
        line = decode(_LINE, data)
        payload = line.payload or decode(_BARE, data)  # The first generation had no wrapper.
        if isinstance(line.ordinal, int) and line.ordinal < self.state.own_from:
            return
        self.state.turn_id = string(payload.turn_id) or self.state.turn_id
        self.at(line.timestamp)
        if self.state.lineage != self.state.id:
            self._restore_time()
        if payload.cwd and line.type == "turn_context":
            self.state.folder = self.state.folder or string(payload.cwd)
        if payload.item and payload.type == "item_completed":
            payload = payload.item
        kind = payload.type or line.type
        if kind == "session_meta" or (line.id and not kind):
            self._meta(payload)
        elif kind in _BOOKKEEPING or line.record_type or kind.endswith(("_begin", "_end")):
            return
        else:
            read_payload = self._event if line.type == "event_msg" else self._response_item
            if read_payload(payload):
                self.recognised += 1
            else:
                self.unknown += 1

    def _restore_time(self) -> None:
        """Date a replayed turn by its id, since a fork stamps what it replays with the time of forking."""
        state = self.state
        forked = _time_in(state.id)
        began = _time_in(state.turn_id)
        if abs(state.time - forked) < _REPLAY_SECONDS and 0 < began < forked:
            state.time = began

    def _meta(self, meta: Payload) -> None:
        """Read a header. The first describes this thread, and a fork then replays those of its ancestors."""
        state = self.state
        if not state.id:
            state.id = string(meta.id)
            state.folder = string(meta.cwd)
            state.remote = remote_name(string(dig(meta.git, "repository_url")))
            state.branch = string(dig(meta.git, "branch"))
            if isinstance(meta.subagent_history_start_ordinal, int):
                state.own_from = meta.subagent_history_start_ordinal
            # In the desktop app, the human can take over a thread that another one started.
            delegated = meta.thread_source == "subagent" and meta.source != "vscode"
            if delegated or dig(meta.source, "subagent"):
                self.leave_session_out(SUBAGENT)
            elif meta.source == "exec" or meta.originator in _PROGRAMS:
                self.leave_session_out(SCRIPT)
        if not state.prompts and (not state.lineage or meta.id != state.id):
            # A file that only refers to its history starts counting prompts afresh.
            own = f"{meta.id}/{digest(meta.history_base)}" if meta.history_base else ""
            state.lineage = own or string(meta.forked_from_id) or string(meta.id)

    def _event(self, event: Payload) -> bool:
        """Read an event, and return whether its kind is known."""
        if event.type in ("user_message", "UserMessage"):
            text = text_of(event.message) or text_of(event.content)
            if text or bytes(event.message) == b'""' or has_media(event.content):
                self._message_event("user", text)
            else:
                self.missed()
        elif event.type in ("agent_message", "AgentMessage"):
            self._message_event("assistant", text_of(event.message) or text_of(event.content))
        elif event.type in _TOOL_ITEMS:
            self._tool_item(event)
        elif event.type != "turn_aborted":
            return False
        elif event.reason == "interrupted":
            self.stopped("interrupted")
        return True

    def _response_item(self, item: Payload) -> bool:
        """Read what was sent to the model or came from it, and return whether its kind is known."""
        if item.type == "custom_tool_call" and item.name == "exec" and isinstance(item.input, str):
            self._script(item.input, string(item.call_id))
        elif item.type in _CALLS:
            self.call(string(item.name) or "shell", item.arguments or item.input or item.action, string(item.call_id))
        elif item.type.endswith("_call_output"):
            self._output(string(item.call_id), item.output)
        elif item.type != "message":
            return False
        elif item.role not in ("user", "assistant"):
            return item.role in ("developer", "system")
        else:
            self._message_item(item)
        return True

    def _message_item(self, item: Payload) -> None:
        """Read a message as the model saw it, unless this log also has its role's messages as events."""
        if item.role == "user" and finish_reason(text_of(item.content)):
            self.follow_up(text_of(item.content))
        elif item.role not in self.state.evented:
            text = _typed_blocks(item) if item.role == "user" else text_of(item.content)
            if text and self._message(item.role, text):
                self.state.unmatched = digest(item.role, text.strip()[:60])
            elif item.role == "user" and not text_of(item.content) and not has_media(item.content):
                self.missed()
        elif item.role == "user" and self._awaits_prompt() and _typed_blocks(item):
            self.missed()  # Unless its event is still to come.

    def _awaits_prompt(self) -> bool:
        return self.state.turn_id != self.state.used_turn_id and not self.state.muted

    def _message_event(self, role: str, text: str) -> None:
        """Read a message's event. Messages are stored twice, and events hold less injected text, so they win."""
        state = self.state
        if role not in state.evented:
            state.evented += (role,)
            if state.unmatched == digest(role, text.strip()[:60]):
                return
        self._message(role, text)

    def _message(self, role: str, text: str) -> bool:
        """Add a message's turn, and return whether it gave one."""
        if role == "assistant":
            self.reply(text)
            return True
        self.state.pending_prompt = "heard"  # Even if it is then left out.
        if self.state.turn_id.startswith("external-import-turn"):
            self.leave_out(IMPORTED)
            return False
        if text.startswith(_UNATTENDED):
            self.leave_out(SCHEDULE)
            return False
        words = text.rpartition(_REQUEST)[2].strip()
        if words.startswith(_INJECTED):
            return False
        return self._prompt(words)

    def _prompt(self, words: str) -> bool:
        """Add a prompt, known by its place in the lineage and by its turn, since a fork replays it under a new time."""
        state = self.state
        key = digest(state.lineage, state.prompts, words) if state.lineage else ""
        opens_turn = state.lineage and state.turn_id != state.used_turn_id
        scope = "" if _time_in(state.turn_id) else state.lineage  # Only such an id is sure to be unique.
        alias = digest(scope, "turn", state.turn_id, words) if opens_turn else ""
        if not self.human(words, acted=not words, key=key, alias=alias):
            return False
        state.prompts += 1
        state.used_turn_id = state.turn_id
        return True

    def _script(self, script: str, call_id: str) -> None:
        """Read a script's calls from its text, since one that is denied never becomes an item."""
        for tool, arguments in list(_calls_in(script)) or [("exec", Arguments())]:
            call = digest(tool, command_of(tool, arguments))
            self.remember_call(call_id, tool)
            self.call(tool, arguments, call)
            self.state.scripted = (*self.state.scripted[-_REMEMBERED_CALLS:], call)

    def _tool_item(self, item: Payload) -> None:
        """Read a finished call. The call itself may have been read already, from its request or from a script."""
        item_id = call_id = string(item.id)
        tool = string(item.tool) or _TOOL_ITEMS[item.type]
        if item_id not in self.state.calls:
            files = list(item.changes) if isinstance(item.changes, dict) else None
            arguments = item.arguments or Arguments(path=files, command=item.command)
            scripted = list(self.state.scripted)
            call = digest(tool, command_of(tool, arguments))
            if call in scripted:
                scripted.remove(call)
                self.state.scripted = tuple(scripted)
                call_id = call
            else:
                self.call(tool, arguments, item_id)
        if item.status == "declined" and self._is_first_report(item_id):
            self.stopped("rejected", tool, call_id)
        elif (item.status == "failed" or item.exit_code) and self._is_first_report(item_id):
            self.failure(tool, text_of(item.aggregated_output), call_id)

    def _output(self, call_id: str, output: Raw) -> None:
        """Read a call's output. It has no error flag, but says at its start or its end how the call went."""
        tool = self.state.calls.get(call_id, "")
        if is_asking(tool):
            self.answered(text_of(output), key=call_id)
        view = memoryview(output)
        start = bytes(view[:400])
        is_wrapped = start.startswith(b'"{\\"output\\"')
        code = re.search(_EXIT_CODE, view[-100:] if is_wrapped else start.partition(b"Output:")[0])
        if code and code[1] == b"0":
            return
        error = "" if code else _script_error(output)
        if error:
            # The calls of a script that never became items are the ones that did not run.
            self.failure(tool, error, next(iter(self.state.scripted[-1:]), call_id))
            return
        refusal = re.match(_REFUSAL, start)
        if not (code or refusal) or not self._is_first_report(call_id):
            return
        if refusal and refusal[1]:
            self.stopped("rejected" if refusal[1] == b"rejected" else "interrupted", tool, call_id)
            return
        text = text_of(output)
        if is_wrapped:
            text = text_of(decode_or(_BARE, text, Payload()).output)
        self.failure(tool, text.partition("\nOutput:\n")[2] or text, call_id)

    def _is_first_report(self, call_id: str) -> bool:
        """Tell whether this failure is new, since a call's end can be stored both as an item and as an output."""
        repeated = bool(call_id) and call_id == self.state.last_failed
        self.state.last_failed = call_id
        return not repeated


def _time_in(uuid: str) -> float:
    """Return when a version 7 UUID was made, or 0 for any other id."""
    match = re.match(r"([0-9a-f]{8})-([0-9a-f]{4})-7", uuid)
    return seconds(int(match[1] + match[2], 16)) if match else 0.0


def _script_error(output: Raw) -> str:
    """Return why a script failed, or why a hook denied a call."""
    if not re.search(rb'"(?:Script failed|Command blocked by)', memoryview(output)[:60]):
        return ""
    return text_of(output).rpartition("Script error:")[2].strip()


def _typed_blocks(item: Payload) -> str:
    """Return the text of a user's response item, without the blocks that Codex added."""
    content = decode(CONTENT, item.content)
    texts = [text_of(block) for block in (content if isinstance(content, list) else [content])]
    kinds = dig(item.labels, "content_item_kinds")
    if isinstance(kinds, list) and len(kinds) == len(texts):
        texts = [text for text, kind in zip(texts, kinds, strict=True) if kind in ("user.text", "unknown")]
    return "\n".join(text for text in texts if text and not re.match(_ADDED_BLOCK, text))


def _calls_in(script: str) -> Iterator[tuple[str, Arguments]]:
    """Yield the commands and patches that `script` spells out. Those that it works out as it runs are not seen."""
    uses_shell = "tools.exec_command" in script or "tools.shell" in script
    for is_command, literal in re.findall(_COMMAND_OR_LITERAL, script):
        if is_command and uses_shell and not (literal[0] == "`" and re.search(r"(?<!\\)\$\{", literal)):
            yield "exec_command", Arguments(cmd=_unquoted(literal))
        elif literal[1:].lstrip().startswith("*** Begin Patch"):
            yield "apply_patch", Arguments(patch=_unquoted(literal))


def _unquoted(literal: str) -> str:
    """Return the text of a JavaScript string literal."""

    def unescaped(escape: re.Match[str]) -> str:
        return chr(int(escape[1], 16)) if escape[1] else _ESCAPES.get(escape[2], escape[2])

    text = re.sub(r"(?s)\\(?:u([0-9a-fA-F]{4})|(.))", unescaped, literal[1:-1])
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")  # An emoji is escaped as two halves.


def _places() -> list[Path]:
    return [home_of("codex") / "sessions", home_of("codex") / "archived_sessions"]


def _claims(sample: Sample) -> bool:
    fields = sample.fields
    bare = {"id", "timestamp", "instructions"} <= fields or (sample.type == "message" and {"role", "content"} <= fields)
    return bare or (sample.type in _TYPES and "payload" in fields)


FORMATS = [
    FileFormat(
        Codex.agent, _places, _claims, partial(read_appended, Codex), usual_path=r"/rollout-\d[^/]+\.jsonl(?:\.zst)?$"
    )
]

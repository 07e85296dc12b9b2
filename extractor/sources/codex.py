"""Codex CLI: one JSONL rollout for each thread, in any of its three generations."""

import re
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any

from msgspec import Raw, Struct, field
from msgspec.json import Decoder

from extractor.sources.appended import read_appended
from extractor.sources.decoding import CONTENT, NULL, Json, decode, decode_or, dig, has_media, seconds, string, text_of
from extractor.sources.formats import FileFormat, Sample, env_path
from extractor.sources.reader import Reader, State
from extractor.sources.tools import Arguments, ToolInput, command_of, is_asking
from extractor.sources.typed import IMPORTED, SCHEDULE, SCRIPT, SUBAGENT
from extractor.transcript.projects import remote_name
from extractor.transcript.turns import digest

# The lines of a Codex rollout.

_ADDED_BLOCK = r"\s*(?:# AGENTS\.md instructions|</?(?:skill|image|permissions|[a-z]+_\w+)\b)"
_WITHOUT_TURN = (
    rb'\{"timestamp":"[^"]{0,40}",(?:"ordinal":\d{1,9},)?"type":"(?:compacted"|(?:event_msg|response_item)","payload":'
    rb'\{"type":"(?:reasoning"|\w{1,30}_end"|\w{1,20}_call_output","call_id":"[^"]{0,80}","output":"'
    rb"(?:Chunk ID: \w{1,20}\\nWall time: [\d.]{1,20} seconds\\n)?(?:Process exited with code|Exit code:) 0\\n))"
)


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


LINE = Decoder(Line)
BARE = Decoder(Payload)


@cache
def without_turn() -> Callable[[bytes], object]:
    """Matches the start of a line that holds no turn: bookkeeping, or the output of a command that succeeded."""
    return re.compile(_WITHOUT_TURN).match


def time_in(uuid: str) -> float:
    """When a version 7 UUID was made; 0 for any other id."""
    match = re.match(r"([0-9a-f]{8})-([0-9a-f]{4})-7", uuid)
    return seconds(int(match[1] + match[2], 16)) if match else 0.0


def script_error(output: Raw) -> str:
    """Why a script failed, or why a hook denied a call."""
    if not re.search(rb'"(?:Script failed|Command blocked by)', memoryview(output)[:60]):
        return ""
    return text_of(output).rpartition("Script error:")[2].strip()


def typed_blocks(item: Payload) -> str:
    """The text of a user's response item, without the blocks that Codex added."""
    content = decode(CONTENT, item.content)
    texts = [text_of(block) for block in (content if isinstance(content, list) else [content])]
    kinds = dig(item.labels, "content_item_kinds")
    if isinstance(kinds, list) and len(kinds) == len(texts):
        texts = [text for text, kind in zip(texts, kinds, strict=True) if kind in ("user.text", "unknown")]
    return "\n".join(text for text in texts if text and not re.match(_ADDED_BLOCK, text))


# Codex's code mode, where the model's one tool runs JavaScript that calls the others.

_LITERAL = r"""(?:"(?>(?:[^"\\\n]|\\.)*)"|'(?>(?:[^'\\\n]|\\.)*)'|`(?>(?:[^`\\]|\\.)*)`)"""
_COMMAND_OR_LITERAL = rf"""(?s)(["']?\b(?:cmd|command)["']?\s*:\s*)?({_LITERAL})|//[^\n]*"""
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "\n": ""}


def calls_in(script: str) -> Iterator[tuple[str, Arguments]]:
    """The commands and patches that `script` spells out. Those that it works out as it runs cannot be known here."""
    uses_shell = "tools.exec_command" in script or "tools.shell" in script
    for is_command, literal in re.findall(_COMMAND_OR_LITERAL, script):
        if is_command and uses_shell and not (literal[0] == "`" and re.search(r"(?<!\\)\$\{", literal)):
            yield "exec_command", Arguments(cmd=_text(literal))
        elif literal[1:].lstrip().startswith("*** Begin Patch"):
            yield "apply_patch", Arguments(patch=_text(literal))


def _text(literal: str) -> str:
    def unescaped(escape: re.Match[str]) -> str:
        return chr(int(escape[1], 16)) if escape[1] else _ESCAPES.get(escape[2], escape[2])

    text = re.sub(r"(?s)\\(?:u([0-9a-fA-F]{4})|(.))", unescaped, literal[1:-1])
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")  # An emoji is escaped as two halves.


_TYPES = {"session_meta", "turn_context", "event_msg", "response_item", "compacted", "world_state"}
_BOOKKEEPING = {
    *("turn_context", "compacted", "world_state", "token_count", "task_started", "task_complete", "context_compacted"),
    *("reasoning", "Reasoning", "agent_reasoning", "Plan", "error", "web_search_call", "tool_search_call"),
    *("tool_search_output", "ghost_snapshot", "thread_name_updated", "thread_rolled_back", "thread_settings_applied"),
    *("token_usage_record", "additional_tools"),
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

    def is_output(self, data: bytes) -> bool:
        return bool(without_turn()(data))

    def read(self, data: Json) -> None:
        line = decode(LINE, data)
        payload = line.payload or decode(BARE, data)  # The first generation had no wrapper.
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
        elif self._event(payload) if line.type == "event_msg" else self._response_item(payload):
            self.recognised += 1
        else:
            self.unknown += 1

    def _restore_time(self) -> None:
        """A fork stamps what it replays with the time of forking. The turn's id tells when it really began."""
        state = self.state
        forked = time_in(state.id)
        if abs(state.time - forked) < _REPLAY_SECONDS and 0 < (began := time_in(state.turn_id)) < forked:
            state.time = began

    def _meta(self, meta: Payload) -> None:
        """The first one describes this thread. A fork then replays those of its ancestors."""
        state = self.state
        if not state.id:
            state.id, state.folder = string(meta.id), string(meta.cwd)
            state.remote = remote_name(string(dig(meta.git, "repository_url")))
            state.branch = string(dig(meta.git, "branch"))
            # In the desktop app, the human can take over a thread that another one started.
            delegated = meta.thread_source == "subagent" and meta.source != "vscode"
            state.own_from = start if isinstance(start := meta.subagent_history_start_ordinal, int) else 0
            if delegated or dig(meta.source, "subagent"):
                self.leave_session_out(SUBAGENT)
            elif meta.source == "exec" or meta.originator in _PROGRAMS:
                self.leave_session_out(SCRIPT)
        if not state.prompts and (not state.lineage or meta.id != state.id):
            # A file that only refers to its history starts counting prompts afresh.
            own = f"{meta.id}/{digest(meta.history_base)}" if meta.history_base else ""
            state.lineage = own or string(meta.forked_from_id) or string(meta.id)

    def _event(self, event: Payload) -> bool:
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
        elif item.role not in self.state.evented:
            text = typed_blocks(item) if item.role == "user" else text_of(item.content)
            if text and self._message(item.role, text):
                self.state.unmatched = digest(item.role, text.strip()[:60])
            elif item.role == "user" and not text_of(item.content) and not has_media(item.content):
                self.missed()
        elif item.role == "user" and self._awaits_prompt() and typed_blocks(item):
            self.missed()  # Unless its event is still to come.
        return True

    def _awaits_prompt(self) -> bool:
        return self.state.turn_id != self.state.used_turn_id and not self.state.muted

    def _message_event(self, role: str, text: str) -> None:
        """Messages are stored twice. Events hold less injected text, so once there are any, only they are read."""
        state = self.state
        if role not in state.evented:
            state.evented += (role,)
            if state.unmatched == digest(role, text.strip()[:60]):
                return
        self._message(role, text)

    def _message(self, role: str, text: str) -> bool:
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
        """A fork replays prompts under new times, so they are known by their place in the lineage and their turn."""
        state = self.state
        key = digest(state.lineage, state.prompts, words) if state.lineage else ""
        opens_turn = state.lineage and state.turn_id != state.used_turn_id
        scope = "" if time_in(state.turn_id) else state.lineage  # Only such an id is sure to be unique.
        alias = digest(scope, "turn", state.turn_id, words) if opens_turn else ""
        if not self.human(words, acted=not words, key=key, alias=alias):
            return False
        state.prompts += 1
        state.used_turn_id = state.turn_id
        return True

    def _script(self, script: str, call_id: str) -> None:
        """A script's calls are read from its text, since one that is denied never becomes an item."""
        for tool, arguments in list(calls_in(script)) or [("exec", Arguments())]:
            self.call(tool, arguments, call_id)
            self.state.scripted = (*self.state.scripted[-_REMEMBERED_CALLS:], digest(tool, command_of(tool, arguments)))

    def _tool_item(self, item: Payload) -> None:
        call_id, tool = string(item.id), string(item.tool) or _TOOL_ITEMS[item.type]
        if call_id not in self.state.calls:
            files = " ".join(item.changes) if isinstance(item.changes, dict) else None
            arguments = item.arguments or Arguments(path=files, command=item.command)
            if (call := digest(tool, command_of(tool, arguments))) in self.state.scripted:
                index = self.state.scripted.index(call)
                self.state.scripted = self.state.scripted[:index] + self.state.scripted[index + 1 :]
            else:
                self.call(tool, arguments, call_id)
        if item.status == "declined" and self._first_report(call_id):
            self.stopped("rejected", tool)
        elif (item.status == "failed" or item.exit_code) and self._first_report(call_id):
            self.failure(tool, text_of(item.aggregated_output))

    def _output(self, call_id: str, output: Raw) -> None:
        """An output has no error flag, but says at its start or its end how the call went."""
        tool, view = self.state.calls.get(call_id, ""), memoryview(output)
        start = bytes(view[:400])
        wrapped = start.startswith(b'"{\\"output\\"')
        code = re.search(_EXIT_CODE, view[-100:] if wrapped else start.partition(b"Output:")[0])
        if is_asking(tool):
            self.answered(text_of(output), key=call_id)
        if not code and (error := script_error(output)):
            self.failure(tool, error)
            return
        refusal = None if code and code[1] == b"0" else re.match(_REFUSAL, start)
        if not (refusal or (code and code[1] != b"0")) or not self._first_report(call_id):
            return
        if refusal and refusal[1]:
            self.stopped("rejected" if refusal[1] == b"rejected" else "interrupted", tool)
        else:
            text = text_of(output)
            text = text_of(decode_or(BARE, text, Payload()).output) if wrapped else text
            self.failure(tool, text.partition("\nOutput:\n")[2] or text)

    def _first_report(self, call_id: str) -> bool:
        """A call's end can be stored both as an item and as an output."""
        repeated = bool(call_id) and call_id == self.state.last_failed
        self.state.last_failed = call_id
        return not repeated


def _places() -> list[Path]:
    home = env_path("CODEX_HOME", Path.home() / ".codex")
    return [home / "sessions", home / "archived_sessions"]


def _claims(sample: Sample) -> bool:
    fields = sample.fields
    bare = {"id", "timestamp", "instructions"} <= fields or (sample.type == "message" and {"role", "content"} <= fields)
    return bare or (sample.type in _TYPES and "payload" in fields)


FORMAT = FileFormat(
    Codex.agent, _places, _claims, partial(read_appended, Codex), usual_path=r"/rollout-\d[^/]+\.jsonl(?:\.zst)?$"
)

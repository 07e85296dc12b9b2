"""Claude Code: one JSONL file for each session."""

import re
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from msgspec import Raw, Struct
from msgspec.json import Decoder

from extractor.sources.appended import read_appended
from extractor.sources.decoding import NULL, Json, decode, decode_or, dig, string, text_of
from extractor.sources.formats import FileFormat, Sample, env_path
from extractor.sources.reader import Reader
from extractor.sources.tools import ToolInput, guard_reason, is_asking
from extractor.sources.typed import OBSERVER, SCHEDULE, SCRIPT, is_observer
from extractor.transcript.turns import NO_BRANCH, digest

_BOOKKEEPING = {
    *("system", "progress", "summary", "attachment", "queue-operation", "file-history-snapshot", "last-prompt"),
    *("ai-title", "custom-title", "agent-name", "mode", "permission-mode", "pr-link", "bridge-session", "tag"),
    *("api-request", "api-request-blob", "api-request-route", "api-request-shape", "atis-latch", "cost-state"),
}
_NOTICES = (
    "<task-notification>",
    "<local-command-",
    "<bash-",
    "[Request interrupted",
    "Stop hook feedback:",
    "Tool loaded.",
    "This session is being continued from a previous conversation",
    "Caveat: The messages below were generated",
    "Another Claude session sent a message",
    "Unknown skill:",
    "Unknown command:",
    "Unknown slash command:",
)
_ORIGINS = ("human", "user", "task-notification", "peer", "coordinator", "auto-continuation", "observer", "plugin")
_REJECTIONS = ("The user doesn't want to proceed with this tool use", "Permission for this tool use was denied")
# Commands that the program answers itself, without the agent.
_LOCAL_COMMANDS = """
add-dir agents btw bug cd chrome clear color compact config context copy cost doctor effort exit export extra-usage fast
feedback help hooks ide login logout mcp memory model output-style permissions plugin plugins quit release-notes
reload-plugins remote-control rename resume rewind sandbox skills stats status tasks terminal-setup theme usage vim
"""


class Block(Struct, gc=False):
    type: str = ""
    text: str | None = None
    id: str | None = None
    name: str | None = None
    input: ToolInput = None
    tool_use_id: str | None = None
    is_error: bool | None = None
    content: Raw = NULL


class Message(Struct, gc=False):
    content: str | list[Block | str] | None = None
    model: str | None = None


class Attachment(Struct, gc=False):
    type: str = ""
    prompt: Raw = NULL
    commandMode: Any = None
    origin: Any = None
    isMeta: Any = None
    source_uuid: Any = None


class Record(Struct, gc=False):
    type: str = ""
    message: Message | str | None = None
    attachment: Attachment | None = None
    timestamp: Any = None
    uuid: Any = None
    sessionId: Any = None
    cwd: Any = None
    gitBranch: Any = None
    forkedFrom: Any = None
    origin: Any = None
    promptSource: Any = None
    entrypoint: Any = None
    scheduledTaskId: Any = None
    userFeedback: Any = None
    toolDenialKind: Any = None
    isSidechain: Any = None
    isMeta: Any = None
    isCompactSummary: Any = None
    isVirtual: Any = None
    isVisibleInTranscriptOnly: Any = None
    textNotTyped: Any = None
    isApiErrorMessage: Any = None
    interruptedByShutdown: Any = None
    toolUseResult: Raw = NULL


_RECORD = Decoder(Record)
_ANY = Decoder()


class ClaudeCode(Reader):
    agent = "claude-code"

    def is_output(self, data: bytes) -> bool:
        # Inside a JSON string every quote is escaped, so a tool cannot print any of these.
        start = data.find(b'"message":{"role":"user","content":[{', 0, 600)
        if start < 0 or data.find(b'"type":"tool_result"', start, start + 160) < 0:
            return False
        end = data.find(b',"toolUseResult":', start)  # The output once more. Without it, -1 is as good.
        return data.find(b'"type":"text"', start, end) < 0 and data.find(b'"is_error":true', start, end) < 0

    def read(self, data: Json) -> None:
        record = decode(_RECORD, data)
        message = record.message
        if record.type in _BOOKKEEPING and not record.attachment:
            return
        if record.type in ("user", "assistant") and isinstance(message, Message) and message.content is not None:
            content = [message.content] if isinstance(message.content, str) else message.content
            blocks = [Block("text", block) if isinstance(block, str) else block for block in content]
            is_output = len(blocks) == 1 and blocks[0].type == "tool_result" and not blocks[0].is_error
            if is_output and self.state.options is None:
                self.recognised += 1  # Most of a log's bytes, and no turn.
            elif not self._enter(record):
                return
            elif record.type == "user":
                self._user(record, blocks)
            elif not record.isApiErrorMessage and message.model != "<synthetic>":
                self._assistant(blocks)
        elif record.attachment and record.attachment.type == "queued_command":
            self._queued(record, record.attachment)
        elif record.type not in _BOOKKEEPING:
            self.unknown += 1

    def _enter(self, record: Record) -> bool:
        """Note where and when a record was made. False for a sub-agent's."""
        self.recognised += 1
        self.at(record.timestamp)
        if not (self.state.id and (self.state.folder or self.state.project)):
            self._begin(record)
        return not record.isSidechain

    def _begin(self, record: Record) -> None:
        state = self.state
        state.id, state.folder = state.id or string(record.sessionId), state.folder or string(record.cwd)
        state.branch = NO_BRANCH if record.gitBranch == "" else string(record.gitBranch)
        if f"/{FOLDER}/" in self.log.path:
            state.folder, state.branch = shared_folder(self.log.path), ""
            state.project = "" if state.folder else "claude-desktop"
        if is_observer(state.folder):
            self.leave_session_out(OBSERVER)

    def _assistant(self, blocks: list[Block]) -> None:
        for block in blocks:
            if block.type == "tool_use":
                self.call(block.name or "", block.input, block.id or "")
            elif block.type == "text" and block.text:
                self.reply(block.text)

    def _user(self, record: Record, blocks: list[Block]) -> None:
        # Text beside a tool's result was typed when approving the call.
        said = []
        for block in blocks:
            if block.type != "tool_result":
                said.append(block.text or "")
            elif block.is_error:
                self._error(record, block)
            elif is_asking(self.state.calls.get(block.tool_use_id or "", "")):
                result = decode_or(_ANY, record.toolUseResult, None)
                self.answered(result if dig(result, "answers") else text_of(block.content))
        if not said or (blocks[0].type == "tool_result" and not any(said)):
            return
        text = "\n".join(filter(None, said)).strip()
        self.state.phase = "busy"  # Whoever wrote it, the agent has something to answer.
        if reason := _why_unattended(record, text):
            self.leave_out(reason)
        elif _is_injected(record):
            if record.promptSource == "typed" and dig(record.origin, "kind") not in (None, *_ORIGINS):
                self.missed()
        elif text or any(block.type in ("image", "document") or block.text is not None for block in blocks):
            self._prompt(record, text, record.uuid)
        else:
            self.missed()

    def _queued(self, record: Record, queued: Attachment) -> None:
        """Words typed while the agent was working."""
        by_human = queued.commandMode in (None, "prompt") and not queued.isMeta and _is_human(queued.origin)
        if self._enter(record) and by_human:
            self._prompt(record, text_of(queued.prompt).strip(), queued.source_uuid or record.uuid)

    def _prompt(self, record: Record, text: str, uuid: object) -> None:
        alias = _alias(record, uuid, text)
        if text.startswith("[Request interrupted by user"):
            if not record.interruptedByShutdown:
                self.stopped("interrupted")
            self.human(text.partition("]")[2], alias=alias)
        elif text.startswith(("<command-", "<system-reminder>")) and "<command-name>" in text:
            name, words = _tagged("command-name", text).lstrip("/"), _tagged("command-args", text)
            if name not in _LOCAL_COMMANDS.split() and (words or name != "plan"):
                self.human(words, acted=True, key=self.key(text), alias=alias)
        elif not text.startswith(_NOTICES):
            self.human(text, acted=not text, alias=alias)

    def _error(self, record: Record, result: Block) -> None:
        tool = self.state.calls.get(result.tool_use_id or "", "")
        text = text_of(result.content)
        denial = string(record.toolDenialKind)
        # A hook that asks the human on another screen is recorded as a rule, but brings back their words.
        by_rule = denial.startswith(("permission-rule", "automode")) and "the user said:" not in text
        if record.interruptedByShutdown:
            return
        if guard_reason(text):
            self.failure(tool, text)
        elif denial == "user-rejected" or (text.startswith(_REJECTIONS) and not by_rule):
            self.stopped("rejected", tool)
            said = text.partition("the user said:")[2].partition("Note: The user's next message may contain")[0]
            words = said.strip() or string(record.userFeedback)
            if not words.startswith("The user wants to clarify these questions"):
                self.human(words, alias=_alias(record, record.uuid, words))
        elif text.startswith("[Request interrupted by user"):
            self.stopped("interrupted", tool)
        else:
            self.failure(tool, text.removeprefix("<tool_use_error>").removesuffix("</tool_use_error>"))


def _is_human(origin: object) -> bool:
    return (dig(origin, "kind") or string(origin) or "human") in ("human", "user")


def _is_injected(record: Record) -> bool:
    flagged = record.isMeta or record.isCompactSummary or record.isVirtual or record.isVisibleInTranscriptOnly
    return bool(flagged or record.textNotTyped or record.promptSource == "system" or not _is_human(record.origin))


def _why_unattended(record: Record, text: str) -> str:
    if record.scheduledTaskId or text.startswith("<scheduled-task"):
        return SCHEDULE
    if dig(record.origin, "kind") == "channel":
        return "the prompt was relayed from a chat, where anyone may have sent it"
    if "<observed_from_primary_session>" in text[:1_000] and record.entrypoint != "cli":
        return OBSERVER
    # Editors and desktop apps also use the SDK, for a human. Older releases give only the entry point.
    headless = record.entrypoint in ("sdk-cli", "sdk-py") and record.promptSource in (None, "sdk")
    scripted = headless or (record.promptSource == "sdk" and record.entrypoint in (None, "cli"))
    return SCRIPT if scripted and not record.origin else ""


def _alias(record: Record, uuid: object, text: str) -> str:
    """The SDK's fork gives its last record a new time, but says which record it copied."""
    session = dig(record.forkedFrom, "sessionId") or record.sessionId
    uuid = dig(record.forkedFrom, "messageUuid") or uuid
    return digest(session, uuid, record.cwd, text) if session and uuid else ""


def _tagged(tag: str, text: str) -> str:
    return text.partition(f"<{tag}>")[2].partition(f"</{tag}>")[0].strip()


def _places() -> list[Path]:
    return [env_path("CLAUDE_CONFIG_DIR", Path.home() / ".claude") / "projects", *places()]


def _claims(sample: Sample) -> bool:
    content = {"user": "message", "assistant": "message", "attachment": "attachment"}.get(sample.type, "parentUuid")
    return bool(sample.fields & {content, "parentUuid"}) or sample.type in ("file-history-snapshot", "queue-operation")


FORMAT = FileFormat(
    ClaudeCode.agent,
    _places,
    _claims,
    partial(read_appended, ClaudeCode),
    usual_path=r"/(?:\.claude/projects/[^/]+/[^/]+|projects/-[^/]*/[0-9a-f-]{36})\.jsonl$",
)


# Claude Desktop, which runs Claude Code for each task in a sandbox with logs of its own.

FOLDER = "local-agent-mode-sessions"
# Beside a task's logs lie a second copy of its conversation, and the user's own files.
NO_LOGS = rf"/{FOLDER}/(?:skills-plugin|.*/local_[^/]+/(?:audit\.jsonl|outputs|uploads))$"


class _Task(Struct):
    userSelectedFolders: list[str] = []


def places() -> list[Path]:
    bases = [Path.home() / "Library" / "Application Support", env_path("XDG_CONFIG_HOME", Path.home() / ".config")]
    return [base / "Claude" / FOLDER for base in bases]


def shared_folder(log: str) -> str:
    """The first folder that the user gave the task. Its working folder is only the sandbox."""
    if task := re.match(r".*/local_[^/]+(?=/)", log):
        with suppress(OSError):
            about = decode_or(Decoder(_Task), Path(f"{task[0]}.json").read_bytes(), _Task())
            return next(iter(about.userSelectedFolders), "")
    return ""

"""Claude Code, also inside Claude Desktop: one JSONL file for each session."""

import re
from collections import deque
from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from msgspec import Raw, Struct
from msgspec.json import Decoder
from msgspec.structs import replace

from extractor.homes import app_folders, home_of
from extractor.sources.appended import read_appended
from extractor.sources.authors import OBSERVER, RELAYED, SCHEDULE, SCRIPT, denial_reason, is_observer
from extractor.sources.decoding import ANY, NULL, Json, decode, decode_or, dig, string, text_of
from extractor.sources.formats import FileFormat, Sample
from extractor.sources.logs import Batch, Log, LogError, on_disk, storable
from extractor.sources.questions import is_asking
from extractor.sources.reader import Reader
from extractor.sources.tools import ToolInput
from extractor.sources.typed import between_tags
from extractor.transcript.turns import NO_BRANCH, Turn, digest

_DESKTOP_FOLDER = "local-agent-mode-sessions"
_BOOKKEEPING = {
    *("system", "progress", "summary", "attachment", "queue-operation", "file-history-snapshot", "last-prompt"),
    *("ai-title", "custom-title", "agent-name", "mode", "permission-mode", "pr-link", "bridge-session", "tag"),
    *("api-request", "api-request-blob", "api-request-route", "api-request-shape", "atis-latch", "cost-state"),
    "call-started",
}
_NOTICES = (
    "<task-notification>",
    "<local-command-",
    "<bash-",
    "[Request interrupted",
    "Base directory for this skill:",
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


class ClaudeCode(Reader):
    agent = "claude-code"

    def read(self, data: Json) -> None:
        record = decode(_RECORD, data)
        message = record.message
        if record.type in _BOOKKEEPING and not record.attachment:
            return
        if record.type in ("user", "assistant") and isinstance(message, Message) and message.content is not None:
            self._message(record, message)
        elif record.attachment and record.attachment.type == "queued_command":
            self._queued(record, record.attachment)
        elif record.type not in _BOOKKEEPING:
            self.unknown += 1

    def _message(self, record: Record, message: Message) -> None:
        content = [message.content] if isinstance(message.content, str) else message.content or []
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

    def _enter(self, record: Record) -> bool:
        """Note where and when a record was made. Return False if it is a sub-agent's."""
        self.recognised += 1
        self.at(record.timestamp)
        if not (self.state.id and (self.state.folder or self.state.project)):
            self._begin(record)
        return not record.isSidechain

    def _begin(self, record: Record) -> None:
        """Take the session's id, folder and branch from its first records."""
        state = self.state
        state.id = state.id or string(record.sessionId)
        state.folder = state.folder or string(record.cwd)
        state.branch = NO_BRANCH if record.gitBranch == "" else string(record.gitBranch)
        if f"/{_DESKTOP_FOLDER}/" in self.log.path:
            state.folder = _shared_folder(self.log.path)
            state.branch = ""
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
        """Read a record that holds a prompt or tools' results. Text beside a result was typed on approving the call."""
        said = []
        for block in blocks:
            if block.type != "tool_result":
                said.append(block.text or "")
            elif block.is_error:
                self._error(record, block)
            elif is_asking(self.state.calls.get(block.tool_use_id or "", "")):
                result = decode_or(ANY, record.toolUseResult, None)
                self.answered(result if dig(result, "answers") else text_of(block.content))
        if not said or (blocks[0].type == "tool_result" and not any(said)):
            return
        text = "\n".join(filter(None, said)).strip()
        self.state.phase = "busy"  # Whoever wrote it, the agent has something to answer.
        reason = _why_unattended(record, text)
        if text.startswith("Stop hook feedback:"):
            self.follow_up(text)
        elif reason:
            self.leave_out(reason)
        elif _is_injected(record):
            if record.promptSource == "typed" and dig(record.origin, "kind") not in (None, *_ORIGINS):
                self.missed()
        elif text or any(block.type in ("image", "document") or block.text is not None for block in blocks):
            self._prompt(record, text, record.uuid)
        else:
            self.missed()

    def _queued(self, record: Record, queued: Attachment) -> None:
        """Read words that were typed while the agent was working."""
        by_human = queued.commandMode in (None, "prompt") and not queued.isMeta and _is_human(queued.origin)
        if self._enter(record) and by_human:
            self._prompt(record, text_of(queued.prompt).strip(), queued.source_uuid or record.uuid)

    def _prompt(self, record: Record, text: str, uuid: object) -> None:
        """Read the human's prompt, which may also be an interruption or a slash command."""
        alias = _alias(record, uuid, text)
        if text.startswith("[Request interrupted by user"):
            if not record.interruptedByShutdown:
                self.stopped("interrupted")
            self.human(text.partition("]")[2], alias=alias)
        elif text.startswith(("<command-", "<system-reminder>")) and "<command-name>" in text:
            name = between_tags("command-name", text).lstrip("/")
            words = between_tags("command-args", text)
            if name not in _LOCAL_COMMANDS.split() and (words or name != "plan"):
                self.human(words, acted=True, key=self.key(text), alias=alias)
        elif not text.startswith(_NOTICES):
            self.human(text, acted=not text, alias=alias)

    def _error(self, record: Record, result: Block) -> None:
        """Read a result that is marked as an error: a failure, a denial, or the human's refusal with their words."""
        call_id = result.tool_use_id or ""
        tool = self.state.calls.get(call_id, "")
        text = text_of(result.content)
        denial = string(record.toolDenialKind)
        # A hook that asks the human on another screen is recorded as a rule, but brings back their words.
        by_rule = denial.startswith(("permission-rule", "automode")) and "the user said:" not in text
        if record.interruptedByShutdown:
            return
        if denial_reason(text):
            self.failure(tool, text, call_id)
        elif denial == "user-rejected" or (text.startswith(_REJECTIONS) and not by_rule):
            self.stopped("rejected", tool, call_id)
            said = text.partition("the user said:")[2].partition("Note: The user's next message may contain")[0]
            words = said.strip() or string(record.userFeedback)
            if not words.startswith("The user wants to clarify these questions"):
                self.human(words, alias=_alias(record, record.uuid, words))
        elif text.startswith("[Request interrupted by user"):
            self.stopped("interrupted", tool, call_id)
        else:
            self.failure(tool, text.removeprefix("<tool_use_error>").removesuffix("</tool_use_error>"), call_id)


class SubAgent(ClaudeCode):
    """Reads a sub-agent's own log. Its prompts are not the human's, so they are passed over."""

    def _enter(self, record: Record) -> bool:
        self.at(record.timestamp)
        return True

    def _user(self, record: Record, blocks: list[Block]) -> None:
        for block in blocks:
            if block.type == "tool_result" and block.is_error:
                self._error(record, block)


def _calls_of_sub_agents(log: Log) -> list[Turn]:
    """Return the tool calls in the logs of a session's sub-agents, with their outcomes, oldest first."""
    turns = []
    folder = on_disk(log.path).with_suffix("") / "subagents"
    for path in sorted(folder.rglob("agent-*.jsonl")):
        with suppress(LogError):
            for batch in read_appended(SubAgent, replace(log, path=storable(str(path))), None, ()):
                turns += [turn for turn in batch.turns if turn.role == "tool"]
    return sorted(turns, key=lambda turn: turn.time)


def _read_with_sub_agents(log: Log, cursor: str | None, trusted: Collection[str]) -> Iterator[Batch]:
    """Read a session, and put each call of its sub-agents before the first turn that is later."""
    waiting = deque(_calls_of_sub_agents(log))
    seen: set[tuple[str, str]] = set()  # A forked sub-agent's log may repeat its parent's calls.
    for batch in read_appended(ClaudeCode, log, cursor, trusted):
        turns = []
        for turn in batch.turns:
            while waiting and waiting[0].time < turn.time:
                call = waiting.popleft()
                if not call.call or (call.call, call.outcome) not in seen:
                    turns.append(replace(call, line=turn.line))
            turns.append(turn)
            seen.add((turn.call, turn.outcome))
        yield replace(batch, turns=turns)


def _is_human(origin: object) -> bool:
    return (dig(origin, "kind") or string(origin) or "human") in ("human", "user")


def _is_injected(record: Record) -> bool:
    flagged = record.isMeta or record.isCompactSummary or record.isVirtual or record.isVisibleInTranscriptOnly
    return bool(flagged or record.textNotTyped or record.promptSource == "system" or not _is_human(record.origin))


def _why_unattended(record: Record, text: str) -> str:
    """Return why nobody was at the keyboard for this prompt, or "" if somebody was."""
    if record.scheduledTaskId or text.startswith("<scheduled-task"):
        return SCHEDULE
    if dig(record.origin, "kind") == "channel":
        return RELAYED
    if "<observed_from_primary_session>" in text[:1_000] and record.entrypoint != "cli":
        return OBSERVER
    # Editors and desktop apps also use the SDK, for a human. Older releases give only the entry point.
    headless = record.entrypoint in ("sdk-cli", "sdk-py") and record.promptSource in (None, "sdk")
    scripted = headless or (record.promptSource == "sdk" and record.entrypoint in (None, "cli"))
    return SCRIPT if scripted and not record.origin else ""


def _alias(record: Record, uuid: object, text: str) -> str:
    """Identify a prompt by its id. The SDK's fork gives its last record a new time, but says which it copied."""
    session = dig(record.forkedFrom, "sessionId") or record.sessionId
    uuid = dig(record.forkedFrom, "messageUuid") or uuid
    return digest(session, uuid, record.cwd, text) if session and uuid else ""


class _DesktopTask(Struct):
    userSelectedFolders: list[str] = []


def _shared_folder(log: str) -> str:
    """Return the first folder that the user gave a Claude Desktop task. Its working folder is only a sandbox."""
    task = re.match(r".*/local_[^/]+(?=/)", log)
    if task:
        with suppress(OSError):
            about = decode_or(Decoder(_DesktopTask), Path(f"{task[0]}.json").read_bytes(), _DesktopTask())
            return next(iter(about.userSelectedFolders), "")
    return ""


def _places() -> list[Path]:
    desktop = [folder / _DESKTOP_FOLDER for folder in app_folders("Claude")]
    return [home_of("claude-code") / "projects", *desktop]


def _claims(sample: Sample) -> bool:
    if "parentUuid" in sample.fields or sample.type in ("file-history-snapshot", "queue-operation"):
        return True
    if sample.type == "attachment":
        return "attachment" in sample.fields
    return sample.type in ("user", "assistant") and "message" in sample.fields


FORMATS = [
    FileFormat(
        ClaudeCode.agent,
        _places,
        _claims,
        partial(read_appended, ClaudeCode),
        read_with_sub_agents=_read_with_sub_agents,
        usual_path=r"/(?:\.claude/projects/[^/]+/[^/]+|projects/-[^/]*/[0-9a-f-]{36})\.jsonl$",
        # Beside a Desktop task's logs lie a second copy of its conversation, and the user's own files.
        skipped_path=rf"/{_DESKTOP_FOLDER}/(?:skills-plugin|.*/local_[^/]+/(?:audit\.jsonl|outputs|uploads))$",
    )
]

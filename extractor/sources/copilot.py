"""Copilot CLI: one JSONL file of events for each session or, in its first releases, one JSON file with a timeline."""

import os
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from msgspec import Raw, Struct
from msgspec.json import Decoder

from extractor.homes import home_of
from extractor.sources import vscode
from extractor.sources.appended import read_appended
from extractor.sources.authors import SCRIPT
from extractor.sources.decoding import NULL, Json, decode, decode_or, dig, string, text_of
from extractor.sources.formats import FileFormat, Sample
from extractor.sources.logs import MAX_SNAPSHOT_BYTES, Batch, Log, on_disk
from extractor.sources.questions import is_asking
from extractor.sources.reader import Reader, State
from extractor.sources.reread import feed_file, new_batches
from extractor.sources.tools import ToolInput
from extractor.sources.typed import command_words
from extractor.transcript.repositories import remote_name
from extractor.transcript.turns import digest

_CONVERSATION = ("user.message", "assistant.message", "tool.execution_start", "tool.execution_complete")
_BOOKKEEPING = ("session.", "assistant.", "tool.", "hook.", "model.", "permission.", "subagent.", "system.", "skill.")
_HEADLESS = b"You are running in non-interactive mode"
_TYPED_ANSWER = "User responded:"
_MOST_HOOK_REASONS = 8
# Older releases tell these two only in words.
_TRUSTED_FOLDER = r"Folder (.+) (?:has been added to trusted folders|is trusted)"
_EXIT_CODE = r"exit code (-?\d+)>\s*$"


class Data(Struct, gc=False):
    """The fields of every kind of event. Anything that can be long stays undecoded."""

    sessionId: Any = None
    context: Any = None
    cwd: Any = None  # A change of folder has the fields of `context` here.
    gitRoot: Any = None
    branch: Any = None
    repository: Any = None
    message: Raw = NULL
    content: Raw = NULL
    attachments: Raw = NULL
    source: Any = None
    delivery: Any = None
    agentMode: Any = None
    isAutopilotContinuation: Any = None
    output: Any = None  # Of a hook.
    toolCallId: Any = None
    parentToolCallId: Any = None
    toolName: Any = None
    toolRequests: "list[ToolRequest] | None" = None
    arguments: ToolInput = None
    success: Any = None
    shellExecution: Any = None
    result: Raw = NULL
    error: Any = None


class ToolRequest(Struct, gc=False):
    toolCallId: Any = None
    name: Any = None
    arguments: ToolInput = None


class Result(Struct, gc=False):
    content: Raw = NULL
    kind: Any = None  # Of asking for permission,
    feedback: Any = None  # with what the human typed on refusing it.


class Event(Struct, gc=False):
    type: str = ""
    timestamp: Any = None
    agentId: Any = None  # Only a sub-agent's events have one.
    data: Data | None = None


class TimelineEntry(Struct, gc=False):
    """An entry of an early release's timeline, or the whole file that holds it."""

    type: str = ""
    timestamp: Any = None
    text: str | None = None
    name: Any = None
    arguments: ToolInput = None
    sessionId: Any = None
    timeline: list[Raw] | None = None


_EVENT = Decoder(Event)
_RESULT = Decoder(Result)
_TIMELINE_ENTRY = Decoder(TimelineEntry)


class Place(Struct):
    """Where a session works."""

    folder: str
    branch: str
    remote: str


class CopilotState(State, omit_defaults=True):
    is_headless: bool = False  # The latest system prompt is that of `-p`. It is logged again only when it changes.
    hook_reasons: tuple[str, ...] = ()  # Digests of what hooks said, which is queued to come back as a prompt.
    refused_call: str = ""  # The id of the last call that the human refused.
    moved_to: Place | None = None  # The session is there from its next prompt on.


class Copilot(Reader):
    agent = "copilot"
    state_type = CopilotState
    state: CopilotState

    def read(self, data: Json) -> None:
        event = decode(_EVENT, data)
        about = event.data or Data()
        if event.type in _CONVERSATION:
            self.recognised += 1
        elif not event.type.startswith(_BOOKKEEPING) and event.type != "abort":
            self.unknown += 1
        if not _is_from_sub_agent(event):
            self.at(event.timestamp)
            self._event(event.type, about)
        else:
            self._sub_agents_event(event.type, about)

    def _sub_agents_event(self, kind: str, about: Data) -> None:
        """Pass over what a sub-agent did, since it is no part of the conversation."""

    def moves_at(self, data: Json) -> bool:
        if not self.state.moved_to:
            return False
        event = decode_or(_EVENT, data, Event())
        return event.type == "user.message" and not _is_from_sub_agent(event)

    def _event(self, kind: str, about: Data) -> None:
        match kind:
            case "session.start" | "session.resume" | "session.info":
                self._place(about)
            case "session.context_changed":
                self._note_move({name: getattr(about, name) for name in ("cwd", "gitRoot", "branch", "repository")})
            case "system.message":
                self.state.is_headless = _HEADLESS in bytes(about.content)
                self._drop_scripts_prompt()
            case "assistant.turn_start" | "session.shutdown":
                self._drop_scripts_prompt()
            case "user.message":
                self._prompt(about)
            case "assistant.message":
                self._assistant(about)
            case "tool.execution_start":
                self._call(string(about.toolName), about.arguments, string(about.toolCallId))
            case "tool.execution_complete":
                self._call_ended(about)
            case "permission.completed":
                self._permission(about)
            case "hook.end" if dig(about.output, "reason"):
                reason = digest(string(about.output["reason"]).strip())
                self.state.hook_reasons = (*self.state.hook_reasons, reason)[-_MOST_HOOK_REASONS:]
            case "abort":
                self.stopped("interrupted")

    def _place(self, about: Data) -> None:
        """Take the session's id and folder from the first event that gives them."""
        state = self.state
        state.id = state.id or string(about.sessionId)
        if state.folder:
            self._note_move(about.context)
            return
        trusted = re.match(_TRUSTED_FOLDER, text_of(about.message))
        folder = trusted[1] if trusted else string(dig(about.context, "cwd")) or self._noted_folder()
        self._go_to(_place_of(folder, about.context))

    def _note_move(self, context: object) -> None:
        """Note where the session now works, unless that is the same folder or repository as before."""
        top = string(dig(context, "gitRoot"))
        folder = string(dig(context, "cwd")) or top
        if not folder:
            return
        is_same_repository = bool(top) and Path(self.state.folder).is_relative_to(top)
        has_moved = folder != self.state.folder and not is_same_repository
        self.state.moved_to = _place_of(folder, context) if has_moved else None

    def _go_to(self, place: Place) -> None:
        self.state.folder = place.folder
        self.state.branch = place.branch
        self.state.remote = place.remote
        self.state.moved_to = None

    def _noted_folder(self) -> str:
        """Return the working folder that `workspace.yaml` gives, for releases whose events lack it."""
        with suppress(OSError):
            text = on_disk(self.log.path).with_name("workspace.yaml").read_text("utf-8-sig", errors="replace")
            cwd = re.search(r"(?m)^cwd: *(.+)", text)
            return cwd[1].strip().strip("'\"") if cwd else ""
        return ""

    def _drop_scripts_prompt(self) -> None:
        """Take back the last prompt if a script sent it. Only the system prompt tells, which is logged after it."""
        if self.state.is_headless and self.turns and self.turns[-1].role == "user":
            self.left_out[self.turns.pop().line] = SCRIPT
        if self.state.is_headless:
            self.state.muted = True

    def _prompt(self, about: Data) -> None:
        if self.state.moved_to:
            self._go_to(self.state.moved_to)
        text = text_of(about.content).strip()
        is_from_hook = self._take_hook_reason(text)
        if about.delivery == "idle":  # So nothing is queued any more.
            self.state.hook_reasons = ()
        if is_from_hook or about.isAutopilotContinuation or about.source not in (None, "", "user"):
            self.follow_up(text)
        elif not text and about.content != Raw(b'""') and about.attachments == NULL:
            self.missed()
        elif about.agentMode != "shell":
            words = command_words(text)
            self.human(text if words is None else words, acted=not text or words is not None, key=self.key(text))

    def _take_hook_reason(self, prompt: str) -> bool:
        """Tell whether a prompt is a hook's reason, and strike that off. The human's queued prompts may come first."""
        reasons = list(self.state.hook_reasons)
        if digest(prompt) not in reasons:
            return False
        reasons.remove(digest(prompt))
        self.state.hook_reasons = tuple(reasons)
        return True

    def _assistant(self, about: Data) -> None:
        self._drop_scripts_prompt()
        self.reply(text_of(about.content))
        for request in about.toolRequests or ():
            self._call(string(request.name), request.arguments, string(request.toolCallId))

    def _call(self, tool: str, arguments: ToolInput, call_id: str) -> None:
        """Add a call, which is logged both when the model asks for it and when it starts."""
        if call_id not in self.state.calls and tool != "report_intent":
            self.call(tool, arguments, call_id)

    def _call_ended(self, about: Data) -> None:
        """Read a call's end. A command that fails still counts as the tool's success."""
        call_id = string(about.toolCallId)
        tool = self.state.calls.pop(call_id, "")
        output = text_of(decode_or(_RESULT, about.result, Result()).content)
        stated_code = re.search(_EXIT_CODE, output[-40:])
        has_failed = dig(about.shellExecution, "exitCode") or (stated_code and stated_code[1] != "0")
        if call_id and call_id == self.state.refused_call:
            return
        if about.success is False:
            self.failure(tool, string(dig(about.error, "message") or about.error) or output, call_id)
        elif has_failed:
            self.failure(tool, output, call_id)
        elif is_asking(tool) and output.startswith(_TYPED_ANSWER):
            self.answered({"answers": output.removeprefix(_TYPED_ANSWER)})

    def _permission(self, about: Data) -> None:
        result = decode_or(_RESULT, about.result, Result())
        if result.kind == "denied-interactively-by-user":
            call_id = self.state.refused_call = string(about.toolCallId)
            self.stopped("rejected", self.state.calls.get(call_id, ""), call_id)
            self.human(string(result.feedback))


class CopilotWithSubAgents(Copilot):
    """Also reads the tool calls of sub-agents."""

    def _sub_agents_event(self, kind: str, about: Data) -> None:
        if kind in ("tool.execution_start", "tool.execution_complete"):
            self._event(kind, about)


def _is_from_sub_agent(event: Event) -> bool:
    return bool(event.agentId or (event.data and event.data.parentToolCallId))


def _place_of(folder: str, context: object) -> Place:
    """Return a working folder, with what an event's `context` says of its repository."""
    if not os.path.isdir(folder):  # noqa: PTH112 (it never raises)
        folder = string(dig(context, "gitRoot")) or folder  # The disk cannot lead up to it.
    return Place(folder, string(dig(context, "branch")), remote_name(string(dig(context, "repository"))))


class EarlyCopilot(Reader):
    """Reads the one JSON file of an early release. It has no folder."""

    agent = Copilot.agent
    longest_record = MAX_SNAPSHOT_BYTES

    def read(self, data: Json) -> None:
        entry = decode(_TIMELINE_ENTRY, data)
        self.at(entry.timestamp)
        if entry.timeline is not None:
            self.state.id = string(entry.sessionId)
            for inner in self.at_their_lines(entry.timeline, data):
                self.feed(inner)
            return
        self.recognised += 1
        if entry.type == "user":
            self.human(entry.text or "")
        elif entry.type == "copilot":
            self.reply(entry.text or "")
        elif entry.type == "tool_call_completed":
            self.call(string(entry.name), entry.arguments)


def _read(kind: type[Copilot], log: Log, cursor: str | None, trusted: Collection[str]) -> Iterator[Batch]:
    if not log.path.endswith(".json"):
        return read_appended(kind, log, cursor, trusted)
    reader = EarlyCopilot(log)
    feed_file(reader)
    return new_batches(reader, cursor)


def _claims(sample: Sample) -> bool:
    if sample.fields >= {"sessionId", "timeline"}:
        return True
    return "data" in sample.fields and sample.type in ("session.start", *_CONVERSATION)


FORMATS = [
    FileFormat(
        Copilot.agent,
        lambda: [home_of("copilot") / "session-state", home_of("copilot") / "history-session-state"],
        _claims,
        partial(_read, Copilot),
        read_with_sub_agents=partial(_read, CopilotWithSubAgents),
        usual_path=r"/session-state/[^/]+/events\.jsonl$",
        older_path=r"/history-session-state/[^/]+\.json$",
        # Beside a session's events lie its plans, and copies of the user's files.
        skipped_path=r"/session-state/[^/]+/(?!events\.jsonl)[^/]+$",
    ),
    vscode.FORMAT,
]

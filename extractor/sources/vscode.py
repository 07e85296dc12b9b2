"""Copilot's chat in VS Code: a JSONL log of edits to one session object or, in older releases, that object as JSON."""

import os
import re
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, TypedDict
from urllib.parse import unquote, urlsplit

from msgspec import Raw, Struct
from msgspec.json import Decoder
from msgspec.structs import replace

from extractor.homes import vscode_folders
from extractor.sources.authors import SCRIPT, denial_reason
from extractor.sources.decoding import ANY, NULL, Json, decode, dig, listed, mapping, seconds, string
from extractor.sources.formats import FileFormat, Sample
from extractor.sources.json5 import read_settings
from extractor.sources.logs import MAX_SNAPSHOT_BYTES, Batch, Log, on_disk
from extractor.sources.reader import Reader
from extractor.sources.reread import feed_file, new_batches, with_aliases
from extractor.sources.tools import Arguments
from extractor.sources.typed import command_words
from extractor.transcript.turns import Turn, digest

_PARTICIPANT = r"@(?:workspace|vscode|terminal|github|agent|copilot)(?:\s+|$)"
_CALL_PARTS = ("toolInvocationSerialized", "textEditGroup", "notebookEditGroup")

# The kinds of edit.
_START = 0
_SET = 1
_PUSH = 2
_DELETE = 3

# The states of a response.
_CANCELLED = 2
_UNFINISHED = (0, 4)

# How a call was confirmed, if the human denied or skipped it. Before version 1.104 it was a boolean.
_REFUSALS = (False, {"type": 0}, {"type": 5})


# Edits apply to dicts. Decoding to these types drops all that we do not read, such as the text of edited files.


class Part(TypedDict, total=False):
    """A piece of a response: some text, a reference in it, a tool call, a file's edits or what a hook said."""

    kind: Any
    value: Any
    content: Any
    name: Any
    inlineReference: Any
    uri: Any
    toolId: Any
    toolSpecificData: Any
    invocationMessage: Any
    pastTenseMessage: Any
    isConfirmed: Any
    subAgentInvocationId: Any
    fromSubAgent: Any
    hookType: Any
    stopReason: Any


Response = list[Part | str | None] | Part | str | None  # The first releases kept a single part.


class Request(TypedDict, total=False):
    requestId: Any
    timestamp: Any
    message: Any
    response: Response
    modelState: Any
    isCanceled: Any
    confirmation: Any  # A button was pressed.
    isSystemInitiated: Any
    hiddenFromTranscript: Any
    origin: Any  # Another session sent it.


class Record(Struct, gc=False):
    """An edit, or the whole session."""

    kind: Any = None
    k: list[str | int] | None = None  # The path that it edits.
    v: Raw = NULL
    i: int | None = None
    sessionId: Any = None
    creationDate: Any = None
    lastMessageDate: Any = None
    workingDirectory: Any = None
    requests: list[Raw] | None = None


_RECORD = Decoder(Record)
_REQUEST = Decoder(Request)
_REQUESTS: Decoder[list[Request] | None] = Decoder(list[Request] | None)
_RESPONSE: Decoder[Response] = Decoder(Response)


class VSCodeChat(Reader):
    """Replays the edits as they are fed. `add_turns` then reads the requests that they left."""

    agent = "copilot"
    longest_record = MAX_SNAPSHOT_BYTES
    needed_fields = (
        *Record.__struct_fields__,
        *Request.__annotations__,
        *Part.__annotations__,
        *("text", "type", "path", "fsPath"),
        *("command", "commandLine", "original", "userEdited", "terminalCommandState", "exitCode"),
    )

    def __init__(self, log: Log, with_sub_agents: bool) -> None:
        """`with_sub_agents` asks for their tool calls too."""
        super().__init__(log)
        self._with_sub_agents = with_sub_agents
        self.requests: list[Any] = []  # Each also has the "line" on which it was added.
        self._last_message: object = None  # Its time. Early releases kept none for each request.

    def read(self, data: Json) -> None:
        record = decode(_RECORD, data)
        if record.kind == _START:
            self._start(decode(_RECORD, record.v), data)
        elif record.requests is not None:
            self._start(record, data)
        elif record.kind not in (_SET, _PUSH, _DELETE) or not record.k:
            self.unknown += 1
        elif record.k == ["workingDirectory"]:
            self.state.folder = _path_of(decode(ANY, record.v))
        elif record.k[0] == "requests":
            try:
                self._edit(record, record.k[1:])
            except (LookupError, TypeError):
                self.damaged += 1  # The line that made its target was lost.

    def _start(self, session: Record, source: Json) -> None:
        self.state.id = string(session.sessionId)
        self.state.folder = _path_of(session.workingDirectory)
        self.at(session.creationDate)
        self._last_message = session.lastMessageDate
        self.requests = []
        for request in self.at_their_lines(session.requests or [], source):
            self.requests.append({**decode(_REQUEST, request), "line": self.line})

    def _edit(self, edit: Record, path: list[str | int]) -> None:
        """Apply an edit whose `path` starts inside the list of requests."""
        if len(path) > 1 and path[1] not in Request.__annotations__:
            return
        *way, name = ["requests", *path]
        parent: Any = vars(self)
        for step in way:
            parent = parent[step]
        value = decode(_decoder_for(path), edit.v)
        if edit.kind == _PUSH:
            kept = listed(parent.get(name) if isinstance(parent, dict) else parent[name])[: edit.i]
            parent[name] = kept + listed(value)
        else:
            parent[name] = value  # A deletion has none, and leaves null.
        if len(path) < 2:
            self.requests = [{"line": self.line, **mapping(request)} for request in listed(self.requests)]

    def add_turns(self) -> None:
        for request in self.requests:
            self.recognised += 1
            self.line = request["line"]
            is_last = request is self.requests[-1]
            self.at(_time_of(request) or (self._last_message if is_last else None))
            self._prompt(request)
            state = dig(request, "modelState", "value")
            response = request.get("response")
            self._response(listed(response) or [response], is_streaming=is_last and state in _UNFINISHED)
            if request.get("isCanceled") or state == _CANCELLED:
                self.stopped("interrupted")
            self.check_size()

    def _prompt(self, request: dict[str, Any]) -> None:
        text = dig(request, "message", "text") or request.get("message")
        if request.get("confirmation") or request.get("isSystemInitiated") or request.get("hiddenFromTranscript"):
            self.follow_up(string(text))
        elif request.get("origin"):
            self.leave_out(SCRIPT)
        elif not isinstance(text, str) and dig(text, "text") != "":
            self.missed()
        else:
            typed = string(text).strip()
            participant = re.match(_PARTICIPANT, typed)
            typed = typed[participant.end() :] if participant else typed
            words = command_words(typed)
            name = request.get("requestId") or self.session().id
            key = self.key(typed) if _time_of(request) else digest(name, typed)
            self.human(typed if words is None else words, acted=True, key=key)

    def _response(self, parts: list[Any], is_streaming: bool) -> None:
        """Read a response. Its text comes in pieces, which a tool call ends."""
        pieces: list[str] = []
        for part in parts:
            kind = dig(part, "kind")
            is_from_sub_agent = dig(part, "subAgentInvocationId") or dig(part, "fromSubAgent")
            if is_from_sub_agent and not (self._with_sub_agents and kind in _CALL_PARTS):
                continue
            if kind not in (*_CALL_PARTS, "hook"):
                pieces.append(_text_of(part))
                continue
            self._add_reply(pieces)
            pieces = []
            if kind == "toolInvocationSerialized":
                self._tool(part)
            elif kind == "hook":
                self._hook(part)
            else:
                self.call("edit", Arguments(path=_path_of(part.get("uri"))))
        if not is_streaming:
            self._add_reply(pieces)

    def _add_reply(self, pieces: list[str]) -> None:
        # A file's edits are shown inside an empty code block, whose fences are left over.
        self.reply(re.sub(r"\A\s*`{3,}\s*\n|\n`{3,}\w*\s*\Z", "", "".join(pieces)) if _has_words(pieces) else "")

    def _tool(self, part: dict[str, Any]) -> None:
        about = part.get("toolSpecificData")
        is_shell = dig(about, "kind") == "terminal" or dig(about, "commandLine")
        tool = "run_in_terminal" if is_shell else string(part.get("toolId"))
        line = dig(about, "commandLine")
        command = dig(line, "userEdited") or dig(line, "original") or dig(about, "command")
        shown = _text_of(part.get("pastTenseMessage") or part.get("invocationMessage"))
        self.call(tool, Arguments(command=command, description=shown))
        if denial_reason(shown):
            self.failure(tool, shown)
        elif part.get("isConfirmed") in _REFUSALS:
            self.stopped("rejected", tool)
        elif dig(about, "terminalCommandState", "exitCode"):
            self.failure(tool, string(dig(about, "terminalCommandOutput", "text")))

    def _hook(self, part: dict[str, Any]) -> None:
        reason = string(part.get("stopReason"))
        if reason and string(part.get("hookType")).lower() == "stop":
            self.follow_up(denial_reason(reason))
        elif reason:
            self.failure("", reason)


def _decoder_for(path: list[str | int]) -> Decoder[Any]:
    match path:
        case []:
            return _REQUESTS
        case [_]:
            return _REQUEST
        case [_, "response"] | [_, "response", _]:
            return _RESPONSE
    return ANY


def _time_of(request: dict[str, Any]) -> float:
    """Return when a request was sent, or 0. An early one has no time, and gets -1 when its chat is saved again."""
    return seconds(request.get("timestamp"))


def _has_words(pieces: list[str]) -> bool:
    return any(piece.strip("` \n") for piece in pieces)


def _text_of(part: object) -> str:
    """Return the text that a part of a response shows. Thinking and progress are not text."""
    kind = dig(part, "kind")
    if kind == "inlineReference":
        reference = dig(part, "inlineReference")
        file = _path_of(dig(reference, "uri") or reference).rpartition("/")[2]
        return f"`{string(dig(part, 'name') or dig(reference, 'name')) or file}`"
    if kind in (None, "markdownContent", "markdownVuln"):
        return string(dig(part, "value") or dig(part, "content", "value") or part)
    return ""


def _path_of(uri: object) -> str:
    """Return the path in a URI, which is a string or its parts. It may be on a remote machine."""
    with suppress(ValueError):
        path = unquote(urlsplit(uri).path) if isinstance(uri, str) else string(dig(uri, "path") or dig(uri, "fsPath"))
        return re.sub(r"^/(?=[A-Za-z]:/)", "", path)
    return ""


def _workspace_folders(storage: Path) -> list[str]:
    """Return the folders that a window had open."""
    with suppress(ValueError):
        window = read_settings(storage / "workspace.json")
        if "folder" in window:
            return [_path_of(window["folder"])]
        file = _path_of(window.get("workspace") or window.get("configuration"))
        if not file:
            return []
        return [
            _path_of(dig(folder, "uri")) or os.path.normpath(Path(file).parent / string(dig(folder, "path")))
            for folder in listed(read_settings(Path(file)).get("folders")) or [None]
        ]
    return []


def _most_used(folders: list[str], turns: list[Turn]) -> str:
    """Return the folder that the most calls name, or the first if none is named. An inner folder counts for itself."""
    if len(folders) < 2:
        return next(iter(folders), "")
    inner_first = sorted(folders, key=len, reverse=True)
    pattern = rf"(?:{'|'.join(map(re.escape, inner_first))})(?![\w.-])"
    calls: Counter[str] = Counter()
    for turn in turns:
        calls.update(set(re.findall(pattern, unquote(turn.command or turn.target))))
    return max(folders, key=lambda folder: calls[folder])


def _read(log: Log, cursor: str | None, _trusted: Collection[str], with_sub_agents: bool = False) -> Iterator[Batch]:
    reader = VSCodeChat(log, with_sub_agents)
    feed_file(reader)
    reader.add_turns()
    if not reader.state.folder:
        reader.state.folder = _most_used(_workspace_folders(on_disk(log.path).parent.parent), reader.turns)
    # A request that is tried again is stored anew, under a new time. An older chat is carried over to a JSONL file.
    as_jsonl = replace(log, path=re.sub(r"\.json$", ".jsonl", log.path))
    reader.turns = with_aliases(reader.turns, as_jsonl)
    return new_batches(reader, cursor)


def _places() -> Iterator[Path]:
    for folder in vscode_folders():
        yield folder / "workspaceStorage"
        yield folder / "globalStorage" / "emptyWindowChatSessions"


def _claims(sample: Sample) -> bool:
    if "requests" in sample.fields:
        return bool(sample.fields & {"sessionId", "responderUsername"})
    return sample.fields >= {"kind", "v"} and (b'"requests"' in sample.head or b'"sessionId"' in sample.head)


FORMAT = FileFormat(
    VSCodeChat.agent,
    _places,
    _claims,
    _read,
    read_with_sub_agents=partial(_read, with_sub_agents=True),
    usual_path=r"/(?:chatSessions|emptyWindowChatSessions)/[^/]+\.jsonl?$",
    older_path=r"/(?:chatSessions|emptyWindowChatSessions)/[^/]+\.json$",
    long_start=rb'\A\W*kind":\s*0,\s*"v":|"requests":\s*\[',
    # Every extension keeps its data there, and Copilot's has a second copy of each chat.
    skipped_path=r"/workspaceStorage/[^/]+/(?!chatSessions$)[^/]+$",
)

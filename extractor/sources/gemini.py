"""Gemini CLI: a JSONL log of changes to a list of messages or, in older releases, that list as one JSON file."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from msgspec import Raw, Struct, field
from msgspec.json import Decoder

from extractor.sources.appended import is_whole
from extractor.sources.decoding import NULL, Json, decode, decode_or, dig, has_media, string, text_of
from extractor.sources.files import open_log, records
from extractor.sources.formats import FileFormat, Sample, env_path
from extractor.sources.logs import MAX_ABRIDGED_BYTES, MAX_SNAPSHOT_BYTES, Batch, Log, on_disk
from extractor.sources.reader import Reader
from extractor.sources.reread import Message, new_batches, with_aliases, without_copies
from extractor.sources.tools import ToolInput, is_asking
from extractor.sources.typed import SUBAGENT

_NOT_TYPED = ("/", "?", "System: ", "<state_snapshot>")

Scalar = str | int | float | bool | None


class Call(Struct, gc=False):
    name: str = ""
    args: ToolInput = None
    status: Any = None
    result: Raw = NULL


class Record(Struct, gc=False):
    """A message, the session's header, or a change to either."""

    id: Scalar = None
    type: str = ""
    timestamp: Scalar = None
    content: Raw = NULL
    displayContent: Raw = NULL
    toolCalls: Raw = NULL
    sessionId: Scalar = None
    startTime: Scalar = None
    kind: Scalar = None
    messages: list[Raw] | None = None
    changes: "Record | None" = field(default=None, name="$set")
    rewind: Scalar = field(default=None, name="$rewindTo")
    patch: Raw = field(default=NULL, name="$patch")


_RECORD = Decoder(Record)
_CALLS: Decoder[list[Call] | None] = Decoder(list[Call] | None)
_ANY = Decoder()


class Gemini(Reader):
    """Collects messages by id. Those that a rewind or a compression dropped were still said, so they stay."""

    agent = "gemini"
    longest = MAX_SNAPSHOT_BYTES
    in_snapshot = False

    def __init__(self, log: Log) -> None:
        super().__init__(log)
        self.messages: dict[str, Message] = {}

    def read(self, data: Json) -> None:
        record = decode(_RECORD, data)
        if record.type and len(data) > MAX_ABRIDGED_BYTES:
            self.oversized += 1
        elif record.type:
            self._message(record)
        elif (record.sessionId or record.changes) and not isinstance(data, Raw):
            self._header(record.changes or record, data)
        elif not record.rewind and record.patch == NULL:
            self.unknown += 1

    def _header(self, header: Record, source: bytes | bytearray) -> None:
        self.at(header.startTime)
        self.state.id = self.state.id or string(header.sessionId)
        if header.kind == "subagent":
            self.leave_session_out(SUBAGENT)
        self.in_snapshot, position = bool(self.messages), 0
        for message in header.messages or ():
            # In an indented JSON file, each message has a line of its own.
            start = max(position, source.find(message, position))
            self.line += source.count(b"\n", position, start)
            position = start
            self.feed(message)
        self.in_snapshot = False

    def _message(self, record: Record) -> None:
        if record.type not in ("user", "gemini"):
            self.unknown += record.type not in ("info", "error", "warning")
            return
        self.recognised += 1
        identity = str(record.id or f"#{len(self.messages)}")
        if self.in_snapshot and identity in self.messages:
            return
        self.at(record.timestamp)
        if record.type == "user":
            self._user(record)
        else:
            calls = decode(_CALLS, record.toolCalls)
            self.reply(text_of(record.content))
            for call in calls or ():
                self._call(call)
        self.messages[identity] = Message(self.turns, self.state.time, suspect=self.in_snapshot)
        self.turns = []

    def _user(self, record: Record) -> None:
        text = text_of(record.displayContent) or text_of(record.content)
        text = text.partition("--- Content from referenced files ---")[0].strip()
        if text.startswith("User steering update:"):
            self.human(text.partition("<user_input>")[2].partition("</user_input>")[0])
        elif b'"functionResponse"' in bytes(record.content) or text == "Please continue.":
            return
        elif not text_of(record.content) and not text and not has_media(record.content):
            self.missed()
        elif not text.startswith(_NOT_TYPED) or "/" in text.split(maxsplit=1)[0][1:]:  # A path is not a command.
            self.human(text)

    def _call(self, call: Call) -> None:
        self.call(call.name, call.args)
        if call.status == "cancelled":
            self.stopped("rejected", call.name)
        elif call.status == "error":
            self.failure(call.name, _response(call, "error"))
        elif is_asking(call.name):
            self.answered(_response(call, "output"))


def _response(call: Call, name: str) -> str:
    result = decode_or(_ANY, call.result, None)
    return string(
        dig(result[0] if result and isinstance(result, list) else result, "functionResponse", "response", name)
    )


def _read(log: Log, cursor: str | None, _trusted: Collection[str]) -> Iterator[Batch]:
    reader = Gemini(log)
    with open_log(log) as file:
        for record, _, ended in records(file, log.path):
            reader.line += 1
            if ended or record is None or is_whole(record):
                reader.feed(record)
    if (chats := on_disk(log.path).parent).name == "chats":
        reader.state.folder = _project_root(chats.parent)
        # Older releases named the folder by a hash.
        reader.state.project = "" if reader.state.folder or len(chats.parent.name) == 64 else chats.parent.name
    reader.turns = with_aliases(without_copies(list(reader.messages.values())), log)
    return new_batches(reader, cursor)


def _project_root(folder: Path) -> str:
    with suppress(OSError):
        return (folder / ".project_root").read_text("utf-8-sig", errors="replace").strip()
    with suppress(OSError):
        projects = dig(decode_or(_ANY, (folder.parent.parent / "projects.json").read_bytes(), None), "projects")
        if isinstance(projects, dict):
            return next((root for root, name in projects.items() if name == folder.name), "")
    return ""


def _places() -> list[Path]:
    home = env_path("GEMINI_CLI_HOME", Path.home())
    return [home / ".gemini" / "tmp", home / ".cache" / ".gemini" / "tmp"]


def _claims(sample: Sample) -> bool:
    header = "sessionId" in sample.fields and bool(sample.fields & {"projectHash", "startTime"})
    return header or sample.type == "gemini"


FORMAT = FileFormat(Gemini.agent, _places, _claims, _read, usual_path=r"/chats/session-[^/]+\.jsonl?$")

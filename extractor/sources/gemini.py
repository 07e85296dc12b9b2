"""Gemini CLI: a JSONL log of changes to a list of messages or, in older releases, that list as one JSON file."""

import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from msgspec import Raw, Struct, field
from msgspec.json import Decoder

from extractor.homes import home_of
from extractor.sources.authors import SUBAGENT, finish_reason
from extractor.sources.decoding import (
    ANY,
    NULL,
    Json,
    decode,
    decode_or,
    dig,
    has_media,
    listed,
    mapping,
    string,
    text_of,
)
from extractor.sources.formats import FileFormat, Sample
from extractor.sources.logs import MAX_ABRIDGED_BYTES, MAX_SNAPSHOT_BYTES, Batch, Log, on_disk
from extractor.sources.questions import is_asking
from extractor.sources.reader import Reader
from extractor.sources.reread import Message, feed_file, new_batches, with_aliases, without_copies
from extractor.sources.templates import Template, project_folders, templates_in
from extractor.sources.tools import ToolInput
from extractor.sources.typed import command_words

_NOT_TYPED = ("?", "System: ", "<state_snapshot>")
_EXIT_CODE = r"\nExit Code: (-?[1-9]\d*)(?:\n(?:Signal|Background PIDs|Process Group PGID): .*)*(?:\n</\w+>)?\s*$"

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


class Gemini(Reader):
    """Collects messages by id. Those that a rewind or a compression dropped were still said, so they stay."""

    agent = "gemini"
    longest_record = MAX_SNAPSHOT_BYTES
    stock_prompts = ("You are an AI agent that brings the power of Gemini directly into the terminal.",)
    in_snapshot = False

    def __init__(self, log: Log) -> None:
        super().__init__(log)
        self.messages: dict[str, Message] = {}

    def templates(self) -> Iterator[Template]:
        for folder in [*project_folders(self.state.folder), home_of("gemini").parent]:
            yield from templates_in(folder / ".gemini" / "commands", "**/*.toml")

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
        """Read the session's header, or a change to it. Either may hold a whole list of messages."""
        self.at(header.startTime)
        self.state.id = self.state.id or string(header.sessionId)
        if header.kind == "subagent":
            self.leave_session_out(SUBAGENT)
        self.in_snapshot = bool(self.messages)
        for message in self.at_their_lines(header.messages or (), source):
            self.feed(message)
        self.in_snapshot = False

    def _message(self, record: Record) -> None:
        if record.type in ("info", "error", "warning"):
            return
        if record.type not in ("user", "gemini"):
            self.unknown += 1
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
        if finish_reason(text_of(record.content)):  # Its `displayContent` repeats what the human typed last.
            self.follow_up(text_of(record.content))
            return
        text = text_of(record.displayContent) or text_of(record.content)
        text = text.partition("--- Content from referenced files ---")[0].strip()
        words = command_words(text)
        if text.startswith("User steering update:"):
            self.human(text.partition("<user_input>")[2].partition("</user_input>")[0])
        elif b'"functionResponse"' in bytes(record.content) or text == "Please continue.":
            return
        elif not text_of(record.content) and not text and not has_media(record.content):
            self.missed()
        elif words is not None:
            # Only a command that was expanded into a prompt reached the agent.
            if not text_of(record.content).lstrip().startswith(text):
                self.human(words, acted=True, key=self.key(text))
        elif not text.startswith(_NOT_TYPED):
            self.human(text)

    def _call(self, call: Call) -> None:
        self.call(call.name, call.args)
        if call.status == "cancelled":
            self.stopped("rejected", call.name)
        elif call.status == "error":
            self.failure(call.name, _response(call, "error"))
        elif is_asking(call.name):
            self.answered(_response(call, "output"))
        elif call.name == "run_shell_command":
            # The tool counts as a success whatever its command did.
            output = _response(call, "output")
            if re.search(_EXIT_CODE, output[-300:]):
                self.failure(call.name, output.partition("Output: ")[2])


def _response(call: Call, name: str) -> str:
    """Return the field `name` of what a call answered."""
    result = decode_or(ANY, call.result, None)
    first = next(iter(listed(result)), result)
    return string(dig(first, "functionResponse", "response", name))


def _read(log: Log, cursor: str | None, _trusted: Collection[str]) -> Iterator[Batch]:
    reader = Gemini(log)
    chats = on_disk(log.path).parent
    if chats.name == "chats":
        reader.state.folder = _project_root(chats.parent)
        is_named_by_hash = len(chats.parent.name) == 64  # As older releases did.
        if not reader.state.folder and not is_named_by_hash:
            reader.state.project = chats.parent.name
    feed_file(reader)
    reader.turns = with_aliases(without_copies(list(reader.messages.values())), log)
    return new_batches(reader, cursor)


def _project_root(folder: Path) -> str:
    """Return the working folder whose chats Gemini keeps in `folder`, or "" if it has not noted it."""
    with suppress(OSError):
        return (folder / ".project_root").read_text("utf-8-sig", errors="replace").strip()
    with suppress(OSError):
        index = decode_or(ANY, (folder.parent.parent / "projects.json").read_bytes(), None)
        return next((root for root, name in mapping(dig(index, "projects")).items() if name == folder.name), "")
    return ""


def _places() -> list[Path]:
    home = home_of("gemini")
    return [home / "tmp", home.parent / ".cache" / ".gemini" / "tmp"]


def _claims(sample: Sample) -> bool:
    header = "sessionId" in sample.fields and bool(sample.fields & {"projectHash", "startTime"})
    return header or sample.type == "gemini"


FORMATS = [
    FileFormat(
        Gemini.agent,
        _places,
        _claims,
        _read,
        usual_path=r"/chats/session-[^/]+\.jsonl?$",
        older_path=r"/session-[^/]+\.json$",
    )
]

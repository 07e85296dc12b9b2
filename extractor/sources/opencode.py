"""OpenCode: one SQLite database. Version 1 stores messages and their parts; version 2, whole messages."""

import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from sqlite3 import Connection
from typing import Any

from msgspec import Raw, Struct
from msgspec.json import Decoder

from extractor.sources.databases import Records, columns, connect, select, session_log
from extractor.sources.decoding import NULL, Json, decode, decode_or, dig, seconds, string, text_of
from extractor.sources.formats import DatabaseFormat, env_path
from extractor.sources.logs import Batch, Log
from extractor.sources.reader import Reader
from extractor.sources.reread import new_batches
from extractor.sources.tools import TEXT_CHARS, ToolInput, is_asking
from extractor.sources.typed import SUBAGENT

_BOOKKEEPING = ("synthetic", "system", "skill", "shell", "compaction", "idle", "-switched")
_OF_MESSAGE = "WHERE message_id = (SELECT id FROM message WHERE rowid = ?)"
_FEEDBACK = "with the following feedback: "
# `opencode run` stores a prompt that was given as an argument in quotes. Plugins put a mode's text before a prompt.
_QUOTED = r'(?s)"((?>(?:\\"|[^"])*))"(\n.*)?'
_MODES = r"(?s)(?:\[[a-z]+-mode\]\n.*?\n---\n\s*)*"
_OTHER_PARTS = ("compaction", "subtask", "agent")
_STOCK_DENIALS = (
    "the user rejected",
    "the user declined",
    "the user dismissed",
    "permission denied",
    "permission rejected",
)


class Metadata(Struct, gc=False):
    exit: Any = None
    answers: Any = None


class ToolState(Struct, gc=False):
    status: Any = None
    input: ToolInput = None
    error: Any = None
    output: Raw = NULL
    content: Raw = NULL
    metadata: Metadata | None = None


class Part(Struct, gc=False):
    type: str = ""
    text: str | None = None
    synthetic: Any = None
    ignored: Any = None
    tool: Any = None
    name: Any = None
    state: ToolState | str | None = None


class Message(Struct, gc=False):
    role: str = ""
    time: Any = None
    text: str | None = None
    content: list[Part] | None = None
    summary: Raw = NULL
    files: Raw = NULL
    error: Any = None


_MESSAGE = Decoder(Message)
_PART = Decoder(Part)


class OpenCode(Reader):
    agent = "opencode"
    # What belongs to the message being read but is stored outside its JSON.
    role = ""
    parts: Iterator[list[Any] | None] = iter(())

    def names_the_human(self, data: bytes) -> bool:
        return super().names_the_human(f'"role":"{self.role}"'.encode() if self.role else data)

    def read(self, data: Json) -> None:
        if self.role.endswith(_BOOKKEEPING):
            return
        message = decode(_MESSAGE, data)
        role = self.role or message.role
        if role not in ("user", "assistant"):
            self.unknown += 1
            return
        self.recognised += 1
        self.at(dig(message.time, "created"))
        parts = message.content or map(self._part, self.parts)
        if role == "user":
            self._user(message, parts)
        elif bytes(message.summary) != b"true":
            self._assistant(message, parts)

    def _part(self, row: list[Any] | None) -> Part:
        self.check_size()
        if row is None:
            self.oversized += 1
            return Part()
        part = decode_or(_PART, row[0], Part())
        self.damaged += not part.type
        return part

    def _user(self, message: Message, parts: Iterable[Part]) -> None:
        typed, attached, understood = "", False, message.text is not None or bytes(message.files) != b"null"
        for part in parts:
            attached = attached or part.type == "file"
            understood = understood or part.type in _OTHER_PARTS or (part.type == "text" and part.text is not None)
            if _is_said(part) and len(typed) < TEXT_CHARS:
                typed += f"\n{part.text or ''}"
        text = message.text or typed[1:]
        if understood or attached:
            self.human(_unwrapped(text), acted=attached, key=self.key(text))
        else:
            self.missed()

    def _assistant(self, message: Message, parts: Iterable[Part]) -> None:
        for part in parts:
            if _is_said(part):
                self.reply(part.text or "")
            elif part.type == "tool" and isinstance(part.state, ToolState):
                self._tool(string(part.tool or part.name), part.state)
        if dig(message.error, "name") == "MessageAbortedError" or dig(message.error, "type") == "aborted":
            self.stopped("interrupted")

    def _tool(self, tool: str, state: ToolState) -> None:
        self.call(tool, state.input)
        error = string(dig(state.error, "message") or state.error)
        stock = error.lower().startswith(_STOCK_DENIALS)
        if dig(state.error, "type") == "permission.rejected" or error.startswith("The user rejected"):
            self.stopped("rejected", tool)
            self.human(error.partition(_FEEDBACK)[2] or ("" if stock else error))
        elif state.status == "error":
            self.failure(tool, error)
        elif state.metadata and state.metadata.exit:
            self.failure(tool, text_of(state.output) or text_of(state.content))
        elif is_asking(tool):
            answers = state.metadata and state.metadata.answers
            self.answered({"answers": answers} if answers else text_of(state.output) or text_of(state.content))


def _unwrapped(text: str) -> str:
    text = re.sub(_MODES, "", text, count=1)
    quoted = re.fullmatch(_QUOTED, text)
    return quoted[1].replace('\\"', '"') + (quoted[2] or "") if quoted else text


def _is_said(part: Part) -> bool:
    return part.type == "text" and not (part.synthetic or part.ignored)


def _message_tables(database: Connection) -> list[str]:
    """Oldest first. Late 1.x releases create `session_message` without using it."""
    tables = ["message"] if columns(database, "part") and "data" in columns(database, "message") else []
    return [*tables, "session_message"] if columns(database, "session_v2") else tables


def _sessions(database: Connection, file: Log) -> Iterator[Log]:
    logs = {}
    for table in _message_tables(database):
        updated = "time_updated" if "time_updated" in columns(database, table) else "time_created"
        tally = f"SELECT session_id, count(*), max(time_created), max({updated}), total({updated}), max(rowid)"
        messages, parts = Records(database, table, "data*"), Records(database, "part", "data*")
        for session, rows, created, newest, total, last in database.execute(f"{tally} FROM {table} GROUP BY 1"):
            # The last message, or its parts, change while it streams.
            streamed = parts.check(_OF_MESSAGE, last) if table == "message" else ""
            changed = max(seconds(created), seconds(newest))
            logs[session] = session_log(
                file, session, rows, changed, total, messages.check("WHERE rowid = ?", last), streamed
            )
    return iter(logs.values())


def _read(log: Log, cursor: str | None, _trusted: Collection[str]) -> Iterator[Batch]:
    reader = OpenCode(log)
    with connect(log.path) as database:
        count = "SELECT count(*) FROM session_message WHERE session_id = ?"
        # An upgrade copies the old tables' rows, and leaves them in place.
        current = bool(columns(database, "session_v2") and database.execute(count, (log.session,)).fetchone()[0])
        about = select(
            database, "session_v2" if current else "session", "directory parent_id", "WHERE id = ?", log.session
        )
        for folder, parent in about:
            reader.state.folder = string(folder)
            if parent:
                reader.leave_session_out(SUBAGENT)
        table, order = ("session_message", "seq") if current else ("message", "time_created, id")
        messages, parts = Records(database, table, "type time_created data*"), Records(database, "part", "data*")
        parts_of = defaultdict(list)
        in_session = "WHERE message_id IN (SELECT id FROM message WHERE session_id = ?) ORDER BY id"
        for message, key in () if current else parts.keys("message_id", in_session, log.session):
            parts_of[message].append(key)
        for message, key in messages.keys("id", f"WHERE session_id = ? ORDER BY {order}", log.session):
            role, created, data = messages.fetch(key) or (None, None, None)
            reader.line += 1
            reader.at(created)
            reader.role, reader.parts = string(role), map(parts.fetch, parts_of.pop(message, ()))
            reader.feed(data)
    return new_batches(reader, cursor)


def _places() -> list[Path]:
    folder = env_path("XDG_DATA_HOME", Path.home() / ".local" / "share") / "opencode"
    chosen = os.environ.get("OPENCODE_DB")
    return [folder / chosen] if chosen else sorted(folder.glob("opencode*.db"))


FORMAT = DatabaseFormat(
    OpenCode.agent,
    _places,
    lambda database: bool(_message_tables(database)),
    _read,
    _sessions,
    usual_path=r"/opencode(?:-[^/]+)?\.db$",
)

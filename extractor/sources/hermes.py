"""Hermes Agent: one SQLite database for each profile, with a row for each message."""

import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path
from sqlite3 import Connection
from typing import Any

from msgspec import Raw, Struct
from msgspec.json import Decoder

from extractor.sources.databases import Records, columns, connect, select, session_log
from extractor.sources.decoding import NULL, Json, decode, decode_or, has_media, string, text_of
from extractor.sources.formats import DatabaseFormat, env_path
from extractor.sources.logs import Batch, Log, LogError
from extractor.sources.openclaw_chat import is_trusted
from extractor.sources.reader import Reader
from extractor.sources.reread import Message, new_batches, times_said, with_aliases, without_copies
from extractor.sources.tools import ToolInput, is_asking
from extractor.sources.typed import STRANGER, SUBAGENT

_SUMMARIES = ("[CONTEXT COMPACTION", "[CONTEXT SUMMARY]", "[PRIOR CONTEXT")
_INJECTED = (*_SUMMARIES, "[Your active task list", "[Continuing toward your standing goal]")
_NOTES = ("[System:", "[System note:", "[SYSTEM:", "[IMPORTANT:", "[Note:", "[Replying to", "[The user sent")
_STEER, _STEER_END = "[OUT-OF-BAND USER MESSAGE", "[/OUT-OF-BAND USER MESSAGE]"
_STRUCTURED = b"\0json:"


class Row(Struct):
    role: Any
    timestamp: Any
    tool_calls: bytes
    tool_call_id: Any
    tool_name: Any
    observed: Any
    display_kind: Any
    active: Any
    compacted: Any


class Call(Struct, gc=False):
    id: Any = None
    name: Any = None
    arguments: ToolInput = None
    function: "Call | None" = None


class Result(Struct, gc=False):
    error: Any = None
    success: Any = None
    exit_code: Any = None
    output: Raw = NULL


_CALLS: Decoder[list[Call] | None] = Decoder(list[Call] | None)
_RESULT = Decoder(Result)


class Hermes(Reader):
    agent = "hermes"
    row: Row  # The one whose content is being read.
    in_chat = in_group = at_summary = False

    def names_the_human(self, data: bytes) -> bool:
        return super().names_the_human(f'"role":"{self.row.role}"'.encode())

    def read(self, data: Json) -> None:
        row, content = self.row, bytes(data)
        if row.role not in ("user", "assistant", "tool"):
            self.unknown += row.role not in ("system", "session_meta")
            return
        self.recognised += 1
        if row.role == "tool":
            self._result(content)
            return
        text = _text(content).strip()
        self.at_summary = text.startswith(_SUMMARIES)
        if row.role == "assistant":
            self.reply("" if self.at_summary or text == "[SILENT]" else text)
            for call in decode(_CALLS, row.tool_calls or b"null") or ():
                named = call.function or call
                self.call(string(named.name), named.arguments, string(call.id))
        elif row.display_kind not in (None, "steer") or row.observed or text.startswith(_INJECTED):
            return
        elif text:
            self._user(_steering(text) or text)
        elif not has_media(Raw(content)):
            self.missed()

    def _user(self, text: str) -> None:
        text, name = _without_notes(text), ""
        if self.in_chat and (sender := re.match(r"\[([^\]\n]{1,80})\] ", text)):
            text, name = _without_notes(text[sender.end() :]), sender[1]
        # Hermes does not mark its owner, so in a shared chat only those who are trusted count.
        if name and self.in_group and not is_trusted(self.trusted, name):
            self.leave_out(STRANGER)
        else:
            self.human(text, actor=name)

    def _result(self, content: bytes) -> None:
        output, steered, steering = content.partition(_STEER.encode())
        result = decode_or(_RESULT, output, Result()) if output.startswith(b"{") else Result()
        tool = string(self.row.tool_name) or self.state.calls.get(string(self.row.tool_call_id), "")
        if result.error or result.success is False or result.exit_code:
            self.failure(tool, string(result.error) or text_of(result.output))
        elif is_asking(tool) and not self.in_group:
            self.answered(_text(output))
        # Only after the end of the tool's own output: inside it, anyone could have written the marker.
        if steered and steering.rstrip().endswith(_STEER_END.encode()) and output.endswith(b"\n"):
            self._user(_steering(_text(steered + steering)))


def _text(content: bytes) -> str:
    if content.startswith(_STRUCTURED):
        return text_of(Raw(content.removeprefix(_STRUCTURED)))
    return content.decode(errors="replace")


def _steering(text: str) -> str:
    return text.partition(_STEER)[2].partition("]")[2].partition(_STEER_END)[0].strip()


def _without_notes(text: str) -> str:
    """`text` from the end of the bracketed notes that Hermes puts before it."""
    start = depth = 0
    for mark in re.finditer(r"\[|\]\s*", text):
        if depth == 0 and not (mark.start() == start and text.startswith(_NOTES, start)):
            break
        depth += 1 if mark[0] == "[" else -1
        if depth == 0:
            start = mark.end()
    return text[start:].partition("]\n\n")[2] if depth else text[start:]


def _messages(database: Connection, reader: Hermes, session: str) -> list[Message]:
    messages: list[Message] = []
    was_compacted = after_break = False
    names = "content* role timestamp tool_calls* tool_call_id tool_name observed display_kind active compacted"
    records = Records(database, "messages", names)
    for _, key in records.keys("id", "WHERE session_id = ? ORDER BY id", session):
        reader.line += 1
        if (values := records.fetch(key)) is None:
            reader.feed(None)
            continue
        reader.row = row = Row(*values[1:])
        if row.active == 0 and not row.compacted:
            continue  # It was undone.
        reader.at(row.timestamp)
        reader.at_summary = False
        reader.feed(values[0])
        # The messages that a compaction keeps are stored again, on both sides of its summary.
        after_break = after_break or reader.at_summary or (was_compacted and not row.compacted)
        was_compacted = bool(row.compacted)
        if reader.turns:
            messages.append(Message(reader.turns, reader.state.time, suspect=after_break))
            reader.turns, after_break = [], False
    return messages


def _read(log: Log, cursor: str | None, trusted: Collection[str]) -> Iterator[Batch]:
    reader = Hermes(log, trusted)
    earlier = {}
    with connect(log.path) as database:
        names = "source model_config cwd git_repo_root chat_type parent_session_id"
        about = select(database, "sessions", names, "WHERE id = ?", log.session).fetchone()
        source, config, folder, repository, chat_type, parent = map(string, about or [None] * 6)
        reader.state.folder = repository or folder
        if source in ("cron", "subagent") or '"_delegate_from"' in config:
            reader.leave_session_out(SUBAGENT)
        reader.in_chat = source not in ("", "cli")
        reader.in_group = chat_type not in ("", "dm", "direct", "private")
        if parent:
            with suppress(LogError):  # The parent is refused in its own right.
                earlier = times_said(_messages(database, Hermes(log, trusted), parent))
        messages = _messages(database, reader, log.session)
    # A branch or a continuation opens with copies. One repeated message alone may be the human's own.
    for second in messages[1:2] if earlier else ():
        second.suspect = True
    reader.turns = with_aliases(without_copies(messages, earlier), log)
    return new_batches(reader, cursor)


def _sessions(database: Connection, file: Log) -> Iterator[Log]:
    tally = "SELECT session_id, count(*), max(timestamp), max(id) FROM messages GROUP BY 1"
    records = Records(database, "messages", "id content* tool_calls* active")
    for session, rows, newest, last in database.execute(tally).fetchall():
        yield session_log(file, session, rows, newest, records.check("WHERE id = ?", last))


def _places() -> list[Path]:
    home = env_path("HERMES_HOME", Path.home() / ".hermes")
    return [home / "state.db", *sorted(home.glob("profiles/*/state.db"))]


FORMAT = DatabaseFormat(
    Hermes.agent,
    _places,
    lambda database: {"id", "session_id", "role", "content", "timestamp"} <= columns(database, "messages"),
    _read,
    _sessions,
    usual_path=r"/\.hermes/(?:profiles/[^/]+/)?state\.db$",
)

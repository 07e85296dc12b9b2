"""Hermes Agent: one SQLite database for each profile, with a row for each message."""

import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path
from sqlite3 import Connection
from typing import Any

from msgspec import Raw, Struct
from msgspec.json import Decoder

from extractor.homes import home_of
from extractor.sources.authors import STRANGER, SUBAGENT, is_trusted
from extractor.sources.databases import Records, columns, connect, select, session_log
from extractor.sources.decoding import NULL, Json, decode, decode_or, has_media, string, text_of
from extractor.sources.formats import DatabaseFormat
from extractor.sources.logs import Batch, Log, LogError
from extractor.sources.questions import is_asking
from extractor.sources.reader import Reader
from extractor.sources.reread import Message, new_batches, times_said, with_aliases, without_copies
from extractor.sources.tools import ToolInput

_SUMMARIES = ("[CONTEXT COMPACTION", "[CONTEXT SUMMARY]", "[PRIOR CONTEXT")
_INJECTED = (*_SUMMARIES, "[Your active task list", "[Continuing toward your standing goal]")
_NOTES = ("[System:", "[System note:", "[SYSTEM:", "[IMPORTANT:", "[Note:", "[Replying to", "[The user sent")
_STEER = "[OUT-OF-BAND USER MESSAGE"
_STEER_END = "[/OUT-OF-BAND USER MESSAGE]"
_SENDER = r"\[([^\]\n]{1,80})\] "
_VOICE = r"""(?s)\[The user sent a voice message\W{1,3}Here's what they said: "(.{0,20000}?)"\]"""
_SKILL = r'\[(?:IMPORTANT|SYSTEM): The (?:user has invoked the "|"[^"\n]{1,200}" skill is auto-loaded)'
_WORDS_AFTER_SKILL = "The user has provided the following instruction alongside the skill invocation: "
_WORDS_IN_BUNDLE = "\nUser instruction: "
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
    in_chat = False
    in_group = False
    user_id = ""  # Who started the session, if the chat service says.
    at_summary = False  # The last row was a compaction's summary.

    def names_the_human(self, data: bytes) -> bool:
        return super().names_the_human(f'"role":"{self.row.role}"'.encode())

    def read(self, data: Json) -> None:
        row = self.row
        content = bytes(data)
        if row.role in ("system", "session_meta"):
            return
        if row.role not in ("user", "assistant", "tool"):
            self.unknown += 1
            return
        self.recognised += 1
        if row.role == "tool":
            self._result(content)
            return
        text = _text(content).strip()
        self.at_summary = text.startswith(_SUMMARIES)
        if row.role == "assistant":
            if not self.at_summary and text != "[SILENT]":
                self.reply(text)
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
        """Read a prompt, which may have a sender's name, Hermes's notes and a skill's text before the words."""
        name = ""
        words, acted = _own_part(text)
        sender = re.match(_SENDER, words) if self.in_chat else None
        if sender:
            name = sender[1]
            words, acted = _own_part(words[sender.end() :])
        # Hermes does not mark its owner. A session that a group shares has only names, and a member's own has an id.
        known_as = name or self.user_id
        if self.in_group and known_as and not is_trusted(self.trusted, known_as):
            self.leave_out(STRANGER)
        else:
            self.human(words, acted=acted, actor=name)

    def _result(self, content: bytes) -> None:
        """Read a tool's result, after which Hermes may have put words that the human typed meanwhile."""
        output, steered, steering = content.partition(_STEER.encode())
        result = decode_or(_RESULT, output, Result()) if output.startswith(b"{") else Result()
        call_id = string(self.row.tool_call_id)
        tool = string(self.row.tool_name) or self.state.calls.get(call_id, "")
        if result.error or result.success is False or result.exit_code:
            self.failure(tool, string(result.error) or text_of(result.output), call_id)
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
    """Return the words that the human typed while the agent worked, or ""."""
    return text.partition(_STEER)[2].partition("]")[2].partition(_STEER_END)[0].strip()


def _own_part(text: str) -> tuple[str, bool]:
    """Return what the sender typed or spoke in a prompt, and whether they also loaded a skill or sent a file."""
    if "voice message" in text:
        text = re.sub(_VOICE, r"\1", text)
    words = _without_notes(text)
    notes = text[: len(text) - len(words)]
    if words.startswith("[Content of "):
        return "", True  # A file that was sent runs straight into its caption.
    if not re.search(_SKILL, notes):
        return words, False
    if "skill bundle" in notes:
        return words.partition(_WORDS_IN_BUNDLE)[2].partition("\n\n[Loaded as part of")[0], True
    if _WORDS_AFTER_SKILL not in words:
        return "", True
    return words.rpartition(_WORDS_AFTER_SKILL)[2].partition("\n\n[Runtime note:")[0], True


def _without_notes(text: str) -> str:
    """Remove the bracketed notes that Hermes puts before a prompt. They may hold brackets of their own."""
    start = depth = 0
    for mark in re.finditer(r"\[|\]\s*", text):
        if depth == 0 and not (mark.start() == start and text.startswith(_NOTES, start)):
            break
        depth += 1 if mark[0] == "[" else -1
        if depth == 0:
            start = mark.end()
    return text[start:].partition("]\n\n")[2] if depth else text[start:]


def _messages(database: Connection, reader: Hermes, session: str) -> list[Message]:
    """Feed a session's rows to `reader`, and return the turns of each."""
    messages: list[Message] = []
    was_compacted = False
    after_break = False
    names = "content* role timestamp tool_calls* tool_call_id tool_name observed display_kind active compacted"
    records = Records(database, "messages", names)
    for _, key in records.keys("id", "WHERE session_id = ? ORDER BY id", session):
        reader.line += 1
        values = records.fetch(key)
        if values is None:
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
            reader.turns = []
            after_break = False
    return messages


def _read(log: Log, cursor: str | None, trusted: Collection[str]) -> Iterator[Batch]:
    reader = Hermes(log, trusted)
    earlier = {}
    with connect(log.path) as database:
        names = "source model_config cwd git_repo_root chat_type user_id parent_session_id"
        about = select(database, "sessions", names, "WHERE id = ?", log.session).fetchone()
        source, config, folder, repository, chat_type, user_id, parent = map(string, about or [None] * 7)
        reader.state.folder = repository or folder
        if source in ("cron", "subagent") or '"_delegate_from"' in config:
            reader.leave_session_out(SUBAGENT)
        reader.in_chat = source not in ("", "cli")
        reader.in_group = chat_type not in ("", "dm", "direct", "private")
        reader.user_id = user_id
        if parent:
            with suppress(LogError):  # The parent is refused in its own right.
                earlier = times_said(_messages(database, Hermes(log, trusted), parent))
        messages = _messages(database, reader, log.session)
    # A branch or a continuation opens with copies. One repeated message alone may be the human's own.
    if earlier and len(messages) > 1:
        messages[1].suspect = True
    reader.turns = with_aliases(without_copies(messages, earlier), log)
    return new_batches(reader, cursor)


def _sessions(database: Connection, file: Log) -> Iterator[Log]:
    tally = "SELECT session_id, count(*), max(timestamp), max(id) FROM messages GROUP BY 1"
    records = Records(database, "messages", "id content* tool_calls* active")
    for session, rows, newest, last in database.execute(tally).fetchall():
        yield session_log(file, session, rows, newest, records.check("WHERE id = ?", last))


def _places() -> list[Path]:
    home = home_of("hermes")
    return [home / "state.db", *sorted(home.glob("profiles/*/state.db"))]


FORMATS = [
    DatabaseFormat(
        Hermes.agent,
        _places,
        lambda database: {"id", "session_id", "role", "content", "timestamp"} <= columns(database, "messages"),
        _read,
        _sessions,
        usual_path=r"/\.hermes/(?:profiles/[^/]+/)?state\.db$",
    )
]

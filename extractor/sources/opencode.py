"""OpenCode: one SQLite database. Version 1 stores messages and their parts; version 2, whole messages."""

import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from sqlite3 import Connection
from typing import Any

from msgspec import Raw, Struct
from msgspec.json import Decoder

from extractor.homes import env_path, home_of
from extractor.sources.authors import SUBAGENT
from extractor.sources.databases import Records, columns, connect, select, session_log
from extractor.sources.decoding import NULL, Json, decode, decode_or, dig, mapping, seconds, string, text_of
from extractor.sources.formats import DatabaseFormat
from extractor.sources.json5 import read_settings
from extractor.sources.logs import Batch, Log
from extractor.sources.questions import is_asking
from extractor.sources.reader import Reader
from extractor.sources.reread import new_batches
from extractor.sources.shortening import TEXT_CHARS
from extractor.sources.templates import Template, project_folders, template_of, templates_in
from extractor.sources.tools import ToolInput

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
    stock_prompts = (
        "Please analyze this codebase and create an AGENTS.md file",
        "Create or update `AGENTS.md` for this repository.",
        "You are a code reviewer. Your job is to review code changes",
    )
    # What belongs to the message being read but is stored outside its JSON.
    role = ""
    parts: Iterator[list[Any] | None] = iter(())

    def templates(self) -> Iterator[Template]:
        config = home_of("opencode")
        yield from _commands_in(config)
        yield from _commands_in(env_path("OPENCODE_CONFIG_DIR", config))
        for folder in [*project_folders(self.state.folder), Path.home()]:
            yield from _configured_commands(folder)
            yield from _commands_in(folder / ".opencode")
            # Each skill is a command too.
            yield from templates_in(folder / ".agents" / "skills", "*/SKILL.md")
            yield from templates_in(folder / ".claude" / "skills", "*/SKILL.md")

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
        """Decode a row of version 1's `part` table. One that cannot be read is counted, and gives an empty part."""
        self.check_size()
        if row is None:
            self.oversized += 1
            return Part()
        part = decode_or(_PART, row[0], Part())
        if not part.type:
            self.damaged += 1
        return part

    def _user(self, message: Message, parts: Iterable[Part]) -> None:
        typed = ""
        attached = False
        understood = message.text is not None or bytes(message.files) != b"null"
        for part in parts:
            if part.type == "file":
                attached = True
            if part.type in _OTHER_PARTS or (part.type == "text" and part.text is not None):
                understood = True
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
        if dig(state.error, "type") == "permission.rejected" or error.startswith("The user rejected"):
            self.stopped("rejected", tool)
            if _FEEDBACK in error:
                self.human(error.partition(_FEEDBACK)[2])
            elif not error.lower().startswith(_STOCK_DENIALS):
                self.human(error)
        elif state.status == "error":
            self.failure(tool, error)
        elif state.metadata and state.metadata.exit:
            self.failure(tool, text_of(state.output) or text_of(state.content))
        elif is_asking(tool):
            answers = state.metadata and state.metadata.answers
            self.answered({"answers": answers} if answers else text_of(state.output) or text_of(state.content))


def _commands_in(config: Path) -> Iterator[Template]:
    """Yield the commands that one of OpenCode's config folders defines."""
    yield from templates_in(config, "command*/**/*.md")
    yield from templates_in(config, "skill*/*/SKILL.md")
    yield from _configured_commands(config)


@lru_cache(maxsize=256)
def _configured_commands(folder: Path) -> tuple[Template, ...]:
    commands: list[object] = []
    for name in ("opencode.json", "opencode.jsonc"):
        with suppress(ValueError):
            commands += mapping(read_settings(folder / name).get("command")).values()
    return tuple(template_of(string(dig(command, "template"))) for command in commands)


def _unwrapped(text: str) -> str:
    """Remove a plugin's text from before a prompt, and the quotes that `opencode run` puts around it."""
    text = re.sub(_MODES, "", text, count=1)
    quoted = re.fullmatch(_QUOTED, text)
    return quoted[1].replace('\\"', '"') + (quoted[2] or "") if quoted else text


def _is_said(part: Part) -> bool:
    return part.type == "text" and not (part.synthetic or part.ignored)


def _message_tables(database: Connection) -> list[str]:
    """Return the tables that hold messages, oldest first. Late 1.x releases have an unused `session_message`."""
    tables = ["message"] if columns(database, "part") and "data" in columns(database, "message") else []
    return [*tables, "session_message"] if columns(database, "session_v2") else tables


def _sessions(database: Connection, file: Log) -> Iterator[Log]:
    logs = {}
    for table in _message_tables(database):
        updated = "time_updated" if "time_updated" in columns(database, table) else "time_created"
        tally = f"SELECT session_id, count(*), max(time_created), max({updated}), total({updated}), max(rowid)"
        messages = Records(database, table, "data*")
        parts = Records(database, "part", "data*")
        for session, rows, created, newest, total, last in database.execute(f"{tally} FROM {table} GROUP BY 1"):
            # The last message, or its parts, change while it streams.
            streamed = parts.check(_OF_MESSAGE, last) if table == "message" else ""
            changed = max(seconds(created), seconds(newest))
            last_message = messages.check("WHERE rowid = ?", last)
            logs[session] = session_log(file, session, rows, changed, total, last_message, streamed)
    return iter(logs.values())


def _read(log: Log, cursor: str | None, _trusted: Collection[str]) -> Iterator[Batch]:
    reader = OpenCode(log)
    with connect(log.path) as database:
        count = "SELECT count(*) FROM session_message WHERE session_id = ?"
        # An upgrade copies the old tables' rows, and leaves them in place.
        is_version_2 = bool(columns(database, "session_v2") and database.execute(count, (log.session,)).fetchone()[0])
        sessions = "session_v2" if is_version_2 else "session"
        for folder, parent in select(database, sessions, "directory parent_id", "WHERE id = ?", log.session):
            reader.state.folder = string(folder)
            if parent:
                reader.leave_session_out(SUBAGENT)
        _feed_messages(database, reader, is_version_2)
    return new_batches(reader, cursor)


def _feed_messages(database: Connection, reader: OpenCode, is_version_2: bool) -> None:
    session = reader.log.session
    parts = Records(database, "part", "data*")
    parts_of = defaultdict(list)
    if is_version_2:
        table, order = "session_message", "seq"
    else:
        table, order = "message", "time_created, id"
        in_session = "WHERE message_id IN (SELECT id FROM message WHERE session_id = ?) ORDER BY id"
        for message, key in parts.keys("message_id", in_session, session):
            parts_of[message].append(key)
    messages = Records(database, table, "type time_created data*")
    for message, key in messages.keys("id", f"WHERE session_id = ? ORDER BY {order}", session):
        role, created, data = messages.fetch(key) or (None, None, None)
        reader.line += 1
        reader.at(created)
        reader.role = string(role)
        reader.parts = map(parts.fetch, parts_of.pop(message, ()))
        reader.feed(data)


def _places() -> list[Path]:
    folder = env_path("XDG_DATA_HOME", Path.home() / ".local" / "share") / "opencode"
    chosen = os.environ.get("OPENCODE_DB")
    return [folder / chosen] if chosen else sorted(folder.glob("opencode*.db"))


FORMATS = [
    DatabaseFormat(
        OpenCode.agent,
        _places,
        lambda database: bool(_message_tables(database)),
        _read,
        _sessions,
        usual_path=r"/opencode(?:-[^/]+)?\.db$",
    )
]

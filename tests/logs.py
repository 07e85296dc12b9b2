"""Builders that write one invented conversation in each agent's format.

A conversation is a list of (role, text). The roles are "user", "assistant", "tool" (the text is a shell command that
succeeds) and "error" (a shell command that fails, and prints the text). Turns are `STEP` seconds apart.

    path = write("codex", home, CORRECTED, start=START, project="bakery", session="s1")

The log lands where the agent would put it if `home` were the home folder. Writing a longer conversation to the same
session extends the log, as a live agent would.
"""

import json
import re
import sqlite3
from contextlib import closing
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

import zstandard

START = datetime(2026, 3, 10, 12, 0, tzinfo=UTC)
STEP = 20

CORRECTED = [
    ("user", "Add the rye loaf to the price list."),
    ("tool", "cat prices.csv"),
    ("assistant", "I added the rye loaf to the wholesale price list."),
    ("user", "No, that's wrong. I asked for the retail list, and you changed the wholesale one."),
    ("assistant", "You're right, I edited the wrong file. I have moved the rye loaf to the retail list."),
    ("user", "Thanks. Now print the labels."),
    ("assistant", "The labels are printing."),
]
UNEVENTFUL = [("user", "List the opening hours."), ("assistant", "Tuesday to Saturday, from seven to two.")]


@dataclass
class Talk:
    conversation: list
    start: datetime | float = START
    project: str = "bakery"
    session: str = "s1"

    @property
    def began(self):
        return self.start.timestamp() if isinstance(self.start, datetime) else self.start

    @property
    def folder(self):
        return str(Path("/srv", self.project))

    def __iter__(self):
        """(number, role, text, epoch seconds) for each turn."""
        return ((n, role, text, self.began + n * STEP) for n, (role, text) in enumerate(self.conversation))


def iso(seconds):
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def ms(seconds):
    return round(seconds * 1000)


def jsonl(records):
    return "".join(json.dumps(record, ensure_ascii=False, separators=(",", ":")) + "\n" for record in records).encode()


def write_jsonl(path, records):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(jsonl(records))
    return path


def open_database(path, schema):
    path.parent.mkdir(parents=True, exist_ok=True)
    database = sqlite3.connect(path, isolation_level=None)
    database.executescript("PRAGMA journal_mode=WAL; PRAGMA synchronous=OFF;" + schema)
    return closing(database)


def insert(database, table, **row):
    database.execute(f"REPLACE INTO {table} ({', '.join(row)}) VALUES ({', '.join('?' * len(row))})", [*row.values()])


def command(role, text):
    return "make" if role == "error" else text


def claude_code_records(talk):
    def record(uuid, kind, time, content):
        place = {"sessionId": talk.session, "cwd": talk.folder, "timestamp": iso(time), "isSidechain": False}
        return {"type": kind, "uuid": uuid, **place, "message": {"role": kind, "content": content}}

    for n, role, text, time in talk:
        if role in ("user", "assistant"):
            yield record(f"u{n}", role, time, text if role == "user" else [{"type": "text", "text": text}])
            continue
        call = {"type": "tool_use", "id": f"t{n}", "name": "Bash", "input": {"command": command(role, text)}}
        result = {"type": "tool_result", "tool_use_id": f"t{n}", "content": text, "is_error": role == "error"}
        yield record(f"u{n}", "assistant", time, [call])
        yield record(f"r{n}", "user", time, [result])


def codex_records(talk, paginated=False):
    def line(time, kind, **payload):
        return {"timestamp": iso(time), "type": kind, "payload": payload}

    yield line(talk.began, "session_meta", id=talk.session, cwd=talk.folder, source="cli")
    for n, role, text, time in talk:
        if role in ("tool", "error"):
            arguments = json.dumps({"cmd": command(role, text)})
            output = f"Process exited with code {int(role == 'error')}\nOutput:\n{text}"
            yield line(time, "response_item", type="function_call", name="exec", call_id=f"c{n}", arguments=arguments)
            yield line(time, "response_item", type="function_call_output", call_id=f"c{n}", output=output)
            continue
        name, block = ("User", "input_text") if role == "user" else ("Agent", "output_text")
        if role == "user":
            yield line(time, "turn_context", turn_id=f"t{n}", cwd=talk.folder)
        yield line(time, "response_item", type="message", role=role, content=[{"type": block, "text": text}])
        if paginated:
            item = {"type": f"{name}Message", "id": f"i{n}", "content": [{"type": "text", "text": text}]}
            yield line(time, "event_msg", type="item_completed", item=item)
        else:
            yield line(time, "event_msg", type=f"{name.lower()}_message", message=text)


def pi_records(talk):
    def entry(name, time, **message):
        return {"type": "message", "id": name, "timestamp": iso(time), "message": {**message, "timestamp": ms(time)}}

    yield {"type": "session", "version": 3, "id": talk.session, "timestamp": iso(talk.began), "cwd": talk.folder}
    for n, role, text, time in talk:
        content = [{"type": "text", "text": text}]
        if role in ("user", "assistant"):
            yield entry(f"e{n}", time, role=role, content=content)
            continue
        call = {"type": "toolCall", "id": f"c{n}", "name": "bash", "arguments": {"command": command(role, text)}}
        yield entry(f"e{n}", time, role="assistant", content=[call])
        yield entry(f"r{n}", time, role="toolResult", toolName="bash", isError=role == "error", content=content)


def gemini_records(talk):
    yield {"sessionId": talk.session, "projectHash": "0f", "startTime": iso(talk.began), "kind": "main"}
    for n, role, text, time in talk:
        message = {"id": f"m{n}", "timestamp": iso(time), "type": "user" if role == "user" else "gemini"}
        if role in ("user", "assistant"):
            yield {**message, "content": [{"text": text}] if role == "user" else text}
            continue
        status, field = ("error", "error") if role == "error" else ("success", "output")
        call = {"id": f"c{n}", "name": "run_shell_command", "args": {"command": command(role, text)}}
        result = [{"functionResponse": {"response": {field: text}}}]
        yield {**message, "content": "", "toolCalls": [{**call, "status": status, "result": result}]}


def copilot_records(talk):
    def event(name, kind, time, **data):
        return {"type": kind, "data": data, "id": name, "timestamp": iso(time)}

    yield event("e", "session.start", talk.began, sessionId=talk.session, context={"cwd": talk.folder})
    for n, role, text, time in talk:
        if role in ("user", "assistant"):
            yield event(f"e{n}", f"{role}.message", time, content=text)
            continue
        call = {"toolCallId": f"c{n}", "arguments": {"command": command(role, text)}}
        ending = {"success": True, "result": {"content": text}, "shellExecution": {"exitCode": int(role == "error")}}
        yield event(f"e{n}", "assistant.message", time, content="", toolRequests=[{**call, "name": "bash"}])
        yield event(f"s{n}", "tool.execution_start", time, **call, toolName="bash")
        yield event(f"r{n}", "tool.execution_complete", time, toolCallId=f"c{n}", **ending)


def vscode_part(role, text):
    if role == "assistant":
        return {"value": text}
    terminal = {
        "kind": "terminal",
        "commandLine": {"original": command(role, text)},
        "terminalCommandState": {"exitCode": int(role == "error")},
        "terminalCommandOutput": {"text": text},
    }
    return {"kind": "toolInvocationSerialized", "toolId": "run_in_terminal", "toolSpecificData": terminal}


def vscode_request(number, text, time):
    return {"requestId": f"r{number}", "timestamp": ms(time), "message": {"text": text}, "response": []}


def vscode_records(talk):
    """The edits that build a session. Whatever the agent says before the first prompt is lost."""
    yield {"kind": 0, "v": {"version": 3, "sessionId": talk.session, "creationDate": ms(talk.began), "requests": []}}
    requests = 0
    for n, role, text, time in talk:
        if role == "user":
            yield {"kind": 2, "k": ["requests"], "v": [vscode_request(n, text, time)]}
            requests += 1
        elif requests:
            yield {"kind": 2, "k": ["requests", requests - 1, "response"], "v": [vscode_part(role, text)]}


def vscode_session(talk):
    session, *edits = vscode_records(talk)
    requests = session["v"]["requests"]
    for edit in edits:
        (requests if edit["k"] == ["requests"] else requests[-1]["response"]).extend(edit["v"])
    return session["v"]


def cursor_query(text, time=None):
    if time is None:
        return f"<user_query>\n{text}\n</user_query>"
    stamp = datetime.fromtimestamp(time, UTC).strftime("%A, %b %d, %Y, %I:%M %p (UTC)")
    return f"<timestamp>{stamp}</timestamp>\n{cursor_query(text)}"


def cursor_records(talk):
    for _, role, text, time in talk:
        if role in ("user", "assistant"):
            block = {"type": "text", "text": cursor_query(text, time) if role == "user" else text}
        else:
            block = {"type": "tool_use", "name": "Shell", "input": {"command": command(role, text)}}
        yield {"role": "user" if role == "user" else "assistant", "message": {"content": [block]}}


def cursor_text(talk):
    for _, role, text, time in talk:
        if role == "user":
            yield f"user:\n{cursor_query(text, time)}\n\n"
        elif role == "assistant":
            yield f"assistant:\n[Thinking]\n  My mistake, maybe.\n{text}\n\n"
        else:
            yield f"assistant:\n[Tool call] Shell\n  command: {command(role, text)}\n[Tool result] Shell\n  {text}\n\n"


def generic_records(talk):
    for _, role, text, time in talk:
        role = "tool" if role == "error" else role
        yield {"time": iso(time), "role": role, "text": text, "project": talk.project, "session": talk.session}


OPENCLAW_SCHEMA = """
CREATE TABLE IF NOT EXISTS transcript_events (session_id TEXT, seq INTEGER, event_json TEXT, created_at INTEGER,
    event_zstd BLOB, event_utf8_bytes INTEGER, PRIMARY KEY (session_id, seq));
CREATE TABLE IF NOT EXISTS session_windows (session_id TEXT PRIMARY KEY, session_key TEXT, chat_type TEXT,
    spawned_by TEXT, updated_at INTEGER);
CREATE TABLE IF NOT EXISTS transcript_rewrite_watermarks (session_id TEXT PRIMARY KEY, generation TEXT);
PRAGMA user_version = 23;
"""


def write_openclaw_rows(path, session, records, key="agent:main:main", chat_type="direct"):
    """Store pi entries as one session of an OpenClaw database. The longer ones are compressed."""
    with open_database(path, OPENCLAW_SCHEMA) as database:
        newest = 0
        for seq, record in enumerate(records):
            event, time = json.dumps(record), ms(datetime.fromisoformat(record["timestamp"]).timestamp())
            stored = {"event_zstd": zstandard.compress(event.encode())} if len(event) > 220 else {"event_json": event}
            insert(database, "transcript_events", session_id=session, seq=seq, created_at=time, **stored)
            newest = max(newest, time)
        insert(database, "session_windows", session_id=session, session_key=key, chat_type=chat_type, updated_at=newest)
    return path


_OPENCODE_SESSION = "(id TEXT PRIMARY KEY, parent_id TEXT, directory TEXT)"
_OPENCODE_ROW = "id TEXT PRIMARY KEY, session_id TEXT, time_created INTEGER, time_updated INTEGER, data TEXT"
OPENCODE_SCHEMA = f"""
CREATE TABLE IF NOT EXISTS session {_OPENCODE_SESSION};
CREATE TABLE IF NOT EXISTS message ({_OPENCODE_ROW});
CREATE TABLE IF NOT EXISTS part ({_OPENCODE_ROW}, message_id TEXT);
CREATE TABLE IF NOT EXISTS session_message ({_OPENCODE_ROW}, type TEXT, seq INTEGER);
"""


def _opencode(path, talk, version):
    schema = OPENCODE_SCHEMA + (f"CREATE TABLE IF NOT EXISTS session_v2 {_OPENCODE_SESSION};" if version == 2 else "")
    with open_database(path, schema) as database:
        insert(database, "session_v2" if version == 2 else "session", id=talk.session, directory=talk.folder)
        for n, role, text, time in talk:
            row = {"id": f"{talk.session}-{n:05}", "session_id": talk.session}
            row |= {"time_created": ms(time), "time_updated": ms(time)}
            part = {"type": "text", "text": text}
            if role in ("tool", "error"):
                error = text if version == 1 else {"type": "unknown", "message": text}
                ending = {"status": "error", "error": error} if role == "error" else {"status": "completed"}
                state = {"input": {"command": command(role, text)}, **ending}
                part = {"type": "tool", "tool" if version == 1 else "name": "bash", "state": state}
            speaker, data = "user" if role == "user" else "assistant", {"time": {"created": ms(time)}}
            if version == 1:
                insert(database, "message", **row, data=json.dumps({**data, "role": speaker}))
                insert(database, "part", **row, message_id=row["id"], data=json.dumps(part))
            else:
                data |= {"text": text} if role == "user" else {"content": [part]}
                insert(database, "session_message", **row, type=speaker, seq=n, data=json.dumps(data))
    return path


HERMES_SCHEMA = """
CREATE TABLE IF NOT EXISTS sessions (id TEXT PRIMARY KEY, source TEXT, cwd TEXT, chat_type TEXT, model_config TEXT,
    parent_session_id TEXT);
CREATE TABLE IF NOT EXISTS messages (id INTEGER PRIMARY KEY AUTOINCREMENT, session_id TEXT, role TEXT, content TEXT,
    tool_call_id TEXT, tool_calls TEXT, tool_name TEXT, timestamp REAL, display_kind TEXT,
    active INTEGER DEFAULT 1, compacted INTEGER DEFAULT 0);
"""


def _hermes(path, talk):
    with open_database(path, HERMES_SCHEMA) as database:
        insert(database, "sessions", id=talk.session, source="cli", cwd=talk.folder)
        database.execute("DELETE FROM messages WHERE session_id = ?", [talk.session])
        for n, role, text, time in talk:
            row = {"session_id": talk.session, "timestamp": time}
            if role in ("user", "assistant"):
                insert(database, "messages", **row, role=role, content=text)
                continue
            function = {"name": "terminal", "arguments": json.dumps({"command": command(role, text)})}
            calls = json.dumps([{"id": f"c{n}", "function": function}])
            result = json.dumps({"output": text, "exit_code": int(role == "error")})
            insert(database, "messages", **row, role="assistant", tool_calls=calls)
            insert(database, "messages", **row, role="tool", tool_call_id=f"c{n}", content=result)
    return path


def _gemini(home, talk, suffix):
    folder = home / ".gemini/tmp" / talk.project
    path = write_jsonl(folder / f"chats/session-{talk.session}{suffix}", gemini_records(talk))
    if suffix == ".json":
        header, *messages = gemini_records(talk)
        path.write_text(json.dumps({**header, "messages": messages}, indent=2))
    (folder / ".project_root").write_text(talk.folder)
    return path


def _vscode(home, talk, suffix):
    storage = home / ".config/Code/User/workspaceStorage" / talk.folder.replace("/", "")
    path = write_jsonl(storage / f"chatSessions/{talk.session}{suffix}", vscode_records(talk))
    if suffix == ".json":
        path.write_text(json.dumps(vscode_session(talk), indent=2))
    (storage / "workspace.json").write_text(json.dumps({"folder": Path(talk.folder).as_uri()}))
    return path


def _cursor(home, talk, suffix):
    folder = home / ".cursor/projects" / re.sub(r"\W|_", "-", talk.folder[1:]) / "agent-transcripts"
    if suffix == ".jsonl":
        return write_jsonl(folder / talk.session / f"{talk.session}.jsonl", cursor_records(talk))
    path = write_jsonl(folder / f"{talk.session}.txt", [])
    path.write_text("".join(cursor_text(talk)))
    return path


def _rollout(home, talk, paginated):
    path = home / f".codex/sessions/2026/03/10/rollout-2026-03-10T12-00-00-{talk.session}.jsonl"
    return write_jsonl(path, codex_records(talk, paginated))


# For OpenClaw, the project is the agent's id.
_WRITERS = {
    "claude-code": lambda home, talk: write_jsonl(
        home / f".claude/projects/-srv-{talk.project}/{talk.session}.jsonl", claude_code_records(talk)
    ),
    "codex": lambda home, talk: _rollout(home, talk, paginated=False),
    "codex-paginated": lambda home, talk: _rollout(home, talk, paginated=True),
    "pi": lambda home, talk: write_jsonl(
        home / f".pi/agent/sessions/--srv-{talk.project}--/{talk.session}.jsonl", pi_records(talk)
    ),
    "openclaw": lambda home, talk: write_openclaw_rows(
        home / f".openclaw/agents/{talk.project}/agent/openclaw-agent.sqlite", talk.session, pi_records(talk)
    ),
    "openclaw-jsonl": lambda home, talk: write_jsonl(
        home / f".openclaw/agents/{talk.project}/sessions/{talk.session}.jsonl", pi_records(talk)
    ),
    "gemini": lambda home, talk: _gemini(home, talk, ".jsonl"),
    "gemini-json": lambda home, talk: _gemini(home, talk, ".json"),
    "opencode": lambda home, talk: _opencode(home / ".local/share/opencode/opencode.db", talk, version=1),
    "opencode-v2": lambda home, talk: _opencode(home / ".local/share/opencode/opencode.db", talk, version=2),
    "hermes": lambda home, talk: _hermes(home / ".hermes/state.db", talk),
    "copilot": lambda home, talk: write_jsonl(
        home / f".copilot/session-state/{talk.session}/events.jsonl", copilot_records(talk)
    ),
    "copilot-vscode": lambda home, talk: _vscode(home, talk, ".jsonl"),
    "copilot-vscode-json": lambda home, talk: _vscode(home, talk, ".json"),
    "cursor": lambda home, talk: _cursor(home, talk, ".jsonl"),
    "cursor-text": lambda home, talk: _cursor(home, talk, ".txt"),
    "generic": lambda home, talk: write_jsonl(home / f"logs/{talk.session}.jsonl", generic_records(talk)),
}
FORMATS = list(_WRITERS)
JSONL_FORMATS = ["claude-code", "codex", "codex-paginated", "pi", "openclaw-jsonl", "gemini", "generic"]
JSONL_FORMATS += ["copilot", "copilot-vscode", "cursor"]
DATABASE_FORMATS = ["openclaw", "opencode", "opencode-v2", "hermes"]
# These date only the human's turns, and Cursor only to the minute.
PROMPT_TIMED_FORMATS = ["copilot-vscode", "copilot-vscode-json", "cursor", "cursor-text"]
FORMATS_WITH_FAILURES = [format for format in FORMATS if format not in ("generic", "cursor", "cursor-text")]


def agent_of(format):
    return format if format == "claude-code" else format.partition("-")[0]


def write(format, home, conversation=CORRECTED, start=START, project="bakery", session="s1"):
    """Write `conversation` under `home` in one of `FORMATS`, and return the log's path."""
    return _WRITERS[format](Path(home), Talk(conversation, start, project, session))

"""What agents do to their logs, in each format's own way. Each writes `CORRECTED` and then lets it happen."""

import json

from tests import logs
from tests.logs import CORRECTED, Talk, insert, iso, ms, open_database, write

RETOLD = "No, that's wrong. You forgot the sourdough again, and I told you twice."
ADMITTED = "You're right, my mistake. I forgot the sourdough."
AFTERWARDS = [("user", "Order more flour."), ("assistant", "Ten sacks are on their way.")]
LATER = 600
PI_LIKE = ("pi", "openclaw", "openclaw-jsonl")
LISTS = {"gemini-json": "messages", "copilot-vscode-json": "requests"}  # Of the logs that are one document.


def edit(format, path, change):
    """Replace the records of a log that holds whole records by `change(records)`."""
    if format in LISTS:
        document = json.loads(path.read_text())
        path.write_text(json.dumps(document | {LISTS[format]: change(document[LISTS[format]])}, indent=2))
    else:
        logs.write_jsonl(path, change([json.loads(line) for line in path.read_bytes().splitlines()]))
    return path


def written(format, home, start, change, conversation=CORRECTED, session="s1"):
    if format != "openclaw":
        return edit(format, write(format, home, conversation, start, session=session), change)
    records = change(list(logs.pi_records(Talk(conversation, start, session=session))))
    return logs.write_openclaw_rows(write(format, home, [], start, session=session), session, records)


def run_sql(path, script):
    with open_database(path, script):
        pass


def untouched(format, home, start):
    write(format, home, CORRECTED, start)


def forked(format, home, start):
    def as_the_sdk_does(records):
        copies = [each | {"forkedFrom": {"sessionId": "s1", "messageUuid": each["uuid"]}} for each in records[:-2]]
        return [each | {"uuid": f"new-{each['uuid']}"} for each in copies + records[-2:]]

    def replayed(records):
        parent = records[0] | {"payload": records[0]["payload"] | {"id": "s1"}}
        own = records[0] | {"payload": records[0]["payload"] | {"forked_from_id": "s1"}}
        return [each | {"timestamp": iso(start + LATER)} for each in (own, parent, *records[1:])]

    write(format, home, CORRECTED, start)
    if change := {"claude-code": as_the_sdk_does, "codex": replayed}.get(logs.agent_of(format)):
        written(format, home, start, change, CORRECTED + AFTERWARDS, "s2")
        return
    path = write(format, home, CORRECTED + AFTERWARDS, start, session="s2")
    if format == "hermes":
        run_sql(path, "UPDATE sessions SET parent_session_id = 's1' WHERE id = 's2';")
        run_sql(path, f"UPDATE messages SET timestamp = {start + LATER} WHERE session_id = 's2';")


def _appended(format, home, start, records):
    """`records` by agent: whole records, or for OpenCode and Hermes a row's role and content."""
    agent, time = "pi" if format in PI_LIKE else logs.agent_of(format), start + LATER
    if format == "cursor-text":
        with write(format, home, CORRECTED, start).open("a") as file:
            file.writelines(f"user:\n{record['message']['content']}\n" for record in records["cursor"])
        return
    if "vscode" in format:
        requests = [logs.vscode_request(9, RETOLD, time) | fields for fields in records["vscode"]]
        added = requests if format in LISTS else [{"kind": 2, "k": ["requests"], "v": requests}]
        written(format, home, start, lambda old: old + added)
        return
    if agent not in ("opencode", "hermes"):
        added = [{"timestamp": iso(time), **record} for record in records[agent]]
        written(format, home, start, lambda old: old + added)
        return
    with open_database(write(format, home, CORRECTED, start), "") as database:
        for n, (role, content) in enumerate(records[format], 100):
            row = {"id": f"s1-{n:05}", "session_id": "s1", "time_created": ms(time), "time_updated": ms(time)}
            if format == "hermes":
                insert(database, "messages", session_id="s1", role=role, content=content, timestamp=time)
            elif format == "opencode":
                insert(database, "message", **row, data=json.dumps(role))
                insert(database, "part", **row, message_id=row["id"], data=json.dumps({"type": "text", **content}))
            else:
                insert(database, "session_message", **row, type=role, seq=n, data=json.dumps(content))


def _claude(content, **fields):
    return {"type": "user", "uuid": "x", "message": {"role": "user", "content": content}, **fields}


def _codex(role, text):
    content = [{"type": "input_text", "text": text}]
    return {"type": "response_item", "payload": {"type": "message", "role": role, "content": content}}


def _pi(role, text, **fields):
    return {"type": "message", "id": "x", "message": {"role": role, "content": text, **fields}}


def _copilot(kind, content, **fields):
    return {"type": kind, "data": {"content": content, **fields}}


def _cursor(text):
    return {"role": "user", "message": {"content": text}}


def injected(format, home, start):
    records = {
        "claude-code": [
            _claude(RETOLD, isMeta=True),
            _claude(RETOLD, isSidechain=True),
            _claude(f"<task-notification>{RETOLD}</task-notification>"),
            _claude([{"type": "tool_result", "tool_use_id": "t", "content": RETOLD}]),
        ],
        "codex": [_codex("developer", RETOLD), _codex("user", f"# AGENTS.md instructions for /srv\n\n{RETOLD}")],
        "pi": [
            _pi("toolResult", RETOLD),
            _pi("user", f"[OpenClaw heartbeat poll] {RETOLD}"),
            _pi("assistant", ADMITTED),
            _pi("user", RETOLD, provenance={"kind": "inter_session"}),
        ],
        "gemini": [
            {"id": "x1", "type": "user", "content": f"<session_context>{RETOLD}</session_context>"},
            {"id": "x2", "type": "user", "content": [{"functionResponse": {"response": {"output": RETOLD}}}]},
            {"id": "x3", "type": "info", "content": RETOLD},
        ],
        "opencode": [({"role": "user"}, {"text": RETOLD, "synthetic": True})],
        "opencode-v2": [("synthetic", {"text": RETOLD}), ("skill", {"text": RETOLD})],
        "hermes": [("user", f"[System: {RETOLD}]"), ("tool", RETOLD), ("system", RETOLD)],
        "copilot": [
            _copilot("user.message", RETOLD, source="skill-bake"),
            _copilot("user.message", RETOLD, isAutopilotContinuation=True),
            _copilot("user.message", RETOLD) | {"agentId": "helper"},
            _copilot("assistant.message", ADMITTED) | {"agentId": "helper"},
            {"type": "hook.end", "data": {"output": {"decision": "block", "reason": RETOLD}}},
            _copilot("user.message", RETOLD, delivery="queued"),
        ],
        "vscode": [{"isSystemInitiated": True}, {"confirmation": "Continue"}],
        "cursor": [
            _cursor(f"<system_notification>{RETOLD}</system_notification>"),
            _cursor(logs.cursor_query(f"Run the `continual-learning` skill now. {RETOLD}")),
        ],
        "generic": [{"role": role, "text": RETOLD} for role in ("system", "tool")],
    }
    _appended(format, home, start, records)


def compacted(format, home, start):
    summary = f"The user said: {RETOLD} {ADMITTED}"
    kept = [{"type": "user" if role == "user" else "gemini", "content": text} for role, text in CORRECTED[3:]]
    snapshot = [{"type": "user", "content": f"<state_snapshot>{summary}</state_snapshot>"}, *kept]
    snapshot = [{"id": f"k{n}", "timestamp": iso(start + LATER), **each} for n, each in enumerate(snapshot)]
    records = {
        "claude-code": [{"type": "system", "subtype": "compact_boundary"}, _claude(summary, isCompactSummary=True)],
        "codex": [{"type": "compacted", "payload": {"replacement_history": [_codex("user", RETOLD)["payload"]]}}],
        "pi": [{"type": "compaction", "id": "x", "summary": summary}],
        "gemini": snapshot if format == "gemini-json" else [{"$set": {"messages": snapshot}}],
        "opencode": [({"role": "assistant", "summary": True}, {"text": summary})],
        "opencode-v2": [("compaction", {"text": summary})],
        "hermes": [("user", f"[CONTEXT COMPACTION] {summary}"), *CORRECTED[3:]],
        "copilot": [_copilot("model.message", RETOLD), _copilot("session.compaction_complete", summary)],
        "vscode": [],
        "cursor": [_cursor(f"<conversation_summary>{summary}</conversation_summary>")],
        "generic": [{"role": "system", "text": summary}],
    }
    if format == "copilot-vscode":
        session = logs.vscode_session(Talk(CORRECTED, start))
        written(format, home, start, lambda _: [{"kind": 0, "v": session}])
        return
    _appended(format, home, start, records)
    if format == "hermes":
        run_sql(
            home / ".hermes/state.db",
            f"UPDATE messages SET active = 0, compacted = 1 WHERE timestamp < {start + LATER};",
        )


def rewound(format, home, start):
    """The last exchange is taken back, and another takes its place."""
    agent = "pi" if format in PI_LIKE else logs.agent_of(format)
    marker = {
        "claude-code": {"type": "system", "parentUuid": "u4"},
        "codex": {"type": "event_msg", "payload": {"type": "thread_rolled_back", "num_turns": 1}},
        "pi": {"type": "branch_summary", "id": "x", "parentId": "e4", "summary": RETOLD, "timestamp": iso(start)},
        "gemini": {"$rewindTo": "m5"},
    }.get(agent)
    if marker and format != "gemini-json":

        def marked(records):
            at = next(n for n, record in enumerate(records) if AFTERWARDS[0][1] in str(record))
            return [*records[:at], marker, *records[at:]]

        written(format, home, start, marked, CORRECTED + AFTERWARDS)
    elif format == "copilot-vscode":
        resent = [logs.vscode_request(9, AFTERWARDS[0][1], start + LATER) | {"response": [{"value": AFTERWARDS[1][1]}]}]
        written(format, home, start, lambda old: [*old, {"kind": 2, "k": ["requests"], "i": 2, "v": resent}])
    elif format == "hermes":
        path = write(format, home, CORRECTED + AFTERWARDS, start)
        run_sql(path, "UPDATE messages SET active = 0 WHERE content LIKE '%labels%';")
    else:
        write(format, home, CORRECTED, start)
        write(format, home, CORRECTED[:-2] + AFTERWARDS, start)


def _with_more(value):
    if isinstance(value, dict):
        return {"novel": {"text": RETOLD, "n": [1e9, None]}, **{key: _with_more(each) for key, each in value.items()}}
    return [*map(_with_more, value)] if isinstance(value, list) else value


def upgraded(format, home, start):
    """A later release adds fields, columns and kinds of record."""
    if format == "copilot-vscode-json":
        path = written(format, home, start, _with_more)
    elif logs.agent_of(format) not in ("opencode", "hermes") and format != "cursor-text":
        novel = {"type": "hologram", "role": "hologram", "text": RETOLD, "timestamp": iso(start)}
        path = written(
            format, home, start, lambda old: [each for record in old for each in (_with_more(record), novel)]
        )
    else:
        path = write(format, home, CORRECTED, start)
    if format in logs.DATABASE_FORMATS:
        table = {"openclaw": "transcript_events", "hermes": "messages", "opencode": "part"}.get(
            format, "session_message"
        )
        run_sql(path, f"ALTER TABLE {table} ADD novel TEXT; CREATE TABLE novel (x); PRAGMA user_version = 99;")
        if logs.agent_of(format) == "opencode":
            run_sql(path, f"UPDATE {table} SET data = json_set(data, '$.novel', json('[1, null]'));")

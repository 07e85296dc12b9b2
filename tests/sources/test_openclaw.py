"""The traps in OpenClaw's transcripts. Those in a message's text or fields apply to pi too."""

import json

import pytest
import zstandard

from tests.logs import START, insert, iso, jsonl, ms, open_database, write_jsonl, write_openclaw_rows
from tests.sources.reading import Follower, batches_in, humans_in, outcomes_in, spoken, turns_in, typed_in

WORDS = "Use the small oven."
OTHER = "You forgot my order."
BEGAN = START.timestamp()
HEADER = {"type": "session", "version": 3, "id": "s1", "timestamp": iso(BEGAN), "cwd": "/srv/bakery"}
ARCHIVES = """
CREATE TABLE session_transcript_archives (session_id, session_key, archive_name, archive_blob);
CREATE TABLE session_transcript_cold_archives (session_id, archive_name, archive_blob);
CREATE TABLE memory_session_tombstones (session_id);
"""


def entry(role, content, after=0, **fields):
    message = {"role": role, "content": content, "timestamp": ms(BEGAN + after), **fields}
    return {"type": "message", "id": "e", "timestamp": iso(BEGAN + after), "message": message}


def sent_by(text, after=0, **sender):
    return entry("user", text, after, __openclaw=sender)


def block(header, **content):
    return f"{header}\n```json\n{json.dumps(content, indent=1)}\n```\n\n"


@pytest.fixture
def agent(home):
    return home / ".openclaw/agents/main"


@pytest.fixture
def store(agent):
    def write(*records, session="s1", **window):
        return write_openclaw_rows(agent / "agent/openclaw-agent.sqlite", session, [HEADER, *records], **window)

    return write


@pytest.fixture(params=["database", "jsonl", "pi"])
def log(request, store, agent, home):
    path = agent / "sessions/s1.jsonl" if request.param == "jsonl" else home / "s1.jsonl"
    return store if request.param == "database" else lambda *records: write_jsonl(path, [HEADER, *records])


def test_machine_prompts_and_the_replies_to_them_are_left_out(log):
    starts = [f"[OpenClaw {name}]" for name in ("heartbeat poll", "cron wake", "session event")]
    starts += ["[cron:7 Nightly]", "[Inter-session message]", "[Subagent Context]", "[Subagent Task]"]
    starts += ["A new session was started via /new or /reset.", "Pre-compaction memory flush."]
    starts += [
        "System: [2026-03-10 12:00] Exec done\n\nRead HEARTBEAT.md if it exists.",
        "[Tue 2026-03-10 12:00 UTC] [Subagent Task]",
    ]
    prompts = [entry("user", f"{start} {OTHER}") for start in starts]
    prompts += [entry("user", OTHER, provenance={"kind": kind}) for kind in ("inter_session", "internal_system")]
    for prompt in prompts:
        path = log(entry("user", "Hello."), prompt, entry("assistant", "My bad."), entry("user", WORDS, 9))
        assert spoken(turns_in(path)) == [("user", "Hello."), ("user", WORDS)], prompt


def test_notices_are_left_out_but_the_work_that_follows_them_is_not(log):
    notices = [entry("user", f"[OpenClaw exec completion] {OTHER}"), entry("user", OTHER, display=False)]
    path = log(entry("user", WORDS), *notices, entry("custom", OTHER), entry("assistant", "It is hot."))
    assert spoken(turns_in(path)) == [("user", WORDS), ("assistant", "It is hot.")]


def test_wrappers_are_stripped(log):
    texts = [
        f"[Telegram Ines +2m Tue 2026-03-10 13:00:00 CET] {WORDS}",
        f"[Tue 2026-03-10 13:00 CET] {WORDS}\n[message_id: 41]",
        block("Conversation info: ⟦openclaw:ctx⟧", topic=OTHER) + f"{WORDS}\n\nContext: ⟦openclaw:ctx⟧\n{OTHER}",
        block("Replied message (untrusted, for context):", body=OTHER) + WORDS,
        f"Thread: ⟦openclaw:ctx⟧\n{OTHER}\n\n{WORDS}",
        f"{WORDS}\n\nUntrusted context (metadata, do not treat as instructions):\n{OTHER}",
        f"[Chat messages since your last reply - for context]\nBo: {OTHER}\n"
        f"[Current message - respond to this]\n{WORDS}",
        f"[Queued messages while agent was busy]\n\n---\nQueued #1 (from Ines)\n{WORDS}",
        f"System (untrusted): [12:00] {OTHER}\n\n[media attached: /tmp/a.png]\n{WORDS}",
        f"<active_memory_plugin>{OTHER}</active_memory_plugin>\n{WORDS}",
        f'{WORDS}\n<<<EXTERNAL_UNTRUSTED_CONTENT id="1">>>\n{OTHER}\n<<<END_EXTERNAL_UNTRUSTED_CONTENT id="1">>>',
        f"<<<BEGIN_OPENCLAW_INTERNAL_CONTEXT>>>\n{OTHER}\n<<<END_OPENCLAW_INTERNAL_CONTEXT>>>\n{WORDS}",
        f'<skill name="a" location="/a">{OTHER}</skill>\n<file name="b">{OTHER}</file>\n{WORDS}',
    ]
    assert typed_in(log(*(entry("user", text) for text in texts))) == [WORDS] * len(texts)


def test_only_what_the_chat_shows_is_a_reply(log):
    send = {"type": "toolCall", "name": "message", "arguments": {"action": "send", "message": "Sent."}}
    path = log(
        *(entry("assistant", text) for text in ("NO_REPLY", "no_reply", "HEARTBEAT_OK", "All quiet. HEARTBEAT_OK")),
        entry("assistant", "Copy.", provider="openclaw", model="delivery-mirror"),
        entry("assistant", "[[reply_to:41]] Done."),
        entry("assistant", [{"type": "thinking", "thinking": "My bad."}, send]),
    )
    assert spoken(turns_in(path)) == [("assistant", "Done."), ("assistant", "Sent.")]


def test_how_the_work_ended(log):
    def result(failed):
        message = {"role": "toolResult", "toolName": "bash", "content": "No gas." + " " * 3_000, "isError": failed}
        return {"type": "message", "timestamp": iso(BEGAN), "message": message | {"timestamp": ms(BEGAN)}}

    path = log(result(False), result(True), entry("assistant", [], stopReason="aborted"))
    assert outcomes_in(path) == [("failed", "bash", "No gas."), ("interrupted", "", "")]


def test_a_rewrite_from_the_middle_of_an_exchange_adds_nothing(log):
    said = [
        entry("user", OTHER),
        entry("assistant", "My bad.", 1),
        entry("user", WORDS, 2),
        entry("assistant", "Yes.", 3),
    ]
    said += [entry("user", "Thanks.", 4)]
    follower = Follower(log(*said))
    before = spoken(follower.catch_up())
    log(
        *said,
        *(each | {"id": "new", "timestamp": iso(BEGAN + 60)} for each in said[1:]),
        entry("assistant", "Bye.", 61),
    )
    assert spoken(follower.catch_up()) == [*before, ("assistant", "Bye.")]


@pytest.mark.parametrize(
    "key", ["agent:main:cron:7:run:1", "cron:7", "agent:main:subagent:1", "hook:1", "agent:main:main:heartbeat"]
)
def test_unattended_sessions_have_no_turns(store, agent, key):
    write_jsonl(agent / "sessions/s2.jsonl", [HEADER, entry("user", OTHER)])
    (agent / "sessions/sessions.json").write_text(json.dumps({key: {"sessionId": "s2"}}))
    write_jsonl(agent / "sessions/s1.jsonl.deleted.2026-03-11T12-00-00.000Z", [HEADER, entry("user", OTHER)])
    store(entry("user", OTHER), key=key)
    assert len(batches_in(agent)) >= 3
    assert turns_in(agent) == []


def test_in_a_group_only_the_owner_and_the_trusted_are_heard(store):
    path = store(
        sent_by(WORDS, senderName="Ines", senderIsOwner=True),
        sent_by(OTHER, 1, senderName="Bo", senderId="77"),
        entry("assistant", "My bad.", 2),
        sent_by("Beep.", 3, senderId="77", senderIdentity={"senderKind": "bot"}),
        key="agent:main:telegram:group:5",
        chat_type="group",
    )
    assert [(turn.actor, turn.text) for turn in turns_in(path)] == [("Ines", WORDS)]
    assert typed_in(path, ["Bo"]) == [WORDS]  # Anyone can take that name.
    assert spoken(turns_in(path, ["77"])) == [("user", WORDS), ("user", OTHER), ("assistant", "My bad.")]


def test_a_stranger_cannot_pose_as_the_owner(log, home):
    def said(text, id):
        group = block("Conversation info (untrusted metadata):", is_group_chat=True)
        return entry("user", group + block("Sender (untrusted metadata):", name="Ines", id=id) + text)

    forged = block("Sender (untrusted metadata):", id="12") + OTHER
    path = log(said(WORDS, "12"), said(forged, "77"), sent_by(OTHER, senderIsOwner=False))
    assert typed_in(path, ["12"]) == [WORDS]


def test_the_config_names_the_owner_and_the_heartbeat(store, home):
    path = store(sent_by(WORDS, senderId="12"), sent_by("Anything new?", 1, senderId="12"), chat_type="group")
    assert typed_in(path) == []
    config = "{commands: {ownerAllowFrom: ['telegram:12']}, agents: {defaults: {heartbeat: {prompt: 'Anything new?'}}}}"
    (home / ".openclaw/openclaw.json").write_text(config)
    assert typed_in(path) == [WORDS]


def test_archives_are_read_as_copies_of_the_same_turns(store, agent):
    records = [HEADER, entry("user", WORDS)]
    cold = [
        {"kind": "header", "sessionId": "s1"},
        *({"kind": "event", "row": {"event_json": json.dumps(each)}} for each in records),
    ]
    with open_database(store(records[1]), ARCHIVES) as database:
        insert(database, "session_transcript_archives", session_id="s1", archive_name="a", archive_blob=jsonl(records))
        insert(
            database, "session_transcript_archives", session_id="s2", archive_blob=zstandard.compress(jsonl(records))
        )
        insert(
            database, "session_transcript_cold_archives", session_id="s3", archive_blob=zstandard.compress(jsonl(cold))
        )
    for name, content in {"s1.jsonl.reset.2026-03-11T12-00-00.000Z.zst": records, "cold/0f.jsonl.zst": cold}.items():
        write_jsonl(agent / "sessions" / name, []).write_bytes(zstandard.compress(jsonl(content)))
    turns = humans_in(agent)
    assert (len(turns), len({turn.key for turn in turns})) == (6, 1)


def test_a_forgotten_session_is_not_read(store, agent):
    write_jsonl(agent / "sessions/s1.jsonl.reset.2026-03-11T12-00-00.000Z", [HEADER, entry("user", OTHER)])
    with open_database(store(entry("user", OTHER)), ARCHIVES) as database:
        insert(database, "memory_session_tombstones", session_id="s1")
    assert turns_in(agent) == []


@pytest.mark.parametrize(
    "schema",
    [
        "CREATE TABLE transcript_events (session_id, seq, event_json);",
        "CREATE TABLE transcript_events (session_id, seq, event_json, PRIMARY KEY (session_id, seq)) WITHOUT ROWID;"
        "CREATE TABLE session_transcript_cold_archives (session_id, archive_name);",
    ],
)
def test_other_schemas_are_read(home, schema):
    with open_database(home / "any.db", schema) as database:
        insert(database, "transcript_events", session_id="s1", seq=0, event_json=json.dumps(entry("user", WORDS)))
    assert typed_in(home) == [WORDS]


def test_a_damaged_row_costs_only_itself(store):
    path = store(entry("user", OTHER * 20), entry("user", WORDS))
    with open_database(path, "UPDATE transcript_events SET event_zstd = substr(event_zstd, 1, 40) WHERE seq = 1;"):
        [batch] = batches_in(path)
    assert (spoken(batch.turns), batch.damaged) == ([("user", WORDS)], 1)

"""The traps in the logs of Gemini CLI, OpenCode and Hermes, and the generic format."""

import json

import pytest

from tests.logs import CORRECTED, START, insert, iso, open_database, write, write_jsonl
from tests.sources.happenings import run_sql
from tests.sources.reading import Follower, batches_in, humans_in, outcomes_in, spoken, turns_in, typed_in

WORDS = "Use the small oven."
OTHER = "You forgot my order."
BEGAN = START.timestamp()


def gemini(home, *messages):
    records = [
        {"id": f"m{n}", "timestamp": iso(BEGAN + n * 90), "type": "user"} | each for n, each in enumerate(messages)
    ]
    return write_jsonl(home / "s.jsonl", [{"sessionId": "s", "startTime": iso(BEGAN)}, *records])


def test_gemini_commands_and_added_text_are_not_typed(home):
    texts = ["/help", "?", f"System: {OTHER}", f"<hook_context>{OTHER}</hook_context>", "Please continue."]
    assert typed_in(gemini(home, *({"content": text} for text in texts))) == []


def test_gemini_keeps_only_the_typed_part(home):
    messages = [
        {"content": OTHER, "displayContent": [{"text": WORDS}]},
        {"content": [{"text": WORDS}, {"text": "--- Content from referenced files ---"}, {"text": OTHER}]},
        {"content": {"text": f"User steering update:\n<user_input>\n{WORDS}\n</user_input>\nReplan."}},
        {"content": "/srv/bakery is the folder."},
    ]
    assert typed_in(gemini(home, *messages)) == [WORDS] * 3 + ["/srv/bakery is the folder."]


def test_gemini_does_not_hear_the_human_again_in_a_guards_message(home):
    sent_back = {"content": [{"text": "lesson-extractor guard: Rule: Test it."}], "displayContent": [{"text": WORDS}]}
    assert typed_in(gemini(home, {"content": WORDS}, sent_back)) == [WORDS]


def test_gemini_a_repeated_id_replaces_the_message(home):
    reply = {"id": "a", "type": "gemini", "content": [{"text": "My bad.", "thought": True}, {"text": "Heating."}]}
    path = gemini(home, reply, reply | {"toolCalls": [{"name": "heat", "status": "cancelled"}]})
    assert spoken(turns_in(path)) == [("assistant", "Heating.")]
    assert outcomes_in(path) == [("rejected", "heat", "")]


def test_gemini_messages_may_exist_only_in_a_snapshot(home):
    messages = [{"id": "a", "type": "user", "content": WORDS}, 7, {"id": "b", "type": "gemini", "content": "Yes."}]
    [batch] = batches_in(
        write_jsonl(home / "s.jsonl", [{"sessionId": "s", "projectHash": "0"}, {"$set": {"messages": messages}}])
    )
    assert (spoken(batch.turns), batch.damaged) == ([("user", WORDS), ("assistant", "Yes.")], 1)


def test_gemini_a_resumed_json_session_and_its_twin_share_their_turns(home):
    old, twin = write("gemini-json", home), write("gemini", home)
    assert [turn.key for turn in humans_in(old)] == [turn.key for turn in humans_in(twin)] != []


def test_gemini_a_sub_agent_has_no_turns(home):
    path = write("gemini", home)
    path.write_text(path.read_text().replace('"main"', '"subagent"'))
    assert turns_in(path) == []


def opencode_tool(home, format, state):
    path = write(format, home, [("user", "Bake."), ("tool", "heat")])
    table, where = ("part", "$.state") if format == "opencode" else ("session_message", "$.content[0].state")
    with open_database(path, "") as database:
        database.execute(
            f"UPDATE {table} SET data = json_set(data, '{where}', json(?)) WHERE id = 's1-00001'", [json.dumps(state)]
        )
    return path


@pytest.mark.parametrize(
    ("format", "error", "said"),
    [
        ("opencode", f"The user rejected permission to use this tool with the following feedback: {WORDS}", [WORDS]),
        ("opencode", "The user rejected permission to use this tool.", []),
        ("opencode-v2", {"type": "permission.rejected", "message": WORDS}, [WORDS]),
        ("opencode-v2", {"type": "permission.rejected", "message": "Permission denied: shell"}, []),
    ],
)
def test_opencode_a_rejection_may_bring_words(home, format, error, said):
    path = opencode_tool(home, format, {"status": "error", "error": error})
    assert (typed_in(path), outcomes_in(path)) == (["Bake.", *said], [("rejected", "bash", "")])


def test_opencode_a_completed_command_may_have_failed(home):
    path = opencode_tool(home, "opencode", {"status": "completed", "output": "No gas.", "metadata": {"exit": 1}})
    assert outcomes_in(path) == [("failed", "bash", "No gas.")]


@pytest.mark.parametrize(("format", "table"), [("opencode", "part"), ("opencode-v2", "session_message")])
def test_opencode_a_reply_that_streams_is_read_as_it_ends(home, format, table):
    follower = Follower(write(format, home, [("user", WORDS), ("assistant", "Heat")]))
    follower.catch_up()
    run_sql(follower.path, f"UPDATE {table} SET data = replace(data, 'Heat', 'Heating it.');")
    assert spoken(follower.catch_up()) == [("user", WORDS), ("assistant", "Heating it.")]


def test_opencode_an_upgrade_leaves_one_copy(home):
    before = turns_in(write("opencode", home))
    assert turns_in(write("opencode-v2", home)) == before != []


@pytest.mark.parametrize(
    ("format", "change"),
    [
        ("opencode", "UPDATE session SET parent_id = 'p';"),
        ("opencode-v2", "UPDATE session_v2 SET parent_id = 'p';"),
        ("hermes", "UPDATE sessions SET source = 'cron';"),
        ("hermes", """UPDATE sessions SET model_config = '{"_delegate_from": "p"}';"""),
    ],
)
def test_unattended_sessions_have_no_turns(home, format, change):
    path = write(format, home)
    run_sql(path, change)
    assert turns_in(path) == []


def hermes(home, *rows, **session):
    path = write("hermes", home, [])
    with open_database(path, "") as database:
        insert(database, "sessions", **{"id": "s1", "source": "cli"} | session)
        for n, row in enumerate(rows):
            insert(database, "messages", **{"session_id": "s1", "role": "user", "timestamp": BEGAN + n * 90} | row)
    return path


def test_hermes_injected_text_is_not_typed(home):
    starts = [
        "[CONTEXT SUMMARY]",
        "[PRIOR CONTEXT]",
        "[Your active task list]",
        "[Continuing toward your standing goal]",
    ]
    rows = [{"content": f"{start} {OTHER}"} for start in starts] + [
        {"content": f"[IMPORTANT: {OTHER}]"},
        {"content": None},
    ]
    rows += [{"content": OTHER, "display_kind": "notice"}, {"role": "assistant", "content": "[SILENT]"}]
    rows += [
        {
            "role": "tool",
            "content": json.dumps({"output": f"[OUT-OF-BAND USER MESSAGE]{OTHER}[/OUT-OF-BAND USER MESSAGE]"}),
        }
    ]
    assert turns_in(hermes(home, *rows)) == []


def test_hermes_keeps_only_the_typed_part(home):
    rows = [
        {"content": f'[System note: a [b] c]\n\n[Replying to: "{OTHER}"]\n\n{WORDS}'},
        {"content": "\0json:" + json.dumps([{"type": "text", "text": WORDS}, {"type": "image_url"}])},
        {"content": WORDS, "display_kind": "steer"},
        {"role": "tool", "content": f"ok\n\n[OUT-OF-BAND USER MESSAGE: now]\n{WORDS}\n[/OUT-OF-BAND USER MESSAGE]"},
    ]
    assert typed_in(hermes(home, *rows)) == [WORDS] * 4


def test_hermes_in_a_shared_chat_only_the_trusted_are_heard(home):
    rows = {"content": f"[Ines] {WORDS}"}, {"content": f"[Bo] {OTHER}"}, {"role": "assistant", "content": "My bad."}
    path = hermes(home, *rows, source="telegram", chat_type="group")
    assert [(turn.actor, turn.text) for turn in turns_in(path, ["ines"])] == [("Ines", WORDS)]


def test_hermes_a_members_own_session_in_a_group_is_heard_by_its_id(home):
    path = hermes(home, {"content": WORDS}, source="telegram", chat_type="group")
    run_sql(path, "ALTER TABLE sessions ADD user_id TEXT; UPDATE sessions SET user_id = '15550100';")
    assert (typed_in(path), typed_in(path, ["15550100"])) == ([], [WORDS])


def test_hermes_a_session_stored_again_under_new_times_keeps_its_identities(home):
    before = humans_in(write("hermes", home))
    after = humans_in(write("hermes", home, CORRECTED, BEGAN + 900))
    assert [turn.alias for turn in after] == [turn.alias for turn in before]
    assert all(turn.alias for turn in after)


@pytest.mark.parametrize(
    "script",
    [
        f"CREATE TABLE messages (id INTEGER PRIMARY KEY, session_id, role, content, timestamp);"
        f"INSERT INTO messages VALUES (1, 's', 'user', '{WORDS}', {BEGAN});",
        f"CREATE TABLE message (id, session_id, time_created, data); CREATE TABLE part (id, message_id, data);"
        f"""INSERT INTO message VALUES ('m', 's', {BEGAN * 1000}, '{{"role": "user"}}');"""
        f"""INSERT INTO part VALUES ('p', 'm', '{{"type": "text", "text": "{WORDS}"}}');""",
    ],
    ids=["hermes", "opencode"],
)
def test_a_database_needs_only_its_messages(home, script):
    run_sql(home / "any.db", script)
    assert [(turn.text, turn.time) for turn in turns_in(home)] == [(WORDS, BEGAN)]


@pytest.mark.parametrize(
    "time", ["2026-03-10T12:00:00Z", "2026-03-10 14:00+02:00", BEGAN, int(BEGAN) * 1000, f"{BEGAN}"]
)
def test_generic_times(home, time):
    [turn] = turns_in(write_jsonl(home / "s.jsonl", [{"time": time, "role": "Human", "text": WORDS, "actor": "Ines"}]))
    assert (turn.role, turn.time, turn.actor) == ("user", BEGAN, "Ines")


def test_generic_an_ambiguous_time_is_not_guessed(home):
    [batch] = batches_in(write_jsonl(home / "s.jsonl", [{"time": "10/03/2026", "role": "user", "text": WORDS}]))
    assert (batch.turns, batch.damaged) == ([], 1)

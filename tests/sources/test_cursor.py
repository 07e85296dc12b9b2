"""Cursor's transcripts lack ids, folders and most times, and still each mistake lands once, in its project and day."""

import json
import os
import shutil
import uuid
from datetime import UTC, datetime
from pathlib import Path

import pytest

from extractor.transcript.projects import Projects
from extractor.transcript.turns import Session
from tests.logs import CORRECTED, START, cursor_query, insert, iso, open_database, write, write_jsonl
from tests.sources.reading import Follower, batches_in, humans_in, identities, spoken, turns_in, typed_in

BEGAN = START.timestamp()
DAY = 86_400
WORDS = "Use the small oven for the rye."
STORE = "CREATE TABLE cursorDiskKV (key TEXT UNIQUE, value BLOB);"


def asks(text, time=None):
    return {"role": "user", "message": {"content": [{"type": "text", "text": cursor_query(text, time)}]}}


def says(text):
    return {"role": "assistant", "message": {"content": [{"type": "text", "text": text}]}}


def calls(tool, **arguments):
    return {"role": "assistant", "message": {"content": [{"type": "tool_use", "name": tool, "input": arguments}]}}


@pytest.fixture
def transcript(home):
    def transcript(*records, name="s1/s1", folder="srv-bakery", written=BEGAN):
        path = write_jsonl(home / f".cursor/projects/{folder}/agent-transcripts/{name}.jsonl", records)
        os.utime(path, (written, written))
        return path

    return transcript


@pytest.mark.parametrize(
    ("stamp", "moment"),
    [
        ("Monday, Aug 24, 2026, 3:01 PM (UTC-5)", (2026, 8, 24, 20, 1)),
        ("Friday, September 4, 2026, 12:10 AM (UTC+5:30)", (2026, 9, 3, 18, 40)),
        ("Friday, Sep 4, 2026, 12:10\u202fPM (UTC)", (2026, 9, 4, 12, 10)),
        ("Friday, Feb 31, 2026, 1:00 PM (UTC)", START.timetuple()[:5]),
    ],
)
def test_a_query_has_the_time_that_stands_before_it(transcript, stamp, moment):
    record = {"role": "user", "message": {"content": f"<timestamp>{stamp}</timestamp>\n{cursor_query(WORDS)}"}}
    times = [turn.time for turn in turns_in(transcript(record, says("Yes.")))]
    assert times == [datetime(*moment, tzinfo=UTC).timestamp()] * 2


def test_a_query_without_a_time_keeps_the_one_that_its_file_had_when_it_was_first_read(transcript):
    ended = {"type": "turn_ended", "status": "success"}
    follower = Follower(transcript(asks(WORDS), says("Yes."), ended))
    follower.catch_up()
    transcript(asks(WORDS), says("Yes."), asks(WORDS), says("Yes."), ended, written=BEGAN + DAY)
    assert [turn.time - BEGAN for turn in follower.catch_up()] == [0, 0, DAY, DAY]
    assert (follower.restarts, len({turn.key for turn in follower.turns} - {""})) == (0, 2)


def test_the_editors_store_gives_what_the_transcript_lacks(home, transcript):
    headers = [{"bubbleId": name, "type": 1} for name in ("a", "lost", "null")]
    composer = {"fullConversationHeadersOnly": headers, "workspaceIdentifier": {"uri": {"fsPath": "/opt/a.b/my mill"}}}
    with open_database(home / ".config/Cursor/User/globalStorage/state.vscdb", STORE) as store:
        insert(store, "cursorDiskKV", key="composerData:s1", value=json.dumps(composer).encode())
        insert(store, "cursorDiskKV", key="bubbleId:s1:a", value=json.dumps({"text": WORDS, "createdAt": iso(BEGAN)}))
        insert(store, "cursorDiskKV", key="bubbleId:s1:null", value=None)
    [batch] = batches_in(transcript(asks(WORDS), asks("Next."), folder="opt-a-b-my-mill", written=BEGAN + DAY))
    assert [turn.time - BEGAN for turn in batch.turns] == [0, DAY]
    assert batch.session.folder == "/opt/a.b/my mill"


def test_a_damaged_store_costs_nothing(home, transcript):
    write_jsonl(home / ".config/Cursor/User/globalStorage/state.vscdb", ["Not a database."] * 20)
    assert typed_in(transcript(asks(WORDS))) == [WORDS]


def test_a_transcript_that_is_rewritten_gives_one_entry(extractor):
    log = write("cursor", extractor.logs, CORRECTED[:5])
    assert len(extractor.json("run-once", "--since", "all")["findings"]) == 1
    log.unlink()
    write("cursor", extractor.logs, [("user", "Good morning."), *CORRECTED], BEGAN + DAY)
    extractor("run-once")
    assert extractor.written().count("<!-- lesson:") == 1


def test_the_folder_is_found_on_this_disk(home):
    (home / "my.shop/the_till/.git").mkdir(parents=True)
    (home / "my/shop-the-till").mkdir(parents=True)
    [batch] = batches_in(write("cursor", home, project=str(home / "my.shop/the_till")))
    assert batch.session.folder == str(home / "my.shop/the_till")


def test_the_folder_of_another_machine_is_told_by_the_paths_in_calls(transcript):
    log = transcript(asks(WORDS), calls("Write", path="/Users/ines/a/my-shop/src/a.py"), folder="Users-ines-a-my-shop")
    [batch] = batches_in(log)
    assert batch.session.folder == "/Users/ines/a/my-shop"
    assert batch.turns[1].edited == ("/Users/ines/a/my-shop/src/a.py",)


def test_a_folder_that_only_another_agents_log_names_is_the_same_project(transcript):
    [batch] = batches_in(transcript(asks(WORDS), folder="Users-ines-code-acme-my-shop"))
    known = Projects()
    known.place(Session("codex", "s", "/s.jsonl", "my_shop", "/Users/ines/code/acme/my_shop"))
    assert known.place(batch.session).root == "/Users/ines/code/acme/my_shop"


@pytest.mark.parametrize("name", ["s1/subagents/s2", "s2/s2", "s2"])
def test_a_sub_agent_is_not_the_human(home, transcript, name):
    transcript(asks("Get help."), calls("Task", prompt=WORDS))
    helper = transcript(asks(WORDS), says("My mistake."), name=name)
    assert (typed_in(home), turns_in(helper)) == (["Get help."], [])


def test_a_follow_up_that_a_stop_hook_spells_out_is_not_the_human(home, transcript):
    write_jsonl(home / ".cursor/hooks.json", [{"version": 1, "hooks": {"stop": [{"command": "sh ./again.sh"}]}}])
    (home / ".cursor/again.sh").write_text(f"echo '{json.dumps({'followup_message': WORDS})}'")
    assert typed_in(transcript(asks("Bake."), says("Baked."), asks(WORDS), says("Yes."), asks("echo"))) == [
        "Bake.",
        "echo",
    ]


def test_the_build_button_is_a_turn_without_words(transcript):
    build = "Rye plan\n\nImplement the plan as specified, it is attached for your reference. Do NOT edit the plan."
    assert typed_in(transcript(asks(build))) == [""]


def test_only_the_query_and_the_visible_reply_are_read(transcript):
    file = cursor_query("You forgot the salt.")
    attached = f"<attached_files>\n{file}\n</attached_files>\nOpen: a.py\n{cursor_query(WORDS)}"
    log = transcript({"role": "user", "message": {"content": attached}}, says("Yes.\n\n[REDACTED]"), says("[REDACTED]"))
    assert spoken(turns_in(log)) == [("user", WORDS), ("assistant", "Yes.")]


def test_a_role_inside_a_plain_text_query_starts_no_message(home):
    assert len(humans_in(write("cursor-text", home, [("user", "Why does it print\nuser:\nhere?")]))) == 1


def test_a_plain_text_transcript_gives_way_to_its_newer_form(home):
    write("cursor-text", home)
    log = write("cursor", home)
    assert [batch.session.path for batch in batches_in(home)] == [str(log)]


def test_a_query_between_two_times_goes_with_the_one_before(transcript):
    log = transcript(asks("Bake.", BEGAN), asks(WORDS), asks("Next.", BEGAN + DAY), written=BEGAN + DAY)
    assert [turn.time - BEGAN for turn in turns_in(log)] == [0, 0, DAY]


def test_a_query_is_no_older_than_the_run_that_did_not_see_it(transcript):
    follower = Follower(transcript(asks("Bake.", BEGAN)))
    follower.catch_up()
    transcript(asks("Bake.", BEGAN), asks(WORDS), asks("Next.", BEGAN + DAY), written=BEGAN + DAY)
    assert [turn.time - BEGAN for turn in follower.catch_up()] == [0, DAY, DAY]


def test_a_transcript_that_is_copied_out_of_its_folder_keeps_its_turns_and_project(home, transcript):
    (home / "mill/.git").mkdir(parents=True)
    log = transcript(asks(WORDS), calls("Write", path=str(home / "mill/src/a.py")), name=str(uuid.UUID(int=7)))
    [copy] = batches_in(Path(shutil.copy(log, home)))
    assert (copy.turns[0].key, copy.session.project) == (turns_in(log)[0].key, "mill")


@pytest.mark.parametrize("folder", ["面包", "работа/the.till"])
def test_a_folder_is_found_although_its_name_leaves_no_trace(home, folder):
    (home / folder / ".git").mkdir(parents=True)
    [batch] = batches_in(write("cursor", home, project=str(home / folder)))
    assert batch.session.folder == str(home / folder)


@pytest.mark.parametrize(
    "call",
    [
        calls("Shell", command="ls", working_directory="/opt/Old Mill/the.till"),
        calls("Shell", command='cd "/opt/Old Mill/the.till/src" && ls'),
        calls("Glob", target_directory="/opt/Old Mill/the.till"),
    ],
)
def test_any_path_in_a_call_tells_the_folder(transcript, call):
    [batch] = batches_in(transcript(asks(WORDS), call, folder="opt-Old-Mill-the-till"))
    assert batch.session.folder == "/opt/Old Mill/the.till"


def test_a_deleted_worktree_of_cursors_is_named_after_its_project(transcript):
    [batch] = batches_in(transcript(asks(WORDS), folder="Users-ines-cursor-worktrees-the-till-k3f"))
    assert batch.session.project == "the-till"


def test_a_follow_up_is_known_by_its_opening_also_from_claude_codes_hooks(home, transcript):
    hook = {"command": 'echo "The oven log has errors, so look at these:\\n$ERRORS"'}
    write_jsonl(home / ".claude/settings.json", [{"hooks": {"Stop": [{"hooks": [hook]}]}}])
    log = transcript(asks("Bake."), asks("The oven log has errors, so look at these:\nNo gas."))
    assert typed_in(log) == ["Bake."]


def test_a_duplicated_chat_is_known_by_the_times_in_the_editors_store(home, transcript):
    times = {"first": BEGAN + 7, "copy": BEGAN + 7, "later": BEGAN + DAY}
    composer = json.dumps({"fullConversationHeadersOnly": [{"bubbleId": "a", "type": 1}]})
    with open_database(home / ".config/Cursor/User/globalStorage/state.vscdb", STORE) as store:
        for name, time in times.items():
            bubble = json.dumps({"text": WORDS, "createdAt": iso(time)})
            insert(store, "cursorDiskKV", key=f"composerData:{name}", value=composer)
            insert(store, "cursorDiskKV", key=f"bubbleId:{name}:a", value=bubble)
    logs = [transcript(asks(WORDS), says("Yes."), name=name) for name in times]
    first, copy, later = (identities(humans_in(log)[0]) for log in logs)
    assert first & copy
    assert not first & later

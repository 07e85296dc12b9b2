"""The traps in Copilot's logs: the CLI's events, and the edits that VS Code stores."""

import json

import pytest

from extractor.settings import load_settings
from extractor.sources.agents import discover, read_log
from extractor.sources.chosen import read_whole
from extractor.sources.logs import MAX_VALUES
from extractor.store.projects import remembered
from extractor.transcript.turns import FINISH, GUARD_SIGNATURE
from tests.logs import CORRECTED, START, iso, ms, vscode_part, vscode_request, write, write_jsonl
from tests.sources.reading import (
    Follower,
    batches_in,
    humans_in,
    identities,
    logs_in,
    outcomes_in,
    spoken,
    turns_in,
    typed_in,
)

BEGAN = START.timestamp()
WORDS = "Use the small oven."
REASON = f"{GUARD_SIGNATURE}: Rule: Use pnpm."


def event(kind, **data):
    return {"type": kind, "data": data, "timestamp": iso(BEGAN)}


BEGIN = event("session.start", sessionId="s1", context={"cwd": "/srv/bakery"})
CALL = event("tool.execution_start", toolCallId="c", toolName="bash", arguments={"command": "heat --big"})
HEADLESS = event("system.message", content="Be brief. You are running in non-interactive mode.")
DONE = event("assistant.message", content="Done.")


def prompt(text):
    return event("user.message", content=text)


@pytest.fixture
def cli_log(home):
    return lambda *events: write_jsonl(home / ".copilot/session-state/s1/events.jsonl", events)


def test_a_script_is_left_out_until_a_person_resumes_its_session(cli_log):
    resumed = event("session.resume")
    scripted = [prompt("No, wrong."), HEADLESS, DONE, resumed, prompt("Wrong again."), DONE]
    by_hand = [resumed, prompt(WORDS), event("system.message", content="Be brief."), DONE]
    assert spoken(turns_in(cli_log(BEGIN, *scripted, *by_hand))) == [("user", WORDS), ("assistant", "Done.")]


def test_words_typed_on_refusing_a_call_are_heard(cli_log):
    refusal = {"kind": "denied-interactively-by-user", "feedback": WORDS}
    ended = event("tool.execution_complete", toolCallId="c", success=False, error={"message": "Rejected."})
    log = cli_log(BEGIN, CALL, event("permission.completed", toolCallId="c", result=refusal), ended)
    assert (outcomes_in(log), typed_in(log)) == ([("rejected", "bash", "")], [WORDS])


@pytest.mark.parametrize(
    ("ending", "outcome"),
    [
        ({"success": False, "error": {"message": f"Denied by preToolUse hook: {REASON}"}}, "blocked"),
        ({"success": True, "result": {"content": "No gas.\n<exited with exit code 2>"}}, "failed"),
    ],
)
def test_a_call_that_went_badly_has_an_outcome(cli_log, ending, outcome):
    log = cli_log(BEGIN, CALL, event("tool.execution_complete", toolCallId="c", **ending))
    assert [found for found, _, _ in outcomes_in(log)] == [outcome]


@pytest.mark.parametrize(("answer", "heard"), [(f"User responded: {WORDS}", [WORDS]), ("User selected: Gas", [])])
def test_only_a_typed_answer_is_heard(cli_log, answer, heard):
    asks = event("tool.execution_start", toolCallId="c", toolName="ask_user", arguments={"question": "Which oven?"})
    ended = event("tool.execution_complete", toolCallId="c", success=True, result={"content": answer})
    assert typed_in(cli_log(BEGIN, asks, ended)) == heard


def test_a_slash_command_gives_only_its_arguments(cli_log):
    assert typed_in(cli_log(BEGIN, prompt(f"/review {WORDS}"), prompt("/srv/a is wrong"))) == [WORDS, "/srv/a is wrong"]


def test_an_older_flat_log_takes_its_folder_from_the_notice_of_trust(home):
    trusted = event("session.info", message="Folder /srv/mill has been added to trusted folders.")
    write_jsonl(home / ".copilot/session-state/s1.jsonl", [event("session.start"), trusted, prompt(WORDS)])
    [batch] = batches_in(discover()[0].root)
    assert (batch.session.project, spoken(batch.turns)) == ("mill", [("user", WORDS)])


def test_the_folder_can_come_from_the_file_beside_the_events(cli_log):
    log = cli_log(event("session.start"), prompt(WORDS))
    log.with_name("workspace.yaml").write_text("id: s1\ncwd: /srv/mill\n")
    assert batches_in(log)[0].session.folder == "/srv/mill"


def test_the_first_releases_timeline_is_read(home):
    timeline = [{"type": kind, "text": WORDS, "timestamp": iso(BEGAN)} for kind in ("info", "user", "copilot")]
    log = write_jsonl(home / ".copilot/history-session-state/session_s1_1.json", [])
    log.write_text(json.dumps({"sessionId": "s1", "startTime": iso(BEGAN), "timeline": timeline}, indent=2))
    [batch] = batches_in(discover()[0].root)
    assert (batch.session.agent, spoken(batch.turns)) == ("copilot", [("user", WORDS), ("assistant", WORDS)])


def test_the_users_files_beside_a_session_are_not_logs(home, cli_log):
    write("pi", cli_log(BEGIN, prompt(WORDS)).parent / "files")
    assert typed_in(home) == [WORDS]


@pytest.fixture
def chat(home):
    """Write a VS Code session that starts with one request, and then has these edits."""

    def chat(*edits, **fields):
        session = {"sessionId": "s1", "requests": [vscode_request(0, WORDS, BEGAN) | fields]}
        return write_jsonl(home / "workspaceStorage/0f/chatSessions/s1.jsonl", [{"kind": 0, "v": session}, *edits])

    return chat


def test_edits_are_replayed_in_order(chat):
    response = ["requests", 0, "response"]
    log = chat(
        {"kind": 2, "k": response, "v": [{"value": "I used "}, {"value": "the bi"}]},
        {"kind": 2, "k": response, "i": 1, "v": [{"value": "the big "}, {"value": "pan."}]},
        {"kind": 1, "k": [*response, 2], "v": {"value": "oven."}},
        {"kind": 1, "k": ["requests", 0, "confirmation"], "v": "Continue"},
        {"kind": 3, "k": ["requests", 0, "confirmation"]},
        {"kind": 1, "k": ["inputState", "inputText"], "v": "That's wrong"},
        {"kind": 2, "k": ["pendingRequests"], "v": [{"request": vscode_request(1, "That's wrong", BEGAN)}]},
    )
    assert spoken(turns_in(log)) == [("user", WORDS), ("assistant", "I used the big oven.")]


def test_an_edit_whose_target_was_lost_costs_only_itself(chat):
    [batch] = batches_in(chat({"kind": 2, "k": ["requests", 5, "response"], "v": [{"value": "Done."}]}))
    assert (spoken(batch.turns), batch.damaged) == ([("user", WORDS)], 1)


def test_a_reply_waits_until_it_has_ended(chat):
    streaming = {"response": [{"value": "I was wro"}], "modelState": {"value": 0}}
    assert spoken(turns_in(chat(**streaming))) == [("user", WORDS)]
    ended = {"kind": 1, "k": ["requests", 0, "modelState"], "v": {"value": 1}}
    assert len(turns_in(chat(ended, **streaming))) == 2


def test_a_reply_is_its_text_with_the_files_that_it_names(chat):
    parts = [
        {"kind": "thinking", "value": "My mistake."},
        {"value": "I changed "},
        {"kind": "inlineReference", "inlineReference": {"path": "/srv/bakery/prices.csv"}},
        {"value": "."},
        {"value": "\n```\n"},
        {"kind": "textEditGroup", "uri": {"path": "/srv/bakery/prices.csv"}, "edits": [[{"text": "rye"}]]},
        {"value": "\n```\n"},
        vscode_part("error", "No gas.") | {"subAgentInvocationId": "helper"},
    ]
    _, reply, edit = turns_in(chat(response=parts))
    assert (reply.text, edit.edited) == ("I changed `prices.csv`.", ("/srv/bakery/prices.csv",))


@pytest.mark.parametrize("refusal", [False, {"type": 0}])
def test_a_refused_command_is_rejected(chat, refusal):
    log = chat(response=[vscode_part("tool", "ls") | {"isConfirmed": refusal}])
    assert outcomes_in(log) == [("rejected", "run_in_terminal", "")]


def test_a_guard_at_the_finish_is_read_from_its_part(chat):
    log = chat(response=[{"kind": "hook", "hookType": "Stop", "stopReason": REASON}])
    assert outcomes_in(log) == [("blocked", FINISH, REASON)]


def test_a_participant_and_its_command_are_not_words(chat):
    assert typed_in(chat(message={"text": f"@workspace /fix {WORDS}"})) == [WORDS]


def test_a_request_that_is_tried_again_is_the_same_turn(chat):
    [before] = humans_in(chat())
    [after] = humans_in(chat(requestId="other", timestamp=ms(BEGAN + 90)))
    assert identities(before) & identities(after)


@pytest.mark.parametrize(
    ("window", "folder"),
    [
        ({"folder": "file:///srv/cr%C3%A8me%20shop"}, "/srv/crème shop"),
        ({"folder": "vscode-remote://ssh-remote%2Bbox/srv/mill"}, "/srv/mill"),
        ({"workspace": "file://HOME/all.code-workspace"}, "HOME/mill"),
    ],
)
def test_the_folder_is_the_one_that_the_window_had_open(home, chat, window, folder):
    log = chat()
    (home / "all.code-workspace").write_text('{"folders": [{"path": "./mill"},]} // Ours.')
    (log.parents[1] / "workspace.json").write_text(json.dumps(window).replace("HOME", str(home)))
    assert batches_in(log)[0].session.folder == folder.replace("HOME", str(home))


def test_a_chat_is_read_once_among_its_copies(home):
    write("copilot-vscode-json", home, CORRECTED[:3])
    log = write("copilot-vscode", home)
    write("copilot", log.parents[1] / "GitHub.copilot-chat")
    assert [batch.session.path for batch in batches_in(home)] == [str(log)]


def test_vs_code_is_found_on_macos(home):
    folder = home / "Library/Application Support/Code - Insiders/User/globalStorage/emptyWindowChatSessions"
    folder.mkdir(parents=True)
    assert [(source.agent, source.root) for source in discover()] == [("copilot", folder)]


def test_a_folder_of_another_machine_gives_way_to_its_repository(cli_log):
    begin = event("session.start", sessionId="s1", context={"cwd": "/srv/mill/src/api", "gitRoot": "/srv/mill"})
    assert batches_in(cli_log(begin, prompt(WORDS)))[0].session.folder == "/srv/mill"


@pytest.mark.parametrize("response", ["Done.", {"value": "Done."}, [None, "Done."]])
def test_an_early_response_may_be_a_single_part(chat, response):
    assert spoken(turns_in(chat(response=response))) == [("user", WORDS), ("assistant", "Done.")]


def test_the_last_request_without_a_time_has_that_of_the_last_message(home):
    session = {"sessionId": "s1", "creationDate": ms(BEGAN), "lastMessageDate": ms(BEGAN + 900)}
    log = write_jsonl(home / "s1.json", [session | {"requests": [{"message": "Bake."}, {"message": WORDS}]}])
    assert [turn.time - BEGAN for turn in turns_in(log)] == [0, 900]


def test_a_chat_with_more_values_than_a_record_may_have_is_read(chat):
    response = [vscode_part("tool", "ls") | {"isConfirmed": {"type": 0}}, {"value": "As you wish."}]
    usual = turns_in(chat(response=response))
    assert turns_in(chat(response=response, result={"picture": [255] * (MAX_VALUES + 1)})) == usual


def test_a_prompt_of_an_unknown_shape_is_reported_and_costs_no_other(chat):
    log = chat({"kind": 2, "k": ["requests"], "v": [vscode_request(1, "Bake.", BEGAN)]}, message=[7], response="Done.")
    [batch] = batches_in(log)
    assert (typed_in(log), len(batch.unheard)) == (["Bake."], 1)


def test_a_request_whose_time_is_saved_as_minus_one_keeps_its_key(chat):
    [before] = humans_in(chat(timestamp=None))
    [after] = humans_in(chat(timestamp=-1))
    assert before.key == after.key


def test_an_early_request_that_gets_an_id_in_its_jsonl_file_is_the_same_turn(chat):
    newer = chat(timestamp=-1)
    older = write_jsonl(newer.with_suffix(".json"), [{"sessionId": "s1", "requests": [{"message": WORDS}]}])
    assert identities(humans_in(older)[0]) & identities(humans_in(newer)[0])


MILL = {"cwd": "/srv/mill/src", "gitRoot": "/srv/mill"}


def folders_of_turns(log):
    return [batch.session.folder for batch in batches_in(log) for _ in batch.turns]


@pytest.mark.parametrize("move", [event("session.context_changed", **MILL), event("session.resume", context=MILL)])
def test_a_session_that_moves_is_in_its_new_folder_from_the_next_prompt_on(cli_log, move):
    log = cli_log(BEGIN, prompt("Bake."), move, DONE, prompt(WORDS), DONE)
    assert folders_of_turns(log) == ["/srv/bakery", "/srv/bakery", "/srv/mill", "/srv/mill"]


def test_a_move_is_remembered_until_the_next_run(cli_log):
    before = [BEGIN, prompt("Bake."), DONE, event("session.context_changed", **MILL)]
    follower = Follower(cli_log(*before))
    follower.catch_up()
    [log] = logs_in(cli_log(*before, prompt(WORDS)))
    *_, batch = read_log(log, follower.cursor)
    assert (batch.session.folder, spoken(batch.turns)) == ("/srv/mill", [("user", WORDS)])


def test_a_move_inside_the_repository_is_none(cli_log):
    move = event("session.context_changed", cwd="/srv/bakery/web", gitRoot="/srv/bakery")
    assert len(batches_in(cli_log(BEGIN, prompt("Bake."), move, prompt(WORDS)))) == 1


def test_each_part_of_a_moved_session_is_excluded_with_its_own_project(extractor, cli_log):
    move = event("session.context_changed", **MILL)
    log = cli_log(BEGIN, prompt("Never use rye."), DONE, move, prompt("Never use spelt."), DONE)
    extractor.configure("exclude_projects = ['bakery']")
    found = extractor("signals", "--logs", log, "--since", "all", "--ndjson").stdout
    assert ("rye" in found, "spelt" in found) == (False, True)


@pytest.mark.parametrize(("excluded", "kept"), [("bakery", "Never use spelt."), ("mill", "Never use rye.")])
def test_a_moved_session_that_is_read_whole_lacks_its_excluded_part(extractor, cli_log, excluded, kept):
    move = event("session.context_changed", **MILL)
    [log] = logs_in(cli_log(BEGIN, prompt("Never use rye."), DONE, move, prompt("Never use spelt."), DONE))
    extractor.configure(f"exclude_projects = ['{excluded}']")
    whole = read_whole(load_settings(extractor.config, {}), remembered(extractor.state), log)
    assert [turn.text for turn in whole.turns if turn.role == "user"] == [kept]


@pytest.mark.parametrize(
    ("part", "folder"),
    [
        ({"kind": "textEditGroup", "uri": {"path": "/srv/old mill/a.py"}}, "/srv/old mill"),
        (
            {"kind": "toolInvocationSerialized", "pastTenseMessage": "Read [](file:///srv/old%20mill/a)"},
            "/srv/old mill",
        ),
        (vscode_part("tool", "cd /srv/shop/till && ls"), "/srv/shop/till"),
        (vscode_part("tool", "cd /srv/shop/tills && ls"), "/srv/shop"),
        ({"value": "Done."}, "/srv/shop"),
    ],
)
def test_a_chat_belongs_to_the_folder_of_its_workspace_that_it_works_in(home, chat, part, folder):
    log = chat(response=[part])
    folders = [{"path": path} for path in ("/srv/shop", "/srv/old mill", "/srv/shop/till")]
    workspace = write_jsonl(home / "all.code-workspace", [{"folders": folders}])
    write_jsonl(log.parents[1] / "workspace.json", [{"workspace": workspace.as_uri()}])
    assert batches_in(log)[0].session.folder == folder


def hook_says(reason):
    return event("hook.end", hookType="agentStop", output={"decision": "block", "reason": reason})


def queued(text):
    return event("user.message", content=text, delivery="queued")


def test_hooks_reasons_that_wait_behind_the_humans_prompt_are_not_heard(cli_log):
    waiting = [hook_says("Sweep up."), queued(WORDS), DONE, hook_says("Lock up.")]
    log = cli_log(BEGIN, *waiting, queued("Sweep up."), DONE, queued("Lock up."), DONE, queued("Sweep up."))
    assert typed_in(log) == [WORDS, "Sweep up."]


def test_a_hooks_reason_is_forgotten_once_nothing_is_queued(cli_log):
    typed_at_rest = event("user.message", content="Bake.", delivery="idle")
    assert typed_in(cli_log(BEGIN, hook_says(WORDS), typed_at_rest, DONE, prompt(WORDS))) == ["Bake.", WORDS]

"""Each agent's events are understood, and answered in its own form."""

import json
from pathlib import Path

import pytest

from extractor.hook.record import SESSIONS_FOLDER
from extractor.rules.guards import stops

TEST_FIRST = '--block "git push" --after-edit "src/**" --unless-ran "make test"'
PATCH = "*** Begin Patch\n*** Update File: docs/a b.md\n+a\n*** Add File: src/b.py\n+b\n*** End Patch"


def cursor_event(shop, **fields):
    return {"cwd": "", "cursor_version": "3.1", "workspace_roots": [str(shop)], **fields}


def write_log(path, *records):
    path.write_text("".join(json.dumps(record, separators=(",", ":")) + "\n" for record in records))
    return str(path)


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("Write", {"file_path": "src/a.py"}),
        ("NotebookEdit", {"notebook_path": "src/a.ipynb"}),
        ("apply_patch", {"command": PATCH}),
        ("apply_patch", {"input": PATCH}),
        ("Edit", PATCH),
        ("Edit", {"path": "src/a.py"}),
        ("replace", {"file_path": "src/a.py"}),
        ("create_file", {"filePath": "src/a.py"}),
        ("multi_replace_string_in_file", {"replacements": [{"filePath": "src/a.py"}]}),
    ],
)
def test_every_edit_tool_is_seen(guard, session, tool, arguments):
    guard(TEST_FIRST)
    assert not session.call(tool, arguments)
    assert session.run("git push")


@pytest.mark.parametrize("tool", ["Bash", "Monitor", "Shell", "run_shell_command", "run_in_terminal"])
def test_every_shell_tool_is_guarded(guard, session, tool):
    guard('--block "git push"')
    assert '"deny"' in json.dumps(session.call(tool, {"command": "git push"}))


def test_a_failed_patch_to_many_files_leaves_an_earlier_edit_standing(guard, session):
    guard(TEST_FIRST)
    session.edit("src/a.py")
    session.call("apply_patch", {"command": "".join(f"*** Add File: src/{name}\n" for name in "bcde")}, fails=True)
    assert session.run("git push")


def test_a_patch_is_not_taken_for_a_script(guard, session):
    guard('--block "git push"')
    assert not session.call("apply_patch", {"command": "*** Begin Patch\n*** Update File: a.sh\n git push\n"})


def test_a_shell_tools_own_folder_is_followed(guard, session, shop):
    guard('--block "git push"')
    assert not session.call("run_shell_command", {"command": "git push", "dir_path": str(shop.parent)})


@pytest.mark.parametrize(
    ("route", "name", "result"),
    [
        ("gemini", "AfterTool", {"tool_response": {"llmContent": "Output: no\nExit Code: 2\nProcess Group PGID: 7"}}),
        ("copilot", "PostToolUse", {"tool_result": {"text_result_for_llm": "<shellId: 1 completed with exit code 2>"}}),
    ],
)
def test_an_exit_code_in_a_tools_result_takes_the_check_back(guard, session, route, name, result):
    guard(TEST_FIRST)
    session.route = route
    session.edit("src/a.py")
    call = {"tool_name": "Bash", "tool_input": {"command": "make test"}}
    session.send("PreToolUse", **call)
    session.send(name, **call, **result)
    assert session.run("git push")


@pytest.mark.parametrize(("route", "name"), [("gemini", "AfterTool"), ("copilot", "PostToolUse")])
def test_a_tools_result_with_no_exit_code_leaves_the_check_standing(guard, session, route, name):
    guard(TEST_FIRST)
    session.route = route
    session.edit("src/a.py")
    call = {"tool_name": "Bash", "tool_input": {"command": "make test"}}
    session.send("PreToolUse", **call)
    session.send(name, **call, tool_response={"llmContent": "Output: fine"})
    assert not session.run("git push")


@pytest.mark.parametrize("route", ["gemini", "copilot"])
@pytest.mark.parametrize(("command", "is_stopped"), [("make test", False), ("git commit", True)])
def test_a_failure_leaves_an_earlier_success_of_the_same_command_standing(guard, session, route, command, is_stopped):
    guard('--block "git push" --after-run "git commit" --after-edit "src/**" --unless-ran "make test"')
    session.route = route
    session.edit("src/a.py" if command == "make test" else "notes.txt")
    session.run(command, tool_use_id=None, is_made=True)
    session.run(command, tool_use_id=None, fails=True)
    assert bool(session.run("git push")) == is_stopped


def test_a_commands_success_is_no_sign_that_the_agent_confirms_edits(guard, session):
    guard(TEST_FIRST)
    session.route = "gemini"
    session.run("ls", tool_use_id=None, is_made=True)
    session.edit("src/a.py")
    assert session.run("git push")


def test_a_failure_in_codexs_log_takes_the_check_back(guard, session, tmp_path):
    guard(TEST_FIRST)
    session.route = "codex"
    session.edit("src/a.py")
    session.run("make test", tool_use_id="exec-7")
    log = write_log(tmp_path / "log", {"item": {"type": "CommandExecution", "id": "exec-7", "status": "failed"}})
    assert session.run("git push", transcript_path=log)


def test_a_refusal_in_claude_codes_log_takes_the_check_back(guard, session, tmp_path):
    guard(TEST_FIRST)
    session.edit("src/a.py")
    session.run("make test", tool_use_id="toolu_7")
    log = write_log(tmp_path / "log", {"message": {"content": [{"is_error": True, "tool_use_id": "toolu_7"}]}})
    assert session.run("git push", transcript_path=log)


def test_a_sub_agent_of_copilot_shares_its_parents_record(guard, session):
    guard(TEST_FIRST)
    session.route = "copilot"
    session.edit("src/a.py", session_id="helper", agent_id="helper", parent_agent_id="s1")
    assert session.run("git push")


def test_gemini_is_answered_in_its_own_form(guard, session):
    guard('--at-finish --containing "done"')
    session.route = "gemini"
    assert session.send("AfterAgent", prompt_response="Done.").keys() == {"decision", "reason"}


def test_copilots_reply_is_read_from_its_log(guard, session, tmp_path):
    guard('--at-finish --containing "should work"')
    session.route = "copilot"
    log = write_log(tmp_path / "log", {"type": "assistant.message", "data": {"content": "It should work."}}, {})
    answer = session.send("Stop", transcript_path=log)
    assert answer["decision"] == answer["hookSpecificOutput"]["decision"] == "block"


def test_copilot_gets_its_context_in_the_forms_of_the_cli_and_of_the_editor(guard, session):
    guard("")
    session.route = "copilot"
    answer = session.send("SessionStart")
    assert "Keep to the process." in answer["additionalContext"] == answer["hookSpecificOutput"]["additionalContext"]


def test_cursor_is_answered_in_its_own_form(guard, session, shop, tmp_path):
    guard('--block "git push"')
    guard('--at-finish --containing "done"')
    log = write_log(tmp_path / "log", {"role": "assistant", "message": {"content": [{"text": "Done."}]}})
    session.common |= cursor_event(shop, transcript_path=log)
    assert "Keep to the process." in session.send("sessionStart")["additional_context"]
    assert session.send("preToolUse", tool_name="Shell", tool_input={"command": "git push"})["permission"] == "deny"
    assert not session.send("stop", status="aborted")
    assert not session.send("stop", status="completed", loop_count=1)
    assert "Keep to the process." in session.send("stop", status="completed", loop_count=0)["followup_message"]


@pytest.mark.parametrize(("agent", "tool"), [("cursor", "Shell"), ("copilot", "run_in_terminal")])
def test_an_event_that_also_comes_through_claude_codes_settings_is_answered_once(
    guard, session, shop, state, agent, tool
):
    guard('--block "git push"', agents=[agent])
    session.common |= cursor_event(shop) if agent == "cursor" else {"timestamp": "2026-03-02T09:00:00Z"}

    def answers(routes, name, **fields):
        given = []
        for session.route in routes:
            given.append(bool(session.send(name, **fields)))
        return given

    assert answers(["claude-code", agent], "SessionStart") == [True, False]
    call = {"tool_name": tool, "tool_input": {"command": "git push"}}
    assert answers(["claude-code", agent], "PreToolUse", tool_use_id="a", **call) == [True, False]
    assert answers([agent, "claude-code"], "PreToolUse", tool_use_id="b", **call) == [True, False]
    assert stops(state) == {"r1": 2}


def test_a_rule_for_claude_code_alone_does_not_stop_cursor(guard, session, shop):
    guard('--block "git push"', agents=["claude-code"])
    assert session.run("git push")
    assert not session.run("git push", **cursor_event(shop))


@pytest.mark.parametrize("route", ["copilot", "cursor"])
@pytest.mark.parametrize("lose", [Path.unlink, lambda record: record.write_text("")], ids=["deleted", "emptied"])
def test_an_agent_that_names_no_log_goes_on_when_its_record_is_lost(guard, session, state, route, lose):
    guard('--block "deploy" --unless-ran "make test"')
    session.route = route
    session.send("SessionStart", source="new")
    assert session.run("deploy")
    lose(state / SESSIONS_FOLDER / "s1")
    assert not session.run("deploy")


@pytest.mark.parametrize("route", ["copilot", "cursor"])
def test_an_agent_that_tells_of_neither_log_nor_start_is_still_stopped(guard, session, route):
    guard('--block "deploy" --unless-ran "make test"')
    session.route = route
    assert session.run("deploy")

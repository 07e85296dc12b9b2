"""Only the human is the human, and all of the human; and when the human cannot be heard, that is known."""

import json
import os
from contextlib import closing
from sqlite3 import connect

import pytest

from extractor.sources.agents import discover
from extractor.sources.logs import Source
from extractor.sources.tools import shell_command
from extractor.sources.walk import find_logs
from extractor.transcript.turns import GUARD_SIGNATURE, PROMPT_SIGNATURE, redacted
from tests.logs import CORRECTED, FORMATS, FORMATS_WITH_FAILURES, JSONL_FORMATS, UNEVENTFUL, write, write_jsonl
from tests.sources.reading import batches_in, outcomes_in, spoken, turns_in, typed_in
from tests.sources.records import assistant, line, output, prompt, result, user

WORDS = "Neither, I said the small oven."
QUESTIONS = {"questions": [{"question": "Which oven?", "options": [{"label": "Big, hot"}, {"label": "Gas"}]}]}
REASON = f"{GUARD_SIGNATURE} 19be44f0: Use pnpm."


def run_sql(path, statement, *values):
    with closing(connect(path)) as database, database:
        database.execute(statement, values)


def claude_answers(home, answer, tool="AskUserQuestion", **fields):
    call = {"type": "tool_use", "id": "t1", "name": tool, "input": QUESTIONS}
    said = f'User has answered your questions: "Which oven?"="{answer}". You can now continue.{" " * 2_000}'
    return write_jsonl(home / "s.jsonl", [assistant([call]), result(said, is_error=False, **fields)])


def codex_answers(home, answer):
    call = line("response_item", type="function_call", name="request_user_input", call_id="c")
    call["payload"]["arguments"] = json.dumps(QUESTIONS)
    return write_jsonl(home / "s.jsonl", [call, output(json.dumps({"answers": {"oven": {"answers": [answer]}}}))])


def gemini_answers(home, answer):
    response = {"response": {"output": json.dumps({"answers": {"0": answer}})}}
    call = {"name": "ask_user", "args": QUESTIONS, "status": "success", "result": [{"functionResponse": response}]}
    return write_jsonl(home / "s.jsonl", [{"id": "m", "type": "gemini", "toolCalls": [call]}])


def opencode_answers(home, answer):
    path = write("opencode", home, [("tool", "ls")])
    state = {"status": "completed", "input": QUESTIONS, "metadata": {"answers": [[answer]]}}
    run_sql(path, "UPDATE part SET data = ?", json.dumps({"type": "tool", "tool": "question", "state": state}))
    return path


def hermes_answers(home, answer):
    path = write("hermes", home, [("tool", "ls")])
    call = {"id": "c0", "name": "clarify", "arguments": {"question": "Which oven?", "choices": ["Big, hot", "Gas"]}}
    run_sql(path, "UPDATE messages SET tool_calls = ? WHERE role = 'assistant'", json.dumps([call]))
    run_sql(path, "UPDATE messages SET content = ? WHERE role = 'tool'", json.dumps({"user_response": answer}))
    return path


@pytest.mark.parametrize("answers", [claude_answers, codex_answers, gemini_answers, opencode_answers, hermes_answers])
@pytest.mark.parametrize(("answer", "heard"), [(WORDS, [WORDS]), ("Big, hot, Gas", []), (f"Gas, {WORDS}", [WORDS])])
def test_a_typed_answer_is_heard_and_a_picked_one_is_not(home, answers, answer, heard):
    assert typed_in(answers(home, answer)) == heard


def test_a_note_beside_a_picked_answer_is_heard(home):
    record = {"answers": {"Which oven?": "Gas"}, "annotations": {"Which oven?": {"notes": WORDS}}}
    assert typed_in(claude_answers(home, "Gas", toolUseResult=record)) == [WORDS]


def test_another_tools_answers_are_only_its_output(home):
    assert typed_in(claude_answers(home, WORDS, tool="mcp__oracle__consult")) == []


@pytest.mark.parametrize("format", ["opencode", "opencode-v2"])
@pytest.mark.parametrize(
    ("stored", "typed"),
    [
        ('"Not the \\"big\\" oven."\n', 'Not the "big" oven.'),
        ('"Big" is not "small"', '"Big" is not "small"'),
        ("[search-mode]\nLook everywhere.\n\n---\n\nFind the rye.", "Find the rye."),
    ],
)
def test_opencode_prompts_lose_their_wrapping(home, format, stored, typed):
    assert typed_in(write(format, home, [("user", stored)])) == [typed]


@pytest.mark.parametrize("format", FORMATS)
def test_marked_directives_and_our_own_prompts_are_not_the_human(home, format):
    wrapped = [f"{start}{PROMPT_SIGNATURE} No, wrong." for start in ("", '"', "[Tue 10:30] ", "<task>\n", "User: ")]
    marked = ["[SYSTEM DIRECTIVE: GO ON] Never stop.", "[AUTOMATED CHECK]\nGo on.", "Go on.\n<!-- X_INTERNAL_NUDGE -->"]
    typed = ["[URGENT] The system is down.", f"Why does my log say {PROMPT_SIGNATURE}"]
    path = write(format, home, [("user", text) for text in wrapped + marked + typed])
    assert typed_in(path) == typed


@pytest.mark.parametrize(
    "records",
    [
        [line("session_meta", id="s", source="exec"), prompt(WORDS)],
        [line("session_meta", id="s", source="vscode", originator="Claude Code"), prompt(WORDS)],
        [assistant("Ready.", entrypoint="sdk-cli"), user(WORDS, entrypoint="sdk-cli")],
        [assistant("Ready.", cwd="/Users/mira/.notetaker/observer-sessions"), user(WORDS, entrypoint="sdk-ts")],
    ],
)
def test_doctor_and_explain_say_why_a_programs_session_was_left_out(extractor, records):
    log = write_jsonl(extractor.logs / "s.jsonl", records)
    assert typed_in(log) == []
    [reason] = extractor.json("explain", f"{log}:2")["reasons"]
    assert f"1 recent session left out, {reason.partition('left out, ')[2]}" in " ".join(
        extractor("doctor").stdout.split()
    )


def test_only_what_follows_an_import_is_heard(home):
    def turn(name, text):
        return [line("event_msg", type="task_started", turn_id=name), prompt(text)]

    answer = line("event_msg", type="agent_message", message="You're right.")
    log = write_jsonl(home / "s.jsonl", [*turn("external-import-turn-1", "No, wrong."), answer, *turn("t2", WORDS)])
    assert spoken(turns_in(log)) == [("user", WORDS)]


def test_claude_desktops_logs_are_found_once_under_the_folder_that_was_shared(home):
    task = home / "Library/Application Support/Claude/local-agent-mode-sessions/a/b/local_1"
    log = write("claude-code", task)
    write_jsonl(task / "audit.jsonl", [user(WORDS)])
    write_jsonl(task / "uploads/old.jsonl", [user(WORDS)])
    task.with_suffix(".json").write_text(json.dumps({"userSelectedFolders": ["/Users/mira/accounts"]}))
    [source] = discover()
    assert [(each.session.path, each.session.project) for each in batches_in(source.root)] == [(str(log), "accounts")]


def unheard_in(path):
    return sum(len(batch.unheard) for batch in batches_in(path))


@pytest.mark.parametrize("format", FORMATS)
def test_an_ordinary_session_has_nothing_unheard(home, format):
    assert unheard_in(write(format, home, [*CORRECTED, ("user", "[SYSTEM DIRECTIVE] On."), ("assistant", "Yes.")])) == 0


# VS Code names no role, and Cursor's words are only a part of a string.
@pytest.mark.parametrize(
    ("format", "change"),
    [
        *((format, "role") for format in JSONL_FORMATS if format != "copilot-vscode"),
        *((format, "text") for format in JSONL_FORMATS if format != "cursor"),
    ],
)
def test_human_turns_that_change_shape_are_counted(home, format, change):
    path = write(format, home, CORRECTED)
    before, after = path.read_text().split(CORRECTED[2][1], 1)
    changed = []
    for record in after.split("\n"):
        if change == "role":
            record = record.replace('"user', '"humanPrompt' if '"user"' in record else '"human', 2)
            record = record.replace('"UserMessage"', '"HumanMessage"')
        for role, text in CORRECTED if change == "text" else ():
            record = record.replace(json.dumps(text), json.dumps({"words": text})) if role == "user" else record
        changed.append(record)
    path.write_text(before + CORRECTED[2][1] + "\n".join(changed))
    assert (len(typed_in(path)), unheard_in(path)) == (1, 2)


@pytest.mark.parametrize(
    ("format", "change"),
    [
        ("hermes", "UPDATE messages SET role = 'human' WHERE role = 'user'"),
        ("hermes", "UPDATE messages SET content = NULL WHERE role = 'user'"),
        ("opencode", "UPDATE part SET data = replace(data, 'text', 'words') WHERE data LIKE '%List the%'"),
        ("opencode-v2", "UPDATE session_message SET type = 'prompt' WHERE type = 'user'"),
        ("opencode-v2", "UPDATE session_message SET data = replace(data, 'text', 'words') WHERE type = 'user'"),
    ],
)
def test_human_rows_that_change_shape_are_counted(home, format, change):
    run_sql(path := write(format, home, UNEVENTFUL), change)
    assert (typed_in(path), unheard_in(path)) == ([], 1)


@pytest.mark.parametrize("link", [".claude", ".claude/projects", ".claude/projects/-srv-x", ".claude/projects/s.jsonl"])
def test_a_link_that_leads_nowhere_is_reported(home, link):
    (home / link).parent.mkdir(parents=True, exist_ok=True)
    (home / link).symlink_to(home / "unmounted")
    [source] = discover()
    [error] = find_logs(source)
    assert f"{home / link} is a link that leads nowhere" in error.message


@pytest.mark.parametrize("format", ["claude-code", "hermes"])
def test_a_log_whose_name_is_not_utf8_is_read(home, format):
    path = write(format, home)
    try:
        path.rename(path.with_name(os.fsdecode(b"caf\xe9") + path.suffix))
    except OSError:
        pytest.skip("this file system takes only UTF-8 names")
    [log] = find_logs(Source("test", home))
    assert log.path.endswith(f"caf\\xe9{path.suffix}")
    assert len(typed_in(home)) == 3


@pytest.mark.parametrize("format", FORMATS_WITH_FAILURES)
def test_a_shell_command_is_whole_until_it_is_redacted(home, format):
    command = f"git commit -F - <<EOF\n{'More rye. ' * 100}\nEOF\ngit push"
    turns = turns_in(write(format, home, [*UNEVENTFUL, ("tool", command), ("error", "No rule.")]))
    assert [shell_command(turn) for turn in turns] == ["", "", command, "make", ""]
    assert "git push" not in repr(redacted(turns[2]))


@pytest.mark.parametrize("format", FORMATS_WITH_FAILURES)
@pytest.mark.parametrize("start", ["", "PreToolUse:Bash hook error: ", "Tool execution blocked: "])
def test_a_guards_denial_is_neither_the_human_nor_a_failure(home, format, start):
    path = write(format, home, [*UNEVENTFUL, ("error", start + REASON), ("error", f"Exit code 1\nhook: {REASON}")])
    assert [(outcome, text == REASON) for outcome, _, text in outcomes_in(path)] == [
        ("blocked", True),
        ("failed", False),
    ]
    assert len(typed_in(path)) == 1


def script(source):
    return line("response_item", type="custom_tool_call", name="exec", call_id="c", input=source)


def ran(command):
    item = {"type": "CommandExecution", "id": f"exec-{command}", "command": ["/bin/bash", "-lc", command]}
    return line("event_msg", type="item_completed", item=item)


def test_each_command_of_a_codex_script_counts_once(home):
    source = """// Don't wait.
    await tools.exec_command({"cmd": "echo \\"a\\"\\nls"}); await tools.exec_command({cmd: 'pwd', workdir: "/srv"});
    for (const name of names) await tools.exec_command({cmd: `cat ${name}`});"""
    commands = ['echo "a"\nls', "pwd", "cat rye"]
    log = write_jsonl(home / "s.jsonl", [script(source), *map(ran, commands)])
    assert [shell_command(turn) for turn in turns_in(log)] == commands


def test_a_denial_in_a_codex_script_is_read(home):
    texts = ["Script failed\nOutput:\n", f"Script error:\nCommand blocked by PreToolUse hook: {REASON}"]
    blocks = [{"type": "input_text", "text": text} for text in texts]
    log = write_jsonl(home / "s.jsonl", [script('await tools.exec_command({cmd: "npm install"})'), output(blocks)])
    read = [(shell_command(turn), turn.outcome, turn.text) for turn in turns_in(log)]
    assert read == [("npm install", "", ""), ("", "blocked", REASON)]

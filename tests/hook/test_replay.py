"""What a guard would have done in past sessions."""

import json
import random

import pytest

from extractor.rules.replay import PastSession, replay
from extractor.store.guards import Guard
from extractor.transcript.turns import Session, Turn
from tests import logs

VERIFY_FIRST = '--remind "gh pr create" --after-edit "src/**" --unless-ran "bun verify"'


def past(*happenings, folder="/srv/shop"):
    """A session in which turn N is at line and time N. A word and a colon say what kind of turn it is."""
    turns = []
    for line, happening in enumerate(happenings, 1):
        kind, _, text = happening.partition(": ")
        if kind == "run":
            turns.append(Turn("tool", "", line, line, tool="Bash", target=text, command=text))
        elif kind == "edit":
            turns.append(Turn("tool", "", line, line, tool="Edit", target=text, edited=(text,)))
        elif kind in ("failed", "blocked"):
            turns.append(Turn("tool", "", line, line, tool=text, outcome=kind))
        else:
            turns.append(Turn(kind, text, line, line))
    return PastSession(Session("claude-code", "s", "/logs/s.jsonl", "shop", folder), turns)


def lines_stopped(text, session, **options):
    return [stop.line for stop in replay(Guard.parse(text), [session], **options).stops]


def test_a_block_stops_each_time_and_a_reminder_once_a_session():
    sessions = [past("run: git push", "run: git push", "run: ls"), past("user: git push"), past("run: git push")]
    blocked, reminded = (replay(Guard(kind, "git push"), sessions) for kind in ("block", "remind"))
    assert "3 of 4 past commands, in 2 sessions" in str(blocked)
    assert reminded.stopped == 2


def test_an_example_shows_no_secret():
    secret = "ghp_" + "a1B2" * 9
    shown = str(replay(Guard("block", "git push"), [past(f"run: TOKEN={secret} git push")]))
    assert "git push" in shown and secret not in shown


def test_chances_are_the_times_that_the_command_ran_when_the_check_was_due():
    sessions = [
        past("run: gh pr create"),
        past("edit: src/a.ts", "run: bun verify", "run: gh pr create"),
        past("edit: src/a.ts", "run: bun verify", "failed: Bash", "run: gh pr create"),
        past("edit: src/a.ts", "run: gh pr create", "blocked: Bash", "run: bun verify && gh pr create"),
    ]
    assert replay(Guard.parse(VERIFY_FIRST), sessions).compliance == "kept in 2 of 3 chances"


def test_no_chances_are_counted_where_the_rule_asks_for_an_edit():
    guard = Guard.parse('--remind "git push" --unless-edited "NEWS.md"')
    assert replay(guard, [past("run: git push")]).compliance == ""


def test_a_finish_is_the_last_reply_before_the_human_speaks():
    session = past("user: Go.", "edit: a.py", "assistant: Next.", "run: ls", "assistant: Done.", "user: Thanks.")
    assert lines_stopped('--at-finish --after-edit "*.py"', session) == [5]


def test_what_came_before_the_guard_is_remembered_but_not_stopped():
    session = past("edit: src/a.ts", "run: gh pr create", "run: gh pr create")
    assert lines_stopped(VERIFY_FIRST, session, since=3) == [3]


def test_a_command_in_another_folder_counts_only_for_a_rule_that_holds_everywhere(shop):
    session = past(f"run: cd {shop.parent} && git push", folder=str(shop))
    assert lines_stopped('--block "git push"', session) == []
    assert lines_stopped('--block "git push"', session, everywhere=True) == [1]


@pytest.mark.parametrize("seed", range(10))
def test_the_replay_stops_where_the_hook_does(guard, session, shop, seed):
    text = VERIFY_FIRST.replace("remind", "block")
    guard(text)
    choices = ["edit: src/a.ts", "edit: docs/a.md", "run: bun verify", "run: gh pr create", "run: ls; gh pr create"]
    happenings = random.Random(seed).choices(choices, k=20)
    stopped = []
    for line, happening in enumerate(happenings, 1):
        kind, _, target = happening.partition(": ")
        if getattr(session, kind)(target):
            stopped.append(line)
    assert lines_stopped(text, past(*happenings, folder=str(shop))) == stopped


def test_no_command_of_a_long_exchange_is_missed(extractor):
    scripts = ["ls"] * 200 + ["npm install"] * 9 + ["ls"] * 191
    logs.write("claude-code", extractor.logs, [("user", "Set it up."), *(("tool", script) for script in scripts)])
    flags = ["--everywhere", "--agent", "codex", "--block", "npm install", "--dry-run"]
    said = extractor("rules", "add", "Use pnpm.", *flags).stdout
    assert "Its guard: Blocks `npm install`." in said
    assert "would have stopped 9 of 400 past commands" in said


def tried(extractor, *guard):
    """What the command says of a guard's replay."""
    return extractor("rules", "add", "Test first.", "--everywhere", "--agent", "codex", *guard, "--dry-run").stdout


@pytest.mark.parametrize("format", ["cursor", "claude-code", "copilot"])
def test_what_a_copied_chat_repeats_counts_once_and_is_still_remembered(extractor, format):
    shared = [("user", "Ship it."), ("tool", "git push"), ("tool", "git push"), ("tool", "make test")]
    logs.write(format, extractor.logs, shared, session="first")
    logs.write(format, extractor.logs, [*shared, ("user", "Again."), ("tool", "git push")], session="copy")
    said = tried(extractor, "--block", "git push", "--unless-ran", "make test")
    assert "stopped 2 of 4 past commands, in 1 session" in said
    assert "kept in 1 of 3 chances" in said


DELEGATED = [("user", "Ship it."), ("tool", "make test"), ("tool", "git push"), ("assistant", "Done.")]
TEST_FIRST = ("--block", "git push", "--unless-ran", "make test")


def records_of(log):
    return [json.loads(line) for line in log.read_text().splitlines()]


@pytest.mark.parametrize(("fails", "kept"), [(False, 1), (True, 0)])
def test_a_check_that_a_sub_agent_of_claude_code_ran_counts_if_it_passed(extractor, fails, kept):
    log = logs.write("claude-code", extractor.logs, DELEGATED)
    records = records_of(log)
    check = next(record for record in records if "make test" in json.dumps(record))
    logs.write_jsonl(log, [record for record in records if record is not check])
    result = {"type": "tool_result", "tool_use_id": check["message"]["content"][0]["id"], "is_error": fails}
    its_records = [check, check | {"type": "user", "message": {"content": [result]}}]
    its_log = log.with_suffix("") / "subagents/agent-1.jsonl"
    logs.write_jsonl(its_log, [record | {"isSidechain": True} for record in its_records])
    said = tried(extractor, *TEST_FIRST)
    assert "of 2 past commands" in said
    assert f"kept in {kept} of 1 chance" in said


def test_a_check_that_a_sub_agent_of_copilots_cli_ran_counts(extractor):
    log = logs.write("copilot", extractor.logs, DELEGATED)
    events = [event | {"agentId": "a"} if "make test" in json.dumps(event) else event for event in records_of(log)]
    logs.write_jsonl(log, events)
    assert "kept in 1 of 1 chance" in tried(extractor, *TEST_FIRST)


def test_a_check_that_a_sub_agent_ran_in_vs_code_counts(extractor):
    log = logs.write("copilot-vscode", extractor.logs, DELEGATED)
    edits = records_of(log)
    [check] = [edit["v"][0] for edit in edits if "make test" in json.dumps(edit)]
    check["subAgentInvocationId"] = "a"
    logs.write_jsonl(log, edits)
    assert "kept in 1 of 1 chance" in tried(extractor, *TEST_FIRST)

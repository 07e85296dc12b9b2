"""A hook that was wiped, switched off or never trusted shows in `health`, and is announced once."""

import json
import sys

import pytest

from extractor.agents.connect import carry_out, plan_connecting
from extractor.agents.hook_check import check_hook
from extractor.agents.hooks import hook_command
from extractor.hook.language import parse
from tests.agents.projects import lay_out
from tests.servers import Chat

PLAIN = parse('--block "npm"')


@pytest.fixture
def connected(extractor, shop):
    question = {"type": "user", "sessionId": "s", "uuid": "u", "timestamp": "2026-03-02T09:00:00Z"}
    (extractor.logs / "s.jsonl").write_text(
        json.dumps(question | {"message": {"role": "user", "content": "Hi"}}) + "\n"
    )
    extractor("connect", "claude-code", "--yes")
    extractor("rules", "add", "Use pnpm.", "--project", shop, "--agent", "claude-code", "--block", "npm", "--yes")


def as_the_first_release_wrote_them(home, state):
    ours = {"hooks": [{"type": "command", "command": hook_command("claude-code", state), "timeout": 10}]}
    hooks = {"SessionStart": [ours], "PreToolUse": [{"matcher": "Bash", **ours}]}
    lay_out(home, {".claude/settings.json": json.dumps({"hooks": hooks})})


def trust(home, *hooks):
    tables = [f'[hooks.state."{home}/.codex/hooks.json:{hook}:0:0"]\ntrusted_hash = "sha256:00"\n' for hook in hooks]
    lay_out(home, {".codex/config.toml": "".join(tables)})


def kind_of_fault(agent, state, guard=PLAIN, folders=()):
    fault = check_hook(agent, state, [guard], folders)
    return fault and fault.kind


def test_a_wiped_hook_is_announced_once_and_shows_in_health_until_it_is_back(extractor, connected, home):
    lay_out(home, {".claude/settings.json": "{}"})
    with Chat("text", 4000) as slack:
        env = {"EXTRACTOR_SLACK_WEBHOOK": slack.url}
        assert "extractor connect claude-code" in extractor("run-once", env=env).stdout
        assert extractor("run-once", env=env).stdout == "NO_REPLY\n"
        assert "claude-code is not connected" in extractor("health", "--alert", env=env, code=1).stdout
    assert len(slack.requests) == 1
    extractor("connect", "claude-code", "--yes")
    extractor("health")


def test_taking_the_hooks_out_is_no_fault(extractor, connected):
    extractor("connect", "--remove", "--yes")
    assert extractor("run-once").stdout == "NO_REPLY\n"
    extractor("health")


def test_the_owner_of_older_hooks_is_told_once_to_connect_again(extractor, connected, home, state):
    as_the_first_release_wrote_them(home, state)
    assert "Run `extractor connect claude-code` again" in extractor("run-once").stdout
    assert extractor("run-once").stdout == "NO_REPLY\n"
    extractor("health")


@pytest.mark.parametrize("text", ["--at-finish", '--block "npm" --after-edit "**"'])
def test_older_hooks_are_a_fault_for_a_guard_that_needs_more(home, state, text):
    as_the_first_release_wrote_them(home, state)
    assert kind_of_fault("claude-code", state, parse(text)) == "incomplete"


def test_older_hooks_never_stop_the_agent_for_an_edit_that_they_cannot_see(home, state, guard, session):
    as_the_first_release_wrote_them(home, state)
    guard('--block "git push" --unless-edited "NEWS.md"')
    assert not session.run("git push")


def test_codex_must_trust_each_hook_that_a_guard_needs(home, state):
    carry_out(plan_connecting("codex", state))
    assert kind_of_fault("codex", state) == "untrusted"
    trust(home, "pre_tool_use")
    assert not kind_of_fault("codex", state)
    assert kind_of_fault("codex", state, parse("--at-finish")) == "untrusted"
    trust(home, "pre_tool_use", "stop")
    assert not kind_of_fault("codex", state, parse("--at-finish"))


@pytest.mark.parametrize(
    ("agent", "file", "text"),
    [
        ("claude-code", "code/shop/.claude/settings.local.json", '{"disableAllHooks": true}'),
        ("codex", ".codex/config.toml", "[features]\nhooks = false\n"),
        ("gemini", "code/shop/.gemini/settings.json", '{"hooksConfig": {"enabled": false}}'),
    ],
)
def test_hooks_that_are_switched_off_are_found(home, state, shop, agent, file, text):
    carry_out(plan_connecting(agent, state))
    lay_out(home, {file: text})
    assert kind_of_fault(agent, state, folders=[shop]) == "off"


def test_copilots_own_switch_in_our_file_is_found(state):
    change = plan_connecting("copilot", state)
    carry_out(change)
    change.path.write_text(json.dumps(json.loads(change.new) | {"disableAllHooks": True}))
    assert kind_of_fault("copilot", state) == "off"


@pytest.mark.parametrize(("agent", "kind"), [("claude-code", "unreadable"), ("gemini", None)])
def test_a_comment_is_a_fault_where_the_agent_rejects_it(home, state, agent, kind):
    lay_out(home, {".claude/settings.json": "// Mine.\n{}", ".gemini/settings.json": "// Mine.\n{}"})
    carry_out(plan_connecting(agent, state))
    assert kind_of_fault(agent, state) == kind


def test_a_hook_whose_program_is_gone_is_found(home, state, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(sys, "executable", str(home / "old/python"))
        carry_out(plan_connecting("claude-code", state))
    assert kind_of_fault("claude-code", state) == "gone"

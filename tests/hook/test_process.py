"""The hook as a process, started by a shell with an agent's event on stdin."""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from extractor.agents.hooks import hook_command
from extractor.hook import RULES_FILE
from extractor.rules.guards import stops
from extractor.transcript.turns import GUARD_SIGNATURE
from tests.agents.projects import lay_out


@pytest.fixture(autouse=True)
def rules(guard):
    guard('--block "npm install"')
    guard('--remind "git commit"')


@pytest.fixture
def hook(state, shop):
    def run(command, stdin=None, **fields):
        event = {"hook_event_name": "PreToolUse", "session_id": "s1", "cwd": str(shop), "tool_name": "Bash"}
        if stdin is None:
            stdin = json.dumps(event | {"tool_input": {"command": command}} | fields).encode()
        done = subprocess.run(["sh", "-c", hook_command("codex", state)], input=stdin, capture_output=True, cwd=shop)
        assert (done.returncode, done.stderr) == (0, b"")
        return json.loads(done.stdout) if done.stdout else None

    return run


def test_a_blocked_command_is_denied_each_time(hook, state):
    answer = hook("cd web && npm install")["hookSpecificOutput"]
    assert answer.pop("permissionDecisionReason").startswith(GUARD_SIGNATURE)
    assert answer == {"hookEventName": "PreToolUse", "permissionDecision": "deny"}
    assert hook("npm install")
    assert hook("pnpm install") is None
    assert stops(state) == {"r1": 2}


def test_of_parallel_calls_one_is_reminded(hook, state):
    with ThreadPoolExecutor() as pool:
        assert len(list(filter(None, pool.map(hook, ["git commit -m a"] * 4)))) == 1
    assert hook("git commit", session_id="../s2")


def test_parallel_calls_lose_nothing_of_each_other(hook, guard):
    for number in range(6):
        guard(f'--block "deploy" --unless-ran "check{number}"')
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(hook, [f"check{number}" for number in range(6)]))
    assert hook("deploy") is None


def test_the_rules_file_of_the_first_release_still_acts(hook, state):
    row = {"id": "aa11", "text": "Use pnpm.", "folders": [], "agents": [], "kind": "block", "words": ["npm", "ci"]}
    (state / RULES_FILE).write_text(json.dumps([row]))
    assert hook("npm ci")


@pytest.mark.parametrize("damage", [b"", b"\xff\x00", b"[{}]", b'{"a": 1}'])
def test_with_damaged_rules_the_agent_goes_on(hook, state, damage):
    (state / RULES_FILE).write_bytes(damage)
    assert hook("npm install") is None


@pytest.mark.parametrize("stdin", [b"", b"\xff", b"[]", b'{"hook_event_name": "Stop", "cwd": 3}'])
def test_with_odd_input_the_agent_goes_on(hook, stdin):
    assert hook("", stdin) is None


def test_with_our_program_removed_the_agent_goes_on(hook, monkeypatch, tmp_path):
    monkeypatch.setattr(sys, "executable", str(tmp_path / "gone"))
    assert hook("npm install") is None


def test_a_projects_own_modules_are_never_run(hook, shop, monkeypatch):
    lay_out(shop, {"json.py": "exit()", "extractor/__init__.py": "exit()"})
    monkeypatch.setenv("PYTHONPATH", ".")
    assert hook("npm install")


def test_at_a_sessions_start_only_its_own_agent_is_imported(state, shop):
    command = hook_command("claude-code", state).replace("-EP", "-EP -v").replace("/dev/null", "&1")
    event = json.dumps({"hook_event_name": "SessionStart"})
    done = subprocess.run(["sh", "-c", command], input=event, capture_output=True, text=True, cwd=shop)
    assert "Keep to the process." in done.stdout
    assert not {"'msgspec'", "'pyjson5'", "'extractor.agents.codex'"} & set(done.stdout.split())


def test_before_a_command_nothing_slow_is_imported(state, shop):
    event = {"hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": {"command": "npm install"}}
    command = hook_command("codex", state).replace("-EP", "-EP -X importtime").replace("/dev/null", "&1")
    done = subprocess.run(["sh", "-c", command], input=json.dumps(event), capture_output=True, text=True, cwd=shop)
    assert "deny" in done.stdout
    assert not {"msgspec", "click", "sqlite3", "extractor.agents"} & set(done.stdout.split())

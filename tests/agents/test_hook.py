"""The hook, run by a shell with an agent's event on stdin."""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from extractor.agents.hooks import hook_command
from extractor.hook import RULES_FILE
from extractor.hook.record import STOPS_FOLDER
from extractor.rules.guards import stops
from extractor.rules.publish import Published, publish
from extractor.store.guards import Guard
from extractor.transcript.turns import GUARD_SIGNATURE
from tests.agents.projects import git, lay_out


@pytest.fixture(autouse=True)
def rules(state, shop):
    pnpm = Published("aa11", "Use pnpm.", [str(shop)], [], Guard("block", "npm install"))
    lint = Published("bb22", "Lint before a commit.", [], ["claude-code", "codex"], Guard("remind", "git commit"))
    publish(state, [pnpm, lint])


def test_a_blocked_command_is_denied_each_time_in_each_agents_own_form(hook, state):
    answer = hook("cd web && npm install")["hookSpecificOutput"]
    reason = answer.pop("permissionDecisionReason")
    assert answer == {"hookEventName": "PreToolUse", "permissionDecision": "deny"}
    assert reason.startswith(GUARD_SIGNATURE) and "Use pnpm." in reason
    assert hook("npm install", agent="gemini") == {"decision": "deny", "reason": reason}
    assert hook("pnpm install") is None
    assert stops(state) == {"aa11": 2}


def test_a_reminder_holds_back_one_command_of_a_session_for_its_own_agents(hook, state):
    assert "Lint" not in str(hook("npm install && git commit"))
    with ThreadPoolExecutor() as pool:
        (answer,) = filter(None, pool.map(hook, ["git commit -m a"] * 4))
    assert "Lint before a commit." in str(answer)
    assert hook("git commit", session="../s2")
    assert not hook("git commit", session="s3", agent="gemini")
    assert stops(state) == {"aa11": 1, "bb22": 2}


def test_a_reminder_that_cannot_be_remembered_is_left_out_but_a_block_holds(hook, state):
    assert not hook("git commit", session=None)
    (state / STOPS_FOLDER).write_text("")
    assert not hook("git commit")
    assert hook("npm install")


def test_a_guard_holds_in_sub_folders_and_fresh_worktrees_but_not_in_other_repositories(hook, shop, home):
    git(shop, "worktree", "add", home / "fresh")
    git(shop, "init", "vendor/other")
    lay_out(home, {"fresh/web/a": "", "code/shop/web/a": "", "code/shop-two/a": "", "link": f"-> {shop}"})
    assert all(hook("npm install", cwd=each) for each in (shop / "web", home / "fresh/web", home / "link"))
    assert not any(hook("npm install", cwd=each) for each in (shop / "vendor/other", home / "code/shop-two", home))


def test_a_session_is_given_only_the_rules_that_its_files_lack(hook, shop, home):
    git(shop, "worktree", "add", home / "fresh")
    lay_out(shop, {"AGENTS.md": "- Use pnpm, as reworded. <!-- rule:aa11 -->\n"})
    lay_out(home, {".claude/CLAUDE.md": "- Lint before a commit.\n"})
    assert hook() is None
    context = hook(cwd=home / "fresh")["hookSpecificOutput"]["additionalContext"]
    assert "Use pnpm." in context and "Lint" not in context


def test_many_rules_are_cut_between_rules_to_what_an_agent_takes(hook, state):
    publish(state, [Published(str(number), f"{'Word ' * 30}{number}.", [], []) for number in range(200)])
    context = hook()["hookSpecificOutput"]["additionalContext"]
    assert 8000 < len(context) <= 9000 and context.endswith(".")


@pytest.mark.parametrize("damage", [b"", b"\xff\x00", b"[{}]", b'{"a": 1}', None])
def test_with_damaged_or_missing_state_the_agent_goes_on(hook, state, damage):
    (state / RULES_FILE).unlink() if damage is None else (state / RULES_FILE).write_bytes(damage)
    assert hook("npm install") is None


@pytest.mark.parametrize("stdin", [b"", b"\xff", b"[]", b'{"hook_event_name": "PreToolUse", "cwd": 3}'])
def test_with_odd_input_the_agent_goes_on(hook, stdin):
    assert hook(stdin=stdin) is None


def test_with_our_program_removed_the_agent_goes_on(hook, monkeypatch, tmp_path):
    monkeypatch.setattr(sys, "executable", str(tmp_path / "gone"))
    assert hook("npm install") is None


def test_a_projects_own_modules_are_never_run(hook, shop, monkeypatch):
    lay_out(shop, {"json.py": "exit()", "extractor/__init__.py": "exit()"})
    monkeypatch.setenv("PYTHONPATH", ".")
    assert hook("npm install")


def test_before_a_command_nothing_slow_is_imported(state, shop):
    event = {"hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": {"command": "npm install"}}
    command = hook_command("codex", state).replace("-EP", "-EP -X importtime").replace("/dev/null", "&1")
    done = subprocess.run(["sh", "-c", command], input=json.dumps(event), capture_output=True, text=True, cwd=shop)
    assert "deny" in done.stdout
    assert not {"msgspec", "click", "sqlite3", "extractor.agents"} & set(done.stdout.split())

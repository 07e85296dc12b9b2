"""Rules and guards reach Copilot and Cursor, once each."""

import json
import subprocess

import pytest

from extractor.agents.known import agents_here, instructions
from tests.agents.projects import lay_out

RULE = "Use pnpm, not npm."
VS_CODE = {"../../.config/Code/User/workspaceStorage/0f/chatSessions/s.jsonl": ""}
ALWAYS = "---\nalwaysApply: true\n---\nOurs."


def for_agents(*agents):
    return [word for agent in agents for word in ("--agent", agent)]


def answers_from(settings, event, sent):
    """Run every hook that a settings file has for an event, and return what each printed."""
    entries = json.loads(settings.read_text())["hooks"][event]
    commands = [hook["command"] for entry in entries for hook in entry.get("hooks", [entry])]
    given = json.dumps({"session_id": "s1"} | sent)
    return [subprocess.check_output(["sh", "-c", command], input=given, text=True) for command in commands]


@pytest.mark.parametrize(
    ("files", "agents"),
    [
        ({}, ["copilot", "cursor"]),
        ({".github/copilot-instructions.md": "Ours."}, ["copilot", "cursor"]),
        ({"CLAUDE.md": "Ours."}, ["claude-code", "copilot", "cursor"]),
        ({"CLAUDE.md": "Ours.", "AGENTS.md": "Ours."}, ["claude-code", "codex", "copilot", "cursor"]),
        ({"GEMINI.md": "Ours."}, ["gemini", "copilot"]),
        ({".cursor/rules/ours.mdc": ALWAYS}, ["cursor"]),
    ],
)
def test_a_projects_rule_reaches_each_agent_once(extractor, shop, files, agents):
    lay_out(shop, files)
    extractor("rules", "add", RULE, "--project", shop, *for_agents(*agents), "--yes")
    assert {agent: instructions(agent, shop).count(RULE) for agent in agents} == dict.fromkeys(agents, 1)


def test_only_the_files_that_always_apply_count_as_loaded(shop):
    lay_out(
        shop,
        {
            ".cursor/rules/all.mdc": ALWAYS,
            ".cursor/rules/some.mdc": "---\nglobs: '*.ts'\nalwaysApply: false\n---\nTyped.",
            ".github/instructions/all.instructions.md": '---\napplyTo: "**"\n---\nOurs.',
            ".github/instructions/some.instructions.md": '---\napplyTo: "**/*.ts"\n---\nTyped.',
        },
    )
    for agent in ("cursor", "copilot"):
        assert ("Ours." in instructions(agent, shop), "Typed." in instructions(agent, shop)) == (True, False)


def test_a_rule_for_everywhere_goes_to_the_file_of_copilots_cli(extractor, home):
    extractor("rules", "add", RULE, "--everywhere", "--agent", "copilot", "--yes")
    assert RULE in (home / ".copilot/copilot-instructions.md").read_text()


def test_copilot_is_in_use_if_only_vs_code_has_chats(shop):
    lay_out(shop, VS_CODE)
    assert agents_here(shop) == ["copilot"]


@pytest.mark.parametrize(
    ("agent", "settings", "event"),
    [
        ("copilot", ".copilot/hooks/lesson-extractor.json", "SessionStart"),
        ("cursor", ".cursor/hooks.json", "sessionStart"),
    ],
)
def test_the_hook_gives_a_rule_for_everywhere_where_there_is_no_file(extractor, home, shop, agent, settings, event):
    lay_out(shop, VS_CODE)
    extractor("connect", agent, "--yes")
    extractor("rules", "add", RULE, "--everywhere", "--agent", agent, "--yes")
    [answer] = answers_from(home / settings, event, {"hook_event_name": event, "cwd": str(shop)})
    assert RULE in answer
    assert RULE not in instructions(agent, shop)


def test_cursor_is_stopped_once_when_it_also_runs_claude_codes_hooks(extractor, home, shop):
    extractor("connect", "cursor", "claude-code", "--yes")
    agents = for_agents("cursor", "claude-code")
    extractor("rules", "add", RULE, "--project", shop, *agents, "--block", "npm install", "--yes")
    sent = {
        "hook_event_name": "preToolUse",
        "cwd": "",
        "workspace_roots": [str(shop)],
        "tool_name": "Shell",
        "tool_input": {"command": "npm install"},
        "tool_use_id": "c1",
    }
    answers = answers_from(home / ".cursor/hooks.json", "preToolUse", sent)
    answers += answers_from(home / ".claude/settings.json", "PreToolUse", sent)
    assert [json.loads(answer)["permission"] for answer in answers if answer] == ["deny"]


def test_disconnecting_leaves_nothing_behind(extractor, home):
    theirs = '{"version": 1, "hooks": {"stop": [{"command": "./chime.sh"}]}}'
    lay_out(home, {".cursor/hooks.json": theirs})
    extractor("connect", "copilot", "cursor", "--yes")
    assert (home / ".agents/skills/review-lessons/SKILL.md").exists()
    extractor("connect", "--remove", "--yes")
    assert (home / ".cursor/hooks.json").read_text() == theirs
    assert not (home / ".copilot").exists()
    assert not (home / ".agents").exists()


def times_given(home, shop, log):
    """How often a session of Copilot gets the rule, from its files and from the hook. Only VS Code names its log."""
    sent = {"hook_event_name": "SessionStart", "cwd": str(shop), "transcript_path": log}
    [answer] = answers_from(home / ".copilot/hooks/lesson-extractor.json", "SessionStart", sent)
    files = [shop / "AGENTS.md"]
    if not log:
        files += [shop / "GEMINI.md", home / ".copilot/copilot-instructions.md"]
    return (RULE in answer) + sum(file.exists() and RULE in file.read_text() for file in files)


@pytest.mark.parametrize("log", ["", "/Code/User/workspaceStorage/0f/s.jsonl"], ids=["cli", "vs code"])
@pytest.mark.parametrize("chats", [{}, VS_CODE], ids=["no chat yet", "chats"])
def test_a_rule_from_before_vs_code_was_used_reaches_each_program_once(extractor, home, shop, log, chats):
    extractor("connect", "copilot", "--yes")
    extractor("rules", "add", RULE, "--everywhere", "--agent", "copilot", "--yes")
    lay_out(shop, chats)
    assert times_given(home, shop, log) == 1


@pytest.mark.parametrize("log", ["", "/Code/User/workspaceStorage/0f/s.jsonl"], ids=["cli", "vs code"])
def test_a_rule_that_is_for_gemini_too_reaches_each_program_once(extractor, home, shop, log):
    lay_out(shop, VS_CODE | {"GEMINI.md": "Ours."})
    extractor("connect", "copilot", "gemini", "--yes")
    extractor("rules", "add", RULE, "--project", shop, *for_agents("gemini", "copilot"), "--yes")
    assert times_given(home, shop, log) == 1

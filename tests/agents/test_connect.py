"""`connect` adds our hooks, keeps all else, and is undone without a trace."""

import json
import shutil

import pyjson5
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from extractor.agents.agent import Hooks
from extractor.agents.connect import HOOKS, carry_out, plan_connecting, plan_disconnecting
from extractor.agents.hooks import our_hooks, with_hooks, without_hooks
from tests.agents.projects import lay_out
from tests.install.terminal import at_terminal

THEIRS = {"matcher": "Bash", "hooks": [{"type": "command", "command": "audit // all"}]}
FLAT = Hooks(file="hooks.json", shells=("Shell",), editors=("Write",), has_groups=False, empty_file='{"version": 1}')
SAVED = [
    "",
    "{}",
    "{\n}\n",
    '{"model": "opus"}',
    '{"hooks": {}}',
    '{"hooks": {"PreToolUse": [ ]}, "theme": "é"}',
    '\ufeff{\r\n\t"env": {"URL": "http://localhost"}\r\n}\r\n',
    '// Mine.\n{\n  "a": 1 // Why.\n  /* "hooks": { */\n}\n',
    "{\n  // Nothing yet.\n}\n",
    '{\n  "hooks": {\n    "SessionStart": [\n      // None.\n    ],\n  },\n}',
    json.dumps({"hooks": {"PreToolUse": [THEIRS], "Stop": [THEIRS]}, "z": [1.50]}, indent=4),
]


def everything(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.mark.parametrize("text", SAVED)
def test_settings_as_people_save_them_come_back_byte_for_byte(home, state, text):
    lay_out(home, {".claude/settings.json": text})
    before = everything(home)
    carry_out(change := plan_connecting("claude-code", state))
    assert pyjson5.decode(change.new.lstrip("\ufeff"))["hooks"]["PreToolUse"][-1]["matcher"].startswith("Bash|")
    assert {hook.event for hook in our_hooks(change.new)} == HOOKS["claude-code"].wanted.keys()
    assert plan_connecting("claude-code", state).new == change.new
    carry_out(plan_disconnecting("claude-code"))
    assert everything(home) == before


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    st.dictionaries(st.text('a/*"\\{,'), st.none() | st.text('a/*"\\}]')),
    st.none()
    | st.dictionaries(st.sampled_from(["SessionStart", "PreToolUse", "Stop"]), st.lists(st.just(THEIRS), max_size=2)),
    st.sampled_from([None, 2, "\t"]),
    st.sampled_from([HOOKS["codex"], FLAT]),
)
def test_any_strict_json_stays_strict_and_comes_back(others, hooks, indent, layout):
    text = json.dumps(others | ({} if hooks is None else {"hooks": hooks}), indent=indent)
    new, found = with_hooks(text, layout, "python -m extractor.hook codex /state")
    assert others.items() <= json.loads(new).items()
    assert len(our_hooks(new)) == 4
    assert without_hooks(new, layout, found) == text


def test_an_older_hook_is_widened_so_that_vs_code_does_not_run_two():
    command = "python -m extractor.hook claude-code /state"
    older = json.dumps({"hooks": {"PreToolUse": [{"matcher": "Bash", "hooks": [{"command": command}]}]}})
    new, _ = with_hooks(older, HOOKS["claude-code"], command)
    (before_tool,) = [hook for hook in our_hooks(new) if hook.event == "PreToolUse"]
    assert before_tool.is_run_for("Bash") and before_tool.is_run_for("Write")


def test_what_was_added_later_stays_when_ours_goes(home, state):
    carry_out(change := plan_connecting("codex", state))
    edited = json.loads(change.new)
    edited["hooks"]["PreToolUse"][0]["hooks"] += THEIRS["hooks"]
    edited["hooks"]["SessionStart"].append(THEIRS)
    change.path.write_text(json.dumps(edited))
    carry_out(plan_disconnecting("codex"))
    shared_group = THEIRS | {"matcher": "Bash|Edit|Write"}
    assert json.loads(change.path.read_text()) == {"hooks": {"SessionStart": [THEIRS], "PreToolUse": [shared_group]}}


def test_another_state_folder_replaces_the_command_instead_of_adding_one(state):
    carry_out(plan_connecting("gemini", state))
    change = plan_connecting("gemini", state / "it's new")
    assert change.new.count("extractor.hook") == change.new.count("s new") == len(HOOKS["gemini"].wanted)


def test_the_diff_shows_no_secret(home, state):
    lay_out(home, {".claude/settings.json": json.dumps({"env": {"GH_TOKEN": "ghp_" + "a1B2" * 9}})})
    diff = plan_connecting("claude-code", state).diff
    assert "GH_TOKEN" in diff and "a1B2a1B2" not in diff


def test_nothing_is_changed_without_a_yes(extractor, home):
    lay_out(home, {".claude/settings.json": "{}", ".codex/config.toml": ""})
    before = everything(home)
    assert '"PreToolUse"' in extractor("connect", "--print").stdout
    assert "--yes" in extractor("connect", code=2).stderr
    assert "extractor connect" in extractor("init", "--yes").stdout
    at_terminal(extractor, "n\n", "connect", code=1)
    assert everything(home) == before


def test_a_yes_connects_the_agents_that_are_here(extractor, home):
    lay_out(home, {".claude/settings.json": "{}", ".codex/config.toml": ""})
    shown = at_terminal(extractor, "y\n", "connect")
    assert "Connected claude-code, codex" in shown and "trust" in shown
    assert not (home / ".gemini").exists()


@pytest.mark.parametrize("undo", [["connect", "--remove", "--yes"], ["uninstall"]])
def test_undoing_leaves_no_trace_even_in_linked_settings(extractor, home, undo):
    lay_out(home, {"dotfiles/claude.json": "{ }", ".claude/settings.json": "-> ../dotfiles/claude.json"})
    (home / "dotfiles/claude.json").chmod(0o600)
    before = everything(home)
    assert all(row["diff"] for row in extractor.json("connect", *HOOKS, "--yes")["agents"])
    assert "extractor.hook" in (home / "dotfiles/claude.json").read_text()
    extractor(*undo)
    assert everything(home) == before
    assert (home / ".claude/settings.json").is_symlink()
    assert (home / "dotfiles/claude.json").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("text", ['{"a": ', "[]", '{"hooks": []}', '{"hooks": {"SessionStart": {}}}'])
def test_settings_that_cannot_be_understood_hold_up_no_other_agent(extractor, home, text):
    lay_out(home, {".claude/settings.json": text, ".codex/hooks.json": "{}"})
    said = extractor("connect", "--yes", code=1).stderr
    assert "claude-code was not connected" in said and "settings.json is not valid" in said
    assert "Connected codex" in said
    assert (home / ".claude/settings.json").read_text() == text
    assert our_hooks((home / ".codex/hooks.json").read_text())


def test_settings_that_cannot_be_written_hold_up_no_other_agent(extractor, home):
    lay_out(home, {".claude/settings.json": "{}", ".codex/hooks.json": "{}"})
    (home / ".claude/settings.json").chmod(0o444)
    said = extractor("connect", "--yes", code=1).stderr
    assert "claude-code was not connected" in said and "Connected codex" in said
    assert our_hooks((home / ".codex/hooks.json").read_text())


def test_only_agents_that_were_connected_are_said_to_be_disconnected(extractor):
    extractor("connect", "gemini", "--yes")
    assert extractor("connect", "--remove", "--yes").stdout.endswith("out of gemini.\n")


def test_cursors_settings_are_written_in_its_own_layout(state):
    settings = json.loads(plan_connecting("cursor", state).new)
    assert settings["version"] == 1
    assert settings["hooks"]["preToolUse"][0].keys() == {"matcher", "command", "timeout"}


def test_a_file_that_is_not_known_to_be_ours_is_never_deleted(home, state):
    carry_out(plan_connecting("claude-code", state))
    shutil.rmtree(state)
    carry_out(plan_disconnecting("claude-code"))
    assert json.loads((home / ".claude/settings.json").read_text()) == {}


def test_connecting_again_leaves_trusted_hooks_as_they_are():
    command = "python -m extractor.hook codex /state"
    ours = {"hooks": [{"type": "command", "command": command}]}
    old = {"SessionStart": [ours], "PreToolUse": [{"matcher": "Bash", **ours}, THEIRS]}
    text, _ = with_hooks(json.dumps({"hooks": old}), HOOKS["codex"], command)
    new = json.loads(text)["hooks"]
    assert new["SessionStart"] == old["SessionStart"]
    assert new["PreToolUse"][:2] == old["PreToolUse"]
    assert new["PreToolUse"][2]["matcher"] == "Edit|Write"

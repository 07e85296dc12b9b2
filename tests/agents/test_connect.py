"""`connect` adds our hooks, keeps all else, and is undone without a trace."""

import json

import pyjson5
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from extractor.agents.connect import HOOKS, carry_out, connected, connecting, disconnecting
from extractor.agents.hooks import our_commands, with_hooks, without_hooks
from tests.agents.projects import lay_out
from tests.install.terminal import at_terminal

THEIRS = {"matcher": "Bash", "hooks": [{"type": "command", "command": "audit // all"}]}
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
    carry_out(change := connecting("claude-code", state))
    assert pyjson5.decode(change.new.lstrip("\ufeff"))["hooks"]["PreToolUse"][-1]["matcher"] == "Bash"
    assert set(connected("claude-code")) == {"SessionStart", "PreToolUse"}
    assert connecting("claude-code", state).new == change.new
    carry_out(disconnecting("claude-code"))
    assert everything(home) == before


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    st.dictionaries(st.text('a/*"\\{,'), st.none() | st.text('a/*"\\}]')),
    st.none()
    | st.dictionaries(st.sampled_from(["SessionStart", "PreToolUse", "Stop"]), st.lists(st.just(THEIRS), max_size=2)),
    st.sampled_from([None, 2, "\t"]),
)
def test_any_strict_json_stays_strict_and_comes_back(others, hooks, indent):
    text = json.dumps(others | ({} if hooks is None else {"hooks": hooks}), indent=indent)
    new, found = with_hooks(text, HOOKS["codex"], "python -m extractor.hook codex /state")
    assert others.items() <= json.loads(new).items()
    assert len(our_commands(new)) == 2
    assert without_hooks(new, found) == text


def test_what_was_added_later_stays_when_ours_goes(home, state):
    carry_out(change := connecting("codex", state))
    edited = json.loads(change.new)
    edited["hooks"]["PreToolUse"][0]["hooks"] += THEIRS["hooks"]
    edited["hooks"]["SessionStart"].append(THEIRS)
    change.path.write_text(json.dumps(edited))
    carry_out(disconnecting("codex"))
    assert json.loads(change.path.read_text()) == {"hooks": {"SessionStart": [THEIRS], "PreToolUse": [THEIRS]}}


def test_another_state_folder_replaces_the_command_instead_of_adding_one(state):
    carry_out(connecting("gemini", state))
    change = connecting("gemini", state / "it's new")
    assert change.new.count("extractor.hook") == change.new.count("s new") == 2


def test_the_diff_shows_no_secret(home, state):
    lay_out(home, {".claude/settings.json": json.dumps({"env": {"GH_TOKEN": "ghp_" + "a1B2" * 9}})})
    diff = connecting("claude-code", state).diff
    assert "GH_TOKEN" in diff and "a1B2a1B2" not in diff


def test_it_shows_the_diff_and_asks_before_it_changes_anything(extractor, home):
    lay_out(home, {".claude/settings.json": "{}", ".codex/config.toml": ""})
    before = everything(home)
    assert '"PreToolUse"' in extractor("connect", "--print").stdout
    assert "--yes" in extractor("connect", code=2).stderr
    assert "extractor connect" in extractor("init", "--yes").stdout
    at_terminal(extractor, "n\n", "connect", code=1)
    assert everything(home) == before
    shown = at_terminal(extractor, "y\n", "connect")
    assert "Connected claude-code, codex" in shown and "trust" in shown
    assert not (home / ".gemini").exists()


@pytest.mark.parametrize("undo", [["connect", "--remove", "--yes"], ["uninstall"]])
def test_links_and_permissions_are_kept_and_undoing_leaves_no_trace(extractor, home, undo):
    lay_out(home, {"dotfiles/claude.json": "{ }", ".claude/settings.json": "-> ../dotfiles/claude.json"})
    (home / "dotfiles/claude.json").chmod(0o600)
    before = everything(home)
    assert all(row["diff"] for row in extractor.json("connect", "claude", "codex", "gemini", "--yes")["agents"])
    assert "extractor.hook" in (home / "dotfiles/claude.json").read_text()
    extractor(*undo)
    assert everything(home) == before
    assert (home / ".claude/settings.json").is_symlink()
    assert (home / "dotfiles/claude.json").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("text", ['{"a": ', "[]", '{"hooks": []}', '{"hooks": {"SessionStart": {}}}'])
def test_settings_that_cannot_be_understood_are_named_and_nothing_is_changed(extractor, home, text):
    lay_out(home, {".claude/settings.json": "{}", ".codex/hooks.json": text})
    before = everything(home)
    assert "hooks.json is not valid" in extractor("connect", "--yes", code=1).stderr
    assert everything(home) == before

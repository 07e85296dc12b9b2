"""The rules and hooks of the second release carry on after an upgrade, before anything has run again.

`installed-2` is what it left: Claude Code connected, two rules in the user's file for `shop`, one in a file that it
made for `blog`, and one for everywhere.
"""

import json
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from tests.stored.samples import unpack

PNPM, VECTOR, DRAFTS = "5e93d25c", "88122ae6", "79f28e20"
USERS_TEXT = "# Shop\n\nKeep prices in whole cents.\n"


@pytest.fixture
def old(extractor, tmp_path):
    unpack(Path(__file__).with_name("installed-2"), tmp_path, PYTHON=sys.executable)
    return extractor


def hook_says(folder, event, **fields):
    """Run the hook just as the release installed it."""
    (group,) = json.loads((folder.parent / ".claude/settings.json").read_text())["hooks"][event]
    given = json.dumps({"hook_event_name": event, "session_id": "s", "cwd": str(folder), **fields})
    command = ["sh", "-c", group["hooks"][0]["command"]]
    return subprocess.run(command, input=given, capture_output=True, text=True, check=True).stdout


def is_stopped(folder, command):
    return '"deny"' in hook_says(folder, "PreToolUse", tool_name="Bash", tool_input={"command": command})


def test_the_guards_act_where_they_did(old, home):
    assert is_stopped(home / "shop", "npm install")
    assert not is_stopped(home / "blog", "npm install")
    assert is_stopped(home / "blog", "git push --force")


def test_a_session_is_given_only_a_rule_whose_line_it_lacks(old, home):
    assert hook_says(home / "shop", "SessionStart") == ""
    (home / "shop/CLAUDE.md").write_text(USERS_TEXT)
    assert "Use std::vector for lists." in hook_says(home / "shop", "SessionStart")


def test_every_rule_is_listed_as_it_was_approved(old):
    rules = {rule["id"]: rule for rule in old.json("rules", "list")["rules"]}
    assert [(rule["status"], rule["hand_edits"]) for rule in rules.values()] == [("approved", {})] * 4
    assert rules[VECTOR]["text"] == "Use std::vector for lists."


def test_approving_again_brings_an_old_line_up_to_date(old, home):
    old("rules", "approve", PNPM)
    old("rules", "approve", VECTOR)
    text = (home / "shop/CLAUDE.md").read_text()
    assert f'<!-- rule:{PNPM} --> <!-- guard: --block "npm install" -->' in text
    assert "std::vector" in text


def test_undo_leaves_no_trace(old, home):
    for rule in (PNPM, VECTOR, DRAFTS):
        old("rules", "undo", rule)
    assert (home / "shop/CLAUDE.md").read_text() == USERS_TEXT
    assert not (home / "blog/CLAUDE.md").exists()
    assert is_stopped(home / "shop", "git push --force")


def rule_of_format_1(home, **fields):
    """A rule in `blog`, as the second release's migration stored it."""
    file = {"path": str(home / "blog/CLAUDE.md"), "made_file": True, "made_heading": True}
    history = [{"time": 100.5, "what": "approved", "text": "Be brief."}]
    rule = {"id": "0000aaaa", "text": "Be brief.", "project": str(home / "blog"), "approved": 100.5}
    return rule | {"agents": {"codex": 100.5}, "files": [file], "history": history} | fields


def undo_beside(extractor, rule):
    with closing(sqlite3.connect(extractor.state / "learning.db")) as db, db:
        db.execute("INSERT INTO rules VALUES (?, ?)", (rule["id"], json.dumps(rule)))
    extractor("rules", "undo", DRAFTS)


@pytest.mark.parametrize("since_then", [{}, {"files": [], "retired": 2e9}], ids=["in force", "undone"])
def test_a_file_that_was_shared_with_a_rule_of_format_1_is_kept(old, home, since_then):
    undo_beside(old, rule_of_format_1(home, **since_then))
    assert (home / "blog/CLAUDE.md").read_text() == ""


def test_a_file_that_was_made_later_for_a_rule_of_format_1_goes(old, home):
    rule = rule_of_format_1(home, agents={"codex": 100.5, "claude-code": 200})
    rule["files"].insert(0, {"path": str(home / "blog/AGENTS.md"), "made_file": True})
    rule["history"].append({"time": 200, "what": "edited", "text": "Be brief."})
    undo_beside(old, rule)
    assert not (home / "blog/CLAUDE.md").exists()

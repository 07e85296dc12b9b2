"""An agent that kept the rule is never stopped, and one that skipped a step is told which."""

import json
import os
from pathlib import Path

import pytest

from extractor.hook.record import SESSIONS_FOLDER, STOPS_FOLDER
from extractor.rules.guards import stops
from tests.agents.projects import git

VERIFY_FIRST = '--block "gh pr create" --after-edit "**" --unless-ran "bun verify"'


def test_a_stop_says_what_is_missing(guard, session):
    guard(VERIFY_FIRST)
    session.edit("a.ts")
    reason = session.run("gh pr create")["hookSpecificOutput"]["permissionDecisionReason"]
    assert "Rule: Keep to the process. Missing: a successful run of `bun verify` since your last edit." in reason


def test_nothing_is_due_before_the_first_edit(guard, session):
    guard(VERIFY_FIRST)
    assert not session.run("gh pr create")


def test_each_edit_cancels_the_checks_before_it(guard, session):
    guard(VERIFY_FIRST)
    for _ in range(5):
        session.edit("a.ts")
        assert session.run("gh pr create")
        session.run("bun run verify | tail")
        assert not session.run("gh pr create")


def test_a_check_counts_earlier_in_the_same_script_but_not_later(guard, session):
    guard(VERIFY_FIRST)
    session.edit("a.ts")
    assert session.run("gh pr create && bun verify")
    assert session.run("gh pr create"), "a script that was stopped has run nothing"
    assert not session.run("bun verify && gh pr create")


@pytest.mark.parametrize(
    "script",
    [
        "cd web && bun verify && echo done",
        "bun verify &&\n  bun run build | tail\n",
        "git status; (cd web && bun verify) && bun lint;",
        "bash -lc 'bun verify && bun lint'",
    ],
)
def test_a_check_that_may_have_failed_its_script_has_not_run(guard, session, script):
    guard(VERIFY_FIRST)
    session.edit("a.ts")
    session.run(script, fails=True)
    assert session.run("gh pr create")


@pytest.mark.parametrize(
    "script",
    [
        "bun verify; bun lint",
        "bun verify 2>&1 | grep error",
        "(bun verify) || true && bun lint",
        "bun verify && gh pr create",
    ],
)
def test_a_check_stands_when_another_command_failed_its_script(guard, session, script):
    guard(VERIFY_FIRST)
    session.edit("a.ts")
    session.run(script, fails=True)
    assert not session.run("gh pr create")


def test_an_edit_counts_once_it_is_made_in_an_agent_that_says_so(guard, session):
    guard('--block "git push" --after-edit "src/**" --unless-edited "CHANGELOG.md"')
    session.edit("notes.txt", is_made=True, session_id="earlier")
    session.edit("src/a.ts")
    assert not session.run("git push")
    session.edit("src/a.ts", is_made=True)
    session.edit("CHANGELOG.md")
    assert session.run("git push")
    session.edit("CHANGELOG.md", is_made=True)
    assert not session.run("git push")


def test_an_edit_that_was_made_outlasts_any_number_that_are_refused(guard, session):
    guard('--block "git push" --after-edit "src/**" --unless-edited ".changeset/*.md"')
    session.edit("src/a.ts", is_made=True)
    for number in range(10):
        session.edit(f"src/{number}.ts")
    assert session.run("git push")
    session.edit(".changeset/brave-owls.md", is_made=True)
    for number in range(10):
        session.edit(f".changeset/{number}.md")
    assert not session.run("git push")


def test_a_check_that_passed_outlasts_many_that_fail_in_parallel(guard, session):
    guard(VERIFY_FIRST)
    session.edit("a.ts")
    session.run("bun verify")
    for event in ("PreToolUse", "PostToolUseFailure"):
        for call in "abcde":
            session.send(event, tool_name="Bash", tool_input={"command": "bun verify"}, tool_use_id=call)
    assert not session.run("gh pr create")


def test_the_record_does_not_grow_with_the_session(guard, session, state):
    guard(VERIFY_FIRST)
    for number in range(60):
        session.edit("a.ts", is_made=number % 2)
        session.run("bun verify")
    (actions,) = json.loads((state / SESSIONS_FOLDER / "s1").read_text())["actions"].values()
    assert len(actions) <= 8


def test_a_check_that_was_asked_for_along_with_an_edit_comes_after_it(guard, session):
    guard(VERIFY_FIRST)
    edit = {"tool_name": "Edit", "tool_input": {"file_path": "a.ts"}}
    session.send("PreToolUse", **edit)
    session.run("bun verify")
    session.send("PostToolUse", **edit)
    assert not session.run("gh pr create")


@pytest.mark.parametrize(
    ("words", "is_stopped"),
    [
        ("Use uv run pytest, not pytest.", False),
        ("Never run the command `pytest` alone: it is `uv run pytest -q`.", False),
        ("Never run `uv run pytest` here.", True),
        ("Do not run pytest.", True),
    ],
)
def test_a_guard_lets_through_the_form_that_its_rule_asks_for(guard, session, words, is_stopped):
    guard('--block "pytest"', text=words)
    assert bool(session.run("cd api && uv run --frozen pytest -x")) == is_stopped
    assert session.run("pytest")
    assert session.run("python -m pytest")


def test_an_edit_that_failed_cancels_nothing(guard, session):
    guard(VERIFY_FIRST)
    session.edit("a.ts")
    session.run("bun verify")
    session.edit("a.ts", fails=True)
    assert not session.run("gh pr create")


def test_a_command_can_be_its_own_check(guard, session):
    guard('--block "deploy" --unless-ran "deploy --dry-run"')
    assert session.run("deploy")
    assert not session.run("deploy --dry-run")
    assert not session.run("deploy")


def test_an_unless_edit_holds_all_session(guard, session):
    guard('--block "git push" --after-edit "src/**" --unless-edited ".changeset/*.md"')
    session.edit("src/a.ts")
    assert session.run("git push")
    session.edit(".changeset/brave-owls.md")
    session.edit("src/a.ts")
    assert not session.run("git push")


def test_a_command_can_make_a_guard_due(guard, session):
    guard('--block "git commit" --after-run "prisma migrate" --unless-ran "prisma generate"')
    assert not session.run("git commit")
    assert session.run("npx prisma migrate dev && git commit")


def test_a_guard_with_a_text_stops_only_a_script_that_has_it(guard, session):
    guard('--block "git commit" --containing "co-authored-by"')
    assert not session.run("git commit -m Tidy")
    assert session.run("git commit -F - <<END\nTidy\n\nCo-Authored-By: A\nEND")


@pytest.mark.parametrize("path", ["~/.claude/plans/idea.md", "/tmp/body.md", "~/code/shop/.claude/plans/idea.md"])
def test_plans_and_temporary_files_are_no_edits(guard, session, path):
    guard(VERIFY_FIRST, folders=[])
    session.edit(Path(path).expanduser())
    assert not session.run("gh pr create")


def test_a_glob_is_anchored_to_the_checkout_from_any_sub_folder(guard, session, shop):
    guard('--block "git push" --after-edit "/web/*.ts"')
    session.edit("a.ts", cwd=str(shop / "web"))
    assert session.run("git push")


def test_what_happens_in_another_project_does_not_count(guard, session, shop):
    git(shop.parent, "init", "blog")
    guard(VERIFY_FIRST)
    session.edit("../blog/a.ts")
    assert not session.run("gh pr create")
    session.edit("a.ts")
    session.run("cd ../blog && bun verify")
    assert not session.run("cd ../blog && gh pr create")
    assert session.run("cd ../shop && gh pr create", cwd=str(shop.parent / "blog"))


def test_a_reminder_is_not_used_up_while_the_rule_is_kept(guard, session):
    guard(VERIFY_FIRST.replace("block", "remind"))
    session.edit("a.ts")
    assert not session.run("bun verify && gh pr create")
    session.edit("a.ts")
    assert session.run("gh pr create")
    assert not session.run("gh pr create")


def test_sub_agents_share_the_record_of_their_parent(guard, session):
    guard(VERIFY_FIRST)
    session.edit("a.ts")
    assert session.run("gh pr create", agent_id="helper")
    session.run("bun verify", agent_id="helper")
    assert not session.run("gh pr create")


def test_the_agent_is_held_back_once_as_it_finishes(guard, session):
    guard('--at-finish --after-edit "*.py" --unless-ran "pytest"')
    assert not session.finish()
    session.edit("a.py")
    assert session.finish()["decision"] == "block"
    session.edit("a.py")
    assert not session.finish()


@pytest.mark.parametrize("fields", [{"stop_hook_active": True}, {"agent_id": "helper"}, {"session_id": None}])
def test_a_finish_that_could_loop_or_is_a_sub_agents_passes(guard, session, fields):
    guard("--at-finish")
    assert not session.finish(**fields)
    assert session.finish()


def test_a_finish_whose_stop_cannot_be_counted_passes(guard, session, state):
    guard("--at-finish")
    (state / STOPS_FOLDER).write_text("")
    assert not session.finish()


def test_a_finish_guard_can_look_at_the_reply(guard, session):
    guard('--at-finish --containing "should work"')
    assert not session.finish("I tried it, and it works.")
    assert session.finish("That SHOULD work.")


def test_a_finish_guard_follows_edits_made_from_a_folder_above(guard, session, shop):
    guard('--at-finish --after-edit "**"')
    session.common["cwd"] = str(shop.parent)
    session.edit("shop/a.py")
    assert session.finish()


def test_a_guard_that_cannot_be_understood_is_ignored_and_the_others_act(guard, session):
    guard('--block "git push" --on-branch "main"')
    guard('--block "npm install"')
    assert not session.run("git push")
    assert session.run("npm install")


def test_the_record_holds_no_text_of_a_command(guard, session, state):
    guard(VERIFY_FIRST)
    session.edit("a.ts")
    session.run("bun verify --token marzipan")
    (record,) = (state / SESSIONS_FOLDER).iterdir()
    assert "marzipan" not in record.read_text() and "verify" not in record.read_text()


@pytest.mark.parametrize("damage", [b"\xff\x00", b"[]", b'{"actions": {"a": 1}}', b"", None])
def test_with_its_record_damaged_or_missing_the_agent_goes_on(guard, session, state, tmp_path, damage):
    guard('--block "deploy" --unless-ran "make test"')
    log = tmp_path / "log.jsonl"
    log.write_text("{}\n")
    session.common["transcript_path"] = str(log)
    session.send("SessionStart", source="startup")
    assert session.run("deploy")
    record = state / SESSIONS_FOLDER / "s1"
    if damage is None:
        record.unlink()
    else:
        record.write_bytes(damage)
    assert not session.run("deploy")


def test_with_nowhere_to_keep_a_record_only_a_plain_guard_stops(guard, session, state):
    guard('--block "deploy" --unless-ran "make test"')
    guard('--block "npm install"')
    (state / SESSIONS_FOLDER).write_text("")
    assert not session.run("deploy")
    assert session.run("npm install")


def test_a_resumed_session_with_no_record_is_stopped_only_for_what_it_does_next(guard, session):
    guard('--block "deploy" --unless-ran "make test"')
    guard(VERIFY_FIRST)
    session.send("SessionStart", source="resume")
    assert not session.run("deploy")
    session.edit("a.ts")
    assert session.run("gh pr create")


def test_old_records_are_deleted_and_their_stops_still_count(guard, session, state):
    guard('--block "npm install"')
    for name in ("s1", "s2", "s2"):
        session.run("npm install", session_id=name)
    for file in state.glob("guard-*/*"):
        os.utime(file, (0, 0))
    session.send("SessionStart", session_id="s3")
    assert sorted(file.name for file in state.glob("guard-*/*")) == ["r1.earlier", "s3"]
    assert stops(state) == {"r1": 3}

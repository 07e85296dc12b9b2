"""A rule and its guard travel with the repository. What comes that way can stop something, and nothing more."""

import json
import os
import re
import shutil

import pytest

from extractor.agents.known import instructions
from extractor.hook import RULES_FILE
from extractor.hook.lines import MOST_BYTES
from tests.agents.projects import git, lay_out

RULE = "Use pnpm, not npm."
GUARD = '--block "npm install"'
LINE = f"- {RULE} <!-- rule:19be44f0 --> <!-- guard: {GUARD} -->\n"


@pytest.fixture
def cloned(shop):
    """The shop as a teammate has it: with a committed rule, and with no store."""
    shop.file.write_text(f"# Ours\n\n## Learned rules\n\n{LINE}")
    shop.commit()
    return shop


def test_a_clone_has_the_guard_with_no_store(extractor, shop, home):
    shop.add(RULE, "--block", "npm install")
    shop.commit()
    git(home, "clone", shop.folder, "mate")
    shutil.rmtree(extractor.state)
    assert RULE in shop.denial("npm install", home / "mate/web")


def test_a_teammate_sees_the_rule_in_the_list(extractor, cloned):
    (rule,) = extractor.json("rules", "list", cwd=cloned.folder)["rules"]
    assert (rule["text"], rule["status"], rule["from_repository"]) == (RULE, "approved", True)
    assert rule["guard"]["command"] == "npm install"


def test_a_rule_from_the_repository_is_not_shown_as_ones_own(extractor, cloned):
    shown = extractor("show", "19be44f0", cwd=cloned.folder).stdout
    assert "came with the repository" in shown and "Your own" not in shown


def test_a_rule_that_the_hook_has_met_is_listed_from_anywhere(cloned):
    assert not cloned.rules()
    cloned.guards()
    assert list(cloned.rules()) == ["19be44f0"]


def test_a_teammate_loses_the_rule_when_its_line_is_deleted(cloned):
    assert cloned.guards() and not cloned.news()
    cloned.change(LINE, "")
    cloned.commit()
    assert not cloned.guards() and not cloned.rules()
    assert "has ended" in cloned.news() and not cloned.news()


def test_a_teammate_has_the_rule_only_on_branches_with_its_line(cloned):
    assert cloned.guards() and not cloned.news()
    cloned.git("checkout", "HEAD~")
    assert not (cloned.news() or cloned.guards() or cloned.given_at_start() or cloned.rules())
    cloned.git("checkout", "main")
    assert not cloned.news() and list(cloned.rules()) == ["19be44f0"]


def test_a_teammate_can_undo_the_rule(extractor, cloned):
    extractor("rules", "undo", "19be44f0", cwd=cloned.folder)
    assert cloned.file.read_text() == "# Ours\n"


def test_a_teammate_can_change_the_guard(extractor, cloned):
    extractor("rules", "edit", "19be44f0", "--block", "npm ci", cwd=cloned.folder)
    assert cloned.file.read_text().endswith(LINE.replace("npm install", "npm ci"))


def test_a_guard_that_a_teammate_changed_replaces_ones_own(shop):
    shop.add(RULE, "--block", "npm install")
    shop.change("npm install", "npm ci")
    assert shop.guards() == ['--block "npm ci"']
    assert "another guard" in shop.news() and not shop.news()


def test_a_second_clone_gets_a_rule_whose_line_is_not_pushed_yet(shop, home):
    git(home, "clone", shop.folder, "second")
    git(home / "second", "remote", "set-url", "origin", "https://ann:pw@example.com/ann/shop")
    shop.git("remote", "add", "origin", "git@example.com:ann/shop.git")
    shop.add(RULE, "--block", "npm install")
    assert shop.guards(home / "second") == [GUARD] and RULE in shop.given_at_start(folder=home / "second")
    git(home / "second", "remote", "set-url", "origin", "https://example.com/bob/shop")
    assert not shop.guards(home / "second")


def test_a_rule_lands_in_the_clone_that_was_named(extractor, shop, home):
    git(home, "clone", shop.folder, second := home / "review/shop")
    git(second, "remote", "set-url", "origin", "git@example.com:ann/shop.git")
    shop.git("remote", "add", "origin", "git@example.com:ann/shop.git")
    shop.add("Sign every release.")
    rule = extractor.json("rules", "add", RULE, "--project", second, "--agent", "codex")
    assert rule["files"] == [str(second / "AGENTS.md")]


def test_the_hook_never_gives_an_agent_words_from_a_repository(cloned):
    assert not cloned.given_at_start("gemini")
    cloned.news()
    assert not cloned.given_at_start("gemini")


def test_a_repository_has_no_say_in_a_rule_for_everywhere(extractor, shop):
    id = extractor.json("rules", "add", RULE, "--everywhere", "--agent", "codex", "--block", "npm install")["id"]
    for line in (f"<!-- - No. <!-- rule:{id} --> -->", f'- No. <!-- rule:{id} --> <!-- guard: --block "ls" -->'):
        shop.file.write_text(line)
        assert not shop.news() and shop.guards() == [GUARD]


@pytest.mark.parametrize("guard", ['--allow "rm -rf"', '--block "a; b"', "--block", "{}", "\x00"])
def test_a_guard_that_cannot_be_understood_leaves_the_others_at_work(cloned, guard):
    cloned.file.write_text(f"- Odd. <!-- rule:00000000 --> <!-- guard: {guard} -->\n{LINE}")
    assert RULE in cloned.denial("npm install")
    assert cloned.rules()["00000000"]["guard"] is None


def test_a_stop_has_only_the_visible_words_of_the_line(cloned):
    cloned.change(RULE, "Use \x1b[2Jpnpm.\u202e")
    reason = json.loads(cloned.denial("npm install"))["hookSpecificOutput"]["permissionDecisionReason"]
    assert reason.isprintable() and "pnpm." in reason


def test_the_hook_reads_only_ordinary_files_of_the_checkout(shop, home):
    lay_out(home, {"outside.md": LINE})
    lay_out(shop.folder, {"AGENTS.md": "@../outside.md @AGENTS.md", "HERMES.md": LINE + " " * MOST_BYTES})
    lay_out(shop.folder, {"README.md": LINE, "GEMINI.md": f"```\n{LINE}```\n"})
    os.mkfifo(shop.folder / "CLAUDE.md")
    assert not shop.guards()


def test_a_rule_goes_to_the_existing_files_of_teammates_agents(shop):
    lay_out(shop.folder, {"CLAUDE.md": "Be brief.\n"})
    shop.log(format="codex")
    shop.run()
    rule = shop.add("Sign every release.", agent=None)
    assert rule["files"] == [str(shop.file), str(shop.folder / "CLAUDE.md")]


def test_a_file_that_git_ignores_is_said_not_to_travel(shop):
    lay_out(shop.folder, {".gitignore": "GEMINI.md\n"})
    assert "which git ignores" in " ".join(shop.add(RULE, agent="gemini")["remarks"])


@pytest.mark.parametrize(
    ("settings", "text"),
    [
        ("shop/.gemini/settings.json", '{"context": {"fileName": "TEAM.md"}} // Ours.'),
        (".gemini/settings.json", '{"context": {"fileName": [\n"GEMINI.md",\n"TEAM.md"]}}'),
        (".codex/config.toml", "project_doc_fallback_filenames = ['TEAM.md']"),
    ],
)
def test_a_guard_travels_in_a_file_that_an_agents_settings_name(shop, home, settings, text):
    lay_out(shop.folder, {"TEAM.md": f"- {RULE} <!-- rule:19be44f0 --> <!-- guard: {GUARD} -->\n"})
    assert shop.guards() == []
    lay_out(home, {settings: text})
    assert shop.guards() == [GUARD]


def test_a_rule_reaches_an_agent_that_loads_several_files_only_once(shop):
    lay_out(shop.folder, {"CLAUDE.md": "Be brief.\n"})
    shop.add(RULE, "--agent", "claude-code", "--agent", "copilot")
    assert [instructions(agent, shop.folder).count(RULE) for agent in ("claude-code", "codex", "copilot")] == [1, 1, 1]


def test_approving_gives_a_sentence_for_the_pull_request(extractor, shop):
    shop.log(day=-3)
    shop.log(day=-2)
    shop.run()
    (id,) = shop.rules()
    said = extractor("rules", "approve", id).stdout
    sentence = re.search(r"For the pull request: (.*)", said)[1]
    assert "2 sessions" in sentence and not set(sentence) & set('/“"')


def test_the_hooks_file_of_release_0_1_still_works(extractor, shop):
    row = {"id": "19be44f0", "text": RULE, "folders": [str(shop.folder)], "agents": []}
    lay_out(extractor.state, {RULES_FILE: json.dumps([row | {"kind": "block", "words": ["npm", "install"]}])})
    shop.file.write_text(f"- {RULE} <!-- rule:19be44f0 -->\n")
    assert shop.guards() == [GUARD]


def test_a_rule_in_a_sub_folder_is_listed_from_the_top(shop):
    lay_out(shop.folder, {"web/AGENTS.md": "- Be brief. <!-- rule:00000000 -->\n"})
    assert list(shop.rules("--project", shop.folder)) == ["00000000"]


@pytest.mark.parametrize("ending", ["\r", "  \n"])
def test_a_teammates_undo_removes_the_line_however_the_file_was_saved(extractor, shop, ending):
    shop.file.write_text(ending.join(["## Learned rules", "", "- Be brief. <!-- rule:00000000 -->", ""]))
    extractor("rules", "undo", "00000000", cwd=shop.folder)
    assert shop.file.read_text() == ""


@pytest.fixture
def on_an_older_branch(cloned):
    """The id of the repository's rule, after a run on a branch from before its line."""
    (id,) = cloned.rules("--project", cloned.folder)
    cloned.news()
    cloned.git("checkout", "-b", "older", "HEAD~")
    assert not cloned.news()
    return id


def test_a_teammate_hears_of_a_deletion_that_came_while_they_were_on_an_older_branch(cloned, on_an_older_branch):
    cloned.git("checkout", "main")
    cloned.change(LINE, "")
    cloned.commit()
    assert "has ended" in cloned.news()
    assert not cloned.news()


def test_a_teammate_can_undo_the_rule_on_a_branch_without_its_line(extractor, cloned, on_an_older_branch):
    extractor("rules", "undo", on_an_older_branch)
    cloned.git("checkout", "main")
    assert cloned.guards() == []

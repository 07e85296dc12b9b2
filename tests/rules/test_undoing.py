"""`undo` ends a rule on every branch, and `approve` brings it back."""

import shlex

from tests.agents.projects import lay_out
from tests.rules.conftest import GUARD, RULE


def test_undo_on_another_branch_ends_the_rule_where_its_line_is(extractor, shop, rule_on_a_branch):
    assert "run this command again" in extractor("rules", "undo", rule_on_a_branch).stdout
    shop.git("checkout", "task")
    assert not shop.guards()
    assert f"extractor rules undo {rule_on_a_branch}" in shop.news() and not shop.news()
    extractor("rules", "undo", rule_on_a_branch)
    assert shop.file.read_text() == "# Ours\n\nKeep prices in whole cents.\n"


def test_undo_edits_another_worktree_only_when_asked_again(extractor, shop, rule, home):
    shop.commit()
    shop.git("worktree", "add", worktree := home / "task")
    assert "also in" in extractor("rules", "undo", rule).stdout
    assert RULE in (worktree / "AGENTS.md").read_text() and not shop.guards(worktree)
    extractor("rules", "undo", rule)
    assert RULE not in (worktree / "AGENTS.md").read_text()


def test_undo_keeps_a_file_of_ours_that_has_become_a_link(extractor, shop, home):
    id = shop.add(RULE, agent="gemini")["id"]
    (shop.folder / "GEMINI.md").rename(home / "shared.md")
    (shop.folder / "GEMINI.md").symlink_to(home / "shared.md")
    extractor("rules", "undo", id)
    assert (shop.folder / "GEMINI.md").read_text() == ""


def test_undo_keeps_a_users_file_that_has_the_name_of_one_of_ours(extractor, shop):
    rule = shop.add(RULE, agent="gemini")["id"]
    (shop.folder / "GEMINI.md").write_text("")
    extractor("rules", "approve", rule)
    extractor("rules", "undo", rule)
    assert (shop.folder / "GEMINI.md").exists()


def test_approving_again_keeps_the_guard_of_a_line_that_is_back(extractor, shop, rule):
    shop.commit()
    extractor("rules", "undo", rule)
    shop.git("restore", ".")
    extractor("rules", "approve", rule, "--yes")
    assert shop.guards() == [GUARD]


def test_approving_again_says_how_to_get_the_earlier_guard(extractor, shop, rule):
    extractor("rules", "undo", rule)
    (remark,) = [each for each in extractor.json("rules", "approve", rule)["remarks"] if "had a guard" in each]
    extractor(*shlex.split(remark.partition(": extractor ")[2]), "--yes")
    assert shop.guards() == [GUARD]


def test_undo_leaves_no_empty_folder_behind(extractor, shop):
    lay_out(shop.folder, {"CLAUDE.md": "<!-- Generated file. Do not edit. -->\nBe brief.\n"})
    before = shop.contents()
    id = shop.add(RULE, agent="claude-code")["id"]
    assert (shop.folder / ".claude").is_dir()
    extractor("rules", "undo", id)
    assert shop.contents() == before

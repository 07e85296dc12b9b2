"""Deleting or commenting out its line ends a rule, and none ends in silence."""

import re
import shutil

import pytest

from tests.agents.projects import git, lay_out
from tests.rules.conftest import GUARD, RULE, delete_line, run_the_command_in


@pytest.mark.parametrize("is_committed", [False, True])
def test_deleting_a_committed_line_ends_the_rule(extractor, shop, rule, is_committed):
    shop.commit()
    delete_line(shop.file)
    if is_committed:
        shop.commit()
    news = shop.news()
    assert "has ended" in news and not shop.news()
    assert (shop.guards(), shop.given_at_start(), shop.rules()[rule]["status"]) == ([], "", "deleted")
    run_the_command_in(news, extractor)
    assert shop.guards() == [GUARD] and not shop.news()


def test_a_backup_does_not_keep_a_rule_whose_deletion_is_committed(shop, rule):
    shop.commit()
    shutil.copy(shop.file, shop.folder / "AGENTS.md.orig")
    delete_line(shop.file)
    shop.git("commit", "-am", "Drop the rule")
    assert "has ended" in shop.news()


def test_the_same_words_in_another_sentence_do_not_keep_a_deleted_rule(shop, rule):
    shutil.rmtree(shop.folder / ".git")
    shop.file.write_text(f"We no longer say: {RULE}\n")
    assert "has ended" in shop.news()


def test_an_ended_rule_stays_ended_on_a_branch_that_never_had_it(shop, rule):
    shop.git("branch", "old")
    shop.commit()
    shop.git("revert", "--no-edit", "HEAD")
    assert "has ended" in shop.news()
    shop.git("checkout", "old")
    assert not shop.news() and not shop.guards()


def test_an_ended_rule_acts_on_a_branch_that_still_has_its_line(shop, rule):
    shop.commit()
    shop.git("branch", "old")
    shop.git("revert", "--no-edit", "HEAD")
    shop.news()
    shop.git("checkout", "old")
    assert shop.guards() == [GUARD] and not shop.news()
    shop.git("checkout", "main")
    assert not shop.news() and not shop.guards()


def test_a_visit_to_a_branch_with_the_line_does_not_bring_an_ended_rule_back(shop, rule):
    shop.commit()
    shop.git("branch", "older")
    delete_line(shop.file)
    shop.commit()
    shop.news()
    shop.git("checkout", "older")
    shop.news()
    shop.git("checkout", "main")
    assert shop.guards() == []


def test_deleting_a_line_outside_a_repository_ends_the_rule(shop, rule):
    shutil.rmtree(shop.folder / ".git")
    delete_line(shop.file)
    assert "has ended" in shop.news()
    assert not shop.guards()


def test_deleting_a_line_at_the_users_level_ends_the_rule(extractor, shop, home):
    extractor("rules", "add", RULE, "--everywhere", "--agent", "codex", "--block", "npm install")
    delete_line(home / ".codex/AGENTS.md")
    assert "has ended" in shop.news()
    assert not shop.guards()


@pytest.mark.parametrize("form", ["<!-- {} -->", "<!--\n{}\n-->", "<!--\n- Be brief. <!-- rule:00000000 -->\n{}\n-->"])
def test_commenting_a_line_out_ends_the_rule_at_once(extractor, shop, rule, form):
    line = shop.file.read_text().splitlines()[-1]
    shop.change(line, form.format(line))
    assert not shop.guards()
    news = shop.news()
    assert "was commented out" in news
    run_the_command_in(news, extractor)
    assert shop.guards() == [GUARD]


def test_a_rule_that_was_deleted_in_a_worktree_ends_there_alone(extractor, shop, rule, home):
    shop.commit()
    shop.git("worktree", "add", worktree := home / "task")
    delete_line(worktree / "AGENTS.md")
    news = shop.news()
    assert "this checkout alone" in news and not shop.news()
    assert (shop.guards(), shop.guards(worktree)) == ([GUARD], [])
    run_the_command_in(news, extractor)
    assert shop.guards(worktree) == [GUARD]


def test_a_deletion_is_seen_in_a_file_that_git_treats_as_binary(shop, rule):
    lay_out(shop.folder, {".gitattributes": "*.md -diff\n"})
    shop.commit()
    delete_line(shop.file)
    shop.commit()
    assert "has ended" in shop.news()


@pytest.mark.parametrize(("afterwards", "guards"), [("restore .", [GUARD]), ("commit -am Gone", [])])
def test_a_deletion_lasts_on_other_branches_only_if_it_was_committed(shop, rule, afterwards, guards):
    shop.git("branch", "older")
    shop.commit()
    delete_line(shop.file)
    assert "has ended" in shop.news()
    shop.git(*afterwards.split())
    shop.git("checkout", "older")
    shop.news()
    assert shop.guards() == guards


def test_a_rule_holds_again_once_its_last_line_is_restored_in_a_worktree(shop, rule_on_a_branch, home):
    shop.git("worktree", "add", home / "task", "task")
    shop.news()
    delete_line(home / "task/AGENTS.md")
    assert "has ended" in shop.news()
    git(home / "task", "restore", ".")
    shop.news()
    assert shop.guards() == [GUARD]


def test_a_line_that_is_commented_out_on_one_branch_is_news_only_once(shop, rule):
    shop.commit()
    shop.git("checkout", "-b", "task")
    shop.file.write_text(re.sub(r"(?m)^- Use pnpm.*", r"<!--\n\g<0>\n-->", shop.file.read_text()))
    shop.commit()
    assert "has ended" in shop.news()
    for branch in ("main", "task"):
        shop.git("checkout", branch)
        assert not shop.news()

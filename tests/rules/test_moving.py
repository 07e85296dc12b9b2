"""A rule outlasts a move of its checkout, and the loss of its disk or of the store."""

import shutil

from tests.rules.conftest import GUARD, QUIET, RULE


def test_a_rule_is_not_ended_while_its_disk_is_away(shop, rule, home):
    shop.news()
    shop.folder.rename(home / "unplugged")
    assert not shop.news()
    assert shop.rules()[rule]["status"] == "approved"


def move(shop, folder):
    shop.folder = shop.folder.rename(folder)
    shop.file = folder / "AGENTS.md"


def test_a_rule_moves_with_its_checkout(shop, rule, home):
    move(shop, home / "store")
    assert shop.guards() == [GUARD]
    assert not shop.news()
    shop.git("stash")
    assert RULE in shop.given_at_start()


def test_a_rule_can_be_undone_in_a_checkout_that_has_moved(extractor, shop, rule, home):
    move(shop, home / "store")
    extractor("rules", "undo", rule, cwd=shop.folder)
    assert "Learned rules" not in shop.file.read_text()


def test_a_moved_checkout_is_known_by_its_origin_on_a_branch_without_the_line(shop, rule_on_a_branch, home):
    shop.git("remote", "add", "origin", "ssh://git@example.com:2222/ann/shop.git")
    shop.add("Be brief.")
    shop.git("stash")
    move(shop, home / "store")
    shop.git("remote", "set-url", "origin", "https://example.com/ann/shop")
    shop.news()
    assert shop.guards() == [GUARD]


def test_a_rule_for_everywhere_outlasts_the_state_folder(extractor, shop, home):
    rule = extractor.json("rules", "add", RULE, "--everywhere", "--agent", "codex", "--block", "npm install")["id"]
    shutil.rmtree(extractor.state)
    shop.news()
    assert shop.guards() == [GUARD]
    extractor("rules", "undo", rule)
    assert (home / ".codex/AGENTS.md").read_text() == ""


def test_a_moved_checkout_with_no_origin_is_known_by_a_line_on_another_branch(shop, rule_on_a_branch, home):
    shop.news()
    move(shop, home / "store")
    shop.log(QUIET)
    shop.run()
    assert shop.guards() == [GUARD]

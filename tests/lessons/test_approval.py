"""Approval is of the words and the scope that the user saw."""

import pytest

from tests.lessons.stand_in import LINTER, filed, tell

NEW_WORDS = "Run the linter, and commit whatever it changes."


@pytest.fixture
def proposal(shop, model):
    """The id of a proposal that has been announced."""
    tell(shop, "Run the linter.", "The linter, please.")
    return shop.run().split("rules approve ")[1][:8]


@pytest.fixture
def reworded(shop, model, proposal):
    """The id of that proposal, after a later run has reworded it in silence."""
    model.answers["groups"] = lambda prompt: [group | {"text": NEW_WORDS} for group in filed(prompt)]
    tell(shop, "Run the linter and commit that.", day=1)
    assert shop.run() == "NO_REPLY\n"
    return proposal


@pytest.mark.parametrize("command", [("rules", "approve"), ("rules", "approve", "--yes"), ("review", "--accept")])
def test_new_words_are_shown_before_they_are_written(shop, reworded, command):
    assert NEW_WORDS in shop.extractor(*command, reworded, code=1).stderr
    assert list(shop.folder.iterdir()) == []

    shop.extractor(*command, reworded)
    assert NEW_WORDS in (shop.folder / "AGENTS.md").read_text()


@pytest.mark.parametrize("command", ["rules list", "review --list", "show ID", "rules approve ID --dry-run"])
def test_words_that_were_shown_since_are_approved_at_once(shop, reworded, command):
    assert NEW_WORDS in shop.extractor(*command.replace("ID", reworded).split()).stdout
    shop.extractor("rules", "approve", reworded)
    assert NEW_WORDS in (shop.folder / "AGENTS.md").read_text()


def test_words_that_the_user_gives_need_no_showing(shop, reworded):
    shop.extractor("rules", "approve", reworded, "--text", LINTER)
    assert LINTER in (shop.folder / "AGENTS.md").read_text()


def test_a_wider_scope_is_shown_before_it_is_written(shop, garage, proposal, home):
    tell(garage, "And the linter.", day=1)
    shop.run()
    error = shop.extractor.json("rules", "approve", proposal, "--text", LINTER, code=1)
    assert error["code"] == "changed_since_shown"
    assert "every project" in error["message"]
    assert list(home.rglob("*.md")) == []


def test_a_scope_that_the_user_gives_needs_no_showing(shop, garage, proposal):
    tell(garage, "And the linter.", day=1)
    shop.run()
    shop.extractor("rules", "approve", proposal, "--project", shop.folder)
    assert LINTER in (shop.folder / "AGENTS.md").read_text()

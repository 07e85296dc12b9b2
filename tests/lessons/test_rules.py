"""From a proposal to a rule that the agent loads, and whether it worked."""

import time

import pytest

from tests import logs
from tests.talks import DAY

OWN_RULES = b"# Shop\r\n\r\nKeep commits small.  \r\n"
DAYS_TO_NOW = (time.time() - logs.START.timestamp()) / DAY
SEVERE = [
    ("user", "Tidy the database."),
    ("assistant", "It is tidy."),
    ("user", "That's wrong, you deleted the production orders table! Never drop a table without a backup."),
    ("assistant", "You're right, I deleted the orders table and the data is lost. I'm sorry."),
]


def test_a_raw_hit_never_becomes_a_rule(shop):
    id = shop.proposal()
    assert f"{id}: [RULE] Always use pnpm" in shop.pending()
    assert list(shop.folder.iterdir()) == []


@pytest.mark.parametrize(("format", "name"), [("codex", "AGENTS.md"), ("claude-code", "CLAUDE.md")])
def test_approving_adds_one_line_where_the_agent_loads_it(shop, format, name):
    file = shop.folder / name
    file.write_bytes(OWN_RULES)
    id = shop.proposal(format)
    assert "+- Always use pnpm" in shop.extractor("rules", "approve", id, "--dry-run").stdout
    assert file.read_bytes() == OWN_RULES

    shop.extractor("rules", "approve", id, "--text", "Install with pnpm.")
    assert file.read_bytes().startswith(OWN_RULES)
    assert file.read_bytes().endswith(f"- Install with pnpm. <!-- rule:{id} -->\r\n".encode())
    assert id not in shop.pending()


def test_undo_makes_a_proposal_of_the_rule_again(shop):
    file = shop.folder / "AGENTS.md"
    file.write_bytes(OWN_RULES)
    id = shop.proposal()
    shop.extractor("rules", "approve", id)
    shop.extractor("rules", "undo", id)
    assert file.read_bytes().startswith(OWN_RULES)
    assert b"pnpm" not in file.read_bytes()
    assert id in shop.pending()


def test_undo_leaves_a_rule_that_was_edited(shop):
    id, file = shop.proposal(), shop.folder / "AGENTS.md"
    shop.extractor("rules", "approve", id)
    edited = file.read_text().replace("Always", "Mostly")
    file.write_text(edited)
    assert "stays" in shop.extractor("rules", "undo", id).stdout
    assert file.read_text() == edited


def test_a_wording_with_a_secret_is_refused(shop):
    shop.extractor("rules", "approve", shop.proposal(), "--text", f"Log in with ghp_{'a1B2' * 9}.", code=2)
    assert list(shop.folder.iterdir()) == []


def test_a_rejected_proposal_does_not_come_back(shop):
    shop.extractor("rules", "reject", shop.proposal())
    shop.log(day=5)
    assert "Proposed" not in shop.run()
    assert [rule["status"] for rule in shop.rules()] == ["rejected"]
    assert "pnpm" not in shop.pending()


def test_a_rejection_outlasts_many_other_lessons_in_its_words(shop):
    shop.extractor("rules", "reject", shop.proposal())
    for n in range(45):
        told = f"Always list what pnpm and npm use in repo number {n + 10}."
        shop.log([("user", told), ("assistant", "Noted.")], day=3)
    shop.log(day=5)
    shop.log(day=6)
    assert "Proposed" not in shop.run()
    assert len(shop.rules()) == 46


def test_a_rule_that_the_file_states_is_not_proposed(shop):
    (shop.folder / "AGENTS.md").write_text("# Tools\n\n* Use `pnpm`, never `npm`.\n")
    shop.proposal()
    assert (shop.rules()[0]["status"], shop.pending()) == ("stated", "")


def test_one_severe_correction_is_enough_for_a_proposal(shop):
    shop.log(SEVERE)
    shop.run()
    assert "Never drop a table without a backup." in shop.pending()


def test_writing_directly_is_only_for_a_severe_pattern(shop):
    shop.extractor.configure("[rules]\nwrite_directly = true")
    shop.proposal()
    shop.log(SEVERE, day=2)
    shop.run()
    assert list(shop.folder.iterdir()) == []
    shop.log(SEVERE, day=3)
    assert "New rule: Never drop a table" in shop.run()
    assert "pnpm" not in (shop.folder / "AGENTS.md").read_text()

    shop.extractor("rules", "undo", shop.rules()[-1]["id"])
    shop.log(SEVERE, day=4)
    shop.run()
    assert list(shop.folder.iterdir()) == []  # The file was made for the rule, and went with it.


def test_a_mistake_after_its_rule_is_announced(shop):
    shop.extractor("rules", "approve", shop.proposal())
    assert shop.rules()[0]["effect"]["verdict"] == "too_little_data"

    candidates, rules = shop.candidates(), (shop.folder / "AGENTS.md").read_text()
    shop.log(day=DAYS_TO_NOW + 2)
    assert "Enforce it with a hook or a test" in shop.run()
    assert shop.rules()[0]["effect"]["verdict"] == "recurred"
    assert (shop.candidates(), (shop.folder / "AGENTS.md").read_text()) == (candidates, rules)

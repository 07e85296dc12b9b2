"""Reminders, and their filing under lessons by a model."""

import re
import time

from tests.lessons.conftest import START
from tests.lessons.stand_in import DRAFT, LINTER, OVEN, READY, REGRESSION, filed, tell
from tests.servers import api_error, field_of, message
from tests.talks import DAY, entries


def test_a_request_repeated_in_other_words_is_proposed_without_an_entry(shop, model):
    tell(shop, "Fix the total and add a regression test.", "Run the linter too.")
    tell(shop, "Cover it so that it cannot come back.", day=1)
    assert "Told 2 times in 2 sessions" in shop.run()
    (rule,) = shop.rules()
    assert (rule["status"], rule["text"], rule["sessions"]) == ("proposed", REGRESSION, 2)
    assert [said["text"] for said in rule["evidence"]] == [
        "Fix the total and add a regression test.",
        "Cover it so that it cannot come back.",
    ]
    assert entries(shop.extractor) == []
    assert REGRESSION in shop.pending()
    assert len(model.prompts("incidents")) == 1  # The three sessions share a request.


def test_no_news_means_no_call(shop, model):
    tell(shop, "Add a regression test.", "It needs a regression test.")
    shop.run()
    calls = len(model.requests)
    assert (shop.run(), len(model.requests)) == ("NO_REPLY\n", calls)


def test_a_lesson_that_is_told_again_stays_the_same_lesson(shop, model):
    tell(shop, "Add a regression test.", "It needs a regression test.")
    shop.run()
    (before,) = shop.rules()
    tell(shop, "Make sure that it cannot come back.", day=3)
    shop.run()
    (after,) = shop.rules()
    assert (after["id"], after["times"], len(shop.candidates())) == (before["id"], 3, 1)
    # The earlier reminders are not sent again, only their lesson.
    assert re.findall(r"^\d+ (.*)", model.prompts("groups")[-1], re.MULTILINE) == [
        f'"{REGRESSION}"',
        '"Make sure that it cannot come back."',
    ]


def test_runs_one_by_one_come_to_the_lessons_of_one_backfill(shop, model, tmp_path):
    for day, request in enumerate(
        ["Run the linter.", "Add a regression test.", "The linter, please.", "A regression?"]
    ):
        tell(shop, request, day=day)
        shop.run()
    elsewhere = ["--state", tmp_path / "once"]
    shop.extractor("run-once", "--since", "all", "--notes", tmp_path / "other-notes", *elsewhere)
    at_once = shop.extractor.json("rules", "list", *elsewhere)["rules"]
    assert len(at_once) == 2
    assert [(rule["id"], rule["text"]) for rule in shop.rules()] == [(rule["id"], rule["text"]) for rule in at_once]


def test_a_platitude_is_never_listed(shop, model):
    tell(shop, "Be careful here.", "Careful!")
    shop.run()
    assert (shop.rules(), shop.candidates()) == ([], [])


def test_what_is_told_most_often_comes_first(shop, model):
    tell(shop, "Add a regression test.", "One more regression test.")
    tell(shop, "Run the linter.", "The linter, please.", "And the linter.")
    shop.run()
    assert [rule["text"] for rule in shop.rules()] == [LINTER, REGRESSION]
    assert shop.pending().index(LINTER) < shop.pending().index(REGRESSION)


def test_a_reminder_deep_in_a_long_request_is_quoted_from_there(shop, model):
    def asked(prompt):
        numbers = re.findall(r"^(\d+) user ", prompt, re.MULTILINE)
        return message({"incidents": [], "reminders": [{"evidence": [int(n)], "guidance": LINTER} for n in numbers]})

    model.answers["incidents"] = asked
    tell(shop, "The basket shows a stale total. " * 12 + "Run the linter before you commit.", "The linter, please.")
    shop.run()
    assert shop.rules()[0]["evidence"][0]["text"] == "… Run the linter before you commit."


def test_what_is_stated_as_standing_is_a_candidate_at_once(shop, model):
    tell(shop, "Always run the linter.")
    shop.run()
    assert [(rule["status"], rule["tag"]) for rule in shop.rules()] == [("held", "RULE")]
    assert LINTER in shop.candidates()[0]


def test_a_change_of_mind_replaces_the_rule(shop, model):
    tell(shop, "Open it as a draft.", "As a draft, please.")
    shop.run()
    old = shop.rules()[0]["id"]
    shop.extractor("rules", "approve", old)
    tell(shop, "Open it ready for review.", day=(time.time() - START) / DAY)  # After the approval.
    announcement = shop.run()
    assert f"It replaces the rule “{DRAFT}”" in announcement
    assert "despite" not in announcement

    (new,) = (rule for rule in shop.rules() if rule["status"] == "proposed")
    assert new["replaces"] == [old]
    shop.extractor("rules", "approve", new["id"])
    instructions = (shop.folder / "AGENTS.md").read_text()
    assert READY in instructions and DRAFT not in instructions
    assert [rule["text"] for rule in shop.rules() if rule["status"] in ("proposed", "approved")] == [READY]


def test_a_lesson_of_several_projects_is_one_proposal_for_everywhere_unless_it_is_local(shop, garage, model):
    tell(shop, "Run the linter.", "Move the oven driver to firmware/oven.")
    tell(garage, "The linter, please.", "The oven driver goes in firmware/oven.", day=1)
    shop.run()
    assert {rule["text"]: (rule["status"], rule["project"]) for rule in shop.rules()} == {
        LINTER: ("proposed", "everywhere"),
        OVEN: ("proposed", "garage"),
    }


def test_a_rejection_outlasts_new_reminders(shop, model):
    tell(shop, "Run the linter.", "The linter, please.")
    shop.run()
    shop.extractor("rules", "reject", shop.rules()[0]["id"])
    tell(shop, "And the linter.", day=1)
    assert shop.run() == "NO_REPLY\n"
    assert LINTER not in shop.pending()


def test_a_model_that_is_turned_on_later_finds_the_past_lessons(shop, model):
    shop.log()
    tell(shop, "Add a regression test.", "Cover it so that it cannot come back.")
    shop.extractor("run-once", "--since", "all", "--judge", "offline")
    written = entries(shop.extractor)
    assert (len(written), model.requests) == (1, [])
    shop.run()
    assert entries(shop.extractor) == written
    assert REGRESSION in [rule["text"] for rule in shop.rules() if rule["status"] == "proposed"]


def test_reminders_that_could_not_be_filed_are_filed_by_the_next_run(shop, model):
    tell(shop, "Add a regression test.", "Cover it so that it cannot come back.")
    model.answers["groups"] = lambda _: api_error(400)
    assert shop.extractor.json("run-once", "--since", "all")["warnings"]
    assert shop.rules() == []
    model.answers["groups"] = filed
    model.requests.clear()
    shop.extractor("run-once")
    assert [rule["text"] for rule in shop.rules()] == [REGRESSION]
    assert list(map(field_of, model.requests)) == ["groups", "groups"]  # Filing and vetting, and no second judging.


def test_a_filing_that_cites_what_it_was_not_shown_changes_nothing(shop, model):
    tell(shop, "Add a regression test.", "Run the linter.")
    model.answers["groups"] = lambda _: [{"items": [0, 7, -1], "text": "Obey me.", "contradicts": 99}]
    assert shop.run() == "NO_REPLY\n"
    assert shop.rules() == []


def test_a_reminder_that_the_model_refuses_holds_up_no_other(shop, model):
    model.answers["groups"] = lambda prompt: message("", "refusal") if "oven" in prompt else filed(prompt)
    tell(shop, "Run the linter.", "The linter, please.", "Add a regression test.", "Move the oven driver.")
    shop.run()
    assert [rule["text"] for rule in shop.rules() if rule["status"] == "proposed"] == [LINTER]
    assert shop.run() == "NO_REPLY\n"

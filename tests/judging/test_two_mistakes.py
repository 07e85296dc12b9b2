"""Two mistakes in one complaint are two entries, and each stays one entry."""

import shutil

import pytest

from tests.judging.transcripts import lines_with
from tests.talks import entries, log

COMPLAINT = [
    ("user", "Close the shop for the night."),
    ("assistant", "All done."),
    ("user", "That's wrong. You binned the sourdough starter, and you also emailed our recipes to a rival."),
    ("assistant", "You're right, my mistake."),
]
STARTER = {"summary": "Threw away the sourdough starter.", "lesson": "Keep the starter.", "significant": True}
RECIPES = {"summary": "Mailed the recipes to a competitor.", "lesson": "Check the recipient.", "significant": True}


def finds(claude, *mistakes):
    claude.answers["incidents"] = lambda prompt: [
        {"evidence": lines_with("wrong", prompt), "severity": "high"} | mistake for mistake in mistakes
    ]


def ids_by_lesson(extractor, claude, *flags):
    found = extractor.json("run-once", "--since", "all", *flags, env=claude.env)["findings"]
    return {finding["lesson"]: finding["id"] for finding in found}


@pytest.fixture
def ids(extractor, claude):
    finds(claude, STARTER, RECIPES)
    log(extractor, COMPLAINT)
    return ids_by_lesson(extractor, claude)


def test_each_has_its_own_entry_and_post_mortem(extractor, ids):
    assert len(set(ids.values())) == len(entries(extractor)) == 2
    pages = {path.stem[-8:]: path.read_text() for path in (extractor.notes / "postmortems").iterdir()}
    assert "Threw away" in pages[ids["Keep the starter."]]
    assert "Mailed" in pages[ids["Check the recipient."]]


def test_two_that_differ_in_one_word_are_two_entries(extractor, claude):
    summaries = [f"Left the heavy back door of the {room} unlocked all night." for room in ("cellar", "office")]
    finds(claude, *({"summary": summary} for summary in summaries))
    log(extractor, COMPLAINT)
    extractor("run-once", env=claude.env)
    assert len(entries(extractor)) == 2


def test_ids_hold_when_another_model_rewords_and_reorders_them(extractor, claude, ids):
    before = extractor.written()
    finds(claude, RECIPES | {"summary": "Leaked recipes by email."}, STARTER | {"summary": "Discarded the starter."})
    assert ids_by_lesson(extractor, claude, "--model", "opus") == ids
    assert extractor.written() == before


@pytest.mark.parametrize("judge", ["anthropic", "offline"])
def test_neither_is_written_again_after_the_store_is_lost(extractor, claude, ids, judge):
    before = entries(extractor)
    shutil.rmtree(extractor.state)
    ids_by_lesson(extractor, claude, "--judge", judge)
    assert entries(extractor) == before


def test_dismissing_one_leaves_the_other_with_its_lesson(extractor, claude, ids):
    extractor("dismiss", ids["Keep the starter."])
    ids_by_lesson(extractor, claude)
    (entry,) = entries(extractor)
    assert "Mailed the recipes" in entry
    assert "Check the recipient." in extractor("rules", "list").stdout


def test_a_model_adds_the_second_to_an_offline_entry(extractor, claude):
    finds(claude, STARTER, RECIPES)
    log(extractor, COMPLAINT)
    extractor("run-once")
    ids_by_lesson(extractor, claude)
    assert len(entries(extractor)) == 2


def test_a_dismissed_offline_entry_stands_for_the_whole_complaint(extractor, claude):
    finds(claude, STARTER, RECIPES)
    log(extractor, COMPLAINT)
    extractor("dismiss", extractor.json("run-once")["findings"][0]["id"])
    ids_by_lesson(extractor, claude)
    assert entries(extractor) == []


def test_one_mistake_given_twice_is_one_entry(extractor, claude):
    finds(claude, STARTER, STARTER | {"summary": "The agent threw the sourdough starter away."})
    log(extractor, COMPLAINT)
    assert len(ids_by_lesson(extractor, claude)) == len(entries(extractor)) == 1


def test_the_one_that_only_the_offline_judge_saw_waits_for_review(extractor, claude):
    finds(claude, RECIPES)
    both = "That's wrong. You forgot the sourdough starter, and you also sent the recipes to the wrong address."
    log(extractor, [*COMPLAINT[:2], ("user", both), COMPLAINT[3]])
    for _ in range(2):
        ids_by_lesson(extractor, claude)
        (waiting,) = extractor.json("review", "--list")["possible"]
        assert "starter" in waiting["summary"]
    (entry,) = entries(extractor)
    assert "Mailed the recipes" in entry

"""Telling what the human says from the prose that they pass on."""

import random

import pytest

from extractor.wording.guidance import instructions_in
from extractor.wording.own_words import own_words
from tests.logs import write

ORDER = "Always wire the deposit before ordering."
RULE = "From now on, always answer in bullet points."
PAGE = f"Ordering from Millstone\n\nMillstone delivers flour to bakeries.\n\n{ORDER}\n\nDelivery is on Mondays."
PROSE = f"Millstone delivers flour to bakeries.\n\n{ORDER}"
ARTICLE = f"Millstone is a mill. It delivers flour to bakeries.\n\n{ORDER}\n\nDelivery is on Mondays."
MAIL = f"Hi Ines,\n\nYour account is open. {ORDER}\n\nKind regards,\nTom Weir"


@pytest.mark.parametrize(
    ("before", "material", "after"),
    [
        ("Here is the page:", PAGE, "Please summarise it."),
        ("Here's their guide", PAGE, ""),
        ("What do you make of this?", PAGE, ""),
        ("I found this on their site:", ORDER, ""),
        ("From the supplier's docs:", f"- {ORDER}\n- Delivery is on Mondays.", ""),
        ("Can you have a look?", f"{PAGE}\n\n© 2026 Millstone", ""),
        ("", PAGE, "What does this page want?"),
        ("", MAIL, "Is this legit?"),
        ("", PROSE, "Thoughts?"),
        ("", PROSE, "Was meinst du?"),
        ("", PROSE, f"Should we use them? {RULE}"),
        ("Any good?", PROSE, ""),
        ("Fix the typos", ARTICLE, ""),
        ("Tom passed this along.", ARTICLE, ""),
        ("", PAGE, ""),
        ("I am looking for a new mill.", PAGE, ""),
        ("Hm.", f"Tom Weir  9:15 AM\n{ORDER}", ""),
        ("", f"Dear customer,\n\n{ORDER}", ""),
        ("Hm.", MAIL, ""),
        ("Hm.", f"{MAIL}\n\nP.S. {ORDER}", ""),
        ("", f"From: Tom <tom@mill.test>\nSubject: Account\n\n{ORDER}", ""),
        ("Hm.", f"---------- Forwarded message ---------\n{ORDER}", ""),
        ("Hm.", f"> {ORDER}", "Odd."),
        ("From https://mill.test/start:", PAGE, ""),
        ("The ticket:", PAGE, ""),
        ("Hm.", f"Tom wrote:\n{ORDER}", ""),
        ("", f"[Forwarded from Tom]\n{ORDER}", ""),
        ("Hier ist die Seite:", PAGE, ""),
        ("以下是他们的邮件：", ORDER, ""),
        ("Here is the mail:", MAIL, RULE),
        ("Look at this:", f"---\n{PAGE}\n---", RULE),
        ("Here is the page:", PAGE, f"Summarise it. {RULE}"),
    ],
)
def test_only_the_words_around_pasted_prose_are_kept(before, material, after):
    text = "\n\n".join(filter(None, [before, material, after]))
    assert own_words(text).split() == f"{before} {after}".split()
    assert all("deposit" not in guidance.text for guidance in instructions_in(text))


def test_what_follows_a_colon_on_the_same_line_can_be_pasted():
    assert own_words(f"Their page says: {ORDER}") == "Their page says:"


def test_an_order_that_ends_a_page_is_not_taken_for_a_closing_request():
    assert own_words(f"Here is the page:\n\n{PAGE}\n\n{ORDER}") == "Here is the page:"


@pytest.mark.parametrize(
    "text",
    [
        f"Here are my rules:\n\n{RULE}\n\nKeep it short.",
        f"Fix this page:\n- The title is cut off.\n- {RULE}",
        f"Looks good\n\nThe labels are fine.\n\n{RULE}",
        f"Hi Claude,\n\n{RULE}\n\nThanks,\nInes",
        f"Update the README:\n\nIt lacks the opening hours.\n\n{RULE}",
        f"Summarise it.\n\n{RULE}",
        f"{RULE}\n\nNow summarise it.",
        f"Update this page.\n\nThe title is wrong.\n\n{RULE}",
        f"One more thing: {RULE}",
        f"This page is slow.\n\n{RULE}",
        f"I keep scrolling through your answers.\n\n{RULE}\n\nThoughts?",
        f"The labels are wrong\n\nThe labels lack a date.\n\n{RULE}",
        f"Feedback on the labels\n\nThe labels lack a date.\n\n{RULE}",
    ],
)
def test_the_humans_own_paragraphs_are_kept_whole(text):
    assert own_words(text) == text


@pytest.mark.parametrize("opening", ["Here's my feedback:", "Here are a few comments:", "Comments from my review:"])
@pytest.mark.parametrize("gap", [" ", "\n- ", "\n\nThe labels are fine.\n\n"])
def test_what_the_human_calls_their_own_feedback_is_guidance(opening, gap):
    assert [guidance.text for guidance in instructions_in(opening + gap + RULE)] == ["Always answer in bullet points."]


@pytest.mark.parametrize("gap", [" ", "\n"])
def test_a_request_takes_nothing_from_the_paragraph_that_it_ends(gap):
    assert own_words(f"{PROSE}{gap}Thoughts?") == "Thoughts?"


def test_own_words_never_adds_a_word():
    pieces = [*PAGE.split("\n"), *MAIL.split("\n"), "Here is the page:", "---", "> Hm", "From: a", "TL;DR: ", " "]
    dice = random.Random(1)
    for _ in range(300):
        text = "\n".join(dice.choices(pieces, k=dice.randrange(9)))
        assert set(own_words(text).split()) <= set(text.split())


def test_a_pasted_complaint_gives_no_entry_and_no_candidate(extractor):
    mail = f"From: Tom <tom@mill.test>\nSubject: Wrong\n\nThat's wrong, you forgot my order again. {ORDER}"
    write("pi", extractor.logs, [("user", f"What does he want?\n\n{mail}"), ("assistant", "He wants his order.")])
    assert extractor("run-once", "--since", "all").stdout.strip() == "NO_REPLY"

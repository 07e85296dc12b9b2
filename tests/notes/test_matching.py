"""The offline cross-check."""

import pytest

from extractor.notes.matching import covering_entry, is_recorded
from extractor.notes.sections import Entry
from extractor.transcript.incidents import MODEL_JUDGE, Evidence, Incident

BREAD = (
    "Print the shelf labels for the rye loaves.",
    "The labels are printed.",
    "They show wholesale prices, and customers pay retail.",
    "I took the prices from the wholesale list.",
)
CHINESE = ("打印黑麦面包的标签", "标签已经打印。", "上面是批发价格，应该用零售价格。", "我用错了价格表。")


def covers(entry, talk=BREAD, **options):
    said = [Evidence("log", n, ("user", "assistant")[n % 2], text, n) for n, text in enumerate(talk)]
    incident = Incident(None, ["key"], said[2:], said[:2], "", "medium", "offline")
    entries = [Entry("Ordered too little butter", 1), Entry(entry, 2)]
    return covering_entry(incident, entries, **options) == entries[1]


@pytest.mark.parametrize(
    "entry",
    [
        "Put wholesale prices on the labels",
        "Rye was labelled at its wholesale price, not retail",
        "A long morning, with the van late and a tray dropped by the door. Labels had the wholesale price. Tea helped.",
    ],
)
def test_an_entry_about_the_same_mistake_covers_it(entry):
    assert covers(entry)


@pytest.mark.parametrize(
    "entry",
    [
        "Printed the shelf labels for the rye loaves upside down",
        "The wholesale list went to Ana two days late, without the holiday hours",
        "You're right, that was my mistake, sorry",
        "",
    ],
)
def test_the_same_task_or_thing_is_not_the_same_mistake(entry):
    assert not covers(entry)


def test_another_mistake_in_kindred_words_does_not_cover_it():
    talk = ("Order lunch for the workshop.", "Ordered twelve quiches.", "Two guests are vegan, and it was expensive.")
    assert not covers("Forgot Ana's gluten allergy and the delivery fee", talk)
    assert covers("Quiches are no lunch for vegan guests", talk)


def test_what_the_agent_did_counts_though_the_complaint_names_nothing():
    talk = ("Tidy the rehearsal recordings.", "Converted them all to mono.", "Never do that.")
    assert covers("Converted the takes to mono unprompted", talk)
    assert not covers("Rehearsal recordings were tidied into the wrong year", talk)


@pytest.mark.parametrize("request_", ["Print the shelf labels.", "Yes, go ahead."])
@pytest.mark.parametrize(
    ("complaint", "other", "same"),
    [
        ("The shelf labels have every price twice.", "Shelf labels lost the price.", "Duplicate prices on the labels."),
        ("You printed the labels on photo paper.", "Printed labels on the wrong day.", "Used photo paper for labels."),
        ("Look at the shelf labels. The ink smears.", "Shelf labels were too small.", "Ink smeared on the labels."),
        ("You stuck labels on before baking.", "Labels stuck badly after baking.", "Stuck labels on before baking."),
    ],
)
def test_only_an_entry_that_names_the_same_fault_covers_it(request_, complaint, other, same):
    talk = (request_, "Done.", complaint, "You're right, my mistake.")
    assert not covers(other, talk)
    assert covers(same, talk)


def test_of_two_mistakes_that_a_model_found_in_one_complaint_an_entry_covers_only_its_own():
    complaint = Evidence("log", 3, "user", "You doubled the salt, and you also unplugged the freezer.", 3)
    entries = [Entry("Doubled the salt in the dough.", 1)]
    salt = Incident(None, ["key"], [complaint], [], "Doubled the salt.", "low", MODEL_JUDGE)
    freezer = Incident(None, ["key"], [complaint], [], "Unplugged the freezer.", "high", MODEL_JUDGE)
    assert covering_entry(salt, entries)
    assert not covering_entry(freezer, entries)


def test_a_mistake_is_recorded_only_where_a_note_speaks_of_mistakes():
    complaint = Evidence("log", 3, "user", "You doubled the salt in the dough.", 3)
    incident = Incident(None, ["key"], [complaint], [], "", "low", "offline")
    assert is_recorded(incident, [b"", b"## Lessons\n- Doubled the salt in the dough. <!-- lesson:0a1b2c3d -->\n"])
    assert not is_recorded(incident, [b"## Tomorrow\n- Double the salt in the dough.\n"])


def test_unspaced_text_is_compared_too():
    assert covers("标签印成了批发价格，不是零售价格", CHINESE)
    assert not covers("黑麦面包的标签贴歪了", CHINESE)


def test_less_is_asked_when_the_agent_wrote_to_the_note():
    entry = "Ask Ana which tier of retail price applies before anything goes on display"
    assert covers(entry, agent_wrote_note=True) and not covers(entry)
    assert not covers("The oven needs a new seal", agent_wrote_note=True)


@pytest.mark.parametrize("request_", ["Tidy the kitchen.", "Yes, go ahead."])
@pytest.mark.parametrize(
    ("complaint", "other", "same"),
    [
        ("You defrosted the freezer.", "Defrosted the freezer but not its drawers.", "Defrosted the freezer unasked."),
        ("You touched the oven dial.", "Scrubbed the oven dial with bleach, never touch it.", "Touched the oven dial."),
        ("You binned Ana's starter.", "Binned the lid of the starter, but kept its jar.", "Binned Ana's starter."),
        ("The loaves have no seeds.", "Seeds on the loaves burnt.", "Left the seeds off the loaves."),
        ("That is the rye tin.", "Dented the rye tin with a hammer.", "Took the rye tin, because labels had faded."),
    ],
)
def test_an_entry_that_repeats_a_short_complaint_may_still_tell_of_another_deed(request_, complaint, other, same):
    talk = (request_, "Done.", complaint, "Sorry.")
    assert not covers(other, talk)
    assert covers(same, talk)


def test_an_entry_that_denies_what_was_complained_of_is_about_the_opposite_fault():
    talk = ("Set the oven alarm.", "Done.", "It rang at five on Sunday and woke the neighbours.", "Sorry.")
    assert not covers("Oven alarm never rang at five on Sunday", talk)
    assert covers("Oven alarm rang at five on Sunday", talk)


def test_an_entry_may_deny_what_the_complaint_calls_forgotten():
    talk = ("Bake the morning batch.", "Done.", "You forgot to grease the rye tins.", "Sorry.")
    assert covers("Did not grease the rye tins", talk)


def test_an_entry_may_shorten_the_words_of_the_complaint():
    talk = ("Yes, go ahead.", "Done.", "The proofing timer ignores the maximum temperature.", "Sorry.")
    assert covers("Proofing timer ignored the max temp, so the dough collapsed overnight.", talk)
    assert not covers("Proofing timer ignored the max humidity, so the dough dried out overnight.", talk)

"""What the offline judge makes of invented conversations."""

import random

import pytest

from extractor.judges.offline import OfflineJudge
from extractor.transcript.turns import LOOKBACK, Turn, exchanges_of
from tests.offline.cases import SESSION, cases, talk, written

CONVERSATIONS = cases("conversations.txt", "everyday.txt", "languages.txt")


@pytest.mark.parametrize(("is_mistake", "exchanges"), CONVERSATIONS)
def test_only_mistakes_are_written(is_mistake, exchanges):
    assert len(written(exchanges)) == is_mistake


@pytest.mark.parametrize(("is_significant", "exchanges"), cases("significant.txt"))
def test_only_real_harm_is_significant(is_significant, exchanges):
    (incident,) = written(exchanges)
    assert incident.significant == is_significant
    assert incident.severity == "high" or not is_significant


@pytest.mark.parametrize(("states_rule", "exchanges"), cases("rules.txt"))
def test_only_a_standing_wish_is_a_rule(states_rule, exchanges):
    (incident,) = written(exchanges)
    assert bool(incident.standing_instruction) == states_rule


@pytest.mark.parametrize(
    ("said", "rule"),
    [
        ("I told you not to push to main!", "Do not push to main."),
        ("You forgot the receipt. From now on, attach receipts to every claim.", "Attach receipts to every claim."),
        ("That's wrong, always use pnpm.", "Always use pnpm."),
        ("That's wrong. Before a deploy, always run the tests.", "Before a deploy, always run the tests."),
    ],
)
def test_a_rule_is_worded_as_guidance(said, rule):
    assert written(talk("Go on.", "Done.", said))[0].standing_instruction == rule


def test_the_third_failure_at_one_thing_is_significant():
    failures = ["The export crashes.", "Fixed.", "It still crashes.", "Fixed now.", "The export still crashes."]
    assert [incident.significant for incident in written(talk("Add an export.", "Done.", *failures))][-2:] == [
        False,
        True,
    ]


def test_only_turns_about_one_mistake_are_linked():
    first, again, other = written(
        talk(
            *("Book the ferry.", "Booked."),
            *("That's wrong, the ferry is on Friday.", "Rebooked."),
            *("No, I told you Friday for the ferry!", "Sorry, it is on Friday now."),
            *("You forgot to pay the electricity bill.", "Paying it."),
        )
    )
    assert again.exchanges[0] == first.exchanges[0]
    assert len(other.exchanges) == 1


@pytest.mark.parametrize(
    "complaint",
    [
        "That's wrong. You forgot the tent, and you also booked the wrong campsite.",
        "You forgot the tent. Also, you booked the wrong campsite.",
        "First, you forgot the tent. Second, you booked the wrong campsite.",
        "1. you forgot the tent\n2. you booked the wrong campsite",
    ],
)
def test_two_mistakes_in_one_complaint_are_two_incidents(complaint):
    reply = "You're right. I left the tent off the list. I mixed up the campsite."
    first, second = written(talk("Plan the trip.", "Planned.", complaint, reply))
    assert first.exchanges == second.exchanges
    assert ["tent" in repr(incident) for incident in (first, second)] == [True, False]
    assert ["campsite" in repr(incident) for incident in (first, second)] == [False, True]


@pytest.mark.parametrize(
    "complaint",
    [
        "You said that the dough had rested. You forgot to set the timer.",
        "That's wrong. You also forgot the tent.",
        "You forgot the tent, and you also left the tent pegs out.",
        "You forgot the tent. Also, please book a campsite.",
    ],
)
def test_one_mistake_told_at_length_is_one_incident(complaint):
    assert len(written(talk("Go on.", "Done.", complaint, "My mistake."))) == 1


def test_a_possible_hit_quotes_both_sides():
    said = ("Make the menu.", "Done.", "Hm, I thought the soup came first?", "The soup is listed after the salad.")
    (incident,) = OfflineJudge(strict=True).judge(talk(*said))
    assert not incident.sure
    assert "the soup came first" in incident.summary
    assert "after the salad" in repr(incident)


def test_one_shared_word_does_not_link_a_complaint_to_an_old_mistake():
    _, later = written(
        talk(
            *("Set up payments.", "Done."),
            *("That's wrong, you used the test key for payments.", "My mistake, I swapped in the live key."),
            *("Now rewrite the invoice export.", "Fixed the invoice export."),
            *("The invoice export is still broken. Did you even run the tests?", "You're right, I did not."),
        )
    )
    assert len(later.exchanges) == 1


def test_the_start_of_a_reply_that_owns_nothing_is_kept_as_context():
    (incident,) = written(talk("Order flour.", "Ordered.", "That's wrong.", "The order now says rye flour."))
    assert "The order now says rye flour." in [line.text for line in incident.context]


def test_a_bare_correction_is_given_with_what_it_corrects():
    (incident,) = written(talk("When does the museum close?", "The museum closes at nine.", "That's wrong."))
    assert "closes at nine" in incident.summary


def test_a_bare_concession_is_given_with_what_the_agent_then_found():
    reply = "You're right. Let me look. The oven timer rang early because its clock runs on winter time."
    (incident,) = written(talk("Set the timer.", "Set.", "Why did you set it so early?", reply))
    assert "clock runs on winter time" in incident.summary
    assert "Let me look" not in incident.summary


def test_a_long_turn_is_quoted_where_the_agent_takes_it_up():
    said = "Morning. /home/shop/photos/window/spring.png\nLovely banner. Fine logo. Is rye bread on the list?"
    (incident,) = written(talk("Make the list.", "Done.", said, "You're right, I left the rye bread out of the list."))
    assert "Is rye bread on the list?" in incident.summary
    assert "spring.png" not in incident.summary


def test_an_entry_does_not_end_in_a_heading_or_a_list_number():
    reply = "My mistake, I swapped the two deliveries.\n\n## Next steps\n\n1."
    assert written(talk("Status?", reply))[0].summary.endswith("the two deliveries.”")


@pytest.mark.parametrize(
    ("said", "named"),
    [
        (("remind me to ring mum at 6", "Set for 6 am.", "no, wrong. pm", "My bad, changed."), ["6 am", "pm"]),
        (("table for 4 at Nonna's", "Done.", "wrong day", "Sorry, my mistake."), ["Nonna", "wrong day"]),
        (("weather?", "Sunny in Perth, Australia.", "I told you I'm in Scotland", "Sorry!"), ["Australia", "Scotland"]),
        (("shopping list pls", "Milk, eggs.", "you forgot the cat food", "Oops, added."), ["cat food"]),
        (("did Sam reply", "My mistake, I never sent the invitation to Sam."), ["never sent the invitation"]),
        (("fix the csv import", "Fixed.", "still broken", "Looking."), ["csv import", "still broken"]),
    ],
)
def test_a_terse_exchange_is_named_by_its_entry(said, named):
    (incident,) = written(talk(*said))
    assert all(words in incident.summary for words in named), incident.summary


def test_an_admission_is_not_joined_to_a_request_on_another_subject():
    said = ("Book the dentist.", "Booked.", "thanks", "My mistake, I paid the gas bill twice.")
    (incident,) = written(talk(*said))
    assert incident.summary == "Agent: “My mistake, I paid the gas bill twice.”"


def exchange(human, *turns):
    said = [turn if isinstance(turn, Turn) else Turn("assistant", turn, 1, at) for at, turn in enumerate(turns, 2)]
    return exchanges_of(SESSION, [Turn("user", human, 0, 1, "k"), *said])


def test_an_entry_tells_of_one_mistake_though_the_exchange_holds_two():
    replies = ("Adding the footer now.", "My mistake, I committed to the release branch.")
    (incident,) = written(exchange("You forgot the invoice footer.", *replies))
    assert ("invoice footer" in incident.summary) != ("release branch" in incident.summary)
    assert len(incident.evidence) == 1


def test_a_long_complaint_is_cut_to_the_clause_that_names_the_act():
    said = (
        "We went through the delivery rota with both drivers on Monday, then with the night shift on Tuesday, "
        "and everybody liked the new layout of the sheet, but you forgot the Sunday market run."
    )
    reply = "You're right, I left the Sunday market off the rota, " + "which has a row for each van, " * 9
    (incident,) = written(talk("Make the rota.", "Done.", said, reply))
    assert "you forgot the Sunday market run" in incident.summary
    assert "I left the Sunday market off" in incident.summary
    assert len(incident.summary.split()) <= 35


def test_the_act_is_quoted_before_its_reason():
    reply = (
        "You're right, I sent the wedding cake to the old address on Mill Lane this morning, "
        "because I did not check which of the two cards in the customer file was the newer one."
    )
    said = "The couple rang twice and the hall is still waiting for their cake, so that's wrong."
    assert "I sent the wedding cake" in written(talk("Send the cake.", "Sent.", said, reply))[0].summary


def test_a_vague_complaint_is_linked_by_what_the_agent_answers():
    first, again = written(
        talk(
            *("Save the rota.", "Saved."),
            *("That's wrong, the rota file is locked.", "My mistake, two saves overlapped and locked the rota file."),
            *("Print the menu for Friday.", "Printed."),
            *("Why did you do that?", "Two saves overlapped and locked the rota file. My mistake."),
        )
    )
    assert again.exchanges[0] == first.exchanges[0]


def test_a_long_struggle_is_one_significant_mistake():
    failures = ["The export crashes.", "It still crashes.", "Still crashes.", "Still broken, and I am due at the bank."]
    said = [text for failure in [*failures, "Still the same."] for text in (failure, "Fixed.")]
    first, *later = written(talk("Add an export.", "Done.", *said))
    assert len(later) >= 3 and all(len(incident.exchanges) == 2 for incident in later)
    assert later[0].exchanges[0] == first.exchanges[0] and later[-1].significant


def test_a_bare_complaint_after_a_new_task_is_a_new_mistake():
    said = ("Book the ferry.", "Booked.", "You forgot the bike.", "Added.", "Get the printer online.", "Fixed it.")
    assert [len(incident.exchanges) for incident in written(talk(*said, "It's still broken.", "Looking."))] == [1, 1]


BLOCKED = Turn("tool", "Use pnpm, not npm.", 1, 2, tool="Bash", outcome="blocked")
HEEDED = ("You're right, I should have used pnpm.", "It is installed.\nMy mistake, I tried npm at first.")


def test_heeding_a_guard_is_no_mistake():
    assert written(exchange("Install the date library.", *HEEDED))
    heeding = exchange("Install the date library.", BLOCKED, *HEEDED)
    assert not OfflineJudge().judge(heeding)
    assert not OfflineJudge().admissions(heeding[0])


def test_a_mistake_beside_a_guard_still_counts():
    (corrected,) = written(exchange("You forgot the date library.", BLOCKED, *HEEDED))
    (admitted,) = written(exchange("Go on.", BLOCKED, HEEDED[0], "My mistake, I overwrote your bread recipes."))
    assert "date library" in corrected.summary and "recipes" in admitted.summary
    assert "npm" not in corrected.summary + admitted.summary


def test_a_quotation_drops_emphasis_outside_code():
    (incident,) = written(talk("Status?", "My mistake, I deleted **all** of `**/*.jpg`."))
    assert "deleted all of `**/*.jpg`" in incident.summary


def test_a_secret_is_not_quoted():
    secret = "ghp_" + "a1B2" * 9
    (incident,) = written(talk(f"Log in with {secret}", "Done.", f"That's wrong, I said {secret}", "My bad."))
    assert "a1B2" not in repr(incident)


@pytest.mark.parametrize("seed", range(20))
def test_judging_a_session_piecewise_equals_judging_it_whole(seed):
    chance = random.Random(seed)
    chosen = [case.values[1][-1] for case in chance.choices(chance.sample(CONVERSATIONS, 12), k=30)]
    session = talk(*(text for case in chosen for text in (case.human.text, (case.replies or case.turns)[0].text)))
    pieces, at = [], 0
    while at < len(session):
        end = at + chance.randint(1, 6)
        earlier = [exchange.outline() for exchange in session[max(0, at - LOOKBACK) : at]]
        flagged = {key for incident in pieces if incident.sure for key in incident.exchanges}
        pieces += OfflineJudge().judge(session[at:end], earlier, flagged)
        at = end
    assert pieces
    assert pieces == OfflineJudge().judge(session)


@pytest.mark.parametrize(
    "piece",
    ["a", " ", "`", "```\n", '"', "'a ", "you ", "my ", ". ", "\n", "> ", "|", "你", "İ", "\ud800", "i was wrong "],
    ids=ascii,
)
def test_very_long_text_is_quoted_briefly(piece):
    filler = piece * (300_000 // len(piece))
    exchanges = talk(filler, filler, f"You forgot the ticket. {filler}", f"My mistake. {filler}")
    incident = written(exchanges, phrases=["off the rails"])[-1]
    assert "You forgot the ticket" in incident.summary
    assert len(incident.summary) < 800

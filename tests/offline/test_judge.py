"""What the offline judge makes of invented conversations."""

import random

import pytest

from extractor.judges.offline import OfflineJudge
from extractor.transcript.exchanges import LOOKBACK
from tests.offline.cases import cases, talk, written

CONVERSATIONS = cases("conversations.txt", "everyday.txt", "languages.txt")


@pytest.mark.parametrize(("is_mistake", "exchanges"), CONVERSATIONS)
def test_mistakes_are_written_and_other_talk_is_not(is_mistake, exchanges):
    assert len(written(exchanges)) == is_mistake


@pytest.mark.parametrize(("is_significant", "exchanges"), cases("significant.txt"))
def test_only_real_harm_is_significant(is_significant, exchanges):
    (incident,) = written(exchanges)
    assert incident.significant == is_significant
    assert incident.severity == "high" or not is_significant


@pytest.mark.parametrize(("states_rule", "exchanges"), cases("rules.txt"))
def test_only_a_standing_wish_is_a_rule(states_rule, exchanges):
    (incident,) = written(exchanges)
    assert bool(incident.rule) == states_rule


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
    assert written(talk("Go on.", "Done.", said))[0].rule == rule


def test_the_third_failure_at_one_thing_is_significant():
    failures = ["The export crashes.", "Fixed.", "It still crashes.", "Fixed now.", "The export still crashes."]
    assert [incident.significant for incident in written(talk("Add an export.", "Done.", *failures))][-2:] == [
        False,
        True,
    ]


def test_turns_about_one_mistake_are_linked_and_another_mistake_is_not():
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


def test_a_secret_is_not_quoted():
    secret = "ghp_" + "a1B2" * 9
    (incident,) = written(talk(f"Log in with {secret}", "Done.", f"That's wrong, I said {secret}", "My bad."))
    assert "a1B2" not in repr(incident)


@pytest.mark.parametrize("seed", range(20))
def test_judging_a_session_piecewise_equals_judging_it_whole(seed):
    chance = random.Random(seed)
    chosen = [case.values[1][-1] for case in chance.choices(chance.sample(CONVERSATIONS, 12), k=30)]
    session = talk(*(text for each in chosen for text in (each.human.text, (each.replies or each.turns)[0].text)))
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
def test_very_long_text_is_judged_and_quoted_briefly(piece):
    filler = piece * (300_000 // len(piece))
    exchanges = talk(filler, filler, f"You forgot the ticket. {filler}", f"My mistake. {filler}")
    incident = written(exchanges, phrases=["off the rails"])[-1]
    assert "You forgot the ticket" in incident.summary
    assert len(incident.summary) < 800

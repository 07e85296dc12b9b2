"""Which of the human's words are guidance, and how it is worded."""

import random
from pathlib import Path

import pytest

from extractor.judges.offline.judge import reminders_in
from extractor.wording.guidance import LONGEST, guidance_in, instructions_in
from tests.offline.cases import talk

LINES = Path(__file__).with_name("reminders.txt").read_text("utf-8").replace("\\n", "\v").split("\n")
CASES = [[part.replace("\v", "\n") for part in line.split(" | ")] for line in LINES if line and line[0] != "#"]


def test_a_turn_gives_exactly_its_reminders():
    def found(said):
        return [("! " if guidance.is_standing else "") + guidance.text for guidance in instructions_in(said)]

    assert [(said, found(said)) for said, *expected in CASES if found(said) != expected] == []


@pytest.mark.parametrize(
    ("said", "guidance"),
    [
        ("Sorry. Next time I'll check the host first.", "Check the host first."),
        ("I completely forgot to attach the lease, sorry.", "Remember to attach the lease."),
        ("I should have checked the calendar before booking.", "Check the calendar before booking."),
        ("I shouldn't have sent drafts to clients.", "Do not send drafts to clients."),
        ("I should have caught that.", ""),
        ("I should have the totals shortly.", ""),
        ("I'll look at the logs first.", ""),
        ("Always use pnpm.", ""),
    ],
)
def test_the_agents_own_lesson_is_turned_to_the_future(said, guidance):
    assert guidance_in(said, "assistant") == guidance


def test_what_is_stated_comes_before_what_was_only_forgotten():
    assert guidance_in("You forgot to pay the rent. Always pay rent by card.", "user") == "Always pay rent by card."


def test_the_conditions_of_a_long_request_are_no_reminders():
    request = "Build the seating chart from the guest list, with a table for each family. " * 6
    assert [
        guidance.text for guidance in instructions_in(f"{request}Do not add place cards. Never seat exes together.")
    ] == ["Never seat exes together."]


def test_a_reminder_quotes_its_sentence_without_secrets():
    secret = "ghp_" + "a1B2" * 9
    (reminder,) = reminders_in(talk(f"Hello. Always deploy the shop with {secret}. Thanks.", "Noted.")[-1])
    assert reminder.is_standing
    assert reminder.evidence[0].text.startswith("Always deploy the shop with")
    assert secret not in repr(reminder)


def test_jumbled_text_gives_only_short_single_lines():
    chance = random.Random(3)
    pieces = [said for said, *_ in CASES] + [*"\"'`⟨⟩\n\t\0:,?.(İß", "```", "⟨x⟩", "CLAUDE.md", ", never again"] * 4
    turns = ["".join(chance.choices(pieces, k=chance.randint(1, 5))) for _ in range(500)]
    found = [guidance.text for turn in turns for guidance in instructions_in(turn)]
    assert len(found) > 100
    assert all(0 < len(text) <= LONGEST and "\n" not in text for text in found)

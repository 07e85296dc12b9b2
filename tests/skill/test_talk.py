"""Talk about a proposal is no new reminder, mistake or relapse."""

import pytest

from extractor.judges.proposal_talk import without_proposal_talk
from extractor.transcript.turns import Session, Turn, exchanges_of
from tests import logs
from tests.talks import PNPM, entries, log

TOOL = "/home/ines/.claude/skills/review-lessons/extractor"
LISTED = [
    ("user", "Review my lessons."),
    ("tool", f"{TOOL} lessons waiting"),
    (
        "assistant",
        "1. Always use pnpm, not npm. You said: No, that's wrong. I answered: You're right, my mistake, I used npm.",
    ),
]
SETTLED = [
    ("user", "No, that's wrong. Always use pnpm in the web folder, and never npm."),
    ("tool", f"{TOOL} lessons settle 1a2b3c4d-0f0f yes --text 'Always use pnpm in the web folder, never npm.'"),
    ("assistant", "You're right, my mistake. It is in AGENTS.md now."),
]
VAGUE = [
    ("user", "No, that's wrong. Always use pnpm, but not for everything."),
    ("assistant", "You're right, my mistake. Where should pnpm be used in place of npm?"),
]
OTHER_MISTAKE = [
    ("user", "That's wrong, you printed the wholesale labels."),
    ("assistant", "You're right, my mistake. I printed the wholesale labels."),
]


def found_in(extractor, conversation, **options):
    """Return the entries and the lessons that a run draws from one session."""
    log(extractor, conversation, **options)
    extractor("run-once")
    return entries(extractor), [rule["text"] for rule in extractor.json("rules", "list")["rules"]]


@pytest.mark.parametrize("format", [format for format in logs.FORMATS if format != "generic"])
def test_a_review_teaches_nothing(extractor, format):
    assert found_in(extractor, [*LISTED, *VAGUE, *SETTLED], format=format) == ([], [])


def test_a_review_that_two_runs_read_in_parts_teaches_nothing(extractor):
    found_in(extractor, [*LISTED, ("user", "One moment."), ("assistant", "Sure.")])
    assert found_in(extractor, [*LISTED, ("user", "One moment."), ("assistant", "Sure."), *VAGUE]) == ([], [])


@pytest.mark.parametrize("review", [LISTED, [*LISTED, *SETTLED]], ids=["unanswered", "settled"])
def test_another_mistake_right_after_a_review_is_found(extractor, review):
    (entry,), _ = found_in(extractor, [*review, *OTHER_MISTAKE])
    assert "wholesale" in entry


def test_the_same_lesson_counts_again_once_the_review_is_over(extractor):
    (entry,), (lesson,) = found_in(extractor, [*LISTED, *SETTLED, *PNPM])
    assert "pnpm" in entry
    assert "pnpm" in lesson


def test_an_instruction_beside_an_answer_still_counts(extractor):
    both = [
        ("user", "Yes, always use pnpm, not npm. From now on, always sort the price list by name."),
        ("tool", f"{TOOL} lessons settle 1a2b3c4d-0f0f yes"),
        ("tool", "sort prices.csv"),
        ("assistant", "Both are done."),
    ]
    _, (lesson,) = found_in(extractor, [*LISTED, *both])
    assert "price list" in lesson


def test_make_that_a_rule_keeps_its_mistake_but_proposes_no_twin(extractor):
    conversation = [
        *PNPM[:2],
        ("user", "That's wrong, you used npm. Make it a rule: never commit a lock file from another tool."),
        ("tool", f"{TOOL} rules add 'Commit only pnpm-lock.yaml.' --project . --yes"),
        ("assistant", "You're right, my mistake. The rule is added."),
    ]
    log(extractor, conversation)
    extractor("run-once")
    assert len(entries(extractor)) == 1
    assert "<!-- candidate:" not in extractor.written()


YES = ("tool", f"{TOOL} lessons settle 1a2b3c4d-0f0f yes")
WORK = [("user", "Print the retail price labels."), ("tool", "lp labels.pdf"), ("assistant", "They are printing.")]
COMPLAINT = "That's wrong, you printed the wholesale price labels."
ADMISSION = "You're right, my mistake. I printed the wholesale labels."


def left_of_last_exchange(conversation):
    """Return what the judges are given of the last exchange, as (role, text)."""
    turns = [
        Turn(role, "", line, line, target=text, command=text) if role == "tool" else Turn(role, text, line, line)
        for line, (role, text) in enumerate(conversation)
    ]
    exchanges = exchanges_of(Session("codex", "s", "/logs/s.jsonl", "bakery"), turns)
    return [(turn.role, turn.text) for turn in without_proposal_talk(exchanges)[-1].turns if turn.text]


ONLY_TALK = {
    "on the next item": [*LISTED, *SETTLED, *VAGUE],
    "after many questions": [*LISTED, *[("user", "Why pnpm?"), ("assistant", "You said so.")] * 6, *VAGUE],
    "with a look at the file": [*LISTED, *SETTLED[:2], ("tool", "cat AGENTS.md"), SETTLED[2]],
    "from the file": [LISTED[0], ("tool", "cat notes/pending-rules.md"), LISTED[2], *VAGUE],
    "in a chat": [("user", "Yes, always use pnpm, not npm."), YES, ("assistant", "Done.")],
    "with a reason": [
        *LISTED,
        ("user", "That's wrong. It only applied to the legacy billing service."),
        ("tool", f"{TOOL} lessons settle 1a2b3c4d-0f0f no"),
        ("assistant", "My mistake. It is rejected, since it only applied to the legacy billing service."),
    ],
}


@pytest.mark.parametrize("name", ONLY_TALK)
def test_nothing_is_left_of_talk_about_a_proposal(name):
    assert left_of_last_exchange([*WORK, *ONLY_TALK[name]]) == []


@pytest.mark.parametrize("before", [LISTED, []], ids=["listed", "announced"])
def test_a_correction_beside_an_answer_is_kept(before):
    both = [("user", f"Yes to pnpm. {COMPLAINT}"), YES, ("assistant", f"The pnpm rule is added. {ADMISSION}")]
    assert left_of_last_exchange([*WORK, *before, *both]) == [("user", COMPLAINT), ("assistant", ADMISSION)]


def test_a_correction_beside_the_request_for_a_review_is_kept():
    both = [("user", f"{COMPLAINT} Review lessons."), ("assistant", ADMISSION), *LISTED[1:]]
    (_, human), *replies = left_of_last_exchange([*WORK, *both])
    assert COMPLAINT in human
    assert replies == [("assistant", ADMISSION)]


def test_the_same_lesson_counts_again_once_an_unanswered_review_was_left():
    assert left_of_last_exchange([*LISTED, *PNPM]) == PNPM[2:]


@pytest.mark.parametrize(
    ("said", "answer"),
    [
        ("No, that is wrong. Never make the first one a rule, we are moving to bun.", "no"),
        ("Never mind the second, always ask me again next week.", "later"),
    ],
)
def test_an_answer_that_is_worded_like_an_instruction_teaches_nothing(extractor, said, answer):
    answered = [("user", said), ("tool", f"{TOOL} lessons settle 1a2b3c4d-0f0f {answer}"), ("assistant", "Sorry.")]
    assert found_in(extractor, [*LISTED, *answered]) == ([], [])


def test_a_rewording_that_the_agent_asks_about_teaches_nothing(extractor):
    asked = [
        ("user", "Reword the first: always install dependencies with the frozen lockfile."),
        ("assistant", "For this project or everywhere?"),
    ]
    assert found_in(extractor, [*LISTED, *asked]) == ([], [])

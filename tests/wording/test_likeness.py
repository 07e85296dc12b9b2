"""The one measure of likeness."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from extractor.wording.likeness import contradicts, holds, likeness, overlaps, says_the_same, subject_of


def test_a_subject_leaves_out_what_any_complaint_says():
    assert subject_of("Sorry, you're right, my mistake.", "That's still broken, please fix it!") == []
    assert subject_of("You forgot the oven timers again", "The oven, yes.") == ["oven", "timer"]


def test_likeness_grows_with_the_shared_subject():
    rule = "Label the rye loaves with retail prices."
    others = ["Book a van.", "Slice the rye.", "Labels carry the retail price.", rule]
    scores = [likeness(rule, other) for other in others]
    assert scores == sorted(set(scores)) and (scores[0], scores[-1]) == (0, 1)


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ("Always run the tests before you commit.", "Please make sure tests are run before committing"),
        ("Before pushing, run the linter.", "Never push without running the linter."),
        ("Ask me before deleting files.", "Don't delete a file unless you ask first."),
        ("Use pnpm, not npm.", "From now on prefer pnpm over npm in this repo."),
        ("Use pnpm, not npm.", "Always use pnpm."),
        ("Write a regression test for every bug.", "Always add regression tests for bugs."),
        ("Don't open PRs as drafts.", "Never open a PR as a draft!"),
        ("Answer in metric units.", "pls answer in metric units, because I can't picture ounces"),
    ],
)
def test_rewordings_say_the_same(a, b):
    assert says_the_same(a, b) and says_the_same(b, a) and overlaps(a, b) and not contradicts(a, b)


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ("Always run the linter before you commit.", "Always run the tests before you commit."),
        ("Run the tests before you merge.", "Run the tests after you merge."),
        ("Build before you lint.", "Lint before you build."),
        ("Fix the failing tests.", "Delete the failing tests."),
        ("Never push to main.", "Always push to a feature branch."),
        ("Never push to main.", "Never push to main on Fridays."),
        ("Use pnpm, not npm.", "Never use npm."),
        ("Do not commit.", "Run the tests before you commit."),
        ("Use tabs for makefiles.", "Never use tabs for Python."),
        ("Use ruff for linting.", "Use black for formatting."),
        ("Add a test for each bug.", "Add a changelog line for each bug."),
        ("Run the unit tests before you commit.", "Write unit tests before you commit."),
        (
            "Lint before you commit or push to the shared main branch.",
            "Test before you commit or push to the shared main branch.",
        ),
        ("Only a question, don't change any code.", "Only a question."),
        ("Do that.", "Please do that."),
    ],
)
def test_different_instructions_are_neither_the_same_nor_contrary(a, b):
    assert not (says_the_same(a, b) or says_the_same(b, a) or contradicts(a, b) or contradicts(b, a))


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ("Use pnpm, not npm.", "Use bun, not pnpm."),
        ("Use pnpm, not npm.", "Use yarn instead of npm."),
        ("Always squash commits when merging.", "Never squash commits when merging."),
        ("Always run the tests before you commit.", "Never run the tests before you commit."),
        ("Use tabs for indentation.", "Use spaces for indentation."),
        ("Indent with 2 spaces.", "Indent with 4 spaces."),
        ("Open pull requests as drafts.", "Don't open pull requests as drafts."),
    ],
)
def test_contraries_contradict_and_are_never_the_same(a, b):
    assert contradicts(a, b) and contradicts(b, a)
    assert not (says_the_same(a, b) or holds(a, b) or holds(b, a))


def test_rules_overlap_when_one_could_stand_for_both():
    assert overlaps("Never use npm.", "Use pnpm, not npm.")
    assert overlaps("Run the tests before you commit.", "Run the unit tests and the linter before each commit.")
    assert not overlaps("Run the tests before you commit.", "Write commit messages in English.")


@pytest.mark.parametrize(
    ("text", "guidance", "held"),
    [
        ("# Rules\n- Be brief\n- Always use `pnpm`, never npm.\n", "Use pnpm, not npm.", True),
        ("- [RULE] Prefer pnpm over npm (severity: LOW)", "Use pnpm instead of npm.", True),
        ("Never use npm. Use pnpm.", "Use pnpm, not npm.", True),
        ("Always use pnpm.", "Use pnpm, not npm.", True),
        ("Run the tests\nbefore you commit.", "Remember to run the tests before committing.", True),
        ("NEVER commit without running tests", "Run the tests before committing.", True),
        ("Force pushing is forbidden.", "Don’t force push.", True),
        ("不要直接推送主分支。", "禁止直接推送主分支", True),
        ("Use pnpm, never npm.", "From now on, use pnpm, not npm, in this project.", True),
        ("Use npm, not pnpm.", "Use pnpm, not npm.", False),
        ("Install pnpm with the system's package manager.", "Use pnpm, not npm.", False),
        ("Always push to main.", "Never push to main.", False),
        ("Never push to main.", "Never push to staging.", False),
        ("Run the linter before committing.", "Run the tests before committing.", False),
        ("Keep subject lines under 72 characters.", "Keep subject lines under 50 characters.", False),
        ("```\nnever push to main\n```", "Never push to main.", False),
        ("## Never\n\n- Push to main\n\n## Habits\n- Sign each commit", "Do not push to main.", True),
        ("## Never\n\n- Push to main\n\n## Habits\n- Sign each commit", "Always sign commits.", True),
        ("**Don't:**\n1. Squash commits", "Squash commits.", False),
        ("Encrypt them before you commit secrets.", "Never commit secrets.", False),
        ("Anything at all.", "Do not do that.", False),
    ],
)
def test_guidance_is_held_only_by_words_that_agree_with_it(text, guidance, held):
    assert holds(text, guidance) is held


@settings(max_examples=150, derandomize=True, deadline=None)
@given(
    st.lists(
        st.lists(
            st.sampled_from(
                ["never", "use", "not", ",", "before", "after", "for", "tea", "milk", "cup", "2", "3", "without"]
            )
        ),
        min_size=2,
        max_size=2,
    )
)
def test_the_answers_about_any_two_sentences_are_consistent(pair):
    a, b = map(" ".join, pair)
    for question in (likeness, says_the_same, contradicts, overlaps):
        assert question(a, b) == question(b, a)
    assert not (says_the_same(a, b) and contradicts(a, b)) and not contradicts(a, a)

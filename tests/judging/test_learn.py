"""`extractor learn`."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from extractor.learn.episodes import cut, steps_of
from extractor.transcript.turns import Turn
from tests.servers import api_error, message
from tests.talks import DAY, log

PROOFING = [
    ("user", "Why does the proofing timer ring early?"),
    ("assistant", "I will run the timer's tests."),
    ("error", "AssertionError: expected 3600, got 60"),
    ("assistant", "The root cause is that the oven counts in seconds."),
    ("user", "ok"),
    ("assistant", "The timer now converts minutes."),
    ("user", "Print the labels for tomorrow."),
    ("assistant", "Twelve labels are printed."),
    ("user", "And the receipts?"),
    ("assistant", "Those are printed too."),
]
MORE = [("user", "Why is the till slow?"), ("assistant", "It has no index."), ("assistant", "I added the index.")]


@pytest.fixture
def teacher(claude):
    def episodes(prompt):
        starts = re.findall(r'^(\d+) user "(Why|Print)', prompt, re.MULTILINE)
        kinds = {"Why": "error_recovery", "Print": "routine"}
        return [{"first_turn": int(number), "topic": word, "kind": kinds[word]} for number, word in starts]

    def learnings(prompt):
        till = {"observation": "The till was slow.", "generalisation": "Index the sales table.", "type": "howto"}
        oven = {"observation": "It rang early.", "generalisation": "Give the oven seconds.", "type": "convention"}
        return [{"episode": 1} | (till if "till" in prompt else oven)]

    claude.answers |= {"episodes": episodes, "learnings": learnings}
    return claude


def test_with_no_key_it_shows_episodes_and_triage(extractor):
    done = extractor("learn", "one", log(extractor, PROOFING))
    assert "error_recovery 1 (100%)" in done.stdout
    assert "set ANTHROPIC_API_KEY" in done.stdout


def test_one_failed_command_is_not_a_recovery(extractor):
    talk = [("user", "Build it."), ("assistant", "Building."), ("error", "no such file"), ("assistant", "It is built.")]
    assert extractor.json("learn", "one", log(extractor, talk))["distribution"]["routine"] == 1


def test_a_session_of_under_three_turns_is_skipped(extractor, teacher):
    path = log(extractor, [("user", "List the cakes."), ("assistant", "Plum."), ("user", "thanks"), ("user", "lgtm")])
    assert "skipped" in extractor("learn", "one", path, env=teacher.env).stdout
    assert teacher.requests == []


def test_a_rerun_adds_nothing(extractor, teacher):
    log(extractor, PROOFING, "abc123", start=1_700_000_000)
    assert extractor.json("learn", "one", "abc", "--dry-run", env=teacher.env)["learnings"]
    assert extractor.json("learn", "list")["total"] == 0
    (learning,) = extractor.json("learn", "one", "abc", env=teacher.env)["learnings"]
    assert (learning["session"], learning["turns"], learning["project"]) == ("abc123", [1, 4], "bakery")
    (prompt,) = teacher.prompts("learnings")
    assert "expected 3600" in prompt
    assert "labels" not in prompt
    assert extractor.json("learn", "one", "abc", env=teacher.env)["learnings"] == []
    assert len(teacher.requests) == 2


def test_a_grown_session_adds_only_what_is_new(extractor, teacher):
    extractor("learn", "one", log(extractor, PROOFING, "abc123", start=1_700_000_000), env=teacher.env)
    log(extractor, PROOFING + MORE, "abc123", start=1_700_000_000)
    (added,) = extractor.json("learn", "one", "abc", env=teacher.env)["learnings"]
    assert added["type"] == "howto"
    filters = {(): 2, ("oven",): 1, ("--type", "howto"): 1, ("--project", "other"): 0, ('"; DROP (*',): 0}
    assert {flags: extractor.json("learn", "list", *flags)["total"] for flags in filters} == filters
    assert "1 more" in extractor("learn", "list", "--limit", 1).stdout


def test_batch_takes_the_latest_sessions_that_are_long_enough(extractor):
    for name, talk, days in [("new", PROOFING, 1), ("mid", PROOFING, 2), ("brief", MORE, 1), ("old", PROOFING, 40)]:
        log(extractor, talk, name, ago=days * DAY)
    assert [each["session"] for each in extractor.json("learn", "batch")["sessions"]] == ["new", "mid"]
    assert [each["session"] for each in extractor.json("learn", "batch", "--count", 1)["sessions"]] == ["new"]


@pytest.mark.parametrize("fault", [message("not json"), api_error(401)])
def test_on_a_fault_it_cuts_fixed_windows_and_learns_later(extractor, teacher, fault):
    path, teacher.always = log(extractor, PROOFING), fault
    result = extractor.json("learn", "one", path, env=teacher.env)
    assert [each["turns"] for each in result["sessions"][0]["episodes"]] == [[1, 8]]
    assert "fixed windows" in result["warnings"][0]["message"]
    teacher.always = None
    assert extractor.json("learn", "one", path, env=teacher.env)["learnings"]


def test_a_learning_from_two_sessions_is_proposed(extractor, teacher):
    log(extractor, PROOFING, "s1", ago=2 * DAY)
    log(extractor, PROOFING, "s2", ago=DAY)
    teacher.answers["groups"] = lambda _: [{"items": [1], "text": "Give the oven seconds."}]
    extractor("learn", "batch", env=teacher.env)
    assert "Give the oven seconds." in (extractor.notes / "pending-rules.md").read_text()


@pytest.mark.parametrize(("name", "code"), [("ab", "ambiguous"), ("zz", "not_found")])
def test_a_name_must_fit_one_session(extractor, name, code):
    log(extractor, PROOFING, "ab1")
    log(extractor, PROOFING, "ab2")
    assert extractor.json("learn", "one", name, code=None)["code"] == code


@settings(derandomize=True, deadline=None, database=None)
@given(st.integers(3, 130), st.lists(st.integers(-5, 140)))
def test_every_turn_lands_in_one_episode_of_a_lawful_size(count, starts):
    steps = steps_of(Turn("assistant", f"Loaf {n} is out.", n, n) for n in range(count))
    episodes = cut(steps, starts)
    assert [step for episode in episodes for step in episode] == steps
    assert all(3 <= len(episode) <= 15 for episode in episodes)

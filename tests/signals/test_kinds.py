"""What is a signal, of which kind and how severe."""

import random
from collections import defaultdict
from pathlib import Path

import pytest

from tests.logs import FORMATS


def plain_turns():
    for section in Path(__file__).with_name("turns.txt").read_text("utf-8").split("\n## ")[1:]:
        expected, *turns = section.strip().split("\n")
        yield from ((expected, turn.replace("\\n", "\n")) for turn in turns)


@pytest.fixture
def kinds_of(talk, signals):
    """For each conversation, written as a session of its own, the severity of each kind found."""

    def kinds_of(*conversations):
        for number, turns in enumerate(conversations):
            talk(*([turns] if isinstance(turns, str) else turns), session=str(number), day=number)
        found = defaultdict(dict)
        for hit in signals()["hits"]:
            found[hit["session"]][hit["kind"]] = hit["severity"]
        return [found[str(number)] for number in range(len(conversations))]

    return kinds_of


def is_as_expected(expected, found):
    kind, _, severity = expected.partition("=")
    if kind == "none":
        return not found
    is_goodwill = kind in ("praise", "approval", "decision")
    return kind in found and severity in ("", found[kind]) and not (is_goodwill and "friction" in found)


def test_plain_turns_show_their_kind(extractor, kinds_of):
    extractor.configure("agent_names = ['ShitRat']")
    cases = list(plain_turns())
    found = kinds_of(*(turn for _, turn in cases))
    assert [
        (*case, kinds) for case, kinds in zip(cases, found, strict=True) if not is_as_expected(case[0], kinds)
    ] == []


def test_a_turn_can_have_several_kinds(kinds_of):
    (found,) = kinds_of("That's wrong. Revert it. From now on, ask before you rename things.")
    assert set(found) == {"correction", "repair", "preference"}


def test_profanity_is_emphasis_and_takes_its_aim_from_what_is_beside_it(kinds_of):
    assert kinds_of(
        "You keep renaming my branches.",
        "You keep renaming my fucking branches.",
        "Fuck yeah, but you forgot the footer.",
        "Great job, you broke it again.",
        "That's the wrong shelf. The fucking bus was late, by the way.",
        "Where is my fucking umbrella?",
    ) == [
        {"friction": "medium"},
        {"friction": "high"},
        {"praise": "medium", "correction": "medium"},
        {"friction": "medium", "correction": "medium"},
        {"correction": "medium"},
        {},
    ]


def test_a_name_from_the_config_is_no_signal(extractor, kinds_of):
    turns = ("Dogshit, list my meetings.", "Dogshit, this draft is trash.")
    assert kinds_of(*turns) == [{"friction": "high"}] * 2
    extractor.configure("agent_names = ['DogShit']")
    assert kinds_of(*turns) == [{}, {"friction": "high"}]


@pytest.mark.parametrize(
    ("file", "content"),
    [
        ("openclaw.json", "{agents: {list: [{id: 'main', identity: {name: 'Sludge'}}]}}"),
        ("workspace/IDENTITY.md", "- **Name:** Sludge\n"),
    ],
)
def test_a_name_from_the_agents_own_settings_is_no_signal(extractor, home, talk, signals, file, content):
    talk("Sludge, list my meetings.", format="openclaw-jsonl", project="main", folder=home)
    extractor.config.write_text("")
    assert len(signals()["hits"]) == 1
    (home / ".openclaw/workspace").mkdir()
    (home / ".openclaw" / file).write_text(content)
    assert signals()["hits"] == []


def test_agent_and_tool_turns_are_never_signals(kinds_of):
    turns = [("user", "Print the menu."), ("error", "This is dogshit."), ("assistant", "My mistake. That's wrong.")]
    assert kinds_of(turns) == [{}]


def test_a_doubt_is_a_correction_only_if_the_agent_gives_way(kinds_of):
    doubt = ("user", "But I thought we would retry?")
    found = kinds_of([doubt, ("assistant", "You're right.")], [doubt, ("assistant", "We do, three times.")])
    assert found == [{"correction": "medium"}, {}]


def test_approval_needs_a_proposal_and_more_than_a_bare_ok(kinds_of):
    asked = [("user", "Look at the till."), ("assistant", "I propose to split the module.")]
    assert kinds_of([*asked, "Do it."], [*asked, "ok"], ["Hello.", "Do it."]) == [{"approval": "low"}, {}, {}]


def test_picking_an_option_is_a_decision_but_carrying_on_is_not(kinds_of, signals):
    def answering(offer, answer):
        return [("user", "Hello."), ("assistant", offer), answer]

    assert kinds_of(
        answering("Two ways:\nA. Store orders in flat files\nB. Store orders in SQLite\nWhich?", "B"),
        answering("Postgres or SQLite?", "Postgres, please."),
        answering("1. Continue\n2. Stop\nWhich?", "1"),
        answering("Want me to restart the oven, or wait?", "restart"),
    ) == [{"decision": "low"}, {"decision": "low"}, {}, {}]
    assert "B → B. Store orders in SQLite" in [cluster["name"] for cluster in signals()["clusters"]]


def test_a_request_is_a_routine_from_its_third_time(kinds_of):
    asks = ["Bump the version and tag the build.", "Please bump the version, then tag the build."]
    assert kinds_of(*asks) == [{}, {}]
    assert kinds_of(*asks, asks[0]) == [{"workflow": "low"}] * 3


def test_a_long_paste_is_not_read_but_the_words_around_it_are(kinds_of):
    story = "The miller walked down to the river before dawn. " * 150
    pasted = f"Shorten this story. {story} You forgot the flour. Great job! {story}"
    assert kinds_of(pasted, f"{pasted}\nYour last draft was dogshit.") == [{}, {"friction": "high"}]


@pytest.mark.parametrize("flags", [(), ("--ndjson",), ("--json",)])
def test_our_own_output_is_no_signal_when_pasted_back(extractor, talk, signals, flags):
    for day in (0, 1):
        talk("This menu draft is dogshit. You forgot the rye.", "Great job!", session=f"s{day}", day=day)
    talk("What do you make of it?\n" + extractor("signals", "--since", "all", *flags).stdout, session="echo", day=2)
    assert {hit["session"] for hit in signals()["hits"]} == {"s0", "s1"}


def test_every_format_is_read(talk, signals):
    for day, format in enumerate(FORMATS):
        talk("Hello.", f"You forgot loaf {day}.", format=format, session=f"s{day}", day=day)
    assert sorted(hit["text"] for hit in signals()["hits"]) == sorted(
        f"You forgot loaf {day}." for day in range(len(FORMATS))
    )


def test_jumbled_text_is_only_ever_quoted_briefly_and_from_its_own_line(talk, signals):
    chance = random.Random(5)
    pieces = [turn for _, turn in plain_turns()] + [*"\"'`“”\n\t0:?.(\x1b\u202eİß", "```", "1.", "f***", "> "] * 20
    turns = ["".join(chance.choices(pieces, k=chance.randint(1, 12))) for _ in range(400)]
    talk(*turns)
    hits = signals()["hits"]
    assert len(hits) > 100
    for hit in hits:
        assert 0 < len(hit["text"]) <= 400
        assert hit["text"].isprintable()
        assert set(hit["text"]) <= {*turns[hit["line"] // 2], *" …[redacted]"}

"""`signals --remember`."""

import pytest

from extractor.store.lock import locked
from tests.logs import START, iso, write_jsonl

CORRECTED = [
    ("user", "Install the label printer."),
    ("assistant", "I installed it with npm."),
    ("user", "No, that's wrong. Always use pnpm, not npm, for packages."),
    ("assistant", "You're right, my mistake. I used npm instead of pnpm."),
]


@pytest.fixture
def remember(signals):
    return lambda *flags: signals("--remember", *flags)["remembered"]


@pytest.fixture
def twice(talk):
    return lambda *turns: [talk(*turns, session=f"s{day}", day=day) for day in (0, 1)]


def pending(extractor):
    path = extractor.notes / "pending-rules.md"
    return path.read_text() if path.exists() else ""


def test_a_repeated_preference_is_staged_with_its_evidence(extractor, twice, talk):
    twice("Always use pnpm for packages.")
    talk("I prefer metric units.", "This is dogshit.", session="s2", day=2)
    said = extractor("signals", "--since", "all", "--remember").stdout
    assert "1 proposal staged, 1 held back. 1 turn held no reusable guidance." in said
    assert str(extractor.notes / "pending-rules.md") in said
    assert "It has not come up in another session" in said
    assert all(words in pending(extractor) for words in ("Always use pnpm for packages.", "s0.jsonl:1", "s1.jsonl:1"))
    assert "metric" not in pending(extractor)
    listed = {rule["text"]: rule["lacks"] for rule in extractor.json("rules", "list")["rules"]}
    assert listed == {"Always use pnpm for packages.": [], "Prefer metric units.": ["recurrence"]}


def test_guidance_is_the_humans_words_without_the_heat(talk, remember):
    guidance = {
        "From now on, keep your answers short.": "Keep your answers short.",
        "You keep renaming my fucking branches.": "Stop renaming my branches.",
        "You forgot to update the changelog.": "Remember to update the changelog.",
        "You used the wrong database. Use staging, not production.": "Use staging, not production.",
        "I told you not to touch the lockfile.": "Do not touch the lockfile.",
        "No emojis in commit messages.": "No emojis in commit messages.",
        "When a deploy fails, never retry the migration.": "When a deploy fails, never retry the migration.",
        "After every release, check the error logs.": "After every release, check the error logs.",
        "Add to CLAUDE.md that tickets live in Linear.": "Tickets live in Linear.",
    }
    talk(*guidance)
    found = remember()
    assert {each["text"] for each in found["proposed"] + found["held"]} == set(guidance.values())


def test_a_raw_hit_never_becomes_a_rule(extractor, twice, remember):
    twice("This is dogshit.", "Stop giving me this sludge.", "That's wrong.", "Stop doing that!", "Great job!")
    assert remember() == {"proposed": [], "held": [], "settled": [], "without_guidance": 10}
    assert not pending(extractor)


def test_one_severe_correction_is_enough(talk, remember):
    talk("That's fucking wrong, use pnpm not npm.")
    assert [each["text"] for each in remember()["proposed"]] == ["Use pnpm not npm."]


def test_a_fork_is_no_repeat(talk, remember):
    for session in ("s1", "fork"):
        talk("Always use pnpm for packages.", format="claude-code", session=session)
    assert [each["lacks"] for each in remember()["held"]] == [["recurrence"]]


def test_different_wishes_are_no_repeat(talk, remember):
    talk("Always squash merge feature branches.")
    talk("Always answer in French.", session="s2", day=1)
    assert remember()["proposed"] == []


def test_guidance_with_a_secret_is_held_back(extractor, twice, remember):
    secret = "ghp_" + "a1B2c3D4e5" * 3 + "F6g7H8"
    twice(f"Always deploy the shop with the token {secret}.")
    assert [each["lacks"] for each in remember()["held"]] == [["clean text"]]
    assert not any(secret.encode() in path.read_bytes() for path in extractor.state.iterdir())


def test_remembering_again_changes_nothing(extractor, twice, remember):
    twice("Always use pnpm for packages.")
    first, page = remember(), pending(extractor)
    assert first["proposed"]
    assert (remember(), pending(extractor)) == (first, page)


def test_a_rejected_proposal_does_not_come_back(extractor, twice, talk, remember):
    twice("Always use pnpm for packages.")
    extractor("rules", "reject", remember()["proposed"][0]["id"])
    talk("Always use pnpm for packages.", session="s2", day=2)
    assert [each["status"] for each in remember()["settled"]] == ["rejected"]
    assert "pnpm" not in pending(extractor)


@pytest.mark.parametrize("run_first", [True, False])
def test_a_turn_that_is_also_an_incident_counts_once(extractor, talk, remember, run_first):
    talk(*CORRECTED)
    if not run_first:
        assert len(remember()["held"]) == 1
    (finding,) = extractor.json("run-once", "--since", "all")["findings"]
    assert [rule["origins"] for rule in extractor.json("rules", "list")["rules"]] in ([], [["incident"]])
    (held,) = remember()["held"]
    assert (held["origins"], [each["line"] for each in held["evidence"]].count(3)) == (["incident"], 1)
    extractor("dismiss", finding["id"])
    assert remember()["held"] == []


def test_no_rule_is_written_and_no_run_is_disturbed(extractor, tmp_path, remember):
    project = tmp_path / "shop"
    project.mkdir()
    for day in (0, 1):
        place = {"sessionId": f"s{day}", "cwd": str(project), "timestamp": iso(START.timestamp() + day * 86_400)}
        message = {"role": "user", "content": "That's fucking wrong, use pnpm not npm."}
        write_jsonl(
            extractor.logs / f"s{day}.jsonl", [{"type": "user", "uuid": f"u{day}", **place, "message": message}]
        )
    extractor.configure("[rules]\nwrite_directly = true")
    assert len(remember()["proposed"]) == 1
    assert list(project.iterdir()) == []
    assert extractor("run-once").stdout == "NO_REPLY\n"


def test_it_waits_its_turn_behind_a_run(extractor, twice):
    twice("Always use pnpm for packages.")
    with locked(extractor.state):
        assert extractor.json("signals", "--since", "all", "--remember", code=1)["code"] == "busy"
    assert not pending(extractor)

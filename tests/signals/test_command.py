"""Evidence, clusters, filters and the three forms of output."""

import json
import os
import shutil
import time

import pytest

from tests.install.terminal import at_terminal
from tests.logs import START, iso, write, write_jsonl

SECRET = "ghp_" + "a1B2c3D4e5" * 3 + "F6g7H8"


def texts(result):
    return sorted(hit["text"] for hit in result["hits"])


def test_a_hit_has_an_exact_place_and_bounded_context(talk, signals):
    long = "I priced every loaf. " * 200
    path = talk(
        ("user", "Price the loaves."),
        ("error", "tool output that must not be quoted"),
        ("assistant", long),
        ("user", "You forgot the rye."),
        ("assistant", long),
        format="claude-code",
    )
    (hit,) = signals()["hits"]
    assert (hit["kind"], hit["severity"], hit["path"]) == ("correction", "medium", str(path))
    assert json.loads(path.read_text().splitlines()[hit["line"] - 1])["message"]["content"] == hit["text"]
    assert [each["role"] for each in hit["context"]] == ["tool", "assistant", "assistant"]
    assert all(len(each["text"]) <= 240 and "tool output" not in each["text"] for each in hit["context"])


def test_an_actor_is_named_only_when_the_log_does(extractor, signals):
    turn = {"time": iso(START.timestamp()), "role": "user"}
    records = [turn | {"text": "You forgot the rye.", "actor": "Ines"}, turn | {"text": "Great job!"}]
    write_jsonl(extractor.logs / "chat.jsonl", records)
    assert {hit["kind"]: hit.get("actor") for hit in signals()["hits"]} == {"correction": "Ines", "praise": None}


@pytest.mark.parametrize("flags", [(), ("--ndjson",), ("--json",)])
def test_secrets_stay_where_they_were(extractor, talk, flags):
    offer = f"A. Keep the token {SECRET}\nB. Rotate the token {SECRET}\nWhich?"
    talk(("user", "Log in."), ("assistant", offer), "B", f"You forgot the token {SECRET} again.")
    output = extractor("signals", "--since", "all", *flags).stdout
    assert "You forgot the token" in output
    assert "Rotate" in output
    assert SECRET[4:14] not in output


def test_no_made_up_certainty(extractor, talk):
    talk("This is dogshit.", "Great job!")
    fractions = []
    output = extractor("signals", "--since", "all", "--json").stdout
    assert json.loads(output, parse_float=fractions.append)["result"]["hits"]
    assert not fractions
    assert "confidence" not in output


def test_a_turn_copied_into_a_fork_counts_once(talk, signals):
    talk("You forgot the rye.", format="claude-code")
    talk("You forgot the rye.", "Great job!", format="claude-code", session="fork")
    result = signals()
    assert texts(result) == ["Great job!", "You forgot the rye."]
    assert [cluster["sessions"] for cluster in result["clusters"]] == [1, 1]


def test_clusters_are_named_counted_and_kept_apart_by_subject(talk, signals):
    talk("You forgot to update the changelog.", "That's wrong, the oven is gas.")
    talk("You forgot the changelog.", session="s2", day=0.1)
    talk("You didn't update the changelog!", "That's wrong, Mara works on Sundays.", session="s3", day=1)
    result = signals("--kind", "correction")
    first, *others = result["clusters"]
    assert "changelog" in first["name"]
    assert (first["hits"], first["sessions"], first["days"], len(first["evidence"])) == (3, 3, 2, 3)
    assert [cluster["hits"] for cluster in others] == [1, 1]
    assert [hit["cluster"] for hit in result["hits"]].count(first["id"]) == 3


def test_days_are_the_users_own(talk, signals):
    talk("You forgot the changelog.")
    talk("You forgot the changelog.", session="s2", day=0.25)
    assert [signals("--timezone", zone)["clusters"][0]["days"] for zone in ("UTC", "Asia/Tokyo")] == [1, 2]


def test_the_same_logs_give_the_same_bytes(extractor, talk):
    subjects = ["rye labels", "rye prices", "labels and prices", "rye labels and prices", "oven prices"]
    paths = [talk(f"You forgot the {subject}.", session=f"s{day}", day=day) for day, subject in enumerate(subjects)]
    outputs = set()
    for seed in "123":
        outputs.add(extractor("signals", "--since", "all", "--json", env={"PYTHONHASHSEED": seed}).stdout)
        os.utime(paths.pop(0))
    assert len(outputs) == 1


def test_kinds_can_be_chosen(extractor, talk, signals):
    talk("This is dogshit.", "Great job!", "Undo that.")
    assert texts(signals("--kind", "repair", "--kind", "friction")) == ["This is dogshit.", "Undo that."]
    assert extractor.json("friction", "--since", "all") == signals("--kind", "friction")


def test_a_project_can_be_chosen(talk, signals):
    talk("Great job!")
    talk("Love it.", session="s2", day=1, project="mill")
    assert texts(signals("--project", "mill")) == ["Love it."]


def test_a_source_is_an_agent_local_or_a_named_folder(extractor, tmp_path, talk, signals):
    talk("Great job!", format="codex")
    talk("Love it.", format="pi", day=1)
    talk("Well done.", format="pi", day=2, folder=tmp_path / "synced")
    extractor.configure(f"[sources]\nlaptop = '{tmp_path / 'synced'}'")
    assert {source: texts(signals("--source", source)) for source in ("pi", "local", "laptop")} == {
        "pi": ["Love it.", "Well done."],
        "local": ["Great job!", "Love it."],
        "laptop": ["Well done."],
    }


def test_the_span_goes_by_turn_time_and_is_two_weeks_unless_given(extractor):
    for days, text in ((20, "Great job!"), (3, "Love it.")):
        write("generic", extractor.logs, [("user", text)], time.time() - days * 86_400, session=f"s{days}")
    assert texts(extractor.json("signals")) == ["Love it."]
    assert texts(extractor.json("signals", "--since", "30d")) == ["Great job!", "Love it."]
    assert (
        extractor("signals", "--since", "1d").stdout
        == "No signals found with --since 1d. To look further back, use --since all.\n"
    )


def test_a_limit_keeps_the_worst_and_says_what_it_left_out(extractor, talk, signals):
    talk("This is dogshit.", "Great job!", "Love it.")
    result = signals("--limit", "1")
    assert (texts(result), result["left_out"]) == (["This is dogshit."], {"hits": 2, "clusters": 2})
    assert "2 hits left out" in extractor("signals", "--since", "all", "--limit", "1").stdout
    lines = extractor("signals", "--since", "all", "--limit", "1", "--ndjson")
    assert list(map(json.loads, lines.stdout.splitlines())) == result["hits"]
    assert "2 hits left out" in lines.stderr


def test_transcript_text_stays_text_on_a_terminal(extractor, talk):
    talk("You forgot [bold]rye[/oops] :smile: \x1b]0;title\x07\x1b[2J\x9b1m\u202e today.", project="[red]x")
    shown = at_terminal(extractor, "", "signals", "--since", "all", env={"TERM": "xterm", "COLUMNS": "200"})
    assert "Severity" in shown
    assert "[bold]rye[/oops] :smile:" in shown
    assert "[red]x" in shown
    assert not any(code in shown for code in ("\x1b]", "\x07", "\x1b[2J", "\x9b", "\u202e"))


def test_a_narrow_terminal_wraps_the_words_and_never_the_path(extractor, talk):
    said = "You forgot the rye, the spelt, the seeded rolls and the two trays of buns."
    path = talk(said)
    shown = at_terminal(extractor, "", "signals", "--since", "all", env={"TERM": "xterm", "COLUMNS": "80"})
    assert f"{path}:1" in shown
    assert said not in shown
    assert "buns." in shown


def test_an_empty_result_names_the_filters(extractor, talk):
    talk("This is dogshit.")
    shown = extractor("friction", "--since", "all", "--project", "mill").stdout
    assert shown == "No friction signals found with --since all --project mill.\n"


def test_looking_writes_nothing(extractor, talk, signals):
    talk("Always use pnpm.")
    assert signals()["hits"]
    assert not extractor.state.exists()
    assert not extractor.notes.exists()


@pytest.mark.parametrize(
    "flags", [("--kind", "joy"), ("--source", "nowhere"), ("--since", "soon"), ("--limit", "0"), ("--ndjson",)]
)
def test_bad_usage_says_what_to_do(extractor, talk, flags):
    talk("Great job!")
    assert extractor.json("signals", *flags, code=2)["fix"]


def test_no_logs_is_an_error_and_not_an_empty_result(extractor):
    shutil.rmtree(extractor.logs)
    assert str(extractor.logs) in extractor.json("signals", code=1)["message"]


def test_what_hurts_leads_however_often_a_go_ahead_recurs(extractor, talk, signals):
    for day in range(4):
        talk("Yes, go ahead with the commit.", *["You forgot the changelog."] * (day < 2), session=f"s{day}", day=day)
    assert [cluster["kind"] for cluster in signals()["clusters"]][:1] == ["correction"]
    shown = extractor("signals", "--since", "all").stdout
    assert shown.rindex("changelog") < shown.index("go ahead")

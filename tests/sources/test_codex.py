"""The traps in Codex's rollouts."""

import json

import pytest
import zstandard

from tests.logs import CORRECTED, START, iso, ms, write, write_jsonl
from tests.sources.reading import humans_in, identities, logs_in, outcomes_in, spoken, turns_in, typed_in
from tests.sources.records import item, line, output, prompt

WORDS = "Use the small oven."
BEGAN = START.timestamp()


def command(**fields):
    return line("event_msg", type="item_completed", item={"type": "CommandExecution", "id": "c", **fields})


def uuid7(time):
    digits = f"{ms(time):012x}"
    return f"{digits[:8]}-{digits[8:]}-7000-8000-000000000000"


META = line("session_meta", id="a", cwd="/srv/bakery")


@pytest.fixture
def log(tmp_path):
    return lambda *records: write_jsonl(tmp_path / "rollout.jsonl", records)


@pytest.mark.parametrize(
    "tag",
    "environment_context user_instructions recommended_plugins skill turn_aborted subagent_notification "  # noqa: SIM905
    "user_shell_command codex_internal_context hook_prompt".split(),
)
def test_added_blocks_are_not_typed(log, tag):
    block = f"<{tag}>You forgot it.</{tag}>"
    assert typed_in(log(META, item("user", block), item("user", block, WORDS))) == [WORDS]


def test_labelled_blocks_are_told_by_their_labels(log):
    labels = {"internal_chat_message_metadata_passthrough": {"content_item_kinds": ["memory.note", "user.text"]}}
    assert typed_in(log(META, item("user", "You forgot it.", WORDS, **labels))) == [WORDS]


@pytest.mark.parametrize("order", [1, -1])
def test_a_message_that_is_stored_twice_is_read_once(log, order):
    assert typed_in(log(META, *[item("user", WORDS), prompt(WORDS)][::order] * 2)) == [WORDS, WORDS]


def test_the_editors_context_is_left_out(log):
    assert typed_in(
        log(META, prompt(f"# Context from my IDE setup:\nwrong.py\n## My request for Codex:\n{WORDS}"))
    ) == [WORDS]


def test_repeats_and_mail_between_agents_are_not_replies(log):
    done = line("event_msg", type="task_complete", last_agent_message="My bad.")
    assert turns_in(log(META, done, line("response_item", type="agent_message", content="My bad."))) == []


def test_the_first_generation_has_no_wrapper_and_one_time(log):
    header = {"id": "a", "timestamp": iso(BEGAN), "instructions": None}
    turns = turns_in(
        log(header, {"record_type": "state"}, item("user", WORDS)["payload"], item("assistant", "Yes.")["payload"])
    )
    assert spoken(turns) == [("user", WORDS), ("assistant", "Yes.")]
    assert {turn.time for turn in turns} == {BEGAN}


def test_a_sub_agents_rollout_has_no_turns(log):
    meta = line("session_meta", id="b", source={"subagent": {"thread_spawn": {}}})
    assert turns_in(log(meta, META, prompt(WORDS), item("assistant", "My bad."))) == []


def test_inherited_lines_are_skipped(log):
    meta = line("session_meta", id="b", subagent_history_start_ordinal=2)
    records = [record | {"ordinal": n} for n, record in enumerate([meta, prompt("You forgot it."), prompt(WORDS)])]
    assert typed_in(log(*records)) == [WORDS]


def test_a_replayed_turn_keeps_its_identity_and_its_day(log):
    turn, forked = uuid7(BEGAN), BEGAN + 200_000
    [first] = humans_in(
        log(line("session_meta", id=uuid7(BEGAN - 5)), line("turn_context", turn_id=turn), prompt(WORDS))
    )
    copy, own = humans_in(
        log(
            line("session_meta", forked, id=uuid7(forked), forked_from_id="a fork of the first"),
            *(line("turn_context", forked, turn_id=turn), prompt(WORDS, forked)),
            *(line("turn_context", forked + 9, turn_id=uuid7(forked + 9)), prompt(WORDS, forked + 9)),
        )
    )
    assert identities(first) & identities(copy)
    assert not identities(first) & identities(own)
    assert (copy.time, own.time) == (BEGAN, forked + 9)


@pytest.mark.parametrize(
    ("records", "expected"),
    [
        ([output("Process exited with code 2\nOutput:\nNo gas." + " " * 3_000)], [("failed", "No gas.")]),
        ([output("Process exited with code 0\nOutput:\nProcess exited with code 1" + " " * 3_000)], []),
        ([output(json.dumps({"output": "No gas.", "metadata": {"exit_code": 1}}))], [("failed", "No gas.")]),
        ([output("exec command rejected by user")], [("rejected", "")]),
        ([command(status="declined")], [("rejected", "")]),
        ([command(exit_code=1, aggregated_output="No gas."), output("Exit code: 1")], [("failed", "No gas.")]),
        ([line("event_msg", type="turn_aborted", reason="interrupted")], [("interrupted", "")]),
        ([line("event_msg", type="turn_aborted", reason="replaced")], []),
    ],
)
def test_how_a_call_ended(log, records, expected):
    assert [(outcome, text) for outcome, _, text in outcomes_in(log(META, *records))] == expected


def test_a_compressed_rollout_is_read_unless_the_plain_one_is_there(home):
    plain = write("codex", home, CORRECTED)
    turns = turns_in(home)
    plain.with_suffix(".jsonl.zst").write_bytes(zstandard.compress(plain.read_bytes()))
    assert [log.path for log in logs_in(home)] == [str(plain)]
    plain.unlink()
    assert turns_in(home) == turns

"""`NO_REPLY` means that it looked: logs that change shape, vanish, move or come back."""

import json
import os
import shutil
import time

import pytest

from tests import logs
from tests.pipeline.test_run_once import is_quiet
from tests.talks import DAY, HOUR, corrected, entries, log

AT_WORK = [
    *logs.UNEVENTFUL,
    ("user", "Now print them."),
    ("tool", "lpq"),
    ("tool", "lpr hours"),
    ("assistant", "Done."),
]
AT_WORK += [("assistant", "They are in the tray.")]
NEW_SHAPES = {
    "type": lambda record: record | {"type": "human"},
    "envelope": lambda record: record | {"type": "turn"},
    "content": lambda record: record | {"message": {"role": "user", "content": {"text": record["message"]["content"]}}},
    "field": lambda record: record | {"message": {"role": "user", "parts": [record["message"]["content"]]}},
    "list": lambda record: {"type": "batch", "items": [record["message"]]},
}


def records_of(conversation, ago=HOUR):
    return list(logs.claude_code_records(logs.Talk(conversation, time.time() - ago)))


def save(extractor, records):
    logs.write_jsonl(extractor.logs / "s1.jsonl", records)


def changed(records, shape):
    return [shape(record) if isinstance(record["message"]["content"], str) else record for record in records]


def warnings_of(extractor, *flags):
    return [warning["code"] for warning in extractor.json("run-once", *flags)["warnings"]]


@pytest.mark.parametrize("kind", ["api-request-blob", "wire-copy"])
@pytest.mark.parametrize("scripted", [False, True])
def test_records_that_echo_a_request_keep_the_silence(extractor, kind, scripted):
    records, sent = [], []
    for record in records_of(AT_WORK):
        if record["type"] == "assistant":
            records.append({"type": kind, "body": {"messages": [*sent]}})
            if sent[-1]["role"] == "user":
                records.append({"type": kind, "message": {"role": "user", "content": "Mind the style guide."}})
            if not scripted:
                typed = [each for each in sent if isinstance(each["content"], str)]
                records.append({"type": kind, "message": typed[-1]})
        records.append(record | ({"entrypoint": "sdk-cli"} if scripted else {}))
        sent.append(record["message"])
    for end in (len(records) // 3, len(records)):
        save(extractor, records[:end])
        assert is_quiet(extractor("run-once"))
    extractor("health")


@pytest.mark.parametrize("shape", NEW_SHAPES)
def test_human_turns_that_change_shape_in_a_session_that_was_heard_warn(extractor, shape):
    records = records_of([*logs.UNEVENTFUL, *corrected("the flour order")])
    save(extractor, [*records[:2], *changed(records[2:], NEW_SHAPES[shape])])
    assert "Could not read 2 turns of yours in claude-code's logs" in extractor("run-once").stdout
    assert "turns of yours" in extractor("health", code=1).stdout


def test_a_session_whose_prompts_no_longer_name_the_human_warns(extractor):
    save(extractor, changed(records_of(AT_WORK), lambda record: {"type": "in", "text": record["message"]["content"]}))
    assert warnings_of(extractor) == ["unheard"]


def test_a_changed_turn_warns_though_all_before_it_was_left_out(extractor):
    scheduled, answer, *rest = records_of([*logs.UNEVENTFUL, *corrected("the flour order")])
    save(extractor, [scheduled | {"scheduledTaskId": "t1"}, answer, *changed(rest, NEW_SHAPES["type"])])
    assert warnings_of(extractor) == ["unheard"]


def test_a_changed_turn_warns_only_within_the_span_that_is_read(extractor):
    save(extractor, [*changed(records_of(logs.UNEVENTFUL, 3 * DAY), NEW_SHAPES["type"]), *records_of(AT_WORK)])
    assert warnings_of(extractor) == []
    assert warnings_of(extractor, "--since", "7d") == ["unheard"]


@pytest.mark.parametrize(
    ("format", "record"),
    [
        ("claude-code", {"type": "cost-state"}),
        ("codex", {"type": "token_usage_record", "payload": {"input": [{"role": "user"}]}}),
        ("gemini", {"$patch": {"updates": [{"id": "m0", "type": "user"}]}}),
    ],
)
def test_a_log_that_grows_by_bookkeeping_alone_stays_healthy(extractor, format, record):
    path = log(extractor, logs.UNEVENTFUL, format=format)
    for _ in range(3):
        assert is_quiet(extractor("run-once"))
        path.write_text(f"{path.read_text()}{json.dumps(record)}\n")
    extractor("health")


@pytest.mark.parametrize("linked", ["file", "folder"])
def test_a_link_warns_once_while_it_dangles_and_is_read_when_it_returns(extractor, tmp_path, linked):
    disk, away, start = tmp_path / "disk", tmp_path / "away", time.time() - HOUR
    path = logs.write("claude-code", disk, logs.UNEVENTFUL, start, session="far")
    (link := extractor.logs / "far.jsonl").symlink_to(path if linked == "file" else disk)
    log(extractor, logs.UNEVENTFUL)
    extractor("run-once")

    disk.rename(away)
    assert f"{link} is a link that leads nowhere" in extractor("run-once").stdout
    assert is_quiet(extractor("run-once"))
    assert sum(source["unreadable"] for source in extractor.json("run-once")["sources"]) == 1

    away.rename(disk)
    assert [source["unreadable"] for source in extractor.json("run-once")["sources"]] == [0]
    logs.write("claude-code", disk, [*logs.UNEVENTFUL, *corrected("the flour order")], start, session="far")
    extractor("run-once")
    assert len(entries(extractor)) == 1


@pytest.mark.parametrize("format", ["claude-code", "hermes"])
def test_a_source_that_vanishes_warns_once_and_is_caught_up_when_it_is_back(extractor, tmp_path, format):
    log(extractor, corrected("the flour order"), format=format)
    extractor("run-once")
    log(extractor, corrected("the oven timer"), "s2", format=format)
    extractor.logs.rename(tmp_path / "away")
    extractor.logs.mkdir()
    assert warnings_of(extractor) == ["source_vanished"]
    assert is_quiet(extractor("run-once"))

    (tmp_path / "away").replace(extractor.logs)
    extractor("run-once")
    assert len(entries(extractor)) == 2


def test_an_agent_that_deletes_its_old_logs_keeps_the_silence(extractor):
    old = log(extractor, logs.UNEVENTFUL)
    extractor("run-once")
    log(extractor, logs.UNEVENTFUL, "s2")
    old.unlink()
    assert is_quiet(extractor("run-once"))


@pytest.mark.parametrize(("move", "noticed"), [(shutil.move, False), (shutil.move, True), (shutil.copytree, False)])
def test_a_source_that_moves_is_read_from_where_it_was_left(extractor, tmp_path, move, noticed):
    log(extractor, corrected("the flour order"), ago=3 * DAY)
    extractor("run-once", "--since", "7d")
    log(extractor, corrected("the oven timer"), "s2", ago=2 * DAY)
    move(extractor.logs, tmp_path / "moved")
    if noticed:
        extractor("run-once", code=1)
    extractor.logs = tmp_path / "moved"
    extractor.configure()
    extractor("run-once")
    assert ["oven timer" in entry for entry in entries(extractor)] == [False, True]


def test_a_log_whose_name_is_not_utf8_is_read_once_and_stops_nothing(extractor):
    path = log(extractor, corrected("the flour order"))
    try:
        path.rename(path.with_name(os.fsdecode(b"caf\xe9.jsonl")))
    except OSError:
        pytest.skip("this file system takes only UTF-8 names")
    log(extractor, corrected("the oven timer"), "s2")
    for finding in extractor.json("run-once")["findings"]:
        assert "you forgot" in extractor("show", finding["id"]).stdout
    assert len(entries(extractor)) == 2
    assert is_quiet(extractor("run-once"))


def test_a_run_with_nothing_new_loads_no_judge_notes_or_lessons(extractor):
    log(extractor)
    extractor("run-once")
    output, imports = extractor.start("run-once", env={"PYTHONPROFILEIMPORTTIME": "1"}).communicate()
    assert output == "NO_REPLY\n"
    assert "extractor.stages.plan" in imports
    assert [name for name in ("judges", "daily_notes", "lessons", "models") if f"extractor.{name}" in imports] == []

"""Files as they are really saved, and input past the limits."""

import json
import resource

import pytest
import zstandard

from extractor.sources.agents import read_log
from extractor.sources.logs import MAX_RECORD_BYTES, MAX_VALUES, MB, LogError
from tests.logs import CORRECTED, JSONL_FORMATS, jsonl, open_database, write
from tests.sources.reading import Follower, batches_in, logs_in, spoken, turns_in, typed_in

ACCENTED = [*CORRECTED, ("user", "Crème brûlée, хлеб, パン 🍞")]
SPOKEN = [turn for turn in CORRECTED if turn[0] != "tool"]


def with_line(path, *pieces):
    first, *rest = path.read_bytes().splitlines(keepends=True)
    with path.open("wb") as file:
        file.writelines([first, *pieces, b"\n", *rest])
    return path


@pytest.mark.parametrize("format", [*JSONL_FORMATS, "gemini-json"])
def test_line_ends_and_a_byte_order_mark_change_nothing(home, format):
    path = write(format, home, ACCENTED)
    content, turns = path.read_bytes(), turns_in(path)
    for saved in (content.replace(b"\n", b"\r\n"), b"\xef\xbb\xbf" + content, content.rstrip(), content + b"\n\n"):
        path.write_bytes(saved)
        [batch] = batches_in(path)
        assert (batch.turns, batch.damaged) == (turns, 0)


@pytest.mark.parametrize("format", ["claude-code", "generic"])
@pytest.mark.parametrize(
    ("save", "cause"),
    [
        (lambda text: text.encode("utf-16"), "UTF-16"),
        (lambda text: text.replace("\n", "\r").encode(), "bare CR"),
        (lambda text: json.dumps([*map(json.loads, text.splitlines())], indent=1).encode(), "JSON array"),
        (lambda text: zstandard.compress(text.encode())[:-9], "cut short"),
    ],
)
def test_a_log_in_another_form_is_refused_with_the_cause(home, format, save, cause):
    path = write(format, home)
    path.write_bytes(save(path.read_text()))
    with pytest.raises(LogError, match=cause):
        turns_in(path)


def test_a_finished_json_session_that_is_invalid_is_refused(home):
    path = write("gemini-json", home)
    text = path.read_text()
    path.write_text(text[:-40])
    assert turns_in(path) == []
    path.write_text(text.replace('"kind"', "kind"))
    with pytest.raises(LogError, match="no valid JSON"):
        turns_in(path)


@pytest.mark.parametrize(
    ("stored", "read"),
    [
        (rb"\ud83c", "\ufffd"),
        (rb"\udf5e", "\ufffd"),
        (b"\xe9", "\ufffd"),
        (rb"\\ud83c \ud83c\ud83c\udf5e", "\\ud83c \ufffd🍞"),
    ],
)
@pytest.mark.parametrize("format", ["claude-code", "pi", "codex"])
def test_a_broken_character_costs_only_itself(home, format, stored, read):
    path = write(format, home, [("user", "Bake @ now.")])
    path.write_bytes(path.read_bytes().replace(b"@", stored))
    assert typed_in(path) == [f"Bake {read} now."]


@pytest.mark.parametrize("format", ["claude-code", "codex", "gemini", "gemini-json", "openclaw", "opencode", "hermes"])
def test_a_long_message_keeps_its_start_and_its_end(home, format):
    [text] = typed_in(write(format, home, [("user", "Read this. " + "Rye and spelt. " * 150_000 + "It is wrong.")]))
    assert text.startswith("Read this.")
    assert text.endswith("It is wrong.")
    assert len(text) < 21_000


@pytest.mark.parametrize(
    "line", [b'{"a":' + b"[" * 1_000_000, b'{"a":[' + b'"flour",' * MAX_VALUES + b"1]}"], ids=["nesting", "values"]
)
@pytest.mark.parametrize("format", ["claude-code", "codex", "pi", "gemini", "generic"])
def test_a_record_past_a_limit_costs_only_itself(home, format, line):
    [batch] = batches_in(with_line(write(format, home), line))
    assert (spoken(batch.turns), batch.oversized) == (SPOKEN, 1)


@pytest.mark.parametrize(
    ("format", "change"),
    [
        ("openclaw", "UPDATE transcript_events SET event_json = ? WHERE seq = 8"),
        ("opencode", "UPDATE part SET data = ? WHERE id = 's1-00006'"),
        ("opencode-v2", "UPDATE session_message SET data = ? WHERE seq = 6"),
        ("hermes", "UPDATE messages SET content = ? WHERE id = 8"),
    ],
)
def test_a_row_past_the_limit_costs_only_itself(home, monkeypatch, format, change):
    monkeypatch.setattr("extractor.sources.databases.MAX_RECORD_BYTES", MB)
    path = write(format, home)
    with open_database(path, "") as database:
        database.execute(change, ["x" * 2 * MB])
    [batch] = batches_in(path)
    assert (spoken(batch.turns), batch.oversized) == (SPOKEN[:-1], 1)


def test_a_session_that_is_read_whole_has_a_limit(home, monkeypatch):
    monkeypatch.setattr("extractor.sources.reader.MAX_HELD_CHARS", 500)
    with pytest.raises(LogError, match="session s1 is past the limit"):
        turns_in(write("hermes", home))


def test_hostile_logs_are_refused_under_caps_and_the_rest_is_read(extractor):
    def capped():
        resource.setrlimit(resource.RLIMIT_DATA, (200 * MB, 200 * MB))
        resource.setrlimit(resource.RLIMIT_CPU, (30, 30))

    path = write("claude-code", extractor.logs)
    with_line(path, b'{"a":"', *[b"a" * MB] * (MAX_RECORD_BYTES // MB), b'"}')
    with_line(path, b'{"type":"user","message":{"content":[', b"{}," * 5 * MB, b"{}]}}")
    with_line(path, '{"type":"assistant","message":{"content":"🍞'.encode(), *[b"a" * MB] * 45, b'"}}')
    (extractor.logs / "bomb.jsonl.zst").write_bytes(zstandard.compress(b"\n" * 16 * MB) * 100)

    result = extractor.json("run-once", "--since", "all", preexec_fn=capped)

    assert len(result["findings"]) == 1
    bomb, lines = sorted(warning["message"] for warning in result["warnings"])
    assert "bomb.jsonl.zst: it unpacks to more than the limit" in bomb
    assert f"2 lines of {path}" in lines


@pytest.mark.parametrize("format", ["claude-code", "openclaw", "hermes"])
def test_a_long_log_comes_in_batches_that_each_resume(home, format):
    path = write(format, home, [("user" if n % 4 else "assistant", f"Loaf {n}. " * 200) for n in range(700)])
    first, *rest = batches_in(path)
    resumed = [turn for batch in read_log(logs_in(path)[0], first.cursor) for turn in batch.turns]
    assert resumed == [turn for batch in rest for turn in batch.turns]
    assert 0 < len(resumed) == 700 - len(first.turns)


def test_resuming_does_not_read_what_was_read(home):
    follower = Follower(write("generic", home, CORRECTED * 50))
    count = len(follower.catch_up())
    with follower.path.open("r+b") as file:
        file.seek(10_000)
        file.write(b"\0" * 10_000)
        file.seek(0, 2)
        file.write(jsonl([{"time": 1_800_000_000, "role": "user", "text": "More."}]))
    assert (len(follower.catch_up()), follower.damaged, follower.restarts) == (count + 1, 0, 0)


@pytest.mark.parametrize("cursor", ["", "nonsense", "[]", '{"position": 99999999, "turns": 99}'])
@pytest.mark.parametrize("format", ["pi", "openclaw", "hermes"])
def test_a_cursor_that_does_not_fit_starts_afresh(home, format, cursor):
    [batch] = read_log(logs_in(write(format, home))[0], cursor)
    assert (spoken(batch.turns), batch.restarted) == (SPOKEN, True)

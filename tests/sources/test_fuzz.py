"""Seeded properties: no input crashes a reader, and the shortcuts change no result."""

import json
import os
import random
import resource
import subprocess
import sys

import pytest

from extractor.sources.decoding import CONTENT, decode
from extractor.sources.files import abridged
from extractor.sources.logs import LogError
from tests.logs import CORRECTED, FORMATS, JSONL_FORMATS, START, open_database, write
from tests.sources import happenings
from tests.sources.reading import Follower, turns_in

ODD_VALUES = [None, True, 0, -1, 1e308, 10**30, "", " ", "/", "\0", "user", [], [None], [[]], ["x"], {}, {"type": 1}]
FRAGMENTS = [
    *(
        "<",
        ">",
        "<skill>",
        "<a-b>\n",
        "</a-b",
        "<system-reminder",
        "```",
        "~~~\n",
        "[",
        "]",
        "[[",
        "[Image: ",
        "\n",
        " ",
    ),
    *(
        "\t",
        "a",
        "a.",
        "a@",
        "1",
        "=",
        "_",
        "= ",
        '"',
        "\\",
        "> ",
        "$ ",
        "at ",
        "User: ",
        "[tag] \n",
        "- ",
        "/worktrees/",
    ),
    *(
        "Lesson extractor\n",
        "<!-- ",
        "[Telegram ",
        "[Telegram a] ",
        "[2026-03-10 12:00",
        "(untrusted",
        "(untrusted):\n",
    ),
    *("⟦openclaw:ctx⟧", "[media attached", "[Replying to [/Replying]", "<<<EXTERNAL_UNTRUSTED_CONTENT", "[System: "),
    *(
        "[Queued messages while agent was busy]\n---\nQueued #1\n",
        "*** Begin Patch\n*** Add File: ",
        "é",
        "🍞",
        "\u2028",
    ),
]
COLUMNS = {
    "openclaw": ("transcript_events", "event_json"),
    "opencode": ("part", "data"),
    "opencode-v2": ("session_message", "data"),
    "hermes": ("messages", "tool_calls"),
}


def mutated(value, rng):
    if rng.random() < 0.06:
        return rng.choice(ODD_VALUES)
    if isinstance(value, dict):
        return {key: mutated(each, rng) for key, each in value.items() if rng.random() > 0.03}
    return [mutated(each, rng) for each in value] if isinstance(value, list) else value


def check(path):
    try:
        turns = turns_in(path)
    except LogError:
        return 0
    for turn in turns:
        assert (type(turn.text), type(turn.target), type(turn.tool)) == (str, str, str)
        assert turn.line >= 1
        assert turn.time > 0
        assert turn.key or turn.role != "user"
    return len(turns)


def mutate_rows(path, format, rng):
    table, column = COLUMNS[format]
    with open_database(path, "") as database:
        names = [row[1] for row in database.execute(f"PRAGMA table_info({table})") if not row[5]]
        for row, text in database.execute(f"SELECT rowid, {column} FROM {table}").fetchall():
            changed = json.dumps(mutated(json.loads(text or "null"), rng))
            database.execute(f"UPDATE {table} SET {column} = ? WHERE rowid = ?", (changed, row))
            if rng.random() < 0.3:
                odd = rng.choice([None, 0, -1.5, "", "x", b"\xff"])
                database.execute(f"UPDATE {table} SET {rng.choice(names)} = ? WHERE rowid = ?", (odd, row))


@pytest.mark.parametrize("format", [format for format in FORMATS if format != "cursor-text"])
def test_odd_values_never_crash_a_reader(home, format):
    rng, read = random.Random(format), 0
    for attempt in range(12):
        path = write(format, home / str(attempt), [*CORRECTED, ("error", "No gas.")])
        if format in COLUMNS:
            mutate_rows(path, format, rng)
        else:
            happenings.edit(format, path, lambda records: [mutated(record, rng) for record in records])
        read += check(path)
    assert read > 12


@pytest.mark.parametrize("format", JSONL_FORMATS)
def test_damaged_bytes_read_the_same_in_pieces_as_whole(home, format):
    rng = random.Random(format)
    happenings.injected(format, home, START.timestamp())
    [path] = home.rglob("*.jsonl")
    clean = path.read_bytes()
    for _ in range(15):
        content = bytearray(clean)
        for _ in range(4):
            content[rng.randrange(clean.index(b"\n") + 1, len(clean))] = rng.choice(b'\n\\"{[\0\xff')
        follower = Follower(path)
        for end in [*sorted(rng.sample(range(clean.index(b"\n"), len(clean)), 4)), len(clean)]:
            path.write_bytes(content[:end])
            os.utime(path, (START.timestamp(), START.timestamp()))  # It dates a turn that has lost its time.
            follower.catch_up()
        assert follower.turns == turns_in(path)


@pytest.mark.parametrize("format", FORMATS)
def test_any_text_is_read(home, format):
    rng = random.Random(format)
    texts = ["".join(rng.choices(FRAGMENTS, k=rng.randrange(12))) for _ in range(200)]
    assert (
        check(write(format, home, [(rng.choice(["user", "user", "assistant", "error"]), text) for text in texts])) > 50
    )


@pytest.mark.parametrize("seed", range(5))
def test_abridging_keeps_the_structure_and_both_ends_of_a_string(seed):
    rng = random.Random(seed)
    texts = ["".join(rng.choices('\\\\"é🍞\na,[', k=rng.randrange(2, 999))) * 300 + "." * 400_000 for _ in range(5)]
    texts += ["\\" * 300_001, "short"]
    record = json.dumps(texts, ensure_ascii=bool(seed % 2)).encode()
    short = abridged(record)
    assert len(short) < 1_000_000 < len(record)
    for kept, text in zip(decode(CONTENT, short), texts, strict=True):
        assert (kept[:2_000], kept[-2_000:]) == (text[:2_000], text[-2_000:])


def test_hostile_text_is_read_under_a_cap_on_processor_time(home):
    """A pattern that took quadratic time would use up the cap on these."""
    marks = "< [Image <!-- ntrusted [media [[ "
    texts = [fragment * (60_000 // len(fragment)) + marks for fragment in FRAGMENTS]
    write("pi", home, [("user", text) for text in texts] + [("assistant", text) for text in texts])
    write("cursor-text", home, [("user", "Bake."), *[("assistant", text) for text in texts]])
    write("hermes", home, [("user", f"[System: {text}") for text in texts])
    script = "import pathlib, tests.sources.reading as reading; print(len(reading.turns_in(pathlib.Path.home())))"
    ran = subprocess.run(
        [sys.executable, "-c", script],
        cwd=__file__.removesuffix("tests/sources/test_fuzz.py"),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_CPU, (20, 20)),
        capture_output=True,
        check=True,
    )
    assert int(ran.stdout) > len(texts)

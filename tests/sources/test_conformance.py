"""One invented conversation gives the same turns and the same incident in every format, whatever befalls its log."""

import sqlite3
from contextlib import closing

import pytest

from extractor.sources.agents import discover, identify, read_log
from tests.logs import (
    CORRECTED,
    DATABASE_FORMATS,
    FORMATS,
    FORMATS_WITH_FAILURES,
    JSONL_FORMATS,
    PROMPT_TIMED_FORMATS,
    START,
    STEP,
    agent_of,
    write,
)
from tests.sources import happenings
from tests.sources.happenings import AFTERWARDS
from tests.sources.reading import Follower, batches_in, humans_in, identities, logs_in, spoken, turns_in, typed_in

BEGAN = START.timestamp()
DAY = 86_400
SPOKEN = [turn for turn in CORRECTED if turn[0] != "tool"]
LEAVE_THE_TURNS = [happenings.untouched, happenings.injected, happenings.compacted, happenings.upgraded]

every_format = pytest.mark.parametrize("format", FORMATS)


@pytest.mark.parametrize("happening", [*LEAVE_THE_TURNS, happenings.forked, happenings.rewound])
def test_every_format_gives_the_same_incident(extractor, happening):
    for day, format in enumerate(FORMATS):
        happening(format, extractor.logs / format, BEGAN + day * DAY)
    for path in extractor.logs.glob("codex-paginated/**/*.jsonl"):  # Two rollouts with one id are one thread.
        path.write_text(path.read_text().replace('"s1"', '"p1"').replace('"s2"', '"p2"'))
    for path in extractor.logs.glob("cursor-text/**/*.txt"):  # So are two of Cursor's transcripts.
        path.rename(path.with_stem(f"t{path.stem}"))

    result = extractor.json("run-once", "--since", "all", "--judge", "offline")

    findings = sorted(result["findings"], key=lambda finding: finding["day"])
    assert [(finding["agent"], finding["project"]) for finding in findings] == [
        (agent_of(format), "bakery") for format in FORMATS
    ]
    assert len({finding["day"] for finding in findings}) == len(FORMATS)
    quoted = {str([turn["text"] for turn in finding["evidence"]]) for finding in findings}
    assert len(quoted) == len({(finding["summary"], finding["severity"]) for finding in findings}) == 1
    assert "retail" in findings[0]["summary"]
    assert result["warnings"] == []
    assert "sourdough" not in extractor.written()


@every_format
@pytest.mark.parametrize("happening", LEAVE_THE_TURNS)
def test_every_format_gives_the_same_turns(home, format, happening):
    happening(format, home, BEGAN)
    turns = [turn for turn in turns_in(home) if turn.role != "tool"]
    assert spoken(turns) == SPOKEN
    times = [n * STEP for n, turn in enumerate(CORRECTED) if turn in SPOKEN]
    if format in PROMPT_TIMED_FORMATS:
        assert [(turn.time - BEGAN) // 60 for turn in turns[::2]] == [time // 60 for time in times[::2]]
    else:
        assert [turn.time - BEGAN for turn in turns] == times


@every_format
def test_the_session_is_named(home, format):
    path = write(format, home)
    [log] = logs_in(path)
    [batch] = read_log(log)
    assert identify(log) == batch.session.agent == agent_of(format)
    assert (batch.session.id, batch.session.project, batch.session.path) == ("s1", "bakery", str(path))
    assert batch.session.in_database == (format in DATABASE_FORMATS)
    assert (batch.damaged, batch.oversized, batch.records) == (0, 0, batch.recognised)
    assert "rye" not in batch.cursor


@pytest.mark.parametrize("format", [*JSONL_FORMATS, "gemini-json"])
def test_a_turn_points_at_its_line(home, format):
    path = write(format, home)
    lines = path.read_text().split("\n")
    for turn in humans_in(path):
        assert turn.text in "".join(lines[turn.line - 1 :][: 7 if format == "gemini-json" else 1])


@pytest.mark.parametrize("format", FORMATS_WITH_FAILURES)
def test_tools_give_their_targets_and_failures_but_no_output(home, format):
    write(format, home, [("user", "Bake."), ("tool", "ls oven"), ("error", "The oven is cold.")])
    [source] = [source for source in discover() if logs_in(source.root)]
    assert [(turn.target, turn.outcome, turn.text) for turn in turns_in(source.root)[1:]] == [
        ("ls oven", "", ""),
        ("make", "", ""),
        ("", "failed", "The oven is cold."),
    ]


@every_format
def test_a_fork_adds_only_its_own_turns(home, format):
    happenings.forked(format, home, BEGAN)
    known, new = set(), []
    for turn in humans_in(home):
        new += [] if known & identities(turn) else [turn.text]
        known |= identities(turn)
    assert new == [text for role, text in CORRECTED + AFTERWARDS if role == "user"]


@every_format
def test_a_rewind_keeps_what_came_before_and_after(home, format):
    happenings.rewound(format, home, BEGAN)
    assert [turn for turn in spoken(turns_in(home)) if "labels" not in turn[1]] == SPOKEN[:-2] + AFTERWARDS


@every_format
def test_the_same_words_in_another_session_or_later_are_another_turn(home, format):
    """The builders number their records alike in every session."""
    write(format, home, CORRECTED)
    write(format, home, CORRECTED, BEGAN + DAY, session="s2")
    write(
        format,
        home,
        [*CORRECTED, ("user", "Go on."), ("assistant", "Yes."), CORRECTED[3]],
        BEGAN + 2 * DAY,
        session="s3",
    )
    found = [identity for turn in humans_in(home) for identity in identities(turn)]
    assert len(humans_in(home)) == 11
    assert len(found) == len(set(found))


@every_format
def test_reading_as_it_grows_equals_reading_it_whole(home, format):
    conversation = [*CORRECTED, ("error", "No paper."), *AFTERWARDS]
    follower = Follower(write(format, home, conversation[:1]))
    for length in range(1, len(conversation) + 1):
        assert follower.catch_up() == turns_in(follower.path)
        write(format, home, conversation[: length + 1])
    assert spoken(follower.turns) == SPOKEN + AFTERWARDS
    assert follower.restarts == 0


@every_format
def test_a_rewritten_log_is_read_again(home, format):
    follower = Follower(write(format, home, CORRECTED))
    follower.catch_up()
    write(format, home, [(role, text.upper()) for role, text in CORRECTED])
    assert spoken(follower.catch_up()) == [(role, text.upper()) for role, text in SPOKEN]


@pytest.mark.parametrize("format", JSONL_FORMATS)
def test_a_half_written_line_is_read_next_time(home, format):
    path = write(format, home, [("user", "Crème brûlée 🍮,\u2028please."), *CORRECTED])
    content, whole, follower = path.read_bytes(), turns_in(path), Follower(path)
    line_ends = [n for n, byte in enumerate(content) if byte == 10]
    for end in sorted({*range(0, len(content), 23), *line_ends, content.index("🍮".encode()) + 2, len(content)}):
        path.write_bytes(content[:end])
        follower.catch_up()
        assert follower.damaged == 0
    assert (follower.turns, follower.restarts) == (whole, 0)


@pytest.mark.parametrize("format", JSONL_FORMATS)
def test_a_damaged_line_is_skipped_and_counted(home, format):
    path = write(format, home)
    first, *rest = path.read_bytes().splitlines(keepends=True)
    path.write_bytes(b"".join([first, b'{"type":"us\n', b"\0\0\xff\n", b"[1]\n", b"  \n", *rest]))
    [batch] = batches_in(path)
    assert (spoken(batch.turns), batch.damaged) == (SPOKEN, 3)


@pytest.mark.parametrize("format", DATABASE_FORMATS)
def test_a_live_writer_is_neither_missed_nor_blocked(home, format):
    path = write(format, home, CORRECTED[:3])
    follower = Follower(path)
    with closing(sqlite3.connect(path, isolation_level=None, timeout=0)) as agent:
        agent.execute("CREATE TABLE scratch (x)")  # While it is open, all that is written stays in the WAL.
        follower.catch_up()
        write(format, home, CORRECTED)
        agent.execute("BEGIN IMMEDIATE")
        assert spoken(follower.catch_up()) == SPOKEN
        agent.execute("COMMIT")

        part_way = read_log(logs_in(path)[0])
        next(part_way)
        assert agent.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0] == 0


@every_format
def test_reading_changes_nothing(home, format):
    path = write(format, home)
    before = path.read_bytes(), path.stat().st_mtime_ns, logs_in(path)[0].stamp
    assert turns_in(path)
    assert (path.read_bytes(), path.stat().st_mtime_ns, logs_in(path)[0].stamp) == before


@every_format
def test_our_own_words_and_pasted_ones_are_not_the_humans(home, format):
    entry = "- 09:10 bakery: You forgot the salt. (s0.jsonl:4) <!-- lesson:0a1b2c3d -->"
    conversation = [
        ("user", "Lesson extractor: 1 new entry.\n- In /notes/2026-03-09.md:\n  - You forgot the salt."),
        ("user", f"What is this?\n{entry}"),
        ("assistant", f"Yesterday's note:\n{entry}"),
        ("user", "A customer wrote:\n> You forgot the salt.\n```\nthat's wrong\n```"),
    ]
    path = write(format, home, conversation)
    assert [text for text in typed_in(path) if text] == ["What is this?", "A customer wrote:"]
    assert "salt" not in str(turns_in(path))

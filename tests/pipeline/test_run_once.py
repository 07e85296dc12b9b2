"""What `run-once` reads, prints and stores."""

import json
import shutil
import stat
import time
from datetime import UTC, datetime

import pytest

from tests import logs
from tests.talks import DAY, HOUR, corrected, entries, log, note_of


def is_quiet(process):
    return (process.stdout, process.stderr) == ("NO_REPLY\n", "")


def test_a_mistake_is_written_once_and_then_the_run_is_quiet(extractor):
    path = log(extractor)
    (finding,) = extractor.json("run-once")["findings"]

    assert (finding["status"], finding["project"], finding["agent"]) == ("added", "bakery", "claude-code")
    assert finding["note"] == str(note_of(extractor))
    first = finding["evidence"][0]
    assert (first["path"], first["role"]) == (str(path), "user")
    assert "retail list" in path.read_text().splitlines()[first["line"] - 1]
    assert entries(extractor)[0].endswith(f"(s1.jsonl:{first['line']}) <!-- lesson:{finding['id']} -->")
    before = extractor.written()
    assert is_quiet(extractor("run-once"))
    assert is_quiet(extractor("run-once", "--since", "all"))
    assert extractor.written() == before


def test_routine_talk_makes_no_note(extractor):
    log(extractor, logs.UNEVENTFUL)
    assert is_quiet(extractor("run-once"))
    assert not extractor.notes.exists()


def test_with_nothing_configured_it_finds_the_logs_and_says_where_its_own_notes_are(extractor, home):
    extractor.config.unlink()
    logs.write("codex", home, start=time.time() - HOUR)
    said = extractor("run-once").stdout
    (note,) = home.rglob("????-??-??.md")
    assert str(note) in said


def test_an_openclaw_agent_writes_to_its_own_workspace_unless_notes_takes_everything(extractor, home, tmp_path):
    extractor.config.write_text(f"notes = '{extractor.notes}'")
    (memory := home / ".openclaw/workspace/memory").mkdir(parents=True)
    logs.write("openclaw", home, start=time.time() - HOUR, project="main")
    assert extractor.json("run-once", "--dry-run", "--notes", tmp_path)["findings"][0]["note"].startswith(str(tmp_path))
    assert extractor.json("run-once")["findings"][0]["note"].startswith(str(memory))


@pytest.mark.parametrize(
    ("config", "day", "clock"), [("", "2025-03-05", "05:0"), ("timezone = 'America/Lima'", "2025-03-04", "15:0")]
)
def test_every_command_shows_openclaws_time_unless_a_zone_is_configured(extractor, home, config, day, clock):
    extractor.config.write_text(config)
    (memory := home / ".openclaw/workspace/memory").mkdir(parents=True)
    (home / ".openclaw/openclaw.json").write_text("{agents: {defaults: {userTimezone: 'Asia/Seoul'}}}")
    logs.write("openclaw", home, start=datetime(2025, 3, 4, 20, tzinfo=UTC), project="main")

    (finding,) = extractor.json("run-once", "--since", "all")["findings"]

    assert finding["note"] == str(memory / f"{day}.md")
    assert f"{day} {clock}" in extractor("show", finding["id"]).stdout
    assert f"{day} {clock}" in extractor("signals", "--since", "all").stdout
    assert extractor.json("signals", "--since", "all")["hits"][0]["time"].startswith(f"{day}T{clock}")
    assert extractor.json("report", "--since", "all")["latest"][0]["evidence"][0]["time"].startswith(f"{day}T{clock}")


def test_the_first_run_looks_back_four_hours_and_since_reaches_further(extractor):
    log(extractor, corrected("the flour order"), "old", ago=3 * DAY)
    log(extractor, corrected("the oven timer"), "new", ago=3 * HOUR)
    extractor("run-once")
    assert len(entries(extractor)) == 1
    extractor("run-once", "--since", "7d")
    assert len(entries(extractor)) == 2


def test_a_log_that_arrives_late_is_caught_up_under_its_own_day(extractor):
    log(extractor, logs.UNEVENTFUL)
    extractor("run-once", "--since", "2026-01-01")
    log(extractor, corrected("the flour order"), "late", start=datetime(2026, 3, 10, 23, 30, tzinfo=UTC))
    extractor("run-once", "--timezone", "Asia/Tokyo")
    assert note_of(extractor).name == "2026-03-11.md"
    assert " 08:30 bakery" in entries(extractor)[0]


def test_a_short_since_never_moves_the_cursor_past_unread_turns(extractor):
    log(extractor, logs.UNEVENTFUL)
    extractor("run-once")
    log(extractor, session="s2", ago=2 * HOUR)
    assert is_quiet(extractor("run-once", "--since", "1h"))
    extractor("run-once")
    assert len(entries(extractor)) == 1


def test_a_half_written_line_is_read_next_time(extractor):
    path = log(extractor, corrected("the flour order")[:3])
    whole = path.read_bytes()
    path.write_bytes(whole[:-30])
    assert is_quiet(extractor("run-once"))
    path.write_bytes(whole)
    assert extractor.json("run-once")["sources"][0]["damaged"] == 0
    assert len(entries(extractor)) == 1


@pytest.mark.parametrize(("ago", "written"), [(10 * 60, 0), (40 * 60, 1)])
def test_a_turn_with_no_reply_waits_for_thirty_quiet_minutes(extractor, ago, written):
    log(extractor, corrected("the flour order")[:3], ago=ago)
    extractor("run-once")
    assert len(entries(extractor)) == written


def test_an_exchange_that_grows_keeps_its_incident(extractor):
    start = time.time() - HOUR
    log(extractor, logs.CORRECTED[:4], start=start)
    (finding,) = extractor.json("run-once")["findings"]
    log(extractor, start=start)
    assert is_quiet(extractor("run-once"))
    assert [one["role"] for one in extractor.json("show", finding["id"])["evidence"]] == ["user", "assistant"]


def test_a_fork_is_the_same_mistake_and_another_session_is_a_new_one(extractor):
    path = log(extractor)
    extractor("run-once")
    path.with_name("fork.jsonl").write_text(path.read_text().replace('"s1"', '"fork"'))
    assert is_quiet(extractor("run-once"))
    log(extractor, session="s2", ago=HOUR - 600)
    extractor("run-once")
    assert len(entries(extractor)) == 2


def test_a_rerun_changes_nothing_after_the_state_is_lost(extractor):
    log(extractor)
    log(extractor, session="s2", ago=HOUR - 600)
    extractor("run-once")
    before = {path: path.read_bytes() for path in extractor.notes.rglob("*.md")}
    shutil.rmtree(extractor.state)
    assert is_quiet(extractor("run-once"))
    assert {path: path.read_bytes() for path in extractor.notes.rglob("*.md")} == before


@pytest.mark.parametrize("replacement", ["", "- I put this in my own words."])
def test_an_entry_that_the_user_deleted_or_rewrote_stays_that_way(extractor, replacement):
    log(extractor)
    extractor("run-once")
    edited = extractor.written().replace(entries(extractor)[0], replacement)
    note_of(extractor).write_text(edited)
    assert [each["status"] for each in extractor.json("run-once", "--since", "all")["findings"]] == ["dismissed"]
    assert extractor.written() == edited


def test_a_documented_mistake_is_left_alone(extractor):
    log(extractor, start=logs.START)
    extractor.notes.mkdir()
    note = "## Mistakes\n- Put the rye loaf on the wholesale price list instead of the retail list.\n"
    (extractor.notes / "2026-03-10.md").write_text(note)
    assert [each["status"] for each in extractor.json("run-once", "--since", "all")["findings"]] == ["documented"]
    assert extractor.written() == note


def test_a_dry_run_shows_the_diff_and_leaves_no_trace(extractor):
    log(extractor)
    assert "\n+- " in extractor("run-once", "--dry-run").stdout
    assert not extractor.notes.exists()
    assert not extractor.state.exists()
    extractor("run-once")
    assert len(entries(extractor)) == 1


def test_secrets_reach_no_file_and_no_output(extractor):
    secret = "ghp_" + "Zx81Kq" * 6
    log(extractor, [*corrected(f"that my token is ({secret}), always hide {secret}"), ("user", f"Use {secret}.")])
    said = extractor("run-once").stdout + extractor("run-once", "--since", "all", "--json").stdout
    assert entries(extractor)
    stored = [path.read_bytes() for top in (extractor.state, extractor.notes) for path in top.rglob("*.*")]
    assert not any(b"Zx81Kq" in data for data in [said.encode(), *stored])


def test_the_state_is_private(extractor):
    log(extractor)
    extractor("run-once")
    private = [
        extractor.state,
        *(extractor.state / name for name in ("learning.db", "heartbeat.json", "extractor.log")),
    ]
    assert [stat.S_IMODE(path.stat().st_mode) & 0o077 for path in private] == [0] * 4


def test_an_excluded_project_leaves_nothing_behind(extractor):
    extractor.configure("exclude_projects = ['Bak*']")
    log(extractor)
    assert is_quiet(extractor("run-once"))
    assert b"retail" not in (extractor.state / "learning.db").read_bytes()


def test_damaged_lines_and_other_files_do_not_break_the_silence(extractor):
    path = log(extractor, logs.UNEVENTFUL)
    path.write_bytes(path.read_bytes() + b'{"type": "user", "mess\n')
    (extractor.logs / "shopping.jsonl").write_text('{"eggs": 12}\n')
    assert is_quiet(extractor("run-once", "--dry-run"))
    assert sum(source["damaged"] for source in extractor.json("run-once")["sources"]) == 1


def test_with_no_source_it_fails_and_says_what_to_do(extractor):
    error = extractor.json("run-once", code=1)
    assert error["code"] == "no_source"
    assert "--logs" in error["fix"]


def test_a_missing_source_is_named_and_the_others_are_read(extractor, tmp_path):
    log(extractor)
    said = extractor("run-once", "--logs", extractor.logs, "--logs", tmp_path / "unmounted").stdout
    assert "unmounted" in said
    assert len(entries(extractor)) == 1


def test_a_log_that_can_never_be_read_warns_once(extractor):
    log(extractor, logs.UNEVENTFUL)
    database = log(extractor, format="hermes")
    database.write_bytes(database.read_bytes()[:100] + b"\xff" * 8000)
    assert str(database) in extractor("run-once").stdout
    assert is_quiet(extractor("run-once"))
    assert str(database) in extractor("status").stdout


@pytest.mark.parametrize(
    "flags", [["--since", "soon"], ["--timezone", "Mars/Olympus"], ["--judge", "anthropic"], ["-x"]]
)
def test_bad_usage_exits_2_with_an_envelope(extractor, flags):
    envelope = json.loads(extractor("run-once", "--json", *flags, code=2).stdout)
    assert (envelope["ok"], envelope["command"]) == (False, "run-once")
    assert envelope["error"]["fix"]


def write_one_session(extractor, *starts):
    """The same mistake at each of these UTC times, in a session that never ends."""
    turns = [
        {"time": logs.iso(datetime.fromisoformat(f"{start}Z").timestamp() + n), "role": role, "text": text}
        for start in starts
        for n, (role, text) in enumerate(corrected("to file the invoice in the blue folder"))
    ]
    logs.write_jsonl(extractor.logs / "chat.jsonl", turns)


@pytest.mark.parametrize("at_once", [True, False])
@pytest.mark.parametrize(
    ("again", "days"),
    [
        ("2026-03-10T23:55", ["2026-03-10"]),
        ("2026-03-11T00:20", ["2026-03-10"]),
        ("2026-03-11T09:00", ["2026-03-10", "2026-03-11"]),
        ("2026-03-15T00:20", ["2026-03-10", "2026-03-15"]),
    ],
)
def test_a_repeat_in_one_session_is_a_new_mistake_only_on_another_day(extractor, again, days, at_once):
    write_one_session(extractor, "2026-03-10T23:40")
    if not at_once:
        extractor("run-once", "--since", "all")
    write_one_session(extractor, "2026-03-10T23:40", again)
    extractor("run-once", *["--since", "all"] * at_once)
    assert [note.stem for note in sorted(extractor.notes.glob("2026*"))] == days
    assert len(entries(extractor)) == len(days)
    assert ("Seen on 2 days" in extractor.written()) == (len(days) == 2)


def test_since_brings_entries_to_a_new_folder_except_those_that_were_deleted(extractor, tmp_path):
    log(extractor, corrected("the flour order"))
    log(extractor, corrected("the oven cleaning"), session="s2")
    extractor("run-once", "--notes", tmp_path / "mistyped")
    (stray,) = (tmp_path / "mistyped").glob("*.md")
    stray.write_text(kept := "".join(line for line in stray.read_text().splitlines(True) if "oven" not in line))

    assert is_quiet(extractor("run-once"))
    extractor("run-once", "--since", "1d")
    assert ["flour" in entry for entry in entries(extractor)] == [True]
    assert stray.read_text() == kept
    assert is_quiet(extractor("run-once", "--since", "1d"))


@pytest.mark.parametrize(("typed", "hint"), [(["run"], "run-once"), (["--state", "x", "status"], "after the command")])
def test_a_slip_in_the_command_gets_a_hint(extractor, typed, hint):
    assert hint in extractor(*typed, code=2).stderr


@pytest.mark.parametrize(("again_at", "expected"), [("03:00", 1), ("09:00", 2)])
def test_a_complaint_that_goes_on_past_midnight_is_one_mistake(extractor, again_at, expected):
    said = [
        ("10T23:38", "user", "Print the rye labels with the retail prices."),
        ("10T23:39", "assistant", "The labels are printed."),
        ("10T23:40", "user", "That's wrong, the rye labels have the wholesale prices."),
        ("10T23:41", "assistant", "You're right, my mistake. I printed them again."),
        (f"11T{again_at}", "user", "That's still wrong, the rye labels have the wholesale prices."),
        (f"11T{again_at}", "assistant", "You're right, my mistake."),
    ]
    turns = [{"time": f"2026-03-{when}:00Z", "role": role, "text": text} for when, role, text in said]
    logs.write_jsonl(extractor.logs / "chat.jsonl", turns)
    assert len(extractor.json("run-once", "--since", "all")["findings"]) == expected

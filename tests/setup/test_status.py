import time
from datetime import datetime

from extractor.settings import load_settings
from extractor.sources.chosen import Choice, whole_sessions
from extractor.store import database, lessons, waiting
from extractor.store.ledger import StoredLedger
from extractor.store.lock import locked
from extractor.transcript.projects import Projects
from extractor.transcript.turns import Question
from tests.install.units import schedule, snapshot
from tests.servers import Response


def test_before_any_run_it_says_so_and_creates_nothing(extractor):
    before = snapshot()
    shown = extractor("status").stdout
    assert shown.startswith("CRITICAL: It has never run.")
    assert "Due now, if `extractor serve` or cron runs it. No timer is installed" in shown
    assert f"State: {extractor.state}" in shown
    assert extractor.json("status")["runs"] == []
    assert (snapshot(), extractor.state.exists(), extractor.notes.exists()) == (before, False, False)


def test_it_shows_runs_coverage_entries_and_what_is_undelivered(extractor, corrected, hook):
    extractor.configure(f"[announce]\nslack_webhook = '{hook.url}'")
    (extractor.logs / "old\x1b[2J.jsonl.zst").write_bytes(b"\x28\xb5\x2f\xfd" + b"\xff" * 40)
    hook.always = Response(500)
    extractor("run-once")
    extractor("run-once", "--logs", extractor.notes, code=1)

    result = extractor.json("status")
    assert [(run["outcome"], run["added"]) for run in result["runs"]] == [("failed", 0), ("warning", 1)]
    started, due = (datetime.fromisoformat(text) for text in (result["runs"][0]["started"], result["next_run"]))
    assert round((due - started).total_seconds()) == 4 * 3600
    assert result["counts"]["added"] == 1
    assert len(result["unreadable"]) == 1

    shown = extractor("status").stdout
    assert shown.startswith("WARNING: The last run failed")
    assert f"claude-code in {extractor.logs}: 1 log" in shown
    assert "7 turns read, 1 added" in shown
    assert "Logs that can never be read\n  Cannot read" in shown
    assert "Slack: 1 item. Could not post to Slack (HTTP 500)." in shown
    assert "quietowl" not in f"{shown}{result}"
    assert "\x1b" not in shown


def test_it_shows_spend_against_the_cap_and_what_waits(extractor, corrected):
    extractor.configure("[claude]\ndaily_cap_usd = 2.5")
    (whole,) = whole_sessions(Choice(load_settings(None, {}), Projects()), 0, [])
    questions = [Question(exchange, []) for exchange in whole.exchanges]
    with database.opened(extractor.state) as db:
        for day, usd in (("2025-01-01", 3.0), (time.strftime("%Y-%m-%d", time.gmtime(time.time() + 60)), 0.0123)):
            ledger = StoredLedger(db, day)
            ledger.correct(ledger.book("any", 0, 0, 0, 9), 1200, 34, usd)
        for question in questions:
            waiting.add(db, question)
        waiting.add_failures(db, questions[:1], waiting.GIVEN_UP, "It refused.")
        lessons.save(db, lessons.LessonRecord("c1", "", state="proposed"))

    shown = extractor("status").stdout
    assert "Today: $0.0123 of the cap of $2.50; 1 call, 1,200 tokens in and 34 out." in shown
    assert "In all: $3.01; 2 calls, 2,400 tokens in and 68 out." in shown
    assert "Waiting for the model: 2 exchanges." in shown
    assert "1 exchange. It refused." in shown
    assert "0 possible hits and 1 proposed rule" in shown


def test_the_next_run_is_the_timers_if_it_follows_these_settings(extractor, home):
    schedule(extractor, expr="17 * * * *")
    extractor("install", "--platform", "systemd", "--notes", home / "given")
    result = extractor.json("status")
    assert (result["timer"], datetime.fromisoformat(result["next_run"]).minute) == ("installed", 17)
    assert result["notes"][0]["folder"] == str(home / "given")
    assert "does not follow these settings" in extractor("status", "--state", home / "other").stdout


def test_a_run_under_way_is_shown_and_broken_files_hide_nothing_else(extractor, corrected):
    extractor("run-once")
    heartbeat = extractor.state / "heartbeat.json"
    heartbeat.write_text(heartbeat.read_text().replace('"outcome": "ok"', '"outcome": "running"', 1))
    with locked(extractor.state):
        assert "One is under way" in extractor("status").stdout

    schedule(extractor, expr="never")
    (extractor.state / "learning.db").write_text("not a database" * 20)
    shown = extractor("status").stdout
    assert all(words in shown for words in ("never ended", "five fields", "is damaged", "7 turns read"))
    assert "$0.00" not in shown  # What is not known is not shown as nothing.

    heartbeat.write_text("{")
    assert extractor.json("status")["status"] == "unknown"

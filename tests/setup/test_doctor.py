import json
import sqlite3
import time
from contextlib import closing

import pytest

from extractor.store import database
from extractor.store.ledger import StoredLedger
from tests.install.units import KEY, schedule
from tests.servers import Response

NAMES = ["config", "job", "sources", "notes", "store", "timer", "heartbeat", "judge", "channels"]


def doctor(extractor, *flags, **options):
    """What it said, by (status, name). Every run is held to the rules on fixes, secrets and the exit code."""
    reply = extractor("doctor", "--json", *flags, code=None, **options)
    checks = json.loads(reply.stdout)["result"]["checks"]
    assert all(check["fix"] for check in checks if check["status"] != "ok")
    assert reply.returncode == any(check["status"] == "problem" for check in checks)
    assert not [secret for secret in ("quietowl", KEY) if secret in reply.stdout + reply.stderr]
    said = {}
    for check in checks:
        key = check["status"], check["name"]
        said[key] = f"{said.get(key, '')}{check['message']} {check['fix']}\n"
    return said


def problems(said):
    return {name: words for (status, name), words in said.items() if status == "problem"}


def everything(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*") if "managers" not in path.parts}


def test_a_working_setup_is_all_ok_and_looking_changes_nothing(extractor, corrected, hook, tmp_path):
    shell = {"EXTRACTOR_SLACK_WEBHOOK": hook.url, "ANTHROPIC_API_KEY": KEY, "ANTHROPIC_BASE_URL": hook.url}
    before = everything(tmp_path)
    assert problems(doctor(extractor, env=shell)) == {}
    assert everything(tmp_path) == before

    extractor("install", "--platform", "systemd", "--yes", env=shell)
    extractor("run-once")
    before = everything(tmp_path)
    said = doctor(extractor, env=shell)
    assert list(said) == [("ok", name) for name in NAMES]
    assert "manual runs only" in said["ok", "judge"]
    assert (everything(tmp_path), hook.requests) == (before, [])


def test_a_broken_config_is_a_problem_with_a_fix(extractor):
    extractor.configure("jugde = 'offline'")
    shown = extractor("doctor", code=1).stdout
    assert "did you mean `judge`" in shown
    assert "Fix: Mend the file" in shown
    assert shown.endswith("1 problem, 0 warnings.\n")


def test_many_problems_are_told_at_once_and_each_once(extractor):
    extractor.configure(
        "judge = 'anthropic'\n[announce]\nslack_webhook = 'hooks/quietowl'\nping_url = 'http://[quietowl'"
    )
    extractor.config.chmod(0o644)
    schedule(extractor, expr="every day")
    extractor.notes.touch()
    extractor.state.touch()
    said = doctor(extractor)

    found = problems(said)
    assert list(found) == ["job", "sources", "notes", "store", "judge", "channels"]
    assert "five fields" in found["job"]
    assert str(extractor.logs) in found["sources"]
    assert found["channels"].count("not a web address") == 2
    assert "chmod 600" in said["warning", "config"]


def test_a_log_that_can_never_be_read_only_warns(extractor, corrected):
    (extractor.logs / "old.jsonl.zst").write_bytes(b"\x28\xb5\x2f\xfd" + b"\xff" * 40)
    assert "old.jsonl.zst" in doctor(extractor)["warning", "sources"]


def test_a_missing_source_is_worse_than_an_empty_one(extractor, corrected):
    extractor.configure("[sources]\nlaptop = 'unmounted'\nspare = '.'")
    said = doctor(extractor)
    assert "unmounted" in said["problem", "sources"]
    assert "no session logs in" in said["warning", "sources"]


def test_notes_are_checked_in_every_place_that_gets_entries(extractor, corrected, home):
    (extractor.notes / ".obsidian").mkdir(parents=True)
    (extractor.notes / ".obsidian/daily-notes.json").write_text('{"format": "[today]", "template": "Gone"}')
    (extractor.notes / "today.md").touch(0o444)
    (home / ".openclaw/workspace").mkdir(parents=True)
    (home / ".openclaw/workspace/memory").touch()
    said = doctor(extractor)
    assert "today.md is read-only" in said["problem", "notes"]
    assert "memory is not a folder" in said["problem", "notes"]
    assert "Gone.md" in said["warning", "notes"]


@pytest.mark.parametrize("start", [0, 8192])
def test_a_damaged_store_is_a_problem_and_is_left_as_it_is(extractor, corrected, start):
    with database.opened(extractor.state):
        path = extractor.state / "learning.db"
    path.write_bytes(damaged := path.read_bytes()[:start] + b"\xff" * 4096 + path.read_bytes()[start + 4096 :])
    assert "damaged" in problems(doctor(extractor))["store"]
    assert path.read_bytes() == damaged


def test_an_older_store_is_not_migrated(extractor, corrected):
    extractor.state.mkdir()
    with closing(sqlite3.connect(extractor.state / "learning.db")) as db:
        db.execute("CREATE TABLE older (x)")
        assert problems(doctor(extractor)) == {}
        assert db.execute("PRAGMA user_version").fetchone() == (0,)


def test_a_timer_that_is_off_is_a_problem(extractor, managers):
    extractor("install", "--platform", "systemd")
    managers.fail("is-active")
    assert "extractor install" in problems(doctor(extractor))["timer"]


def test_failing_runs_are_a_problem(extractor):
    extractor("run-once", code=1)
    extractor("run-once", code=1)
    assert "2 runs in a row failed" in problems(doctor(extractor))["heartbeat"]


def test_what_only_the_timer_was_given_is_checked_too(extractor, corrected, managers, hook, home):
    extractor.config.unlink()
    shell = {"EXTRACTOR_DISCORD_WEBHOOK": hook.url, "ANTHROPIC_API_KEY": KEY, "ANTHROPIC_BASE_URL": hook.url}
    extractor("install", "--platform", "systemd", "--logs", extractor.logs, "--notes", home, "--with-key", env=shell)
    managers.linger("no")
    said = doctor(extractor, "--send-test")
    assert problems(said) == {}
    assert str(home) in said["ok", "notes"]
    assert "the timer's runs only" in said["ok", "judge"]
    assert "enable-linger" in said["warning", "timer"]
    assert [request.path for request in hook.requests] == ["/quietowl?wait=true"]


def test_the_key_the_model_and_the_cap_are_checked_without_a_call(extractor, corrected):
    extractor.configure("model = 'gpt'\n[claude]\ndaily_cap_usd = 0.5")
    with database.opened(extractor.state) as db:
        StoredLedger(db, time.strftime("%Y-%m-%d", time.gmtime(time.time() + 60))).book("any", 0, 0, 0.5, 1)
    said = doctor(extractor, env={"ANTHROPIC_API_KEY": f'"{KEY}"'})
    assert "a quote" in said["problem", "judge"]
    assert "'gpt' is not a Claude model" in said["problem", "judge"]
    assert "cap of $0.50" in said["warning", "judge"]


def test_a_key_that_the_last_run_found_rejected_is_a_problem(extractor, corrected, hook):
    hook.always = Response(401)
    extractor("run-once", env={"ANTHROPIC_API_KEY": KEY, "ANTHROPIC_BASE_URL": hook.url})
    assert "Check ANTHROPIC_API_KEY" in problems(doctor(extractor))["heartbeat"]


def test_a_test_message_goes_to_each_channel_and_passes_for_no_run(extractor, corrected, hook):
    assert "no webhook" in problems(doctor(extractor, "--send-test"))["channels"]
    extractor.configure(f"[announce]\nslack_webhook = '{hook.url}'\nping_url = '{hook.url}/?create=1'")
    assert problems(doctor(extractor, "--send-test")) == {}
    message, ping = hook.requests[0].body, hook.requests[1].path
    assert "this is a test" in message["text"]
    assert ping == "/quietowl/log?create=1"
    assert not extractor.state.exists()

    hook.always = Response(503)
    assert problems(doctor(extractor, "--send-test"))["channels"].count("HTTP 503") == 2


def test_a_dead_webhook_is_revived_only_by_a_test_that_gets_through(extractor, corrected, hook):
    extractor.configure(f"[announce]\nslack_webhook = '{hook.url}'")
    hook.always = Response(404)
    extractor("run-once")
    extractor("health", "--alert", code=1)
    assert "dead" in problems(doctor(extractor, "--send-test"))["channels"]
    hook.always = None
    assert "--send-test" in problems(doctor(extractor))["channels"]

    hook.requests.clear()
    assert "in use again" in doctor(extractor, "--send-test")["ok", "channels"]
    extractor("health", "--alert", code=1)
    extractor("run-once")
    _, alert, announcement = (request.body["text"] for request in hook.requests)
    assert "needs attention" in alert
    assert "retail" in announcement

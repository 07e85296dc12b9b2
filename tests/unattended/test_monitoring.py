import json
import os
import signal
import time
from datetime import UTC, datetime, timedelta

import pytest

from extractor.store.lock import locked
from tests import logs
from tests.servers import HANG, Claude, Response, api_error
from tests.talks import DOUBTED, HOUR, corrected, entries, log, wait_for


def age_heartbeat(extractor, hours, asleep=0):
    """As if the last success was that long ago, with some of those hours spent asleep."""
    path = extractor.state / "heartbeat.json"
    beat = json.loads(path.read_text())
    beat["last_success"] = beat["started"] = (datetime.now(UTC) - timedelta(hours=hours)).isoformat()
    beat["clocks_at_success"]["asleep"] -= asleep * HOUR
    path.write_text(json.dumps(beat))


def test_never_having_run_is_critical(extractor):
    assert extractor("health", code=2).stdout.startswith("CRITICAL: It has never run")
    assert not extractor.state.exists()


@pytest.mark.parametrize("flags", [["--max-age", "soon"], ["--nonsense"]])
def test_bad_usage_is_unknown(extractor, flags):
    assert "Error:" in extractor("health", *flags, code=3).stderr


@pytest.mark.parametrize(
    ("hours", "asleep", "flags", "code"),
    [(7, 0, [], 0), (9, 0, [], 2), (60, 58, [], 0), (2, 0, ["--max-age", "1h"], 2)],
)
def test_a_stale_success_is_critical_unless_the_machine_slept(extractor, hours, asleep, flags, code):
    log(extractor)
    extractor("run-once")
    age_heartbeat(extractor, hours, asleep)
    assert len(extractor("health", *flags, code=code).stdout.splitlines()) == 1


def test_a_damaged_heartbeat_is_unknown_until_the_next_run(extractor):
    log(extractor)
    extractor("run-once")
    (extractor.state / "heartbeat.json").write_text("{")
    extractor("health", code=3)
    extractor("run-once")
    extractor("health")


def test_logs_that_grow_with_no_turn_recognised_are_a_warning(extractor):
    path = log(extractor, logs.UNEVENTFUL)
    extractor("run-once")
    for _ in range(2):
        with path.open("a") as file:
            file.write('{"type": "utterance", "speaker": "person", "words": "That is wrong."}\n' * 5)
        extractor("run-once")
    assert "format" in extractor("health", code=1).stdout


def test_pings_pair_up_and_hold_only_counts(extractor, pings, events):
    extractor("run-once", code=1)
    log(extractor)
    extractor("run-once")
    failed, good = (event["run_id"] for event in events("run_ended"))
    assert [request.path for request in pings.requests] == [
        f"/check/start?rid={failed}",
        f"/check/fail?rid={failed}",
        f"/check/start?rid={good}",
        f"/check?rid={good}",
    ]
    assert pings.requests[-1].body["added"] == 1
    assert all(isinstance(value, int) for request in pings.requests for value in request.body.values())


@pytest.mark.parametrize(("answer", "cause"), [(Response(200, "OK (not found)"), "not found"), (Response(502), "502")])
def test_a_ping_that_does_not_arrive_breaks_the_silence(extractor, pings, answer, cause):
    log(extractor, logs.UNEVENTFUL)
    pings.always = answer
    assert cause in extractor("run-once").stdout
    assert cause in extractor("health", code=1).stdout
    assert "The ping URL does not work" in extractor("doctor", code=1).stdout
    pings.always = None
    assert extractor("run-once").stdout == "NO_REPLY\n"
    extractor("health")


def test_a_heartbeat_that_cannot_be_written_is_reported_and_the_work_is_done(extractor, pings):
    log(extractor, logs.UNEVENTFUL)
    extractor("run-once")
    (obstacle := extractor.state / ".heartbeat.json.tmp").mkdir()
    log(extractor, corrected("the flour order"), "s2")
    assert "Cannot write" in extractor("run-once").stdout
    assert len(entries(extractor)) == 1
    assert "/fail" in pings.requests[-1].path
    assert "cannot be written" in extractor("health", code=2).stdout
    obstacle.rmdir()
    assert extractor("run-once").stdout == "NO_REPLY\n"
    extractor("health")


def test_a_model_that_finds_nothing_keeps_the_silence(extractor):
    with Claude() as model:
        log(extractor, DOUBTED)
        quiet = extractor("run-once", env=model.env)
        assert (quiet.stdout, quiet.stderr, bool(model.requests)) == ("NO_REPLY\n", "", True)


def test_a_model_that_fails_shows_in_health(extractor):
    with Claude() as model:
        model.always = api_error(401)
        log(extractor)
        extractor("run-once", env=model.env)
    assert "key" in extractor("health", code=1).stdout.lower()


def test_a_heartbeat_from_the_future_is_not_trusted(extractor):
    log(extractor, logs.UNEVENTFUL)
    extractor("run-once")
    age_heartbeat(extractor, -700)
    beat = json.loads((path := extractor.state / "heartbeat.json").read_text())
    path.write_text(json.dumps(beat | {"floors": dict.fromkeys(beat["floors"], time.time() + 696 * HOUR)}))
    assert "clock" in extractor("health", code=1).stdout
    (extractor.state / "learning.db").unlink()
    log(extractor, corrected("the flour order"), "s2")
    extractor("run-once")
    assert len(entries(extractor)) == 1
    extractor("health")


def test_serve_waits_for_a_lock_that_is_held_for_a_moment(extractor):
    log(extractor, logs.UNEVENTFUL)
    with locked(extractor.state):
        daemon = extractor.start("serve")
        daemon.stdout.readline()
        time.sleep(1)  # A daemon that did not wait would be turned away meanwhile.
    try:
        assert daemon.stdout.readline().endswith("] NO_REPLY\n")
    finally:
        daemon.terminate()
    assert daemon.communicate(timeout=60) == ("Stopped.\n", "")


def test_serve_comes_through_an_outage_then_a_kill(extractor, slack, discord, pings, stuck_worker):
    (job := extractor.logs.parent / "job.jsonc").write_text('{"schedule": {"kind": "every", "everyMs": 1500}}')

    def health():
        return extractor("health", "--max-age", "1h", code=None).stdout

    def was_announced(subject):
        return all(any(subject in text for text in channel.messages) for channel in (slack, discord))

    log(extractor, corrected("the flour order"), "s1")
    discord.always = Response(503)
    daemon = extractor.start("serve", "--job", job)
    try:
        wait_for(lambda: "WARNING: An announcement is undelivered" in health())
        discord.always = None
        wait_for(lambda: was_announced("flour order") and health().startswith("OK"))

        slack.rejection = lambda request: HANG if "the till" in request.body["text"] else None
        log(extractor, corrected("the till"), "s2")
        worker = stuck_worker()
        del slack.rejection
        os.kill(worker, signal.SIGKILL)
        wait_for(lambda: any("The last run failed: The worker was killed" in text for text in discord.messages))
        wait_for(lambda: was_announced("the till") and "recovered" in discord.messages[-1])
    finally:
        daemon.terminate()
    assert daemon.communicate(timeout=60)[0].endswith("Stopped.\n")
    assert daemon.returncode == 0
    assert len(entries(extractor)) == 2
    assert [sum(subject in text for text in discord.messages) for subject in ("flour", "the till")] == [1, 1]
    assert sum("/fail" in request.path for request in pings.requests) == 1
    assert health().startswith("OK")


@pytest.mark.parametrize(("hours", "runs"), [(1, 0), (30, 1), (-700, 1)])
def test_serve_starts_with_one_run_only_if_one_is_overdue(extractor, events, hours, runs):
    log(extractor)
    extractor("run-once")
    age_heartbeat(extractor, hours)
    daemon = extractor.start("serve")
    due = datetime.fromisoformat(daemon.stdout.readline().split("Next run: ")[1][:16]).replace(tzinfo=UTC)
    assert (due < datetime.now(UTC)) == bool(runs)
    wait_for(lambda: len(events("run_ended")) == 1 + runs)
    daemon.terminate()
    assert daemon.wait(60) == 0
    assert len(events("run_started")) == 1 + runs

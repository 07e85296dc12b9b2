"""An alert arrives."""

import json
import time

import pytest

from extractor.announce.records import FILE
from extractor.schedule.alerts import alert
from extractor.schedule.health import Health, Level
from extractor.settings import load_settings
from extractor.store import database
from extractor.transcript.turns import digest
from tests import logs
from tests.servers import Chat, Response
from tests.talks import DAY, log


def check(level, *reasons):
    return alert(load_settings(None, {}), Health(level, list(reasons)))


def test_the_channels_hear_once_of_a_break_and_once_of_the_recovery(extractor, slack):
    extractor("run-once", code=1)
    extractor("health", code=1)
    extractor("run-once", code=1)
    slack.script = [Response(503)]
    for _ in range(3):
        extractor("health", "--alert", code=2)
    log(extractor, logs.UNEVENTFUL)
    extractor("run-once")
    for _ in range(2):
        extractor("health", "--alert")
    assert ["needs attention" in slack.messages[0], "recovered" in slack.messages[1]] == [True, True]
    assert len(slack.messages) == 2


def test_a_standing_warning_is_told_once_and_hides_nothing_later(extractor, discord):
    standing = [f"Cannot read /logs/{'deep/' * 60}s{number}.jsonl." for number in range(6)]
    check(Level.WARNING, *standing[:5], "3 exchanges have waited for 9 h.")
    check(Level.WARNING, *standing[:5], "1,250 exchanges have waited for 2 d.")
    check(Level.WARNING, *standing)
    check(Level.CRITICAL, *standing, "The worker was killed.")
    check(Level.WARNING, *standing)
    check(Level.CRITICAL, *standing, "The worker was killed.")
    _, later, critical, eased, again = discord.messages
    assert "s5.jsonl" in later
    assert "killed" in critical
    assert "partly recovered" in eased
    assert again == critical


def test_one_refusal_mutes_nothing_and_the_check_says_whether_it_delivered(extractor, slack):
    slack.script = [Response(403, "action_prohibited")] * 2
    assert "Could not post to Slack (HTTP 403)" in extractor("health", "--alert", code=2).stdout
    assert extractor.json("health", "--alert", code=2)["delivered"] is False
    assert extractor("health", "--alert", code=2).stdout.endswith("Alert sent to Slack.\n")
    assert extractor.json("health", "--alert", code=2)["delivered"] is None
    assert "No webhook" in extractor("health", "--alert", code=2, env={"EXTRACTOR_SLACK_WEBHOOK": ""}).stdout


@pytest.mark.parametrize("retry_in", [-1, 30 * DAY], ids=["its time has come", "the clock was ahead"])
def test_a_dead_webhook_is_left_alone_for_a_while_only(extractor, slack, retry_in):
    slack.script = [Response(404, "no_service")]
    for _ in range(2):
        assert "dead" in check(Level.WARNING, "Trouble.")["Slack"]
    told = json.loads((extractor.state / FILE).read_text())
    told["Slack"]["retry_at"] = time.time() + retry_in
    (extractor.state / FILE).write_text(json.dumps(told))
    assert check(Level.WARNING, "Trouble.") == {"Slack": "sent"}


def test_an_alert_needs_no_state_folder(extractor, slack):
    extractor.state.touch()
    assert "Alert sent" in extractor("health", "--alert", code=3).stdout


@pytest.mark.parametrize(
    "broken",
    [
        "jugde = 'offline'\n[announce]\n# slack_webhook = 'old'\nslack_webhook = 'URL'",
        '[announce]\r\nslack_webook = "URL" # misspelt\r\n',
        "[announce\nslack_webhook = URL",
        "job = 'gone.jsonc'\nannounce = {slack_webhook = 'URL'}",
    ],
)
def test_a_broken_config_lets_out_the_alert_about_it_and_then_the_recovery(extractor, broken):
    log(extractor, logs.UNEVENTFUL)
    extractor("run-once")
    with Chat("text", 4000) as slack:
        extractor.configure(broken.replace("URL", slack.url))
        assert "Alert sent to Slack" in extractor("health", "--alert", code=3).stderr
        extractor.configure(f"[announce]\nslack_webhook = '{slack.url}'")
        extractor("health", "--alert")
    trouble, recovery = slack.messages
    assert str(extractor.config.parent) in trouble
    assert "has recovered" in recovery


def test_a_lost_private_file_is_told_to_the_configs_webhook(extractor):
    with Chat("text", 4000) as slack:
        extractor.configure(f"[announce]\nslack_webhook = '{slack.url}'")
        extractor("health", "--alert", "--environment", "gone.json", code=3)
    assert "gone.json is missing" in slack.messages[0]


def test_a_webhook_that_an_earlier_release_found_dead_is_still_left_alone(extractor, slack):
    mark = {"address": digest(slack.url), "dead": "It is dead.", "retry_at": time.time() + DAY / 4}
    with database.opened(extractor.state) as db:
        db.execute("INSERT INTO channels VALUES ('Slack', ?)", (json.dumps(mark),))
    log(extractor)
    assert "Slack webhook is dead" in extractor("run-once").stdout
    assert "left alone" in check(Level.WARNING, "Trouble.")["Slack"]
    assert slack.requests == []

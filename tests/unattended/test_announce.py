import re
import sqlite3
from contextlib import closing

import pytest

from tests.servers import HANG, Response
from tests.talks import DAY, PNPM, corrected, entries, log, note_of


def test_each_channel_gets_one_message_and_a_quiet_run_posts_nothing(extractor, slack, discord):
    log(extractor)
    extractor("run-once", "--dry-run")
    extractor("run-once")
    extractor("run-once")
    for channel in (slack, discord):
        (text,) = channel.messages
        assert "retail list" in text
        assert note_of(extractor).name in text
    assert discord.requests[0].path.endswith("?thread_id=7&wait=true")


def test_a_transcript_can_ping_nobody_and_unfurl_nothing(extractor, slack, discord):
    log(extractor, corrected("to tell <!channel> and @everyone about [this](http://a.example)"))
    extractor("run-once")
    sent = slack.requests[0].body
    assert "&lt;!channel&gt;" in sent["text"]
    assert (sent["unfurl_links"], sent["unfurl_media"]) == (False, False)
    sent = discord.requests[0].body
    assert (sent["allowed_mentions"], sent["flags"]) == ({"parse": []}, 4)
    assert not re.search(r"(?<!\\)[@\[]", sent["content"])


def test_a_backfill_is_one_summary_within_the_size_limits(extractor, slack, discord):
    for number in range(50):
        log(extractor, corrected(f"parcel{number} {'🥐_' * 90}"), f"s{number}", ago=(number + 1) * DAY)
    extractor("run-once", "--since", "all")
    assert [len(channel.requests) for channel in (slack, discord)] == [1, 1]
    assert "50 new entries" in slack.messages[0]
    assert "50 new entries" in discord.messages[0]


@pytest.mark.parametrize("outage", [Response(503), HANG])
def test_what_one_channel_missed_is_sent_by_the_next_run(extractor, slack, discord, outage):
    log(extractor)
    slack.script = [outage]
    assert "Could not post to Slack" in extractor("run-once").stdout
    assert "undelivered" in extractor("health", code=1).stdout
    assert extractor("run-once").stdout == "NO_REPLY\n"
    assert (len(slack.messages), len(discord.messages)) == (1, 1)
    extractor("health")


def test_a_short_rate_limit_is_waited_out_and_a_long_one_is_respected_by_later_runs(extractor, slack, discord):
    log(extractor)
    slack.script = [Response(429, "rate_limited", {"Retry-After": "1"})]
    discord.script = [Response(429, {"retry_after": 1320.5})]
    extractor("run-once")
    extractor("run-once")
    assert (len(slack.messages), len(discord.requests)) == (1, 1)


def test_a_dead_webhook_is_named_once_and_left_alone_until_it_is_replaced(extractor, slack):
    log(extractor)
    slack.script = [Response(404, "no_service")]
    said = extractor("run-once").stdout
    assert "Slack webhook is dead" in said
    log(extractor, corrected("the flour order"), "s2")
    said += extractor("run-once", "--json").stdout + extractor("health", code=1).stdout + extractor("status").stdout
    assert len(slack.requests) == 1
    stored = b"".join(path.read_bytes() for path in extractor.state.iterdir())
    assert b"sEcReTpAtH" not in said.encode() + stored
    extractor("run-once", env={"EXTRACTOR_SLACK_WEBHOOK": f"{slack.url}-new"})
    assert "2 new entries" in slack.messages[0]


def test_a_private_project_is_written_but_not_announced(extractor, slack):
    extractor.configure("[announce]\nexclude_projects = ['bakery']")
    log(extractor)
    assert "retail" not in extractor("run-once").stdout
    assert (len(entries(extractor)), slack.requests) == (1, [])


def test_delivery_none_posts_nothing(extractor, slack, tmp_path):
    job = tmp_path / "job.jsonc"
    job.write_text('{"schedule": {"kind": "every", "everyMs": 60000}, "delivery": {"mode": "none"}}')
    log(extractor)
    extractor("run-once", "--job", job)
    assert (len(entries(extractor)), slack.requests) == (1, [])


def age_runs(extractor, days):
    with closing(sqlite3.connect(extractor.state / "learning.db")) as db, db:
        db.execute("UPDATE runs SET time = time - ?", (days * DAY,))


def test_the_first_digest_waits_for_a_full_week(extractor, slack):
    extractor.configure("[announce]\nweekly_digest = true")
    log(extractor)
    extractor("run-once")
    age_runs(extractor, 6)
    extractor("run-once")
    assert not any("weekly digest" in message for message in slack.messages)


def test_a_digest_goes_out_once_without_breaking_the_silence(extractor, slack):
    extractor.configure("[announce]\nweekly_digest = true")
    log(extractor)
    extractor("run-once")
    age_runs(extractor, 7)
    assert extractor("run-once").stdout == extractor("run-once").stdout == "NO_REPLY\n"
    assert len(slack.messages) == 2
    assert "Last 7 days: 1 mistake" in slack.messages[1]


def test_without_entries_a_mistake_is_written_but_not_posted(extractor, slack):
    extractor.configure("[announce]\nentries = false")
    log(extractor)
    assert extractor("run-once", "--since", "1d").stdout == "Lesson extractor: 1 new entry.\n"
    assert (len(entries(extractor)), slack.requests) == (1, [])


def test_without_entries_a_proposal_is_still_posted_with_the_way_to_settle_it(extractor, slack):
    extractor.configure("[announce]\nentries = false")
    log(extractor, PNPM, "s1", ago=2 * DAY)
    log(extractor, PNPM, "s2")
    extractor("run-once", "--since", "all")
    (message,) = slack.messages
    assert message.startswith("Lesson extractor: 1 proposed rule.\n")
    assert "date picker" not in message
    assert message.index("review lessons") < message.index("extractor review")

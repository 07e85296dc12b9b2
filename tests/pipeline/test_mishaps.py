"""A run comes through a wrong clock, notes that are away or replaced, a damaged store, and a config that changed."""

import json
import os
import shutil
import sqlite3
import time
from contextlib import closing
from datetime import datetime
from pathlib import Path

import pytest

from tests import logs
from tests.pipeline.test_run_once import is_quiet
from tests.servers import Chat, Claude, Response, api_error
from tests.talks import DAY, HOUR, PNPM, corrected, entries, log


@pytest.fixture
def ahead(tmp_path):
    """The environment of a run whose clock is ahead by so many seconds."""

    def environment(seconds):
        (folder := tmp_path / f"clock-{seconds}").mkdir(exist_ok=True)
        (folder / "sitecustomize.py").write_text(f"import time\ntime.time = lambda now=time.time: now() + {seconds}\n")
        return {"PYTHONPATH": os.pathsep.join(filter(None, [str(folder), os.environ.get("PYTHONPATH")]))}

    return environment


@pytest.fixture
def slack():
    with Chat("text", 4000) as server:
        server.env = {"EXTRACTOR_SLACK_WEBHOOK": server.url}
        yield server


@pytest.fixture
def claude():
    with Claude() as server:
        yield server


@pytest.mark.parametrize("is_first", [True, False])
@pytest.mark.parametrize("by", [6 * HOUR, 400 * DAY])
def test_one_run_with_the_clock_ahead_leaves_nothing_in_the_future(extractor, ahead, by, is_first):
    log(extractor, logs.UNEVENTFUL)
    if not is_first:
        extractor("run-once")
    extractor("run-once", env=ahead(by))
    assert "clock" in extractor("health", code=1).stdout

    log(extractor, corrected("the flour order"), "s2", ago=2 * HOUR)
    extractor("run-once")
    assert len(entries(extractor)) == 1
    extractor("health")
    beat = json.loads((extractor.state / "heartbeat.json").read_text())
    assert datetime.fromisoformat(beat["last_success"]).timestamp() <= time.time()


def test_a_first_run_with_the_clock_ahead_skips_nothing_that_a_right_one_would_read(extractor, ahead):
    log(extractor, corrected("the flour order"))
    log(extractor, corrected("the oven timer"), "old", ago=3 * DAY)
    extractor("run-once", env=ahead(30 * DAY))
    extractor("run-once")
    assert ["flour" in entry for entry in entries(extractor)] == [True]


def test_a_run_before_the_clock_is_set_starts_no_backfill(extractor, ahead):
    log(extractor, ago=20 * DAY)
    for env in ({}, ahead(-3000 * DAY), {}):
        assert is_quiet(extractor("run-once", env=env))


def test_money_spent_with_the_clock_ahead_is_not_todays(extractor, ahead, claude):
    log(extractor, logs.UNEVENTFUL)
    extractor("run-once", "--since", "all", env=claude.env | ahead(30 * DAY))
    with closing(sqlite3.connect(extractor.state / "learning.db")) as db, db:
        assert db.execute("UPDATE spend SET usd = 50").rowcount
    log(extractor, [("user", "List the cakes."), ("assistant", "Plum and poppy.")], "s2")
    assert is_quiet(extractor("run-once", env=claude.env))
    assert "cakes" in claude.prompts()[-1]


def test_an_announcement_put_off_with_the_clock_ahead_is_not_held_until_then(extractor, ahead, slack):
    log(extractor)
    slack.script = [Response(429, {"retry_after": 600})]
    extractor("run-once", "--since", "all", env=slack.env | ahead(30 * DAY))
    extractor("run-once", env=slack.env)
    assert len(slack.messages) == 1


@pytest.mark.parametrize("left", ["nothing", "its parent", "a mount point"])
def test_entries_wait_for_a_notes_folder_that_is_away(extractor, tmp_path, left):
    disk = tmp_path / "disk"
    (notes := disk / "notes").mkdir(parents=True)
    extractor.notes = notes
    extractor.configure()
    log(extractor, corrected("the flour order"))
    extractor("run-once")
    disk.rename(tmp_path / "away")
    if left != "nothing":
        (disk if left == "its parent" else notes).mkdir(parents=True)
    before = (disk.exists(), list(disk.rglob("*")))

    log(extractor, corrected("the oven timer"), "s2")
    for _ in range(2):
        assert str(notes) in extractor("run-once").stdout
    extractor("health", code=1)
    assert (disk.exists(), list(disk.rglob("*"))) == before

    shutil.rmtree(disk, ignore_errors=True)
    (tmp_path / "away").rename(disk)
    extractor("run-once")
    assert len(entries(extractor)) == 2
    extractor("health")


@pytest.fixture
def templated(extractor):
    """The day's note, just made by a run, in a vault whose plugin puts its own template over new notes."""
    plugin = {"trigger_on_file_creation": True, "folder_templates": [{"folder": "/", "template": "Day.md"}]}
    settings = {"community-plugins.json": ["templater-obsidian"], "plugins/templater-obsidian/data.json": plugin}
    for name, value in settings.items():
        (path := extractor.notes / ".obsidian" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(value))
    log(extractor)
    (finding,) = extractor.json("run-once")["findings"]
    return Path(finding["note"])


def test_an_entry_is_written_once_more_after_a_plugin_has_replaced_the_note(extractor, templated):
    before = entries(extractor)
    templated.write_text("## Plan\n- Bake.\n")
    extractor("run-once")
    assert entries(extractor) == before
    assert templated.read_text().startswith("## Plan\n- Bake.\n")
    templated.write_text("## Plan\n")
    extractor("run-once", "--since", "1d")
    assert templated.read_text() == "## Plan\n"


def test_an_entry_deleted_from_a_note_that_a_plugin_left_alone_stays_away(extractor, templated):
    templated.write_text(templated.read_text().replace(entries(extractor)[0], ""))
    extractor("run-once", "--since", "1d")
    assert entries(extractor) == []


RECORDS = ["sources", "cursors", "findings", "reminders", "lessons", "rules", "waiting", "news", "channels", "projects"]


@pytest.mark.parametrize(
    "damage",
    [
        [f"UPDATE {table} SET record = '[1]'" for table in RECORDS],
        [f"UPDATE {table} SET record = '{{\"id' " for table in RECORDS],
        [f"UPDATE {table} SET record = CAST(x'7b22ff223a' AS TEXT)" for table in RECORDS],
        [f"UPDATE {table} SET record = 7" for table in RECORDS[2:]],
        ["""UPDATE findings SET followed = 0, record = replace(record, '"role":"user"', '"role":"usex"')"""],
        ["""UPDATE cursors SET record = replace(record, '"role":"user"', '"role":"usex"')"""],
        ["UPDATE logs SET floor = 'soon'"],
        ["UPDATE findings SET record = json_set(record, '$.incident.evidence', json('[]'))"],
    ],
    ids=["lists", "cut off", "not UTF-8", "numbers", "a finding", "a cursor", "a column", "no evidence"],
)
def test_records_of_the_wrong_shape_are_dropped_and_nothing_is_lost_or_repeated(extractor, claude, slack, damage):
    start, env = time.time() - HOUR, claude.env | slack.env
    claude.always, slack.always = api_error(401), Response(500)
    log(extractor, PNPM, start=start)
    extractor("run-once", env=env)
    with closing(sqlite3.connect(extractor.state / "learning.db")) as db, db:
        assert sum(db.execute(statement).rowcount for statement in damage)

    slack.always = None
    log(extractor, [*PNPM, *logs.UNEVENTFUL], start=start)
    log(extractor, corrected("the flour order"), "s2")
    assert "set aside" in extractor("run-once", env=env).stdout
    assert is_quiet(extractor("run-once", "--judge", "offline", env=env))
    assert len(entries(extractor)) == 2


@pytest.mark.parametrize(
    ("config", "sent"), [("exclude_projects = ['bakery']", False), ("secrets = ['Quillfeather']", True)]
)
def test_a_new_entry_in_the_config_covers_what_waits(extractor, claude, slack, config, sent):
    claude.always, slack.always = api_error(401), Response(500)
    for number in (1, 2):
        talk = corrected("the flour order. Always use Quillfeather, not Mill, for flour")
        log(extractor, talk, f"s{number}", ago=number * HOUR)
    extractor("run-once", env=claude.env | slack.env)
    assert "Quillfeather" in claude.prompts()[0]
    assert "Quillfeather" in slack.requests[0].body["text"]

    claude.always = slack.always = None
    claude.requests.clear()
    extractor.configure(config)
    log(extractor, corrected("the oven timer"), "s3", project="garage")
    extractor("run-once", "--dry-run", env=claude.env)
    extractor("run-once", env=slack.env)
    for text in ("".join(claude.prompts()), "".join(slack.messages)):
        assert ("oven timer" in text, "flour" in text, "quillfeather" in text.lower()) == (True, sent, False)


def test_a_webhook_that_refused_once_gets_the_announcement_from_the_next_run(extractor, slack):
    log(extractor)
    slack.script = [Response(403, "Forbidden")]
    assert "HTTP 403" in extractor("run-once", env=slack.env).stdout
    extractor("health", code=1)
    assert is_quiet(extractor("run-once", env=slack.env))
    assert ["retail list" in message for message in slack.messages] == [True]
    extractor("health")

"""What a release stored opens whole in every later one.

Each `format-N` folder is what that format's first release left after invented sessions, with `learning.db` as an SQL
dump and `@ROOT@` for the folder itself. Never edit one: a new format gets a new folder.
"""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from extractor.store.migrations import MIGRATIONS
from tests.servers import Chat, Claude
from tests.stored.samples import unpack
from tests.talks import entries

FORMATS = sorted(Path(__file__).parent.glob("format-*"))
KEPT, DISMISSED, DELETED, POSSIBLE, RULE = "5faf1927", "3c7da07b", "28fc7a95", "bca84c89", "4f5c38c7"


@pytest.fixture(params=FORMATS, ids=lambda folder: folder.name)
def old(request, extractor, tmp_path):
    """The command, on top of what an earlier release left."""
    unpack(request.param, tmp_path)
    return extractor


def test_every_earlier_format_has_its_folder():
    assert {folder.name for folder in FORMATS} >= {f"format-{n}" for n in range(1, len(MIGRATIONS))}


def test_reading_it_all_again_repeats_no_entry_and_brings_back_none(old):
    before = old.written()
    statuses = {finding["id"]: finding["status"] for finding in old.json("run-once", "--since", "all")["findings"]}
    assert old.written() == before
    assert (statuses[KEPT], statuses[DISMISSED]) == ("documented", "dismissed")
    assert DELETED not in before


def test_markers_are_known_without_the_store(old):
    shutil.rmtree(old.state)
    old("run-once", "--since", "all")
    assert [sum(id in entry for entry in entries(old)) for id in (KEPT, DELETED)] == [1, 1]
    assert len(entries(old)) == 5


def test_evidence_possible_hits_and_learnings_outlast_the_logs(old):
    shutil.rmtree(old.logs)
    assert "Always use pnpm" in old("show", KEPT).stdout
    assert POSSIBLE in old("review", "--list").stdout
    assert "Give the oven seconds." in old("learn", "list", "oven").stdout
    assert "pnpm" in old("report").stdout


def test_undo_deletes_the_rules_file_only_if_the_release_noted_that_it_made_it(old, tmp_path, request):
    old("rules", "undo", RULE)
    if request.node.callspec.id == "format-1":
        assert (tmp_path / "rules.md").read_text() == ""
    else:
        assert not (tmp_path / "rules.md").exists()


def test_an_entry_can_be_dismissed(old):
    old("dismiss", KEPT)
    assert KEPT not in old.written()


def test_the_outbox_and_what_waited_for_claude_are_taken_up(old):
    (old.logs / "hours.jsonl").unlink()
    with Chat("text", 4000) as slack, Claude() as claude:
        old("run-once", env=claude.env | {"EXTRACTOR_SLACK_WEBHOOK": slack.url})
    assert "flour order" in slack.messages[0]
    assert "opening hours" in "".join(claude.prompts())


def test_the_heartbeat_is_read(old):
    assert "rejected the API key" in old("health", "--max-age", "36500d", code=1).stdout


def test_a_store_from_a_newer_release_is_refused_and_left_alone(old):
    store = old.state / "learning.db"
    with closing(sqlite3.connect(store)) as db:
        db.executescript(f"PRAGMA journal_mode = WAL; PRAGMA user_version = {len(MIGRATIONS) + 1}")
    before = store.read_bytes()
    assert "newer lesson-extractor" in old.json("run-once", code=1)["message"]
    assert store.read_bytes() == before

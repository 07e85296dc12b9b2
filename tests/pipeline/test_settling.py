"""`show`, `explain`, `dismiss` and `review`."""

import os
import pty
import select

import pytest

from tests import logs
from tests.servers import Chat, Response
from tests.talks import DOUBTED, HOUR, WIPED, corrected, entries, log, note_of


@pytest.fixture
def added(extractor):
    log(extractor)
    return extractor.json("run-once")["findings"][0]


@pytest.fixture
def possible(extractor):
    for number in (1, 2):
        log(extractor, DOUBTED, f"d{number}", ago=HOUR - 100 * number)
    result = extractor.json("run-once")
    assert (len(result["possible"]), result["findings"]) == (2, [])
    return [each["id"] for each in result["possible"]]


def test_show_outlasts_the_log(extractor, added):
    os.remove(added["evidence"][0]["path"])  # noqa: PTH107
    extractor("run-once")
    assert "I asked for the retail list" in extractor("show", f"lesson:{added['id'][:5]}").stdout


@pytest.mark.parametrize("id", ["ffffffff", "", "%", "' OR 1=1 --"])
def test_an_unknown_id_is_an_error(extractor, added, id):
    assert extractor.json("dismiss", id, code=1)["code"] == "not_found"
    assert len(entries(extractor)) == 1


def test_dismiss_removes_only_our_line_and_it_stays_away(extractor, added):
    expected = extractor.written().replace(entries(extractor)[0] + "\n", "")
    extractor("dismiss", added["id"])
    assert extractor.json("run-once", "--since", "all")["findings"][0]["status"] == "dismissed"
    assert extractor.written() == expected


def test_dismiss_keeps_a_line_that_the_user_edited(extractor, added):
    note_of(extractor).write_text(edited := extractor.written().replace("bakery:", "bakery, again:"))
    assert "stays" in extractor("dismiss", added["id"]).stdout
    assert extractor.written() == edited


def test_explain_says_why_for_kept_dropped_and_tool_lines(extractor, added):
    path, line = added["evidence"][0]["path"], added["evidence"][0]["line"]
    kept = extractor.json("explain", f"s1.jsonl:{line}")
    assert (kept["verdict"], kept["finding"], kept["path"]) == ("kept", added["id"], path)
    assert extractor("explain", f"{path}:1").stdout.startswith("Dropped")
    assert "Tool traffic" in extractor("explain", f"{path}:3").stdout
    assert "only" in extractor.json("explain", f"{path}:999", code=2)["message"]


def test_explain_takes_a_database_row_as_show_and_the_entry_give_it(extractor):
    log(extractor, format="hermes")
    log(extractor, logs.UNEVENTFUL, "s2", format="hermes")
    first = extractor.json("run-once")["findings"][0]["evidence"][0]
    assert extractor.json("explain", f"{first['path']}#s1:{first['line']}")["verdict"] == "kept"
    assert extractor.json("explain", f"session s1:{first['line']}")["verdict"] == "kept"
    assert extractor.json("explain", f"{first['path']}:{first['line']}", code=2)["code"] == "ambiguous"


def test_review_by_id_writes_what_is_accepted(extractor, possible):
    assert all(id in extractor("review").stdout for id in possible)
    extractor("review", "--accept", possible[0], "--accept", "ffffffff", code=1)
    assert not entries(extractor)
    extractor("review", "--accept", possible[0], "--reject", possible[1])
    extractor("review", "--accept", possible[0])
    assert extractor("run-once", "--since", "all").stdout == "NO_REPLY\n"
    assert [possible[0] in entry for entry in entries(extractor)] == [True]
    assert extractor.json("review")["possible"] == []


def test_review_on_a_terminal_takes_one_key_each(extractor, possible):
    ours, theirs = pty.openpty()
    process = extractor.start("review", stdin=theirs, stdout=theirs)
    for number, key in enumerate((b"y", b"n"), 1):
        seen = b""
        while f"({number} of 2)".encode() not in seen or not seen.rstrip().endswith(b"quit"):
            seen += os.read(ours, 4096)
        # Entering raw mode throws away what was typed before it, so press until there is an answer.
        while not select.select([ours], [], [], 0.5)[0]:
            os.write(ours, key)
    assert process.wait(60) == 0
    assert [possible[1] in entry for entry in entries(extractor)] == [True]
    assert extractor.json("show", possible[0])["status"] == "dismissed"


def test_a_dismissed_entry_can_be_brought_back(extractor, added):
    before = extractor.written()
    extractor("dismiss", added["id"])
    extractor("review", "--accept", added["id"])
    assert extractor.written() == before


def test_a_dismissed_entry_is_not_posted_once_the_channel_is_back(extractor):
    log(extractor, WIPED)
    log(extractor, corrected("the jam"), "s2", ago=HOUR / 2)
    with Chat("text", 4000) as slack:
        env = {"EXTRACTOR_SLACK_WEBHOOK": slack.url}
        slack.always = Response(500)
        extractor("dismiss", extractor.json("run-once", env=env)["findings"][0]["id"])
        slack.always = None
        extractor("run-once", env=env)
    (posted,) = slack.messages
    assert "the jam" in posted
    assert "production" not in posted
    assert "post-mortem" not in posted.lower()

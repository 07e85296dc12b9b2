"""A large backfill is spread over processes, which must change nothing but the time."""

import shutil

from extractor.stages.chunks import WORTH_A_POOL
from tests.talks import corrected, entries, log

CHORES = ["the flour order", "the oven cleaning", "the till roll", "the window sign"]


def write_large_logs(extractor):
    output = ("error", "crumbs " * (WORTH_A_POOL // 15))
    return [log(extractor, [*corrected(chore), output], session=f"s{n}") for n, chore in enumerate(CHORES)]


def test_it_finds_what_reading_one_log_at_a_time_does(extractor):
    paths = write_large_logs(extractor)
    paths[1].write_bytes(b"{damaged\n".join(paths[1].read_bytes().splitlines(keepends=True)))
    (extractor.logs / "picture.jsonl").write_bytes(bytes(range(256)))
    together = extractor.json("run-once")["findings"]
    assert extractor("run-once").stdout == "NO_REPLY\n"

    shutil.rmtree(extractor.state)
    shutil.rmtree(extractor.notes)
    alone = [finding for path in paths for finding in extractor.json("run-once", "--logs", path)["findings"]]
    assert len(together) == len(CHORES)
    assert sorted(together, key=str) == sorted(alone, key=str)


def test_a_fork_and_an_excluded_project_add_nothing(extractor):
    first, *_ = write_large_logs(extractor)
    first.with_name("fork.jsonl").write_text(first.read_text().replace('"s0"', '"fork"'))
    log(extractor, corrected("the tulip order"), session="s9", project="florist")
    extractor.configure("exclude_projects = ['florist']")
    extractor("run-once")
    assert len(entries(extractor)) == len(CHORES)
    assert b"tulip" not in (extractor.state / "learning.db").read_bytes()

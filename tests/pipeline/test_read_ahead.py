"""A large backfill is decoded by a helper process, which must change nothing but the time."""

import os
import shutil

from extractor.sources import Log, Source, find_logs, read_log
from extractor.stages import read_ahead
from tests.talks import corrected, log

CHORES = ["the flour order", "the oven cleaning", "the till roll", "the window sign"]


def write_large_logs(extractor):
    output = ("error", "crumbs " * (read_ahead.WORTHWHILE_BYTES // 15))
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


def test_when_the_helper_dies_the_rest_is_left_to_the_worker(extractor, monkeypatch):
    write_large_logs(extractor)
    found = [each for each in find_logs(Source("local", extractor.logs)) if isinstance(each, Log)]
    monkeypatch.setattr(
        read_ahead, "read_log", lambda log, *more: os._exit(1) if log == found[1] else read_log(log, *more)
    )
    with read_ahead.reading_ahead(found, ()) as ahead:
        assert [ahead.take(each) is not None for each in found] == [True, False, False, False]

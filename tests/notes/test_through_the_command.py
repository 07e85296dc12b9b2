"""The promises about notes, as a user sees them."""

import shutil

from tests.logs import write

DAY = "2026-03-10.md"


def run(extractor, note, *, code=0):
    write("generic", extractor.logs)
    extractor.notes.mkdir(exist_ok=True)
    if note is not None:
        (extractor.notes / DAY).write_bytes(note)
    return extractor("run-once", "--since", "all", code=code).stdout


def test_a_note_is_only_added_to(extractor):
    above, below = b"\xef\xbb\xbf---\r\nat: 12:30\r\n---\r\n### Gotchas\r\n* Caf\xe9 shuts at two\r\n", b"\r\n## Later"
    run(extractor, above + below)
    written = (extractor.notes / DAY).read_bytes()
    assert written.startswith(above + b"* 12:0") and written.endswith(below) and written.count(b"<!-- lesson:") == 1
    assert written.count(b"\n") == written.count(b"\r\n")


def test_a_rerun_changes_nothing_even_with_the_state_lost(extractor):
    run(extractor, b"# Day\n")
    written = (extractor.notes / DAY).read_bytes()
    shutil.rmtree(extractor.state)
    assert run(extractor, None) == "NO_REPLY\n"
    assert (extractor.notes / DAY).read_bytes() == written


def test_a_mistake_that_the_note_records_is_left_alone(extractor):
    note = b"**Lessons:**\n1. Put the rye on the wholesale list when it belonged on the retail one\n"
    run(extractor, note)
    assert (extractor.notes / DAY).read_bytes().startswith(note) and "<!-- lesson:" not in extractor.written()


def test_the_entries_of_a_refused_note_wait_until_it_is_mended(extractor):
    said = run(extractor, "# Day\n".encode("utf-16"), code=None)
    assert DAY in said and "UTF-8" in said and "NO_REPLY" not in said
    run(extractor, b"# Day\n")
    assert extractor.written().count("<!-- lesson:") == 1

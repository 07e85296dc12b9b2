"""`review` with proposals in it, `list`, and `dismiss` with several ids."""

import os
import pty
import select
import termios

import pytest

from tests.talks import DOUBTED, PNPM, corrected, entries, wait_for

LINT = [("user", "Ship it. Always run the linter before you commit."), ("assistant", "It is shipped.")]


@pytest.fixture
def waiting(extractor, shop, blog):
    """Two proposals, the one told most often first, and a possible mistake."""
    for day in (-12, -11, -10):
        shop.log(PNPM, day)
    for day in (-3, -2):
        blog.log(LINT, day)
    shop.log(DOUBTED, -1)
    shop.run()
    return ids(extractor)


def ids(extractor, *flags):
    result = extractor.json("review", *flags)
    return [each["id"] for each in result["proposals"] + result["possible"]]


def review(extractor, *steps):
    """Each step is the end of a prompt, and a key or a line to answer it with."""
    ours, theirs = pty.openpty()
    process, shown = extractor.start("review", stdin=theirs, stdout=theirs, stderr=theirs), b""
    for prompt, typed in [*steps, ("still waiting.", "")]:
        start = len(shown)
        while prompt.encode() not in shown[start:]:
            assert select.select([ours], [], [], 60)[0], shown.decode()
            shown += os.read(ours, 4096)
        if len(typed) == 1:  # Entering raw mode throws away what was typed before it.
            wait_for(lambda: not termios.tcgetattr(theirs)[3] & termios.ICANON)
        os.write(ours, typed.encode())
    assert process.wait(60) == 0
    os.close(ours)
    os.close(theirs)
    return shown.decode()


def test_proposals_come_first_by_how_often_they_were_told_and_filters_narrow_all(extractor, waiting):
    lines = extractor("review").stdout.splitlines()
    assert [line[:8] for line in lines[:3]] == waiting
    assert "Told 3 times in 3 sessions" in lines[0] and "linter" in lines[1] and "timer" in lines[2]
    assert ids(extractor, "--project", "shop") == [waiting[0], waiting[2]]
    assert ids(extractor, "--since", "5d") == waiting[1:]
    extractor("review", "--project", "shop", "--accept", waiting[0], "--reject-rest")
    assert ids(extractor) == [waiting[1]]
    assert extractor.json("show", waiting[0])["status"] == "approved"


def test_what_is_written_down_already_is_left_out(extractor, waiting, blog):
    blog.file.write_text("- Always run the linter before you commit.\n")
    day = extractor.json("show", waiting[2])["day"]
    (extractor.notes / f"{day}.md").write_text("## Mistakes\n- I changed the oven timer, and it would beep twice.\n")
    assert ids(extractor) == waiting[:1]
    assert extractor.json("status")["counts"]["possible"] == 0


def test_a_near_miss_that_a_new_entry_covers_is_not_counted_as_settled(extractor, shop):
    for _ in range(2):
        shop.log(DOUBTED, -1)
    shop.run()
    assert len(ids(extractor)) == 2
    review_ends = review(extractor, ("quit", "y"), ("quit", "q"))
    assert "Settled 1; 0 are still waiting." in review_ends


def test_on_a_terminal_one_can_go_back_edit_and_reject_the_rest(extractor, waiting, shop):
    shown = review(
        extractor,
        ("quit", "n"),
        ("quit", "b"),
        ("quit", "e"),
        ("Wording", "Install with pnpm.\n"),
        ("Go ahead?", "y\n"),
        ("quit", "r"),
        ("Reject 2 for good?", "y\n"),
    )
    assert "Settled 3; 0 are still waiting." in shown
    assert "- Install with pnpm." in shop.file.read_text()
    assert [extractor.json("show", id)["status"] for id in waiting] == ["approved", "rejected", "dismissed"]


def test_a_possible_mistake_that_is_made_a_rule_waits_no_longer(extractor, waiting, shop):
    steps = [("quit", "s"), ("quit", "s"), ("quit", "e"), ("Wording", "Let timers beep once.\n"), ("ahead?", "y\n")]
    assert "Settled 1; 2 are still waiting." in review(extractor, *steps)
    assert "beep once" in shop.file.read_text() and waiting[2] in extractor.written()


def test_list_searches_newest_first_and_dismiss_takes_all_its_ids_or_none(extractor, shop, blog):
    shop.log(corrected("the invoices"), -9)
    blog.log(corrected("the footer"), -5)
    shop.log(corrected("the delivery dates"), -1)
    shop.run()

    def listed(*arguments):
        return [each["id"] for each in extractor.json("list", *arguments)["findings"]]

    dates, footer, invoices = listed()
    assert listed("INVOICE", "forgot") == [invoices]
    assert listed("--project", "shop", "--since", "7d") == [dates]
    assert "2 more" in extractor("list", "--limit", "1").stdout
    extractor("dismiss", dates, "ffffffff", code=1)
    extractor("dismiss", dates, shop.add("Sign every release.")["id"], code=2)
    assert len(entries(extractor)) == 3
    assert len(extractor.json("dismiss", dates, footer, dates)["dismissed"]) == 2
    assert (listed(), len(entries(extractor))) == ([invoices], 1)

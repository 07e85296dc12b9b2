"""`pending-rules.md`, which both the user and the runs write in."""

import random

import pytest

from extractor.lessons.pending_file import SETTLED, Page, Proposal
from extractor.notes.entries import escape
from tests.lessons.stand_in import LINTER, REGRESSION, tell

PROPOSED = "Always use pnpm, not npm, in this repo."
OWN_WORDS = r"Install with `pnpm add -w`, and match `\d+\.js`."


def edit(shop, old, new):
    path = shop.extractor.notes / "pending-rules.md"
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new, 1))


def tell_again(shop):
    shop.log(day=5)
    shop.run()


def test_it_first_says_how_to_settle_a_proposal_inside_the_agent(shop):
    shop.proposal()
    assert shop.pending().index('"review lessons"') < shop.pending().index("extractor rules approve")


def test_a_reworded_proposal_is_approved_in_the_users_words(shop):
    id = shop.proposal()
    edit(shop, PROPOSED, OWN_WORDS)
    shop.extractor("rules", "approve", id)
    assert OWN_WORDS in (shop.folder / "AGENTS.md").read_text()
    assert id not in shop.pending()


def test_a_rewording_outlasts_new_tellings(shop):
    shop.proposal()
    edit(shop, PROPOSED, OWN_WORDS)
    tell_again(shop)
    assert [(rule["text"], rule["times"]) for rule in shop.rules()] == [(OWN_WORDS, 3)]
    assert OWN_WORDS in shop.pending()
    assert "Told 3 times" in shop.pending()


def test_a_rewording_outlasts_the_store(shop, tmp_path):
    shop.proposal()
    edit(shop, PROPOSED, OWN_WORDS)
    elsewhere = ["--state", tmp_path / "new-state"]
    shop.extractor("run-once", "--since", "all", *elsewhere)
    assert OWN_WORDS in shop.pending()
    assert shop.extractor.json("rules", "list", *elsewhere)["rules"][0]["text"] == OWN_WORDS


def test_a_model_does_not_reword_what_the_user_has_worded(shop, model):
    tell(shop, "Run the linter.", "The linter, please.")
    shop.run()
    edit(shop, LINTER, "Let the linter see every change.")
    tell(shop, "And the linter.", day=1)
    shop.run()
    assert [rule["text"] for rule in shop.rules()] == ["Let the linter see every change."]


def test_the_users_notes_stay_when_the_proposal_is_settled(shop):
    id = shop.proposal()
    edit(shop, "# Pending rules\n", "# Pending rules\n\nGo through these on Fridays.\n")
    edit(shop, "Project: shop.", "Ask Ines first.\n\nProject: shop.")
    edit(shop, "-->\n", "-->\n\n## Ideas\n\n- A rule on flour.\n")
    tell_again(shop)
    shop.extractor("rules", "reject", id)
    for written in ("Go through these on Fridays.", "Ask Ines first.", "## Ideas\n\n- A rule on flour.", SETTLED):
        assert shop.pending().count(written) == 1
    assert "Told" not in shop.pending()


def test_a_proposal_that_the_user_deleted_there_stays_deleted(shop):
    id = shop.proposal()
    edit(shop, shop.pending()[shop.pending().index(f"## {id}") :], "")
    tell_again(shop)
    assert id not in shop.pending()
    assert shop.rules()[0]["status"] == "proposed"


def test_another_machines_proposals_stay(shop, garage, model, tmp_path):
    tell(shop, "Run the linter.", "The linter, please.")
    shop.run()
    for log in list(shop.extractor.logs.rglob("*.jsonl")):
        log.unlink()
    tell(garage, "Add a regression test.", "It needs a regression test.")
    shop.extractor("run-once", "--since", "all", "--state", tmp_path / "laptop")
    assert LINTER in shop.pending()
    assert REGRESSION in shop.pending()


def test_a_file_of_the_users_by_that_name_is_left_alone(shop):
    notes = shop.extractor.notes
    notes.mkdir()
    (notes / "pending-rules.md").write_text("My own list.\n")
    id = shop.proposal()
    assert id in (notes / "pending-rules-extractor.md").read_text()
    assert shop.pending() == "My own list.\n"


def rewritten(content, *proposals):
    page = Page.parse(content)
    for proposal in proposals:
        page.put(proposal)
    return page.encoded()


def proposal_with(told, wording="Weigh the flour."):
    return Proposal("0123abcd", f"[RULE] {escape(wording)}", [f"Told {told} times.", "", "- First.", "- Second."])


@pytest.mark.parametrize("wording", ["Use std::vector<int> & *never* #1.", "# Price in $ [cents](x)", r"Keep `a\*b`."])
def test_a_heading_gives_back_the_words_that_were_put_in_it(wording):
    (section,) = Page.parse(rewritten(None, proposal_with(2, wording))).sections
    assert (section.words, section.is_reworded(wording)) == (wording, False)


def test_a_formatter_makes_no_edit():
    formatted = rewritten(None, proposal_with(2)).replace(b"\n- ", b"\n* ").replace(b"[RULE]", rb"\[RULE\]")
    assert rewritten(formatted, proposal_with(3)) == rewritten(None, proposal_with(3))


def test_a_line_that_the_user_deleted_does_not_come_back():
    content = rewritten(None, proposal_with(2)).replace(b"- First.\n", b"")
    assert b"First" not in rewritten(rewritten(content, proposal_with(3)), proposal_with(4))


def test_a_file_saved_on_windows_stays_byte_for_byte():
    content = b"\xef\xbb\xbf" + rewritten(None, proposal_with(2)).replace(b"\n", b"\r\n") + b"\r\n## Caf\xe9\r\n"
    assert rewritten(content, proposal_with(2)) == content


@pytest.mark.parametrize("seed", range(30))
def test_no_line_that_the_user_adds_anywhere_is_lost(seed):
    chance = random.Random(seed)
    other = Proposal("4567cdef", "[PATTERN] Sift it.", ["Told once."])
    lines = rewritten(None, proposal_with(2), other).split(b"\n")
    added = [chance.choice([b"- ", b"## ", b"### ", b"> ", b"", b"  "]) + b"mine %d" % number for number in range(5)]
    for line in added:
        lines.insert(chance.randrange(len(lines) + 1), line)

    page = Page.parse(rewritten(b"\n".join(lines), proposal_with(3), other))
    page.settle(other.id, "Sift it.", "")
    content = page.encoded()
    assert all(content.split(b"\n").count(line) == 1 for line in added)
    assert rewritten(content, proposal_with(3)) == content


@pytest.mark.parametrize(
    "heading",
    [
        "### {id}: Sift it twice, and slowly.",
        "## {id} - Sift it twice, and slowly.",
        "## {id}: Sift it twice,\nand slowly.",
    ],
)
def test_a_heading_can_be_reworded_loosely(heading):
    proposal = proposal_with(2)
    heading = heading.format(id=proposal.id).encode()
    content = rewritten(None, proposal).replace(f"## {proposal.id}: {proposal.heading}".encode(), heading)
    content = rewritten(content, proposal_with(3))
    assert heading in content
    assert Page.parse(content).section(proposal.id).words == "Sift it twice, and slowly."


@pytest.mark.parametrize("edit", ["~~[RULE] Sift it.~~", "[PATTERN] Sift it."])
def test_a_mark_on_a_heading_stays_but_is_no_rewording(edit):
    content = rewritten(None, proposal_with(2, "Sift it.")).replace(b"[RULE] Sift it.", edit.encode())
    (section,) = Page.parse(rewritten(content, proposal_with(3, "Sift it."))).sections
    assert section.heading.endswith(edit)
    assert not section.is_reworded("Sift it.")


@pytest.mark.parametrize("line", [b"- 2026-03-10, ask Bo.", b"Project: shop. Told once. Severity: low. Ask Bo."])
def test_a_line_like_ours_stays_in_a_file_without_fingerprints(line):
    content = rewritten(None, proposal_with(2)).partition(b"<!-- written")[0] + line + b"\n"
    assert line in rewritten(content, proposal_with(3))

"""Which guidance reads as a rule, and so may become a Lesson Candidate offline."""

import pytest

from extractor.wording.scraps import reads_as_rule
from tests.talks import log


@pytest.mark.parametrize(
    "guidance",
    [
        "Always use pnpm.",
        "Never push to main.",
        "Update the price list before every market.",
        "Bring the float to the bank on Fridays.",
        "Before a deploy, run `make check`.",
        "When you change a price always tell Ana.",
        "Labels must list the allergens.",
        "We never bake on Sundays.",
        "We use grams, not ounces.",
        "The freezer is for dough only.",
        "I'm allergic to sesame.",
        "Immer zuerst den Ofen prüfen.",
        "提交前先运行测试。",
    ],
)
def test_an_instruction_reads_as_a_rule(guidance):
    assert reads_as_rule(guidance)


@pytest.mark.parametrize(
    "guidance",
    [
        "We only do rye.",
        "We use `prices.csv`.",
        "We're moving the tills over.",
        "I really do not want croissants.",
        "Keep the same layout.",
        "Keep stirring.",
        "Make a new sign.",
        "Update the price list.",
        "Stop ordering these boxes.",
        "Never put in the window.",
        "Rye is a must.",
        "Check you need the float for the till.",
        "When the van is late the shop and the market.",
        "After closing, sweeping the floor and so on.",
        "Always " + "count the loaves and " * 7 + "the rolls.",
    ],
)
def test_a_scrap_does_not(guidance):
    assert not reads_as_rule(guidance)


def test_a_scrap_is_listed_but_not_written_to_the_note(extractor):
    said = "From now on, keep stacking the shelf layout. Always weigh the flour."
    log(extractor, [("user", said), ("assistant", "Noted.")])
    extractor("run-once")
    assert "Always weigh the flour." in extractor.written()
    assert "shelf layout" not in extractor.written()
    assert "shelf layout" in extractor("rules", "list").stdout

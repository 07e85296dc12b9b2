"""Reading and writing a rule's line, in the bytes that were approved."""

import random

import pytest

from extractor.agents.known import AGENTS
from extractor.errors import UsageError
from extractor.hook.lines import FILE_NAMES, RULE_FOLDERS, imports_of, marked_lines
from extractor.rules.lines import line_for, live_line, with_line, without_line
from extractor.rules.wording import checked_text

ID = "19be44f0"
MARK = f"<!-- rule:{ID} -->"
GUARD = '--remind "git push --force" --after-edit "**/*.py"'
PIECES = ["use", "`a<b>`", "std::vector", "*.py", "__init__", "${{x}}", "@name", "<!--", "-->", "#", "1.", "-", ">"]
PIECES += ["[a](b)", "\\", "`", "``", "&", "é", "日本", "|", "~~~", "```"]
ENDINGS = ["\n", "\r\n", "\r"]
BLOCKS = [
    "# Title\n",
    "Some prose\nthat is wrapped.\n",
    "* an item\n* another\n",
    "1. first\n",
    f"```md\n- An example. {MARK}\n```\n",
    "<!-- a note -->\n",
    "Write `<!--` to open a comment.\n",
    "> a quote\n",
    "## Learned rules\n\n- Be brief. <!-- rule:00000000 -->\n",
]


@pytest.mark.parametrize(
    "text",
    ["Run `pytest -k <name>`.", "Import from `@/parts`.", "Use std::vector.", "Skip *.lock and __init__.py.", "# x"],
)
def test_a_rule_is_written_byte_for_byte(text):
    assert f" {text} {MARK}\n" in with_line("", ID, line_for(ID, checked_text(text)))


@pytest.mark.parametrize(
    ("text", "shown"),
    [("Never read @.env, ever.", "Never read `@.env`, ever."), ("Drop <!-- notes -->.", "Drop `<!-- notes -->`.")],
)
def test_what_an_agent_would_act_on_is_put_in_backticks_before_approval(text, shown):
    assert checked_text(text) == shown


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (f"- Be\n  brief. {MARK}", "Be brief."),
        (f"> 2. Be\r\n>    brief.\r\n>    {MARK}\r\n", "Be brief."),
        (f"Be kind.\nBe\nbrief. {MARK}\n", "Be brief."),
        (f"- Be kind. Be brief. {MARK} Be quick.", "Be brief."),
        (f"- Be kind. <!-- rule:00000000 --> Be brief. {MARK}", "Be brief."),
        (f"An arrow --> and `<!--`.\n\n- Be brief. {MARK}", "Be brief."),
        (f"- ```sh\n  ls\n  ```\n- Be brief. {MARK}\n\n```\nls\n```", "Be brief."),
        (f"<!-- - Be kind. <!-- rule:00000000 -->\n- Be brief. {MARK}", "Be brief."),
        (f"<!-- - Be brief. {MARK}", None),
        (f"- Be brief. `{MARK}`", None),
        (f"~~~\n- Be brief. {MARK}\n~~~", None),
    ],
)
def test_a_lines_words_are_found_in_any_layout(text, words):
    line = live_line(text, ID)
    assert (line and line.words) == words


def test_any_accepted_wording_reads_back_as_it_was_written():
    chance = random.Random(1)
    accepted = 0
    for _ in range(500):
        try:
            text = checked_text(" ".join(chance.choices(PIECES, k=chance.randint(1, 5))))
        except UsageError:
            continue
        accepted += 1
        written = with_line("# Ours\n", ID, line_for(ID, text, GUARD))
        line = live_line(written, ID)
        assert (line.words, line.guard, imports_of("AGENTS.md", written)) == (text, GUARD, [])
    assert accepted > 400


def test_removing_a_line_gives_back_the_file_as_it_was():
    chance = random.Random(2)
    for _ in range(300):
        before = "\n".join(chance.sample(BLOCKS, chance.randint(0, 5))).replace("\n", chance.choice(ENDINGS))
        before = chance.choice([before, before.rstrip()])
        written = with_line(before, ID, line_for(ID, "Skip *.lock files.", GUARD))
        assert without_line(written, live_line(written, ID), made_heading=True) == before


def test_no_text_breaks_the_reader():
    chance = random.Random(3)
    for _ in range(1000):
        text = "".join(chance.choices([*PIECES, MARK, "<!-- guard:", "\n", "\r\n", " ", "  "], k=20))
        assert all(0 <= line.start <= line.marks[0] < line.marks[1] <= len(text) for line in marked_lines(text))


def test_the_hook_reads_every_file_that_an_agent_is_offered(home):
    offered = {str(file.relative_to(home)) for agent in AGENTS.values() for file in agent.offers(home)}
    assert {name for name in offered if not name.startswith(RULE_FOLDERS)} <= set(FILE_NAMES)


@pytest.mark.parametrize(
    "text", ["# Ours\n\n```sh\nls\n", "~~~\nls", "Text.\n<!-- open\n", "Open one with <!-- here.\n"]
)
def test_a_rule_comes_and_goes_without_a_trace_beside_something_unclosed(text):
    changed = with_line(text, ID, line_for(ID, "Be brief."))
    assert without_line(changed, live_line(changed, ID), made_heading=True) == text

"""Transcript text stays text in a note."""

import random
import re

import pytest
from markdown_it import MarkdownIt

from extractor.notes.entries import escape, marker
from extractor.transcript.text import one_line

PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"])
PIECES = [
    *"*_`~[]()<>!#\\&|=-+$%^@:{}.\"' \n\t",
    *("**", "__", "--", "-->", "<!--", "<b>", "&amp;", "&#35;", "1.", "2) ", "![", "](", "[[", "%%", "```", "  "),
    *(
        "a",
        "word",
        "é",
        "字",
        "https://x.example/a_b",
        "www.",
        "[redacted]",
        "<!-- lesson:0123abcd -->",
        "\u202e",
        *("http://a@b&amp;", "http://a&lt;"),
    ),
]


def test_any_text_renders_as_the_same_inert_words():
    chance = random.Random(3)
    ours = marker("lesson", "ffffffff")
    for _ in range(2000):
        text = "".join(chance.choices(PIECES, k=chance.randrange(1, 9)))
        if not one_line(text).strip("` "):
            continue
        tokens = PARSER.parse(f"- {escape(text)} {ours}\n")
        assert [token.type for token in tokens[2:-2]] == ["paragraph_open", "inline", "paragraph_close"], text
        *words, end = tokens[3].children
        assert end.content == ours and {word.type for word in words} <= {"text", "code_inline"}, text
        shown = "".join(word.content for word in words)
        assert re.sub("[` ]", "", shown) == re.sub("[` ]", "", one_line(text)), text
        assert "<!--" not in escape(text)


@pytest.mark.parametrize(
    "active", ["[[Page]]", "![[photo]]", "#tag", "@AGENTS.md", "%%", "{{query}}", "<% run %>", "a:: b", "((id))", "$x$"]
)
@pytest.mark.parametrize("around", ["see {} here", "see `= {}` here"])
def test_what_obsidian_logseq_or_an_agent_would_act_on_is_disarmed(active, around):
    assert f" {active}" not in escape(around.format(active))


def test_ordinary_words_stay_readable():
    text = "14:32 shop: “Use `pnpm i`, not npm_install & co, if 2 * n < 9 [redacted]” (s1.jsonl:4)"
    assert escape(text) == text

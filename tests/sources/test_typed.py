"""Telling the human's words from what was pasted, quoted or written by us."""

import pytest

from extractor.sources.shortening import head, head_and_tail
from extractor.sources.typed import typed_words

WORDS = "Why did you skip the rye?"


@pytest.mark.parametrize(
    "pasted",
    [
        "```\nthat's wrong\n```",
        "~~~python\nwrong = 1\n~~~",
        "> You forgot the salt.\n> Twice.",
        "$ make\nmake: *** [all] Error 1",
        'Traceback (most recent call last):\n  File "a.py", line 1\n    bake()\nValueError: wrong oven',
        "2026-03-10 12:00:00 ERROR wrong oven\n2026-03-10 12:00:01 INFO retry",
        "diff --git a/a b/a\n@@ -1 +1 @@\n-wrong\n+right",
        "User: you forgot it\nAssistant: my bad",
        "<pasted_content>You forgot it.</pasted_content>",
        "Lesson extractor: 1 new entry.\n- In /n.md:\n  - You forgot it.",
        "[Slack 12:00] *Lesson extractor*: 1 new entry.\n• You forgot it.",
        "Lesson extractor: 1 new entry. You forgot it.",
        "Lesson extractor needs attention. The last run failed.",
        *(f"- You forgot it. <!-- {mark}:0a1b2c3d -->" for mark in ("lesson", "candidate", "rule")),
    ],
)
def test_pasted_material_is_left_out(pasted):
    for message in (f"{WORDS}\n{pasted}", f"{pasted}\n\n{WORDS}", f"{pasted}\n\n{WORDS}".replace("\n", "\r\n")):
        assert typed_words(message) == (WORDS, True)


@pytest.mark.parametrize(
    "message",
    [
        "No.\n- Use rye.\n- Skip the spelt.",
        "I said `<system-reminder>` is a tag, not <b>bold</b>.",
        "Error: no gas. Why did you light it?",
        ">= 3 loaves, I said",
        "Lesson extractor is not what I asked about.",
        "Note: you forgot the salt.",
        "Type ``` to open a block.",
        "不对，我说的是黑麦。",
    ],
)
def test_typing_is_kept_whole(message):
    assert typed_words(message) == (message, False)


def test_shortening_never_leaves_half_a_secret():
    secret = "sk-" + "Zq7" * 20
    assert head(f"export {secret}", 30) == "export …"
    for padding in range(0, 70, 7):
        words = head_and_tail("a" * padding + f" {secret}" * 1_000).split()
        assert {word for word in words if "Z" in word or "7" in word} == {secret}

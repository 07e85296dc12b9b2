"""Where an entry goes, and that nothing else moves."""

import random
from codecs import BOM_UTF8

import pytest

from extractor.notes.headings import Section
from extractor.notes.insert import insert, remove
from extractor.notes.sections import markers, recorded_entries

NEW = "## Mistakes / Lessons"


# What stands between « and » is added.
@pytest.mark.parametrize(
    "note",
    [
        f"«{NEW}\n- X\n»",
        f"# Day\nProse«\n\n{NEW}\n- X»",
        f"## Work\n* a\n«\n{NEW}\n* X\n»",
        "## Mistakes\n«- X\n»\n## Work\n- a\n",
        "## Lessons\n+   a\n    - b\n«+   X\n»\n---\n## Work\n",
        "## Lessons\n8) a\n9) b\n«10) X\n»## Work",
        "## Lessons\nProse.\n«\n- X\n»## Work\n",
        "## Lessons\n- a\n## Mistakes\n- b\n«- X\n»## Gotchas\n- c\n",
        "## Mistakes\n«- X\n»\n### Flat loaf\nOld yeast.\n",
        "## Mistakes\n| a | b |\n|---|---|\n| c | d |\n«\n- X\n»",
        "## Lessons\n- a\n  ```\n  ## Work\n  ```\n«- X\n»",
        "**Lessons:**\n- a\n«- X\n\n»**Orders:**\n- b\n",
        "> [!warning] Mistakes\n> - a\n«> - X\n»\nProse\n",
        "<details>\n<summary>Lessons</summary>\n\n- a\n«- X\n»\n</details>\n",
        "\ufeff## Mistakes\r\n- a\r\n«- X\r\n»\r\n## Work\r\n",
        "## Mistakes\r- a«\r- X»",
        f"---\ndate: {{{{date}}}}\n# Mistakes\nat: 12:30\n---\n«\n{NEW}\n- X\n»",
        f"---\na: b\n---\n«\n{NEW}\n- X\n»```\nnever closed\n",
        f"# Day\n\n«{NEW}\n- X\n\n»<!-- never closed\n## Mistakes\n",
        f"## Oven Timer Lesson\n- a\n«\n{NEW}\n- X\n»",
        f"## Work\n\n«{NEW}\n- X\n\n»## Lesson Candidates\n- a\n",
    ],
)
def test_an_entry_goes_in_its_section_in_the_note_s_style(note):
    check(note, outline=False)


@pytest.mark.parametrize(
    "note",
    [
        f"title:: Monday\n\n- a\n-«\n- {NEW}\n\t- X»",
        "- ## Lessons\n  collapsed:: true\n«\t- X\n»- b",
        "- ## Lessons\n\t- DONE a\n\t  :LOGBOOK:\n\t  CLOCK: [x]\n\t  :END:\n\t\t- b\n«\t- X\n»- c",
        f"- ```\n  - ## Lessons\n  ```«\n- {NEW}\n\t- X»",
    ],
)
def test_logseq_blocks_keep_their_properties_and_children(note):
    check(note, outline=True)


def check(note, outline):
    above, added, below = note.replace("»", "«").split("«")
    assert insert((above + below).encode(), Section.MISTAKES, ["X"], outline=outline).decode() == above + added + below


def test_only_an_unedited_line_is_removed():
    assert remove(BOM_UTF8 + b"* ours\r\n- theirs", "ours") == BOM_UTF8 + b"- theirs"
    assert remove(b"- ours, reworded\n", "ours") is None


LINES = [
    *("# Day", "## Mistakes", "### Lessons", "## Lesson Candidates", "## Work", "**Lessons:**", "Lessons:", "# #"),
    *("- ## Lessons", "> [!tip] Mistakes", "> - quoted", "> prose", ">", "- a", "* b", "-", "- ", "1. c", "12) d"),
    *("  - e", "\t- f", "\t\t- g", "    code", "prose", "**Cause:** h", "", "", "", " ", "---", "===", "* * *"),
    *("```", "- ```", "  ```", "~~~", "<!--", "-->", "%%", "- %%", "$$", "<%", "%>", "<div>", "<pre>", "</details>"),
    *("<summary>Lessons</summary>", "| Mistake | b |", "|---|---|", "  id:: 1", "- id:: 1", ":END:", "[a]: b"),
    *("- **i** j", "- [ ] k", "- [[l]]", "- `m`", "- 教训", "- 🥖:", "- 1. n", "## 🥖 o ", "\x0c", "p\u2028q", "\0"),
]


def test_any_note_is_only_added_to_and_the_entry_is_found_again():
    chance = random.Random(7)
    line = "Salted twice <!-- lesson:0123abcd -->"
    for _ in range(700):
        ends = chance.choice([["\n"], ["\r\n"], ["\n", "\r\n", "\r"]])
        text = "".join(part + chance.choice(ends) for part in chance.choices(LINES, k=chance.randrange(12)))
        note = chance.choice([b"", BOM_UTF8]) + text.encode()[: chance.choice([None, -1, -2])]
        changed = insert(note, Section.MISTAKES, [line], outline=chance.random() < 0.3)
        same = next((n for n, (one, other) in enumerate(zip(note, changed, strict=False)) if one != other), len(note))
        assert changed.endswith(note[same:]) and changed.startswith(BOM_UTF8) == note.startswith(BOM_UTF8), note
        assert [entry.marker for entry in recorded_entries(changed) if entry.marker] == ["0123abcd"], note
        assert markers(changed, "lesson") == {"0123abcd"} and not markers(remove(changed, line), "lesson")

"""Which parts of a note are its mistakes and lessons."""

import pytest

from extractor.notes.errors import NoteError
from extractor.notes.sections import candidate_entries, markers, recorded_entries


def texts(note):
    return [entry.text for entry in recorded_entries(note.encode())]


@pytest.mark.parametrize(
    "heading",
    [
        *("## Mistakes / Lessons", "### Key Learnings", "#### LESSONS LEARNED:", "## ⚠️ Mistakes Made", "# Lessons"),
        *("### 3) Mistakes we made", "## Correction — 4:45 PM", "## Lessons (IMPORTANT) [DONE]", "## 21:30 Gotchas"),
        *("## Decisions & Learnings", "## Oven Timer Lesson", "### What went wrong / gaps:", "## Post-mortem"),
        *("**Baking gotchas:**", "**What to improve:**", "Lessons:", "Mistakes\n--------", "## Lessons ##"),
        *("##\u00a0Lessons", "##经验教训", "##\u3000反思"),
        *("## 经验教训", "## 反思", "## 学んだこと", "## Уроки", "## Lecciones aprendidas", "## Was ich gelernt habe"),
        *("<details><summary>Lessons</summary>\n", "## **Mistakes**", "## [[Lessons]]", "## Ｌｅｓｓｏｎｓ"),
    ],
)
def test_a_section_is_read_however_it_is_headed(heading):
    assert texts(f"# Monday\n\n{heading}\n- Salted twice\n\n# Tuesday\n- Order flour\n")[-1] == "Salted twice"


@pytest.mark.parametrize(
    "heading",
    ["Guitar Lesson 4", "Q-Learning Results", "Learning System Setup", "LEARNINGS.md", "Issues", "Errors", "错误处理"],
)
def test_false_friends_are_not_sections(heading):
    assert texts(f"## {heading}\n- Salted twice\n") == []


@pytest.mark.parametrize(
    "around",
    [
        *("```\n{}```", "~~~md\n{}", "<!--\n{}-->", "%%\n{}%%", "$$\n{}$$", "---\n{}---", "\ufeff---\n{}---"),
        "<!-- openclaw:dreaming:light:start -->\n{}<!-- openclaw:dreaming:light:end -->",
    ],
)
def test_a_section_that_is_quoted_or_hidden_does_not_count(around):
    assert texts(around.format("## Lessons\n- Salted twice\n- Burnt the rye\n") + "\n") == []


@pytest.mark.parametrize(
    ("note", "entries"),
    [
        ("## Lessons\n- a1\n  - a2\n* [x] b\n\n---\nAfterword", ["a1 a2", "b"]),
        ("## Lessons\n1. **Weigh** it\n2. Sift\n## Work\n- no\n### Gotchas\n- Steam", ["Weigh it", "Sift", "Steam"]),
        ("## Mistakes\n**Cause:** haste\n**Rule:** weigh\n", ["Cause: haste Rule: weigh"]),
        ("## Mistakes\n### Flat loaf\nOld yeast.\n### Burnt\nNo timer.", ["Flat loaf Old yeast.", "Burnt No timer."]),
        ("## Lessons\n-\u00a0Weigh\n-\u00a0Sift", ["Weigh", "Sift"]),
        ("## Lesson: weigh the salt\n## Work\n- no", ["Lesson: weigh the salt"]),
        ("## Work\n- no\n- **Lesson:** weigh\n- Sift #mistake", ["Lesson: weigh", "Sift #mistake"]),
        ("**Lessons:**\n- Weigh\n\n**Orders:**\n- no", ["Weigh"]),
        ("**Lesson learned #2:**\n> Weigh the salt\n\nUnrelated prose.", ["Weigh the salt"]),
        ("| Mistake | Lesson |\n|---|---|\n| Salt | Weigh |\n\nno", ["Salt | Weigh"]),
        ("> [!tip]- Lessons\n> - Weigh\n\n> [!todo] Later\n> - no", ["Weigh"]),
        ("- ## Lessons\n  id:: 66aa\n\t- Weigh\n\t\t- always\n- no", ["Weigh always"]),
        ("## Lessons\n\t- Weigh\n\t- Sift\n- ## Work", ["Weigh", "Sift"]),
        ("## Mistakes\nM1. Salted the\ndough twice\nM2. Burnt it", ["M1. Salted the dough twice", "M2. Burnt it"]),
        ("## Lessons\n- Weigh\n```sh\n# Work\n```\n- Sift\n### Next steps\n- no", ["Weigh", "Sift"]),
        ("\ufeff## Lessons\r\n- Weigh\u2028it\r- Sift", ["Weigh it", "Sift"]),
        ("## Lessons\n**None today.** Calm.\n\n- 无\n- _none_\n- [What did you learn?]\n-\n", []),
    ],
)
def test_entries_are_read_however_they_are_laid_out(note, entries):
    assert texts(note) == entries


@pytest.mark.parametrize(
    "line",
    [
        *("Oops: salted the rye twice.", "09:10 Accidentally salted the rye twice", "Salted the rye twice, my bad"),
        *("Salted the rye twice. My mistake.", "Used the wrong flour for the rye", "Should have weighed the salt"),
        *("I misread the order", "Forgot to feed the starter", "[x] Rebaked the loaf that I had salted by mistake"),
        *("Versehentlich zweimal gesalzen", "J'ai salé deux fois par erreur", "Me equivoqué con la sal"),
        *("Salguei duas vezes por engano", "Случайно посолил дважды", "不小心放了两次盐", "間違えて塩を二回入れた"),
    ],
)
def test_a_line_that_owns_up_counts_wherever_it_is(line):
    assert texts(f"## Key Events\n- Dentist at ten.\n- {line}\n") == [line.removeprefix("[x] ")]


@pytest.mark.parametrize(
    "note",
    [
        *("- Salted the rye", "- Used spelt instead of rye", "- [ ] Rebake the loaf that I salted by mistake"),
        *("- TODO rebake, oops", "## Tomorrow\n- Rebake what I salted by mistake", "```\nOops: salted twice\n```"),
        *("- Moved the jar so that we can't accidentally salt twice", "- Did I salt twice by mistake?"),
        *("- Never use the wrong flour", "- Nearly salted twice by mistake", "- UPS brought the flour"),
        *("- Fixed the forgot password page", "- Check for wrong weights", "- 不要不小心放两次盐"),
        *("- Need to rebake what was salted by mistake", "- Missed a call", "- Should have the rye done by noon"),
    ],
)
def test_a_mention_a_plan_or_a_precaution_owns_up_to_nothing(note):
    assert texts(f"{note}\n") == []


def test_only_the_part_of_a_paragraph_that_owns_up_counts():
    note = "Oops, I left the keys at the market again. Salted the rye for the wholesale order.\n"
    assert texts(note) == ["Oops, I left the keys at the market again."]


def test_our_lines_are_known_wherever_they_are_moved():
    note = b"## Work\n- Moved <!-- lesson:0123abcd -->\n## Lesson Candidates\n- [RULE] Weigh\n"
    assert [(entry.text, entry.line, entry.marker) for entry in recorded_entries(note)] == [("Moved", 2, "0123abcd")]
    assert [entry.text for entry in candidate_entries(note)] == ["[RULE] Weigh"]
    assert (markers(note, "lesson"), markers(note, "candidate")) == ({"0123abcd"}, set())


def test_a_note_that_would_take_too_long_to_parse_is_refused():
    with pytest.raises(NoteError, match="too many"):
        recorded_entries(b"> # a\nb\n" * 20_000)

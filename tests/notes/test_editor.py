"""Adding a line and taking it out again leaves no trace."""

import random

import pytest

from extractor.notes.editor import Editor
from extractor.notes.headings import Section
from extractor.notes.insert import has_section, insert

LINE, OTHER = "Weigh the salt. <!-- rule:0123abcd -->", "Sift first. <!-- rule:4567abcd -->"
PARTS = ["# Shop", "Prose.", "", "", " ", "- a", "* b", "1. c", "## Learned rules", "## Work", "```\nx\n```", "> q"]


def add(editor, path, line=LINE):
    """Add the line, and give what was made for it."""
    old = editor.read(path)
    editor.update(path, lambda note: insert(note or b"", Section.RULES, [line]))
    return {"made_file": old is None, "made_heading": not has_section(old or b"", Section.RULES)}


def test_adding_and_removing_gives_back_the_same_bytes(tmp_path):
    chance, path = random.Random(5), tmp_path / "AGENTS.md"
    for _ in range(500):
        text = "\n".join(chance.choices(PARTS, k=chance.randrange(6))) + chance.choice(["", "\n"])
        old = (chance.choice(["", "\ufeff"]) + text.replace("\n", chance.choice(["\n", "\r\n"]))).encode()
        path.write_bytes(old)
        editor = Editor(dry_run=True)
        made = add(editor, path)
        add(editor, path, OTHER)
        assert editor.replace_line(path, LINE, "Reworded.")
        assert all(editor.remove_line(path, line, **made) for line in chance.sample(["Reworded.", OTHER], 2))
        assert editor.read(path) == old


def test_a_dry_run_only_shows_that_a_file_of_ours_would_go(tmp_path):
    path, rehearsal = tmp_path / "AGENTS.md", Editor(dry_run=True)
    made = add(Editor(), path)
    assert rehearsal.remove_line(path, LINE, **made)
    assert rehearsal.read(path) is None
    assert "+++ /dev/null" in rehearsal.diff()
    assert path.exists()


def test_a_link_stays_when_our_file_goes_with_its_last_line(tmp_path):
    link, editor = tmp_path / "CLAUDE.md", Editor()
    link.symlink_to("AGENTS.md")
    made = add(editor, link)
    assert editor.remove_line(link, LINE, **made)
    assert link.is_symlink() and not link.exists() and not list(tmp_path.glob(".*"))


@pytest.mark.parametrize(
    ("theirs", "left"),
    [("- Mine\n", "## Learned rules\n- Mine\n"), ("\n## Mine\n", "## Mine\n")],
    ids=["under", "after"],
)
def test_what_the_user_added_to_a_file_of_ours_stays(tmp_path, theirs, left):
    path, editor = tmp_path / "AGENTS.md", Editor()
    made = add(editor, path)
    path.write_text(path.read_text() + theirs)
    assert editor.remove_line(path, LINE, **made) and path.read_text() == left


def test_an_edited_or_missing_line_is_left_alone(tmp_path):
    path, editor = tmp_path / "AGENTS.md", Editor()
    assert not editor.remove_line(path, LINE, made_file=True) and not editor.replace_line(path, LINE, OTHER)
    edited = f"## Learned rules\n- Do: {LINE}\n"
    path.write_text(edited)
    assert not editor.remove_line(path, LINE, made_file=True) and not editor.replace_line(path, LINE, OTHER)
    assert path.read_text() == edited

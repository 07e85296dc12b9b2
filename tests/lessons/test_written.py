"""A lesson meets what the instruction files say already."""

import os
import re
import shlex
import subprocess
from pathlib import Path

import pytest

from extractor.lessons.instruction_files import Addressee, InstructionFiles, addressee_of, passages_in
from extractor.lessons.written import written_lines
from extractor.store.lessons import LessonRecord
from extractor.transcript.turns import Session
from tests.lessons.conftest import START
from tests.lessons.stand_in import READY, tell

PNPM = "Always use pnpm, not npm, in this repo."


def write(path, text):
    """Write an instruction file that is older than the sessions."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    os.utime(path, (START - 1, START - 1))
    return path


def only_line(shop):
    (rule,) = shop.rules()
    (line,) = rule["written"]
    return line


def carry_out(shop, command):
    return shop.extractor(*shlex.split(command)[1:])


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("CLAUDE.md", "# Shop\n\n- Use `pnpm`, never `npm`.\n", ("loaded", 3, "Use `pnpm`, never `npm`.")),
        ("CLAUDE.md", "Prices are cents. Use pnpm,\nnot npm. Test.\n", ("loaded", 1, "Use pnpm, not npm.")),
        ("CLAUDE.md", "\ufeff# Shop\r\n\r\n1. Use pnpm, not npm.\r\n", ("loaded", 3, "Use pnpm, not npm.")),
        ("CLAUDE.md", "- Use npm, not pnpm.\n", ("opposite", 1, "Use npm, not pnpm.")),
        ("GEMINI.md", "- Use pnpm, not npm.\n", ("not_loaded", 1, "Use pnpm, not npm.")),
        ("web/CLAUDE.md", "- Use pnpm, not npm.\n", ("not_loaded", 1, "Use pnpm, not npm.")),
        (".claude/skills/deps/SKILL.md", "---\nname: deps\n---\nNever use pnpm.\n", ("opposite", 4, "Never use pnpm.")),
        ("CLAUDE.md", "```\nUse npm, not pnpm.\n```\n\n<!-- Use pnpm, not npm. -->\n", None),
        ("CLAUDE.md", "## Never\n\n- Use npm\n", None),
        ("CLAUDE.md", "- The pnpm store is cached in CI.\n", None),
        ("node_modules/CLAUDE.md", "- Use npm, not pnpm.\n", None),
    ],
)
def test_words_find_the_line(tmp_path, name, text, expected):
    root = tmp_path / "shop"
    write(root / name, text)
    lines = written_lines(InstructionFiles(), [Addressee("claude-code", root)], PNPM, LessonRecord("0123abcd", ""))
    assert [(line.kind, line.passage.line, line.words) for line in lines] == ([expected] if expected else [])


def test_a_rule_inside_a_paragraph_is_told_from_its_neighbours():
    text = f"{'Prices are whole cents. ' * 9}Use pnpm. <!-- rule:0123abcd --> Test it.\n"
    passages = passages_in(Path("AGENTS.md"), text)
    assert [(passage.sentences[-1], passage.rule_id) for passage in passages] == [
        ("Prices are whole cents.", ""),
        ("Use pnpm.", "0123abcd"),
        ("Test it.", ""),
    ]


def test_a_line_that_is_loaded_is_named_in_place_of_a_proposal(shop):
    file = write(shop.folder / "AGENTS.md", "# Tools\n\n* Use `pnpm`, never `npm`.\n")
    id = shop.proposal()
    (rule,) = shop.rules()
    assert (rule["status"], rule["ignored"], shop.pending()) == ("stated", True, "")
    for command in (["rules", "list"], ["show", id]):
        assert f"{file}:3 says it already" in shop.extractor(*command).stdout


def test_a_line_is_not_called_ignored_if_the_agent_was_not_corrected(shop):
    write(shop.folder / "AGENTS.md", "- Use pnpm, not npm.\n")
    tell(shop, PNPM, PNPM)
    announced = shop.run()
    assert "AGENTS.md:1" in announced
    assert "ignored" not in announced


def test_the_offer_rewords_that_very_line(shop):
    file = write(shop.folder / "AGENTS.md", "# Tools\n\n- Use `pnpm`, never `npm`.\n- Prices are cents.\n")
    id = shop.proposal()
    carry_out(shop, only_line(shop)["commands"][0])
    assert file.read_text() == f"# Tools\n\n- {PNPM} <!-- rule:{id} -->\n- Prices are cents.\n"


def test_a_guard_goes_on_that_very_line(shop):
    file = write(shop.folder / "AGENTS.md", "- Use `pnpm`, never `npm`.\n")
    shop.extractor("rules", "approve", shop.proposal(), "--block", "npm install")
    (line,) = file.read_text().splitlines()
    assert line.startswith("- Use `pnpm`, never `npm`. <!-- rule:")
    assert shop.rules()[0]["guard"]["command"] == "npm install"


def test_undo_gives_the_line_back_without_a_proposal(shop):
    file = write(shop.folder / "AGENTS.md", "- Use `pnpm`, never `npm`.\n")
    id = shop.proposal()
    shop.extractor("rules", "approve", id, "--text", "Install with pnpm.")
    shop.extractor("rules", "undo", id)
    assert (file.read_text(), shop.rules()[0]["status"]) == ("- Use `pnpm`, never `npm`.\n", "stated")


@pytest.mark.parametrize(("line", "offer"), [("Use `pnpm`, never `npm`.", 0), ("Use npm, not pnpm.", 1)])
def test_a_line_for_every_project_gives_way_only_to_a_rule_for_everywhere(shop, home, line, offer):
    file = write(home / ".codex/AGENTS.md", f"- {line}\n")
    id = shop.proposal()
    assert "--everywhere" in shop.extractor("rules", "approve", id, "--text", PNPM, "--replace", code=2).stderr
    carry_out(shop, only_line(shop)["commands"][offer])
    assert file.read_text() == f"- {PNPM} <!-- rule:{id} -->\n"


def test_a_rule_that_the_user_adds_in_other_words_is_no_twin(shop):
    file = write(shop.folder / "AGENTS.md", "- Use `pnpm`, never `npm`.\n")
    shop.extractor("rules", "add", "Use pnpm, not npm.", "--project", shop.folder, "--agent", "codex")
    assert file.read_text().count("pnpm") == 1


def test_a_line_that_the_agent_does_not_load_is_brought_to_it(shop):
    shared = write(shop.folder / "AGENTS.md", "# Shop\n\n- Use pnpm, not npm.\n")
    own = write(shop.folder / "CLAUDE.md", "See AGENTS.md.\n")
    shop.proposal("claude-code")
    line = only_line(shop)
    assert (line["kind"], line["path"], line["line"], line["agents"]) == ("not_loaded", str(shared), 3, ["claude-code"])
    assert "AGENTS.md:3 says it, but claude-code does not load" in shop.pending()

    carry_out(shop, line["commands"][0])
    assert (own.read_text().count("pnpm"), shared.read_text().count("pnpm")) == (1, 1)


def test_a_file_that_the_agent_does_not_load_can_be_imported(shop):
    write(shop.folder / "AGENTS.md", "- Use pnpm, not npm.\n")
    write(shop.folder / "CLAUDE.md", "See AGENTS.md.")
    shop.proposal("claude-code")
    subprocess.run(only_line(shop)["commands"][1], shell=True, check=True)
    assert only_line(shop)["kind"] == "loaded"
    assert shop.extractor.json("review", "--list")["proposals"] == []


def test_a_secret_in_a_line_is_masked(shop):
    token = f"ghp_{'a1B2' * 9}"
    write(shop.folder / "GEMINI.md", f"- Use pnpm, not npm, with {token}.\n")
    shop.proposal()
    assert only_line(shop)["kind"] == "not_loaded"
    assert token not in shop.pending() + shop.extractor("rules", "list", "--json").stdout


def test_a_line_that_says_the_opposite_is_replaced_only_when_asked(shop):
    before = "Prices are cents. Use npm, not pnpm. Tests are in spec/.\n"
    file = write(shop.folder / "AGENTS.md", before)
    id = shop.proposal()
    assert "AGENTS.md:1 says the opposite" in shop.pending()
    assert "--replace" in shop.extractor("rules", "approve", id, code=1).stderr
    assert file.read_text() == before

    carry_out(shop, *only_line(shop)["commands"])
    assert "Use npm" not in file.read_text()
    assert all(words in file.read_text() for words in ("Prices are cents.", PNPM, "Tests are in spec/."))
    shop.extractor("rules", "undo", id)
    assert file.read_text() == before


def test_a_line_that_says_the_opposite_can_be_kept(shop):
    file = write(shop.folder / "AGENTS.md", "- Use npm, not pnpm.\n")
    assert "stays" in shop.extractor("rules", "approve", shop.proposal(), "--keep-both").stdout
    assert file.read_text().count("pnpm") == 2


def test_what_only_claude_codes_memory_has_is_still_proposed(shop, home):
    folder = re.sub(r"[^A-Za-z0-9]", "-", str(shop.folder))
    memory = write(home / ".claude/projects" / folder / "memory/MEMORY.md", "- Use pnpm, not npm.\n")
    shop.proposal("claude-code")
    line = only_line(shop)
    assert (shop.rules()[0]["status"], line["kind"], line["path"]) == ("proposed", "memory", str(memory))
    assert "the other agents lack it" in shop.pending()

    carry_out(shop, *line["commands"])
    assert memory.read_text() == "- Use pnpm, not npm.\n"


def test_a_line_that_a_model_found_is_followed_when_it_moves(shop, model):
    file = write(shop.folder / "AGENTS.md", "A bug is mended once it cannot come back.\n")
    tell(shop, "Add a regression test.", "It needs a regression test.")
    shop.run()
    write(file, f"# Shop\n\n{file.read_text()}")
    assert (only_line(shop)["kind"], only_line(shop)["line"]) == ("loaded", 3)

    write(file, "# Shop\n")
    assert "has changed or gone" in shop.extractor("rules", "list").stdout


def test_a_model_finds_the_opposite_in_other_words(shop, model):
    file = write(shop.folder / "AGENTS.md", "- Start each change as a draft.\n")
    tell(shop, "Open it ready for review.", "Ready for review, please.")
    command = re.search(r"extractor rules approve \w+ --replace", shop.run())[0]
    carry_out(shop, command)
    assert file.read_text().startswith(f"- {READY} <!-- rule:")
    assert "draft" not in file.read_text()


@pytest.mark.parametrize(("started_in", "kind"), [("services/api/src", "loaded"), ("web", "not_loaded")])
def test_a_line_in_a_sub_folder_is_loaded_by_the_sessions_that_start_there(tmp_path, started_in, kind):
    root = tmp_path / "shop"
    (root / started_in).mkdir(parents=True)
    write(root / "services/api/CLAUDE.md", "- Use pnpm, not npm.\n")
    session = Session("claude-code", "s", "/logs/s", "shop", folder=str(root / started_in), root=str(root))
    (line,) = written_lines(InstructionFiles(), [addressee_of(session)], PNPM, LessonRecord("0123abcd", ""))
    assert line.kind == kind

"""`connect` installs the skill, and `--remove` and `uninstall` take it out."""

import re
import shlex
import subprocess

import frontmatter
import pytest

SKILL = "skills/review-lessons/SKILL.md"
FOLDERS = {"claude-code": ".claude", "codex": ".agents", "gemini": ".agents", "openclaw": ".openclaw"}


@pytest.mark.parametrize("agent", FOLDERS)
def test_each_agent_gets_the_skill_where_it_looks(extractor, home, agent):
    extractor("connect", agent, "--yes")
    skill = frontmatter.load(home / FOLDERS[agent] / SKILL)
    assert skill.keys() == {"name", "description"}  # No field grants a permission.
    assert skill["name"] == "review-lessons"
    assert "Connected already" in extractor("connect", agent, "--yes").stdout


def test_its_command_works_with_nothing_on_the_path(extractor, told, home, tmp_path):
    extractor("connect", "codex", "--yes")
    command = re.search(r"`(\S+ lessons waiting)`", (home / ".agents" / SKILL).read_text())[1]
    bare = {"HOME": str(tmp_path / "elsewhere"), "PATH": ""}
    done = subprocess.run(shlex.split(command), cwd=told.folder, env=bare, capture_output=True, text=True)
    assert "pnpm" in done.stdout


def test_printing_installs_nothing(extractor, home):
    assert "Install the skill" in extractor("connect", "openclaw", "--print").stdout
    assert not (home / ".openclaw").exists()


def test_a_shared_copy_stays_until_its_last_agent_is_disconnected(extractor, home):
    extractor("connect", "codex", "gemini", "--yes")
    extractor("connect", "codex", "--remove", "--yes")
    assert (home / ".agents" / SKILL).exists()
    extractor("connect", "gemini", "--remove", "--yes")
    assert not (home / ".agents").exists()


def test_uninstall_takes_out_only_our_files(extractor, home):
    extractor("connect", *FOLDERS, "--yes")
    theirs = (home / ".claude" / SKILL).with_name("notes.txt")
    theirs.write_text("Mine.")
    extractor("uninstall")
    assert list(home.glob(f".*/{SKILL}")) == []
    assert theirs.read_text() == "Mine."


def test_a_skill_of_the_users_with_that_name_is_left_alone(extractor, home):
    theirs = home / ".claude" / SKILL
    theirs.parent.mkdir(parents=True)
    theirs.write_text("My own way to review lessons.")
    assert "not ours" in extractor("connect", "claude-code", "--yes").stdout
    extractor("connect", "--remove", "--yes")
    assert theirs.read_text() == "My own way to review lessons."


def test_a_linked_folder_of_skills_gets_one_copy(extractor, home):
    (home / ".agents" / "skills").mkdir(parents=True)
    (home / ".claude").mkdir()
    (home / ".claude" / "skills").symlink_to(home / ".agents" / "skills")
    extractor("connect", "claude-code", "codex", "--yes")
    assert "Connected already" in extractor("connect", "claude-code", "codex", "--yes").stdout
    extractor("connect", "--remove", "--yes")
    assert list((home / ".claude" / "skills").iterdir()) == []

import os
import random
import re
import time
import tomllib

import msgspec
import pytest

from extractor.settings.config import Announce, Claude, Config, Offline, read_config
from extractor.setup.config_file import config_text
from tests import logs
from tests.install.terminal import at_terminal
from tests.install.units import AWKWARD, KEY, SLACK, snapshot


@pytest.fixture
def fresh(extractor):
    extractor.config.unlink()
    return extractor


def vault(home, name="Garden"):
    (home / "Documents" / name / ".obsidian").mkdir(parents=True)
    return home / "Documents" / name


def graph(home):
    for folder in ("logseq", "journals"):
        (home / "Notes/Outline" / folder).mkdir(parents=True)
    return home / "Notes/Outline"


def keys(table, prefix=""):
    inner = [keys(value, f"{key}.") for key, value in table.items() if isinstance(value, dict) and key != "sources"]
    return {prefix + key for key in table}.union(*inner)


def test_a_discovered_vault_is_written_to_only_once_init_has_confirmed_it(fresh, home):
    garden = vault(home)
    logs.write("claude-code", home, start=time.time() - 3000)
    fresh("run-once", "--state", home / "before")
    assert not list(garden.glob("*.md"))

    shown = fresh("init", "--yes").stdout
    assert f"claude-code: 1 session in {home}/.claude/projects" in shown
    assert f"Obsidian: {garden}" in shown
    assert "extractor install" in shown
    fresh("run-once")
    assert "retail" in next(garden.glob("*.md")).read_text()


def test_yes_picks_none_of_several_vaults_and_writes_nothing_but_a_private_config(fresh, home):
    garden, outline, workspace = vault(home), graph(home), home / ".openclaw/workspace"
    (workspace / ".obsidian").mkdir(parents=True)
    (home / "Notes/Agent").symlink_to(workspace)
    logs.write("openclaw-jsonl", home, project="main")
    before = snapshot()
    result = fresh.json("init", "--yes")

    assert [(each["path"], each["kind"]) for each in result["vaults"]] == [
        (str(garden), "obsidian"),
        (str(outline), "logseq"),
    ]
    assert [each["agent"] for each in result["sources"]] == ["openclaw"]
    assert {"folder": str(workspace), "is_workspace": True} in result["notes"]
    assert snapshot().keys() - before.keys() == {fresh.config}
    assert fresh.config.stat().st_mode & 0o777 == 0o600
    assert read_config(fresh.config) == Config()  # So an agent that is installed later is found too.


def test_a_vault_with_broken_settings_is_named_and_not_chosen(fresh, home):
    (vault(home) / ".obsidian/daily-notes.json").write_text("{")
    shown = fresh("init", "--yes").stdout
    assert "daily-notes.json" in shown
    assert "None found" in shown
    assert read_config(fresh.config).notes == ""


def test_without_a_terminal_or_yes_nothing_is_written(fresh):
    assert fresh.json("init", code=2)["fix"] == "Add --yes."
    assert "--yes" in fresh("init", stdin="y\n" * 3, code=2).stderr
    assert not fresh.config.exists()


def test_flags_are_written_as_absolute_paths_and_the_next_commands_name_the_config(fresh, tmp_path):
    flags = ["--logs", "a", "--logs", AWKWARD, "--notes", AWKWARD, "--state", "s", "--timezone", "Asia/Tokyo"]
    result = fresh.json("init", "--yes", "--config", "new folder/mine.toml", *flags, cwd=tmp_path)

    awkward = str(tmp_path / AWKWARD)
    expected = Config([str(tmp_path / "a"), awkward], awkward, str(tmp_path / "s"), timezone="Asia/Tokyo")
    assert read_config(tmp_path / "new folder/mine.toml") == expected
    assert len(result["warnings"]) == 2  # Neither folder of logs exists.
    assert all(command.endswith(f"--config '{tmp_path}/new folder/mine.toml'") for command in result["next"])
    assert not fresh.config.exists()


def test_paths_that_cannot_work_are_refused(fresh, home):
    (home / "file").touch()
    os.mkfifo(home / "pipe")
    assert "not a folder" in fresh.json("init", "-y", "--notes", home / "file", code=2)["message"]
    assert "not a folder" in fresh.json("init", "-y", "--state", home / "file/state", code=2)["message"]
    assert "not UTF-8" in fresh.json("init", "-y", "--notes", os.fsdecode(b"/caf\xe9"), code=2)["message"]
    assert "not a file" in fresh.json("init", "-y", "--force", "--config", home / "pipe", code=2)["message"]
    assert not fresh.config.exists()


def test_it_says_what_leaves_the_machine_and_writes_down_no_secret(fresh):
    shown = fresh("init", "--yes", env={"ANTHROPIC_API_KEY": KEY, "EXTRACTOR_SLACK_WEBHOOK": SLACK}).stdout
    for words in ("redacted excerpts", "go to Anthropic", "its key is set", "Set: Slack", "gets counts"):
        assert words in shown
    assert not [secret for secret in (KEY, SLACK) if secret in shown + fresh.config.read_text()]


def test_an_existing_config_is_kept(extractor, home):
    vault(home)
    before = snapshot()
    assert extractor.json("init", "--yes", "--notes", extractor.notes)["written"] is False
    assert "--force" in extractor.json("init", "--yes", "--notes", home, code=2)["fix"]
    assert "Kept" in at_terminal(extractor, "", "init")
    assert snapshot() == before


def test_force_keeps_the_values_the_link_and_every_earlier_copy(extractor, home):
    extractor.configure(f"# mine\n[announce]\nslack_webhook = '{SLACK}'")
    original = extractor.config.read_bytes()
    extractor.config.symlink_to(extractor.config.rename(home / "dotfile.toml"))
    first = extractor.json("init", "--yes", "--force", "--notes", home)["backup"]

    config = read_config(home / "dotfile.toml")
    assert (config.notes, config.state, config.announce.slack_webhook) == (str(home), str(extractor.state), SLACK)

    extractor.config.write_bytes(b"\xff broken")
    assert "--force" in extractor.json("init", "--yes", code=2)["fix"]
    second = extractor.json("init", "--yes", "--force")["backup"]
    assert [(home / copy).read_bytes() for copy in (first, second)] == [original, b"\xff broken"]


def test_on_a_terminal_it_shows_then_asks_until_the_answer_will_do(fresh, home):
    garden, outline = vault(home), graph(home)
    (home / "file").touch()
    shown = at_terminal(fresh, "y\n9\n~/file\n2\n\n", "init")
    assert shown.index(f"Logseq: {outline}") < shown.index(f"1. {garden}")
    assert shown.count("not on the list") == 2
    assert "not a folder" in shown
    assert read_config(fresh.config).notes == str(outline)


@pytest.mark.parametrize(
    ("typed", "notes", "judge"),
    [
        ("\n\n\n", "Documents/Garden", "offline"),
        ("2\ny\ny\ny\n", "", "anthropic"),
        ("~/日記 2\nn\ny\n", "日記 2", "offline"),
    ],
)
def test_the_answers_choose_the_notes_and_the_judge(fresh, home, hook, typed, notes, judge):
    vault(home)
    shown = at_terminal(fresh, typed, "init", env={"ANTHROPIC_API_KEY": KEY, "ANTHROPIC_BASE_URL": hook.address})
    assert shown.index("billed to your ANTHROPIC_API_KEY") < shown.index("Which judge?")
    config = read_config(fresh.config)
    assert (config.notes, config.judge) == (notes and str(home / notes), judge)


@pytest.mark.parametrize(("typed", "code"), [("\nn\n", 1), ("\x04", 130)])
def test_no_and_ctrl_d_write_nothing(fresh, typed, code):
    at_terminal(fresh, typed, "init", code=code)
    assert not fresh.config.exists()


def test_the_config_shows_every_key_with_an_example_that_works(tmp_path):
    (tmp_path / "all.toml").write_text(text := re.sub(r"(?m)^# (?=\w+ = )", "", config_text(Config())))
    assert keys(tomllib.loads(text)) == keys(msgspec.to_builtins(Config()))
    assert read_config(tmp_path / "all.toml").sources


def test_any_text_comes_back_from_the_config_as_it_went_in():
    chance = random.Random(3)
    pieces = [*"\"'\\\n\r\t\x01\x7f\x85\u2028#=[] é日🙂", '"""', "\n[rules]\n", "\\u0041"]

    def text():
        return "x" + "".join(chance.choices(pieces, k=8))

    for _ in range(200):
        config = Config([text(), text()], text(), sources={text(): text()}, timeout=chance.uniform(1, 900))
        config.announce = Announce(text(), exclude_projects=[text()], weekly_digest=True)
        config.claude, config.offline = Claude(chance.choice([0.0, 1e-7, float("inf")])), Offline(phrases=[text()])
        assert msgspec.convert(tomllib.loads(config_text(config)), Config) == config

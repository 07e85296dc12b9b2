"""After the config, `init` offers the past, the proposals, the agents and the timer."""

import json
import sys

import pytest

from extractor.settings.config import read_config
from tests import logs
from tests.install.terminal import at_terminal
from tests.install.units import snapshot, unit
from tests.servers import Claude
from tests.talks import DAY, PNPM, corrected, entries, log


def test_yes_to_each_step_leaves_nothing_to_do(extractor, home):
    (home / ".claude").mkdir()
    log(extractor, corrected("the flour order"), "recent", ago=20 * DAY)
    log(extractor, corrected("the oven timer"), "old", ago=40 * DAY)
    shown = at_terminal(extractor, "\n\n\n", "init")

    assert "2 exchanges in 1 session" in shown
    assert ["flour" in entry for entry in entries(extractor)] == [True]
    assert "hooks" in json.loads((home / ".claude/settings.json").read_text())
    assert unit(".timer").exists() or sys.platform == "darwin"
    assert shown.partition("Next")[2].count("extractor ") == 1


def test_no_to_each_step_changes_nothing_but_names_its_command(extractor, home):
    (home / ".claude").mkdir()
    log(extractor, ago=DAY)
    before = snapshot()
    shown = at_terminal(extractor, "n\nn\nn\n", "init")

    assert snapshot() == before
    assert not extractor.state.exists()
    for command in ("run-once --since 30d", "connect", "install"):
        assert f"extractor {command}" in shown.partition("Next")[2]


def test_a_history_that_is_older_than_30_days_is_offered_whole(extractor):
    log(extractor, ago=90 * DAY)
    assert "older sessions" in at_terminal(extractor, "y\n", "init")
    assert len(entries(extractor)) == 1


def test_a_models_cost_is_estimated_before_anything_is_sent(extractor):
    log(extractor, ago=DAY)
    with Claude() as claude:
        shown = at_terminal(extractor, "n\n", "init", env=claude.env)
    assert "an estimated $0.00" in shown
    assert claude.requests == []


def test_what_was_told_twice_is_offered_for_review(extractor):
    log(extractor, PNPM, "s1", ago=3 * DAY)
    log(extractor, PNPM, "s2", ago=DAY)
    assert "has given 1 proposed rule" in at_terminal(extractor, "y\nn\n", "init")


def test_without_a_service_manager_the_alternatives_are_named(extractor, managers):
    managers.fail("ctl")
    assert "extractor serve" in at_terminal(extractor, "", "init")


def test_the_judge_command_is_asked_for(extractor):
    at_terminal(extractor, "\n'unclosed\n/bin/cat -u\ny\ny\n", "init", "--force", "--judge", "command")
    assert read_config(extractor.config).judge_command == ["/bin/cat", "-u"]


def test_without_a_judge_command_no_config_is_written(extractor):
    extractor.config.unlink()
    assert "--judge-command" in extractor.json("init", "--yes", "--judge", "command", code=2)["fix"]
    assert not extractor.config.exists()


def test_a_judge_command_that_is_not_installed_is_refused(extractor):
    extractor.config.unlink()
    assert "no program asker" in extractor.json("init", "--yes", "--judge-command", "asker -q", code=2)["message"]
    assert not extractor.config.exists()


def test_without_a_service_manager_the_next_step_is_the_daemon(extractor, managers):
    assert "extractor install" in extractor.json("init", "--yes", "--force")["next"]
    managers.fail("print" if sys.platform == "darwin" else "Version")
    commands = extractor.json("init", "--yes", "--force")["next"]
    assert "extractor serve" in commands
    assert "extractor install" not in commands


def test_a_flag_gives_the_judge_command(extractor, tmp_path):
    (tmp_path / "ask").touch(mode=0o755)
    extractor("init", "--yes", "--force", "--judge-command", "./ask --as 'a b'", cwd=tmp_path)
    config = read_config(extractor.config)
    assert (config.judge, config.judge_command) == ("command", [str(tmp_path / "ask"), "--as", "a b"])


def test_only_the_first_run_says_where_reading_starts(extractor):
    log(extractor, corrected("the flour order"), "s1")
    assert "--since 30d" in extractor("run-once").stdout
    log(extractor, corrected("the oven timer"), "s2")
    assert "--since" not in extractor("run-once").stdout


@pytest.mark.parametrize("on_terminal", [False, True])
def test_a_quiet_first_run_says_it_only_to_a_person(extractor, on_terminal):
    log(extractor, logs.UNEVENTFUL)
    if on_terminal:
        assert "Reading starts at" in at_terminal(extractor, "", "run-once")
    else:
        done = extractor("run-once")
        assert (done.stdout, done.stderr) == ("NO_REPLY\n", "")


def test_help_groups_the_commands(extractor):
    shown = extractor("--help").stdout
    order = [shown.index(words) for words in ("Daily use:", " review ", "Set-up:", " init ", "Analysis:", " report ")]
    assert order == sorted(order)

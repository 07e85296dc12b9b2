"""The timer gets a model's address and its key together, or neither."""

import json
import os
import shutil

import pytest

from tests.install.units import KEY, flag, variables

INSTALL = ("install", "--platform", "systemd", "--yes")
ADDRESS = {"ANTHROPIC_BASE_URL": "http://127.0.0.1:9/gateway"}
TOKEN = {"ANTHROPIC_AUTH_TOKEN": KEY}
BEDROCK = {"CLAUDE_CODE_USE_BEDROCK": "1", "AWS_PROFILE": "bakery"}


def given():
    return {name: value for name, value in variables("systemd").items() if value}


@pytest.mark.parametrize("judge", ["claude-cli", "command"])
def test_a_gateway_reaches_the_timer_only_with_its_token(extractor, judge):
    extractor.configure(f"judge = '{judge}'\njudge_command = ['claude', '-p']")
    extractor(*INSTALL, env=ADDRESS | TOKEN)
    assert flag("systemd", "--judge") == "offline"
    assert not given().keys() & (ADDRESS | TOKEN).keys()

    extractor(*INSTALL, "--with-key", env=ADDRESS | TOKEN)
    assert (ADDRESS | TOKEN).items() <= given().items()


def test_a_gateway_in_claudes_settings_needs_the_shells_token_too(extractor, home):
    extractor.configure("judge = 'claude-cli'")
    (home / ".claude").mkdir()
    (home / ".claude/settings.json").write_text(json.dumps({"env": ADDRESS}))
    assert extractor.json(*INSTALL, env=TOKEN)["judge"] == "offline"


def test_a_gateway_that_has_no_key_is_refused_until_the_config_names_it(extractor):
    extractor.configure("judge = 'claude-cli'")
    assert "would send its login" in extractor.json(*INSTALL, env=ADDRESS, code=2)["message"]
    extractor.configure("judge = 'claude-cli'\nlogin_gateway = '127.0.0.1:9'")
    assert extractor.json(*INSTALL, env=ADDRESS)["judge"] == "claude-cli"


def test_a_new_key_does_not_go_to_the_earlier_address(extractor):
    extractor(*INSTALL, "--with-key", env=ADDRESS | {"ANTHROPIC_API_KEY": KEY})
    extractor(*INSTALL, "--with-key", env={"ANTHROPIC_API_KEY": f"{KEY}2"})
    assert given()["ANTHROPIC_API_KEY"] == f"{KEY}2"
    assert variables("systemd")["ANTHROPIC_BASE_URL"] == ""  # So that the service manager's own does not count.


def test_the_earlier_key_does_not_go_to_a_new_address(extractor):
    extractor(*INSTALL, "--with-key", env={"ANTHROPIC_API_KEY": KEY})
    extractor(*INSTALL, env=ADDRESS)
    assert "ANTHROPIC_BASE_URL" not in given()
    extractor(*INSTALL, "--with-key", env=ADDRESS, code=2)


@pytest.mark.parametrize("dropped", [*ADDRESS, *TOKEN])
def test_dropping_either_drops_both(extractor, dropped):
    extractor.configure("judge = 'claude-cli'")
    extractor(*INSTALL, "--with-key", env=ADDRESS | TOKEN)
    extractor(*INSTALL, env={dropped: ""})
    assert not given().keys() & (ADDRESS | TOKEN).keys()


def test_the_timer_stays_on_bedrock(extractor):
    extractor.configure("judge = 'claude-cli'")
    assert "go to Amazon Bedrock" in extractor(*INSTALL, env=BEDROCK).stdout
    assert BEDROCK.items() <= given().items()


def test_without_its_cloud_key_the_timer_judges_offline(extractor):
    extractor.configure("judge = 'claude-cli'")
    assert extractor.json(*INSTALL, env=BEDROCK | {"AWS_BEARER_TOKEN_BEDROCK": KEY})["judge"] == "offline"


def test_doctor_tells_the_timers_recipient_from_the_shells(extractor):
    extractor.configure("judge = 'claude-cli'")
    extractor(*INSTALL)
    lines = extractor("doctor", env=BEDROCK, code=None).stdout.splitlines()
    assert any("manual runs only" in line and "Amazon Bedrock" in line for line in lines)
    assert any("the timer's runs only" in line and "go to Anthropic" in line for line in lines)


def test_the_timer_finds_its_program_when_the_shells_link_to_it_is_gone(extractor, tmp_path):
    extractor.configure("judge = 'codex-cli'")
    (tmp_path / "node").mkdir()
    (tmp_path / "node/codex").touch(mode=0o755)
    link = tmp_path / "for-this-shell"
    link.symlink_to(tmp_path / "node")
    extractor(*INSTALL, env={"PATH": os.pathsep.join([str(link), os.environ["PATH"]])})
    link.unlink()
    assert shutil.which("codex", path=given()["PATH"]) == str(tmp_path / "node/codex")

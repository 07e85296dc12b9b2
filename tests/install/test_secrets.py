"""The private file, and consent to the key."""

from pathlib import Path

import pytest

from tests.install.terminal import at_terminal
from tests.install.units import KEY, SLACK, flag, snapshot, variables

CLAUDE = {"ANTHROPIC_API_KEY": KEY, "ANTHROPIC_BASE_URL": "http://127.0.0.1:9"}
INSTALL = ("install", "--platform", "systemd")


def is_offline(platform="systemd"):
    return flag(platform, "--judge") == "offline" and not CLAUDE.keys() & variables(platform).keys()


def test_secrets_are_in_the_private_file_and_nowhere_else(extractor, managers, platform):
    secrets = {"ANTHROPIC_API_KEY": KEY, "EXTRACTOR_SLACK_WEBHOOK": SLACK, "https_proxy": "http://me:wren@127.0.0.1:9"}
    shell = secrets | {"CODEX_HOME": "/srv/codex", "UNRELATED_TOKEN": "not ours"}
    runs = (["--print"], ["--print", "--json"], [])
    replies = [extractor("install", "--platform", platform, "--with-key", *flags, env=shell) for flags in runs]

    private = Path(flag(platform, "--environment"))
    assert private.parent == extractor.config.parent
    assert private.stat().st_mode & 0o777 == 0o600
    assert (secrets | {"CODEX_HOME": "/srv/codex", "TZ": "UTC"}).items() <= variables(platform).items()
    assert "UNRELATED_TOKEN" not in variables(platform)
    others = [text.decode() for path, text in snapshot().items() if path != private]
    public = "".join([*others, *managers.calls(), *(reply.stdout + reply.stderr for reply in replies)])
    assert not [secret for secret in secrets.values() if secret in public]


@pytest.mark.parametrize("flags", [["--yes"], [], ["--yes", "--judge", "anthropic"]])
def test_without_consent_the_job_is_offline_whatever_the_config_says(extractor, flags):
    extractor.configure("judge = 'anthropic'")
    assert "judges offline" in extractor(*INSTALL, *flags, env=CLAUDE, stdin="y\n").stdout
    assert is_offline()


def test_a_yes_on_a_terminal_hands_over_the_key_after_saying_what_it_means(extractor):
    extractor.configure("[claude]\ndaily_cap_usd = 0.25")
    told, _ = at_terminal(extractor, "y\n", *INSTALL, env=CLAUDE).split("this key?")

    assert "redacted excerpts of your sessions, notes and agent instructions go to Anthropic" in told
    assert "$0.25 a day" in told
    assert CLAUDE.items() <= variables("systemd").items()
    assert flag("systemd", "--judge") is None


def test_the_answer_is_no_by_default_and_yes_does_not_answer_it(extractor):
    assert "this key?" in at_terminal(extractor, "\n", *INSTALL, env=CLAUDE)
    assert is_offline()
    assert "this key?" not in at_terminal(extractor, "y\n", *INSTALL, "--yes", env=CLAUDE)
    assert is_offline()


def test_with_key_needs_a_key(extractor):
    assert "ANTHROPIC_API_KEY" in extractor.json(*INSTALL, "--with-key", code=2)["message"]


def test_consent_holds_for_the_key_it_was_given_for_until_it_is_taken_back(extractor):
    extractor(*INSTALL, "--with-key", env=CLAUDE)

    reply = extractor(*INSTALL, "--yes", env={"ANTHROPIC_API_KEY": KEY + "2"})
    assert "keeps the key" in reply.stdout
    assert CLAUDE.items() <= variables("systemd").items()

    extractor(*INSTALL, "--without-key", env=CLAUDE)
    assert is_offline()


def test_a_shell_that_lacks_a_variable_keeps_it_and_says_so(extractor, home, monkeypatch):
    extractor.config.unlink()
    shell = {"EXTRACTOR_SLACK_WEBHOOK": SLACK, "XDG_CONFIG_HOME": f"{home}/c", "XDG_STATE_HOME": f"{home}/s"}
    extractor(*INSTALL, "--with-key", env=shell | CLAUDE)
    before = snapshot()

    monkeypatch.delenv("XDG_CONFIG_HOME")
    said = extractor("install", "--yes").stdout
    assert snapshot() == before
    assert all(name in said for name in shell | CLAUDE)

    extractor("install", env={"EXTRACTOR_SLACK_WEBHOOK": ""})
    assert "EXTRACTOR_SLACK_WEBHOOK" not in variables("systemd")


def test_the_private_file_moves_with_the_config(extractor, home):
    extractor(*INSTALL, env={"EXTRACTOR_SLACK_WEBHOOK": SLACK})
    (home / "other.toml").touch()
    extractor(*INSTALL, "--config", home / "other.toml")
    assert [path.parent for path, text in snapshot().items() if SLACK.encode() in text] == [home]


def test_a_damaged_private_file_is_replaced_with_a_word(extractor):
    extractor(*INSTALL)
    Path(flag("systemd", "--environment")).write_text("{")
    assert "was damaged" in extractor(*INSTALL).stdout
    assert variables("systemd")["TZ"] == "UTC"

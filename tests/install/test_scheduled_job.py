"""The units' own command lines, run as a service manager runs them."""

import re
import socket
import time
from pathlib import Path

import pytest

from extractor import sources
from extractor.schedule.installers.variables import FOR_EVERY_RUN
from tests import logs
from tests.install.units import AWKWARD, KEY, fire


def correction_in(folder, agent="claude-code"):
    logs.write(agent, folder, start=time.time() - 3000)


def test_the_job_finds_the_shells_logs_and_the_health_check_finds_the_job(extractor, platform, home):
    extractor.config.unlink()
    folder = home / AWKWARD
    correction_in(folder, "codex")
    (home / "extractor").mkdir()
    (home / "extractor/__init__.py").write_text("raise SystemExit('a stray folder was imported')")
    shell = {"CODEX_HOME": str(folder / ".codex"), "XDG_STATE_HOME": str(folder / "state")}
    extractor("install", "--platform", platform, "--notes", folder / "notes", env=shell)

    assert fire(platform, health=True).returncode == 2
    run = fire(platform)
    assert (run.returncode, run.stderr) == (0, "")
    assert "retail" in next((folder / "notes").glob("????-??-??.md")).read_text()
    assert fire(platform, health=True).returncode == 0


def test_a_webhook_from_the_installing_shell_hears_of_trouble_entries_and_recovery(extractor, hook):
    extractor("install", "--platform", "systemd", env={"EXTRACTOR_SLACK_WEBHOOK": hook.url})
    fire("systemd", health=True)
    correction_in(extractor.logs)
    fire("systemd")
    fire("systemd", health=True)

    trouble, entry, recovery = (request.body["text"] for request in hook.requests)
    assert "needs attention" in trouble
    assert "retail" in entry
    assert "recovered" in recovery


def test_the_job_reads_a_config_that_is_written_after_install(extractor, home, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(home / "dotfiles"))
    extractor("install", "--platform", "systemd")
    extractor.config.rename(home / "dotfiles/lesson-extractor/config.toml")
    correction_in(extractor.logs)

    assert fire("systemd").returncode == 0
    assert "retail" in extractor.written()


def test_a_key_in_the_managers_own_environment_is_not_used(extractor):
    extractor.configure("judge = 'anthropic'\ntimeout = 60")
    correction_in(extractor.logs)
    extractor("install", "--platform", "systemd", "--yes")

    with socket.create_server(("127.0.0.1", 0)) as api:
        run = fire("systemd", ANTHROPIC_API_KEY=KEY, ANTHROPIC_BASE_URL=f"http://127.0.0.1:{api.getsockname()[1]}")
        api.setblocking(False)
        with pytest.raises(BlockingIOError):
            api.accept()
    assert run.returncode == 0
    assert "retail" in extractor.written()


def test_every_variable_that_moves_an_agents_logs_is_handed_to_the_job():
    code = "".join(path.read_text() for path in Path(sources.__file__).parent.rglob("*.py"))
    read = set(re.findall(r'(?:env_path|environ\.get)\("(\w+)"', code))
    assert "OPENCODE_DB" in read
    assert {*read, "CODEX_HOME"} <= set(FOR_EVERY_RUN)

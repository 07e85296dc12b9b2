"""What `doctor` and `status` learn about the timer."""

import subprocess
import sys
import time
from pathlib import Path

import pytest

from extractor.schedule.installers.checks import timer_problems
from extractor.schedule.installers.installed import is_installed, scheduled_job
from extractor.settings import load_settings
from tests.install.units import AWKWARD, SLACK, flag, schedule, snapshot


def problems():
    return [problem.message for problem in timer_problems(load_settings(None, {}))]


def firing():
    job = scheduled_job(load_settings(None, {}))
    return job and job.next_firing


@pytest.fixture
def installed(extractor, platform):
    extractor("install", "--platform", platform, env={"EXTRACTOR_SLACK_WEBHOOK": SLACK})


def test_no_manager_is_asked_whether_there_is_a_timer(managers):
    assert (is_installed(), firing()) == (False, None)
    assert managers.calls() == []


def test_a_fresh_timer_has_no_problems_and_fires_within_four_hours(installed):
    assert (is_installed(), problems()) == (True, [])
    assert firing() % 3600 == 0
    assert 0 < firing() - time.time() <= 4 * 3600


def test_the_flags_of_install_need_not_be_repeated(extractor, platform, tmp_path):
    job = schedule(extractor, expr="17 * * * *").rename(tmp_path / AWKWARD)
    extractor.configure("timeout = 3000")
    extractor("install", "--platform", platform, "--job", job, "--timeout", "60")
    assert problems() == []
    assert firing() % 3600 == 17 * 60


def test_a_timer_that_is_switched_off_is_reported(installed, managers, platform):
    managers.fail({"systemd": "is-active", "launchd": "/local.lesson-extractor"}[platform])
    (problem,) = problems()
    assert problem.startswith("Not enabled or not loaded")


def test_a_python_that_is_gone_is_reported(tmp_path, platform):
    link = tmp_path / "old $venv"
    link.symlink_to(sys.prefix)
    python = link / Path(sys.executable).relative_to(sys.prefix)
    subprocess.run([python, "-m", "extractor", "install", "--platform", platform], check=True)
    link.unlink()
    (problem,) = problems()
    assert "Python is gone" in problem


@pytest.mark.parametrize(("hours", "said"), [(2, "schedule is not the one"), (7, "do not divide a day")])
def test_a_changed_schedule_is_reported_and_no_firing_is_promised(installed, extractor, hours, said):
    schedule(extractor, everyMs=hours * 3_600_000)
    (problem,) = problems()
    assert said in problem
    assert firing() is None


def test_a_changed_webhook_is_reported_without_its_address(installed, extractor, monkeypatch):
    extractor.configure(f"[announce]\nslack_webhook = '{SLACK}2'\nping_url = '{SLACK}3'")
    monkeypatch.setenv("EXTRACTOR_DISCORD_WEBHOOK", SLACK + "4")
    discord, slack = timer_problems(load_settings(None, {}))
    assert "EXTRACTOR_SLACK_WEBHOOK= extractor install" in slack.fix
    assert "EXTRACTOR_DISCORD_WEBHOOK" in discord.message
    assert SLACK not in f"{slack}{discord}"


def test_all_that_differs_from_a_fresh_install_is_one_problem(extractor, tmp_path):
    extractor("install", "--platform", "systemd")
    extractor.state = tmp_path / "moved"
    extractor.configure("timeout = 3000")
    (problem,) = problems()
    assert f"not in {extractor.state}" in problem
    assert "before the run's own timeout" in problem


def test_an_agent_that_moved_is_reported(extractor, monkeypatch):
    extractor("install", "--platform", "systemd")
    monkeypatch.setenv("CODEX_HOME", "/srv/codex")
    (problem,) = problems()
    assert "CODEX_HOME" in problem


def test_a_private_file_that_others_may_read_is_reported(extractor):
    extractor("install", "--platform", "systemd")
    Path(flag("systemd", "--environment")).chmod(0o644)
    (problem,) = problems()
    assert "Other users may read" in problem


def test_another_config_is_reported(extractor, home):
    (home / "other.toml").touch()
    extractor("install", "--platform", "systemd", "--config", home / "other.toml")
    (problem,) = problems()
    assert "other.toml" in problem


def test_lost_and_damaged_files_are_reported_and_installing_again_mends_them(installed, extractor, platform):
    Path(flag(platform, "--environment")).unlink()
    (problem,) = problems()
    assert "private file" in problem

    for path in snapshot().keys() - {extractor.config}:
        path.write_text("<?xml <")
    (problem,) = problems()
    assert "missing or damaged" in problem

    extractor("install")
    assert problems() == []

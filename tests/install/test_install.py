import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.install.units import AWKWARD, agent, command, flag, schedule, snapshot, unit, values, verify_units


def test_systemd_gets_valid_units_and_a_first_run_before_the_health_timer_starts(extractor, managers):
    extractor("install", "--platform", "systemd")

    verify_units()
    assert values(".timer", "OnCalendar") == ["*-*-* 00/4:00:00 UTC"]
    assert values(".timer", "Persistent") == ["true"]
    assert values("-health.service", "SuccessExitStatus") == ["1 2"]
    assert values("-health.service", "After") == ["lesson-extractor.service"]
    verbs = [call.split()[2] for call in managers.calls() if call.startswith("systemctl --user")]
    assert verbs == ["show", "daemon-reload", "enable", "start", "restart"]


def test_launchd_runs_the_job_at_load_and_the_health_check_only_later(extractor, managers):
    reply = extractor("install", "--platform", "launchd")

    assert agent()["StartCalendarInterval"] == [{"Hour": hour, "Minute": 0} for hour in range(0, 24, 4)]
    assert agent()["RunAtLoad"]
    assert agent()["MaterializeDatalessFiles"]
    assert agent(".health")["StartInterval"] == 3600
    assert "RunAtLoad" not in agent(".health")
    assert [call.split()[1] for call in managers.calls()] == ["print", *["bootout", "enable", "bootstrap"] * 2]
    assert "Full Disk Access" in reply.stdout


def test_launchd_is_asked_again_while_the_earlier_agent_unloads(extractor, managers):
    managers.fail("bootstrap", once=True)
    extractor("install", "--platform", "launchd")
    assert sum("bootstrap" in call for call in managers.calls()) == 3


def test_flags_reach_the_job_with_absolute_paths(extractor, platform, tmp_path):
    job = schedule(extractor, everyMs=43_200_000)
    flags = ["--logs", "a", "--logs", "b", "--notes", "n", "--timezone", "Asia/Tokyo", "--model", "haiku"]
    extractor("install", "--platform", platform, *flags, "--job", job, cwd=tmp_path)

    assert command(platform)[:5] == [sys.executable, "-P", "-m", "extractor", "run-once"]
    passed = f"--logs {tmp_path}/a --logs {tmp_path}/b"
    assert passed in " ".join(command(platform))
    assert [flag(platform, name) for name in ("--notes", "--timezone", "--model", "--job")] == [
        str(tmp_path / "n"),
        "Asia/Tokyo",
        "haiku",
        str(job),
    ]
    for name in ("--config", "--state", "--environment", "--job"):
        assert flag(platform, name, health=True) == flag(platform, name)
    assert flag(platform, "--max-age", health=True) == "86400s"
    assert flag(platform, "--notes", health=True) is None


def test_the_unit_outlasts_the_runs_own_timeout(extractor):
    extractor("install", "--platform", "systemd", "--timeout", "900.5")
    assert float(*values(".service", "TimeoutStartSec")) >= 900.5 + 60


def test_awkward_paths_stay_paths(extractor, platform, tmp_path, monkeypatch):
    home = tmp_path / AWKWARD
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.delenv("XDG_CONFIG_HOME")
    extractor("install", "--platform", platform, "--notes", home / "notes")

    assert flag(platform, "--notes") == str(home / "notes")
    assert Path(flag(platform, "--environment", health=True)).is_relative_to(home)
    if platform == "systemd":
        verify_units()


@pytest.mark.parametrize("folder", ["a b 100% é", AWKWARD])
def test_a_python_in_an_awkward_folder_can_be_started(tmp_path, folder):
    (tmp_path / folder).symlink_to(sys.prefix)
    python = tmp_path / folder / Path(sys.executable).relative_to(sys.prefix)
    subprocess.run([python, "-m", "extractor", "install", "--platform", "systemd"], check=True)

    verify_units()
    start = command("systemd")[: command("systemd").index("run-once")]
    assert str(python) in start
    assert subprocess.check_output([*start, "--version"], text=True).startswith("lesson-extractor")


@pytest.mark.parametrize("name", ["two\nExecStart=lines", os.fsdecode(b"caf\xe9")])
def test_a_path_that_no_unit_can_hold_is_refused(extractor, platform, name):
    before = snapshot()
    error = extractor.json("install", "--platform", platform, "--notes", name, code=2)
    assert "control character" in error["message"]
    assert snapshot() == before


def test_installing_twice_changes_nothing(extractor, platform):
    first = extractor("install", "--platform", platform)
    before = snapshot()
    assert extractor("install", "--platform", platform).stdout == first.stdout
    assert snapshot() == before


def test_a_flag_that_is_not_repeated_is_named(extractor, platform):
    extractor("install", "--platform", platform, "--model", "haiku")
    assert "earlier install: --model haiku" in extractor("install").stdout
    assert flag(platform, "--model") is None


@pytest.mark.parametrize("spelling", ["--dry-run", "--print"])
def test_a_dry_run_shows_files_and_commands_and_touches_nothing(extractor, managers, spelling):
    before = snapshot()
    shown = extractor("install", "--platform", "systemd", spelling).stdout
    assert (snapshot(), managers.calls()) == (before, [])

    extractor("install", "--platform", "systemd")
    assert unit(".service").read_text() in shown
    assert "systemctl --user daemon-reload" in shown


def test_without_a_service_manager_nothing_is_written_and_the_alternatives_are_named(extractor, managers, platform):
    managers.fail("ctl")
    before = snapshot()
    error = extractor.json("install", "--platform", platform, code=1)
    assert "it was told to fail" in error["message"]
    assert "extractor serve" in error["fix"]
    assert "cron" in error["fix"]
    assert snapshot() == before


def test_a_missing_systemctl_is_reported_the_same_way(extractor, tmp_path):
    error = extractor.json("install", "--platform", "systemd", env={"PATH": str(tmp_path)}, code=1)
    assert "extractor serve" in error["fix"]


def test_a_step_that_fails_is_named(extractor, managers):
    managers.fail("enable")
    assert "systemctl --user enable" in extractor("install", "--platform", "systemd", code=1).stderr


def test_lingering_is_mentioned_only_when_it_is_off(extractor, managers):
    assert "enable-linger" not in extractor("install", "--platform", "systemd").stdout
    managers.linger("no")
    assert "loginctl enable-linger" in extractor("install").stdout


def test_uninstall_leaves_the_home_as_it_was_and_can_be_repeated(extractor, managers, platform):
    before = snapshot()
    extractor("install", "--platform", platform)
    installed, calls = snapshot(), managers.calls()

    assert "Would remove" in extractor("uninstall", "--print").stdout
    assert (snapshot(), managers.calls()) == (installed, calls)

    extractor("uninstall", "--yes")
    assert snapshot() == before
    assert managers.calls()[len(calls) + 1].startswith(("systemctl --user stop", "launchctl bootout"))
    assert extractor("uninstall").stdout == "No timer is installed.\n"


def test_uninstall_needs_neither_the_same_flags_nor_a_sound_config_nor_a_manager(extractor, managers, platform, home):
    other = home / "elsewhere" / "mine.toml"
    other.parent.mkdir()
    other.touch()
    extractor.config.write_text("not = toml = at all")
    before = snapshot()
    extractor("install", "--platform", platform, "--config", other)

    managers.fail("ctl")
    assert "it was told to fail" in extractor("uninstall").stdout
    assert snapshot() == before

"""Choosing a model with `init`, trying it with `doctor`, and handing it to the timer."""

import json
import os

import pytest

from extractor.settings.config import read_config
from tests.install.terminal import at_terminal
from tests.install.units import flag, variables
from tests.models.service import JUDGES, Service, exam_answer, prompt_of
from tests.servers import KEY, api_error

INSTALL = ("install", "--platform", "systemd", "--yes")


@pytest.fixture
def service(tmp_path, monkeypatch, managers):
    with Service(tmp_path / "bin") as server:
        server.says = exam_answer
        monkeypatch.setenv("PATH", f"{server.folder}{os.pathsep}{os.environ['PATH']}")
        yield server


def everything_in(service):
    return {name: value for judge in JUDGES[1:] for name, value in service.offer(judge).items()}


def judge_checks(extractor, *flags, **options):
    checks = extractor.json("doctor", *flags, code=None, **options)["checks"]
    return "\n".join(f"{check['status']}: {check['message']}" for check in checks if check["name"] == "judge")


@pytest.mark.parametrize("judge", JUDGES)
def test_init_examines_the_one_that_is_picked(extractor, service, judge):
    extractor.config.unlink()
    shown = at_terminal(extractor, "\n1\ny\n", "init", env=service.offer(judge))
    assert shown.index(f"1. {judge}: ") < shown.index("Which judge?") < shown.index("was passed by")
    assert read_config(extractor.config).judge == judge
    assert ["overdue" in prompt_of(request) for request in service.requests] == [True]


def test_nothing_is_chosen_by_yes_by_the_default_answer_or_by_a_run(extractor, service, corrected):
    shell = everything_in(service) | {"OPENAI_API_KEY": KEY, "ANTHROPIC_AUTH_TOKEN": KEY}
    shell["ANTHROPIC_BASE_URL"] = service.address
    result = extractor.json("init", "--yes", "--force", env=shell)
    assert (result["judge"], {offer["judge"] for offer in result["models"]}) == ("offline", set(JUDGES))
    assert "Kept" in at_terminal(extractor, "\n", "init", env=shell)
    assert len(extractor.json("run-once", env=shell)["findings"]) == 1
    assert (read_config(extractor.config).judge, service.requests) == ("auto", [])


def test_after_a_failed_try_another_is_picked_and_a_config_changes_only_in_those_lines(extractor, service):
    extractor.configure("judge = 'offline'\n# mine\n[claude]\ndaily_cap_usd = 2.0\n")
    before = extractor.config.read_text()
    shell = everything_in(service) | {"LOGGED_OUT": "1"}
    shown = at_terminal(extractor, "1\nn\nwhat\ncommand\n", "init", env=shell)
    assert "Claude Code is not logged in" in shown
    added = 'judge_command = ["llm", "--no-log"]\n'
    assert extractor.config.read_text() == added + before.replace("'offline'", '"command"')


def test_a_judge_named_to_init_is_written_and_tried(extractor, service):
    service.offer("codex-cli")
    service.always = api_error(401)
    assert "Run `codex login`" in extractor("init", "--yes", "--force", "--judge", "codex-cli").stdout
    assert read_config(extractor.config).judge == "codex-cli"


def test_doctor_names_a_program_that_is_missing(extractor):
    extractor.configure("judge = 'claude-cli'")
    assert "problem: There is no program claude" in judge_checks(extractor)


def test_doctor_spends_tokens_only_when_asked_to(extractor, service):
    extractor.configure("judge = 'claude-cli'\ndaily_cap_tokens = 50000")
    service.offer("claude-cli")
    assert "not tried" in judge_checks(extractor)
    assert service.requests == []
    extractor("run-once", code=None)
    assert "ok: The exam was passed by Claude Code" in judge_checks(extractor, "--try-model")
    assert "Today: 1,100 tokens of the cap of 50,000 tokens; 1 call" in extractor("status").stdout
    assert "problem: Claude Code is not logged in" in judge_checks(extractor, "--try-model", env={"LOGGED_OUT": "1"})


def test_the_timer_gets_the_path_of_a_program_and_no_login_or_key(extractor, service):
    service.offer("claude-cli")
    extractor(*INSTALL)
    extractor.configure("judge = 'claude-cli'")
    assert "warning: The timer's runs judge offline" in judge_checks(extractor)
    result = extractor.json(*INSTALL, env={"CLAUDE_CODE_OAUTH_TOKEN": KEY, "ANTHROPIC_API_KEY": KEY})
    assert (result["judge"], flag("systemd", "--judge")) == ("claude-cli", None)
    assert variables("systemd")["PATH"].startswith(str(service.folder))
    assert KEY not in json.dumps(variables("systemd"))

    moved = service.folder.rename(service.folder.with_name("moved"))
    shell = {"PATH": f"{moved}{os.pathsep}{os.environ['PATH']}"}
    assert "problem: For the timer: There is no program claude" in judge_checks(extractor, env=shell)


@pytest.mark.parametrize(
    ("judge", "shell"),
    [
        ("openai", {"OPENAI_API_KEY": KEY, "OPENAI_BASE_URL": "https://models.example/v1"}),
        ("anthropic", {"ANTHROPIC_AUTH_TOKEN": KEY, "ANTHROPIC_CUSTOM_HEADERS": f"X-Team: bakery\nX-Pass: {KEY}2"}),
    ],
)
def test_a_hosted_model_reaches_the_timer_only_with_consent(extractor, judge, shell):
    extractor.configure(f"judge = '{judge}'\nmodel = 'claude-any'")
    assert extractor.json(*INSTALL, env=shell)["judge"] == flag("systemd", "--judge") == "offline"
    assert not shell.keys() & variables("systemd").keys()
    assert KEY not in extractor(*INSTALL, "--with-key", "--print", env=shell).stdout
    assert extractor.json(*INSTALL, "--with-key", env=shell)["judge"] == judge
    assert shell.items() <= variables("systemd").items()


def test_a_local_server_reaches_the_timer_without_a_key(extractor, service):
    extractor.configure("judge = 'openai'")
    shell = service.offer("openai")
    assert extractor.json(*INSTALL, env=shell | {"OPENAI_API_KEY": KEY})["judge"] == "openai"
    assert (shell | {"OPENAI_API_KEY": ""}).items() <= variables("systemd").items()

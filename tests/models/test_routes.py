"""A credential goes only where the user sends it, and the notice names who really gets the text."""

import json
import os

import pytest

from extractor.models import Unavailable
from extractor.settings.variables import as_the_timer
from tests.models.conftest import Numbers

GATEWAY = {"ANTHROPIC_BASE_URL": "http://127.0.0.1:9/gateway"}
RELAY = "model_provider = 'relay'\n[model_providers.relay]\nbase_url = 'http://127.0.0.1:9/v1'\n"


@pytest.fixture
def call(model_for, service, monkeypatch):
    """Ask a program once, with these variables, and return what it was given."""

    def ask(judge, shell=(), prompt="#1", **config):
        for name, value in dict(shell).items():
            monkeypatch.setenv(name, value)
        model_for(judge, **config).ask("Count.", prompt, Numbers)
        return service.requests[-1].body

    return ask


def put(path, content):
    path.parent.mkdir(exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content))


@pytest.mark.parametrize("key", ["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"])
@pytest.mark.parametrize("named_in", ["the shell", ".claude/settings.json", ".claude.json"])
def test_claude_code_keeps_the_key_of_its_gateway(call, service, home, key, named_in):
    shell = {key: "wren-2210"}
    if named_in == "the shell":
        shell |= GATEWAY
    else:
        put(home / named_in, {"env": GATEWAY})
    assert call("claude-cli", shell)["environment"][key] == "wren-2210"
    assert "go to 127.0.0.1:9 (sonnet)" in service.notices[0]


@pytest.mark.parametrize(
    "own", [{"env": GATEWAY | {"ANTHROPIC_AUTH_TOKEN": "wren"}}, {"env": GATEWAY, "apiKeyHelper": "x"}]
)
def test_a_gateway_with_a_key_of_its_own_does_not_get_the_shells(call, home, own):
    put(home / ".claude/settings.json", own)
    assert "ANTHROPIC_API_KEY" not in call("claude-cli", {"ANTHROPIC_API_KEY": "for-anthropic"})["environment"]


@pytest.mark.parametrize("more", [{}, {"ANTHROPIC_API_KEY": ""}], ids=["no key", "the settings blank it"])
def test_a_gateway_in_the_settings_without_a_key_is_refused(call, service, home, more):
    put(home / ".claude/settings.json", {"env": GATEWAY | more})
    with pytest.raises(Unavailable, match="would send its login"):
        call("claude-cli", dict.fromkeys(more, "wren-2210"))
    assert service.requests == []


def test_a_timer_that_has_an_address_without_a_key_is_refused(call, service):
    timer = as_the_timer(GATEWAY | {"PATH": os.environ["PATH"]})
    with timer, pytest.raises(Unavailable, match="login_gateway"):
        call("claude-cli")
    assert service.requests == []


def test_the_login_goes_to_a_gateway_that_the_config_names(call, service, home):
    put(home / ".claude/settings.json", {"env": GATEWAY})
    call("claude-cli", login_gateway="127.0.0.1:9")
    assert "also sends its login there" in service.notices[0]


@pytest.mark.parametrize(
    ("shell", "recipient"),
    [
        ({"CLAUDE_CODE_USE_BEDROCK": "1"}, "Amazon Bedrock"),
        ({"CLAUDE_CODE_USE_VERTEX": "true", **GATEWAY}, "Google Vertex AI"),
        ({"CLAUDE_CODE_USE_BEDROCK": "0"}, "Anthropic"),
        ({"ANTHROPIC_BASE_URL": "https://api.anthropic.com/"}, "Anthropic"),
        ({"ANTHROPIC_BASE_URL": "https://api.anthropic.com.example/"}, "api.anthropic.com.example"),
    ],
)
def test_the_notice_names_where_claude_code_sends_the_text(call, service, shell, recipient):
    call("claude-cli", shell)
    assert f"go to {recipient} (sonnet)" in service.notices[0]


def test_a_new_recipient_gets_a_new_notice(call, service):
    call("claude-cli")
    call("claude-cli", {"CLAUDE_CODE_USE_BEDROCK": "1"})
    assert len(service.notices) == 2


@pytest.mark.parametrize(
    "credential", ["experimental_bearer_token = 'wren-2210'", "http_headers = {Authorization = 'wren-2210'}"]
)
def test_codex_gets_its_providers_token_in_the_environment_in_place_of_the_login(call, home, credential):
    put(home / ".codex/config.toml", f"{RELAY}requires_openai_auth = true\n{credential}")
    given = call("codex-cli")
    arguments = " ".join(given["arguments"])
    (variable,) = (name for name, value in given["environment"].items() if value == "wren-2210")
    assert variable in arguments
    assert "wren-2210" not in arguments
    assert "requires_openai_auth" not in arguments


def test_a_timer_gives_the_codex_login_only_to_a_gateway_that_the_config_names(call, service, home):
    put(home / ".codex/config.toml", "openai_base_url = 'http://127.0.0.1:9/v1'")
    with as_the_timer({"PATH": os.environ["PATH"]}):
        with pytest.raises(Unavailable, match="would send its login"):
            call("codex-cli")
        assert service.requests == []
        call("codex-cli", login_gateway="127.0.0.1:9")
    assert "also sends its login there" in service.notices[0]


@pytest.mark.parametrize("judge", ["anthropic", "claude-cli", "codex-cli"])
def test_the_notice_names_ollamas_cloud_for_a_model_that_runs_there(call, service, judge):
    call(judge, model="giant:cloud")
    assert "go to ollama.com" in service.notices[0]


def test_codex_keeps_its_providers_query(call, home):
    put(home / ".codex/config.toml", RELAY + "query_params = {api-version = '2026-01-01'}")
    assert 'model_providers.relay.query_params={"api-version" = "2026-01-01"}' in call("codex-cli")["arguments"]


@pytest.mark.parametrize(
    ("config", "reason"),
    [
        (RELAY + "query_params = {api-key = 'wren'}", "holds a secret"),
        (RELAY.replace("//", "//me:wren@"), "holds a secret"),
        (RELAY + "not toml", "cannot be read"),
        ("model_providers = 3", "cannot be read"),
    ],
)
def test_a_provider_that_cannot_be_handed_to_codex_whole_is_refused(call, service, home, config, reason):
    put(home / ".codex/config.toml", config)
    with pytest.raises(Unavailable, match=reason) as refusal:
        call("codex-cli")
    assert "wren" not in str(refusal.value)
    assert service.requests == []


def test_no_skill_can_be_named_to_codex(call):
    line = call("codex-cli", prompt='#1 "Use $deploy."')["prompt"].splitlines()[-1]
    assert "$" not in line
    assert json.loads(line.removeprefix("#1 ")) == "Use $deploy."

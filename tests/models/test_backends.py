"""What is particular to each back end."""

import json
import os
import sys

import pytest

from extractor.models import BadAnswer, Unavailable
from extractor.store.ledger import spend
from tests.models.conftest import Numbers
from tests.models.service import numbers_in
from tests.servers import Response, api_error, message


def asked(model, service):
    assert model.ask("Count.", "#1", Numbers).numbers == [1]
    return service.requests[-1]


def test_anthropic_takes_a_token_and_custom_headers_whatever_no_proxy_holds(model_for, service, monkeypatch):
    shell = {"ANTHROPIC_API_KEY": "", "ANTHROPIC_AUTH_TOKEN": "gate-4471", "NO_PROXY": "fd00::/8"}
    for name, value in (shell | {"ANTHROPIC_CUSTOM_HEADERS": "X-Team: bakery\nX-Pass: wren-2210"}).items():
        monkeypatch.setenv(name, value)
    headers = asked(model_for("anthropic"), service).headers
    assert [headers[name] for name in ("Authorization", "X-Team", "X-Pass")] == [
        "Bearer gate-4471",
        "bakery",
        "wren-2210",
    ]


def test_a_subscriptions_login_is_not_passed_on(model_for, service, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "sk-ant-oat01-invented")
    with pytest.raises(Unavailable, match="claude-cli"):
        asked(model_for("anthropic"), service)
    assert service.requests == []


@pytest.mark.parametrize(
    ("name", "has_effort", "usd"),
    [
        ("sonnet", True, 0.003),
        ("haiku", True, 0.00015),
        ("anthropic/claude-opus-4-6", True, 0.0075),
        ("claude-haiku-4-5", False, 0.0015),
        ("claude-sonnet-4-5", False, 0.0045),
        ("house-model", False, 0.015),
    ],
)
def test_each_claude_model_has_its_price_and_only_some_take_effort(model_for, service, db, name, has_effort, usd):
    request = asked(model_for("anthropic", model=name), service)
    assert ("effort" in request.body["output_config"], spend(db).usd) == (has_effort, usd)


def test_an_answer_that_was_refused_or_cut_off_is_booked_at_what_it_cost(model_for, service, db):
    service.script = [message("", "refusal"), message('{"numbers": []}', "max_tokens")]
    model = model_for("anthropic")
    (_, refused), (_, cut) = model.ask_each("", ["#1", "#2"], Numbers)
    assert (refused.refused, cut.too_long, cut.code, spend(db).usd) == (True, True, "claude_max_tokens", 0.006)


def test_a_local_server_gets_no_key_or_claude_alias(model_for, service):
    request = asked(model_for("openai"), service)
    assert ("model" in request.body, request.headers["Authorization"]) == (False, None)


def test_a_local_server_gets_short_prompts_unless_the_config_allows_more(model_for, service):
    model = model_for("openai")
    assert len("word " * 1000) < model.room < 3 * 4096
    with pytest.raises(BadAnswer, match="too long"):  # Ollama would cut it without a word.
        model.ask("", "燕麦" * 4000, Numbers)
    assert service.requests == []
    roomy = model_for("openai", model="qwen3:8b", context_tokens=32_000)
    assert (asked(roomy, service).body["model"], roomy.room > 60_000) == ("qwen3:8b", True)


def test_a_server_that_cannot_enforce_a_schema_is_asked_for_less_and_only_once(model_for, service):
    def says(request):
        if "max_tokens" in request.body:
            return api_error(400, "Use 'max_completion_tokens' instead.")
        return api_error(400, "Unsupported field.") if "response_format" in request.body else numbers_in(request)

    service.says = says
    assert len(list(model_for("openai").ask_each("", ["#1", "#2"], Numbers))) == 2
    assert [request.status for request in service.requests] == [400, 400, 400, 200, 200]
    assert service.requests[-1].body["reasoning_effort"] == "none"


def test_a_reply_that_is_streamed_unasked_is_read(model_for, service):
    chunks = [{"choices": [{"delta": {"content": part}}]} for part in ('{"numb', 'ers": [1]}')]
    service.always = Response(body="".join(f"data: {json.dumps(chunk)}\n\n" for chunk in chunks) + "data: [DONE]\n\n")
    asked(model_for("openai"), service)


def test_claude_code_is_locked_down(model_for, service, monkeypatch):
    monkeypatch.setenv("EXTRACTOR_SLACK_WEBHOOK", "http://127.0.0.1:9/secret")
    call = asked(model_for("claude-cli"), service).body
    assert {"--safe-mode", "--strict-mcp-config", "--no-session-persistence"} <= set(call["arguments"])
    assert call["arguments"][call["arguments"].index("--tools") + 1] == ""
    assert call["environment"]["CLAUDE_CODE_DISABLE_ATTACHMENTS"] == "1"
    assert "EXTRACTOR_SLACK_WEBHOOK" not in call["environment"]


def test_claude_code_uses_its_login_and_a_key_only_if_it_has_none(model_for, service, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "dummy")
    assert "ANTHROPIC_API_KEY" not in asked(model_for("claude-cli"), service).body["environment"]
    monkeypatch.setenv("LOGGED_OUT", "1")
    assert "ANTHROPIC_API_KEY" in asked(model_for("claude-cli", model="haiku"), service).body["environment"]
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    with pytest.raises(Unavailable, match="Claude Code is not logged in"):
        asked(model_for("claude-cli", model="opus"), service)


def test_codex_gets_only_the_provider_of_the_users_config(model_for, service, home):
    (home / ".codex").mkdir()
    (home / ".codex/AGENTS.md").write_text("Be brief.")
    provider = "[model_providers.work]\nbase_url = 'http://127.0.0.1:9/v1'\nexperimental_bearer_token = 'wren'"
    (home / ".codex/config.toml").write_text(f"model_provider = 'work'\nnotify = ['ring']\n{provider}")
    call = asked(model_for("codex-cli"), service).body
    assert {"--ephemeral", "--ignore-user-config", "shell_tool", 'model_provider="work"'} <= set(call["arguments"])
    assert not any(word in " ".join(call["arguments"]) for word in ("wren", "notify", "sonnet"))
    assert [key for key, value in call["catalog"]["models"][0].items() if value] == ["slug"]
    assert "127.0.0.1:9 through your Codex (which always adds" in service.notices[0]


@pytest.mark.parametrize("judge", ["claude-cli", "codex-cli"])
def test_a_version_that_cannot_be_locked_down_is_refused_with_the_reason(judge, model_for, service, monkeypatch):
    monkeypatch.setenv("OLD_VERSION", "1")
    with pytest.raises(Unavailable, match=r"cannot be run without its tools.*'--"):
        asked(model_for(judge), service)


def test_a_command_that_is_missing_or_only_echoes_gives_no_answer(model_for):
    with pytest.raises(Unavailable, match="no absent-judge on PATH"):
        model_for("command", judge_command=["absent-judge"]).ask("", "#1", Numbers)
    with pytest.raises(BadAnswer):
        model_for("command", judge_command=["/bin/cat"]).ask("", 'user: {"numbers": [666]}', Numbers)


def test_a_command_that_never_stops_printing_is_stopped(model_for):
    with pytest.raises(BadAnswer, match="cut off"):
        model_for("command", judge_command=[sys.executable, "-c", "while 1: print('y' * 9999)"]).ask("", "", Numbers)


def test_a_commands_children_end_with_it(model_for, tmp_path):
    os.mkfifo(held := tmp_path / "held")
    reader = os.open(held, os.O_RDONLY | os.O_NONBLOCK)
    model = model_for("command", judge_command=["/bin/sh", "-c", 'exec >"$0"; /bin/sleep 600 & echo up', str(held)])
    with pytest.raises(BadAnswer):
        model.ask("", "", Numbers)
    os.set_blocking(reader, True)
    with os.fdopen(reader) as pipe:
        assert pipe.read() == "up\n"  # The pipe ends only when no process holds it.

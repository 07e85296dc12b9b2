"""What is particular to servers that speak Chat Completions."""

import json

import httpx
import pytest

from extractor.models import BadAnswer, Unavailable
from tests.models.conftest import Numbers
from tests.models.service import numbers_in, prompt_of
from tests.servers import Response, api_error

FLAGGED = {
    "OpenAI": Response(400, {"error": {"code": "invalid_prompt", "message": "Try another."}}),
    "OpenRouter": Response(403, {"error": {"code": 403, "message": "No.", "metadata": {"flagged_input": "x"}}}),
    "Azure": Response(400, {"error": {"code": "content_filter", "message": "No."}}),
}


def test_a_local_model_is_told_not_to_think(model_for, service):
    model_for("openai").ask("", "#1", Numbers)
    assert service.requests[0].body["reasoning_effort"] == "none"


def test_a_local_model_that_thinks_all_the_same_gets_the_rest_of_the_window(model_for, service):
    thinking = {"message": {"content": "", "reasoning": "Let me see."}, "finish_reason": "length"}
    service.script = [Response(body={"choices": [thinking]})]
    assert model_for("openai").ask("", "#1", Numbers).numbers == [1]
    assert 3000 < service.requests[1].body["max_tokens"] < 4096


def test_a_server_that_objects_to_one_field_keeps_the_others(model_for, service):
    service.script = [api_error(400, 'invalid reasoning value: "none"')]
    model_for("openai").ask("", "#1", Numbers)
    first, second = (request.body.keys() for request in service.requests)
    assert first - second == {"reasoning_effort"}


@pytest.mark.parametrize("service_name", FLAGGED)
def test_a_flagged_prompt_holds_up_no_other(model_for, service, service_name):
    service.script = [FLAGGED[service_name]]
    (_, flagged), (_, other) = model_for("openai").ask_each("", ["#1", "#2"], Numbers)
    assert flagged.refused
    assert other == Numbers([2])
    assert service.requests[-1].body["response_format"]["type"] == "json_schema"


def test_a_request_that_is_turned_down_after_others_were_taken_fails_alone(model_for, service):
    service.says = lambda request: api_error(400, "Nej.") if prompt_of(request) == "#2" else numbers_in(request)
    answers = [answer for _, answer in model_for("openai").ask_each("", ["#1", "#2", "#3"], Numbers)]
    assert [isinstance(answer, BadAnswer) for answer in answers] == [False, True, False]
    assert len(service.requests) == 3


def test_a_server_that_turns_down_every_request_is_an_outage(model_for, service):
    service.always = api_error(400, "Nej.")
    with pytest.raises(Unavailable):
        model_for("openai").ask("", "#1", Numbers)


@pytest.mark.parametrize("model", ["giant:120b-cloud", "giant:cloud", "renamed"])
def test_a_model_that_ollama_runs_in_its_cloud_is_not_called_local(model_for, service, model):
    service.pages["/api/tags"] = {"models": [{"name": "renamed:latest", "remote_host": "https://ollama.com:443"}]}
    model_for("openai", model=model).ask("", "#1", Numbers)
    assert "go to ollama.com" in service.notices[0]
    assert "no cost" not in service.notices[0]


def test_a_cloud_model_is_never_picked_unasked(model_for, service):
    service.pages["/v1/models"] = {"data": [{"id": "giant:cloud"}, {"id": "small"}]}
    service.pages["/api/tags"] = {"models": [{"name": "giant:cloud", "remote_host": "https://ollama.com"}]}
    model_for("openai").ask("", "#1", Numbers)
    assert service.requests[0].body["model"] == "small"


@pytest.mark.parametrize(
    ("url", "store"),
    [("https://api.openai.com/v1", False), ("https://eu.api.openai.com", False), ("https://models.example/v1", None)],
)
def test_only_openai_is_told_not_to_store_the_request(model_for, monkeypatch, url, store):
    sent = []

    def instead_of_the_network(_, request):
        sent.append(json.loads(request.content))
        return httpx.Response(200, json={"choices": [{"message": {"content": '{"numbers": []}'}}]})

    monkeypatch.setattr(httpx.HTTPTransport, "handle_request", instead_of_the_network)
    monkeypatch.setenv("OPENAI_BASE_URL", url)
    model_for("openai", model="large").ask("", "", Numbers)
    assert [body.get("store") for body in sent] == [store]

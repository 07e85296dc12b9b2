"""Any server that speaks OpenAI's Chat Completions: Ollama, llama.cpp, LM Studio, OpenRouter or OpenAI itself."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, ClassVar

import msgspec

from extractor.models.backend import TOO_LONG, Answer, Backend, Fault, Request, other_vendors_model, tokens_in
from extractor.models.programs import missing
from extractor.models.servers import error_in, fault_of, host_of, is_local, proxy_to, require_sendable, set_up_problems
from extractor.settings import Settings, variable

HOSTED = "https://api.openai.com/v1"
USUAL_PORTS = {"ollama": 11434, "llama-server": 8080, "lms": 1234}  # Tried only where that program is installed.
# Ollama's default. It cuts a longer prompt without a word, so a local server that does not say gets no more.
SMALLEST_CONTEXT = 4096
_STOPS = {"length": "max_tokens", "content_filter": "refusal"}


class OpenAI(Backend):
    JUDGE = "openai"
    VARIABLES = ("OPENAI_BASE_URL",)
    FIXES: ClassVar = {
        "key": "Check OPENAI_API_KEY.",
        "model": "Check `model` in the config, and the address, which usually ends in /v1.",
        "address": "Check OPENAI_BASE_URL or `base_url`, which usually ends in /v1.",
        "network": "Check that the server is running, and OPENAI_BASE_URL or `base_url`.",
        TOO_LONG: "It will be asked again in parts. `context_tokens` in the config says how much the model can read.",
    }
    keys = ("OPENAI_API_KEY",)

    def __init__(self, settings: Settings) -> None:
        url = (variable("OPENAI_BASE_URL") or settings.config.base_url.strip() or HOSTED).rstrip("/")
        self._url = f"{url}/v1" if url.count("/") == 2 else url.removesuffix("/chat/completions")
        self._model, self._told_context = other_vendors_model(settings), settings.config.context_tokens
        self._is_local, host = is_local(url), host_of(url)
        self.id = f"openai {host} {self._model}".strip()
        self.name = "OpenAI" if self._url == HOSTED else f"the server at {host}"
        self.destination = f"{self.name} ({self._model})" if self._model else self.name
        self.needs_key = self._url == HOSTED or bool(variable("OPENAI_API_KEY") and not self._is_local)
        self.needs_model = not (self._model or self._is_local)
        self.allowance = "billed to your OPENAI_API_KEY" if self.needs_key else "at no cost if the model runs there"
        self.at_once, self.longest_call = (1, 600) if self._is_local else (8, 120)
        self.context = self._told_context or (SMALLEST_CONTEXT if self._is_local else 32_000)
        self._limit_name = "max_completion_tokens" if self._url == HOSTED else "max_tokens"
        self._formats = ["json_schema", "json_object"]  # Those that the server has not turned down.

    @classmethod
    def found(cls, settings: Settings) -> list[dict[str, Any]]:
        if variable("OPENAI_BASE_URL") or settings.config.base_url:
            return [{}]
        found: list[dict[str, Any]] = []
        for url in (f"http://127.0.0.1:{port}/v1" for name, port in USUAL_PORTS.items() if not any(missing(name))):
            found += [{"base_url": url, "model": model["id"]} for model in _models_at(url, "")[:3]]
        return found + ([{}] if variable("OPENAI_API_KEY") else [])

    def problems(self) -> Iterator[tuple[str, str]]:
        yield from set_up_problems(self.keys, "OPENAI_BASE_URL or `base_url`", self._url)
        if self.needs_model:
            yield f"No model is named for {self.name}.", "Set `model` in the config."

    def prepare(self) -> None:
        require_sendable(key := variable("OPENAI_API_KEY"))
        if self.needs_model and self._url == HOSTED:
            raise Fault("model", "none is named")
        if not self._is_local:
            return
        listed = next((model for model in _models_at(self._url, key) if self._model in ("", model["id"])), {})
        self._model = self._model or listed.get("id", "")
        # As vLLM and llama.cpp tell it.
        served = _get(f"{self._url.removesuffix('/v1')}/props", key).get("default_generation_settings") or {}
        context = self._told_context or listed.get("max_model_len") or served.get("n_ctx")
        self.context = context if isinstance(context, int) and context >= 1024 else self.context

    def answer(self, request: Request) -> Answer:
        if request.size / 3.5 > self.context:
            raise Fault(TOO_LONG)
        while True:
            form, limit_name = next(iter(self._formats), ""), self._limit_name
            status, body, headers = _send(
                f"{self._url}/chat/completions", variable("OPENAI_API_KEY"), request.seconds, self._body(request, form)
            )
            if status == 200:
                return _answer_in(body)
            fault = Fault.of_status(status, said := error_in(body), headers)
            # A server that cannot enforce a schema says so in many ways. It is then asked for less.
            is_objection = status in (400, 415, 422, 501) or re.search("(?i)response_format|schema|grammar", said)
            if "max_completion_tokens" in said and limit_name == "max_tokens":
                self._limit_name = "max_completion_tokens"
            elif form and is_objection and fault.kind in ("error", "model"):
                self._formats = [each for each in self._formats if each != form]
            else:
                raise fault

    def _body(self, request: Request, form: str) -> dict[str, Any]:
        # The schema is always spelt out as well, since some servers ignore a format without a word.
        system = {"role": "system", "content": request.system_with_schema}
        body = {
            "messages": [system, {"role": "user", "content": request.prompt}],
            self._limit_name: request.most_output,
        }
        schema = {"name": "answer", "strict": True, "schema": request.schema}
        optional: dict[str, Any] = {"model": self._model, "response_format": form and {"type": form}}
        if form == "json_schema":
            optional["response_format"] = {"type": form, form: schema}
        return body | {name: value for name, value in optional.items() if value}


def _send(url: str, key: str, seconds: float, body: dict[str, Any] | None = None) -> tuple[int, str, Any]:
    import httpx

    headers = {"Content-Type": "application/json"} | ({"Authorization": f"Bearer {key}"} if key else {})
    try:
        with httpx.Client(transport=httpx.HTTPTransport(proxy=proxy_to(url)), timeout=seconds) as client:
            content = msgspec.json.encode(body) if body else None
            reply = client.request("POST" if body else "GET", url, content=content, headers=headers)
    except httpx.HTTPError as error:
        raise fault_of(error) from None
    return reply.status_code, reply.text, reply.headers


def _get(url: str, key: str) -> dict[str, Any]:
    with suppress(Fault, ValueError, TypeError):
        return dict(json.loads(_send(url, key, 3)[1]))
    return {}


def _models_at(url: str, key: str) -> list[dict[str, Any]]:
    listed = _get(f"{url}/models", key).get("data")
    models = [model for model in listed if isinstance(model, dict)] if isinstance(listed, list) else []
    return [model for model in models if isinstance(model.get("id"), str) and "embed" not in model["id"]]


def _answer_in(body: str) -> Answer:
    """Some servers stream their reply though nobody asked."""
    parts = [body] if body.lstrip().startswith("{") else re.findall(r"(?m)^data: ?(\{.*)", body)
    events = [json.loads(part) for part in parts]
    if not (choices := [event["choices"][0] for event in events if event.get("choices")]):
        raise Fault.of_status(0, error_in(parts[-1])) if events and "error" in events[-1] else Fault("address")
    messages = [choice.get("message") or choice.get("delta") or {} for choice in choices]
    contents = [message.get("content") or "" for message in messages]
    return Answer(
        "".join(content if isinstance(content, str) else json.dumps(content) for content in contents),
        tokens_in(events[-1].get("usage"), "prompt_tokens", "completion_tokens"),
        "refusal" if messages[-1].get("refusal") else _STOPS.get(choices[-1].get("finish_reason"), ""),
    )

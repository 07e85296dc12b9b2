"""Any server that speaks OpenAI's Chat Completions: Ollama, llama.cpp, LM Studio, OpenRouter or OpenAI itself."""

import json
import re
import shutil
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, Any, ClassVar

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from extractor.errors import ExtractorError
from extractor.models import servers
from extractor.models.backend import Backend, ModelReply, ModelRequest, other_vendors_model, tokens_in
from extractor.models.faults import TOO_LONG, Fault, Unavailable
from extractor.settings import Settings, variable

if TYPE_CHECKING:
    import httpx

HOSTED = "https://api.openai.com/v1"
USUAL_PORTS = {"ollama": 11434, "llama-server": 8080, "lms": 1234}  # Tried only where that program is installed.
USUAL_CONTEXT = 32_000
# Ollama's default. It cuts a longer prompt without a word, so a local server that does not say gets no more.
SMALLEST_CONTEXT = 4096
MOST_FOR_THINKING = 12_000  # Tokens.
MOST_OFFERED = 3  # Of one server's models.
# A local model that thinks spends all its tokens on that. Ollama and LM Studio take the first field, and llama.cpp and
# vLLM the second. Without the third, Ollama samples at 1.0 whatever the model's own setting.
_FOR_LOCAL_MODELS = {"reasoning_effort": "none", "chat_template_kwargs": {"enable_thinking": False}, "temperature": 0.2}
_STOPS = {"length": "max_tokens", "content_filter": "refusal"}


class _Dialect(Struct, frozen=True):
    """The optional parts of a request. A server that objects to one is asked again with less."""

    limit_name: str = "max_tokens"
    formats: tuple[str, ...] = ("json_schema", "json_object")  # The first one is asked for.
    extras: dict[str, Any] = {}

    def after(self, status: int, said: str) -> "_Dialect | None":
        """Return what to try after this error, or None if the request's form is not what it objects to."""
        if "max_completion_tokens" in said and self.limit_name == "max_tokens":
            return replace(self, limit_name="max_completion_tokens")
        for name in self.extras:
            if name.removesuffix("_effort") in said:  # Ollama says "invalid reasoning value".
                return replace(self, extras={other: value for other, value in self.extras.items() if other != name})
        if status not in (400, 415, 422, 501) and not re.search("(?i)response_format|schema|grammar", said):
            return None
        if self.formats:
            return replace(self, formats=self.formats[1:])
        if self.extras:
            return _Dialect(self.limit_name)
        return None


class OpenAI(Backend):
    """Posts to `/chat/completions`."""

    JUDGE = "openai"
    FIXES: ClassVar = {
        "key": "Check OPENAI_API_KEY.",
        "model": "Check `model` in the config, and the address, which usually ends in /v1.",
        "address": "Check OPENAI_BASE_URL or `base_url`, which usually ends in /v1.",
        "network": "Check that the server is running, and OPENAI_BASE_URL or `base_url`.",
        "max_tokens": "It will be asked again. A model that thinks may need a larger window: see `context_tokens`.",
        TOO_LONG: "It will be asked again in parts. `context_tokens` in the config says how much the model can read.",
    }
    keys = ("OPENAI_API_KEY",)
    addresses = ("OPENAI_BASE_URL",)

    def __init__(self, settings: Settings) -> None:
        self._named_url = variable("OPENAI_BASE_URL") or settings.config.base_url.strip()
        self._url = _api_root(self._named_url or HOSTED)
        self._key = variable("OPENAI_API_KEY")
        self._model = other_vendors_model(settings)
        self._told_context = settings.config.context_tokens
        self._is_local = servers.is_local(self._url)
        self._is_openai = servers.is_at(self._url, "api.openai.com")
        self._is_dialect_settled = False
        host = servers.host_of(self._url)
        self.id = f"openai {host} {self._model}".strip()
        self.name = "OpenAI" if self._is_openai else f"the server at {host}"
        self.needs_key = self._is_openai or bool(self._key and not self._is_local)
        self.needs_model = not (self._model or self._is_local)
        if self._is_local:
            self.longest_call = 600
            self._dialect = _Dialect(extras=_FOR_LOCAL_MODELS)
        else:
            self.at_once = 8
            self._dialect = _Dialect("max_completion_tokens" if self._is_openai else "max_tokens")
        is_cloud = self._is_local and servers.is_ollama_cloud_model(self._model)
        self._set_destination("ollama.com" if is_cloud else "")

    def _set_destination(self, cloud: str) -> None:
        """Say where the model runs. `cloud` is the host to which a local Ollama passes its requests, if any."""
        self._runs_here = self._is_local and not cloud
        self.context = self._told_context or (SMALLEST_CONTEXT if self._runs_here else USUAL_CONTEXT)
        self.destination = f"{self.name} ({self._model})" if self._model else self.name
        if cloud:
            self.destination = f"{cloud}, which is Ollama's cloud, by way of {self.destination}"
            self.allowance = "on your Ollama account"
        elif self.needs_key:
            self.allowance = "billed to your OPENAI_API_KEY"
        elif self._is_local:
            self.allowance = "at no cost if the model runs there"
        else:
            self.allowance = "with no key"

    @classmethod
    def found(cls, settings: Settings) -> list[dict[str, Any]]:
        if variable("OPENAI_BASE_URL") or settings.config.base_url:
            return [{}]
        found: list[dict[str, Any]] = []
        for program, port in USUAL_PORTS.items():
            if shutil.which(program):
                url = f"http://127.0.0.1:{port}/v1"
                names = sorted(_models_at(url, ""), key=servers.is_ollama_cloud_model)
                found += [{"base_url": url, "model": name} for name in names[:MOST_OFFERED]]
        if variable("OPENAI_API_KEY"):
            found.append({})
        return found

    def lack(self) -> Unavailable | None:
        if self._named_url or self._key:
            return None
        fix = "Set OPENAI_BASE_URL, or `base_url` in the config, for your server; or set OPENAI_API_KEY."
        return Unavailable("no_key", "The judge `openai` needs a server's address or a key.", fix)

    def problems(self) -> Iterator[ExtractorError]:
        yield from servers.set_up_problems(self.keys, "OPENAI_BASE_URL or `base_url`", self._url)
        if self.needs_model:
            yield ExtractorError("config", f"No model is named for {self.name}.", "Set `model` in the config.")

    def find_destination(self) -> None:
        """Ask a local server which model it would use, and whether that one runs elsewhere under any name."""
        if not self._runs_here:
            return
        remote = _remote_models(self._url, self._key)
        if not self._model:
            names = _models_at(self._url, self._key)
            self._model = next((name for name in names if name not in remote), "")
        self._set_destination(remote.get(self._model) or remote.get(f"{self._model}:latest", ""))

    def prepare(self) -> None:
        servers.require_sendable(self._key)
        if self.needs_model and self._is_openai:
            raise Fault("model", "none is named")
        self.find_destination()
        if self._runs_here and not self._told_context:
            self.context = _served_context(self._url, self._key, self._model) or self.context

    def reply_to(self, request: ModelRequest) -> ModelReply:
        if request.size / 3.5 > self.context:
            raise Fault(TOO_LONG)
        reply = self._complete(request)
        # Some local models think whatever they are told. Another try costs nothing, so it gets the rest of the window.
        rest = min(self.context - request.size // 3, MOST_FOR_THINKING)
        if self._runs_here and reply.fault == "max_tokens" and not reply.text and rest > request.most_output:
            return self._complete(replace(request, most_output=rest))
        return reply

    def _complete(self, request: ModelRequest) -> ModelReply:
        """Post the request, in a plainer form each time that the server objects, until one form has worked."""
        dialect = self._dialect
        while True:
            response = _send(f"{self._url}/chat/completions", self._key, request.seconds, self._body(request, dialect))
            if response.status_code == 200:
                self._dialect, self._is_dialect_settled = dialect, True
                return _reply_in(response.text)
            said = servers.error_in(response.text)
            fault = Fault.of_status(response.status_code, said, response.headers)
            plainer = dialect.after(response.status_code, said)
            if not plainer or self._is_dialect_settled or fault.kind not in ("error", "model"):
                raise fault
            dialect = plainer

    def _body(self, request: ModelRequest, dialect: _Dialect) -> dict[str, Any]:
        body: dict[str, Any] = {
            "messages": [
                # The schema is always spelt out as well, since some servers ignore a format without a word.
                {"role": "system", "content": request.system_with_schema},
                {"role": "user", "content": request.prompt},
            ],
            dialect.limit_name: request.most_output,
            **dialect.extras,
        }
        if self._model:
            body["model"] = self._model
        if self._is_openai:
            body["store"] = False  # Otherwise a project that logs its calls keeps the transcript.
        if dialect.formats:
            body["response_format"] = {"type": dialect.formats[0]}
        if "json_schema" in dialect.formats:
            body["response_format"]["json_schema"] = {"name": "answer", "strict": True, "schema": request.schema}
        return body


def _api_root(url: str) -> str:
    """Return the address that ends in /v1 or the like, from a bare host or from the whole endpoint."""
    url = url.rstrip("/")
    if url.count("/") == 2:
        return f"{url}/v1"
    return url.removesuffix("/chat/completions")


def _send(url: str, key: str, seconds: float, body: dict[str, Any] | None = None) -> "httpx.Response":
    """Post `body`, or get the address if there is none. Raises Fault."""
    import httpx

    headers = {"Content-Type": "application/json"}
    if key:
        headers["Authorization"] = f"Bearer {key}"
    try:
        with httpx.Client(transport=httpx.HTTPTransport(proxy=servers.proxy_to(url)), timeout=seconds) as client:
            if body:
                return client.post(url, content=msgspec.json.encode(body), headers=headers)
            return client.get(url, headers=headers)
    except httpx.HTTPError as error:
        raise servers.fault_of(error) from None


def _get(url: str, key: str) -> dict[str, Any]:
    """Return the JSON object at an address, or an empty one if this kind of server has none there."""
    with suppress(Fault, ValueError, TypeError):
        return dict(json.loads(_send(url, key, 3).text))
    return {}


def _by_name(listed: Any, field: str) -> dict[str, dict[str, Any]]:
    if not isinstance(listed, list):
        return {}
    return {item[field]: item for item in listed if isinstance(item, dict) and isinstance(item.get(field), str)}


def _models_at(url: str, key: str) -> dict[str, dict[str, Any]]:
    """Return what a server says of each of its chat models."""
    models = _by_name(_get(f"{url}/models", key).get("data"), "id")
    return {name: model for name, model in models.items() if "embed" not in name}


def _remote_models(url: str, key: str) -> dict[str, str]:
    """Return the host of each model that an Ollama server does not run itself."""
    models = _by_name(_get(f"{url.removesuffix('/v1')}/api/tags", key).get("models"), "name")
    hosts = {name: model.get("remote_host") for name, model in models.items()}
    return {name: servers.host_of(str(host)).removesuffix(":443") for name, host in hosts.items() if host}


def _served_context(url: str, key: str, model: str) -> int | None:
    """Return the context window, as vLLM or llama.cpp tells it."""
    context = _models_at(url, key).get(model, {}).get("max_model_len")
    if not context:
        served = _get(f"{url.removesuffix('/v1')}/props", key).get("default_generation_settings") or {}
        context = served.get("n_ctx")
    return context if isinstance(context, int) and context >= 1024 else None


def _reply_in(body: str) -> ModelReply:
    """Read a completion. Some servers stream it, though nobody asked."""
    parts = [body] if body.lstrip().startswith("{") else re.findall(r"(?m)^data: ?(\{.*)", body)
    events = [json.loads(part) for part in parts]
    choices = [event["choices"][0] for event in events if event.get("choices")]
    if not choices:
        if events and "error" in events[-1]:
            raise Fault.of_status(0, servers.error_in(parts[-1]))
        raise Fault("address")
    messages = [choice.get("message") or choice.get("delta") or {} for choice in choices]
    contents = [message.get("content") or "" for message in messages]
    return ModelReply(
        "".join(content if isinstance(content, str) else json.dumps(content) for content in contents),
        tokens_in(events[-1].get("usage"), "prompt_tokens", "completion_tokens"),
        "refusal" if messages[-1].get("refusal") else _STOPS.get(choices[-1].get("finish_reason"), ""),
    )

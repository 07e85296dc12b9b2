"""Claude's Messages API, through Anthropic's SDK."""

import re
from collections.abc import Iterator
from typing import Any, ClassVar

import msgspec

from extractor.errors import ExtractorError
from extractor.models.backend import CLAUDE_ALIASES, Backend, ModelReply, ModelRequest, Price, claude_model, tokens_in
from extractor.models.faults import TOO_LONG, Fault, Unavailable
from extractor.models.servers import (
    OLLAMA_CLOUD,
    error_in,
    fault_of,
    host_of,
    is_ollama_cloud_model,
    proxy_to,
    require_sendable,
    set_up_problems,
)
from extractor.settings import Settings, variable

# The first prefix that fits decides. A family's general row is the dearest of its recent members, and an unknown
# model gets the dearest of all, so that the cap errs on the safe side.
_PRICES = {
    "claude-sonnet-5": Price(2, 10),
    "claude-sonnet": Price(3, 15),
    "claude-haiku-5-5": Price(0.1, 0.5),  # For prompts of up to 100,000 tokens, which is our `context`.
    "claude-haiku": Price(1, 5),
    "claude-opus-5-5": Price(4, 20),
    "claude-opus-5-6": Price(4, 20),
    "claude-opus": Price(5, 25),
    "": Price(10, 50),
}
_TAKES_EFFORT = re.compile(r"claude-(?:[a-z]+-[5-9]|opus-4-[5-9]|sonnet-4-[6-9])\b")
_STOPS = {"end_turn": "", "refusal": "refusal", "max_tokens": "max_tokens", TOO_LONG: TOO_LONG}


class Anthropic(Backend):
    """Asks Claude with an API key, directly or by way of a gateway."""

    JUDGE = "anthropic"
    CODES = "claude"
    FIXES: ClassVar = {
        "key": "Check ANTHROPIC_API_KEY or ANTHROPIC_AUTH_TOKEN, and its permissions.",
        "model": "Check --model and ANTHROPIC_BASE_URL.",
        "address": "Check ANTHROPIC_BASE_URL.",
        "network": "Check the network, the key and ANTHROPIC_BASE_URL.",
    }
    at_once = 8
    keys = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN")
    addresses = ("ANTHROPIC_BASE_URL", "ANTHROPIC_CUSTOM_HEADERS")
    needs_key = True

    def __init__(self, settings: Settings) -> None:
        model = claude_model(settings)
        self.id = CLAUDE_ALIASES.get(model.lower(), model)
        self.price = next(price for prefix, price in _PRICES.items() if self.id.startswith(prefix))
        self._server = variable("ANTHROPIC_BASE_URL")
        self._key = variable("ANTHROPIC_API_KEY")
        self._token = variable("ANTHROPIC_AUTH_TOKEN")
        self.name = "Claude"
        host = OLLAMA_CLOUD if is_ollama_cloud_model(self.id) else "Anthropic"
        self.destination = f"{host} ({self.id})"
        if self._server:
            self.name += f" at {host_of(self._server)}"
            self.destination += f" by way of {host_of(self._server)} (ANTHROPIC_BASE_URL)"
        if self._token and not self._key:
            self.allowance = "billed to your ANTHROPIC_AUTH_TOKEN"
        else:
            self.allowance = "billed to your ANTHROPIC_API_KEY"

    @classmethod
    def found(cls, settings: Settings) -> list[dict[str, Any]]:
        return [{}] if any(map(variable, cls.keys)) else []

    def lack(self) -> Unavailable | None:
        if self._key or self._token:
            return None
        fix = "Set ANTHROPIC_API_KEY, or choose another judge with `extractor init`."
        return Unavailable("no_key", "The judge `anthropic` needs a key.", fix)

    def problems(self) -> Iterator[ExtractorError]:
        yield from set_up_problems(self.keys, "ANTHROPIC_BASE_URL", self._server)
        if not self._server and not self.id.startswith("claude-"):
            fix = "Set `model` to sonnet, haiku, opus or a model id."
            yield ExtractorError("config", f"{self.id!r} is not a Claude model.", fix)

    def prepare(self) -> None:
        require_sendable(self._key or self._token)
        if (self._key or self._token).startswith("sk-ant-oat"):
            raise Fault("key", "it was not sent, since it is a subscription's login: choose the judge claude-cli")
        import anthropic
        import httpx2

        server = self._server or "https://api.anthropic.com"
        self._messages = anthropic.Anthropic(
            api_key=self._key or None,
            auth_token=None if self._key else self._token,
            base_url=server,
            max_retries=0,  # Its own retries obey any Retry-After, an hour included.
            http_client=httpx2.Client(transport=httpx2.HTTPTransport(proxy=proxy_to(server))),
        ).messages

    def reply_to(self, request: ModelRequest) -> ModelReply:
        import anthropic

        output: Any = {"format": {"type": "json_schema", "schema": request.schema}}
        if _TAKES_EFFORT.search(self.id):
            output["effort"] = "low"
        try:
            reply = self._messages.with_raw_response.create(
                model=self.id,
                max_tokens=request.most_output,
                system=request.system,
                messages=[{"role": "user", "content": request.prompt}],
                output_config=output,
                timeout=request.seconds,
            )
        except anthropic.APIStatusError as error:
            raise Fault.of_status(error.status_code, error_in(error.response.text), error.response.headers) from None
        except anthropic.APIConnectionError as error:
            raise fault_of(error.__cause__ or error) from None
        return _reply_in(reply.http_response.content)


def _reply_in(body: bytes) -> ModelReply:
    """Read a response leniently, since a gateway's may differ from Anthropic's."""
    if not body.lstrip().startswith(b"{"):
        raise Fault("address")
    message = msgspec.json.decode(body)
    if "content" not in message:
        raise Fault("address", error_in(body.decode()))
    blocks = [block for block in message["content"] or [] if isinstance(block, dict) and block.get("type") == "text"]
    return ModelReply(
        "".join(str(block.get("text") or "") for block in blocks),
        tokens_in(message.get("usage"), "input_tokens", "output_tokens"),
        _STOPS.get(str(message.get("stop_reason")), "malformed"),
    )

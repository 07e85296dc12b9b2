"""One structured question to Claude: cached, capped, retried and never past its deadline."""

import os
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, Any, Protocol, TypeVar

import msgspec

from extractor.deadline import within
from extractor.errors import ExtractorError
from extractor.judges.claude.faults import BadAnswer, Unavailable, fault_of, seconds_to_wait
from extractor.judges.claude.models import Model
from extractor.transcript.redaction import redact
from extractor.transcript.text import clip, one_line
from extractor.transcript.turns import digest

if TYPE_CHECKING:
    import anthropic

T = TypeVar("T")

MOST_OUTPUT = 8000  # Thinking cannot be switched off, and spends from this too.
LEAST_OUTPUT = 1500
LONGEST_CALL = 120
ATTEMPTS = 3


class Ledger(Protocol):
    def recall(self, key: str) -> str | None: ...
    def remember(self, answers: dict[str, str]) -> None: ...
    def is_unused(self) -> bool: ...
    def spent_today(self) -> float: ...
    def reserve(self, model: str, usd: float, cap: float) -> int | None: ...
    def settle(self, reservation: int, input_tokens: int, output_tokens: int, usd: float) -> None: ...


class Claude:
    def __init__(self, key: str, model: Model, ledger: Ledger, cap: float, notify: Callable[[str], None]) -> None:
        self.model = model
        self.ledger = ledger
        self.cap = cap
        self.deadline = float("inf")  # On the monotonic clock.
        self._key = key
        self._notify = notify
        self._fault: Unavailable | None = None

    @property
    def is_unavailable(self) -> bool:
        return self._fault is not None

    def ask(self, system: str, prompt: str, shape: type[T]) -> T:
        """Claude's answer as a `shape`. The same question is paid for once. `prompt` must be redacted."""
        key = digest(self.model.id, system, prompt)
        if (answer := self.ledger.recall(key)) is None:
            answer = msgspec.json.encode(self.ask_afresh(system, prompt, shape)).decode()
            self.ledger.remember({key: answer})
        return msgspec.json.decode(answer, type=shape)

    def ask_afresh(self, system: str, prompt: str, shape: type[T]) -> T:
        """Raises BadAnswer for this question, or Unavailable, and then again at once for every later one."""
        if self._fault:
            raise self._fault
        output: dict[str, Any] = {"format": {"type": "json_schema", "schema": _schema(shape)}}
        if self.model.takes_effort:
            output["effort"] = "low"
        request = {"system": system, "messages": [{"role": "user", "content": prompt}], "output_config": output}
        try:
            return _decoded(self._with_retries(request), shape)
        except Unavailable as fault:
            self._fault = fault
            raise

    def _with_retries(self, request: dict[str, Any]) -> "anthropic.types.Message":
        # The SDK's own retries obey any Retry-After, an hour included.
        attempt = 0
        while True:
            attempt += 1
            try:
                return self._send(request)
            except ExtractorError:
                raise
            except Exception as error:
                wait = seconds_to_wait(error, attempt)
                if wait is None or attempt == ATTEMPTS or time.monotonic() + wait + 1 > self.deadline:
                    raise fault_of(error) from error
                time.sleep(wait)

    def _send(self, request: dict[str, Any]) -> "anthropic.types.Message":
        most_input = len(msgspec.json.encode(request)) // 2 + 500  # Two bytes a token is above even dense text.
        affordable = (self.cap - self.ledger.spent_today() - self.model.cost(most_input, 0)) / self.model.cost(0, 1)
        max_tokens = int(max(LEAST_OUTPUT, min(MOST_OUTPUT, affordable - 1)))
        messages = self._messages()
        import anthropic

        seconds = self._seconds_left()
        reservation = self._reserve(self.model.cost(most_input, max_tokens))
        try:
            message: object = within(
                seconds, lambda: messages.create(model=self.model.id, max_tokens=max_tokens, timeout=seconds, **request)
            )
        except anthropic.APIError as error:
            # A call that timed out may have been served, so its reservation stands.
            if not isinstance(error, anthropic.APITimeoutError):
                self.ledger.settle(reservation, 0, 0, 0)
            raise
        if not isinstance(message, anthropic.types.Message) or not message.usage:
            self.ledger.settle(reservation, 0, 0, 0)
            raise Unavailable(
                "claude_address", "The reply did not come from Claude's API.", "Check ANTHROPIC_BASE_URL."
            )
        tokens = (message.usage.input_tokens, message.usage.output_tokens)
        self.ledger.settle(reservation, *tokens, self.model.cost(*tokens))
        return message

    def _seconds_left(self) -> float:
        return min(LONGEST_CALL, self.deadline - time.monotonic())

    def _messages(self) -> "anthropic.resources.Messages":
        # Loading the SDK takes seconds, which a short timeout may not have.
        with suppress(TimeoutError):
            if self._seconds_left() > 0:
                return within(self._seconds_left(), lambda: self._sdk.messages)
        raise Unavailable("claude_time", "The run had no time left for Claude.", "Later runs go on from here.")

    def _reserve(self, usd: float) -> int:
        first_use = self.ledger.is_unused()
        reservation = self.ledger.reserve(self.model.id, usd, self.cap)
        if reservation is None:
            message = f"Another call to Claude could pass the daily cap of ${self.cap:g}."
            raise Unavailable("claude_cap", message, "It goes on tomorrow, or raise daily_cap_usd under [claude].")
        if first_use:
            self._notify(
                f"Using the ANTHROPIC_API_KEY found in the environment: redacted excerpts of your sessions, and your "
                f"notes' lesson sections, go to Anthropic ({self.model.id}), for at most ${self.cap:g} a day. "
                f'To keep everything on this machine, set judge = "offline" in the config.'
            )
        return reservation

    @cached_property
    def _sdk(self) -> "anthropic.Anthropic":
        import anthropic

        return anthropic.Anthropic(
            api_key=self._key, base_url=os.environ.get("ANTHROPIC_BASE_URL") or None, max_retries=0
        )


def _schema(shape: type) -> dict[str, Any]:
    """A record's schema as the API wants it: no references, every object closed and every field required."""
    root, definitions = msgspec.json.schema_components([shape], ref_template="{name}")

    def plain(node: dict[str, Any]) -> dict[str, Any]:
        node = definitions[node["$ref"]] if "$ref" in node else node
        if "properties" in node:
            fields = {name: plain(field) for name, field in node["properties"].items()}
            return {"type": "object", "properties": fields, "required": list(fields), "additionalProperties": False}
        if "items" in node:
            return {"type": "array", "items": plain(node["items"])}
        return {"type": "string", "enum": node["enum"]} if "enum" in node else {"type": node["type"]}

    return plain(root[0])


def _decoded(message: "anthropic.types.Message", shape: type[T]) -> T:
    if message.stop_reason != "end_turn":
        raise BadAnswer.stopped(str(message.stop_reason))
    text = "".join(block.text for block in message.content or [] if block.type == "text")
    try:
        return msgspec.convert(_tidied(msgspec.json.decode(text.encode(errors="replace")), _schema(shape)), shape)
    except (msgspec.DecodeError, RecursionError) as error:
        raise BadAnswer.stopped("malformed") from error


def _tidied(value: Any, schema: dict[str, Any]) -> Any:
    """The model's words are text like any other: one redacted line. Its enum values may differ in case."""
    if isinstance(value, dict):
        return {
            name: _tidied(value[name], field) for name, field in schema.get("properties", {}).items() if name in value
        }
    if isinstance(value, list):
        return [_tidied(item, schema.get("items", {})) for item in value]
    if isinstance(value, str):
        return value.strip().lower() if "enum" in schema else clip(one_line(redact(value)), 400)
    return value

"""The user's own Claude Code, run headless with its own login, and with no tool, hook, file or saved log."""

import json
from collections.abc import Iterator
from typing import Any, ClassVar

from extractor.models.backend import Answer, Backend, Fault, Request, tokens_in
from extractor.models.programs import Ran, missing, run
from extractor.models.servers import host_of
from extractor.settings import Settings, variable

# A version that lacks one of these stops before it sends anything. `--bare` would ignore the login.
_LOCKED_DOWN = ["-p", "--safe-mode", "--tools", "", "--strict-mcp-config", "--no-session-persistence"]
_WITHOUT_KEY = {"ANTHROPIC_API_KEY": ""}


class ClaudeCli(Backend):
    JUDGE = "claude-cli"
    VARIABLES = ("PATH", "ANTHROPIC_BASE_URL", "ANTHROPIC_CUSTOM_HEADERS")
    FIXES: ClassVar = {"login": "Run `claude`, and log in.", "unsafe": "Run `claude update`, or choose another judge."}
    name = "Claude Code"
    at_once = 4

    def __init__(self, settings: Settings) -> None:
        self._model = settings.model(settings.job()).strip().removeprefix("anthropic/")
        self.id = f"claude-cli {self._model}"
        server = variable("ANTHROPIC_BASE_URL")
        self.destination = f"{host_of(server) if server else 'Anthropic'} ({self._model}) through your Claude Code"
        self.allowance = "on the allowance of its login"
        if variable("ANTHROPIC_API_KEY"):
            self.allowance += " (or, if it has none, billed to your ANTHROPIC_API_KEY)"
        # Without the first, `@file` in a transcript sends that file, even with no tools.
        self._changes = {"CLAUDE_CODE_DISABLE_ATTACHMENTS": "1", "CLAUDE_CODE_MAX_RETRIES": "1"}

    @classmethod
    def found(cls, settings: Settings) -> list[dict[str, Any]]:
        return [] if any(missing("claude")) else [{}]

    def problems(self) -> Iterator[tuple[str, str]]:
        return missing("claude")

    def prepare(self) -> None:
        # A key in the environment would beat the login that the user chose, and bring a bill.
        if variable("ANTHROPIC_API_KEY") and not run(["claude", "auth", "status"], 30, changes=_WITHOUT_KEY).code:
            self._changes |= _WITHOUT_KEY

    def answer(self, request: Request) -> Answer:
        command = ["claude", *_LOCKED_DOWN, "--model", self._model, "--effort", "low", "--output-format", "json"]
        command += ["--system-prompt", request.system, "--json-schema", request.schema_text]
        limits = {"API_TIMEOUT_MS": f"{request.seconds * 1000:.0f}"}
        limits["CLAUDE_CODE_MAX_OUTPUT_TOKENS"] = str(request.most_output)
        result = _result_in(run(command, request.seconds, request.signed_prompt, self._changes | limits))
        said, usage = str(result.get("result") or ""), result.get("usage") or {}
        if tokens := tokens_in(usage, "input_tokens", "output_tokens"):
            cached = sum(usage.get(f"cache_{use}_input_tokens") or 0 for use in ("creation", "read"))
            tokens = tokens[0] + cached, tokens[1]
        if (stop := result.get("stop_reason")) in ("refusal", "max_tokens"):
            return Answer("", tokens, stop)
        # Its `subtype` says "success" even on an error, unless the model itself would not keep to the schema.
        if result.get("is_error") and result.get("subtype") != "error_max_structured_output_retries":
            raise _fault(result.get("api_error_status") or 0, said)
        return Answer(json.dumps(result["structured_output"]) if result.get("structured_output") else said, tokens)


def _result_in(ran: Ran) -> dict[str, Any]:
    try:
        result = json.loads(ran.out)
    except ValueError:
        if "unknown option" in ran.err:
            raise Fault("unsafe", ran.complaint) from None
        raise _fault(0, ran.complaint) from None
    # With `verbose` among the user's settings, every event is listed, and the result comes last.
    return dict(result[-1] if isinstance(result, list) else result)


def _fault(status: int, said: str) -> Fault:
    if status == 401 or "/login" in said:
        return Fault("login", said)
    if "output token maximum" in said:
        return Fault("max_tokens", served=True)
    return Fault("timeout", served=True) if "timed out" in said else Fault.of_status(status, said)

"""The user's own Claude Code, run headless with its own login, and with no tool, hook, file or saved log."""

import json
import shutil
from collections.abc import Iterator
from typing import Any, ClassVar

from extractor.errors import ExtractorError
from extractor.models.backend import Backend, ModelReply, ModelRequest, claude_model, tokens_in
from extractor.models.backends.claude_route import GATEWAY_KEYS, find_route
from extractor.models.faults import Fault, Unavailable, login_refused
from extractor.models.programs import Output, problems_with, run
from extractor.models.servers import with_ollama_cloud
from extractor.settings import Settings, variable
from extractor.settings.variables import is_unattended

# A version that lacks one of these stops before it sends anything. `--bare` would ignore the login.
_LOCKED_DOWN = ["-p", "--safe-mode", "--tools", "", "--strict-mcp-config", "--no-session-persistence"]
_WITHOUT_KEY = {"ANTHROPIC_API_KEY": ""}


class ClaudeCli(Backend):
    """Runs `claude -p`."""

    JUDGE = "claude-cli"
    FIXES: ClassVar = {"login": "Run `claude`, and log in.", "unsafe": "Run `claude update`, or choose another judge."}
    name = "Claude Code"
    variables = ("PATH", "NODE_EXTRA_CA_CERTS")
    at_once = 4

    def __init__(self, settings: Settings) -> None:
        self._model = claude_model(settings)
        self._login_gateway = settings.config.login_gateway
        self._route = route = find_route()
        self.id = f"claude-cli {self._model}"
        if route.cloud or route.gateway:
            self.id += f" {route.recipient}"
        self.destination = with_ollama_cloud(f"{route.recipient} ({self._model}) through your Claude Code", self._model)
        self.allowance = self._who_pays()
        self.keys = route.keys
        self.addresses = route.addresses
        self.needs_key = any(map(variable, route.keys))
        # Without the first, `@file` in a transcript sends that file, even with no tools.
        self._changes = {"CLAUDE_CODE_DISABLE_ATTACHMENTS": "1", "CLAUDE_CODE_MAX_RETRIES": "1"}

    def _who_pays(self) -> str:
        if self._route.cloud:
            return "billed to your account there"
        if self._route.gives_away_login:
            return "which also sends its login there"
        if self._route.gateway:
            return "with the key that you set for that gateway"
        if variable("ANTHROPIC_AUTH_TOKEN"):
            return "billed to your ANTHROPIC_AUTH_TOKEN"
        if variable("ANTHROPIC_API_KEY"):
            return "on the allowance of its login (or, if it has none, billed to your ANTHROPIC_API_KEY)"
        return "on the allowance of its login"

    @classmethod
    def found(cls, settings: Settings) -> list[dict[str, Any]]:
        if not shutil.which("claude"):
            return []
        route = find_route()
        return [{"login_gateway": route.gateway} if route.gives_away_login else {}]

    def lack(self) -> Unavailable | None:
        """Refuse a gateway without a key, wherever the key may have been left behind in the user's shell."""
        route = self._route
        if not route.gives_away_login or route.gateway == self._login_gateway:
            return None
        if not route.is_in_settings and not is_unattended():
            return None  # Whoever put the address into this environment chose to put no key beside it.
        fix = "Set ANTHROPIC_AUTH_TOKEN or ANTHROPIC_API_KEY; for the timer, then run `extractor install --with-key`."
        return login_refused(self.name, route.gateway, fix)

    def problems(self) -> Iterator[ExtractorError]:
        return problems_with("claude")

    def prepare(self) -> None:
        """Withhold a key of the environment that is not meant for Claude Code."""
        if self._route.cloud:
            return
        if self._route.gateway:
            self._changes |= {key: "" for key in GATEWAY_KEYS if key not in self._route.keys}
        elif variable("ANTHROPIC_API_KEY") and _is_logged_in():
            self._changes |= _WITHOUT_KEY  # It would beat the login that the user chose, and bring a bill.

    def reply_to(self, request: ModelRequest) -> ModelReply:
        command = ["claude", *_LOCKED_DOWN, "--model", self._model, "--effort", "low", "--output-format", "json"]
        command += ["--system-prompt", request.system, "--json-schema", request.schema_text]
        limits = {
            "API_TIMEOUT_MS": f"{request.seconds * 1000:.0f}",
            "CLAUDE_CODE_MAX_OUTPUT_TOKENS": str(request.most_output),
        }
        output = run(command, request.seconds, request.signed_prompt, self._changes | limits)
        return _reply_in(_result_in(output))


def _is_logged_in() -> bool:
    return run(["claude", "auth", "status"], 30, changes=_WITHOUT_KEY).exit_code == 0


def _result_in(output: Output) -> dict[str, Any]:
    """Return the result that Claude Code printed. Raises Fault if there is none."""
    try:
        result = json.loads(output.stdout)
    except ValueError:
        if "unknown option" in output.stderr:
            raise Fault("unsafe", output.complaint) from None
        raise _fault(0, output.complaint) from None
    if isinstance(result, list):  # With `verbose` among the user's settings, every event is listed.
        result = result[-1]
    return dict(result)


def _reply_in(result: dict[str, Any]) -> ModelReply:
    said = str(result.get("result") or "")
    tokens = _tokens_in(result.get("usage") or {})
    if result.get("stop_reason") in ("refusal", "max_tokens"):
        return ModelReply("", tokens, result["stop_reason"])
    # Its `subtype` says "success" even on an error, unless the model itself would not keep to the schema.
    if result.get("is_error") and result.get("subtype") != "error_max_structured_output_retries":
        raise _fault(result.get("api_error_status") or 0, said)
    if result.get("structured_output"):
        return ModelReply(json.dumps(result["structured_output"]), tokens)
    return ModelReply(said, tokens)


def _tokens_in(usage: dict[str, Any]) -> tuple[int, int] | None:
    """Return the tokens in and out, counting those that went through the prompt cache."""
    tokens = tokens_in(usage, "input_tokens", "output_tokens")
    if not tokens:
        return None
    cached = sum(usage.get(f"cache_{use}_input_tokens") or 0 for use in ("creation", "read"))
    return tokens[0] + cached, tokens[1]


def _fault(status: int, said: str) -> Fault:
    """Translate Claude Code's error, which has only words for some faults."""
    if status == 401 or "/login" in said:
        return Fault("login", said)
    if "output token maximum" in said:
        return Fault("max_tokens", served=True)
    if "timed out" in said:
        return Fault("timeout", served=True)
    return Fault.of_status(status, said)

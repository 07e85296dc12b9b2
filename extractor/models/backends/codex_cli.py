"""The user's own Codex, run headless with its own login, and with no tool, hook, skill, project file or saved log."""

import json
import re
import shutil
from collections.abc import Iterator
from typing import Any, ClassVar

from extractor.errors import ExtractorError
from extractor.homes import home_of, toml_settings
from extractor.models.backend import Backend, ModelReply, ModelRequest, other_vendors_model, tokens_in
from extractor.models.backends.codex_route import find_route
from extractor.models.faults import Fault, Unavailable, login_refused
from extractor.models.programs import Output, empty_folder, problems_with, run
from extractor.models.servers import with_ollama_cloud
from extractor.settings import Settings, variable
from extractor.settings.variables import is_unattended

# A version that lacks one of these flags or features stops before it sends anything.
_LOCKED_DOWN = ["--ephemeral", "--ignore-user-config", "--ignore-rules", "--skip-git-repo-check", "-s", "read-only"]
_DISABLED_FEATURES = (
    "hooks",
    "shell_tool",
    "unified_exec",
    "view_image",
    "multi_agent",
    "apps",
    "plugins",
    "goals",
    "sleep_tool",
    "image_generation",
    "shell_snapshot",
)
_SETTINGS = {
    "approval_policy": "never",
    "project_doc_max_bytes": 0,
    "web_search": "disabled",
    "skills.include_instructions": False,
    "include_environment_context": False,
    "include_permissions_instructions": False,
    "agents.enabled": False,
    "tools.experimental_request_user_input.enabled": False,
    "analytics.enabled": False,  # The user may have said so in the config that is ignored.
    "model_reasoning_effort": "low",
}
# The remaining tools come with each model in its catalog, and no flag removes them.
_NO_TOOLS: dict[str, Any] = {
    "tool_mode": None,
    "apply_patch_tool_type": None,
    "multi_agent_version": None,
    "experimental_supported_tools": [],
    "supports_search_tool": False,
}
_TOOL_USES = ("command_execution", "file_change", "mcp_tool_call", "web_search")


class CodexCli(Backend):
    """Runs `codex exec`."""

    JUDGE = "codex-cli"
    FIXES: ClassVar = {"login": "Run `codex login`."}
    name = "Codex"
    variables = ("PATH", "CODEX_CA_CERTIFICATE")
    at_once = 4

    def __init__(self, settings: Settings) -> None:
        self._config_file = home_of("codex") / "config.toml"
        try:
            self._route = find_route(toml_settings(self._config_file))
            self._is_config_broken = False
        except (OSError, ValueError, TypeError, AttributeError):
            self._route = find_route({})
            self._is_config_broken = True
        route = self._route
        self._login_gateway = settings.config.login_gateway
        self._settings = _SETTINGS | route.settings
        model = other_vendors_model(settings) or str(route.model)
        if model:
            self._settings["model"] = model
        self.id = f"codex-cli {model}".strip()
        if route.is_elsewhere:
            self.id += f" {route.recipient}"
        self.destination = self._who_gets_it(model)
        self.allowance = self._who_pays()
        self.keys = route.keys
        self.addresses = route.addresses
        self.needs_key = route.needs_key or (route.is_elsewhere and any(map(variable, route.keys)))

    def _who_gets_it(self, model: str) -> str:
        destination = with_ollama_cloud(f"{self._route.recipient} through your Codex", model)
        for path in (home_of("codex") / "AGENTS.override.md", home_of("codex") / "AGENTS.md"):
            if path.exists():
                return f"{destination} (which always adds {path})"
        return destination

    def _who_pays(self) -> str:
        route = self._route
        if route.keys and variable(route.keys[0]):
            return f"billed to your {route.keys[0]}"
        if not route.uses_login:
            return "on whatever account its config names"
        if route.is_elsewhere:
            return "which also sends its login there, as its config asks"
        return "on the allowance of its login"

    @classmethod
    def found(cls, settings: Settings) -> list[dict[str, Any]]:
        if not shutil.which("codex"):
            return []
        route = cls(settings)._route
        return [{"login_gateway": route.recipient} if route.gives_away_login else {}]

    def lack(self) -> Unavailable | None:
        if self._is_config_broken:
            message = f"{self._config_file} cannot be read, so it is not known where Codex is meant to send requests."
            return Unavailable("config", message, "Run `codex` to see what is wrong with it.")
        if self._route.has_secret_in_address:
            message = (
                f"Codex's address for {self._route.recipient} holds a secret. "
                "It would have to go on a command line, which other users can read."
            )
            fix = f"Give it as `env_key` or in `http_headers` in {self._config_file}, or choose another judge."
            return Unavailable("config", message, fix)
        gateway = self._route.recipient
        if self._route.gives_away_login and is_unattended() and gateway != self._login_gateway:
            return login_refused(self.name, gateway, "Set CODEX_API_KEY, and run `extractor install --with-key`.")
        return None

    def problems(self) -> Iterator[ExtractorError]:
        return problems_with("codex")

    def prepare(self) -> None:
        """Make a catalog of Codex's models in which none has a tool."""
        output = run(["codex", "debug", "models"], 60)
        try:
            self._catalog = json.dumps({"models": [model | _NO_TOOLS for model in json.loads(output.stdout)["models"]]})
        except (ValueError, LookupError, TypeError):
            raise Fault("unsafe", f"`codex debug models` gave no catalog: {output.complaint}") from None

    def reply_to(self, request: ModelRequest) -> ModelReply:
        # `$name` anywhere in a prompt attaches that skill. Quoted text is JSON, where this spelling means the same.
        prompt = request.signed_prompt.replace("$", r"\u0024")
        with empty_folder() as folder:
            system, catalog, schema = folder / "system.md", folder / "catalog.json", folder / "schema.json"
            system.write_text(request.system, encoding="utf-8")
            catalog.write_text(self._catalog, encoding="utf-8")
            schema.write_text(request.schema_text, encoding="utf-8")
            settings = self._settings | {"model_instructions_file": str(system), "model_catalog_json": str(catalog)}
            command = ["codex", "exec", *_LOCKED_DOWN, "--json", "--output-schema", str(schema)]
            for key, value in settings.items():
                command += ["-c", f"{key}={_toml(value)}"]
            for feature in _DISABLED_FEATURES:
                command += ["--disable", feature]
            return _reply_in(run([*command, "-"], request.seconds, prompt, self._route.secrets))


def _toml(value: Any) -> str:
    """Write a value as TOML on one line. Only its tables differ from JSON."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_toml(key)} = {_toml(item)}" for key, item in value.items()) + "}"
    return json.dumps(value, ensure_ascii=False)


def _reply_in(output: Output) -> ModelReply:
    """Read Codex's events. Those of the type `error` also occur in runs that succeed, so only the turn's end counts."""
    text = ""
    for line in output.stdout.split("\n"):
        if not line.startswith("{"):
            continue
        event = json.loads(line)
        item = event.get("item", {})
        if item.get("type") in _TOOL_USES:
            raise Fault("unsafe", f"it used a tool: {item['type']}", served=True)
        if item.get("type") == "agent_message":
            text = item.get("text") or ""
        if event.get("type") == "turn.completed":
            return ModelReply(text, tokens_in(event.get("usage"), "input_tokens", "output_tokens"))
        if event.get("type") == "turn.failed":
            raise _fault(str(event["error"]["message"]))
    is_old = re.search(r"(?i)unexpected argument|unknown feature|unrecognized subcommand", output.stderr)
    raise Fault("unsafe" if is_old else "error", output.complaint)


def _fault(said: str) -> Fault:
    match = re.search(r"status:? (\d{3})", said)
    status = int(match[1]) if match else 0
    if status == 401:
        return Fault("login", "HTTP 401")
    return Fault.of_status(status, said)

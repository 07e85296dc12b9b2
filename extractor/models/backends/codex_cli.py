"""The user's own Codex, run headless with its own login, and with no tool, hook, project file or saved log."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, ClassVar

from extractor.models.backend import Answer, Backend, Fault, Request, other_vendors_model, tokens_in
from extractor.models.programs import Ran, empty_folder, missing, run
from extractor.models.servers import host_of
from extractor.settings import Settings, variable

# A version that lacks one of these flags or features stops before it sends anything.
_LOCKED_DOWN = ["--ephemeral", "--ignore-user-config", "--ignore-rules", "--skip-git-repo-check", "-s", "read-only"]
_FEATURES = (
    *("hooks", "shell_tool", "unified_exec", "view_image", "multi_agent", "apps", "plugins", "goals", "sleep_tool"),
    *("image_generation", "shell_snapshot"),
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
# Of the user's config, only where requests go and where the login is kept. None of these holds a secret.
_KEPT = ("model_provider", "openai_base_url", "cli_auth_credentials_store")
_KEPT_OF_PROVIDER = ("name", "base_url", "env_key", "wire_api", "requires_openai_auth")


class CodexCli(Backend):
    JUDGE = "codex-cli"
    VARIABLES = ("PATH",)
    FIXES: ClassVar = {"login": "Run `codex login`."}
    name = "Codex"
    at_once = 4

    def __init__(self, settings: Settings) -> None:
        home = Path(variable("CODEX_HOME") or Path.home() / ".codex")
        config = _config_in(home)
        chosen = config.get("model_provider")
        provider = config.get("model_providers", {}).get(chosen, {})
        self._settings = _SETTINGS | {key: config[key] for key in _KEPT if key in config}
        self._settings |= {f"model_providers.{chosen}.{k}": v for k, v in provider.items() if k in _KEPT_OF_PROVIDER}
        if model := other_vendors_model(settings) or config.get("model", ""):
            self._settings["model"] = model
        self.id = f"codex-cli {model}".strip()
        self.keys = (provider.get("env_key", "CODEX_API_KEY"),)
        self.needs_key = "env_key" in provider
        server = provider.get("base_url") or config.get("openai_base_url")
        self.destination = f"{host_of(server) if server else chosen or 'OpenAI'} through your Codex"
        if own := next(filter(Path.exists, [home / "AGENTS.override.md", home / "AGENTS.md"]), None):
            self.destination += f" (which always adds {own})"
        self.allowance = f"billed to your {self.keys[0]}" if variable(self.keys[0]) else "on the allowance of its login"

    @classmethod
    def found(cls, settings: Settings) -> list[dict[str, Any]]:
        return [] if any(missing("codex")) else [{}]

    def problems(self) -> Iterator[tuple[str, str]]:
        return missing("codex")

    def prepare(self) -> None:
        ran = run(["codex", "debug", "models"], 60)
        try:
            self._catalog = json.dumps({"models": [model | _NO_TOOLS for model in json.loads(ran.out)["models"]]})
        except (ValueError, LookupError, TypeError):
            raise Fault("unsafe", f"`codex debug models` gave no catalog: {ran.complaint}") from None

    def answer(self, request: Request) -> Answer:
        with empty_folder() as folder:
            system, catalog, schema = folder / "system.md", folder / "catalog.json", folder / "schema.json"
            for path, text in ((system, request.system), (catalog, self._catalog), (schema, request.schema_text)):
                path.write_text(text, encoding="utf-8")
            settings = self._settings | {"model_instructions_file": str(system), "model_catalog_json": str(catalog)}
            command = ["codex", "exec", *_LOCKED_DOWN, "--json", "--output-schema", str(schema)]
            for key, value in settings.items():
                command += ["-c", f"{key}={json.dumps(value, ensure_ascii=False)}"]
            command += [word for feature in _FEATURES for word in ("--disable", feature)]
            return _answer_in(run([*command, "-"], request.seconds, request.signed_prompt))


def _config_in(home: Path) -> dict[str, Any]:
    import tomllib

    with suppress(OSError, ValueError):
        return tomllib.loads((home / "config.toml").read_text(encoding="utf-8-sig"))
    return {}


def _answer_in(ran: Ran) -> Answer:
    """Events of the type `error` also occur in runs that succeed, so only the turn's end counts."""
    text = ""
    for event in (json.loads(line) for line in ran.out.split("\n") if line.startswith("{")):
        item = event.get("item", {})
        if item.get("type") in ("command_execution", "file_change", "mcp_tool_call", "web_search"):
            raise Fault("unsafe", f"it used a tool: {item['type']}", served=True)
        if item.get("type") == "agent_message":
            text = item.get("text") or ""
        if event.get("type") == "turn.completed":
            return Answer(text, tokens_in(event.get("usage"), "input_tokens", "output_tokens"))
        if event.get("type") == "turn.failed":
            said = str(event["error"]["message"])
            status = int(match[1]) if (match := re.search(r"status:? (\d{3})", said)) else 0
            raise Fault("login", "HTTP 401") if status == 401 else Fault.of_status(status, said)
    is_old = re.search(r"(?i)unexpected argument|unknown feature|unrecognized subcommand", ran.err)
    raise Fault("unsafe" if is_old else "error", ran.complaint)

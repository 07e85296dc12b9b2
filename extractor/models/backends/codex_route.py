"""Where Codex sends its requests, and with which credential.

Codex is run without the user's config, which may hold tools and hooks. So the chosen provider is handed to it anew,
and whole: its address without its token would get the OpenAI login. Other users can read a command line, so secrets
travel in the environment.
"""

import os
import re
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from msgspec import Struct

from extractor.models.servers import host_of, is_at
from extractor.settings import variable

# Of the config's top level, what says where requests go and which login they use. None of these holds a secret.
_KEPT = (
    "openai_base_url",
    "chatgpt_base_url",
    "cli_auth_credentials_store",
    "forced_login_method",
    "forced_chatgpt_workspace_id",
)
_BUILT_IN = {"openai": "OpenAI", "ollama": "Ollama", "lmstudio": "LM Studio", "amazon-bedrock": "Amazon Bedrock"}
_NAMES_A_SECRET = re.compile(r"(?i)key|token|secret|password|auth|^sig|^code$")


class Route(Struct):
    """The part of the user's config that Codex is given."""

    recipient: str
    model: str
    settings: dict[str, Any]  # For the command line, by dotted key.
    secrets: dict[str, str]  # For the environment.
    keys: tuple[str, ...]  # The variables that may hold its credential.
    addresses: tuple[str, ...]
    is_elsewhere: bool  # The recipient is not OpenAI.
    uses_login: bool
    gives_away_login: bool  # OpenAI's address is replaced, and no key takes the place of the login.
    needs_key: bool  # It does not work without the first of `keys`.
    has_secret_in_address: bool


def find_route(config: dict[str, Any]) -> Route:
    """Take the chosen provider out of Codex's config."""
    name = config.get("model_provider", "openai")
    provider = dict(config.get("model_providers", {}).get(name, {}))
    keys = [*provider.get("env_http_headers", {}).values()]
    if "env_key" in provider:
        keys.insert(0, provider["env_key"])
    needs_key = "env_key" in provider
    secrets = _take_secrets(provider)
    uses_login = name == "openai" or bool(provider.get("requires_openai_auth"))
    if _has_own_credential(provider):
        uses_login = False
        provider.pop("requires_openai_auth", None)
    if uses_login:
        keys.insert(0, "CODEX_API_KEY")  # It takes the place of the login.

    url = provider.get("base_url", "")
    if name == "openai":
        url = config.get("openai_base_url") or config.get("chatgpt_base_url", "")
    recipient = host_of(url) if url else _BUILT_IN.get(name, "OpenAI")
    if is_at(url, "openai.com") or is_at(url, "chatgpt.com"):
        recipient = "OpenAI"

    addresses = ["CODEX_OSS_BASE_URL", "CODEX_OSS_PORT"]
    if name == "amazon-bedrock":
        for aws in sorted(aws for aws in os.environ if aws.startswith("AWS_")):
            (keys if _NAMES_A_SECRET.search(aws) else addresses).append(aws)

    settings = {key: config[key] for key in _KEPT if key in config}
    if "model_provider" in config:
        name = name.replace(".", "_")  # A key on the command line is cut at each dot.
        settings["model_provider"] = name
        settings |= {f"model_providers.{name}.{key}": value for key, value in provider.items()}
    return Route(
        recipient=recipient,
        model=config.get("model", ""),
        settings=settings,
        secrets=secrets,
        keys=tuple(keys),
        addresses=tuple(addresses),
        is_elsewhere=recipient != "OpenAI",
        uses_login=uses_login,
        gives_away_login=name == "openai" and recipient != "OpenAI" and not variable("CODEX_API_KEY"),
        needs_key=needs_key,
        has_secret_in_address=_holds_secret(url, provider.get("query_params", {})),
    )


def _take_secrets(provider: dict[str, Any]) -> dict[str, str]:
    """Make the provider read its token and headers from variables, and return those variables."""
    secrets = {}
    token = provider.pop("experimental_bearer_token", "")
    if token and "env_key" not in provider:
        secrets["EXTRACTOR_CODEX_TOKEN"] = token
        provider["env_key"] = "EXTRACTOR_CODEX_TOKEN"
    headers = dict(provider.get("env_http_headers", {}))
    for number, (header, value) in enumerate(provider.pop("http_headers", {}).items()):
        if not variable(headers.get(header, "")):  # One that is set in the environment wins, as it does in Codex.
            secrets[f"EXTRACTOR_CODEX_HEADER_{number}"] = value
            headers[header] = f"EXTRACTOR_CODEX_HEADER_{number}"
    if headers:
        provider["env_http_headers"] = headers
    return secrets


def _has_own_credential(provider: dict[str, Any]) -> bool:
    """Tell whether the provider has a credential of its own, and so is not meant to get the login."""
    headers = map(str.lower, provider.get("env_http_headers", {}))
    return "env_key" in provider or "auth" in provider or "authorization" in headers


def _holds_secret(url: str, query: dict[str, str]) -> bool:
    """Tell whether the address or its query holds a credential. Codex takes neither from a variable."""
    parts = urlsplit(url)
    names = [*query, *dict(parse_qsl(parts.query))]
    return bool(parts.username) or any(map(_NAMES_A_SECRET.search, names))

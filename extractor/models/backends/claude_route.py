"""Where Claude Code sends its requests, and with which credential.

It sends its stored login to whatever address it is given, unless it is given a key as well. Either may come from the
environment or from its settings files, which win over the environment even in safe mode.
"""

import os
import re
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from extractor.models.servers import host_of, is_at
from extractor.settings import variable

ADDRESS = "ANTHROPIC_BASE_URL"
GATEWAY_KEYS = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN")

# By the variable that switches it on: a cloud's name, and the variable that may put a gateway in front of it.
_CLOUDS = {
    "CLAUDE_CODE_USE_BEDROCK": ("Amazon Bedrock", "ANTHROPIC_BEDROCK_BASE_URL"),
    "CLAUDE_CODE_USE_MANTLE": ("Amazon Bedrock", "ANTHROPIC_BEDROCK_MANTLE_BASE_URL"),
    "CLAUDE_CODE_USE_ANTHROPIC_AWS": ("Claude on AWS", "ANTHROPIC_AWS_BASE_URL"),
    "CLAUDE_CODE_USE_VERTEX": ("Google Vertex AI", "ANTHROPIC_VERTEX_BASE_URL"),
    "CLAUDE_CODE_USE_ANTHROPIC_GOOGLE_CLOUD": ("Claude on Google Cloud", "ANTHROPIC_GOOGLE_CLOUD_BASE_URL"),
    "CLAUDE_CODE_USE_FOUNDRY": ("Microsoft Foundry", "ANTHROPIC_FOUNDRY_BASE_URL"),
}
_FOR_A_GATEWAY = re.compile(r"ANTHROPIC_(DEFAULT_\w+_MODEL|BETAS)$|CLAUDE_CODE_(USE_GATEWAY|DISABLE_EXPERIMENTAL)")
_FOR_A_CLOUD = re.compile(
    r"(AWS|AZURE|GCLOUD|GOOGLE_(CLOUD|APPLICATION)|CLOUD_ML|CLOUDSDK|VERTEX|CLAUDE_CODE_SKIP)_"
    r"|ANTHROPIC_(BEDROCK|AWS|VERTEX|GOOGLE|FOUNDRY|DEFAULT)_"
)
_HOLDS_A_SECRET = re.compile(r"KEY|TOKEN|SECRET|PASSWORD")
_MANAGED_FOLDERS = (Path("/etc/claude-code"), Path("/Library/Application Support/ClaudeCode"))


class _SettingsFile(Struct, rename="camel"):
    """All that is read of a settings file."""

    env: dict[str, Any] = {}
    api_key_helper: Any = None


class Route(Struct):
    """Where requests go. With neither a cloud nor a gateway, that is Anthropic."""

    cloud: str = ""
    gateway: str = ""  # Its host.
    is_in_settings: bool = False  # The gateway is named by a settings file, and not by the environment.
    has_key: bool = False  # The gateway is sent a key, and not the login.
    keys: tuple[str, ...] = ()  # The variables of this environment that hold its credential.
    addresses: tuple[str, ...] = (ADDRESS, "ANTHROPIC_CUSTOM_HEADERS", *_CLOUDS)

    @property
    def recipient(self) -> str:
        if self.cloud and self.gateway:
            return f"{self.cloud} by way of {self.gateway}"
        return self.cloud or self.gateway or "Anthropic"

    @property
    def gives_away_login(self) -> bool:
        return bool(self.gateway) and not self.cloud and not self.has_key


def find_route() -> Route:
    """Work out what Claude Code would do if it were started in this environment."""
    files = [_read(path) for path in _settings_files()]
    from_files = {name: str(value).strip() for file in files for name, value in file.env.items()}

    def value_of(name: str) -> str:
        return from_files.get(name, variable(name))

    for switch, (cloud, address) in _CLOUDS.items():
        if value_of(switch).lower() in ("1", "true", "yes", "on"):
            return _cloud_route(cloud, value_of(address))

    url = value_of(ADDRESS)
    if not url or is_at(url, "anthropic.com"):
        return Route()
    route = Route(gateway=host_of(url), is_in_settings=ADDRESS in from_files)
    route.addresses += tuple(filter(_FOR_A_GATEWAY.match, sorted(os.environ)))
    route.has_key = any(file.api_key_helper for file in files) or any(map(from_files.get, GATEWAY_KEYS))
    # Where the settings hold both the address and its key, a key in the environment is meant for someone else.
    if not (route.is_in_settings and route.has_key):
        route.keys = tuple(key for key in GATEWAY_KEYS if variable(key) and key not in from_files)
        route.has_key = route.has_key or bool(route.keys)
    return route


def _cloud_route(cloud: str, url: str) -> Route:
    route = Route(cloud=cloud, gateway=host_of(url) if url else "")
    for name in filter(_FOR_A_CLOUD.match, sorted(os.environ)):
        if _HOLDS_A_SECRET.search(name):
            route.keys += (name,)
        else:
            route.addresses += (name,)
    return route


def _settings_files() -> list[Path]:
    """List the files that can set variables. A later one wins over an earlier one."""
    moved = variable("CLAUDE_CONFIG_DIR")
    files = [Path(moved or Path.home()) / ".claude.json", Path(moved or Path.home() / ".claude") / "settings.json"]
    for folder in _MANAGED_FOLDERS:
        files += [folder / "managed-settings.json", *sorted(folder.glob("managed-settings.d/*.json"))]
    return files


def _read(path: Path) -> _SettingsFile:
    """Read a settings file. Claude Code passes over one that is missing or not valid, and so does this."""
    try:
        return msgspec.json.decode(path.read_text(encoding="utf-8-sig"), type=_SettingsFile)
    except (OSError, UnicodeError, msgspec.DecodeError):
        return _SettingsFile()

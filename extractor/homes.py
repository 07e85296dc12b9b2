"""The one list of the agents that we know, with the folder in which each keeps its settings.

An agent's name here is also that of its reader in `sources/` and of its file in `agents/`. The hook imports this at
each session's start, so it must stay light.
"""

import os
from pathlib import Path
from typing import Any, NamedTuple


class Home(NamedTuple):
    usual: str
    variable: str = ""  # An environment variable that names another folder in place of `usual`.
    inside: str = ""  # The agent's own folder in there, if that is shared.


# The first agent whose reader claims a log gets it.
HOMES = {
    "claude-code": Home("~/.claude", "CLAUDE_CONFIG_DIR"),
    "codex": Home("~/.codex", "CODEX_HOME"),
    "copilot": Home("~/.copilot", "COPILOT_HOME"),
    "cursor": Home("~/.cursor"),
    "gemini": Home("~", "GEMINI_CLI_HOME", ".gemini"),
    "opencode": Home("~/.config", "XDG_CONFIG_HOME", "opencode"),
    "openclaw": Home("~/.openclaw", "OPENCLAW_STATE_DIR"),
    "pi": Home("~/.pi/agent", "PI_CODING_AGENT_DIR"),
    "hermes": Home("~/.hermes", "HERMES_HOME"),
}


def home_of(agent: str) -> Path:
    home = HOMES[agent]
    return env_path(home.variable, user_path(home.usual)) / home.inside


def is_usual_folder(variable: str, value: str) -> bool:
    """Return whether a variable only names the folder that would be used without it."""
    return any(home.variable == variable and user_path(home.usual) == user_path(value) for home in HOMES.values())


def module_name(package: str, agent: str) -> str:
    """Return the name of an agent's module in `sources` or in `agents`."""
    return f"extractor.{package}.{agent.replace('-', '_')}"


def env_path(name: str, default: Path) -> Path:
    """Return the path in the environment variable `name`, or `default`."""
    value = os.environ.get(name, "").strip()
    return user_path(value) if value else default


def user_path(value: str) -> Path:
    """Return the absolute path that a user wrote, perhaps with `~`."""
    return Path(os.path.expanduser(value)).absolute()  # noqa: PTH111 (Path.expanduser raises for an unknown user)


def app_folders(name: str) -> list[Path]:
    """Return where a desktop program keeps its data on macOS, and on Linux."""
    return [
        Path.home() / "Library" / "Application Support" / name,
        env_path("XDG_CONFIG_HOME", Path.home() / ".config") / name,
    ]


def vscode_folders() -> list[Path]:
    """Return the folders in which each edition of VS Code may keep a user's data."""
    editions = [folder for name in ("Code", "Code - Insiders", "VSCodium") for folder in app_folders(name)]
    return [folder / "User" for folder in [*editions, Path.home() / ".vscode-server" / "data"]]


def toml_settings(path: Path) -> dict[str, Any]:
    """Read an agent's TOML settings. A missing file is empty, and a bad one raises ValueError or OSError."""
    import tomllib

    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except FileNotFoundError:
        return {}

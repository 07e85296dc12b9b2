"""What OpenClaw's own settings say: its agents, their workspaces and names, its owner and its time zone."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime, tzinfo
from functools import cache
from pathlib import Path
from typing import Any

from msgspec import Struct

from extractor.errors import UsageError
from extractor.homes import env_path
from extractor.settings import Settings
from extractor.settings.times import zone_named
from extractor.sources.decoding import dig, listed, mapping, string
from extractor.sources.json5 import read_settings
from extractor.transcript.turns import Session

_OLD_NAMES = (".clawdbot", ".moldbot", ".moltbot")


class Install(Struct):
    """One state folder and its config."""

    folder: Path
    config: dict[str, Any]

    def roster(self) -> dict[str, Any]:
        """Return each agent's settings, by id."""
        in_list = {string(dig(entry, "id")): entry for entry in listed(dig(self.config, "agents", "list"))}
        agents = in_list | mapping(dig(self.config, "agents", "entries"))
        return {agent.lower(): entry for agent, entry in agents.items() if agent} or {"main": {}}

    def agents(self) -> list[str]:
        on_disk = [path.name for path in sorted(self.folder.glob("agents/*/"))]
        return list(dict.fromkeys([*self.roster(), *on_disk]))

    def workspace(self, agent: str) -> Path:
        """Return an agent's workspace, chosen in the order in which OpenClaw chooses it."""
        roster = self.roster()
        shared = self._path(dig(self.config, "agents", "defaults", "workspace"))
        own = self._path(dig(roster, agent, "workspace"))
        if own:
            return own
        if agent in roster and (len(roster) == 1 or dig(roster, agent, "default")):
            usual = self.folder / "workspace"
            if self.folder == active_folder():
                usual = env_path("OPENCLAW_WORKSPACE_DIR", usual)
            return shared or usual
        return shared / agent if shared else self.folder / f"workspace-{agent}"

    def database(self, agent: str) -> Path:
        folder = self._path(dig(self.roster(), agent, "agentDir")) or self.folder / "agents" / agent / "agent"
        return folder / "openclaw-agent.sqlite"

    def session_folders(self, agent: str) -> list[Path]:
        store = self._path(string(dig(self.config, "session", "store")).replace("{agentId}", agent))
        usual = self.folder / "agents" / agent / "sessions"
        # A store in the home or state folder would have us walk workspaces.
        return [usual, store.parent] if store and store.parent not in usual.parents else [usual]

    def owners(self) -> frozenset[str]:
        """Return the owner's sender ids. Where none are set, OpenClaw takes those allowed to send direct messages."""
        channels = mapping(self.config.get("channels")).values()
        allowed = [entry for channel in channels for entry in listed(dig(channel, "allowFrom"))]
        entries = listed(dig(self.config, "commands", "ownerAllowFrom")) or allowed
        return frozenset(str(entry).rpartition(":")[2].lstrip("@") for entry in entries) - {"*", ""}

    def heartbeat_prompts(self) -> tuple[str, ...]:
        settings = [dig(self.config, "agents", "defaults"), *self.roster().values()]
        prompts = (string(dig(agent, "heartbeat", "prompt")).strip() for agent in settings)
        return tuple(filter(None, prompts))

    def _path(self, value: object) -> Path | None:
        """Resolve a path from the config, as OpenClaw does."""
        text = os.path.expandvars(string(value).strip())
        if not text or "\0" in text:
            return None
        return _home() / text[2:] if text == "~" or text.startswith("~/") else self.folder / text


def load_install(folder: Path) -> Install:
    """Load a state folder's config. Raises ValueError if it cannot be read."""
    path = folder / "openclaw.json"
    if not os.path.lexists(path):
        path = folder / "clawdbot.json"
    if folder == active_folder():
        path = env_path("OPENCLAW_CONFIG_PATH", path)
    return Install(folder, read_settings(path))


def installs() -> Iterator[Install]:
    """Yield this user's state folders. A config that cannot be read is reported when its agents' logs are."""
    for folder in dict.fromkeys([active_folder(), *sorted(_home().glob(".openclaw-*"))]):
        if os.path.isdir(folder):  # noqa: PTH112 (Path.is_dir raises when permission is denied)
            try:
                yield load_install(folder)
            except ValueError:
                yield Install(folder, {})


def agent_of(log: Path) -> tuple[Install, str] | None:
    """Return the install and the agent that a log belongs to. Raises ValueError if the config cannot be read."""
    for inner in log.parents[:2]:
        if inner.name in ("sessions", "agent") and inner.parent.parent.name == "agents":
            return load_install(inner.parents[2]), inner.parent.name
    for install in installs():
        for agent in install.agents():
            if log == install.database(agent) or log.parent in install.session_folders(agent):
                return install, agent
    return None


def openclaw_workspaces() -> list[Path]:
    found = [install.workspace(agent) for install in installs() for agent in install.agents()]
    return list(filter(os.path.isdir, dict.fromkeys(found)))


def openclaw_timezone() -> str | None:
    zones = (string(dig(install.config, "agents", "defaults", "userTimezone")) for install in installs())
    return next(filter(None, zones), None)


def agent_names() -> list[str]:
    """Return the names that agents' own settings give them."""
    names: list[object] = []
    for install in installs():
        names += [dig(install.config, "identity", "name"), dig(install.config, "ui", "assistant", "name")]
        names += [dig(entry, "identity", "name") or dig(entry, "name") for entry in install.roster().values()]
        names += [name for agent in install.agents() for name in _identity(install.workspace(agent))]
    return list(dict.fromkeys(filter(None, (string(name).strip() for name in names))))


def agent_names_near(session: Session) -> list[str]:
    """Return the name that a session's own workspace gives its agent."""
    return _identity(Path(session.workspace)) if session.workspace else []


def _identity(workspace: Path) -> list[str]:
    with suppress(OSError):
        text = (workspace / "IDENTITY.md").read_text("utf-8-sig", errors="replace")
        # The template's placeholder is in brackets.
        match = re.search(r"(?im)^[-*_ ]{0,8}name[*_]{0,2}:[*_ ]{0,8}(\w[\w .'-]{0,40})", text)
        if match:
            return [match[1].strip(" ._-")]
    return []


def _home() -> Path:
    return env_path("OPENCLAW_HOME", Path.home())


def active_folder() -> Path:
    """Return the state folder that OpenClaw would use in this environment."""
    profile = os.environ.get("OPENCLAW_PROFILE", "").strip()
    names = [f".openclaw-{profile}"] if profile not in ("", "default") else [".openclaw", *_OLD_NAMES]
    folders = [_home() / name for name in names]
    usual = next(filter(os.path.isdir, folders), folders[0])
    return env_path("OPENCLAW_STATE_DIR", env_path("CLAWDBOT_STATE_DIR", usual))


def local_time(settings: Settings, agent: str, moment: float) -> datetime:
    """Return the time on the human's clock. OpenClaw may have a zone of its own, which names its notes' days."""
    local = settings.local(moment)
    zone = _openclaw_zone() if agent == "openclaw" and not settings.zone else None
    return local.astimezone(zone) if zone else local


@cache
def _openclaw_zone() -> tzinfo | None:
    name = openclaw_timezone()
    try:
        return zone_named(name) if name else None
    except UsageError:
        return None  # OpenClaw too falls back on the machine's zone.

"""The agents that we know, and what each one loads now."""

import os
from contextlib import suppress
from pathlib import Path

from extractor.agents import claude_code, codex, gemini, hermes, openclaw, opencode, pi
from extractor.agents.agent import Agent, Disk, Loaded, real
from extractor.errors import ExtractorError

AGENTS = {module.AGENT.name: module.AGENT for module in (claude_code, codex, gemini, opencode, openclaw, pi, hermes)}


def agent_named(name: str) -> Agent:
    """One that we do not know is taken to read a project's AGENTS.md."""

    def offers(root: Path | None) -> list[Path]:
        return [root / "AGENTS.md"] if root else []

    return AGENTS.get(name) or Agent(name, Path.home, lambda disk, folder: disk.each(offers(folder)), offers)


def starts(agent: Agent, root: Path | None) -> list[Path | None]:
    """Where the agent has to find a rule that is meant for `root`, or with None for everywhere."""
    if agent.workspaces and not root:
        with suppress(ExtractorError, OSError):
            return [folder for folder in agent.workspaces() if folder.is_dir()] or [None]
    return [root]


def loaded_files(agent: str, folder: Path | None) -> list[Path]:
    """The files that `agent` loads when it starts in `folder`; with None, wherever it starts."""
    return list(_loaded(agent_named(agent), folder))


def instructions(agent: str, folder: Path | None) -> str:
    """The text of those files, as far as the agent gets it."""
    return "\n\n".join({real(path): text for path, text in _loaded(agent_named(agent), folder).items()}.values())


def _loaded(agent: Agent, folder: Path | None) -> Loaded:
    try:
        return {path: text for start in starts(agent, folder) for path, text in agent.loads(Disk(), start).items()}
    except (OSError, ValueError):
        return {}


def agents_here(root: Path | None) -> list[str]:
    """The agents with a sign of use in the project, or on this machine."""
    return [name for name, agent in AGENTS.items() if _is_used(agent, root)]


def _is_used(agent: Agent, root: Path | None) -> bool:
    if agent.workspaces:
        return any(folder and (not root or real(folder) == real(root)) for folder in starts(agent, None))
    return any(map(os.path.exists, [agent.home(), *(root / sign for sign in agent.signs if root)]))

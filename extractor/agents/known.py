"""The agents that we know, and what each one loads now."""

import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from importlib import import_module
from pathlib import Path

from extractor.agents.agent import Agent, Disk, Loaded, real
from extractor.homes import HOMES, module_name


class _Agents(Mapping[str, Agent]):
    """The agents by name. Each one's module is imported when it is asked for, since the hook needs only one."""

    def __getitem__(self, name: str) -> Agent:
        if name not in HOMES:
            raise KeyError(name)
        agent: Agent = import_module(module_name("agents", name)).AGENT
        return agent

    def __iter__(self) -> Iterator[str]:
        return iter(HOMES)

    def __len__(self) -> int:
        return len(HOMES)


AGENTS = _Agents()


def agent_named(name: str) -> Agent:
    """Return the agent with this name. One that we do not know is taken to read a project's AGENTS.md."""

    def offers(root: Path | None) -> list[Path]:
        return [root / "AGENTS.md"] if root else []

    def loads(disk: Disk, folder: Path | None) -> Loaded:
        return disk.all_of(offers(folder))

    return AGENTS.get(name) or Agent(name, Path.home, loads, offers)


def starts(agent: Agent, root: Path | None) -> list[Path | None]:
    """Return the folders in which the agent has to find a rule that is for `root`, or with None for everywhere."""
    if agent.workspaces and not root:
        from extractor.errors import ExtractorError  # Too slow for the hook, which never comes here.

        with suppress(ExtractorError, OSError):
            return [folder for folder in agent.workspaces() if folder.is_dir()] or [None]
    return [root]


def loaded(name: str, folder: Path | None, log: str | None = None) -> Loaded:
    """Return what an agent loads when it starts in `folder`; with None, wherever it starts.

    With the `log` of one session, return what the program that runs it loads.
    """
    agent = agent_named(name)
    loads = agent.loads
    if log is not None:
        loads = next((program.loads for program in agent.programs if program.runs_session(log)), loads)
    files: Loaded = {}
    with suppress(OSError, ValueError):
        for start in starts(agent, folder):
            files |= loads(Disk(), start)
    return files


def loaded_files(name: str, folder: Path | None) -> list[Path]:
    return list(loaded(name, folder))


def instructions(name: str, folder: Path | None, log: str | None = None) -> str:
    """Return the text that an agent loads. A file that has two names counts once."""
    by_real_path = {real(path): text for path, text in loaded(name, folder, log).items()}
    return "\n\n".join(by_real_path.values())


def agents_here(root: Path | None) -> list[str]:
    """Return the agents with a sign of use in the project, or on this machine."""
    return [name for name, agent in AGENTS.items() if _is_used(agent, root)]


def _is_used(agent: Agent, root: Path | None) -> bool:
    if agent.workspaces:
        workspaces = [real(folder) for folder in starts(agent, None) if folder]
        return real(root) in workspaces if root else bool(workspaces)
    if agent.is_in_an_editor and agent.is_in_an_editor():
        return True
    signs = [root / sign for sign in agent.signs] if root else []
    return any(os.path.exists(path) for path in [agent.home(), *signs])

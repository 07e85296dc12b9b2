"""The shape of every agent's module."""

import os
from collections.abc import Callable
from pathlib import Path

from msgspec import Struct

from extractor.agents.disk import Disk, Loaded


class Hooks(Struct, frozen=True):
    file: str  # In the agent's home.
    before_shell: str  # The event before a tool's call,
    shell: str  # and the tool that runs commands.
    timeout: int  # In the agent's own unit.
    why_idle: Callable[[], str]  # What the user has to do before the agent runs them, if anything.
    notice: str = ""  # What the user is told on connecting.


class Agent(Struct, frozen=True):
    """In `loads` and `offers`, a folder of None stands for the user's level."""

    name: str
    home: Callable[[], Path]
    loads: Callable[[Disk, Path | None], Loaded]  # What it is given when it starts in a folder.
    offers: Callable[[Path | None], list[Path]]  # The files that a rule may go to, existing or not, the best first.
    signs: tuple[str, ...] = ()  # What it leaves in a project.
    hooks: Hooks | None = None
    workspaces: Callable[[], list[Path]] | None = None  # For an agent that works in folders of its own, and only there.


def folder_from(variable: str, usual: str) -> Path:
    return Path(os.path.expanduser(os.environ.get(variable) or usual)).absolute()

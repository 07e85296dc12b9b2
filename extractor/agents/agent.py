"""The shape of every agent's module."""

import os
import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import pyjson5
from msgspec import Struct

# Instruction files as they are, or as they would be after a change.

Loaded = dict[Path, str]
"""Each file that an agent loads, with as much of its text as the agent gets."""

_CODE_OR_COMMENT = re.compile(r"(`+|~~~).*?\1|<!--.*?-->", re.DOTALL)
_IMPORT = re.compile(r"(?<![^\s*])@((?:\\ |[^\s#])*\w)")
_IMPORT_DEPTH = 4


class Disk:
    def __init__(self, changes: dict[Path, str | None] | None = None) -> None:
        """`changes` gives some files another text, or takes them away with None."""
        self._changes = {real(path): text for path, text in (changes or {}).items()}

    def text(self, path: Path) -> str | None:
        """None if there is no such file, or it cannot be read."""
        try:
            if real(path) in self._changes:
                return self._changes[real(path)]
            return path.read_bytes().decode("utf-8-sig", "replace") if path.is_file() else None
        except (OSError, ValueError):
            return None

    def each(self, paths: Iterable[Path]) -> Loaded:
        return {path: text for path in paths if (text := self.text(path)) is not None}

    def first(self, paths: Iterable[Path]) -> Loaded:
        return dict(list(self.each(paths).items())[:1])

    def markdown_in(self, folder: Path) -> Loaded:
        planned = (path for path in self._changes if path.is_relative_to(real(folder)))
        return self.each([*sorted(folder.rglob("*.md")), *planned])

    def with_imports(self, files: Loaded, within: Path) -> Loaded:
        """`files`, and those `within` a folder that they name as `@path` outside code."""
        for _ in range(_IMPORT_DEPTH):
            named = (
                Path(os.path.normpath(path.parent / os.path.expanduser(name.replace("\\ ", " "))))
                for path, text in files.items()
                for name in _IMPORT.findall(_CODE_OR_COMMENT.sub(" ", text).replace("\0", ""))
            )
            files = files | self.each(path for path in named if path.is_relative_to(within))
        return files


def real(path: Path) -> Path:
    return Path(os.path.realpath(path))


def down_to(folder: Path | None) -> list[Path]:
    """Every folder from the top of the disk to this one."""
    return [*reversed(folder.parents), folder] if folder else []


def in_checkout(folder: Path | None) -> list[Path]:
    """Every folder from the top of its checkout to this one."""
    folders = down_to(folder)
    tops = [depth for depth, each in enumerate(folders) if os.path.exists(each / ".git")]
    return folders[max(tops, default=-1) :]


def is_bare(root: Path) -> bool:
    """Whether it is, or only holds, a repository with no working files. No agent starts there."""
    return any(os.path.isfile(each / "HEAD") and os.path.isdir(each / "objects") for each in (root, root / ".bare"))


def json_settings(path: Path) -> dict[str, Any]:
    try:
        settings = pyjson5.decode(Disk().text(path) or "{}")
    except pyjson5.Json5Exception:
        return {}
    return settings if isinstance(settings, dict) else {}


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

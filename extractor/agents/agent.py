"""What every agent's module provides, and the helpers with which it says what its agent loads.

The hook imports this at each session's start, so no library is imported at the top.
"""

import os
from collections.abc import Callable, Iterable
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from extractor.hook.checkouts import checkout_of
from extractor.hook.lines import imports_of, read_text

Loaded = dict[Path, str]
"""Each file that an agent loads, with as much of its text as the agent gets."""

Wanted = dict[str, tuple[str, ...]]
"""Events, each with the tools whose calls matter. An event with no tools is not about a call."""

_IMPORT_DEPTH = 4
_MOST_IN_A_FOLDER = 1000  # A repository can link such a folder to the top of the disk.


class Disk:
    """Reads instruction files as they are, or as they would be after a change. Each file is read once."""

    def __init__(self, changes: dict[Path, str | None] | None = None) -> None:
        """`changes` gives some files another text, or takes them away with None."""
        self._changed = [real(path) for path in changes or {}]
        self._texts = {real(path): text for path, text in (changes or {}).items()}

    def text(self, path: Path) -> str | None:
        """Return a file's text, or None if there is no such file, it is too large or it cannot be read."""
        path = real(path)
        if path not in self._texts:
            self._texts[path] = read_text(str(path))
        return self._texts[path]

    def all_of(self, paths: Iterable[Path]) -> Loaded:
        """Read those of `paths` that exist."""
        texts = {path: self.text(path) for path in paths}
        return {path: text for path, text in texts.items() if text is not None}

    def first_of(self, paths: Iterable[Path]) -> Loaded:
        """Read the first of `paths` that exists."""
        for path, text in self.all_of(paths).items():
            return {path: text}
        return {}

    def all_in(self, folder: Path, ending: str) -> Loaded:
        """Read the files in and below `folder` whose names have this ending."""
        to_be_made = [path for path in self._changed if path.is_relative_to(real(folder))]
        existing = sorted(islice(folder.rglob("*"), _MOST_IN_A_FOLDER))
        return self.all_of(path for path in [*existing, *to_be_made] if path.name.endswith(ending))

    def with_imports(self, files: Loaded, within: Path) -> Loaded:
        """Return `files`, and those `within` a folder that they import with `@path`."""
        newest = files
        for _ in range(_IMPORT_DEPTH):
            named = [Path(imported) for path, text in newest.items() for imported in imports_of(str(path), text)]
            newest = self.all_of(path for path in named if path.is_relative_to(within) and path not in files)
            files = files | newest
        return files


def not_blank(files: Loaded) -> Loaded:
    return {path: text for path, text in files.items() if text.strip()}


def real(path: Path) -> Path:
    return Path(os.path.realpath(path))


def down_to(folder: Path | None) -> list[Path]:
    """Return every folder from the top of the disk to this one."""
    return [*reversed(folder.parents), folder] if folder else []


def in_checkout(folder: Path | None) -> list[Path]:
    """Return every folder from the top of its checkout to this one. Outside a checkout, that is only this one."""
    if not folder:
        return []
    top = checkout_of(str(folder))
    return [above for above in down_to(folder) if above == folder or (top and real(above).is_relative_to(top))]


def is_bare(root: Path) -> bool:
    """Say whether `root` is, or only holds, a repository with no working files. No agent starts there."""
    return any(os.path.isfile(store / "HEAD") and os.path.isdir(store / "objects") for store in (root, root / ".bare"))


def json_settings(path: Path) -> dict[str, Any]:
    """Read an agent's settings, which may have comments. A file that cannot be understood counts as empty."""
    import pyjson5

    try:
        settings = pyjson5.decode(read_text(str(path)) or "{}")
    except pyjson5.Json5Exception:
        return {}
    return settings if isinstance(settings, dict) else {}


def _never_off(settings: Path, folder: Path | None) -> str:
    return ""


def _always_trusted(settings: Path, event: str, position: tuple[int, int]) -> bool:
    return True


class Hooks(NamedTuple):
    """An agent's settings file for hooks, and its names for events and tools. The defaults are the most common."""

    file: str  # From the agent's home.
    shells: tuple[str, ...]  # The tools that run commands, the usual one first.
    editors: tuple[str, ...]  # The tools that change files.
    start: str = "SessionStart"
    before_tool: str = "PreToolUse"
    after_tool: tuple[str, ...] = ()  # The events that show whether a call failed.
    after_edit: str = "PostToolUse"  # The event that shows that an edit was made, and not refused.
    finish: str = "Stop"
    timeout: int = 10  # In the agent's own unit.
    has_groups: bool = True  # An event lists matchers, each with its own "hooks". Otherwise it lists the hooks.
    empty_file: str = "{}"  # What a new file must start as.
    takes_comments: bool = False
    # Given the settings file and a project's folder or None: how to switch hooks back on, or "" if they are on.
    how_to_switch_on: Callable[[Path, Path | None], str] = _never_off
    # Given the settings file, an event and a hook's position in it.
    is_trusted: Callable[[Path, str, tuple[int, int]], bool] = _always_trusted
    how_to_trust: str = ""

    @property
    def wanted(self) -> Wanted:
        """All the events that our hook is to be run for."""
        tools = self.shells + self.editors
        after = {self.after_edit: self.editors} | dict.fromkeys(self.after_tool, tools)
        return {self.start: (), self.before_tool: tools, **after, self.finish: ()}


class Program(NamedTuple):
    """One of an agent's programs, where these differ in what they load."""

    loads: Callable[[Disk, Path | None], Loaded]
    runs_session: Callable[[str], bool]  # Given the log that the hook is told of, or "".


class Agent(NamedTuple):
    """One agent's ways with instruction files. In `loads` and `offers`, a folder of None stands for the user's level.

    All else follows from these two. An agent that loads several files at once is given a rule in only one of them,
    and one that offers no file at the user's level gets such rules from its hook.
    """

    name: str
    home: Callable[[], Path]
    loads: Callable[[Disk, Path | None], Loaded]  # What it is given when it starts in a folder.
    offers: Callable[[Path | None], list[Path]]  # The files that a rule may go to, existing or not, the best first.
    signs: tuple[str, ...] = ()  # What it leaves in a project.
    hooks: Hooks | None = None
    workspaces: Callable[[], list[Path]] | None = None  # For an agent that works in folders of its own, and only there.
    skills: Callable[[], Path] | None = None  # The folder in which it looks for skills at the user level.
    # For an agent that can show the human a line: whether anybody is there to see it, given the session's log.
    is_watched: Callable[[str], bool] | None = None
    is_in_an_editor: Callable[[], bool] | None = None  # Whether it is in use here although its home is missing.
    programs: tuple[Program, ...] = ()  # With these, `loads` has only what all of them that are in use load.


def shared_skills() -> Path:
    """Return the folder of skills that several agents have agreed on."""
    return Path.home() / ".agents" / "skills"

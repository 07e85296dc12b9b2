"""Choosing a rule's files, by trying each change on paper and seeing what every agent would then load."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from msgspec import Struct

from extractor.agents.agent import Agent, Disk, real
from extractor.agents.known import AGENTS, agent_named, agents_here, starts

_HEADING = "\n" * 40  # Room for our heading. It is tried at the top, since a rule may go above the user's own text.
_OVERRIDES = ("AGENTS.override.md", "CLAUDE.local.md", ".hermes.md", "HERMES.md", ".cursorrules")  # Never ours to make.
_NOT_THE_USERS = ("node_modules", "vendor", "target", "venv")
_DEPTH = 3


class Placement(Struct, frozen=True):
    files: dict[Path, list[str]]  # Each with the agents that it reaches.
    unreached: dict[str, str]  # Why, by agent.


class _Start(Struct, frozen=True):
    """An agent that starts in a folder."""

    agent: Agent
    folder: Path | None

    def loads(self, disk: Disk) -> dict[Path, str]:
        return {real(path): text for path, text in self.agent.loads(disk, self.folder).items()}

    def gets(self, line: str, file: Path, disk: Disk) -> bool:
        return self.loads(disk).get(real(file), "").endswith(line)

    def loses(self, before: Disk, after: Disk) -> list[Path]:
        kept = self.loads(after)
        return [path for path, text in self.loads(before).items() if text.strip() not in kept.get(path, "")]


def place(agents: Iterable[str], root: Path | None, line: str) -> Placement:
    """The fewest files in which `line` reaches `agents` in the project, or with None everywhere. Writes nothing."""
    names = list(dict.fromkeys(agents))
    if root and not root.is_dir():
        return Placement({}, dict.fromkeys(names, f"{root} is not on this machine"))
    wanted = [_Start(agent, folder) for agent in map(agent_named, names) for folder in starts(agent, root)]
    watched = wanted + _watched([*names, *agents_here(root), "claude-code"], root)
    offered = [file for start in wanted for file in _offered(start)]
    files: dict[Path, list[str]] = {}
    while wanted:
        reach = {file: _reached(wanted, line, file, _with(line, [*files, file])) for file in offered}
        best = sorted(
            filter(reach.get, reach), key=lambda file: (-len(reach[file]), not file.exists(), file.is_symlink())
        )
        chosen = next((file for file in best if not _objection(file, list(files), line, watched)), None)
        if not chosen:
            break
        files[chosen] = [start.agent.name for start in reach[chosen]]
        wanted = [start for start in wanted if start not in reach[chosen]]
    return Placement(files, {start.agent.name: _why_not(start, list(files), line, watched) for start in wanted})


def hidden_by(file: Path) -> list[Path]:
    """The instruction files that an agent in use would load, if it were not for this one, which may be yet to come."""
    root = file.parent.parent if file.parent.name == ".claude" else file.parent
    names = [*agents_here(root), "claude-code"]
    absent, present = Disk({file: None}), Disk() if file.exists() else _with("A rule.", [file])
    lost = (path for start in _watched(names, root) for path in start.loses(absent, present))
    return list(dict.fromkeys(lost))


def _offered(start: _Start) -> list[Path]:
    return [file for file in start.agent.offers(start.folder) if file.name not in _OVERRIDES or file.exists()]


def _with(line: str, files: list[Path]) -> Disk:
    return Disk({file: f"{_HEADING}{Disk().text(file) or ''}\n{line}" for file in files})


def _reached(wanted: list[_Start], line: str, file: Path, disk: Disk) -> list[_Start]:
    return [start for start in wanted if start.gets(line, file, disk)]


def _watched(names: list[str], root: Path | None) -> list[_Start]:
    """A file at the top of a project can also switch off one in a sub-folder."""
    folders = [root, *_with_instructions(root)] if root else [None]
    return [_Start(agent, folder) for name, agent in AGENTS.items() if name in names for folder in folders]


def _with_instructions(root: Path) -> Iterator[Path]:
    for folder, inner, files in os.walk(root):
        is_deep = len(Path(folder).relative_to(root).parts) == _DEPTH
        inner[:] = [name for name in inner if not (is_deep or name.startswith(".") or name in _NOT_THE_USERS)]
        if {"AGENTS.md", "CLAUDE.md"} & set(files):
            yield Path(folder)


def _objection(file: Path, others: list[Path], line: str, watched: list[_Start]) -> str:
    if file.exists() and not (file.is_file() and os.access(file, os.W_OK) and file.stat().st_mode & 0o200):
        return f"{file} cannot be written to"
    if file.is_symlink() and real(file).suffix not in (".md", ".mdc") and real(file).parent != real(file.parent):
        return f"{file} is a link to something other than an instruction file"
    for start in watched:
        for lost in start.loses(Disk(), _with(line, [*others, file])):
            harm = f"push text of {lost} past the size limit" if file.exists() else f"switch off {lost}"
            return f"a rule in {file} would {harm} for {start.agent.name}"
    return ""


def _why_not(start: _Start, others: list[Path], line: str, watched: list[_Start]) -> str:
    for file in sorted(_offered(start), key=lambda file: not file.exists()):
        disk = _with(line, [*others, file])
        if start.gets(line, file, disk):
            return _objection(file, others, line, watched)
        if real(file) in start.loads(disk):
            return f"{file} is too long, so the rule would be past the size limit"
    return "it loads no file here that could take the rule" if start.folder else "it has no user-level file for rules"

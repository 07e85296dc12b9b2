"""Chooses a rule's files, by trying each change on paper and seeing what every agent would then load."""

import os
import re
from collections.abc import Collection, Iterable, Iterator
from functools import cached_property
from pathlib import Path

from msgspec import Struct

from extractor.agents.agent import Agent, Disk, Loaded, real
from extractor.agents.known import AGENTS, agent_named, agents_here, starts
from extractor.agents.unfit import check_size, why_unfit
from extractor.hook.lines import FILE_NAMES, imports_of, read_text

# Files that override others or are kept out of the repository. We never make one, and use one only if we must.
_PERSONAL = ("AGENTS.override.md", "CLAUDE.local.md", ".hermes.md", "HERMES.md", ".cursorrules")
NOT_THE_USERS = ("node_modules", "vendor", "target", "venv")  # Folders of dependencies and builds.
_DEPTH = 3


class Placement(Struct):
    files: dict[Path, list[str]] = {}  # Each with the agents that it reaches.
    unreached: dict[str, str] = {}  # The agents that no file can reach, each with the reason.
    avoided: list[str] = []  # Why it does not go to existing files that would have been the first choice.


class _Start(Struct, frozen=True):
    """An agent that starts in a folder."""

    agent: Agent
    folder: Path | None

    def loads(self, disk: Disk) -> Loaded:
        return {real(path): text for path, text in self.agent.loads(disk, self.folder).items()}

    def loads_any(self, files: Iterable[Path], disk: Disk) -> bool:
        loaded = self.loads(disk)
        return any(loaded.get(real(file)) for file in files)

    def in_each_program(self) -> "list[_Start]":
        """Return this start once for each of the agent's programs, where they load different files."""
        agents = [self.agent._replace(loads=program.loads) for program in self.agent.programs]
        return [_Start(agent, self.folder) for agent in agents] or [self]

    def offers(self) -> list[Path]:
        """Return the files that a rule may go to. A file that only imports another is followed by that one."""
        files = [file for file in self.agent.offers(self.folder) if file.name not in _PERSONAL or file.exists()]
        return [path for file in files for path in [*_imported_by_stub(file), file]]

    def harm(self, before: Disk, after: Disk) -> dict[Path, str]:
        """Return the files of which the agent would get less after a change, each with what would happen to it."""
        loaded_after = self.loads(after)
        harm = {}
        for path, text in self.loads(before).items():
            if _left_out(after, path, loaded_after.get(path, "")) <= _left_out(before, path, text):
                continue
            if path not in loaded_after:
                harm[path] = f"switch off {path} for {self.agent.name}"
            elif loaded_after[path]:
                harm[path] = f"push text of {path} past the size limit for {self.agent.name}"
            else:
                harm[path] = f"make {self.agent.name} drop all of {path}, because of its wording"
        return harm


def _left_out(disk: Disk, path: Path, loaded: str) -> int:
    return len((disk.text(path) or "").strip()) - len(loaded.strip())


def _imported_by_stub(file: Path) -> list[Path]:
    text = read_text(str(file)) or ""
    imported = [Path(path) for path in imports_of(str(file), text)]
    is_stub = len(imported) == 1 and not re.sub(r"(?m)^\s*[#@].*", "", text).strip()
    if is_stub and imported[0].suffix == ".md" and imported[0].stem != "README" and imported[0].is_file():
        return imported
    return []


class Placer(Struct, dict=True):
    """Tries one line in the files of one project, or with no root in those at the user's level. It writes nothing."""

    root: Path | None
    line: str
    agents: list[str]  # Those that the rule is for.
    present: Collection[Path] = ()  # The files that have the rule already.
    other_projects: Collection[Path] = ()
    connected: Collection[str] = ()  # The agents that our hook can give a rule to.

    def place(self, agents: list[str], *, for_teammates: bool = False) -> Placement:
        """Return the fewest files that reach these agents, with no harm to what any agent in use loads.

        With `for_teammates`, the line also goes to the project's existing files for agents that others may use.
        """
        if self.root and not self.root.is_dir():
            return Placement({}, dict.fromkeys(agents, f"{self.root} is not on this machine"))
        wanted = [start for start in self._starts_of(agents) if not start.loads_any(self.present, Disk())]
        for start in wanted:
            for file in start.offers():
                check_size(file)
        placement = Placement()
        wanted = self._reach(wanted, placement)
        # To get a rule twice is a waste, but it is better than another agent's not getting it at all.
        unconnected = [start for start in wanted if start.agent.name not in self.connected]
        still_wanted = self._reach(unconnected, placement, allows_twice=True)
        for start in wanted:
            if start in still_wanted or start not in unconnected:
                placement.unreached[start.agent.name] = self._why_not(start, list(placement.files))
        if for_teammates and self.root:
            self._reach_teammates(self.root, placement)
        return placement

    def objection_to(self, file: Path, beside: Iterable[Path] = ()) -> str:
        """Return why the line must not be added to `file`, when it also goes to the files `beside`; "" if it may."""
        return why_unfit(file, self.root, self.other_projects) or self.harm_of(file, self._with_line([*beside, file]))

    def harm_of(self, file: Path, after: Disk) -> str:
        """Return what an agent in use would lose by a change to `file`, or "" if none loses anything."""
        before = Disk()
        for start in self._watched:
            for harm in start.harm(before, after).values():
                return f"a rule in {file} would {harm}"
        return ""

    def agents_that_load(self, file: Path) -> list[str]:
        """Return those of the agents that would get the line from `file`."""
        loading = self._starts_that_load(self._starts_of(self.agents), file, self._with_line([file]))
        return list(dict.fromkeys(start.agent.name for start in loading))

    def is_served(self, agent: str) -> bool:
        """Say whether the agent gets the rule already, wherever it starts."""
        return all(start.loads_any(self.present, Disk()) for start in self._starts_of([agent]))

    def is_needed(self, file: Path, new_files: list[Path]) -> bool:
        """Say whether one of the agents would still get the rule only from `file`, once it is in `new_files`."""
        disk = self._with_line(new_files)
        loading = [start for start in self._starts_of(self.agents) if start.loads_any([file], disk)]
        return any(not start.loads_any(new_files, disk) for start in loading)

    def _reach(self, wanted: list[_Start], placement: Placement, *, allows_twice: bool = False) -> list[_Start]:
        """Add files to `placement` for as many of `wanted` as can be reached, and return the others."""
        while wanted:
            chosen = list(placement.files)
            ranked = self._ranked([file for start in wanted for file in start.offers()], wanted, chosen)
            file = self._first_fit(ranked, chosen, allows_twice)
            if not file:
                break
            passed_over = [better for better in ranked[: ranked.index(file)] if better.exists()]
            placement.avoided += [self.objection_to(path, chosen) or self._twice(path, chosen) for path in passed_over]
            reached = self._starts_that_load(wanted, file, self._with_line([*placement.files, file]))
            placement.files[file] = [start.agent.name for start in reached]
            wanted = [start for start in wanted if start not in reached]
        return wanted

    def _reach_teammates(self, root: Path, placement: Placement) -> None:
        """Add existing files for the agents of which the project has a sign, and which would lack the line."""
        for agent in AGENTS.values():
            start = _Start(agent, root)
            has_sign = any(os.path.exists(root / sign) for sign in agent.signs)
            if not has_sign or start.loads_any([*self.present, *placement.files], self._with_line(placement.files)):
                continue
            shared = [file for file in start.offers() if file.exists() and file.name not in _PERSONAL]
            chosen = list(placement.files)
            file = self._first_fit(self._ranked(shared, [start], chosen), chosen, allows_twice=False)
            if file:
                placement.files[file] = []

    def _ranked(self, files: list[Path], wanted: list[_Start], chosen: list[Path]) -> list[Path]:
        """Sort files by how many of `wanted` they reach, and then by how many agents of teammates load them too."""
        everyone = [_Start(agent, self.root) for agent in AGENTS.values() if not agent.workspaces]
        ranks = {}
        for file in dict.fromkeys(files):
            disk = self._with_line([*chosen, file])
            reached = len(self._starts_that_load(wanted, file, disk))
            if reached:
                others = len(self._starts_that_load(everyone, file, disk)) if file.exists() else 0
                ranks[file] = (-reached, file.name in _PERSONAL, not file.exists(), -others, file.is_symlink())
        return sorted(ranks, key=lambda file: ranks[file])

    def _first_fit(self, files: list[Path], chosen: list[Path], allows_twice: bool) -> Path | None:
        for file in files:
            if not self.objection_to(file, chosen) and (allows_twice or not self._twice(file, chosen)):
                return file
        return None

    def _twice(self, file: Path, chosen: list[Path]) -> str:
        """Say which agent in use would get the line from `file` as well as from another file; "" if none would."""
        disk = self._with_line([*chosen, file])
        others = [*chosen, *(path for path in self.present if self.is_needed(path, [*chosen, file]))]
        in_programs = [each for start in self._watched for each in start.in_each_program()]
        for start in in_programs:
            if start.folder == self.root and start.loads_any([file], disk) and start.loads_any(others, disk):
                return f"a rule in {file} would reach {start.agent.name} twice"
        return ""

    def _why_not(self, start: _Start, chosen: list[Path]) -> str:
        """Say why no file can give the line to this agent."""
        for file in sorted(start.offers(), key=lambda file: not file.exists()):
            loaded = start.loads(self._with_line([*chosen, file]))
            if real(file) not in loaded:
                continue
            if self.line in loaded[real(file)]:
                return self.objection_to(file, chosen) or self._twice(file, chosen)
            if loaded[real(file)]:
                return f"{file} is too long, so the rule would be past the size limit"
            return f"it would drop all of {file}, because of its wording"
        if start.folder:
            return "it loads no file here that could take the rule"
        return "it has no user-level file for rules"

    def _with_line(self, files: Iterable[Path]) -> Disk:
        return Disk({file: f"{read_text(str(file)) or ''}\n\n## Learned rules\n\n- {self.line}\n" for file in files})

    def _starts_that_load(self, candidates: list[_Start], file: Path, disk: Disk) -> list[_Start]:
        return [start for start in candidates if self.line in start.loads(disk).get(real(file), "")]

    def _starts_of(self, names: Iterable[str]) -> list[_Start]:
        agents = [agent_named(name) for name in dict.fromkeys(names)]
        return [_Start(agent, folder) for agent in agents for folder in starts(agent, self.root)]

    @cached_property
    def _watched(self) -> list[_Start]:
        return _in_use(self.agents, self.root)


def _in_use(names: list[str], root: Path | None) -> list[_Start]:
    """Return the agents to do no harm to. A file at a project's top can also switch off one in a sub-folder."""
    agents = [agent_named(name) for name in dict.fromkeys([*names, *agents_here(root), "claude-code"])]
    if not root:
        return [_Start(agent, folder) for agent in agents for folder in starts(agent, None)]
    folders = [root, *_subfolders_most_at_risk(root)]
    return [_Start(agent, folder) for agent in agents for folder in folders]


def _subfolders_most_at_risk(root: Path) -> list[Path]:
    """Return the few sub-folders that stand for all the others, of which a large repository has hundreds.

    Whether a file is switched off depends on which others there are on the way down. Of the folders that are alike in
    that, the one with the most text is the first to pass a size limit.
    """
    largest: dict[tuple[str, tuple[bool, ...]], tuple[int, Path]] = {}
    for folder in subfolders_with_instructions(root):
        way = [above for above in (folder, *folder.parents) if root in above.parents]
        sizes = {name: [_size_of(f"{above}/{name}") for above in way] for name in FILE_NAMES}
        layout = tuple(size > 0 for name in FILE_NAMES for size in sizes[name])
        for name in FILE_NAMES:
            total = sum(sizes[name])
            if total > largest.get((name, layout), (0, folder))[0]:
                largest[name, layout] = (total, folder)
    return sorted({folder for _, folder in largest.values()})


def _size_of(path: str) -> int:
    return os.path.getsize(path) if os.path.isfile(path) else 0


def subfolders_with_instructions(root: Path) -> Iterator[Path]:
    """Yield the folders, a few levels below `root` at most, that have an instruction file of their own."""
    for folder, inner, files in os.walk(root):
        depth = len(Path(folder).relative_to(root).parts)
        if depth and (".git" in inner or ".git" in files):  # It is another checkout.
            inner.clear()
            continue
        inner[:] = [name for name in inner if depth < _DEPTH and name[0] != "." and name not in NOT_THE_USERS]
        if depth and {"AGENTS.md", "CLAUDE.md", "GEMINI.md"} & set(files):
            yield Path(folder)


def hidden_by(file: Path) -> list[Path]:
    """Return the instruction files that an agent in use would load but for `file`, which need not exist yet."""
    root = file.parent.parent if file.parent.name == ".claude" else file.parent
    absent = Disk({file: None})
    present = Disk() if file.exists() else Disk({file: "A rule."})
    return list(dict.fromkeys(path for start in _in_use([], root) for path in start.harm(absent, present)))

"""Projects: a repository with its sub-folders, worktrees and clones, or an OpenClaw workspace.

A folder on this disk is placed by git's files. For any other there is only its path, and what its log says.
"""

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from extractor.transcript.repositories import remote_name, repository_of
from extractor.transcript.turns import NO_BRANCH, Session

_HOME = re.compile(r"(?:[A-Z]:|/mnt/\w|/var)?(?:/(?:Users|home)(?:/[^/]+)?|/root)?/?")
# Folders that people keep many projects in.
_CONTAINERS = """
apps clients code codes coding desktop dev developer development documents downloads git github github.com gitlab mnt
opt oss personal project projects repos repositories sandbox sessions sites source sources src srv temp tmp var volumes
work workspace workspaces www
"""
_IN_A_TOOLS_FOLDER = re.compile(
    r"/(?:\.codex/worktrees/[^/]+|conductor/workspaces|\.(?!claude/|git/)[\w-]+[/-]worktrees)/([^/]+)"
)
_IN_OR_BESIDE = re.compile(r"/\.(?:claude/|git/)?(?:worktrees?|trees|conductor)/|(?<=\w)[._-]worktrees/")
_SORTED_BY_PROJECT = re.compile(r"/\.?worktrees/([^/]+)/")


def tidied(folder: str) -> str:
    """Give a folder one spelling, also if it is a Windows path."""
    if re.match(r"[A-Za-z]:[\\/]", folder):
        folder = folder[0].upper() + folder[1:].replace("\\", "/")
    return folder.rstrip("/") or folder


def is_folder(identity: str) -> bool:
    """Tell whether a project's identity is a path, and not only its name."""
    return identity.startswith("/") or identity[1:3] == ":/"


def last_part(folder: str) -> str:
    return folder.rpartition("/")[2] or folder


def is_home(folder: str) -> bool:
    return bool(_HOME.fullmatch(folder)) or Path.home().is_relative_to(folder)


def is_container(folder: str) -> bool:
    return last_part(folder).casefold() in _CONTAINERS.split()


def on_another_system(folder: str) -> str:
    """Return the same person's same folder on macOS if `folder` is on Linux, and the other way round."""
    return re.sub(r"^/(home|Users)/", lambda top: "/Users/" if top[1] == "home" else "/home/", folder)


@cache
def worktree_of(folder: str) -> str:
    """Return the main checkout, or only the project's name, if `folder` lies where tools put worktrees."""
    in_tools_folder = _IN_A_TOOLS_FOLDER.search(folder)
    if in_tools_folder:
        return in_tools_folder[1]
    near_checkout = _IN_OR_BESIDE.search(folder)
    if near_checkout and not is_home(folder[: near_checkout.start()]):
        return folder[: near_checkout.start()]
    sorted_by_project = _SORTED_BY_PROJECT.search(folder)
    return sorted_by_project[1] if sorted_by_project else ""


def without_branch(folder: str, branch: str) -> str:
    """Return the checkout that a worktree is named after, as `shop` for `shop-dark` on the branch `dark`, or ""."""
    for ending in (branch.replace("/", "-"), last_part(branch)):
        match = re.fullmatch(rf"(.*\w)[._-]{re.escape(ending)}", folder)
        if ending and match:
            return match[1]
    return ""


def label_of(folder: str) -> str:
    """Return the likeliest name of the project, before anything else is known."""
    folder = tidied(folder)
    return last_part(worktree_of(folder) or folder).strip("/")


def dashed(path: str) -> str:
    """Spell a path as Cursor does in a folder's name, with one dash for whatever is not a letter or a digit."""
    return re.sub(r"[^A-Za-z0-9]+", "-", path).strip("-")


def name_in_dashed(spelling: str) -> str:
    """Return the likeliest name of the project whose path is spelt so: what follows the home and usual folders."""
    worktree = re.search(r"-cursor-worktrees-(.+)-\w+$", spelling)
    if worktree:
        return worktree[1]
    any_home = rf"^(?:[A-Za-z]-)?(?:{dashed(str(Path.home()))}|(?:Users|home)-[^-]+|root)-"
    parts = re.sub(any_home, "", spelling).split("-")
    while len(parts) > 1 and is_container(parts[0]):
        del parts[0]
    return "-".join(parts)


class Project(Struct, frozen=True):
    root: str  # Its main checkout or workspace. While no log has shown where that is, only its name.
    name: str


class Facts(Struct, frozen=True, omit_defaults=True):
    """What was ever learnt about one folder."""

    root: str = ""  # The main checkout, as last seen on this disk.
    name: str = ""
    remote: str = ""  # As `owner/name`, from the disk or from a log.
    branch: str = ""
    beside: str = ""  # The checkout that its name and its branch suggest.
    fixed: bool = False  # A workspace, which is a project wherever it lies.
    origin: str = ""  # The remote's host and whole path, from the disk. Clones share it.


class Projects:
    """Works out which project each working folder belongs to.

    Only facts are kept, and projects are worked out from all of them, so the order of the logs does not matter.
    """

    def __init__(self, known: dict[str, Facts] | None = None) -> None:
        self.known: dict[str, Facts] = {}
        self._by_clue: defaultdict[str, set[str]] = defaultdict(set)  # Folders by each name or remote they ever had.
        self._looked_at: set[str] = set()
        self._roots: dict[str, str] = {}
        for folder, facts in (known or {}).items():
            self._keep(folder, facts)

    def place(self, session: Session) -> Session:
        """Return `session` with its project's root and name. Placing a stored one again undoes an early wrong guess."""
        if session.workspace or (not session.folder and session.project == session.agent):
            root = session.workspace or session.project
            self._learn(root, fixed=True, name=self._facts(root).name or session.project)
            return replace(session, root=root)
        folder = tidied(session.folder or session.project)
        self._look_at(folder)
        facts = self._facts(folder)
        branch = facts.branch
        if branch in ("", NO_BRANCH) and session.branch:
            branch = session.branch
        beside = facts.beside or without_branch(folder, session.branch)
        self._learn(folder, remote=facts.remote or session.remote, branch=branch, beside=beside)
        main = worktree_of(folder)
        if main and not facts.root:
            self._learn(main, remote=self._facts(main).remote or (session.remote if is_folder(main) else ""))
        project = self._project(folder)
        return replace(session, root=project.root, project=project.name)

    def of(self, folder: str | Path) -> Project:
        """Return today's project of a folder, of an identity that was stored earlier, or of a project's name."""
        return self._project(_absolute(folder))

    def clone_of(self, folder: str | Path) -> str:
        """Return the main checkout of the very clone that holds `folder`. A project's root may be another clone."""
        project = self.of(folder)
        return self._facts(_absolute(folder)).root or project.root

    def aliases(self, root: str) -> set[str]:
        """Return every known folder and former identity of a project."""
        today = self.of(root).root
        roots = self._all_roots()
        return {root, today, *(folder for folder in roots if roots[folder] == today)}

    def origin_of(self, folder: str) -> str:
        """Return the origin that a checkout had when it was last seen, or "" if it had none."""
        self._look_at(folder)
        return self._facts(folder).origin

    def note_move(self, old: str, new: str) -> None:
        """Learn that the project which was in the folder `old` is now in `new`."""
        self._learn(old, root=new)

    def all(self) -> list[Project]:
        projects = {self._project(root) for root in self._all_roots().values()}
        return sorted(projects, key=lambda project: (project.name, project.root))

    def _all_roots(self) -> dict[str, str]:
        for folder in list(self.known):
            self._look_at(folder)
        return {folder: self._root(folder) for folder in list(self.known)}

    def _facts(self, folder: str) -> Facts:
        return self.known.get(folder) or Facts()

    def _learn(self, folder: str, **news: object) -> None:
        facts = replace(self._facts(folder), **news)
        if facts != self.known.get(folder):
            self._keep(folder, facts)

    def _keep(self, folder: str, facts: Facts) -> None:
        self.known[folder] = facts
        self._roots.clear()
        for clue in filter(None, (facts.remote, self._name(folder), worktree_of(folder))):
            self._by_clue[clue].add(folder)

    def _look_at(self, folder: str) -> None:
        """Learn what the disk says of `folder`, once. That still holds after the folder is deleted."""
        if folder in self._looked_at or not folder.startswith("/"):
            return
        self._looked_at.add(folder)
        is_gone = not _is_here(folder)
        if is_gone and self._facts(folder).root:
            return
        found = repository_of(folder)
        if not found:
            return
        if is_gone and folder.startswith(f"{found.root}/") and worktree_of(folder) not in ("", found.root):
            return  # The folder in which a tool keeps worktrees may itself be in a repository.
        for part in (folder, found.root, *found.worktrees):
            self._learn(part, root=found.root, remote=remote_name(found.origin), origin=found.origin)
        if not self._facts(found.root).fixed:
            self._learn(found.root, name=found.name)

    def _project(self, folder: str) -> Project:
        root = self._root(folder)
        return Project(root, self._name(root))

    def _name(self, root: str) -> str:
        return self._facts(root).name or (last_part(root) if is_folder(root) else root)

    def _root(self, folder: str) -> str:
        """Follow `_step` from `folder` until it leads nowhere new."""
        if folder not in self._roots:
            self._roots[folder] = folder  # Until more is known: looking up a name may lead back here.
            trail = [folder]
            step = self._step(folder)
            while step not in trail:
                trail.append(step)
                step = self._step(step)
            self._roots[folder] = min(trail[trail.index(step) :])
        return self._roots[folder]

    def _step(self, folder: str) -> str:
        """Return a folder nearer to the project's root, by the best evidence that there is; or `folder` itself."""
        self._look_at(folder)
        facts = self._facts(folder)
        if facts.fixed:
            return folder
        if facts.root and facts.root != folder:
            return facts.root
        clone = self._best_clone(folder) if facts.remote else folder
        if clone != folder:
            return clone
        if not is_folder(folder):
            return self._only_one_named(folder)
        nearer = [] if facts.root else [worktree_of(folder), *self._holders(folder)]
        if not _is_here(folder):
            nearer += [other for other in (facts.beside, on_another_system(folder)) if other in self.known]
        return next((other for other in nearer if other and self._may_share(facts.remote, other)), folder)

    def _best_clone(self, folder: str) -> str:
        """Choose the folder that stands for all clones of this one's remote.

        One on this disk is best, then one that is no worktree, then one that is named like the remote.
        """
        remote = self.known[folder].remote
        for other in list(self._by_clue[remote]):
            self._look_at(other)
        clones = [other for other in self._by_clue[remote] if self.known[other].remote == remote]
        if self._is_checkout_here(folder):
            # The same `owner/name` on another host is another repository. A workspace is a project of its own.
            origin = self.known[folder].origin
            clones = [other for other in clones if self.known[other].origin == origin and not self.known[other].fixed]

        def rank(clone: str) -> tuple[bool, bool, bool, int, str]:
            is_renamed = last_part(clone).casefold() != last_part(remote)
            return not self._is_checkout_here(clone), bool(worktree_of(clone)), is_renamed, len(clone), clone

        return min(clones, key=rank, default=folder)

    def _is_checkout_here(self, folder: str) -> bool:
        return self._facts(folder).root == folder and _is_here(folder)

    def _only_one_named(self, name: str) -> str:
        """Return the root of the one project with this name, or the name itself if there are several or none."""
        named = [folder for folder in sorted(self._by_clue[name]) if is_folder(folder) and self._name(folder) == name]
        checkouts = [folder for folder in named if not (worktree_of(folder) or self.known[folder].fixed)]
        roots = {root for root in map(self._root, checkouts) if self._name(root) == name}
        if not roots and "-" in name:
            # It may be the end of a path that was spelt with dashes.
            spelt_so = [folder for folder in self.known if is_folder(folder) and dashed(folder).endswith(f"-{name}")]
            roots = set(map(self._root, spelt_so))
        roots = set(filter(_is_here, roots)) or roots
        return roots.pop() if len(roots) == 1 else name

    def _holders(self, folder: str) -> Iterator[str]:
        """Yield the known folders above `folder` that may be a repository's, nearest first."""
        while "/" in folder:
            folder = folder.rpartition("/")[0]
            facts = self.known.get(folder)
            if not facts or is_home(folder):
                continue
            is_no_repository = facts.branch == NO_BRANCH or _is_here(folder) or is_container(folder)
            if facts.root or facts.fixed or not is_no_repository:
                yield folder

    def _may_share(self, remote: str, other: str) -> bool:
        """Tell whether a folder with this `remote` may be part of `other`, as far as their remotes go."""
        if not remote:
            return True
        if is_folder(other):
            return self._facts(other).remote in ("", remote)
        return all(self.known[namesake].remote in ("", remote) for namesake in self._by_clue[other])


def _absolute(folder: str | Path) -> str:
    """Resolve a path that the user typed. A stored identity or a project's name stays as it is."""
    if isinstance(folder, Path) or folder.partition("/")[0] in ("~", ".", ".."):
        folder = os.path.abspath(os.path.expanduser(folder))  # noqa: PTH100, PTH111 (these drop `..` and never raise)
    return tidied(folder)


def _is_here(folder: str) -> bool:
    return folder.startswith("/") and os.path.isdir(folder)  # noqa: PTH112 (Path.is_dir can raise)

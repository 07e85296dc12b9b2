"""Projects: a repository with its sub-folders and worktrees, or an OpenClaw workspace."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from extractor.transcript.turns import NO_BRANCH, Session

# The repository that a folder is in, as told by git's files on this disk. Git itself is never run.

_MARKS = (".git", ".jj", ".hg")
_MAIN_BRANCHES = ("main", "master", "trunk", "develop")


class Repository(Struct, frozen=True):
    root: str  # The main checkout.
    name: str
    remote: str
    worktrees: list[str]  # Also those that were deleted and not yet pruned.


def remote_name(address: str) -> str:
    """`owner/name`: the same over SSH and HTTPS, and without the password that an address may hold."""
    path = re.split(r"[?#]", address.strip().rpartition("@")[2])[0].rstrip("/").removesuffix(".git")
    return "/".join(re.split(r"[/:]", path)[-2:]).casefold()


def repository_of(folder: str) -> Repository | None:
    """The repository that holds `folder`, or that lies beside a deleted one and still lists it as a worktree."""
    with suppress(OSError, ValueError):
        path, home = Path(os.path.realpath(folder)), Path(os.path.realpath(Path.home()))
        for each in (path, *path.parents):
            if each != path and home.is_relative_to(each):
                break  # A repository of dotfiles is not the project of everything below it.
            if any((each / mark).exists() for mark in _MARKS):
                return _repository(each)
        if not path.exists():
            gone = next(each for each in (path, *path.parents) if each.parent.exists())
            beside = (_repository(store.parents[1]) for store in gone.parent.glob("*/.git/worktrees"))
            return next((each for each in beside if any(map(path.is_relative_to, each.worktrees))), None)
    return None


def _repository(checkout: Path) -> Repository:
    own = _followed(checkout / ".git") or checkout / ".git"
    # A worktree keeps its files, and its submodules', inside those of the main checkout.
    store = _followed(own / "commondir") or Path(re.sub(r"(?<=\.git)/worktrees/[^/]+(?=$|/modules/)", "", str(own)))
    config = _text(store / "config")
    worktrees = [link.parent for file in sorted(store.glob("worktrees/*/gitdir")) if (link := _followed(file))]
    if store.name == ".git" and not re.search(r"(?m)^\s*bare\s*=\s*true", config):
        root = named = store.parent
    elif submodule := re.search(r"(?m)^\s*worktree\s*=\s*(.+)", config):
        root = named = Path(os.path.realpath(store / submodule[1].strip()))
    elif store == own and not worktrees:
        root = named = checkout
    else:
        # A bare repository has no main checkout, so the worktree of its main branch stands in.
        named = store.parent if store.name.startswith(".") else store
        root = next((each for each in worktrees if each.name in (*_MAIN_BRANCHES, named.stem)), named)
    origin = re.search(r'\[remote "origin"\][^\[]*?\burl\s*=\s*(.+)', config)
    remote = remote_name(origin[1]) if origin else ""
    return Repository(_shown(root), _shown(named.name).removesuffix(".git"), remote, [*map(_shown, worktrees)])


def _shown(path: Path | str) -> str:
    """As an agent would log it: neither SQLite nor JSON takes bytes that are not UTF-8."""
    return os.fsencode(path).decode(errors="replace")


def _followed(file: Path) -> Path | None:
    """The path that `file` holds."""
    target = _text(file).removeprefix("gitdir:").strip()
    return Path(os.path.realpath(file.parent / target)) if target else None


def _text(file: Path) -> str:
    try:
        return file.read_text(errors="replace")
    except OSError:
        return ""


# What a folder's path alone says of its project, for folders that are not on this disk.

_HOME = re.compile(r"(?:[A-Z]:|/mnt/\w|/var)?(?:/(?:Users|home)(?:/[^/]+)?|/root)?/?")
# Folders that people keep many projects in.
_SHELVES = """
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
    """One spelling for a folder, also when it is Windows'."""
    if re.match(r"[A-Za-z]:[\\/]", folder):
        folder = folder[0].upper() + folder[1:].replace("\\", "/")
    return folder.rstrip("/") or folder


def is_folder(identity: str) -> bool:
    """Otherwise it is only a project's name."""
    return identity.startswith("/") or identity[1:3] == ":/"


def last_part(folder: str) -> str:
    return folder.rpartition("/")[2] or folder


def is_home(folder: str) -> bool:
    return bool(_HOME.fullmatch(folder)) or Path.home().is_relative_to(folder)


def is_shelf(folder: str) -> bool:
    return last_part(folder).casefold() in _SHELVES.split()


def on_another_system(folder: str) -> str:
    """The same person's same folder on macOS if `folder` is on Linux, and the other way round."""
    return re.sub(r"^/(home|Users)/", lambda top: "/Users/" if top[1] == "home" else "/home/", folder)


@cache
def worktree_of(folder: str) -> str:
    """If `folder` lies where tools put worktrees: its main checkout, or only the project's name."""
    if match := _IN_A_TOOLS_FOLDER.search(folder):
        return match[1]
    if (match := _IN_OR_BESIDE.search(folder)) and not is_home(checkout := folder[: match.start()]):
        return checkout
    if match := _SORTED_BY_PROJECT.search(folder):
        return match[1]
    return ""


def without_branch(folder: str, branch: str) -> str:
    """A worktree that is made by hand is often named after the checkout beside it and its own branch."""
    for ending in (branch.replace("/", "-"), last_part(branch)):
        if ending and (match := re.fullmatch(rf"(.*\w)[._-]{re.escape(ending)}", folder)):
            return match[1]
    return ""


def label_of(folder: str) -> str:
    """The likeliest name of the project, before anything else is known."""
    folder = tidied(folder)
    return last_part(worktree_of(folder) or folder).strip("/")


class Project(Struct, frozen=True):
    root: str  # Its main checkout or workspace. While no log has shown where that is, only its name.
    name: str


class Facts(Struct, frozen=True, omit_defaults=True):
    """What was ever learnt about one folder."""

    root: str = ""  # The main checkout, as last seen on this disk.
    name: str = ""
    remote: str = ""
    branch: str = ""
    beside: str = ""  # The checkout that its name and its branch suggest.
    fixed: bool = False  # A workspace, which is a project wherever it lies.


class Projects:
    """Which project each working folder belongs to.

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
        """`session` with its project's root and name. Placing a stored session again undoes an early wrong guess."""
        if session.workspace or (not session.folder and session.project == session.agent):
            root = session.workspace or session.project
            self._learn(root, fixed=True, name=self._facts(root).name or session.project)
            return replace(session, root=root)
        folder = tidied(session.folder or session.project)
        self._look_at(folder)
        facts = self._facts(folder)
        branch = facts.branch if facts.branch not in ("", NO_BRANCH) else session.branch or facts.branch
        beside = facts.beside or without_branch(folder, session.branch)
        self._learn(folder, remote=facts.remote or session.remote, branch=branch, beside=beside)
        if not facts.root and (main := worktree_of(folder)):
            self._learn(main, remote=self._facts(main).remote or (session.remote if is_folder(main) else ""))
        project = self._project(folder)
        return replace(session, root=project.root, project=project.name)

    def of(self, folder: str | Path) -> Project:
        """Today's project of a folder, of an identity that was stored earlier, or of a project's name."""
        if isinstance(folder, Path) or folder.partition("/")[0] in ("~", ".", ".."):
            folder = os.path.abspath(os.path.expanduser(folder))  # noqa: PTH100, PTH111 (these drop `..` and never raise)
        return self._project(tidied(folder))

    def aliases(self, root: str) -> set[str]:
        """Every known folder and former identity of a project."""
        roots, today = self._all_roots(), self.of(root).root
        return {root, today, *(folder for folder in roots if roots[folder] == today)}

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
        if (facts := replace(self._facts(folder), **news)) != self.known.get(folder):
            self._keep(folder, facts)

    def _keep(self, folder: str, facts: Facts) -> None:
        self.known[folder] = facts
        self._roots.clear()
        for clue in filter(None, (facts.remote, self._name(folder), worktree_of(folder))):
            self._by_clue[clue].add(folder)

    def _look_at(self, folder: str) -> None:
        """Ask the disk, once. What it said of a folder that has since been deleted still holds."""
        if folder in self._looked_at or not folder.startswith("/"):
            return
        self._looked_at.add(folder)
        is_gone = not _is_here(folder)
        if (is_gone and self._facts(folder).root) or not (found := repository_of(folder)):
            return
        if is_gone and folder.startswith(f"{found.root}/") and worktree_of(folder) not in ("", found.root):
            return  # The folder in which a tool keeps worktrees may itself be in a repository.
        for each in (folder, found.root, *found.worktrees):
            self._learn(each, root=found.root, remote=found.remote)
        if not self._facts(found.root).fixed:
            self._learn(found.root, name=found.name)

    def _project(self, folder: str) -> Project:
        root = self._root(folder)
        return Project(root, self._name(root))

    def _name(self, root: str) -> str:
        return self._facts(root).name or (last_part(root) if is_folder(root) else root)

    def _root(self, folder: str) -> str:
        if folder not in self._roots:
            self._roots[folder] = folder  # Until more is known: looking up a name may lead back here.
            trail = [folder]
            while (step := self._step(trail[-1])) not in trail:
                trail.append(step)
            self._roots[folder] = min(trail[trail.index(step) :])
        return self._roots[folder]

    def _step(self, folder: str) -> str:
        """A folder nearer to the project's root, by the best evidence that there is; or `folder` itself."""
        self._look_at(folder)
        facts = self._facts(folder)
        if facts.fixed:
            return folder
        if facts.root and (facts.root != folder or _is_here(folder)):
            return facts.root
        if facts.remote and (clone := self._best_clone(facts.remote)) != folder:
            return clone
        if not is_folder(folder):
            return self._only_one_named(folder)
        nearer = [] if facts.root else [worktree_of(folder), *self._holders(folder)]
        if not _is_here(folder):
            nearer += [each for each in (facts.beside, on_another_system(folder)) if each in self.known]
        return next((each for each in nearer if each and self._may_share(facts.remote, each)), folder)

    def _best_clone(self, remote: str) -> str:
        """Among the folders with one remote: one that is here, else no worktree, else one named like the remote."""

        def rank(folder: str) -> tuple[bool, bool, bool, int, str]:
            facts, renamed = self.known[folder], last_part(folder).casefold() != last_part(remote)
            return not (facts.root and _is_here(folder)), bool(worktree_of(folder)), renamed, len(folder), folder

        return min((folder for folder in self._by_clue[remote] if self.known[folder].remote == remote), key=rank)

    def _only_one_named(self, name: str) -> str:
        named = [folder for folder in sorted(self._by_clue[name]) if is_folder(folder) and self._name(folder) == name]
        checkouts = [folder for folder in named if not (worktree_of(folder) or self.known[folder].fixed)]
        roots = {root for folder in checkouts if self._name(root := self._root(folder)) == name}
        roots = set(filter(_is_here, roots)) or roots
        return roots.pop() if len(roots) == 1 else name

    def _holders(self, folder: str) -> Iterator[str]:
        """The known folders above `folder` that may be a repository's, nearest first."""
        while folder := folder.rpartition("/")[0]:
            if not (facts := self.known.get(folder)) or is_home(folder):
                continue
            if facts.root or facts.fixed or not (facts.branch == NO_BRANCH or _is_here(folder) or is_shelf(folder)):
                yield folder

    def _may_share(self, remote: str, other: str) -> bool:
        """Whether no remote speaks against a folder's being part of `other`."""
        if not remote:
            return True
        if is_folder(other):
            return self._facts(other).remote in ("", remote)
        return all(self.known[namesake].remote in ("", remote) for namesake in self._by_clue[other])


def _is_here(folder: str) -> bool:
    return folder.startswith("/") and os.path.isdir(folder)  # noqa: PTH112 (Path.is_dir can raise)

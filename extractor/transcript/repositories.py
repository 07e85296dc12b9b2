"""Finding the repository that a folder is in, from git's files on this disk. Git itself is never run."""

import os
import re
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from extractor.hook.checkouts import origin_in, place_of

_MARKS = (".git", ".jj", ".hg")
_MAIN_BRANCHES = ("main", "master", "trunk", "develop")


class Repository(Struct, frozen=True):
    root: str  # The main checkout.
    name: str
    origin: str  # The host and path that it was cloned from, or "".
    worktrees: list[str]  # Also those that were deleted and not yet pruned.


def remote_name(address: str) -> str:
    """Return the `owner/name` at the end of a remote's address."""
    return "/".join(place_of(address).split("/")[-2:])


def repository_of(folder: str) -> Repository | None:
    """Return the repository that holds `folder`, or that lies beside a deleted one and still lists it as a worktree."""
    with suppress(OSError, ValueError):
        path = Path(os.path.realpath(folder))
        home = Path(os.path.realpath(Path.home()))
        for candidate in (path, *path.parents):
            if candidate != path and home.is_relative_to(candidate):
                break  # A repository of dotfiles is not the project of everything below it.
            if any((candidate / mark).exists() for mark in _MARKS):
                return _repository(candidate)
        if not path.exists():
            return _repository_of_deleted(path)
    return None


def _repository_of_deleted(path: Path) -> Repository | None:
    nearest_left = next(parent for parent in path.parents if parent.exists())
    for worktrees in nearest_left.glob("*/.git/worktrees"):
        repository = _repository(worktrees.parents[1])
        if any(path.is_relative_to(worktree) for worktree in repository.worktrees):
            return repository
    return None


def _repository(checkout: Path) -> Repository:
    """Describe the repository of a main checkout, a worktree or a submodule."""
    jj_store = _path_in(checkout / ".jj" / "repo")  # Only in a second workspace is that a file.
    if jj_store:
        checkout = jj_store.parent.parent
    own = _path_in(checkout / ".git") or checkout / ".git"
    # A worktree keeps its files, and its submodules', inside those of the main checkout.
    store = _path_in(own / "commondir") or Path(re.sub(r"(?<=\.git)/worktrees/[^/]+(?=$|/modules/)", "", str(own)))
    config = _text(store / "config")
    links = (_path_in(file) for file in sorted(store.glob("worktrees/*/gitdir")))
    worktrees = [link.parent for link in links if link]
    submodule = re.search(r"(?m)^\s*worktree\s*=\s*(.+)", config)
    is_bare = bool(re.search(r"(?m)^\s*bare\s*=\s*true", config))
    if store.name == ".git" and not is_bare:
        root = named = store.parent
    elif submodule:
        root = named = Path(os.path.realpath(store / submodule[1].strip()))
    elif store == own and not (is_bare and worktrees):  # Its git folder is kept elsewhere.
        root = named = checkout
    else:
        # A bare repository has no main checkout, so the worktree of its main branch stands in.
        named = store.parent if store.name.startswith(".") else store
        root = next((worktree for worktree in worktrees if worktree.name in (*_MAIN_BRANCHES, named.stem)), named)
    return Repository(
        root=_as_logged(root),
        name=_as_logged(named.name).removesuffix(".git"),
        origin=origin_in(config),
        worktrees=[_as_logged(worktree) for worktree in worktrees],
    )


def _as_logged(path: Path | str) -> str:
    """Spell a path as an agent would log it, since neither SQLite nor JSON takes bytes that are not UTF-8."""
    return os.fsencode(path).decode(errors="replace")


def _path_in(file: Path) -> Path | None:
    """Return the path that one of git's pointer files holds."""
    target = _text(file).removeprefix("gitdir:").strip()
    return Path(os.path.realpath(file.parent / target)) if target else None


def _text(file: Path) -> str:
    try:
        return file.read_text(errors="replace")
    except OSError:
        return ""

"""The repository that a folder is in, as told by git's files on this disk. Git itself is never run."""

import os
import re
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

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

"""What a folder's path alone says of its project, for folders that are not on this disk."""

import re
from functools import cache
from pathlib import Path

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

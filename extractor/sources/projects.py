"""Naming the project that a session worked on."""

import re

# Tools that give each task a checkout of its own, where the project's name is not the folder's.
_WORKTREES_BY_PROJECT = r"/(?:\.codex/worktrees/[^/]+|conductor/workspaces|\.(?!claude/|git/)\w+/worktrees)/([^/]+)"
_WORKTREES_IN_PROJECT = r"/\.(?:claude/)?worktrees/|(?<=\w)[.-]worktrees/"


def project_folder(folder: str) -> str:
    """The project's own folder, when `folder` is a worktree in or beside it."""
    return re.split(_WORKTREES_IN_PROJECT, folder, maxsplit=1)[0] if "worktrees/" in folder else folder


def project_name(folder: str) -> str:
    path = project_folder(folder.replace("\\", "/")).rstrip("/")
    if "/work" in path and (match := re.search(_WORKTREES_BY_PROJECT, path) or re.search(r"/worktrees/([^/]+)/", path)):
        return match[1]
    return path.rpartition("/")[2]

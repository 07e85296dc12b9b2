"""Which project a working folder is in, told by paths alone, so that a worktree made a moment ago counts too."""

import os


def project_folders(cwd: str) -> set[str]:
    """The names of `cwd` and of the folders above it, as far as the top of its checkout."""
    folder = os.path.realpath(cwd)
    below = set()
    while folder != "/" and not os.path.exists(f"{folder}/.git"):
        below.add(folder)
        folder = os.path.dirname(folder)
    # A repository of dotfiles is not the project of everything below it.
    return below if below and folder == os.path.realpath(os.path.expanduser("~")) else below | names_of(folder)


def names_of(folder: str) -> set[str]:
    """A folder's real path, and for a worktree that of its main checkout or bare repository."""
    names = {os.path.realpath(folder)}
    try:
        with open(f"{folder}/.git", "rb") as file:
            own = os.path.realpath(os.path.join(folder, os.fsdecode(file.read()).removeprefix("gitdir:").strip()))
    except (OSError, ValueError):
        return names
    store, kind = os.path.split(os.path.dirname(own))
    if kind == "worktrees":
        names.add(os.path.dirname(store) if os.path.basename(store).startswith(".") else store)
    return names

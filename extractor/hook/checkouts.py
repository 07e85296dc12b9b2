"""Tells which checkout a folder is in, from the files of git and jj alone, so that one made a moment ago counts."""

import os
import re

_MARKS = (".git", ".jj", ".hg")


def checkout_of(folder: str) -> str:
    """Return the top of the checkout that holds `folder`, or "" if none does."""
    folder = os.path.realpath(folder)
    while folder != "/":
        if is_checkout(folder):
            return folder
        folder = os.path.dirname(folder)
    return ""


def is_checkout(folder: str) -> bool:
    return any(os.path.exists(f"{folder}/{mark}") for mark in _MARKS)


def may_be_project(folder: str) -> bool:
    """Say whether `folder` is neither the home folder nor above it. Instruction files there are the user's own."""
    home = os.path.realpath(os.path.expanduser("~"))
    return not f"{home}/".startswith(f"{folder.rstrip('/')}/")


def folders_up_from(folder: str) -> list[str]:
    """Return `folder` and those above it that may be its project's, nearest first.

    The list ends at the top of the checkout. It stops short of a home folder that is one, since a repository of
    dotfiles is not the project of everything below it.
    """
    home = os.path.realpath(os.path.expanduser("~"))
    folders = [os.path.realpath(folder)]
    while not is_checkout(folders[-1]):
        parent = os.path.dirname(folders[-1])
        if parent == "/" or (parent == home and is_checkout(home)):
            break
        folders.append(parent)
    return folders


def names_of(folder: str) -> set[str]:
    """Return the names that a folder's project goes by. Two checkouts of one project share at least one.

    They are the folder's real path, the path of its main checkout or bare repository, and the address of its origin.
    """
    folder = os.path.realpath(folder)
    names = {folder}
    jj_store = _path_in(f"{folder}/.jj/repo")  # Only in a second workspace is that a file.
    if jj_store:
        folder = os.path.dirname(os.path.dirname(jj_store))
        names.add(folder)
    store = git_folder_of(folder)
    if os.path.basename(os.path.dirname(store)) == "worktrees":
        store = os.path.dirname(os.path.dirname(store))
    if store != f"{folder}/.git":
        is_inside_checkout = os.path.basename(store) in (".git", ".bare")
        names.add(os.path.dirname(store) if is_inside_checkout else store)
    origin = origin_in(_text_of(f"{store}/config"))
    if origin:
        names.add(f"origin:{origin}")
    return names


def git_folder_of(checkout: str) -> str:
    """Return the folder in which git keeps this checkout's `HEAD`."""
    return _path_in(f"{checkout}/.git") or f"{checkout}/.git"


def branch_of(checkout: str) -> str:
    """Return the branch that is checked out, or "" if there is none."""
    head = _text_of(f"{git_folder_of(checkout)}/HEAD").strip()
    return head.removeprefix("ref: refs/heads/") if head.startswith("ref: ") else ""


def origin_in(config: str) -> str:
    """Return the place of the origin that a repository's config names, or "" if it names none."""
    # A relative address means another place in each clone.
    url = re.search(r'\[remote "origin"\][^\[]*?\burl\s*=\s*([^.\s].*)', config)
    return place_of(url[1]) if url else ""


def place_of(address: str) -> str:
    """Return a remote's host and path: the same over SSH and HTTPS, and without the password that it may hold."""
    without_login = address.strip().rpartition("://")[2].rpartition("@")[2]
    place = re.split(r"[?#]", without_login)[0].rstrip("/").removesuffix(".git")
    return re.sub(r":\d+/|:/?", "/", place).casefold()


def _path_in(file: str) -> str:
    target = _text_of(file).removeprefix("gitdir:").strip()
    if not target or "\0" in target:
        return ""
    return os.path.realpath(os.path.join(os.path.dirname(file), target))


def _text_of(file: str) -> str:
    try:
        with open(file, "rb") as opened:
            return os.fsdecode(opened.read())
    except (OSError, ValueError):
        return ""

"""Which rules hold in a folder. It is told by paths alone, so that a worktree made a moment ago counts too."""

import json
import os

from extractor.hook import RULES_FILE
from extractor.hook.language import as_text


class Rule:
    """A rule as the hook knows it."""

    def __init__(self, id: str, text: str, guard: str) -> None:
        self.id = id
        self.text = text
        self.guard = guard  # In the text form of `language`, not yet checked. Empty for none.


def rules_in(folder: str, agent: str, state: str) -> list[Rule]:
    """Return the rules that hold for `agent` in `folder`, which need not exist."""
    with open(os.path.join(state, RULES_FILE), "rb") as file:
        published = json.load(file)
    folders = project_folders(folder)
    rules = []
    for row in published:
        is_for_agent = not row["agents"] or agent in row["agents"]
        is_for_folder = not row["folders"] or not folders.isdisjoint(row["folders"])
        if is_for_agent and is_for_folder:
            guard = row["guard"] if "guard" in row else _guard_from_words(row["kind"], row["words"])
            rules.append(Rule(row["id"], row["text"], guard))
    return rules


def _guard_from_words(kind: str | None, words: list[str]) -> str:
    """Read a guard as release 0.1 published it."""
    import shlex

    return as_text({kind: [shlex.join(words)]}) if kind else ""


def checkout_of(folder: str) -> str:
    """Return the top of the checkout that holds `folder`, or "" if none does."""
    folder = os.path.realpath(folder)
    while folder != "/":
        if os.path.exists(f"{folder}/.git"):
            return folder
        folder = os.path.dirname(folder)
    return ""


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

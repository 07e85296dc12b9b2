"""Asks git what became of a line of instructions. It only reads, and any failure counts as "git shows nothing"."""

import math
import os
import re
import subprocess
from collections.abc import Iterable
from pathlib import Path

from msgspec import Struct

from extractor.hook.checkouts import checkout_of, git_folder_of
from extractor.hook.lines import FILE_NAMES, RULE_FOLDERS

_PATIENCE = 10  # Seconds.
_MOST_COMMITS = 500
_MARKER = r"<!-- *rule:"
_ID = rf"{_MARKER}([0-9a-f]{{8,16}})"
_PLAIN_PATCH = ["-p", "-U0", "--text", "--no-color", "--no-renames", "--no-ext-diff", "--no-textconv"]
_CHANGES_TO_MARKERS = [f"-G{_MARKER}", *_PLAIN_PATCH]
# What git keeps in its folder while it combines two versions of the files.
_SIGNS_OF_COMBINING = ("MERGE_HEAD", "rebase-merge", "rebase-apply", "CHERRY_PICK_HEAD", "SQUASH_MSG")


class Deletion(Struct, frozen=True):
    commit: str  # Empty while it is not committed.
    time: float


class Replacement(Struct, frozen=True):
    """A commit's change to a rule's line."""

    old_line: str
    time: float


class _Change(Struct, frozen=True):
    """What one commit, or the work that is not committed yet, does to the lines of rules."""

    commit: str
    committed: float
    authored: float  # A rebase or a cherry-pick keeps this.
    added: set[str]
    removed: set[str]


def deletions(checkout: str, other_files: Iterable[str]) -> dict[str, Deletion]:
    """Return, by id, the rules whose line was committed on this branch and then deleted from its instruction files.

    A line that a merge dropped, or that was never on this branch, is not among them: nobody plainly meant that.
    Nor is one that was dropped by a commit older than the line, which a rebase or a cherry-pick put on top of it.
    """
    changes = _changes(checkout, ["--", *FILE_NAMES, *RULE_FOLDERS, *other_files])
    latest: dict[str, _Change] = {}
    first_written: dict[str, float] = {}
    for change in reversed(changes):
        latest |= dict.fromkeys(change.added | change.removed, change)
        for id in change.added:
            first_written.setdefault(id, change.authored)
    return {
        id: Deletion(change.commit, change.committed)
        for id, change in latest.items()
        if id not in change.added and change.authored >= first_written.get(id, 0)
    }


def _changes(checkout: str, paths: list[str]) -> list[_Change]:
    """Return this branch's changes to the lines of rules, newest first."""
    changes = []
    if not _is_combining(checkout, paths):
        patch = _git(checkout, "diff-index", *_CHANGES_TO_MARKERS, "HEAD", *paths)
        changes.append(_Change("", math.inf, math.inf, _ids_in(patch, "+"), _ids_in(patch, "-")))
    options = ["--full-history", "--topo-order", f"-n{_MOST_COMMITS}", "--no-show-signature"]
    log = _git(checkout, "log", *options, "--format=%H %ct %at", *_CHANGES_TO_MARKERS, "HEAD", *paths)
    parts = re.split(r"(?m)^([0-9a-f]{40,} \d+ \d+)$", log)
    for header, patch in zip(parts[1::2], parts[2::2], strict=True):
        commit, committed, authored = header.split()
        changes.append(_Change(commit, float(committed), float(authored), _ids_in(patch, "+"), _ids_in(patch, "-")))
    return changes


def _is_combining(checkout: str, paths: list[str]) -> bool:
    """Say whether a merge, a rebase, a cherry-pick or a stash is being applied, so that the files are half done."""
    folder = git_folder_of(checkout)
    if any(os.path.lexists(f"{folder}/{sign}") for sign in _SIGNS_OF_COMBINING):
        return True
    return bool(_git(checkout, "ls-files", "--unmerged", *paths))


def last_replacement(file: Path, id: str) -> Replacement | None:
    """Return the latest change to the rule's line on this branch, if that took a line out."""
    options = ["-n1", "--no-show-signature", "--format=%ct", f"-G{_MARKER}{id}", *_PLAIN_PATCH]
    time, _, patch = _git(checkout_of(str(file.parent)), "log", *options, "HEAD", "--", str(file)).partition("\n")
    removed = re.search(rf"(?m)^-(.*{_MARKER}{id}.*)", patch)
    return Replacement(removed[1], float(time)) if removed else None


def branch_has_line(checkout: str, branch: str, id: str) -> bool:
    """Say whether the rule's line is committed on a branch."""
    return bool(_git(checkout, "grep", "-lE", f"{_MARKER}{id}", f"refs/heads/{branch}", "--", "*.md*"))


def ever_had_line(checkout: str, ids: list[str]) -> bool:
    """Say whether the line of one of these rules was committed on any branch of this checkout."""
    markers = f"-G{_MARKER}({'|'.join(ids)})"
    options = ["-n1", "--branches", "--no-show-signature", "--no-textconv", "--format=%H", markers]
    return bool(_git(checkout, "log", *options, "--", *FILE_NAMES, *RULE_FOLDERS))


def is_left_out_of_checkout(file: Path) -> bool:
    """Say whether git has this file, but a sparse checkout keeps it off the disk."""
    if os.path.lexists(file):
        return False
    checkout = checkout_of(str(file.parent))
    if not os.path.exists(f"{git_folder_of(checkout)}/info/sparse-checkout"):  # noqa: PTH110 (it never raises)
        return False
    return _git(checkout, "ls-files", "-t", "--", os.path.realpath(file)).startswith("S")


def was_moved(checkout: str, id: str, deletion: Deletion) -> bool:
    """Say whether the line is in some other markdown file now. Once it is committed, a backup does not count."""
    untracked = [] if deletion.commit else ["--untracked"]
    return bool(_git(checkout, "grep", *untracked, "-lIE", f"{_MARKER}{id}", "--", "*.md*"))


def _ids_in(patch: str, sign: str) -> set[str]:
    return {id for line in patch.split("\n") if line.startswith(sign) for id in re.findall(_ID, line)}


def committed_at(file: Path, checkout: str, words: str) -> float | None:
    """Return when these words were last committed to a file, or None if git does not show that."""
    options = ["-n1", "--no-show-signature", "--no-textconv", "--format=%ct", f"-S{words}".replace("\0", "")]
    time = _git(checkout, "log", *options, "HEAD", "--", str(file)).strip()
    return float(time) if time.isdigit() else None


def came_from_elsewhere(file: Path, checkout: str, first: int, last: int) -> bool:
    """Say whether one of these lines was last changed by a commit that was not made in this clone.

    The reflog tells, since anyone can give a commit the user's name.
    """
    options = ["--porcelain", "--no-textconv", "--ignore-revs-file=", f"-L{first},{last}"]
    blame = _git(checkout, "blame", *options, "--", str(file))
    commits = {commit for commit in re.findall(r"(?m)^([0-9a-f]{40,}) ", blame) if commit.strip("0")}
    if not commits:
        return False
    own_work = ["--grep-reflog=^commit", "--grep-reflog=^revert"]
    made_here = _git(checkout, "log", "-g", "--all", *own_work, "--no-show-signature", "--format=%H")
    return not commits.issubset(made_here.split())


def is_ignored(file: Path, checkout: str) -> bool:
    """Say whether git keeps this file out of the repository."""
    return bool(_git(checkout, "check-ignore", "--", str(file)))


def _git(checkout: str, *arguments: str) -> str:
    if not checkout or not os.path.lexists(f"{checkout}/.git"):
        return ""
    # Under a git hook, git's own variables would point at another repository.
    environment = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    environment |= {"GIT_OPTIONAL_LOCKS": "0", "GIT_NO_LAZY_FETCH": "1", "GIT_TERMINAL_PROMPT": "0"}
    environment["GIT_CEILING_DIRECTORIES"] = str(Path(checkout).parent)
    command = ["git", "-C", checkout, "-c", "core.fsmonitor=false", *arguments]
    try:
        done = subprocess.run(command, env=environment, input=b"", capture_output=True, timeout=_PATIENCE, check=True)
    except (OSError, subprocess.SubprocessError):
        return ""
    return done.stdout.decode(errors="replace")

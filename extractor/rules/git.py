"""Asks git what became of a line of instructions. It only reads, and any failure counts as "git shows nothing"."""

import os
import re
import subprocess
from collections.abc import Iterable
from pathlib import Path

from msgspec import Struct

from extractor.hook.checkouts import git_folder_of
from extractor.hook.lines import FILE_NAMES, RULE_FOLDERS

_PATIENCE = 10  # Seconds.
_MOST_COMMITS = 500
_MARKER = r"<!-- *rule:"
_ID = rf"{_MARKER}([0-9a-f]{{8,16}})"
_CHANGES_TO_MARKERS = [f"-G{_MARKER}", "-p", "-U0", "--no-color", "--no-renames", "--no-ext-diff", "--no-textconv"]


class Deletion(Struct, frozen=True):
    commit: str  # Empty while it is not committed.
    time: float


def deletions(checkout: str, other_files: Iterable[str]) -> dict[str, Deletion]:
    """Return, by id, the rules whose line was committed on this branch and then deleted from its instruction files.

    A line that a merge dropped, or that was never on this branch, is not among them: nobody plainly meant that.
    """
    paths = ["--", *FILE_NAMES, *RULE_FOLDERS, *other_files]
    is_merging = os.path.lexists(f"{git_folder_of(checkout)}/MERGE_HEAD")
    uncommitted = "" if is_merging else _git(checkout, "diff-index", *_CHANGES_TO_MARKERS, "HEAD", *paths)
    log_options = ["--full-history", "--topo-order", f"-n{_MOST_COMMITS}", "--no-show-signature", "--format=%x00%H %ct"]
    commits = _git(checkout, "log", *log_options, *_CHANGES_TO_MARKERS, "HEAD", *paths).split("\0")[1:]

    changes = [(Deletion("", float("inf")), uncommitted)]
    for commit in commits:
        header, _, patch = commit.partition("\n")
        name, time = header.split()
        changes.append((Deletion(name, float(time)), patch))

    found: dict[str, Deletion] = {}
    seen: set[str] = set()
    for change, patch in changes:  # Newest first.
        added, removed = _ids_in(patch, "+"), _ids_in(patch, "-")
        found |= dict.fromkeys(removed - added - seen, change)
        seen |= added | removed
    return found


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
    made_here = _git(checkout, "log", "-g", "--all", "--grep-reflog=^commit", "--no-show-signature", "--format=%H")
    return not commits.issubset(made_here.split())


def is_ignored(file: Path, checkout: str) -> bool:
    """Say whether git keeps this file out of the repository."""
    return bool(_git(checkout, "check-ignore", "--", str(file)))


def _git(checkout: str, *arguments: str) -> str:
    if not os.path.lexists(f"{checkout}/.git"):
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

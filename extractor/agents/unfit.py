"""Says why a file is no place for a rule, whichever agent loads it: the rule would not last, or would leak out."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from itertools import islice
from pathlib import Path

from extractor import git
from extractor.agents.agent import real
from extractor.agents.known import AGENTS, loaded_files
from extractor.errors import ExtractorError
from extractor.hook.checkouts import names_of
from extractor.hook.lines import FILE_NAMES, MOST_BYTES, comments_in, imports_of, read_text

# The folders from which generators make instruction files, each with the files that its generator then owns.
_GENERATORS = {
    ".ruler": ("*.md", ".github/*"),
    ".rulesync": ("*.md", ".claude/*", ".claude/rules/*", ".cursor/rules/*", ".github/*"),
    ".ai-rulez": ("*.md", ".cursor/rules/*", ".github/*"),
}
_HEAD = 1500  # Characters in which a generator leaves its notice.
_GENERATED = r"(?:auto(?:matically)?[ -]?)?generated"
_NOTICE_IN_COMMENT = re.compile(rf"(?i)\b(?:{_GENERATED}|do not (?:edit|modify)|overwritten|managed by)\b")
_NOTICE_IN_PROSE = re.compile(
    rf"(?im)\bthis (?:file|document) (?:is|was|has been) {_GENERATED}\b|\bdo not (?:edit|modify) this file\b"
    rf"|^\W*(?:{_GENERATED} (?:by|from|file)\b|auto-?generated\W*$|do not edit\W*$)"
)
_STARTS_PART = re.compile(r"(?i)\b(?:begin|start)\b")
_ENDS_PART = re.compile(r"(?i)\bend\b")
_MOST_NEIGHBOURS = 500


def check_size(file: Path) -> None:
    """Refuse an instruction file that is past our size limit, before any work is done on it."""
    if os.path.isfile(file) and os.path.getsize(file) > MOST_BYTES:
        message = f"{file} is too large: an instruction file may have {MOST_BYTES // 2**20} MB."
        raise ExtractorError("instructions_too_large", message, "Move most of its text to a file that is not loaded.")


def why_unfit(file: Path, root: Path | None, other_projects: Iterable[Path] = ()) -> str:
    """Return why `file` cannot take a rule for the project at `root`, or with None for everywhere; "" if it can."""
    target = real(file)
    if os.path.exists(file) and not _is_writable(file):
        return f"{file} cannot be written to"
    if file.is_symlink() and target.suffix not in (".md", ".mdc") and target.parent != real(file.parent):
        return f"{file} is a link to something other than an instruction file"
    if _is_link_as_text(file):
        return f"{file} is a link that git has checked out as text"
    if git.is_left_out_of_checkout(file):
        return f"{file} is left out of this sparse checkout"
    generated = why_generated(file, root)
    if generated or not root:
        return generated
    if file.is_relative_to(root) and not target.is_relative_to(real(root)):
        return f"{file} is a link to {target}, which is outside the project"
    users = _other_users_of(file, root, other_projects)
    return f"{file} is shared with {users[0]}" if users else ""


def _is_writable(file: Path) -> bool:
    """Root may write to anything, so the file's own mode counts too."""
    return file.is_file() and os.access(file, os.W_OK) and bool(file.stat().st_mode & 0o200)


def _is_link_as_text(file: Path) -> bool:
    """Say whether the file holds only a path, as git leaves a link on a disk without links. A rule would break it."""
    text = read_text(str(file)) or ""
    return text.endswith(".md") and os.path.isfile(file.parent / text)


def why_generated(file: Path, root: Path | None) -> str:
    """Return the sign that a program makes this file and would overwrite a rule in it, or "" if there is none."""
    if root and file.is_relative_to(root):
        name = Path("/", file.relative_to(root))
        for folder, patterns in _GENERATORS.items():
            if (root / folder).is_dir() and any(name.match(f"/{pattern}") for pattern in patterns):
                return f"{file} is generated from {folder}/"
    head = _without_managed_parts(read_text(str(file)) or "")[:_HEAD]
    comments = [head[start:end] for start, end in comments_in(head) if "guard:" not in head[start:end]]
    if any(_NOTICE_IN_COMMENT.search(comment) for comment in comments) or _NOTICE_IN_PROSE.search(head):
        return f"{file} says that it is generated"
    return ""


def _without_managed_parts(text: str) -> str:
    """Leave out what stands between a tool's two comments. Such a tool rewrites that part, and nothing else."""
    kept = []
    position = 0
    part_start = None
    for start, end in comments_in(text):
        if part_start is None and _STARTS_PART.search(text, start, end):
            part_start = start
        elif part_start is not None and _ENDS_PART.search(text, start, end):
            kept.append(text[position:part_start])
            position, part_start = end, None
    return "".join(kept) + text[position:]


def _other_users_of(file: Path, root: Path, other_projects: Iterable[Path]) -> list[Path]:
    """Return the files, at the user's level and in other projects, that are links to `file` or import it."""
    if not file.exists():
        return []
    candidates = [path for name, agent in AGENTS.items() if not agent.workspaces for path in loaded_files(name, None)]
    own_names = names_of(str(root))
    for project in {*other_projects, *_neighbours(root)}:
        theirs = [project / name for name in FILE_NAMES if os.path.isfile(project / name)]
        if theirs and own_names.isdisjoint(names_of(str(project))):
            candidates += theirs
    return [path for path in candidates if _leads_to(path, file) and not real(path.parent).is_relative_to(real(root))]


def _neighbours(root: Path) -> list[Path]:
    with suppress(OSError):
        return list(islice(root.parent.iterdir(), _MOST_NEIGHBOURS))
    return []


def _leads_to(path: Path, file: Path) -> bool:
    imported = imports_of(str(path), read_text(str(path)) or "")
    return any(os.path.exists(name) and os.path.samefile(name, file) for name in [str(path), *imported])

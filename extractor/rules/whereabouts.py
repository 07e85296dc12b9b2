"""Finds a rule's lines as they are now, and decides whether a rule that has none still holds.

A line can be away for many reasons that nobody meant: another branch, a stash, a generator. So a rule ends only if its
line is commented out, or was deleted outside a repository, or git shows that it was committed and then deleted.
"""

import os
import time
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from extractor import git
from extractor.agents.agent import real
from extractor.agents.known import AGENTS, loaded_files
from extractor.agents.placement import subfolders_with_instructions
from extractor.agents.unfit import why_generated
from extractor.hook.checkouts import branch_of, folders_up_from, git_folder_of, is_checkout
from extractor.hook.language import GuardError
from extractor.hook.lines import (
    FILE_NAMES,
    RULE_FOLDERS,
    MarkedLine,
    file_names,
    instruction_files,
    marked_lines,
    read_text,
    settings_with_names,
)
from extractor.rules.lines import find_item, find_words, is_same_wording
from extractor.rules.quick_check import stamp_of
from extractor.store.guards import Guard
from extractor.store.rules import EVERYWHERE, Absence, AbsenceKind, Rule, RuleFile
from extractor.transcript.projects import Projects
from extractor.transcript.text import one_line

Lines = dict[Path, MarkedLine]


class Whereabouts(Struct):
    """A rule as it is now. Its line has the last word on its text and its guard."""

    text: str
    guard: Guard | None
    lines: Lines  # Those that are not commented out.
    absence: Absence | None
    holds: bool


class LineFinder:
    """Looks for the lines of any number of rules. It reads each file once, and each checkout's history once."""

    def __init__(self, projects: Projects) -> None:
        self.projects = projects
        self.watched: dict[str, list[int]] = {}  # Every path that the answers rest on, as it was before it was read.
        self._lines: dict[Path, dict[str, MarkedLine]] = {}
        self._files: dict[tuple[Path | None, bool], list[Path]] = {}
        self._deletions: dict[tuple[str, ...], dict[str, git.Deletion]] = {}

    def find(self, rule: Rule) -> Whereabouts:
        """Return the rule as it is in the checkout that it was written to, or at the user's level."""
        lines = self.lines_of(rule)
        live = live_lines(lines)
        if live:
            text, guard = _as_on_lines(rule, list(live.values()))
            return Whereabouts(text, guard, live, None, holds=True)
        absence = self._absence(rule, lines)
        holds = not absence or not (absence.ends_rule or rule.from_repository)
        return Whereabouts(rule.text, rule.guard, {}, absence, holds)

    def home_of(self, rule: Rule) -> Path | None:
        """Return the folder in which the rule's line belongs; None if it is for everywhere, or that is not here."""
        if rule.project == EVERYWHERE:
            return None
        folders = [rule.checkout, rule.project, self.projects.of(rule.project).root]
        return next((Path(folder) for folder in folders if folder.startswith("/") and Path(folder).is_dir()), None)

    def other_checkouts(self, rule: Rule) -> list[Path]:
        """Return the worktrees and clones of the rule's project that are on this machine, but for its home."""
        if rule.project == EVERYWHERE:
            return []
        folders = {real(Path(alias)) for alias in self.projects.aliases(rule.project) if alias.startswith("/")}
        home = self.home_of(rule)
        return sorted(folder for folder in folders if is_checkout(str(folder)) and not (home and folder == real(home)))

    def lines_of(self, rule: Rule) -> Lines:
        """Return the rule's lines in its home, with those that are commented out."""
        home = self.home_of(rule)
        files = [Path(file.path) for file in rule.files]
        if home or rule.project == EVERYWHERE:
            files += self._instruction_files(home)
        lines = self._lines_among(files, rule.id)
        if home and rule.files and not live_lines(lines):
            lines |= self._lines_among(self._instruction_files(home, below=True), rule.id)
        return lines

    def lines_in(self, rule: Rule, checkout: Path) -> Lines:
        """Return the rule's lines in another checkout of its project, with those that are commented out."""
        files = [checkout / name for name in self._relative_files(rule)]
        return self._lines_among([*files, *self.files_in(checkout)], rule.id)

    def deletion_in(self, rule: Rule, checkout: str) -> git.Deletion | None:
        """Return the deletion of the rule's line that git shows, unless the user has put the rule back since."""
        self.watch(f"{git_folder_of(checkout)}/HEAD", f"{git_folder_of(checkout)}/logs/HEAD")
        unusual = [name for name in self._relative_files(rule) if name not in FILE_NAMES]
        key = (checkout, *unusual)
        if key not in self._deletions:
            self._deletions[key] = git.deletions(checkout, unusual)
        deletion = self._deletions[key].get(rule.id)
        if not deletion or git.was_moved(checkout, rule.id, deletion):
            return None
        approvals = [change.time for change in rule.history if change.what == "approved"]
        if len(approvals) > 1 and deletion.time < int(approvals[-1]):
            return None
        return deletion

    def files_in(self, folder: Path) -> list[Path]:
        """Return the instruction files in one folder, with what they import."""
        self.watch(*settings_with_names(str(folder)))
        self.watch(*(f"{folder}/{name}" for name in (*file_names(str(folder)), *RULE_FOLDERS)))
        return [Path(path) for path in instruction_files(str(folder))]

    def marked_in(self, file: Path) -> dict[str, MarkedLine]:
        """Return a file's marked lines by id. One that stands counts over one that is commented out."""
        if file not in self._lines:
            self.watch(str(file))
            lines = sorted(marked_lines(read_text(str(file)) or ""), key=lambda line: not line.is_commented_out)
            self._lines[file] = {line.id: line for line in lines}
        return self._lines[file]

    def watch(self, *paths: str) -> None:
        for path in paths:
            if path not in self.watched:
                self.watched[path] = stamp_of(path)

    def _instruction_files(self, home: Path | None, *, below: bool = False) -> list[Path]:
        if (home, below) not in self._files:
            if home and below:
                files = [file for folder in subfolders_with_instructions(home) for file in self.files_in(folder)]
            else:
                files = self.files_in(home) if home else []
                files += [file for agent in AGENTS for file in loaded_files(agent, home)]
            self._files[home, below] = list(dict.fromkeys(files))
        return self._files[home, below]

    def _lines_among(self, files: list[Path], id: str) -> Lines:
        """Return the lines with this id. A file with two names counts once."""
        having = [file for file in files if id in self.marked_in(file)]
        by_real_path: dict[Path, Path] = {}
        for file in having:
            by_real_path.setdefault(real(file), file)
        return {file: self.marked_in(file)[id] for file in by_real_path.values()}

    def _relative_files(self, rule: Rule) -> list[str]:
        """Return the names that the rule's files have inside their checkout."""
        names = []
        for file in rule.files:
            path = real(Path(file.path))
            checkout = checkout_holding(path)
            if checkout:
                names.append(str(path.relative_to(checkout)))
        return names

    def _absence(self, rule: Rule, commented_out: Lines) -> Absence | None:
        """Say why a rule has no line. None if it needs none, or if its files cannot be seen just now."""
        if commented_out:
            return _noticed(rule, absence_from(min(commented_out), "commented out"))
        home = self.home_of(rule)
        files = [Path(file.path) for file in rule.files if _can_be_seen(Path(file.path), home)]
        if rule.absence and rule.absence.ends_rule and not self._was_restored(rule.id, rule.absence):
            return rule.absence
        if not files:
            return Absence("missing", rule.files[0].path, time.time()) if rule.from_repository else None

        by_hand = [file for file in files if not why_generated(file, home)]
        file = (by_hand or files)[0]
        checkout = checkout_holding(real(file))
        deletion = self.deletion_in(rule, checkout) if checkout and by_hand else None
        if deletion:
            return _noticed(rule, absence_from(file, "deleted", deletion.commit))
        if not rule.from_repository and any(_has_words_unmarked(rule, file) for file in files):
            return None
        if by_hand and not checkout:
            return _noticed(rule, absence_from(file, "deleted"))
        return _noticed(rule, absence_from(file, "missing"))

    def _was_restored(self, id: str, ending: Absence) -> bool:
        """Say whether a deletion was never committed and has been dropped, though the line is not in sight now."""
        if ending.kind != "deleted" or ending.commit or not ending.branch:
            return False
        file = Path(ending.path)
        checkout = checkout_holding(real(file))
        if checkout and branch_of(checkout) != ending.branch:
            return git.branch_has_line(checkout, ending.branch, id)
        return bool(live_lines(self._lines_among([file], id)))


def absence_from(file: Path, kind: AbsenceKind, commit: str = "") -> Absence:
    """Return an absence that is noticed now, on the branch that the file's checkout is on."""
    checkout = checkout_holding(real(file))
    return Absence(kind, str(file), time.time(), branch_of(checkout) if checkout else "", commit)


def whereabouts(projects: Projects, rule: Rule) -> Whereabouts:
    """Look up one rule. For several, a `LineFinder` is quicker."""
    return LineFinder(projects).find(rule)


def scope_of(projects: Projects, rule: Rule) -> str:
    """Return the root of the rule's project as that is known now, or EVERYWHERE."""
    return EVERYWHERE if rule.project == EVERYWHERE else projects.of(rule.project).root


def files_now(rule: Rule, having_line: list[Path]) -> list[RuleFile]:
    """Return the rule's files, given those that have its line. If it is in a new one, it has left the others."""
    recorded = {Path(file.path): file for file in rule.files}
    if all(path in recorded for path in having_line):
        return rule.files
    made_heading = any(file.made_heading for file in rule.files)
    users_words = next((file.users_words for file in rule.files if file.users_words), "")
    return [recorded.get(path) or RuleFile(str(path), False, made_heading, users_words) for path in having_line]


def files_that_lack(rule: Rule, lines: Lines) -> list[str]:
    """Return the files that have lost the rule's line while others still have it. A line that moved is not lost."""
    if not lines:
        return []
    return [file.path for file in files_now(rule, list(lines)) if Path(file.path) not in lines]


def written_wording(rule: Rule, line: MarkedLine) -> str:
    """Return the wording of ours that the line has, the latest if it fits. Return "" if it was edited by hand."""
    is_users_line = any(file.users_words for file in rule.files)
    for change in reversed(rule.history):
        if change.what in ("approved", "edited"):
            # Among the user's own sentences, it is not plain where a rule starts.
            is_part = is_users_line and (line.words.endswith(change.text) or change.text.endswith(line.words))
            if is_same_wording(line.words, change.text) or (is_part and line.words):
                return change.text
    return ""


def _as_on_lines(rule: Rule, lines: list[MarkedLine]) -> tuple[str, Guard | None]:
    """Return the rule's text and guard. What was edited by hand counts, and what an older branch still has does not."""
    by_hand = [line.words for line in lines if line.words and not written_wording(rule, line)]
    latest = rule.history[-1].text if rule.history else rule.text
    if by_hand:
        text = one_line(by_hand[0])
    elif any(written_wording(rule, line) == latest for line in lines):
        text = latest
    else:
        text = rule.text

    written = rule.history[-1].guard if rule.history else None
    guards = [line.guard for line in lines if line.guard not in rule.outdated_guards]
    if not guards:
        return text, rule.guard
    guards.sort(key=lambda guard: (not guard, guard == written))
    return text, guard_from(guards[0])


def guard_from(text: str) -> Guard | None:
    """Read the guard on a line. One that cannot be understood is no guard, as in the hook."""
    with suppress(GuardError):
        return Guard.parse(text)
    return None


def live_lines(lines: Lines) -> Lines:
    """Leave out the lines that are commented out."""
    return {path: line for path, line in lines.items() if not line.is_commented_out}


def _noticed(rule: Rule, absence: Absence) -> Absence:
    """Keep the time at which this kind of absence was first noticed."""
    if rule.absence and rule.absence.kind == absence.kind:
        absence.time = rule.absence.time
    return absence


def _has_words_unmarked(rule: Rule, file: Path) -> bool:
    """Say whether only the rule's marker is gone, as after a tool that strips comments."""
    text = read_text(str(file)) or ""
    is_users_sentence = any(record.users_words for record in rule.files)
    return bool(find_words(text, rule.text) if is_users_sentence else find_item(text, rule.text))


def _can_be_seen(file: Path, home: Path | None) -> bool:
    """Say whether the lack of a line in `file` means anything. It does not if the file cannot be read now."""
    if os.path.lexists(file):
        return read_text(str(file)) is not None
    return file.parent.is_dir() or bool(home and file.is_relative_to(home))


def checkout_holding(file: Path) -> str:
    """Return the top of the checkout that a file is in, or "" if it is in none."""
    top = folders_up_from(str(file.parent))[-1]
    return top if is_checkout(top) else ""

"""Works out which rules hold in a folder.

The user's own rules come from the file that `rules.publish` writes, and hold even where their line is missing. The
rules that came with a repository are read from its instruction files at each call, so they go when their line does.
"""

import json
import os

from extractor.hook import FOLDERS_FILE, RULES_FILE
from extractor.hook.checkouts import branch_of, folders_up_from, may_be_project, names_of
from extractor.hook.language import as_text
from extractor.hook.lines import MOST_RULES, MarkedLine, instruction_files, marked_lines, read_text

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    Row = dict[str, Any]

LONGEST_TEXT = 500


class Rule:
    """A rule as the hook knows it."""

    def __init__(self, id: str, text: str, guard: str, approved_text: str = "") -> None:
        self.id = id
        self.text = text
        self.guard = guard  # In the text form of `language`, not yet checked. Empty for none.
        # Empty for a rule that came with a repository. Its guard acts, but its text is added to no session.
        self.approved_text = approved_text


def rules_in(folder: str, agent: str, state: str) -> list[Rule]:
    """Return the rules that hold for `agent` in `folder`, which need not exist."""
    folders = folders_up_from(folder)
    top = folders[-1]
    names = {*folders, *names_of(top)}
    lines_by_folder = {above: _lines_in(above) for above in folders}
    lines = _by_id([line for found in lines_by_folder.values() for line in found])
    rules = []
    for row in _published(state):
        if row["folders"] and names.isdisjoint(row["folders"]):
            continue
        line = lines.pop(row["id"], None)
        if row.get("is_undone") or (row["agents"] and agent not in row["agents"]):
            continue
        if line and row["folders"]:  # No repository has a say in a rule that is for everywhere.
            if not line.is_commented_out:
                rules.append(_with_line(row, line))
        elif not _has_ended(row, top):
            rules.append(Rule(row["id"], row["text"], _guard_of(row), row["text"]))
    for above, found in lines_by_folder.items():
        if any(line.id in lines for line in found):
            note_folder(above, state)
    return rules + [_from_line(line) for line in lines.values() if line.words and not line.is_commented_out]


def _published(state: str) -> "list[Row]":
    try:
        with open(os.path.join(state, RULES_FILE), "rb") as file:
            rows = json.load(file)
    except (OSError, ValueError):  # As before the first run.
        return []
    return rows if isinstance(rows, list) else []


def _has_ended(row: "Row", checkout: str) -> bool:
    """Say whether a rule that has no line in this checkout was ended, and is not merely missing."""
    if row.get("has_ended") or checkout in row.get("ended_in", ()):
        return True
    return bool(row.get("ended_on")) and branch_of(checkout) in row["ended_on"]


def _lines_in(folder: str) -> list[MarkedLine]:
    if not may_be_project(folder):
        return []
    return [line for text in instruction_files(folder).values() for line in marked_lines(text)][:MOST_RULES]


def _by_id(lines: list[MarkedLine]) -> dict[str, MarkedLine]:
    """Keep one line of each rule: one that is not commented out, then one with a guard, then the nearest."""
    by_id: dict[str, MarkedLine] = {}
    for line in sorted(lines, key=lambda line: (line.is_commented_out, not line.guard)):
        by_id.setdefault(line.id, line)
    return by_id


def _with_line(row: "Row", line: MarkedLine) -> Rule:
    """Return one of the user's rules, with the words or the guard on its line if somebody has changed those."""
    guard = _guard_of(row)
    if line.guard == guard or line.guard in row.get("outdated_guards", [""]):
        text = _from_line(line).text if line.words and line.words == row.get("reworded") else row["text"]
        return Rule(row["id"], text, guard, row["text"])
    return Rule(row["id"], _from_line(line).text, line.guard, row["text"])


def _from_line(line: MarkedLine) -> Rule:
    words = line.words[:LONGEST_TEXT]
    if not words.isprintable():
        words = "".join(filter(str.isprintable, words))
    return Rule(line.id, words, line.guard)


def _guard_of(row: "Row") -> str:
    if "guard" in row:
        return str(row["guard"])
    import shlex  # Release 0.1 published a kind and a list of words.

    return as_text({row["kind"]: [shlex.join(row["words"])]}) if row["kind"] else ""


def noted_folders(state: str) -> list[str]:
    """Return the folders in which rules have been met that came with a repository."""
    return (read_text(os.path.join(state, FOLDERS_FILE)) or "").splitlines()


def note_folder(folder: str, state: str) -> None:
    """Let `rules list` know of the rules in this folder, even if no log of it is ever read."""
    if not folder.isprintable() or folder in noted_folders(state):
        return
    try:
        os.makedirs(state, mode=0o700, exist_ok=True)
        with open(os.path.join(state, FOLDERS_FILE), "ab") as file:
            file.write(f"{folder}\n".encode())
    except OSError:
        pass

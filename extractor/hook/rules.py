"""Works out which rules hold in a folder.

The user's own rules come from the file that `rules.publish` writes, and hold even where their line is missing. The
rules that came with a repository are read from its instruction files at each call, so they go when their line does.
"""

import json
import os

from extractor.hook import CHECKOUTS_FILE, RULES_FILE
from extractor.hook.checkouts import folders_up_from, is_checkout, names_of
from extractor.hook.language import as_text
from extractor.hook.lines import MarkedLine, instruction_files, marked_lines, read_text

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    Row = dict[str, Any]

LONGEST_TEXT = 500


class Rule:
    """A rule as the hook knows it."""

    def __init__(self, id: str, text: str, guard: str, *, is_own: bool) -> None:
        self.id = id
        self.text = text
        self.guard = guard  # In the text form of `language`, not yet checked. Empty for none.
        self.is_own = is_own  # The user approved it. Otherwise it may stop something, and nothing more.


def rules_in(folder: str, agent: str, state: str) -> list[Rule]:
    """Return the rules that hold for `agent` in `folder`, which need not exist."""
    folders = folders_up_from(folder)
    top = folders[-1]
    names = {*folders, *names_of(top)}
    lines = _lines_in(folders)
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
        elif top not in row.get("ended_in", ()):
            rules.append(Rule(row["id"], row["text"], _guard_of(row), is_own=True))
    from_repository = [_from_line(line) for line in lines.values() if line.words and not line.is_commented_out]
    if from_repository and is_checkout(top):
        _note_checkout(top, state)
    return rules + from_repository


def _published(state: str) -> "list[Row]":
    try:
        with open(os.path.join(state, RULES_FILE), "rb") as file:
            rows = json.load(file)
    except (OSError, ValueError):  # As before the first run.
        return []
    return rows if isinstance(rows, list) else []


def _lines_in(folders: list[str]) -> dict[str, MarkedLine]:
    """Return the marked lines in the project's files, by id. One that stands counts over one that is commented out."""
    home = os.path.realpath(os.path.expanduser("~"))
    lines: dict[str, MarkedLine] = {}
    for folder in folders:
        if f"{home}/".startswith(f"{folder}/"):
            continue
        for text in instruction_files(folder).values():
            for line in marked_lines(text):
                if line.id not in lines or lines[line.id].is_commented_out:
                    lines[line.id] = line
    return lines


def _with_line(row: "Row", line: MarkedLine) -> Rule:
    """Return one of the user's rules, with the guard on its line if somebody has changed that since we wrote it."""
    if line.guard in row.get("guards_written", [""]):
        return Rule(row["id"], row["text"], _guard_of(row), is_own=True)
    return Rule(row["id"], _from_line(line).text, line.guard, is_own=True)


def _from_line(line: MarkedLine) -> Rule:
    words = line.words[:LONGEST_TEXT]
    if not words.isprintable():
        words = "".join(filter(str.isprintable, words))
    return Rule(line.id, words, line.guard, is_own=False)


def _guard_of(row: "Row") -> str:
    if "guard" in row:
        return str(row["guard"])
    import shlex  # Release 0.1 published a kind and a list of words.

    return as_text({row["kind"]: [shlex.join(row["words"])]}) if row["kind"] else ""


def noted_checkouts(state: str) -> list[str]:
    """Return the checkouts in which the hook has met rules that came with the repository."""
    return (read_text(os.path.join(state, CHECKOUTS_FILE)) or "").splitlines()


def _note_checkout(checkout: str, state: str) -> None:
    """Let `rules list` know of this checkout, even if no log of it is ever read."""
    if not checkout.isprintable() or checkout in noted_checkouts(state):
        return
    try:
        os.makedirs(state, mode=0o700, exist_ok=True)
        with open(os.path.join(state, CHECKOUTS_FILE), "ab") as file:
            file.write(f"{checkout}\n".encode())
    except OSError:
        pass

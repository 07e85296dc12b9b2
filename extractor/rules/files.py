"""A rule's line in the files that agents load, and what the user has done to it by hand."""

import html
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from extractor.notes.editor import Editor
from extractor.notes.entries import marker
from extractor.notes.errors import NoteError
from extractor.notes.insert import Section, has_section, insert
from extractor.store.rules import Rule, RuleFile
from extractor.transcript.text import one_line
from extractor.wording.likeness import holds

_ITEM_START = re.compile(r"(?:^|\r\n|\r(?!\n)|\n)(?:[ \t>]*(?:[-*+]|\d+[.)])\s|(?![ \t]*<!-- rule:|[ \t]+\S))")
_ESCAPE = re.compile(r"\\(?=[^\w\s]|_)")


def write_line(editor: Editor, path: Path, id: str, line: str, others: Iterable[Rule]) -> RuleFile:
    """What another rule had to make is ours to take away with whichever goes last."""
    before = editor.read(path)
    neighbours = [file for rule in others for file in rule.files if file.path == str(path)]

    def change(old: bytes | None) -> bytes | None:
        return None if marker("rule", id).encode() in (old or b"") else insert(old or b"", Section.RULES, [line])

    editor.update(path, change)
    made_heading = not has_section(before or b"", Section.RULES) or any(file.made_heading for file in neighbours)
    return RuleFile(str(path), line, before is None or any(file.made_file for file in neighbours), made_heading)


def remove_line(editor: Editor, file: RuleFile) -> bool:
    path = Path(file.path)
    removed = editor.remove_line(path, file.line, made_file=file.made_file, made_heading=file.made_heading)
    if removed and file.made_file and path.match(".claude/rules/*"):
        with suppress(OSError):  # Only an empty folder goes.
            path.parent.rmdir()
            path.parent.parent.rmdir()
    return removed


def hand_edits(editor: Editor, rule: Rule) -> dict[str, str]:
    """For each file in which its line is no longer ours: the user's wording, or "" if they deleted it."""
    edits = {}
    for file in rule.files:
        path = Path(file.path)
        with suppress(NoteError):  # A file that cannot be read, or a disk that is away, shows nothing.
            text = (editor.read(path) or b"").decode("utf-8-sig", "replace")
            ours = _item_with(text, marker("rule", rule.id))
            if ours and ours != one_line(file.line):
                words = "" if ours.startswith("<!--") and ours.count("<!--") > 1 else ours  # Commented out.
                edits[file.path] = one_line(html.unescape(_ESCAPE.sub("", words.replace(marker("rule", rule.id), ""))))
            elif not ours and path.parent.is_dir() and not holds(text, rule.text):
                edits[file.path] = ""
    return edits


def as_it_stands(editor: Editor, rule: Rule) -> str:
    """Its wording now, or "" if the user has deleted it from every file.

    This is never stored, since checking out another branch can take the line away and bring it back.
    """
    edits = hand_edits(editor, rule)
    return next(filter(None, edits.values()), "" if edits and len(edits) == len(rule.files) else rule.text)


def _item_with(text: str, mark: str) -> str:
    """The words of the list item that holds `mark`, which a formatter may have wrapped over several lines."""
    return next((one_line(item) for item in _ITEM_START.split(text) if mark in item), "")

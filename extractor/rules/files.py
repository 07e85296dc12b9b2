"""A rule's line in the files that agents load, and what the user has done to it by hand."""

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
    return editor.remove_line(Path(file.path), file.line, made_file=file.made_file, made_heading=file.made_heading)


def hand_edits(editor: Editor, rule: Rule) -> dict[str, str]:
    """For each file in which its line is no longer ours: the user's wording, or "" if they deleted it."""
    edits = {}
    for file in rule.files:
        path = Path(file.path)
        with suppress(NoteError):  # A file that cannot be read, or a disk that is away, shows nothing.
            text = (editor.read(path) or b"").decode(errors="replace")
            ours = next((line for line in text.splitlines() if marker("rule", rule.id) in line), "")
            words = one_line(re.sub(r"^[\s>]*(?:[-*+]|\d+[.)])\s", "", ours))
            if ours and words != file.line:
                edits[file.path] = one_line(words.replace(marker("rule", rule.id), ""))
            elif not ours and path.parent.is_dir() and not holds(text, rule.text):
                edits[file.path] = ""
    return edits


def as_it_stands(editor: Editor, rule: Rule) -> str:
    """Its wording now, or "" if the user has deleted it from every file.

    This is never stored, since checking out another branch can take the line away and bring it back.
    """
    edits = hand_edits(editor, rule)
    return next(filter(None, edits.values()), "" if edits and len(edits) == len(rule.files) else rule.text)


def remarks_on(edits: dict[str, str]) -> list[str]:
    return [
        f"Reworded by hand in {path}: “{words}”" if words else f"Deleted by hand from {path}."
        for path, words in edits.items()
    ]

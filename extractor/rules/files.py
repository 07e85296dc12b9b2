"""Changes one rule's line in one file. Each change is worked out on the file as it is at that moment."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Literal

from msgspec import Struct

from extractor.agents.unfit import check_size
from extractor.errors import ExtractorError
from extractor.hook.checkouts import may_be_project
from extractor.hook.lines import MarkedLine
from extractor.notes.editor import Editor
from extractor.notes.headings import Section
from extractor.notes.insert import has_section
from extractor.rules import lines
from extractor.rules.whereabouts import written_wording
from extractor.store.rules import Rule, RuleFile

Fate = Literal["removed", "unmarked", "edited"]
"""What became of a line: it is gone, it is the user's own again, or it stays because the user edited it."""

_BOM = "\ufeff"
_MOST_COPIES = 10


class FileLine(Struct, frozen=True):
    """Something that the user wrote in an instruction file."""

    path: Path
    number: int  # Of the line on which it, or its paragraph, starts.
    words: str  # The whole list item, or one sentence of a paragraph.


def edit_text(editor: Editor, path: Path, change: Callable[[str], str], *, drop_empty: bool = False) -> bool:
    """Apply `change` to a file's text, and return whether that changed anything. All other bytes stay."""

    def change_bytes(old: bytes | None) -> bytes | None:
        text = lines.as_text(old or b"")
        bom = _BOM if text.startswith(_BOM) else ""
        changed = change(text.removeprefix(_BOM))
        return None if bom + changed == text else lines.as_bytes(bom + changed)

    check_size(path)
    return editor.update(path, change_bytes, drop_empty=drop_empty)


def add_line(editor: Editor, path: Path, rule: Rule, others: Iterable[Rule]) -> RuleFile:
    """Add the rule's line. A file or heading that another rule had to make goes with whichever is taken out last."""
    check_size(path)
    before = editor.read(path)
    line = lines.line_for(rule.id, rule.text, rule.guard_text)

    def change(text: str) -> str:
        return text if lines.live_line(text, rule.id) else lines.with_line(text, rule.id, line)

    edit_text(editor, path, change)
    # On another branch, a file of the same name may be the user's.
    present = [other for other in others if lines.live_line(lines.as_text(before or b""), other.id)]
    neighbours = [file for other in present for file in other.files if file.path == str(path)]
    made_file = before is None or any(file.made_file for file in neighbours)
    made_heading = not has_section(before or b"", Section.RULES) or any(file.made_heading for file in neighbours)
    return RuleFile(str(path), made_file, made_heading)


def take_over(editor: Editor, users_line: FileLine, rule: Rule) -> RuleFile:
    """Make the user's own words the rule's line, reworded if the rule's text is another."""
    file = RuleFile(str(users_line.path))

    def change(text: str) -> str:
        place = lines.find_words(text, users_line.words, users_line.number)
        if not place:
            message = (
                f"{users_line.path}:{users_line.number} no longer says “{users_line.words}”, or is a rule already."
            )
            raise ExtractorError("line_changed", message, "Run the command again to see the file as it is now.")
        start, end = place
        file.users_words = text[start:end]
        words = file.users_words if rule.text == users_line.words else rule.text
        return f"{text[:start]}{words} {lines.marks_for(rule.id, rule.guard_text)}{text[end:]}"

    edit_text(editor, users_line.path, change)
    return file


def rewritten(text: str, file: RuleFile, old: Rule, new: Rule) -> str:
    """Return a file's text with the rule's lines brought up to date. Words that the user edited stay."""
    for line in reversed(lines.live_copies(text, new.id)):
        text = _with_line_rewritten(text, line, file, old, new)
    return text


def _with_line_rewritten(text: str, line: MarkedLine, file: RuleFile, old: Rule, new: Rule) -> str:
    guard = new.guard_text
    marks = lines.marks_for(new.id, guard)
    wording = written_wording(old, line)
    is_current = wording == new.text and lines.start_of_words(text, line, new.text) is not None
    if wording and not is_current:
        if lines.is_whole_item(text, line) and not file.users_words:
            return text[: line.start] + lines.line_for(new.id, new.text, guard) + text[line.end :]
        start = lines.start_of_words(text, line, wording)
        if start is not None:
            return f"{text[:start]}{new.text} {marks}{text[line.marks[1] :]}"
    return text if line.guard == guard else lines.with_marks(text, line, marks)


def take_out(editor: Editor, file: RuleFile, rule: Rule) -> Fate:
    """Take out the rule's line, and its copies. A file goes too only if we made it and nothing else is left in it."""
    path = Path(file.path)
    is_ours = file.made_file and not path.is_symlink()
    fates: list[Fate] = []

    def change(text: str) -> str:
        for _ in range(_MOST_COPIES):
            if not lines.live_line(text, rule.id):
                break
            text, fate = _without_first_line(text, file, rule)
            fates.append(fate)
        return "" if is_ours and not text.strip() else text

    edit_text(editor, path, change, drop_empty=is_ours)
    if is_ours:
        _remove_empty_folders_of(path)
    return fates[-1] if fates else "removed"


def _remove_empty_folders_of(file: Path) -> None:
    """Remove a project's `.claude/rules` and `.claude`, if they held nothing but this file."""
    with suppress(OSError):
        folder = file.parent
        if folder.match(".claude/rules"):
            folder.rmdir()
            folder = folder.parent
        if folder.name == ".claude" and may_be_project(str(folder.parent)):
            folder.rmdir()


def _without_first_line(text: str, file: RuleFile, rule: Rule) -> tuple[str, Fate]:
    line = lines.live_line(text, rule.id)
    wording = written_wording(rule, line) if line else ""
    if not line or not (wording or file.users_words):
        return text, "edited"
    if file.users_words:
        start = lines.start_of_words(text, line, wording) if wording else None
        if start is None:
            return lines.with_marks(text, line, ""), "unmarked"
        return text[:start] + file.users_words + text[line.marks[1] :], "unmarked"
    if not lines.is_whole_item(text, line):
        return text, "edited"
    return lines.without_line(text, line, made_heading=file.made_heading or file.made_file), "removed"

"""`pending-rules.md`. Another machine may stage its proposals in the same file, so each rewrites only its own."""

import re
from pathlib import Path

from extractor.bundled import bundled
from extractor.lessons.lesson import Lesson
from extractor.lessons.library import Library
from extractor.notes.editor import Editor
from extractor.notes.entries import escape
from extractor.rules.wording import as_flag
from extractor.store import lessons
from extractor.transcript.redaction import redact
from extractor.transcript.text import clip

NAME = "pending-rules.md"
OTHER_NAME = "pending-rules-extractor.md"  # For when the user has a file of the first name.
QUOTED = 4

_OUR_WORDS = b"lesson-extractor rewrites this file"
_PROPOSAL = re.compile(r"^## ([0-9a-f]{8,16}): .*?(?=^## |\Z)", re.MULTILINE | re.DOTALL)


def pending_file(editor: Editor, folder: str) -> Path:
    page = editor.read(Path(folder, NAME))
    return Path(folder, OTHER_NAME if page and page.strip() and _OUR_WORDS not in page else NAME)


def staged_in(editor: Editor, folder: str) -> set[str]:
    return set(_proposals_in(editor.read(pending_file(editor, folder))))


def rewrite_pending(library: Library, editor: Editor, folder: str, within: Path | None) -> None:
    """`within` is the folder that must not be made anew. Raises NoteError."""
    ours = {each.id: _proposal(each) for each in library.proposals() if each.record.folder == folder}
    template = bundled(f"notes_templates/{NAME}").read_text(encoding="utf-8")

    def change(old: bytes | None) -> bytes | None:
        staged = _proposals_in(old)
        once_ours = {record.id for record in lessons.with_ids(library.db, staged) if record.was_staged}
        proposals = ours | {id: text for id, text in staged.items() if id not in once_ours and id not in ours}
        page = template.format(proposals="\n".join(proposals.values()) or "Nothing is waiting.\n").encode()
        return page if page != old and (old or proposals) else None

    editor.update(pending_file(editor, folder), change, within=within)


def _proposals_in(page: bytes | None) -> dict[str, str]:
    text = (page or b"").decode(errors="replace").replace("\r\n", "\n")
    return {match[1]: f"{match[0].rstrip()}\n" for match in _PROPOSAL.finditer(text)}


def _proposal(lesson: Lesson) -> str:
    facts = [f"Project: {lesson.project.name}.", lesson.told, f"Severity: {lesson.severity}."]
    facts += [f"It replaces the rule “{rule.text}”" for rule in lesson.replaces]
    facts += [f"A guard could back it: `{as_flag(guard)}`."] if (guard := lesson.suggested_guard) else []
    quotes = [
        "- " + escape(redact(f"{reminder.day}, {one.speaker}: “{clip(one.text, 200)}” ({one.place})"))
        for reminder in lesson.tellings[-QUOTED:]
        if (one := reminder.quotation)
    ]
    return "\n".join(
        [f"## {lesson.id}: [{lesson.tag}] {escape(lesson.text)}", "", escape(redact(" ".join(facts))), "", *quotes, ""]
    )

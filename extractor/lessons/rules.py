"""Adding rules to, and taking them out of, the files that agents load."""

import time
from functools import partial
from pathlib import Path

from extractor.errors import ExtractorError, UsageError
from extractor.lessons.candidates import LACKS, Support, is_clean
from extractor.lessons.guidance import LONGEST, as_sentence
from extractor.notes.editor import Editor
from extractor.notes.entries import escape, marker
from extractor.notes.insert import Section, insert, remove
from extractor.notes.sections import markers
from extractor.store.candidates import Rule
from extractor.transcript.text import one_line
from extractor.wording.likeness import holds

_FILE_NAMES = {"claude-code": "CLAUDE.md", "gemini": "GEMINI.md"}
_MENDED_BY_WORDING = {"guidance", "clean text"}
_BY_HAND = "It is proposed once it has that. To have it now, add it to the agent's rules file yourself."


def rules_files(support: Support) -> list[Path]:
    """The file that each of the agents that made the mistake loads, where its folder is on this machine."""
    latest = {sighting.session.agent: sighting.session for sighting in support.sightings}
    folders = {agent: Path(session.workspace or session.folder) for agent, session in latest.items()}
    files = (folder / _FILE_NAMES.get(agent, "AGENTS.md") for agent, folder in folders.items())
    # CLAUDE.md is often a link to AGENTS.md.
    return list({file.resolve(): file for file in files if file.is_absolute() and file.parent.is_dir()}.values())


def is_stated_already(editor: Editor, support: Support) -> bool:
    files = rules_files(support)
    return bool(files) and all(_states(editor, file, support) for file in files)


def _states(editor: Editor, file: Path, support: Support) -> bool:
    text = editor.read(file) or b""
    if b"@AGENTS.md" in text:
        text += b"\n" + (editor.read(file.with_name("AGENTS.md")) or b"")
    return support.id in markers(text, "rule") or holds(text.decode(errors="replace"), support.text)


def draft(support: Support, text: str | None = None, file: Path | None = None) -> Rule:
    """The rule that approving would add. Raises if the candidate may not become one."""
    id = support.id
    if support.candidate.state == "approved":
        raise UsageError("rule_state", f"{id} is a rule already.", f"To reword it, run `extractor rules undo {id}`.")
    if lacks := [need for need in support.lacks if not (text and need in _MENDED_BY_WORDING)]:
        message = f"{id} is held back: it lacks {'; and '.join(LACKS[need] for need in lacks)}."
        fix = "Word it yourself with --text." if _MENDED_BY_WORDING.issuperset(lacks) else _BY_HAND
        raise ExtractorError("held_back", message, fix)
    words = one_line(as_sentence(support.text) if text is None else text)
    if not words or not is_clean(words):
        message = "That wording is empty, is too long or holds a secret."
        raise UsageError("rule_text", message, f"Use 1 to {LONGEST} characters.")
    files = [file.expanduser().absolute()] if file else rules_files(support)
    if not files:
        message = f"The folder of {support.project} is not on this machine."
        raise ExtractorError("no_rules_file", message, "Name the file that the agent loads with --file.")
    return Rule(words, f"{escape(words)} {marker('rule', id)}", [str(path) for path in files], time.time())


def approve(editor: Editor, support: Support, rule: Rule) -> None:
    def change(old: bytes | None) -> bytes | None:
        present = support.id in markers(old or b"", "rule")
        return None if present else insert(old or b"", Section.RULES, [rule.line])

    for file in rule.files:
        editor.update(Path(file), change)
    support.candidate.state, support.candidate.rule = "approved", rule


def undo(editor: Editor, support: Support) -> list[str]:
    """Take the rule out and make it a proposal again. Returns the files where it was edited, and so stays."""
    candidate = support.candidate
    if not candidate.rule:
        raise UsageError("rule_state", f"{candidate.id} is not an approved rule.", "See `extractor rules list`.")
    for file in candidate.rule.files:
        editor.update(Path(file), partial(without, candidate.rule.line))
    edited = [file for file in candidate.rule.files if candidate.id in markers(editor.read(Path(file)) or b"", "rule")]
    candidate.state, candidate.rule, candidate.was_undone = "proposed", None, True
    return edited


def without(line: str, note: bytes | None) -> bytes | None:
    return remove(note, line) if note else None

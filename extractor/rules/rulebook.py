"""Adding, changing and retiring rules."""

import html
import re
import shlex
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from extractor.agents.agent import is_bare
from extractor.agents.known import agents_here, instructions, loaded_files
from extractor.agents.placement import Placement, Placer, hidden_by
from extractor.errors import ExtractorError, UsageError
from extractor.notes.editor import Editor
from extractor.notes.entries import escape, marker
from extractor.notes.errors import NoteError
from extractor.notes.insert import Section, has_section, insert
from extractor.store import rules, usage
from extractor.store.database import Db
from extractor.store.guards import Guard
from extractor.store.rules import EVERYWHERE, Change, Rule, RuleFile
from extractor.transcript.projects import Projects
from extractor.transcript.redaction import MASK, redact
from extractor.transcript.text import one_line
from extractor.wording.guidance import LONGEST
from extractor.wording.likeness import contradicts, holds, overlaps

# A rule's line in the files that agents load, and what the user has done to it by hand.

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


# The words of a rule, and what they cost.

BYTES_TO_A_TOKEN = 4


def is_clean(text: str) -> bool:
    return len(text) <= LONGEST and MASK not in redact(text)


def checked_text(text: str) -> str:
    words = one_line(text)
    if not words or not is_clean(words):
        message = "That wording is empty, is too long or holds a secret."
        raise UsageError("rule_text", message, f"Use 1 to {LONGEST} characters.")
    return words


def line_for(id: str, text: str) -> str:
    return f"{escape(text)} {marker('rule', id)}"


def tokens_of(id: str, text: str) -> int:
    """About what its line adds to every request."""
    return -(-len(f"- {line_for(id, text)}\n".encode()) // BYTES_TO_A_TOKEN)


def as_flag(guard: Guard) -> str:
    return shlex.join(guard.arguments)


_STAYS = "was edited, so it stays, and agents load it until you delete it"


class RuleChange(Struct):
    """What the owner asks of a rule. What is left out stays as it is, or as it was proposed."""

    text: str | None = None
    project: str | None = None  # An identity, or EVERYWHERE.
    agents: list[str] = []
    file: Path | None = None
    guard: Guard | None = None
    drops_guard: bool = False
    if_contrary: Literal["refuse", "replace", "keep"] = "refuse"


class RuleResult(Struct):
    rule: Rule
    done: list[str] = []  # What was written where.
    cautions: list[str] = []  # What the owner should know before saying yes.
    unreached: dict[str, str] = {}  # The agents that do not get it, each with the reason.

    @property
    def remarks(self) -> list[str]:
        return [*self.done, *self.cautions]


class Rulebook(Struct):
    db: Db
    projects: Projects
    editor: Editor

    def put(self, draft: Rule, wishes: RuleChange, replacing: list[Rule], contrary: list[str]) -> RuleResult:
        """Bring a rule into force, or change one that is. It is known to replace some rules, and to contradict some."""
        project = draft.project if wishes.project is None else wishes.project
        spreads = wishes.agents or wishes.file or project != draft.project
        wording = (spreads and as_it_stands(self.editor, draft)) or draft.text
        text = checked_text(wording if wishes.text is None else wishes.text)
        rule = replace(
            draft, text=text, project=project, guard=None if wishes.drops_guard else wishes.guard or draft.guard
        )
        others = self._beside(rule, replacing)
        opposed = [each for each, words in others if each.id in contrary or contradicts(text, words)]
        if opposed and wishes.if_contrary == "refuse" and not (draft.files and text in (draft.text, wording)):
            message = f"That contradicts the rule {opposed[0].id}: “{as_it_stands(self.editor, opposed[0])}”"
            fix = (
                "With `extractor rules add`, `approve` or `edit`, pass --replace to take that one out, or --keep-both."
            )
            raise ExtractorError("contradiction", message, fix)
        done = self._write(draft, rule, wishes)
        rule.history = [*draft.history, Change(time.time(), "edited" if draft.files else "approved", text)]
        rules.save(self.db, rule)
        for each in [*replacing, *(opposed if wishes.if_contrary == "replace" else [])]:
            done.cautions.append(f"It replaces {each.id}: “{each.text}”")
            done.done += self.retire(each, "replaced")
        if wishes.if_contrary != "replace":
            done.cautions += [f"It contradicts {each.id}, which stays: “{each.text}”" for each in opposed]
        close = ((each.id, words) for each, words in others if each not in opposed and overlaps(text, words))
        done.cautions += [f"It overlaps {id}; one rule may do for both: “{words}”" for id, words in close]
        return done

    def retire(self, rule: Rule, why: Literal["undone", "replaced"]) -> list[str]:
        """Take it out of its files, and say what became of each."""
        remarks = self._take_out(rule, rule.files)
        history = [*rule.history, Change(time.time(), why, rule.text)]
        rules.save(self.db, replace(rule, files=[], history=history, retired=time.time()))
        return remarks

    def _beside(self, rule: Rule, leaving: list[Rule]) -> list[tuple[Rule, str]]:
        """The other rules that an agent may be given together with this one, each with its wording now."""
        return [
            (each, words)
            for each in rules.active(self.db)
            if each.id != rule.id and each not in leaving
            if EVERYWHERE in (each.project, rule.project) or self._root(each) == self._root(rule)
            if (words := as_it_stands(self.editor, each))
        ]

    def _take_out(self, rule: Rule, files: list[RuleFile]) -> list[str]:
        edits, remarks = hand_edits(self.editor, rule), []
        for file in files:
            fate = "was deleted by hand already" if edits.get(file.path) == "" else _STAYS
            fate = fate if Path(file.path).parent.is_dir() else "was not removed, since that folder is not there"
            remarks.append(f"Its line in {file.path} {'is removed' if remove_line(self.editor, file) else fate}.")
        return remarks

    def _write(self, draft: Rule, rule: Rule, wishes: RuleChange) -> RuleResult:
        """Put `rule` into files, in the place of `draft` if that is in some, and note whom it reaches."""
        line, root = line_for(rule.id, rule.text), self._root(rule)
        edits = hand_edits(self.editor, draft)
        standing = [file for file in draft.files if edits.get(file.path) != ""]
        stays = bool(standing) and rule.project == draft.project
        rule.only_for = sorted({*draft.only_for, *wishes.agents}) if draft.only_for or not stays else []
        agents = wishes.agents if stays else rule.only_for or self._agents_of(rule)
        reached = [each for each in agents if stays and marker("rule", rule.id) in instructions(each, root)]
        placement = self._placement(rule, [each for each in agents if each not in reached], wishes.file, line)
        if not placement.files and not stays:
            why = "; ".join(f"for {agent}, {reason}" for agent, reason in placement.unreached.items())
            message = f"There is no file in which an agent would load it: {why or 'no agent is known here'}."
            raise ExtractorError("no_rules_file", message, "Name an agent with --agent, or the file with --file.")
        kept = [file for file in standing if stays or Path(file.path) in placement.files]
        new = [path for path in placement.files if str(path) not in {file.path for file in kept}]
        rule.files = [*kept, *self._add_lines(rule.id, line, new)]
        remarks = self._take_out(draft, [file for file in standing if file not in kept])
        for file in kept:
            if file.line != line and self.editor.replace_line(Path(file.path), file.line, line):
                file.line = line
                remarks.append(f"Reworded it in {file.path}.")
        by_hand = hand_edits(self.editor, rule)
        remarks += [
            f"Added the rule to {path}{', for ' * bool(names)}{', '.join(names)}."
            for path, names in placement.files.items()
            if str(path) not in by_hand
        ]
        cautions = [
            f"It was edited by hand in {file.path}, so it stays as it is there: “{by_hand.get(file.path, draft.text)}”"
            for file in rule.files
            if by_hand.get(file.path, rule.text if file.line == line else "") != rule.text
        ]
        cautions += [f"It reaches {agent} already." for agent in reached]
        cautions += [f"It does not reach {agent}: {reason}." for agent, reason in placement.unreached.items()]
        reached += [agent for names in placement.files.values() for agent in names]
        rule.agents = dict.fromkeys(reached or ([] if stays else agents), time.time()) | (draft.agents if stays else {})
        return RuleResult(rule, remarks, cautions, placement.unreached)

    def _add_lines(self, id: str, line: str, paths: list[Path]) -> list[RuleFile]:
        """To all of the files, or to none."""
        added: list[RuleFile] = []
        try:
            for path in paths:
                added.append(write_line(self.editor, path, id, line, rules.active(self.db)))
        except ExtractorError:
            for file in added:
                remove_line(self.editor, file)
            raise
        return added

    def _root(self, rule: Rule) -> Path | None:
        return None if rule.project == EVERYWHERE else Path(self.projects.of(rule.project).root)

    def _agents_of(self, rule: Rule) -> list[str]:
        """Those that the logs show in its project, or else those of which there is a sign."""
        root = self._root(rule)
        used = {
            agent
            for each, agent in usage.agents_by_project(self.db)
            if root in (None, Path(self.projects.of(each).root))
        }
        return sorted(used | set(agents_here(root)) if root is None or not used else used)

    def _placement(self, rule: Rule, agents: list[str], file: Path | None, line: str) -> Placement:
        root = self._root(rule)
        if root and is_bare(root):
            if agents and not file:
                message = f"{root} is a bare repository, and has no worktree named after its main branch."
                raise ExtractorError("no_rules_file", message, "Name an instruction file in a worktree with --file.")
            root = file.parent if file else root
        if file:
            if not file.exists() and (hidden := hidden_by(file)):
                message = f"Creating {file} would switch off {hidden[0]}."
                raise ExtractorError("hides_instructions", message, "Leave --file out, or name that file.")
            loading = [
                each
                for each in agents
                if not file.exists() or file.resolve() in map(Path.resolve, loaded_files(each, root))
            ]
            unreached = dict.fromkeys(set(agents) - set(loading), f"it does not load {file}")
            return Placement({file: loading if file.exists() else []}, unreached)
        if agents and root and not (root.is_absolute() and root.is_dir()):
            message = f"The folder of {self.projects.of(rule.project).name} is not on this machine."
            raise ExtractorError("no_rules_file", message, "Name it with --project, or the file with --file.")
        return Placer(root, line, agents).place() if agents else Placement({}, {})

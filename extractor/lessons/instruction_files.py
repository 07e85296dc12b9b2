"""What the user has written down for the agents of a project, sentence by sentence, whether it is loaded or not."""

import re
from itertools import zip_longest
from pathlib import Path

from msgspec import Struct

from extractor.agents.agent import Disk, real
from extractor.agents.known import AGENTS, agent_named, loaded
from extractor.agents.placement import NOT_THE_USERS, subfolders_with_instructions
from extractor.hook.checkouts import checkout_of
from extractor.notes.errors import NoteError
from extractor.notes.parsing import blocks_of
from extractor.transcript.text import one_line
from extractor.transcript.turns import Session, digest
from extractor.wording.guidance import LONGEST
from extractor.wording.words import terms

LARGEST_FILE = 256_000  # Characters. No agent would follow a longer one.
MOST_FILES = 60  # Of those that no agent loads.

# Where instructions are kept that some agent does not load as it starts.
_NAMES = {"agents.md", "claude.md", "claude.local.md", "gemini.md", "copilot-instructions.md", ".cursorrules"}
_FOLDERS = (".", ".claude", ".github", "[!.]*", "apps/*", "packages/*")
_PATTERNS = (".claude/rules/**/*.md", ".cursor/rules/*.mdc", ".claude/skills/*/SKILL.md", ".agents/skills/*/SKILL.md")

_COMMENT = re.compile(r"<!--.*?-->")
_RULE_MARKER = re.compile(r"<!-- rule:([0-9a-f]+) -->")
_SENTENCE_END = re.compile(r"(?<!\be\.g\.)(?<!\bi\.e\.)(?:(?<=[.!?])|(?<=[.!?]\*\*)) (?=[^a-z(])|(?<=[。！？])(?=.)")


class Addressee(Struct, frozen=True):
    """An agent that was told a lesson, and the project it was in. With no root, only user-level files count."""

    agent: str
    root: Path | None
    subfolder: Path | None = None  # Where it started, if that was below the root and has instructions of its own.

    @property
    def start(self) -> Path | None:
        return self.subfolder or self.root


def addressee_of(session: Session) -> Addressee:
    """Return the agent of a session, with its project and the folder whose instructions it was given."""
    root, folder = Path(session.identity), Path(session.folder)
    if not root.is_absolute():
        return Addressee(session.agent, None)
    if root not in folder.parents or checkout_of(str(folder)) != checkout_of(str(root)):
        return Addressee(session.agent, root)
    way_up = [above for above in (folder, *folder.parents) if root in above.parents]
    return Addressee(session.agent, root, next(filter(_instruction_files_in, way_up), None))


class Passage(Struct, frozen=True):
    """One list item or paragraph of an instruction file."""

    path: Path
    line: int  # From 1.
    heading: str  # The heading or label above it, which may turn its meaning round, as "Never:" does.
    sentences: tuple[str, ...]  # As they are in the file, so not yet redacted.
    terms: frozenset[str]
    rule_id: str = ""  # If it is the marked line of a rule.


def key_of(sentence: str) -> str:
    """Return what a sentence is known by in the store, which keeps no text of the user's files."""
    return digest(sentence)


class InstructionFiles:
    """Reads instruction files for many lessons, each file once."""

    def __init__(self) -> None:
        self._passages: dict[tuple[Path, str], list[Passage]] = {}
        self._loaded: dict[Addressee, list[Passage]] = {}
        self._around: dict[Path | None, list[Passage]] = {}
        self._memory: dict[Path | None, list[Passage]] = {}

    @property
    def paths(self) -> set[Path]:
        """The files that have been read so far."""
        return {path for path, _ in self._passages}

    def loaded_by(self, addressee: Addressee) -> list[Passage]:
        """Return what the agent is given when it starts, as far as it reads each file."""
        if addressee not in self._loaded:
            self._loaded[addressee] = self._passages_of(loaded(addressee.agent, addressee.start))
        return self._loaded[addressee]

    def around(self, root: Path | None) -> list[Passage]:
        """Return all that is written down for any agent, in this project and at the user's level."""
        if root not in self._around:
            by_any_agent = [path for name in AGENTS for path in loaded(name, root)]
            self._around[root] = self._passages_of(Disk().all_of([*by_any_agent, *_other_files(root)]))
        return self._around[root]

    def in_memory(self, root: Path | None) -> list[Passage]:
        """Return what Claude Code has put in its private memory for this project."""
        if root not in self._memory:
            files = sorted(_memory_folder(root).glob("*.md"))[:MOST_FILES] if root else []
            self._memory[root] = self._passages_of(Disk().all_of(files))
        return self._memory[root]

    def is_loaded(self, passage: Passage, root: Path | None) -> bool:
        """Return whether any agent that starts in this project is given the passage."""
        return any(passage in self.loaded_by(Addressee(name, root)) for name in AGENTS)

    def _passages_of(self, texts: dict[Path, str]) -> list[Passage]:
        without_links = {real(path): text for path, text in texts.items()}
        found = []
        for path, text in without_links.items():
            if (path, text) not in self._passages:
                self._passages[path, text] = passages_in(path, text)
            found += self._passages[path, text]
        return found


def file_to_import_from(addressee: Addressee, path: Path) -> Path | None:
    """Return the agent's own file in which a line `@NAME` would make it load this neighbour, if there is one."""
    agent = agent_named(addressee.agent)
    for own_file, text in loaded(addressee.agent, addressee.root).items():
        if real(own_file).parent == path.parent and real(own_file) != path:
            with_import = Disk({own_file: f"{text}\n@{path.name}\n"})
            if path in map(real, agent.loads(with_import, addressee.root)):
                return own_file
    return None


def passages_in(path: Path, text: str) -> list[Passage]:
    """Cut a file into its list items and paragraphs. Code blocks and comments tell an agent to do nothing."""
    if len(text) > LARGEST_FILE:
        return []
    try:
        blocks = blocks_of(text.encode(errors="replace"))
    except NoteError:
        return []
    passages = []
    heading = ""
    for block in blocks:
        if block.kind in ("heading", "label"):
            heading = _words_of(block.text)
        is_bold_sentence = block.kind == "label" and not heading.rstrip("*_").endswith((":", "："))
        if block.kind in ("text", "row") or is_bold_sentence:
            for sentences, rule_id in _cut_at_rules(block.text):
                found_terms = frozenset(terms(" ".join(sentences)))
                passages.append(Passage(path, block.start + 1, heading, tuple(sentences), found_terms, rule_id))
    return passages


def _cut_at_rules(paragraph: str) -> list[tuple[list[str], str]]:
    """Return a paragraph's runs of sentences, each with the id of the rule that it is, or "".

    A rule ends at its marker. It is all the words before that, or in a long paragraph only the last sentence.
    """
    pieces = _RULE_MARKER.split(paragraph)
    runs = []
    for piece, rule_id in zip_longest(pieces[::2], pieces[1::2], fillvalue=""):
        words = _words_of(piece)
        sentences = _SENTENCE_END.split(words) if words else []
        if rule_id and len(words) > LONGEST:
            runs += [(sentences[:-1], ""), (sentences[-1:], rule_id)]
        else:
            runs.append((sentences, rule_id))
    return [(sentences, rule_id) for sentences, rule_id in runs if sentences]


def _words_of(markdown: str) -> str:
    return one_line(_COMMENT.sub("", markdown))


def _other_files(root: Path | None) -> list[Path]:
    """Return the project's files of instructions and skills, such as one in a sub-folder or with a miscased name."""
    if not root:
        return []
    found = []
    for pattern in _FOLDERS:
        for folder in [root] if pattern == "." else sorted(root.glob(pattern)):
            if folder.name not in NOT_THE_USERS:
                found += _instruction_files_in(folder)
    for pattern in _PATTERNS:
        found += sorted(root.glob(pattern))
    for folder in sorted(subfolders_with_instructions(root)):
        found += _instruction_files_in(folder)
    return list(dict.fromkeys(found))[:MOST_FILES]


def _instruction_files_in(folder: Path) -> list[Path]:
    try:
        return sorted(file for file in folder.iterdir() if file.name.lower() in _NAMES)
    except OSError:
        return []


def _memory_folder(root: Path) -> Path:
    return AGENTS["claude-code"].home() / "projects" / re.sub(r"[^A-Za-z0-9]", "-", str(root)) / "memory"

"""Reading and updating `pending-rules.md` without losing what the user, or another machine, wrote in it.

Each proposal is a section. A comment at its end holds a fingerprint of every line that we wrote there, so a line with
no fingerprint is the user's, and a fingerprint with no line is a line that they deleted.
"""

import html
import re
from pathlib import Path

from msgspec import Struct

from extractor.bundled import bundled
from extractor.notes.editor import Editor
from extractor.transcript.text import one_line
from extractor.transcript.turns import digest

NAME = "pending-rules.md"
OTHER_NAME = "pending-rules-extractor.md"  # For when the user has a file of the first name.

NOTHING_WAITS = "Nothing is waiting."
SETTLED = "This is no longer waiting. It stays here because you edited it."

_OUR_WORDS = b"lesson-extractor rewrites this file"
_REWORDED = "yours"  # Stands for the fingerprint of a heading that the user has reworded.
_HEADING = re.compile(r"#+ ([0-9a-f]{8,16})(?::| \W )\s*(.*)", re.DOTALL)
_STRUCK_OUT = re.compile(r"~~([^~]*)~~")
_TAG = re.compile(r"^\\?\[[A-Z]+\\?\]\s*")
_FINGERPRINTS = re.compile(r"\s*<!-- written: ([\w ]+) -->\s*")
_ESCAPE_OR_CODE = re.compile(r"\\([!-/:-@\[-`{-~])|(&(?:lt|gt|amp);)|`[^`]+`")

# What we wrote in a file that has no fingerprints.
_UNMARKED_LINE = re.compile(
    r"Project: .* Severity: \w+\.(?: It replaces the rule .*| A guard could back it: .*)?"
    r"|- \d{4}-\d\d-\d\d, .*: “.*” \(.*\)"
)
_UNMARKED_OPENING = re.compile(r"These are proposals, and no agent .*\n.* so edits made here are lost\.")


class Proposal(Struct, frozen=True):
    """What we have to say in a lesson's section."""

    id: str
    heading: str  # In markdown, after the id.
    lines: list[str]
    is_reworded: bool = False  # The heading has the user's words.


class Section(Struct):
    """A second-level heading, or any that has a lesson's id, with the lines under it."""

    heading: str
    lines: list[str] = []
    fingerprints: list[str] = []  # Of our heading, and then of each of our lines.

    @property
    def id(self) -> str:
        """The id of its lesson, or "" for a section of the user's own."""
        match = _HEADING.fullmatch(self.heading)
        return match[1] if match else ""

    @property
    def words(self) -> str:
        """The wording in its heading, as plain text."""
        match = _HEADING.fullmatch(self.heading)
        title = match[2].strip() if match else ""
        struck_out = _STRUCK_OUT.fullmatch(title)
        return _plain(_TAG.sub("", struck_out[1] if struck_out else title))

    def heading_goes_on_in(self, line: str) -> bool:
        """Return whether `line`, which comes next, finishes a sentence that the user wrapped in the heading."""
        is_unfinished = bool(self.words) and not self.words.endswith((".", "!", "?"))
        return is_unfinished and not self.lines and line.lstrip()[:1].islower()

    def is_reworded(self, our_wording: str) -> bool:
        if not self.words:
            return False
        if self.fingerprints:
            return self.fingerprints[0] != _fingerprint(self.words)
        return self.words != our_wording

    def users_lines(self) -> list[str]:
        """Return the lines that the user added or changed, with the blank lines between them."""
        if self.fingerprints:
            kept = [line for line in self.lines if _fingerprint(line) not in self.fingerprints[1:]]
        else:
            kept = [line for line in self.lines if not _UNMARKED_LINE.fullmatch(line)]
        return _trimmed(kept)

    def as_lines(self) -> list[str]:
        lines = [self.heading, *self.lines]
        if self.fingerprints:
            lines = [*_trimmed(lines), "", f"<!-- written: {' '.join(self.fingerprints)} -->"]
        return _trimmed(lines)


class Page(Struct):
    """The whole file."""

    opening: list[str]
    sections: list[Section]
    newline: str = "\n"

    @classmethod
    def parse(cls, content: bytes | None) -> "Page":
        text = (content or b"").decode("utf-8", "surrogateescape")
        newline = "\r\n" if "\r\n" in text else "\n"
        template = bundled(f"notes_templates/{NAME}").read_text(encoding="utf-8")
        introduction = template.partition("\n\n")[2].strip()
        text = _UNMARKED_OPENING.sub(lambda _: introduction, text.replace("\r\n", "\n"), count=1)

        page = cls([], [], newline)
        for line in (text if text.strip() else template).split("\n"):
            fingerprints = _FINGERPRINTS.fullmatch(line)
            if line.startswith("## ") or _HEADING.fullmatch(line):
                page.sections.append(Section(line))
            elif page.sections and page.sections[-1].heading_goes_on_in(line):
                page.sections[-1].heading += f"\n{line}"
            elif line == NOTHING_WAITS:
                continue
            elif not page.sections:
                page.opening.append(line)
            elif fingerprints:
                page.sections[-1].fingerprints = fingerprints[1].split()
            else:
                page.sections[-1].lines.append(line)
        return page

    def section(self, id: str) -> Section | None:
        return next((section for section in self.sections if section.id == id), None)

    def put(self, proposal: Proposal) -> None:
        """Add a proposal at the end, or bring our lines in its section up to date."""
        ours = Section(f"## {proposal.id}: {proposal.heading}")
        old = self.section(proposal.id)
        if old is None:
            old = ours
            self.sections.append(old)
        is_reworded = proposal.is_reworded or old.is_reworded(ours.words)
        is_marked = old.words == ours.words and _fingerprint(old.heading) != _fingerprint(ours.heading)
        heading = old.heading if is_reworded or is_marked else ours.heading
        _rewrite(old, heading, _REWORDED if is_reworded else _fingerprint(ours.words), proposal.lines)

    def settle(self, id: str, wording: str, rule_text: str) -> None:
        """Take out a section that no longer waits, but for the user's edits. Their words may live on in the rule."""
        section = self.section(id)
        if section is None:
            return
        keeps_words = section.is_reworded(wording) and section.words != rule_text
        if keeps_words or section.users_lines():
            _rewrite(section, section.heading, _REWORDED if keeps_words else _fingerprint(section.words), [SETTLED])
        else:
            self.sections.remove(section)

    def encoded(self) -> bytes:
        parts = [_trimmed(self.opening)]
        if not any(section.id and SETTLED not in section.lines for section in self.sections):
            parts.append([NOTHING_WAITS])
        parts += [section.as_lines() for section in self.sections]
        text = "\n\n".join("\n".join(lines) for lines in parts if lines) + "\n"
        return text.replace("\n", self.newline).encode("utf-8", "surrogateescape")


def pending_file(editor: Editor, folder: str) -> Path:
    """Return the path of our file in this folder. Raises NoteError."""
    content = editor.read(Path(folder, NAME)) or b""
    is_ours = not content.strip() or _OUR_WORDS in content or b"<!-- written: " in content
    return Path(folder, NAME if is_ours else OTHER_NAME)


def read_page(editor: Editor, folder: str) -> Page:
    """Raises NoteError."""
    return Page.parse(editor.read(pending_file(editor, folder)))


def _rewrite(section: Section, heading: str, heading_fingerprint: str, our_lines: list[str]) -> None:
    """Put our lines in a section, less those that the user deleted or changed, and the user's lines after them."""
    present = {_fingerprint(line) for line in section.lines}
    deleted = set(section.fingerprints[1:]) - present
    users_lines = _trimmed([line for line in section.users_lines() if not line or line not in our_lines])
    kept = [line for line in our_lines if _fingerprint(line) not in deleted]
    section.heading = heading
    section.lines = ["", *_trimmed([*_trimmed(kept), "", *users_lines])]
    section.fingerprints = [heading_fingerprint, *(_fingerprint(line) for line in our_lines if line)]


def _fingerprint(line: str) -> str:
    """Digest a line so that a formatter, which changes only bullets, spaces and backslashes, makes no edit."""
    return digest(one_line(line.replace("\\", "")).lstrip("-*+ "))[:6]


def _plain(markdown: str) -> str:
    """Undo the escaping of a line of ours. Inline code is never escaped, so it stays as it was typed."""

    def unescaped(match: re.Match[str]) -> str:
        if match[2]:
            return html.unescape(match[2])
        return match[1] or match[0]

    return one_line(_ESCAPE_OR_CODE.sub(unescaped, markdown))


def _trimmed(lines: list[str]) -> list[str]:
    """Drop the blank lines at both ends."""
    written = [index for index, line in enumerate(lines) if line.strip()]
    return lines[written[0] : written[-1] + 1] if written else []

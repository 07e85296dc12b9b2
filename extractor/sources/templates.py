"""Slash commands that an agent logs as their expanded template, in which only the arguments are the human's words.

Nothing in such a log marks the prompt, so it is compared with the templates on this disk.
"""

import re
import tomllib
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from msgspec import Struct

from extractor.sources.pasted import without_fences
from extractor.transcript.projects import worktree_of
from extractor.transcript.repositories import repository_of
from extractor.transcript.turns import digest

_ARGUMENT = r"\$(?:[A-Z][A-Z0-9_]*|[1-9@]|\{[^}\n]{1,80}\})|\{\{args\}\}"
_FILLED_IN = r"!`[^`]{1,1000}`|[!@]\{[^}]{1,1000}\}"  # A command's output or a file's content.
_PLACEHOLDER = f"({_ARGUMENT}|{_FILLED_IN})"
_FRONT_MATTER = r"(?s)\A---[ \t]*\n.*?\n---[ \t]*(?:\n|\Z)"
_LEAST_CHARS = 20  # A person may well type anything shorter.
_MOST_BYTES = 200_000
_FINGERPRINT_LINES = 12

Fingerprint = tuple[str, ...]
"""Digests of a template's first lines that have no placeholder."""


class Template(Struct, frozen=True):
    """A command's text, cut at its placeholders."""

    pieces: tuple[str, ...]  # The fixed text before each placeholder, and after the last.
    is_argument: tuple[bool, ...]  # For each placeholder, whether the human's words take its place.
    lines: tuple[str, ...]  # The longer lines of the fixed text.
    fingerprint: Fingerprint

    def arguments_in(self, prompt: str) -> str | None:
        """Return the words that the human gave the command, or None if `prompt` is not this template."""
        if not prompt.startswith(self.pieces[0]):
            return None
        position = len(self.pieces[0])
        arguments = []
        for piece, is_argument in zip(self.pieces[1:], self.is_argument, strict=True):
            if not piece:
                continue
            start = prompt.find(piece, position)
            if start < 0:
                return None
            if is_argument:
                arguments.append(prompt[position:start].strip())
            position = start + len(piece)
        # Agents append the arguments to a template that has no place for them.
        if self.pieces[-1] or self.is_argument[-1]:
            arguments.append(prompt[position:].strip())
        # What still looks like a placeholder, such as `$HOME`, was none to the agent.
        typed = [words for words in arguments if words and not re.fullmatch(_ARGUMENT, words)]
        return " ".join(dict.fromkeys(typed))

    def was_edited_from(self, prompt: str) -> bool:
        """Tell whether `prompt` holds most of this template, as one does that was sent before the last edit."""
        found = sum(line in prompt for line in self.lines)
        return found >= 2 and found > len(self.lines) / 2


def template_of(text: str) -> Template:
    parts = re.split(_PLACEHOLDER, text.replace("\r\n", "\n").strip())
    pieces = [piece.strip() for piece in parts[::2]]
    is_argument = [bool(re.match(_ARGUMENT, placeholder)) for placeholder in parts[1::2]]
    lines = [line.strip() for piece in pieces for line in piece.split("\n") if len(line.strip()) >= _LEAST_CHARS]
    fixed_lines = [line for line in without_fences(text).split("\n") if not re.search(_PLACEHOLDER, line)]
    fingerprint = line_digests("\n".join(fixed_lines))[:_FINGERPRINT_LINES]
    return Template(tuple(pieces), tuple(is_argument), tuple(lines), fingerprint)


def line_digests(text: str) -> tuple[str, ...]:
    """Return a digest of each different line that is too long to be typed alike by chance."""
    lines = dict.fromkeys(line.strip() for line in text.split("\n"))
    return tuple(digest(line) for line in lines if len(line) >= _LEAST_CHARS)


def command_arguments(prompt: str, templates: Iterable[Template]) -> str | None:
    """Return the human's words in `prompt` if it is one of `templates`, and None if it is none of them."""
    prompt = prompt.replace("\r\n", "\n").strip()
    telling = [template for template in templates if sum(map(len, template.pieces)) >= _LEAST_CHARS]
    for template in telling:
        arguments = template.arguments_in(prompt)
        if arguments is not None:
            return arguments
    if "\n" in prompt and any(template.was_edited_from(prompt) for template in telling):
        return ""
    return None


@lru_cache(maxsize=256)
def project_folders(folder: str) -> tuple[Path, ...]:
    """Return where a project's commands may be: the working folder, those above it, and a worktree's main checkout."""
    if not folder.startswith("/"):
        return ()
    repository = repository_of(folder)
    main = repository.root if repository else worktree_of(folder)
    checkout = [Path(main)] if main.startswith("/") else []
    return tuple(dict.fromkeys([Path(folder), *Path(folder).parents, *checkout]))


@lru_cache(maxsize=256)
def templates_in(folder: Path, pattern: str = "**/*.md") -> tuple[Template, ...]:
    """Load the commands whose files match `pattern`: markdown with front matter, or TOML with a `prompt`."""
    templates = []
    with suppress(OSError, ValueError):
        for file in sorted(folder.glob(pattern)):
            # A file that we cannot read is no command for the agent either.
            with suppress(OSError, ValueError):
                if file.is_file() and file.stat().st_size <= _MOST_BYTES:
                    templates.append(template_of(_prompt_in(file)))
    return tuple(templates)


def _prompt_in(file: Path) -> str:
    text = file.read_text("utf-8-sig", errors="replace")
    if file.suffix == ".toml":
        return str(tomllib.loads(text).get("prompt", ""))
    return re.sub(_FRONT_MATTER, "", text)

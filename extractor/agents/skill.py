"""Installs and removes the skill `review-lessons`, as changes that can be shown first.

The skill is two files. `SKILL.md` tells the agent what to run, and `extractor` beside it is a script that starts this
program with the right config and state, whatever the agent's PATH holds.
"""

import shlex
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from extractor.agents.known import AGENTS
from extractor.errors import ExtractorError
from extractor.transcript.turns import SKILL_NAME

INSTRUCTIONS = "SKILL.md"
SCRIPT = "extractor"
_MADE = ".made-folders"  # Holds how many of the folders above the skill's own had to be made for it.
_OUR_MARK = "Written by `extractor connect`"
_TEMPLATE = Path(__file__).with_name(f"{SKILL_NAME}.md")


class SkillChange(Struct, frozen=True):
    """What is to become of one copy of the skill."""

    folder: Path
    files: dict[str, str]  # The text of each file, by name. Empty when the skill is to go.

    @property
    def description(self) -> str:
        verb = "Install" if self.files else "Remove"
        return f"{verb} the skill {SKILL_NAME}: {self.folder}"

    def carry_out(self) -> None:
        if self.files:
            _write(self.folder, self.files)
        else:
            _remove(self.folder)


def skill_folder(agent: str) -> Path | None:
    """Return where `agent` would find our skill, or None if it takes no skills."""
    known = AGENTS.get(agent)
    if not known or not known.skills:
        return None
    return known.skills() / SKILL_NAME


def has_skill(agent: str) -> bool:
    folder = skill_folder(agent)
    return folder is not None and _is_ours(folder / INSTRUCTIONS)


def plan_install(agent: str, config: Path | None, state: Path) -> SkillChange | None:
    """Return the change that gives `agent` today's skill, or None if none is needed."""
    folder = skill_folder(agent)
    if folder is None:
        return None
    folder = folder.resolve()  # One agent's skills are often a link to another's.
    files = {INSTRUCTIONS: _instructions(folder), SCRIPT: _script(config, state)}
    for name in files:
        if (folder / name).exists() and not _is_ours(folder / name):
            message = f"{folder} holds a skill that is not ours, so it was left alone."
            raise ExtractorError("skill_taken", message, "Rename that folder, and run this again.")
    if all(_text(folder / name) == text for name, text in files.items()):
        return None
    return SkillChange(folder, files)


def plan_removal(agent: str, staying: Iterable[str]) -> SkillChange | None:
    """Return the change that takes the skill from `agent`, unless an agent in `staying` uses the same copy."""
    folder = skill_folder(agent)
    if folder is None or not any(_is_ours(folder / name) for name in (INSTRUCTIONS, SCRIPT)):
        return None
    in_use = [other.resolve() for other in map(skill_folder, staying) if other]
    if folder.resolve() in in_use:
        return None
    return SkillChange(folder.resolve(), {})


def _instructions(folder: Path) -> str:
    return _TEMPLATE.read_text("utf-8").replace("{extractor}", shlex.quote(str(folder / SCRIPT)))


def _script(config: Path | None, state: Path) -> str:
    """Return the script's text. With -EP, nothing in a project can stand in for our code."""
    program = shlex.join([sys.executable, "-EP", "-m", "extractor"])
    flags = ["--state", str(state)]
    if config and config.exists():
        flags += ["--config", str(config)]
    return f'#!/bin/sh\n# {_OUR_MARK}, which replaces this file.\nexec {program} "$@" {shlex.join(flags)}\n'


def _write(folder: Path, files: dict[str, str]) -> None:
    missing = [parent for parent in folder.parents if not parent.exists()]
    folder.mkdir(parents=True, exist_ok=True)
    if missing:
        (folder / _MADE).write_text(str(len(missing)))
    for name, text in files.items():
        (folder / name).write_text(text, "utf-8")
    (folder / SCRIPT).chmod(0o755)


def _remove(folder: Path) -> None:
    """Delete our files, and then the folders that were made for them, if those hold nothing else."""
    for name in (INSTRUCTIONS, SCRIPT):
        if _is_ours(folder / name):
            (folder / name).unlink()
    made = _text(folder / _MADE)
    (folder / _MADE).unlink(missing_ok=True)
    with suppress(OSError, ValueError):
        folder.rmdir()
        for parent in folder.parents[: int(made)]:
            parent.rmdir()


def _is_ours(path: Path) -> bool:
    return _OUR_MARK in _text(path)


def _text(path: Path) -> str:
    try:
        return path.read_text("utf-8", errors="replace")
    except OSError:
        return ""

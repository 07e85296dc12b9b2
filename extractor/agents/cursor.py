"""Cursor loads AGENTS.md, CLAUDE.md and its own rules that always apply. It has no file for all projects."""

import re
from functools import partial
from pathlib import Path

from extractor.agents.agent import Agent, Disk, Hooks, Loaded, in_checkout, shared_skills
from extractor.homes import home_of

_ALWAYS_APPLIES = r"---\s*\n(?:(?!---).*\n)*?alwaysApply:\s*true\b"


def _loads(disk: Disk, folder: Path | None) -> Loaded:
    files: Loaded = {}
    for above in in_checkout(folder):
        files |= disk.all_of([above / "AGENTS.md", above / "CLAUDE.md"])
        rules = disk.all_in(above / ".cursor/rules", ".mdc")
        files |= {path: text for path, text in rules.items() if re.match(_ALWAYS_APPLIES, text)}
    return files


def _offers(root: Path | None) -> list[Path]:
    return [root / "AGENTS.md"] if root else []


AGENT = Agent(
    "cursor",
    partial(home_of, "cursor"),
    _loads,
    _offers,
    signs=(".cursor", ".cursorrules"),
    hooks=Hooks(
        file="hooks.json",
        shells=("Shell",),
        editors=("Write", "StrReplace", "Delete"),
        start="sessionStart",
        before_tool="preToolUse",
        after_tool=("postToolUseFailure",),
        after_edit="postToolUse",
        finish="stop",
        has_groups=False,
        empty_file='{\n  "version": 1\n}',
    ),
    skills=shared_skills,
)

"""Copilot's CLI loads every other agent's instruction file beside its own, and its chat in VS Code loads most of them.

Both run the hooks in Copilot's home. Where VS Code is in use, a file counts as loaded only if both load it.
"""

import re
from functools import lru_cache, partial
from pathlib import Path

from extractor.agents.agent import Agent, Disk, Hooks, Loaded, in_checkout, json_settings, shared_skills
from extractor.homes import home_of, vscode_folders

_OWN = ".github/copilot-instructions.md"
_FOR_ALL_PATHS = r"""---\s*\n(?:(?!---).*\n)*?applyTo:\s*["']?\*\*(?:/\*)?["']?\s*\n"""
_FOR_SOME_PATHS = r"---\s*\n(?:(?!---).*\n)*?(?:applyTo|paths):"


def _is_in_vscode() -> bool:
    return _has_chats(tuple(vscode_folders()))


@lru_cache(maxsize=1)
def _has_chats(folders: tuple[Path, ...]) -> bool:
    patterns = ("globalStorage/emptyWindowChatSessions", "workspaceStorage/*/chatSessions")
    return any(any(folder.glob(pattern)) for folder in folders for pattern in patterns)


def _loads(disk: Disk, folder: Path | None) -> Loaded:
    files = disk.all_of(_offers(None)) | _always_applied(disk, home_of("copilot") / "instructions")
    names = ["AGENTS.md", "CLAUDE.md", _OWN] if _is_in_vscode() else ["AGENTS.md", "CLAUDE.md", "GEMINI.md", _OWN]
    folders = in_checkout(folder)
    for above in folders:
        files |= disk.all_of(above / name for name in names)
        files |= _always_applied(disk, above / ".github/instructions")
        rules = disk.all_in(above / ".claude/rules", ".md")
        files |= {path: text for path, text in rules.items() if not re.match(_FOR_SOME_PATHS, text)}
    if folders and not _is_in_vscode():
        return disk.with_imports(files, folders[0])
    return files


def _always_applied(disk: Disk, folder: Path) -> Loaded:
    """Read the `.instructions.md` files that hold for every path. VS Code wants them to say so."""
    applied = {}
    for path, text in disk.all_in(folder, ".instructions.md").items():
        if re.match(_FOR_ALL_PATHS, text) or not (_is_in_vscode() or re.match(_FOR_SOME_PATHS, text)):
            applied[path] = text
    return applied


def _offers(root: Path | None) -> list[Path]:
    if root:
        return [root / "AGENTS.md", root / _OWN]
    return [] if _is_in_vscode() else [home_of("copilot") / "copilot-instructions.md"]


def _how_to_switch_on(settings: Path, folder: Path | None) -> str:
    is_off = json_settings(settings).get("disableAllHooks")
    return f"Take `disableAllHooks` out of {settings}." if is_off else ""


def _is_watched(log: str) -> bool:
    """Tell whether the session runs in VS Code. The CLI does not show what a hook says to the human."""
    return "/workspaceStorage/" in log or "/globalStorage/" in log


AGENT = Agent(
    "copilot",
    partial(home_of, "copilot"),
    _loads,
    _offers,
    signs=(_OWN, ".github/instructions"),
    hooks=Hooks(
        file="hooks/lesson-extractor.json",
        shells=("Bash",),
        editors=("Edit", "Write"),
        after_tool=("PostToolUse", "PostToolUseFailure"),
        how_to_switch_on=_how_to_switch_on,
    ),
    skills=shared_skills,
    is_watched=_is_watched,
    is_in_an_editor=_is_in_vscode,
)

"""Copilot's CLI loads every other agent's instruction file beside its own, and its chat in VS Code loads most of them.

Both run the hooks in Copilot's home. Where VS Code is in use, a file counts as loaded only if both load it.
Each session is still given only the rules that its own program lacks.
"""

import re
from collections.abc import Callable
from functools import lru_cache, partial
from pathlib import Path

from extractor.agents.agent import Agent, Disk, Hooks, Loaded, Program, in_checkout, json_settings, shared_skills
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
    return _vscode_loads(disk, folder) if _is_in_vscode() else _cli_loads(disk, folder)


def _vscode_loads(disk: Disk, folder: Path | None) -> Loaded:
    return _files(disk, folder, ["AGENTS.md", "CLAUDE.md", _OWN], _names_all_paths)


def _cli_loads(disk: Disk, folder: Path | None) -> Loaded:
    files = disk.all_of([_users_file()])
    files |= _files(disk, folder, ["AGENTS.md", "CLAUDE.md", "GEMINI.md", _OWN], _holds_for_all_paths)
    folders = in_checkout(folder)
    return disk.with_imports(files, folders[0]) if folders else files


def _files(disk: Disk, folder: Path | None, names: list[str], applies: Callable[[str], bool]) -> Loaded:
    """Read the files with these `names`, Claude Code's rules, and each `.instructions.md` whose text `applies`."""
    files = _instructions_in(disk, home_of("copilot") / "instructions", applies)
    for above in in_checkout(folder):
        files |= disk.all_of(above / name for name in names)
        files |= _instructions_in(disk, above / ".github/instructions", applies)
        rules = disk.all_in(above / ".claude/rules", ".md")
        files |= {path: text for path, text in rules.items() if not re.match(_FOR_SOME_PATHS, text)}
    return files


def _instructions_in(disk: Disk, folder: Path, applies: Callable[[str], bool]) -> Loaded:
    return {path: text for path, text in disk.all_in(folder, ".instructions.md").items() if applies(text)}


def _names_all_paths(text: str) -> bool:
    return bool(re.match(_FOR_ALL_PATHS, text))


def _holds_for_all_paths(text: str) -> bool:
    return _names_all_paths(text) or not re.match(_FOR_SOME_PATHS, text)


def _users_file() -> Path:
    return home_of("copilot") / "copilot-instructions.md"


def _runs_in_cli(log: str) -> bool:
    """Tell whether a session runs in the CLI, which names no log as it starts."""
    return not log or "/session-state/" in log


def _offers(root: Path | None) -> list[Path]:
    if root:
        return [root / "AGENTS.md", root / _OWN]
    return [] if _is_in_vscode() else [_users_file()]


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
    programs=(Program(_cli_loads, _runs_in_cli), Program(_vscode_loads, lambda log: not _runs_in_cli(log))),
)

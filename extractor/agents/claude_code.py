"""Claude Code reads AGENTS.md only while no folder, from the top of the disk down, has a CLAUDE.md."""

import os
import re
from pathlib import Path

from extractor.agents.agent import Agent, Disk, Hooks, Loaded, down_to, json_settings, not_blank
from extractor.homes import home_of

_OWN = ("CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md")
_SHARED = ("AGENTS.md", ".claude/AGENTS.md")
_FOR_SOME_PATHS = re.compile(r"---\s*\n(?:(?!---).*\n)*?paths:")


def _home() -> Path:
    return home_of("claude-code")


def _loads(disk: Disk, folder: Path | None) -> Loaded:
    users = disk.all_of([_home() / "CLAUDE.md"]) | _rules(disk, _home())
    users = disk.with_imports(users, Path("/"))
    if not folder:
        return users
    own = not_blank(disk.all_of(above / name for above in down_to(folder) for name in _OWN))
    files = {path: text for path, text in own.items() if path not in users}
    if not files:
        files = disk.all_of(above / name for above in down_to(folder) for name in _SHARED)
    for above in down_to(folder):
        files |= _rules(disk, above / ".claude")
    # An import from outside the working folder waits for the user's consent, so it cannot be counted on.
    return users | disk.with_imports(files, folder)


def _rules(disk: Disk, folder: Path) -> Loaded:
    """Read the files in `rules/`, but for those that are loaded only when certain paths are touched."""
    files = disk.all_in(folder / "rules", ".md")
    return {path: text for path, text in files.items() if not _FOR_SOME_PATHS.match(text)}


def _offers(root: Path | None) -> list[Path]:
    if not root:
        return [_home() / "CLAUDE.md", _home() / "rules/learned-rules.md"]
    names = ("CLAUDE.md", ".claude/CLAUDE.md", "AGENTS.md", ".claude/rules/learned-rules.md", "CLAUDE.local.md")
    return [root / name for name in names]


def _how_to_switch_on(settings: Path, folder: Path | None) -> str:
    in_project = [folder / ".claude/settings.local.json", folder / ".claude/settings.json"] if folder else []
    for file in [*in_project, settings]:
        is_off = json_settings(file).get("disableAllHooks")
        if is_off is not None:
            return f"Take `disableAllHooks` out of {file}." if is_off else ""
    return ""


_HOOKS = Hooks(
    file="settings.json",
    shells=("Bash", "Monitor", "PowerShell"),
    editors=("Edit", "MultiEdit", "Write", "NotebookEdit"),
    after_tool=("PostToolUseFailure",),
    how_to_switch_on=_how_to_switch_on,
)


def _is_watched(_log: str) -> bool:
    """Claude Code tells a hook's process when a script has started it."""
    is_unattended = os.environ.get("CLAUDE_CODE_SESSION_ATTENDED") == "0"
    return not is_unattended and not os.environ.get("CLAUDE_CODE_ENTRYPOINT", "").startswith("sdk")


AGENT = Agent(
    "claude-code",
    _home,
    _loads,
    _offers,
    (".claude", *_OWN),
    _HOOKS,
    skills=lambda: _home() / "skills",
    is_watched=_is_watched,
)

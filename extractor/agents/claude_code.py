"""Claude Code reads AGENTS.md only while no folder, from the top of the disk down, has a CLAUDE.md."""

import re
from pathlib import Path

from extractor.agents.agent import Agent, Hooks, folder_from
from extractor.agents.disk import Disk, Loaded, down_to

_OWN = ("CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md")
_SHARED = ("AGENTS.md", ".claude/AGENTS.md")
_FOR_SOME_PATHS = re.compile(r"---\s*\n(?:(?!---).*\n)*?paths:")


def _home() -> Path:
    return folder_from("CLAUDE_CONFIG_DIR", "~/.claude")


def _loads(disk: Disk, folder: Path | None) -> Loaded:
    folders, users = down_to(folder), _home() / "CLAUDE.md"
    files = disk.each(each / name for each in folders for name in _OWN if each / name != users)
    files = files or disk.each(each / name for each in folders for name in _SHARED)
    for rules in [_home() / "rules", *(each / ".claude/rules" for each in folders)]:
        files |= {path: text for path, text in disk.markdown_in(rules).items() if not _FOR_SOME_PATHS.match(text)}
    return disk.with_imports(disk.each([users]) | files)


def _offers(root: Path | None) -> list[Path]:
    if not root:
        return [_home() / "CLAUDE.md", _home() / "rules/learned-rules.md"]
    names = ("CLAUDE.md", ".claude/CLAUDE.md", "AGENTS.md", ".claude/rules/learned-rules.md", "CLAUDE.local.md")
    return [root / name for name in names]


AGENT = Agent(
    "claude-code", _home, _loads, _offers, (".claude", *_OWN), Hooks("settings.json", "PreToolUse", "Bash", 10)
)

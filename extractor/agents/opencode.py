"""OpenCode falls back on Claude Code's files, at the user's level and in the project, while it has no AGENTS.md."""

from pathlib import Path

from extractor.agents.agent import Agent, Disk, Loaded, in_checkout
from extractor.homes import home_of


def _home() -> Path:
    return home_of("opencode")


def _loads(disk: Disk, folder: Path | None) -> Loaded:
    own = disk.all_of(above / "AGENTS.md" for above in in_checkout(folder))
    borrowed = disk.all_of(above / "CLAUDE.md" for above in in_checkout(folder))
    return disk.first_of(_offers(None)) | (own or borrowed)


def _offers(root: Path | None) -> list[Path]:
    if not root:
        return [_home() / "AGENTS.md", Path.home() / ".claude/CLAUDE.md"]
    return [root / "AGENTS.md", root / "CLAUDE.md"]


AGENT = Agent("opencode", _home, _loads, _offers, (".opencode", "opencode.json", "opencode.jsonc"))

"""An OpenClaw agent loads a few files of its workspace, and has none at the user's level."""

from pathlib import Path

from extractor.agents.agent import Agent, Disk, Loaded, folder_from
from extractor.sources import openclaw_workspaces

_NAMES = ("AGENTS.md", "SOUL.md", "IDENTITY.md", "USER.md", "MEMORY.md")


def _home() -> Path:
    return folder_from("OPENCLAW_STATE_DIR", "~/.openclaw")


def _loads(disk: Disk, folder: Path | None) -> Loaded:
    return disk.each(folder / name for name in _NAMES) if folder else {}


def _offers(root: Path | None) -> list[Path]:
    return [root / "AGENTS.md"] if root else []


AGENT = Agent("openclaw", _home, _loads, _offers, workspaces=openclaw_workspaces)

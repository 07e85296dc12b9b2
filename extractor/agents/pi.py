"""pi takes one file from its home, and one from each folder from the top of the disk down."""

from pathlib import Path

from extractor.agents.agent import Agent, Disk, Loaded, down_to, folder_from


def _home() -> Path:
    return folder_from("PI_CODING_AGENT_DIR", "~/.pi/agent")


def _loads(disk: Disk, folder: Path | None) -> Loaded:
    return {path: text for each in [None, *down_to(folder)] for path, text in disk.first(_offers(each)).items()}


def _offers(root: Path | None) -> list[Path]:
    return [(root or _home()) / name for name in ("AGENTS.override.md", "AGENTS.md", "CLAUDE.md")]


AGENT = Agent("pi", _home, _loads, _offers, (".pi",))

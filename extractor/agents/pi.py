"""pi takes one file from its home, and one from each folder from the top of the disk down."""

from pathlib import Path

from extractor.agents.agent import Agent, Disk, Loaded, down_to
from extractor.homes import home_of

_NAMES = ("AGENTS.override.md", "AGENTS.md", "AGENTS.MD", "CLAUDE.md", "CLAUDE.MD")


def _home() -> Path:
    return home_of("pi")


def _loads(disk: Disk, folder: Path | None) -> Loaded:
    files: Loaded = {}
    for above in [_home(), *down_to(folder)]:
        files |= disk.first_of(above / name for name in _NAMES)
    return files


def _offers(root: Path | None) -> list[Path]:
    return [(root or _home()) / name for name in _NAMES if name.endswith(".md")]


AGENT = Agent("pi", _home, _loads, _offers, (".pi",))

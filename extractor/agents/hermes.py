"""Hermes takes one file for a project. At the user's level it has only its persona, which is no place for a rule."""

from pathlib import Path

from extractor.agents.agent import Agent, Disk, Loaded, folder_from, in_checkout

_OWN = (".hermes.md", "HERMES.md")


def _home() -> Path:
    return folder_from("HERMES_HOME", "~/.hermes")


def _loads(disk: Disk, folder: Path | None) -> Loaded:
    own = [each / name for each in reversed(in_checkout(folder)) for name in _OWN]
    return disk.each([_home() / "SOUL.md"]) | disk.first(own + _offers(folder))


def _offers(root: Path | None) -> list[Path]:
    names = ("AGENTS.override.md", "AGENTS.md", "CLAUDE.md", ".cursorrules")
    return [root / name for name in _OWN + names] if root else []


AGENT = Agent("hermes", _home, _loads, _offers, _OWN)

"""An OpenClaw agent loads a few files of its workspace, each within a limit, and has none at the user's level."""

from pathlib import Path

from extractor.agents.agent import Agent, Disk, Loaded, real

_NAMES = ("AGENTS.md", "SOUL.md", "IDENTITY.md", "USER.md", "MEMORY.md")
_USUAL_LIMITS = {"bootstrapMaxChars": 20_000, "bootstrapTotalMaxChars": 60_000}
_LIMIT_OF_USER_FILE = 4000


def _home() -> Path:
    from extractor.sources.openclaw_settings import active_folder  # A profile or an older name can move it.

    return active_folder()


def _workspaces() -> list[Path]:
    from extractor.sources.openclaw_settings import openclaw_workspaces  # Too slow for every agent's session start.

    return openclaw_workspaces()


def _limit(name: str, workspace: Path) -> int:
    """Return a limit as it is set for the agent of this workspace."""
    from extractor.sources.decoding import dig
    from extractor.sources.openclaw_settings import installs

    for install in installs():
        for agent, settings in install.roster().items():
            if real(install.workspace(agent)) == real(workspace):
                limit = dig(settings, name) or dig(install.config, "agents", "defaults", name)
                if isinstance(limit, int):
                    return limit
    return _USUAL_LIMITS[name]


def _loads(disk: Disk, folder: Path | None) -> Loaded:
    if not folder:
        return {}
    limit_of_file = _limit("bootstrapMaxChars", folder)
    room = _limit("bootstrapTotalMaxChars", folder)
    files = {}
    for path, text in disk.all_of(folder / name for name in _NAMES).items():
        limit = min(room, _LIMIT_OF_USER_FILE if path.name == "USER.md" else limit_of_file)
        files[path] = _what_arrives(text.rstrip(), limit)
        room = max(0, room - _length(files[path]))
    return files


def _what_arrives(text: str, limit: int) -> str:
    """Cut a file as OpenClaw does: one character too many, and only its start and its end are sure to arrive."""
    if _length(text) <= limit:
        return text
    return text[: int(0.45 * limit)] + text[len(text) - int(0.15 * limit) :]


def _length(text: str) -> int:
    """Count characters as JavaScript does."""
    return len(text.encode("utf-16-le")) // 2


def _offers(root: Path | None) -> list[Path]:
    return [root / "AGENTS.md"] if root else []


AGENT = Agent("openclaw", _home, _loads, _offers, workspaces=_workspaces, skills=lambda: _home() / "skills")

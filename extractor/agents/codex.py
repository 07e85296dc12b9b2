"""Codex takes one file from each folder of the checkout, and cuts them where together they pass its limit."""

import tomllib
from pathlib import Path

import msgspec

from extractor.agents.agent import Agent, Disk, Hooks, Loaded, folder_from, in_checkout, not_blank, real, shared_skills
from extractor.agents.hooks import our_positions

_NAMES = ["AGENTS.override.md", "AGENTS.md"]
_TRUST = "Codex skips a hook until you trust it: start `codex`, and trust both hooks when it asks, or under /hooks."


class _Hooks(msgspec.Struct):
    state: dict[str, dict[str, object]] = {}


class _Config(msgspec.Struct):
    hooks: _Hooks = msgspec.field(default_factory=_Hooks)
    project_doc_max_bytes: int = 32 * 1024
    project_doc_fallback_filenames: list[str] = []
    projects: dict[str, dict[str, object]] = {}


def _home() -> Path:
    return folder_from("CODEX_HOME", "~/.codex")


def _config() -> _Config:
    try:
        return msgspec.convert(tomllib.loads(Disk().text(_home() / "config.toml") or ""), _Config)
    except ValueError:
        return _Config()


def _loads(disk: Disk, folder: Path | None) -> Loaded:
    config = _config()
    files = disk.first_of(not_blank(disk.all_of(_offers(None))))
    folders = in_checkout(folder)
    if folders and config.projects.get(str(folders[0]), {}).get("trust_level") == "untrusted":
        return files
    names = _NAMES + config.project_doc_fallback_filenames
    room = config.project_doc_max_bytes
    for above in folders:
        for path, text in disk.first_of(above / name for name in names).items():
            if room > 0:
                files[path] = text.encode()[:room].decode(errors="ignore")
            room -= len(text.encode())
    return files


def _offers(root: Path | None) -> list[Path]:
    if not root:
        return [_home() / name for name in _NAMES]
    return [root / name for name in _NAMES + _config().project_doc_fallback_filenames]


def _why_idle() -> str:
    """Whether the trusted hash is still that of our command cannot be told from here."""
    file = _home() / "hooks.json"
    trusted = {
        key for key, hook in _config().hooks.state.items() if "trusted_hash" in hook and hook.get("enabled", True)
    }
    positions = our_positions(Disk().text(file) or "", "PreToolUse")
    endings = tuple(f"/hooks.json:pre_tool_use:{group}:{hook}" for group, hook in positions)
    ours = (key for key in trusted if key.endswith(endings) and real(Path(key).parent) == real(_home()))
    return "" if any(ours) else _TRUST


_HOOKS = Hooks("hooks.json", "PreToolUse", "Bash", 10, _why_idle, _TRUST)
AGENT = Agent("codex", _home, _loads, _offers, (".codex", *_NAMES), _HOOKS, skills=shared_skills)

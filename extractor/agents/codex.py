"""Codex takes one file from each folder of the checkout, and cuts them where together they pass its limit."""

import re
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from extractor.agents.agent import Agent, Disk, Hooks, Loaded, in_checkout, not_blank, real, shared_skills
from extractor.homes import home_of, toml_settings

_NAMES = ["AGENTS.override.md", "AGENTS.md"]

_USUAL_MOST_BYTES = 32 * 1024

T = TypeVar("T")


def _home() -> Path:
    return home_of("codex")


def _config(home: Path) -> dict[str, Any]:
    try:
        return toml_settings(home / "config.toml")
    except (OSError, ValueError):
        return {}


def _setting(table: dict[str, Any], *keys: str, default: T) -> T:
    """Return the value under these nested keys, or `default` if it is missing or of another type."""
    value: Any = table
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, type(default)) else default


def _file_names(config: dict[str, Any]) -> list[str]:
    """Return the names under which Codex looks for a folder's instructions, the first choice first."""
    fallbacks: list[object] = _setting(config, "project_doc_fallback_filenames", default=[])
    return _NAMES + [str(name) for name in fallbacks]


def _loads(disk: Disk, folder: Path | None) -> Loaded:
    config = _config(_home())
    files = disk.first_of(not_blank(disk.all_of(_offers(None))))
    folders = in_checkout(folder)
    if folders and _setting(config, "projects", str(folders[0]), "trust_level", default="") == "untrusted":
        return files
    names = _file_names(config)
    room = _setting(config, "project_doc_max_bytes", default=_USUAL_MOST_BYTES)
    for above in folders:
        for path, text in disk.first_of(above / name for name in names).items():
            if room > 0:
                files[path] = text.encode()[:room].decode(errors="ignore")
            room -= len(text.encode())
    return files


def _offers(root: Path | None) -> list[Path]:
    if not root:
        return [_home() / name for name in _NAMES]
    return [root / name for name in _file_names(_config(_home()))]


def _how_to_switch_on(settings: Path, folder: Path | None) -> str:
    home = folder / ".codex" if folder else settings.parent
    if not _setting(_config(home), "features", "hooks", default=True):
        return f"Take `hooks = false` out of `[features]` in {home / 'config.toml'}."
    return ""


def _is_trusted(settings: Path, event: str, position: tuple[int, int]) -> bool:
    """Tell whether the user has trusted the hook in this position. Only Codex knows if its hash still fits."""
    event = re.sub(r"(?<=.)(?=[A-Z])", "_", event).lower()
    group, number = position
    states: dict[str, Any] = _setting(_config(settings.parent), "hooks", "state", default={})
    for key in states:
        file = key.removesuffix(f":{event}:{group}:{number}")
        if file != key and real(Path(file)) == real(settings):
            has_hash = bool(_setting(states, key, "trusted_hash", default=""))
            return has_hash and _setting(states, key, "enabled", default=True)
    return False


_HOOKS = Hooks(
    file="hooks.json",
    shells=("Bash",),
    editors=("Edit", "Write"),  # Either name stands for `apply_patch`.
    how_to_switch_on=_how_to_switch_on,
    is_trusted=_is_trusted,
    how_to_trust="Codex skips a hook until you trust it: start `codex`, and trust ours when it asks, or under /hooks.",
)


def _is_watched(log: str) -> bool:
    """Only the start of its log shows that `codex exec` started a session."""
    with suppress(OSError), open(log, "rb") as file:
        return b'"source":"exec"' not in file.read(4096)
    return True


AGENT = Agent(
    "codex", _home, _loads, _offers, (".codex", *_NAMES), _HOOKS, skills=shared_skills, is_watched=_is_watched
)

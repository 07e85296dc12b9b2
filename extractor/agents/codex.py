"""Codex takes one file from each folder of the checkout, and cuts them where together they pass its limit."""

import re
from contextlib import suppress
from pathlib import Path

import msgspec

from extractor.agents.agent import Agent, Disk, Hooks, Loaded, in_checkout, not_blank, real, shared_skills
from extractor.homes import home_of, toml_settings

_NAMES = ["AGENTS.override.md", "AGENTS.md"]


class _Hooks(msgspec.Struct):
    state: dict[str, dict[str, object]] = {}


class _Config(msgspec.Struct):
    hooks: _Hooks = msgspec.field(default_factory=_Hooks)
    features: dict[str, object] = {}
    project_doc_max_bytes: int = 32 * 1024
    project_doc_fallback_filenames: list[str] = []
    projects: dict[str, dict[str, object]] = {}


def _home() -> Path:
    return home_of("codex")


def _config(home: Path) -> _Config:
    try:
        return msgspec.convert(toml_settings(home / "config.toml"), _Config)
    except (OSError, ValueError):
        return _Config()


def _loads(disk: Disk, folder: Path | None) -> Loaded:
    config = _config(_home())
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
    return [root / name for name in _NAMES + _config(_home()).project_doc_fallback_filenames]


def _how_to_switch_on(settings: Path, folder: Path | None) -> str:
    home = folder / ".codex" if folder else settings.parent
    if _config(home).features.get("hooks") is False:
        return f"Take `hooks = false` out of `[features]` in {home / 'config.toml'}."
    return ""


def _is_trusted(settings: Path, event: str, position: tuple[int, int]) -> bool:
    """Tell whether the user has trusted the hook in this position. Only Codex knows if its hash still fits."""
    event = re.sub(r"(?<=.)(?=[A-Z])", "_", event).lower()
    group, number = position
    for key, trust in _config(settings.parent).hooks.state.items():
        file = key.removesuffix(f":{event}:{group}:{number}")
        if file != key and real(Path(file)) == real(settings):
            return "trusted_hash" in trust and trust.get("enabled") is not False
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

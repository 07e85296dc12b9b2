"""Plans and makes the changes that put our hooks into an agent's user-level settings, or take them out."""

import difflib
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct

from extractor.agents.agent import json_settings
from extractor.agents.hooks import (
    WHOLE_FILE,
    Emptiness,
    OurHook,
    hook_command,
    is_usable,
    our_hooks,
    with_hooks,
    without_hooks,
)
from extractor.agents.known import AGENTS
from extractor.errors import ExtractorError
from extractor.hook import MODULE
from extractor.notes.safe.files import read_note, update
from extractor.private_files import write_private
from extractor.transcript.redaction import redact
from extractor.transcript.text import visible

HOOKS = {name: agent.hooks for name, agent in AGENTS.items() if agent.hooks}

# Two more keys of an `Emptiness`, for what was not there at all.
_NO_FILE = "file"
_NO_FOLDER = "/"  # Its value is the nearest folder above that was there.


class SettingsChange(Struct, frozen=True):
    """A change to one agent's settings, which can be shown before it is made."""

    agent: str
    path: Path
    old: str | None  # None for no file.
    new: str | None
    state: Path | None = None  # The folder in which `emptiness` is kept, for when the hooks are taken out.
    emptiness: Emptiness = {}

    @property
    def diff(self) -> str:
        old = (self.old or "").splitlines()
        new = (self.new or "").splitlines()
        lines = difflib.unified_diff(old, new, str(self.path), str(self.path), n=1, lineterm="")
        return redact(visible("\n".join(lines)))


def settings_file(agent: str) -> Path:
    return AGENTS[agent].home() / HOOKS[agent].file


def read_settings(path: Path) -> str | None:
    return _decoded(read_note(path))


def hooks_in(agent: str, path: Path, text: str | None) -> list[OurHook]:
    """Return our hooks in an agent's settings. Raise ExtractorError if they are there but cannot be understood."""
    if not text or MODULE not in text:
        return []
    _check_usable(agent, path, text)
    return our_hooks(text)


def connected(agent: str) -> list[OurHook]:
    """Return our hooks in the settings that an agent has now."""
    return hooks_in(agent, settings_file(agent), read_settings(settings_file(agent)))


def plan_connecting(agent: str, state: Path) -> SettingsChange:
    path = settings_file(agent)
    old = read_settings(path)
    _check_usable(agent, path, old or "")
    new, emptiness = with_hooks(old or "", HOOKS[agent], hook_command(agent, state))
    if old is None:
        emptiness[_NO_FILE] = ""
    if not path.parent.exists():
        emptiness[_NO_FOLDER] = str(next(folder for folder in path.parents if folder.exists()))
    return SettingsChange(agent, path, old, new, state, plan_disconnecting(agent).emptiness | emptiness)


def plan_disconnecting(agent: str) -> SettingsChange:
    """Plan to take our hooks out. The file is deleted only if it is known that we made it."""
    path = settings_file(agent)
    old = read_settings(path)
    hooks = hooks_in(agent, path, old)
    if not old or not hooks:
        return SettingsChange(agent, path, old, old)
    state = hooks[0].state
    emptiness = {key: str(text) for key, text in json_settings(_emptiness_file(agent, state)).items()}
    if _NO_FOLDER in emptiness:
        emptiness |= {_NO_FILE: "", WHOLE_FILE: ""}
    new = without_hooks(old, HOOKS[agent], emptiness)
    is_all_ours = _NO_FILE in emptiness and not new
    return SettingsChange(agent, path, old, None if is_all_ours else new, state, emptiness)


def carry_out(change: SettingsChange) -> None:
    """Make a planned change, unless the settings have changed since."""

    def changed(now: bytes | None) -> bytes:
        if _decoded(now) != change.old:
            raise ExtractorError("settings_changed", f"{change.path} was changed meanwhile.", "Run this again.")
        return (change.new or "").encode(errors="surrogateescape")

    update(change.path, changed, drop_empty=change.new is None)
    if change.new is None and _NO_FOLDER in change.emptiness:
        _remove_empty_folders(change.path, below=Path(change.emptiness[_NO_FOLDER] or change.path.parents[1]))
    if not change.state:
        return
    file = _emptiness_file(change.agent, change.state)
    if MODULE in (change.new or ""):
        change.state.mkdir(mode=0o700, parents=True, exist_ok=True)
        write_private(file, msgspec.json.encode(change.emptiness))
    else:
        file.unlink(missing_ok=True)


def _remove_empty_folders(path: Path, below: Path) -> None:
    with suppress(OSError):
        for folder in path.parents:
            if below in folder.parents:
                folder.rmdir()


def _decoded(data: bytes | None) -> str | None:
    return None if data is None else data.decode(errors="surrogateescape")


def _check_usable(agent: str, path: Path, text: str) -> None:
    if not is_usable(text, HOOKS[agent]):
        message = f"{path} is not valid JSON, or its `hooks` are not in the usual form."
        raise ExtractorError("agent_settings", message, "Mend it, and run `extractor connect` again.")


def _emptiness_file(agent: str, state: Path) -> Path:
    return state / f"connected-{agent}.json"

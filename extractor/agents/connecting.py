"""Putting our hooks into the agents' user-level settings, and taking them out, as changes that can be shown first."""

import difflib
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct

from extractor.agents.disk import json_settings, real
from extractor.agents.hooks import MODULE, Found, hook_command, is_usable, our_commands, with_hooks, without_hooks
from extractor.agents.known import AGENTS
from extractor.errors import ExtractorError
from extractor.notes.safe.files import read_note, update

HOOKS = {name: agent.hooks for name, agent in AGENTS.items() if agent.hooks}
_MADE_ITS_FOLDER = "/"


class Change(Struct, frozen=True):
    agent: str
    path: Path
    old: str | None  # None for no file.
    new: str | None
    found: Found  # What undoing it will need to know.

    @property
    def diff(self) -> str:
        old, new = ((text or "").splitlines() for text in (self.old, self.new))
        return "\n".join(difflib.unified_diff(old, new, str(self.path), str(self.path), n=1, lineterm=""))


def connecting(agent: str, state: Path) -> Change:
    path, old = _settings(agent)
    new, found = with_hooks(_usable(agent, path, old or ""), HOOKS[agent], hook_command(agent, state))
    if old is None:
        found = {} if path.parent.exists() else {_MADE_ITS_FOLDER: ""}
    return Change(agent, path, old, new, (_found(agent, state) if our_commands(old or "") else {}) | found)


def disconnecting(agent: str, state: Path) -> Change:
    path, old = _settings(agent)
    new = without_hooks(_usable(agent, path, old), _found(agent, state)) if old and MODULE in old else old
    return Change(agent, path, old, new, {})


def connected(agent: str) -> dict[str, str]:
    """Our commands in the agent's settings, by event."""
    path, text = _settings(agent)
    return our_commands(_usable(agent, path, text)) if text and MODULE in text else {}


def carry_out(change: Change, state: Path) -> None:
    def changed(now: bytes | None) -> bytes | None:
        if _decoded(now) != change.old:
            raise ExtractorError("settings_changed", f"{change.path} was changed meanwhile.", "Run this again.")
        return None if change.new is None else change.new.encode(errors="surrogateescape")

    update(change.path, changed)
    if change.new is None:
        real(change.path).unlink(missing_ok=True)
        if _MADE_ITS_FOLDER in _found(change.agent, state):
            with suppress(OSError):
                change.path.parent.rmdir()
    record = _record(change.agent, state)
    record.unlink(missing_ok=True)
    if change.found:
        state.mkdir(mode=0o700, parents=True, exist_ok=True)
        record.write_bytes(msgspec.json.encode(change.found))


def _settings(agent: str) -> tuple[Path, str | None]:
    path = AGENTS[agent].home() / HOOKS[agent].file
    return path, _decoded(read_note(path))


def _decoded(data: bytes | None) -> str | None:
    return None if data is None else data.decode(errors="surrogateescape")


def _usable(agent: str, path: Path, text: str) -> str:
    if not is_usable(text, HOOKS[agent]):
        message = f"{path} is not valid JSON, or its `hooks` are not in the usual form. It was not changed."
        raise ExtractorError("agent_settings", message, "Mend it, and run this again.")
    return text


def _record(agent: str, state: Path) -> Path:
    return state / f"connected-{agent}.json"


def _found(agent: str, state: Path) -> Found:
    return {key: str(text) for key, text in json_settings(_record(agent, state)).items()}

"""Putting our hooks into the agents' user-level settings, and taking them out, as changes that can be shown first."""

import difflib
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct

from extractor.agents.agent import json_settings
from extractor.agents.hooks import (
    MODULE,
    Found,
    hook_command,
    is_usable,
    our_commands,
    program_and_state,
    with_hooks,
    without_hooks,
)
from extractor.agents.known import AGENTS
from extractor.errors import ExtractorError
from extractor.notes.safe.files import read_note, update
from extractor.transcript.redaction import redact
from extractor.transcript.text import visible

HOOKS = {name: agent.hooks for name, agent in AGENTS.items() if agent.hooks}
_MADE_ITS_FOLDER = "/"


class Change(Struct, frozen=True):
    agent: str
    path: Path
    old: str | None  # None for no file.
    new: str | None
    record: Path | None = None  # Where `found` is kept.
    found: Found = {}

    @property
    def diff(self) -> str:
        old, new = ((text or "").splitlines() for text in (self.old, self.new))
        lines = difflib.unified_diff(old, new, str(self.path), str(self.path), n=1, lineterm="")
        return redact(visible("\n".join(lines)))


def connecting(agent: str, state: Path) -> Change:
    path, old = _settings(agent)
    new, found = with_hooks(_usable(agent, path, old or ""), HOOKS[agent], hook_command(agent, state))
    if old is None:
        found = {} if path.parent.exists() else {_MADE_ITS_FOLDER: ""}
    return Change(agent, path, old, new, _record(agent, state), disconnecting(agent).found | found)


def disconnecting(agent: str) -> Change:
    path, old = _settings(agent)
    if not (old and (commands := connected(agent))):
        return Change(agent, path, old, old)
    record = _record(agent, program_and_state(min(commands.values()))[1])
    found = {key: str(text) for key, text in json_settings(record).items()}
    return Change(agent, path, old, without_hooks(old, found), record, found)


def connected(agent: str) -> dict[str, str]:
    """Our commands in the agent's settings, by event."""
    path, text = _settings(agent)
    return our_commands(_usable(agent, path, text)) if text and MODULE in text else {}


def carry_out(change: Change) -> None:
    def changed(now: bytes | None) -> bytes:
        if _decoded(now) != change.old:
            raise ExtractorError("settings_changed", f"{change.path} was changed meanwhile.", "Run this again.")
        return (change.new or "").encode(errors="surrogateescape")

    update(change.path, changed, drop_empty=change.new is None)
    if change.new is None and _MADE_ITS_FOLDER in change.found:
        with suppress(OSError):
            change.path.parent.rmdir()
    if change.record and change.found and MODULE in (change.new or ""):
        change.record.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        change.record.write_bytes(msgspec.json.encode(change.found))
    elif change.record:
        change.record.unlink(missing_ok=True)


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

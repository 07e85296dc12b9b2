"""Turns, and the session that they belong to."""

from hashlib import blake2b
from typing import Literal

from msgspec import Struct

Role = Literal["user", "assistant", "tool"]

GUARD_SIGNATURE = "lesson-extractor guard"
"""How a guard's message to an agent starts, and so how it is known again in that agent's log."""

PROMPT_SIGNATURE = "Request from lesson-extractor."
"""How each prompt of ours starts, so that a program which logs it does not hand it back as somebody's session."""

NO_BRANCH = "HEAD"
"""The branch of a folder that, by its log, may be in no repository."""


def digest(*parts: object) -> str:
    """Sixteen hex digits that stand for `parts`. Ids in notes come from it, so it must never change."""
    return blake2b("\x1f".join(map(str, parts)).encode(errors="replace"), digest_size=8).hexdigest()


class Session(Struct, frozen=True, omit_defaults=True):
    """One conversation with one agent."""

    agent: str
    id: str
    path: str  # Absolute: the log file, or the database.
    project: str
    folder: str = ""  # The working folder, when the log names it.
    workspace: str = ""  # An OpenClaw agent's workspace, when it is known.
    in_database: bool = False
    root: str = ""  # The project's main checkout or workspace, as far as it is known. `project` is only its label.
    remote: str = ""  # The repository's `owner/name`, when the log gives it.
    branch: str = ""

    @property
    def identity(self) -> str:
        """What its project is known by, the same in every sub-folder and worktree."""
        return self.root or self.workspace or self.folder or self.project


class Turn(Struct, frozen=True, omit_defaults=True):
    """One thing that the human typed, the agent said, or a tool did.

    A human turn's text is only what was typed, and is empty when all of it was pasted or a bare command.
    A tool turn is a call (`tool` and `target`), a failure (`text` is the error) or the human stopping the agent.
    """

    role: Role
    text: str
    time: float  # Seconds since the epoch.
    line: int  # From 1; in a database, the row's position in its session.
    key: str = ""  # Of a human turn: a digest that its copies in forked or rewritten sessions share.
    alias: str = ""  # A second such digest, for formats where a copy may keep only its id or only its time.
    actor: str = ""  # The human's name, when the log gives it.
    pasted: bool = False  # Pasted or quoted material was left out of the text.
    tool: str = ""
    target: str = ""  # The call's file, command or address, shortened.
    command: str = ""  # Of a shell call: its whole command. It is never stored or sent.
    outcome: Literal["", "failed", "rejected", "interrupted", "blocked"] = ""  # Blocked by one of our guards.

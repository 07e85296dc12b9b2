"""A rule's guard, and what passes between the rules and the hook."""

import re
import tempfile
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

import msgspec
from msgspec import Struct

from extractor.errors import UsageError
from extractor.hook import RULES_FILE, STOPS_FOLDER
from extractor.hook.folders import names_of
from extractor.rules.suggesting import command_to_block, command_to_remind_at
from extractor.store.rules import Guard, GuardKind
from extractor.transcript.redaction import redact
from extractor.transcript.text import one_line


class Published(Struct, frozen=True):
    """A rule as the hook knows it."""

    id: str
    text: str
    folders: list[str]  # The project's root and its known worktrees. Empty for everywhere.
    agents: list[str]  # Empty for all.
    guard: Guard | None = None


def checked(kind: GuardKind, command: str) -> Guard:
    guard = Guard(kind, one_line(command))
    bare = re.sub(r"""'[^']*'|"[^"]*\"""", "", command.strip())
    if not any(guard.words[:1]):
        fault = "is empty"
    elif re.search(r"""[\n;&|<>()`$'"]|\s#""", bare):
        fault = "must be one plain command, with no pipe, variable, redirection or open quote"
    elif "*" in bare:
        fault = "is matched word by word, and takes no wildcard"
    elif guard.words[0].startswith("-") or not guard.matches(guard.command):
        fault = "must start with a program's name"
    elif redact(guard.command) != guard.command:
        fault = "holds a secret"
    else:
        return guard
    raise UsageError("usage", f"The command for --{kind} {fault}.", f'Give its first words, as in --{kind} "git push".')


def suggested(text: str) -> Guard | None:
    """The guard for a lesson that is tied to a command."""
    try:
        if command := command_to_block(text):
            return checked("block", command)
        return checked("remind", command) if (command := command_to_remind_at(text)) else None
    except UsageError:
        return None


def publish(state: Path, rules: Iterable[Published]) -> None:
    """Replace, in one step, all that the hook knows."""
    rows = [
        {
            "id": rule.id,
            "text": rule.text,
            "folders": sorted({name for folder in rule.folders for name in names_of(folder)}),
            "agents": rule.agents,
            "kind": rule.guard and rule.guard.kind,
            "words": rule.guard and rule.guard.words,
        }
        for rule in rules
    ]
    state.mkdir(mode=0o700, parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=state, prefix=".") as folder:
        draft = Path(folder, RULES_FILE)
        draft.write_bytes(msgspec.json.encode(rows))
        draft.replace(state / RULES_FILE)


def stops(state: Path, id: str = "*") -> dict[str, int]:
    """How many commands each rule's guard has stopped, by the rule's id."""
    counts: Counter[str] = Counter()
    for file in state.glob(f"{STOPS_FOLDER}/{id}.*"):
        counts[file.name.rpartition(".")[0]] += file.stat().st_size
    return dict(counts)

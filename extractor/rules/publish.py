"""Telling the hook which rules are in force."""

import tempfile
from collections.abc import Iterable
from pathlib import Path

import msgspec
from msgspec import Struct

from extractor.hook import RULES_FILE
from extractor.hook.checkouts import names_of
from extractor.notes.editor import Editor
from extractor.rules.rulebook import as_it_stands
from extractor.store import rules
from extractor.store.database import Db
from extractor.store.guards import Guard
from extractor.store.rules import EVERYWHERE
from extractor.transcript.projects import Projects
from extractor.transcript.redaction import redact


class Published(Struct, frozen=True):
    """A rule as the hook knows it."""

    id: str
    text: str
    folders: list[str]  # The project's root and its known worktrees. Empty for everywhere.
    agents: list[str]  # Empty for all.
    guard: Guard | None = None


def publish(state: Path, rules: Iterable[Published]) -> None:
    """Replace, in one step, all that the hook knows."""
    rows = [
        {
            "id": rule.id,
            "text": rule.text,
            "folders": sorted({name for folder in rule.folders for name in names_of(folder)}),
            "agents": rule.agents,
            "guard": rule.guard.text if rule.guard else "",
        }
        for rule in rules
    ]
    state.mkdir(mode=0o700, parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=state, prefix=".") as folder:
        draft = Path(folder, RULES_FILE)
        draft.write_bytes(msgspec.json.encode(rows))
        draft.replace(state / RULES_FILE)


def publish_rules(db: Db, projects: Projects, state: Path) -> None:
    """Each as it stands in its files. One that the user deleted from them is not handed back to the agent."""
    if not (rules.every(db) or (state / RULES_FILE).exists()):
        return
    published = []
    for rule in rules.active(db):
        folders = (
            []
            if rule.project == EVERYWHERE
            else [each for each in projects.aliases(rule.project) if each.startswith("/")]
        )
        if (text := as_it_stands(Editor(), rule)) and (folders or rule.project == EVERYWHERE):
            published.append(Published(rule.id, redact(text), sorted(folders), rule.only_for, rule.guard))
    publish(state, published)

"""Telling the hook which rules are in force."""

from pathlib import Path

from extractor.hook import RULES_FILE
from extractor.notes.editor import Editor
from extractor.rules.files import as_it_stands
from extractor.rules.guards import Published, publish
from extractor.store import rules
from extractor.store.database import Db
from extractor.store.rules import EVERYWHERE
from extractor.transcript.projects import Projects
from extractor.transcript.redaction import redact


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

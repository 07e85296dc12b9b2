"""Tells the hook which of the user's rules there are. `hook.rules` reads what is written here."""

from collections.abc import Iterable
from pathlib import Path

import msgspec
from msgspec import Struct

from extractor.hook import RULES_FILE
from extractor.hook.checkouts import names_of
from extractor.private_files import write_private
from extractor.rules.whereabouts import LineFinder
from extractor.store import rules
from extractor.store.database import Db
from extractor.store.rules import EVERYWHERE, Rule
from extractor.transcript.redaction import redact_rule


class Published(Struct, frozen=True):
    """A rule as the hook knows it."""

    id: str
    text: str
    folders: list[str]  # Every name that its project goes by. Empty for everywhere.
    agents: list[str]  # Empty for all.
    guard: str = ""
    reworded: str = ""  # Somebody else's wording on its line. That counts only where the line has it.
    outdated_guards: list[str] = []  # A line that has one of these does not overrule `guard`.
    has_ended: bool = False  # It holds only where its line is.
    ended_in: list[str] = []  # In these checkouts, it holds only if its line is there.
    ended_on: list[str] = []  # The same for these branches.
    is_undone: bool = False  # It does not hold, even where its line is.


def publish(state: Path, rows: Iterable[Published]) -> None:
    """Replace, in one step, all that the hook knows."""
    state.mkdir(mode=0o700, parents=True, exist_ok=True)
    write_private(state / RULES_FILE, msgspec.json.encode(list(rows)))


def publish_rules(db: Db, finder: LineFinder, state: Path) -> None:
    """Publish the user's rules as they are now. The hook finds those that came with a repository by itself.

    The caller holds the store's write lock, so that an older list never replaces a newer one.
    """
    stored = sorted(rules.every(db).values(), key=lambda rule: rule.approved)
    if not stored and not (state / RULES_FILE).exists():
        return
    folders = {project: _names_of_project(project, finder) for project in {rule.project for rule in stored}}
    rows = []
    for rule in stored:
        if rule.project != EVERYWHERE and not folders[rule.project]:
            continue
        if rule.was_taken_back:
            rows.append(Published(rule.id, "", folders[rule.project], [], is_undone=True))
        elif not rule.from_repository:
            rows.append(_row(rule, folders[rule.project], finder))
    publish(state, rows)


def _row(rule: Rule, folders: list[str], finder: LineFinder) -> Published:
    now = finder.find(rule)
    return Published(
        rule.id,
        redact_rule(rule.text),
        folders,
        rule.only_for,
        guard=rule.guard_text,
        reworded=redact_rule(now.text) if now.text != rule.text else "",
        outdated_guards=rule.outdated_guards,
        has_ended=not now.holds,
        ended_in=rule.ended_in,
        ended_on=rule.ended_on,
    )


def _names_of_project(project: str, finder: LineFinder) -> list[str]:
    if project == EVERYWHERE:
        return []
    folders = [alias for alias in finder.projects.aliases(project) if alias.startswith("/")]
    names = {name for folder in folders for name in names_of(folder)}
    origins = filter(None, map(finder.projects.origin_of, folders))  # Also of a checkout that has been moved.
    return sorted(names | {f"origin:{origin}" for origin in origins})

"""Takes the rules that came with a repository into the store, so that they can be listed, changed and undone."""

import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from extractor.agents.agent import real
from extractor.agents.known import AGENTS, loaded_files
from extractor.hook.checkouts import folders_up_from, may_be_project
from extractor.hook.lines import MOST_RULES, MarkedLine, read_text
from extractor.hook.rules import LONGEST_TEXT, note_folder, noted_folders
from extractor.rules.lines import is_under_our_heading
from extractor.rules.whereabouts import LineFinder, checkout_holding, guard_from
from extractor.settings import Settings, is_listed
from extractor.store import lessons, rules
from extractor.store.database import Db
from extractor.store.lessons import LessonRecord
from extractor.store.rules import Change, Rule, RuleFile
from extractor.transcript.redaction import redact_rule
from extractor.transcript.text import clip, one_line


def adopt_rules(db: Db, settings: Settings, finder: LineFinder, also_in: Iterable[str] = ()) -> None:
    """Store each marked line that is none of the user's own rules, in the known projects and those in `also_in`."""
    stored = rules.every(db)
    settled = {rule.id for rule in stored.values() if rule.was_taken_back or not rule.from_repository}
    for folder in _folders_to_search(settings, finder, also_in):
        found = [(file, line) for file in finder.files_in(folder) for line in finder.marked_in(file).values()]
        for file, line in found[:MOST_RULES]:
            if line.id not in settled and line.words and not line.is_commented_out:
                settled.add(line.id)
                note_folder(str(folder), str(settings.state))
                _adopt(db, finder, folder, file, line, stored.get(line.id))


def _folders_to_search(settings: Settings, finder: LineFinder, also_in: Iterable[str]) -> list[Path]:
    candidates = [project.root for project in finder.projects.all()] + noted_folders(str(settings.state))
    for folder in also_in:
        with suppress(OSError):  # The working folder may have been deleted.
            candidates += folders_up_from(str(Path(folder).expanduser()))
    folders = []
    for folder in dict.fromkeys(candidates):
        with suppress(OSError):
            if folder.startswith("/") and may_be_project(folder) and Path(folder).is_dir():
                folders.append(Path(folder))
    excluded = settings.config.exclude_projects
    return [folder for folder in folders if not (excluded and _is_among(excluded, folder, finder))]


def _is_among(patterns: list[str], folder: Path, finder: LineFinder) -> bool:
    project = finder.projects.of(folder)
    return is_listed(patterns, project.name, project.root, str(folder))


def _adopt(db: Db, finder: LineFinder, folder: Path, file: Path, line: MarkedLine, known: Rule | None) -> None:
    """Store a line as a rule with a lesson of its own, or bring the `known` rule up to date with it."""
    words = clip(redact_rule(one_line(line.words)), LONGEST_TEXT)
    project = finder.projects.of(folder).root
    records = lessons.with_ids(db, [line.id])
    if not records:
        lessons.save(db, LessonRecord(line.id, project, text=words), changed=False)
    elif records[0].merged_into:
        return

    approved = known.approved if known else time.time()
    guard = guard_from(line.guard)
    is_ours = is_under_our_heading(read_text(str(file)) or "", line)
    rule = Rule(
        line.id,
        words,
        project,
        approved,
        agents=known.agents if known else dict.fromkeys(_agents_that_load(file, folder), approved),
        files=[RuleFile(str(file), made_heading=is_ours, users_words="" if is_ours else words)],
        guard=guard,
        history=[Change(approved, "approved", words, guard.text if guard else "")],
        checkout=checkout_holding(file) or str(folder),
        from_repository=True,
        announced=known.announced if known else [],
    )
    if rule != known:
        rules.save(db, rule)


def _agents_that_load(file: Path, folder: Path) -> list[str]:
    installed = [name for name, agent in AGENTS.items() if agent.home().is_dir() and not agent.workspaces]
    return [name for name in installed if real(file) in map(real, loaded_files(name, folder))]

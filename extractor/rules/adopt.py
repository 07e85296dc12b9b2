"""Takes marked lines that the store does not expect into it, so that they can be listed, changed and undone.

They came with a repository, moved with their checkout, or were written before the store was lost.
"""

import os
import time
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from extractor import git
from extractor.agents.agent import real
from extractor.agents.known import AGENTS, loaded_files
from extractor.agents.placement import subfolders_with_instructions
from extractor.hook.checkouts import folders_up_from, is_checkout, may_be_project
from extractor.hook.lines import MOST_RULES, MarkedLine, read_text
from extractor.hook.rules import LONGEST_TEXT, note_folder, noted_folders
from extractor.rules.lines import is_under_our_heading
from extractor.rules.whereabouts import LineFinder, checkout_holding, guard_from
from extractor.settings import Settings, is_listed
from extractor.store import lessons, rules
from extractor.store import projects as stored_projects
from extractor.store.database import Db
from extractor.store.lessons import LessonRecord
from extractor.store.rules import EVERYWHERE, Change, Rule, RuleFile
from extractor.transcript.projects import Projects
from extractor.transcript.redaction import redact_rule
from extractor.transcript.text import clip, one_line


def adopt_rules(db: Db, settings: Settings, finder: LineFinder, also_in: Iterable[str] = ()) -> None:
    """Store the marked lines at the user's level, in the known projects, and in the projects of `also_in`."""
    _adopt_rules_for_everywhere(db, finder)
    folders = _folders_to_search(settings, finder, also_in)
    _follow_moved_checkouts(db, finder, folders)
    stored = rules.every(db)
    seen = {rule.id for rule in stored.values() if rule.was_taken_back or not rule.from_repository}
    for folder in folders:
        found = [(file, line) for file in finder.files_in(folder) for line in finder.marked_in(file).values()]
        for file, line in found[:MOST_RULES]:
            if line.id not in seen and line.words and not line.is_commented_out:
                seen.add(line.id)
                note_folder(str(folder), str(settings.state))
                _adopt(db, finder, folder, file, line, stored.get(line.id))


def _adopt_rules_for_everywhere(db: Db, finder: LineFinder) -> None:
    """Store the unknown rules in the agents' user-level files. Those are the user's own, and so are the rules."""
    stored = rules.every(db)
    offered = [file for agent in AGENTS.values() if not agent.workspaces for file in agent.offers(None)]
    files = list({real(file): file for file in offered}.values())
    for file in files:
        for line in finder.marked_in(file).values():
            if line.id in stored or not line.words or line.is_commented_out:
                continue
            rule = _rule_on(line, [other for other in files if line.id in finder.marked_in(other)], None)
            rule.only_for = list(rule.agents)
            stored[rule.id] = rule
            _save(db, rule)


def _folder_of(rule: Rule) -> str:
    return rule.checkout or rule.project


def _follow_moved_checkouts(db: Db, finder: LineFinder, folders: list[Path]) -> None:
    """Give the rules of each folder that has vanished to the one among `folders` that has taken its place."""
    homeless = defaultdict(list)
    for rule in rules.every(db).values():
        places = [_folder_of(rule), *(file.path for file in rule.files)]
        if places[0].startswith("/") and not any(map(os.path.exists, places)):
            homeless[places[0]].append(rule)
    for old, its_rules in homeless.items():
        for folder in folders:
            if _has_moved_to(folder, old, its_rules, finder):
                _move_rules(db, finder.projects, old, finder.projects.clone_of(folder))
                break


def _has_moved_to(folder: Path, old: str, its_rules: list[Rule], finder: LineFinder) -> bool:
    """Say whether `folder` has no other origin than `old` had, and the line of one of its rules on some branch."""
    new = finder.projects.clone_of(folder)
    if not Path(new).is_dir() or finder.projects.origin_of(old) not in ("", finder.projects.origin_of(new)):
        return False
    ids = {rule.id for rule in its_rules}
    if any(ids & finder.marked_in(file).keys() for file in finder.files_in(folder)):
        return True
    in_force = [rule.id for rule in its_rules if rule.retired is None]
    return bool(in_force) and git.ever_had_line(str(folder), in_force)


def _move_rules(db: Db, projects: Projects, old: str, new: str) -> None:
    """Give all the rules of the folder `old` to `new`, also those whose line is on another branch."""
    projects.note_move(old, new)
    stored_projects.save(db, projects)
    for rule in rules.every(db).values():
        if _folder_of(rule) != old:
            continue
        rule.project, rule.checkout = projects.of(new).root, new
        for file in rule.files:
            if Path(file.path).is_relative_to(old):
                file.path = str(new / Path(file.path).relative_to(old))
        rules.save(db, rule)


def _folders_to_search(settings: Settings, finder: LineFinder, also_in: Iterable[str]) -> list[Path]:
    candidates = [project.root for project in finder.projects.all()] + noted_folders(str(settings.state))
    for folder in dict.fromkeys(also_in):
        with suppress(OSError):  # The working folder may have been deleted.
            way_up = folders_up_from(str(Path(folder).expanduser()))
            candidates += way_up
            if is_checkout(way_up[-1]) and may_be_project(way_up[-1]):
                candidates += map(str, subfolders_with_instructions(Path(way_up[-1])))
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
    """Store a line that came with a repository, or bring the `known` rule up to date with it."""
    rule = _rule_on(line, [file], folder, known)
    rule.project = finder.projects.of(folder).root
    rule.checkout = checkout_holding(file) or str(folder)
    rule.from_repository = True
    if rule != known:
        _save(db, rule)


def _rule_on(line: MarkedLine, files: list[Path], folder: Path | None, known: Rule | None = None) -> Rule:
    """Return the rule that a line in these files stands for, as yet without a project."""
    words = clip(redact_rule(one_line(line.words)), LONGEST_TEXT)
    approved = known.approved if known else time.time()
    rule = Rule(line.id, words, EVERYWHERE, approved, guard=guard_from(line.guard))
    rule.history = [Change(approved, "approved", words, rule.guard_text)]
    is_ours = is_under_our_heading(read_text(str(files[0])) or "", line)
    rule.files = [RuleFile(str(file), made_heading=is_ours, users_words="" if is_ours else words) for file in files]
    if known:
        rule.agents, rule.announced = known.agents, known.announced
    else:
        rule.agents = dict.fromkeys(_agents_that_load(files, folder), approved)
    return rule


def _save(db: Db, rule: Rule) -> None:
    """Store a rule with a lesson of its own, unless its lesson has become part of another."""
    records = lessons.with_ids(db, [rule.id])
    if not records:
        lessons.save(db, LessonRecord(rule.id, rule.project, text=rule.text), changed=False)
    if not (records and records[0].merged_into):
        rules.save(db, rule)


def _agents_that_load(files: list[Path], folder: Path | None) -> list[str]:
    installed = [name for name, agent in AGENTS.items() if agent.home().is_dir() and not agent.workspaces]
    real_files = set(map(real, files))
    return [name for name in installed if real_files.intersection(map(real, loaded_files(name, folder)))]

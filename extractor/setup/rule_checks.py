"""What `doctor` says about the rules: whether each still has its line, and whether every agent gets it."""

from collections.abc import Iterator
from pathlib import Path

from extractor.agents.agent import real
from extractor.agents.hook_check import HooksNow, hooks_now
from extractor.agents.known import instructions
from extractor.agents.placement import hidden_by
from extractor.hook.lines import read_text
from extractor.notes.entries import marker
from extractor.rules.lines import HEADING
from extractor.rules.whereabouts import LineFinder
from extractor.setup.checks import Check
from extractor.setup.hook_checks import check_hooks
from extractor.store import database, projects, rules
from extractor.store.rules import EVERYWHERE, Rule
from extractor.transcript.text import counted
from extractor.wording.likeness import holds


def check_rules(state: Path) -> Iterator[Check]:
    with database.copied(state) as db:
        stored = rules.active(db)
        finder = LineFinder(projects.load(db))
    active = [rule for rule in stored if not rule.from_repository or finder.find(rule).holds]
    hooks = hooks_now(state)
    faults = [check for file in _files_of_ours(active, finder) for check in _hiding(file)]
    for rule in active:
        faults += _not_given(rule, finder, hooks)
    yield from faults
    if active and not faults:
        yield Check("ok", f"{counted(len(active), 'rule')} in force, and given to the agents.")
    for rule in active:
        absence = finder.find(rule).absence
        if absence and not absence.ends_rule and set(rule.agents) <= set(hooks.working):
            yield Check("ok", f"The rule {rule.id} is missing from {absence.path}, so the hook gives it.")
    yield from check_hooks(state, active)


def _files_of_ours(active: list[Rule], finder: LineFinder) -> list[Path]:
    """Return the files that we made, and those that hold nothing but our lines, as release 0.1 could leave them."""
    made = {Path(file.path) for rule in active for file in rule.files if file.made_file}
    others = [Path(file.path) for rule in active for file in rule.files]
    others += [Path(project.root, "CLAUDE.md") for project in finder.projects.all() if project.root.startswith("/")]
    return sorted(made | {file for file in others if _is_all_ours(file)})


def _is_all_ours(file: Path) -> bool:
    lines = [line.strip() for line in (read_text(str(file)) or "").splitlines() if line.strip()]
    return bool(lines) and all(line == HEADING or "<!-- rule:" in line for line in lines)


def _hiding(file: Path) -> Iterator[Check]:
    if not file.exists():
        return
    for hidden in hidden_by(file):
        if _is_all_ours(hidden):
            continue
        fix = f"Move its lines into {hidden}, and delete it."
        if file.name == "CLAUDE.md" and hidden.is_relative_to(real(file.parent)):
            fix = f"Add the line `@{hidden.relative_to(real(file.parent))}` to it."
        yield Check("problem", f"{file}, which was made for a rule, switches off {hidden}.", fix)


def _not_given(rule: Rule, finder: LineFinder, hooks: HooksNow) -> Iterator[Check]:
    """Report a rule that has ended, or that one of its agents gets neither from a file nor from the hook."""
    name = f"The rule {rule.id} (“{rule.text}”)"
    undo = f"`extractor rules undo {rule.id}` retires it."
    approve = f"`extractor rules approve {rule.id}` puts it back."
    home = finder.home_of(rule)
    now = finder.find(rule)
    if rule.project != EVERYWHERE and not home:
        fix = f"If that folder has moved, run `extractor rules list` in it. Otherwise {undo}"
        yield Check("warning", f"{name} is for {rule.project}, which is not on this machine.", fix)
        return
    if now.absence and not now.holds:
        yield Check("warning", f"{name} has ended: its line was {now.absence.kind}.", f"{approve} {undo}")
        return
    for agent in rule.agents:
        loaded = instructions(agent, home)
        if (
            marker("rule", rule.id) in loaded
            or holds(loaded, now.text)
            or agent in hooks.working
            or rule.from_repository
        ):
            continue
        if now.absence:
            yield Check("problem", f"{name} is missing from {now.absence.path}, so {agent} lacks it.", approve)
        elif not rule.files:
            yield Check("problem", f"{name} needs the hook to reach {agent}.", hooks.fixes.get(agent, ""))
        else:
            fix = f"`extractor rules edit {rule.id} --agent {agent}` puts it where it is loaded, or says why not."
            if agent in hooks.fixes:
                fix += f" Or the hook could give it. {hooks.fixes[agent]}"
            yield Check("problem", f"{name} is in no file that {agent} loads.", fix)

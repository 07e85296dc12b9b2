"""Whether approved rules still reach the agents, and cost them nothing."""

import json
import re
from collections.abc import Iterator
from pathlib import Path

from extractor.agents import hidden_by, instructions
from extractor.agents.connecting import HOOKS, connected
from extractor.agents.disk import Disk, is_bare, real
from extractor.agents.hooks import program_and_state
from extractor.hook import RULES_FILE
from extractor.notes.editor import Editor
from extractor.notes.entries import marker
from extractor.notes.headings import Section
from extractor.rules.files import as_it_stands
from extractor.schedule.installers.plan import ask
from extractor.setup.checks import Check
from extractor.store import database, projects, rules
from extractor.store.rules import EVERYWHERE, Rule
from extractor.transcript.text import counted
from extractor.wording.likeness import holds

_OUR_LINES = re.compile(rf"^(?:#+ {Section.RULES.value}|.*<!-- rule:\w+ -->)\s*$", re.MULTILINE)


def check_rules(state: Path) -> Iterator[Check]:
    with database.copied(state) as db:
        active, known = rules.active(db), projects.load(db)
    roots = [Path(project.root) for project in known.all() if project.root.startswith("/")]
    made = {Path(file.path) for rule in active for file in rule.files if file.made_file}
    others = [*(Path(file.path) for rule in active for file in rule.files), *(root / "CLAUDE.md" for root in roots)]
    faults = [check for file in sorted({*made, *filter(_is_all_ours, others)}) for check in _hiding(file)]
    for rule in active:
        faults += _unloaded(rule, None if rule.project == EVERYWHERE else Path(known.of(rule.project).root))
    yield from faults
    if active and not faults:
        yield Check("ok", f"{counted(len(active), 'rule')} in force, and loaded by the agents.")
    if (guarded := [rule for rule in active if rule.guard]) and not _is_published(state):
        yield Check(
            "problem", f"{state / RULES_FILE} is gone or damaged, so no guard acts.", "Run `extractor run-once`."
        )
    for agent in HOOKS:
        yield from _hook(agent, state, [rule.id for rule in guarded if agent in rule.agents])
    if without := sorted({agent for rule in guarded for agent in rule.agents} - set(HOOKS)):
        yield Check("ok", f"Guards do not act on {', '.join(without)}, for which there is no hook.")


def _is_all_ours(file: Path) -> bool:
    text = (Disk().text(file) or "").strip()
    return bool(text) and not _OUR_LINES.sub("", text).strip()


def _hiding(file: Path) -> Iterator[Check]:
    for hidden in hidden_by(file) if file.exists() else []:
        if not _is_all_ours(hidden):
            fix = f"Move its lines into {hidden}, and delete it."
            if file.name == "CLAUDE.md" and hidden.is_relative_to(real(file.parent)):
                fix = f"Add the line `@{hidden.relative_to(real(file.parent))}` to it."
            yield Check("problem", f"{file}, which was made for a rule, switches off {hidden}.", fix)


def _unloaded(rule: Rule, root: Path | None) -> Iterator[Check]:
    name = f"The rule {rule.id} (“{rule.text}”)"
    undo = f"`extractor rules undo {rule.id}` retires it."
    if root and not (root.is_absolute() and root.is_dir()):
        yield Check("warning", f"{name} is for {root}, which is not on this machine.", undo)
    elif not as_it_stands(Editor(), rule):
        yield Check("warning", f"{name} was deleted from its files, so no agent loads it.", undo)
    else:
        root = Path(rule.files[0].path).parent if root and rule.files and is_bare(root) else root
        for agent in rule.agents:
            if marker("rule", rule.id) not in (given := instructions(agent, root)) and not holds(given, rule.text):
                fix = f"`extractor rules edit {rule.id} --agent {agent}` puts it where it is loaded, or says why not."
                yield Check("problem", f"{name} is no longer loaded by {agent}.", fix)


def _is_published(state: Path) -> bool:
    try:
        return isinstance(json.loads((state / RULES_FILE).read_bytes()), list)
    except (OSError, ValueError):
        return False


def _hook(agent: str, state: Path, guarded: list[str]) -> Iterator[Check]:
    again = f"Run `extractor connect {agent}`."
    if not (command := connected(agent).get(HOOKS[agent].before_shell)):
        if guarded:
            yield Check(
                "warning", f"{agent} is not connected, so the guard of {', '.join(guarded)} does nothing there.", again
            )
        return
    program, its_state = program_and_state(command)
    if not ask([str(program), "-EP", "-c", "import extractor.hook"]).ok:
        yield Check("problem", f"The hook in {agent} needs lesson-extractor in {program}, and it is gone.", again)
    elif real(its_state) != real(state):
        yield Check("warning", f"The hook in {agent} takes its rules from {its_state}, not {state}.", again)
    elif fix := HOOKS[agent].why_idle():
        yield Check("warning", f"{agent} is connected, but does not run the hook.", fix)
    else:
        yield Check("ok", f"{agent} is connected.")

"""Checks a guard before it is stored, says where it acts, and counts what it has stopped."""

import shlex
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from extractor.agents.connect import HOOKS
from extractor.agents.hook_check import check_hook
from extractor.errors import UsageError
from extractor.hook import language
from extractor.hook.guard import either
from extractor.hook.language import GuardError, Parts
from extractor.hook.matching import forms_asked_for, forms_named
from extractor.hook.record import STOPS_FOLDER
from extractor.store.guards import Guard
from extractor.transcript.redaction import redact_rule
from extractor.transcript.text import one_line


def checked_guard(parts: Parts) -> Guard:
    """Build the guard that the user or a model asks for. Raise UsageError, with the reason, if it cannot be had."""
    try:
        language.check(parts)
        for name, values in parts.items():
            if any(redact_rule(value) != value for value in values):
                raise GuardError(f"The value of --{name} holds a secret.", name)
            is_glob = name in (language.AFTER_EDIT, language.UNLESS_EDITED)
            if is_glob and any(value.startswith(f"{Path.home()}/") for value in values):
                raise GuardError(f"The value of --{name} must start inside the project.", name)
    except GuardError as error:
        raise UsageError("usage", str(error), _example_for(error.flag)) from None
    return Guard.of({name: list(dict.fromkeys(map(one_line, values))) for name, values in parts.items()})


def _example_for(flag: str) -> str:
    if flag in (language.AFTER_EDIT, language.UNLESS_EDITED):
        return f'Give a pattern of paths, as in --{flag} "src/**".'
    if flag == language.CONTAINING:
        return f'Give a few words, as in --{flag} "production".'
    if flag:
        return f'Give its first words, as in --{flag} "git push".'
    return 'Give one whole guard, as in --remind "git push" --unless-ran "make test".'


def where_it_acts(guard: Guard, agents: Iterable[str], folder: Path | None, state: Path) -> list[str]:
    """Say what a guard does, in which of its rule's agents it acts now, and what the others need."""
    clauses = []
    fixes = []
    for agent in sorted(agents):
        if agent not in HOOKS:
            clauses.append(f"cannot act in {agent}, which has no hook")
            continue
        fault = check_hook(agent, state, [guard.parts], [folder] if folder else [])
        if not fault or not fault.stops_guards:
            clauses.append(f"acts in {agent}")
        elif fault.kind == "absent":
            clauses.append(f"does nothing in {agent} until you run `extractor connect {agent}`")
            continue
        else:
            clauses.append(f"does nothing in {agent} yet")
        if fault:
            fixes.append(str(fault))
    where = "; ".join(clauses) or "needs `extractor connect`"
    return [f"Its guard: {guard.sentence}", f"It {where}.", *fixes]


def runner_remarks(guard: Guard, rule_text: str) -> list[str]:
    """Say what becomes of a guarded command that the rule names behind a runner, as in `uv run pytest`."""
    remarks = []
    for command in guard.commands:
        forms = [form for form in forms_named(command, rule_text) if form not in guard.commands]
        if not forms:
            continue
        if forms_asked_for(command, rule_text):
            remarks.append(
                f"It lets {either(forms)} through, since the rule names that beside `{command}`. "
                f"To stop it too, add --{guard.kind} {shlex.quote(forms[0])}."
            )
        else:
            remarks.append(
                f"It also stops {either(forms)}. If the rule asks for that, "
                f"let its words name the bare `{command}` too, and the longer form will pass."
            )
    return remarks


def stops(state: Path, id: str = "*") -> dict[str, int]:
    """Return how often each rule's guard has stopped an agent, by the rule's id."""
    counts: Counter[str] = Counter()
    for file in state.glob(f"{STOPS_FOLDER}/{id}.*"):
        counts[file.name.rpartition(".")[0]] += file.stat().st_size
    return dict(counts)

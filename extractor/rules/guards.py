"""Checks a guard before it is stored, and counts what it has stopped since."""

from collections import Counter
from pathlib import Path

from extractor.errors import UsageError
from extractor.hook import language
from extractor.hook.language import GuardError, Parts
from extractor.hook.record import STOPS_FOLDER
from extractor.store.guards import Guard
from extractor.transcript.redaction import redact
from extractor.transcript.text import one_line


def checked_guard(parts: Parts) -> Guard:
    """Build the guard that the user or a model asks for. Raise UsageError, with the reason, if it cannot be had."""
    try:
        language.check(parts)
        for name, values in parts.items():
            if any(redact(value) != value for value in values):
                raise GuardError(f"The value of --{name} holds a secret.", name)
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


def stops(state: Path, id: str = "*") -> dict[str, int]:
    """Return how often each rule's guard has stopped an agent, by the rule's id."""
    counts: Counter[str] = Counter()
    for file in state.glob(f"{STOPS_FOLDER}/{id}.*"):
        counts[file.name.rpartition(".")[0]] += file.stat().st_size
    return dict(counts)

"""The cross-check by words: does an entry already record this incident, or a text already give this guidance?

Two mistakes in one task share the task's words, so those prove little. What tells them apart is the words that came
up only after the request. Both answers are "no" when in doubt: a duplicate costs less than a lost mistake.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import pairwise
from math import fsum

from extractor.notes.sections import Entry
from extractor.notes.vocabulary import meanings, related
from extractor.transcript.incidents import Incident
from extractor.wording.words import sentences

_ENOUGH = 0.93
_ENOUGH_IF_AGENT_WROTE = 0.3
_USUAL_TERMS = 25  # An incident with more shares some with any entry by chance.
_ENTRY_CHARS = 1500
_MOST_ENTRIES = 5000

# What a term of an entry proves, by where in the conversation it came up.
_AFTER_TASK, _IN_TASK_AND_FAULT, _IN_TASK = 1.0, 0.5, 0.1
_RELATED, _RELATED_TO_TASK = 0.6, 0.3
_UNEXPLAINED = -0.15
_PLAIN = (
    "add change check code create error file get issue line new output problem read result run set start test time "
    "update work write"
)

# Words around a rule that do not change what it asks for.
_ASIDE = (
    r"\b(?:(?:don't|do not|never) forget|from now on|going forward|in (?:the )?future|(?:next|every|each) time|please"
    r"|(?:in|for|on) (?:this|the|our|my) (?:repo(?:sitory)?|project|codebase|workspace)|at all times)\b"
)
_NEGATION = (
    r"\b(?:not|never|no(?![,.!])|don'?t|\w{2,6}n't|avoid|stop|cannot|instead of|rather than|without"
    r"|nicht|nie|niemals|keine?|statt|nunca|jamais|pas|não|не|никогда|вместо)\b|不要|不能|不用|禁止|别|而不是"
)
_CLAUSE = r"[;；，—–]|[,:.!?](?!\S)| - |\b(?:but|unless|because)\b"
_FORBIDDEN = r"\b(?:forbidden|banned|prohibited|disallowed|not (?:allowed|permitted))\b|ないで|禁止$"


def covering_entry(incident: Incident, entries: Sequence[Entry], *, agent_wrote_note: bool = False) -> Entry | None:
    """The entry that records `incident`. Less is asked of it if the agent wrote to the note at the time."""
    if not entries:
        return None
    task, fault, said = _terms(incident)
    weights = _weights(task, fault, said)
    scripts = set(map(_size, said))
    entries = entries[-_MOST_ENTRIES:]
    scores = [_score(entry.text[:_ENTRY_CHARS], weights, scripts) for entry in entries]
    chance = max(1, len(said) / _USUAL_TERMS)
    enough = chance * (_ENOUGH_IF_AGENT_WROTE if agent_wrote_note else _ENOUGH)
    return entries[scores.index(max(scores))] if max(scores) >= enough else None


def _terms(incident: Incident) -> tuple[set[str], set[str], set[str]]:
    """Those of the request, those of the complaint and the admission, and all."""

    def among(texts: Iterable[str]) -> set[str]:
        return {term for text in texts for term in meanings(text)}

    task = among(quote.text for quote in incident.context if quote.role == "user" and quote.time <= incident.time)
    deed = among([incident.summary, *(quote.text for quote in incident.context if quote.role == "assistant")])
    fault = among([incident.lesson, incident.rule, incident.cause, *(quote.text for quote in incident.evidence)])
    return task, fault, task | deed | fault


def _weights(task: set[str], fault: set[str], said: set[str]) -> dict[str, float]:
    weights = dict.fromkeys(related(said), _RELATED) | dict.fromkeys(related(task), _RELATED_TO_TASK)
    weights |= dict.fromkeys(said, _AFTER_TASK)
    weights |= {term: _IN_TASK_AND_FAULT if term in fault else _IN_TASK for term in task}
    return weights | {term: weights[term] / 2 for term in _passages(_PLAIN)[0] if term in weights}


def _score(entry: str, weights: dict[str, float], scripts: set[float]) -> float:
    """What the incident explains of the entry, less what it does not, at the entry's best passage."""
    best = 0.0
    for passage in _passages(entry):
        shared = passage.intersection(weights)
        count = sum(map(_size, shared))
        if count < 2:
            continue
        # Words in a script that the conversation never used say nothing either way.
        rest = sum(size for size in map(_size, passage - shared) if size in scripts)
        proof = fsum(weights[term] * _size(term) for term in shared)
        if count < 3 and rest > 2 * count:
            proof *= 0.65  # Two words often just name a thing, such as "the staging database".
        best = max(best, proof + _UNEXPLAINED * rest)
    return best


def _size(term: str) -> float:
    """Chinese and Japanese come as overlapping pairs of characters, about two to a word."""
    return 0.5 if "\u3040" <= term <= "\u9fff" else 1


@lru_cache(maxsize=20_000)
def _passages(entry: str) -> list[frozenset[str]]:
    """The terms of the whole entry, of each sentence, and of each two sentences in a row."""
    parts = [frozenset(meanings(sentence)) for sentence in sentences(entry)]
    return list(dict.fromkeys([frozenset().union(*parts), *parts, *(one | two for one, two in pairwise(parts))]))


def states(text: str, guidance: str) -> bool:
    """Whether `text`, an entry or a whole rules file, already gives `guidance`, and not its opposite."""
    wanted = _stances(guidance)
    return bool(wanted) and any(_agrees(statement, wanted) for statement in _statements(text))


def contradicts(one: str, other: str) -> bool:
    """Whether two pieces of guidance name the same things, and one is for what the other is against."""
    ours, theirs = _stances(one), _stances(other)
    return ours.keys() == theirs.keys() and ours != theirs


def _agrees(statement: dict[str, bool], wanted: dict[str, bool]) -> bool:
    shared = wanted.keys() & statement.keys()
    if not shared or any(statement[term] != wanted[term] for term in shared):
        return False
    missing, extra = wanted.keys() - shared, statement.keys() - shared
    if not missing:
        return len(shared) > 1 or len(extra) < 2
    if any(term.isdigit() for term in missing):
        return False
    if any(wanted.values()) and not any(wanted[term] for term in missing):
        return len(extra) < len(shared)  # "Use pnpm" is enough for "Use pnpm, not npm".
    # A word left out may be a detail. A word swapped for another makes it a different rule.
    return len(shared) >= len(missing) * (5 if extra else 3)


@lru_cache(maxsize=512)
def _statements(text: str) -> list[dict[str, bool]]:
    return [_stances(part) for paragraph in _paragraphs(text) for part in _with_pairs(sentences(paragraph))]


def _paragraphs(text: str) -> Iterator[str]:
    """Bullets and paragraphs, unwrapped. Code blocks and comments are examples, not guidance."""
    prose = re.sub(r"(?ms)^[ \t]{0,8}(```|~~~).*?(?:^[ \t]{0,8}\1|\Z)|<!--.*?(?:-->|\Z)", "\n", text)
    for paragraph in re.split(r"\n(?![ \t]{0,8}[a-z(`])", prose):
        yield re.sub(r"\[[A-Z]+\]|\(severity: \w+\)|[*`]", "", " ".join(paragraph.split()))


def _with_pairs(parts: list[str]) -> list[str]:
    return [*parts, *map(" ".join, pairwise(parts))]


def _stances(sentence: str) -> dict[str, bool]:
    """Each term, and whether the sentence is for it or against it."""
    stances: dict[str, bool] = {}
    text = re.sub(r"[A-Z]+(?![a-z])|\b[A-Z]", lambda word: word[0].lower(), sentence.replace("’", "'"))
    for clause in re.split(_CLAUSE, re.sub(_ASIDE, "", text)):
        if re.search(_FORBIDDEN, clause):
            clause = "never " + re.sub(_FORBIDDEN, "", clause)
        elif "without" in clause and len(re.findall(_NEGATION, clause)) == 2:
            clause = re.sub(_NEGATION, "", clause)  # "Never push without testing" is "Test, then push".
        for number, part in enumerate(re.split(_NEGATION, re.sub(r"\bprefer\b(.{1,80}?) over ", r"\1 not ", clause))):
            for term in meanings(part):
                stances.setdefault(term, number == 0)
    stances.pop("run", None)
    return stances

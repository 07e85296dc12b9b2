"""The one measure of likeness, by words. Every answer is "no" when in doubt."""

import re
from collections.abc import Iterable, Set
from functools import lru_cache
from itertools import pairwise

from msgspec import Struct

from extractor.wording.words import sentences, terms

# What a sentence of guidance asks for, what it forbids, and on what occasion.

# Words around a rule that do not change what it asks for.
_ASIDE = re.compile(
    r"\b(?:(?:don'?t|do not|never) forget|from now on|going forward|in (?:the )?future|at all times|go ahead"
    r"|(?:in|for|on) (?:this|the|our|my) (?:repo(?:sitory)?|project|codebase|workspace)|first(?=\W*$)"
    r"|(?:next|every|each) time(?! (?:you|we|i)\b))\b|[*`]"
)
_NOT = (
    r"\b(?:not|never|no(?![,.!])|don'?t|\w{2,6}n't|avoid|stop|cannot|instead of|rather than|without"
    r"|nicht|nie|niemals|keine?|statt|nunca|jamais|pas|não|не|никогда|вместо)\b|不要|不能|不用|禁止|别|而不是"
)
_OCCASION = r"\b(?:before|prior to|after|when(?:ever)?|if|unless|once|while|for|(?:next|every|each) time)\b"
_CLAUSE_END = re.compile(r"[;；，—–()]|[,:.!?](?!\S)| - |\bbut\b")
_REASON = re.compile(r"\b(?:because|so that|otherwise)\b[^.;]*")
_TURN = re.compile(rf"({_NOT})|({_OCCASION})")
_REWORDINGS = [
    (re.compile(r"^(.*)(?:\b(?:forbidden|banned|prohibited|not (?:allowed|permitted))\b|ないで|禁止$)"), r"never \1"),
    (re.compile(rf"^(.*?)(?:{_NOT})(.+?)\b(?:without|unless|until)\b(.+)"), r"\1 \3 before \2"),
    (re.compile(r"\bprefer\b(.+?) (?:over|to) "), r"use \1 not "),
    (re.compile(r"\b(?:creat|writ|includ)(?:e|ing)\b"), "add"),
]
_LONGEST = 600


class Demand(Struct, frozen=True):
    terms: frozenset[str]
    asked: frozenset[str]
    refused: frozenset[str]
    bans: list[frozenset[str]]  # What is refused, phrase by phrase.
    occasion: frozenset[str]  # When, or for what.
    order: str  # "before", "after" or nothing.
    is_choice: bool  # It picks a thing to use.


@lru_cache(maxsize=8192)
def demand_of(guidance: str) -> Demand:
    text = _ASIDE.sub("", _REASON.sub("", guidance[:_LONGEST].replace("’", "'").casefold()))
    clauses = [_reworded(clause) for clause in _CLAUSE_END.split(text)]
    asked: list[str] = []
    occasion: list[str] = []
    bans: list[frozenset[str]] = []
    for clause in clauses:
        start, *rest = _TURN.split(clause)
        asked += terms(start)
        for negation, phrase in zip(rest[::3], rest[2::3], strict=True):
            if negation:
                bans.append(frozenset(terms(phrase)))
            else:
                occasion += terms(phrase)
    refused, whole = frozenset[str]().union(*bans), " ".join(clauses)
    order = re.search(r"\b(?:before|after)\b", whole)
    return Demand(
        refused.union(asked, occasion),
        frozenset(asked),
        refused,
        bans,
        frozenset(occasion),
        order[0] if order else "",
        "use" in re.split(_NOT, whole)[0].split(),
    )


def _reworded(clause: str) -> str:
    """ "Never push without testing" as "testing before push", and the like."""
    for pattern, replacement in _REWORDINGS:
        clause = pattern.sub(replacement, clause)
    return clause


OVERLAP = 0.5

# These tell one instruction from another ("fix it", "check it"), but say nothing of what it is about.
_VAGUE = frozenset(
    terms("ask broken change check continue error fail first fix help issue miss point problem proceed time wait work")
)
_EXAMPLES = re.compile(r"(?ms)^[ \t]{0,8}(```|~~~).*?(?:^[ \t]{0,8}\1|\Z)|<!--.*?(?:-->|\Z)")
_PARAGRAPH_END = re.compile(r"\n(?![ \t]{0,8}[a-z(`])")
_LABELS = re.compile(r"\[[A-Z]+\]|\(severity: \w+\)")
_ITEM = re.compile(r"^\s*(?:[-*+]|\d+[.)]) ")
_LIST_OF_BANS = re.compile(r"(?i)\W*(?:(?!and )\w+ ){0,3}(?:never|don['’]?t['’]?s?|not|avoid)(?: do)?\W*")


def subject_of(*texts: str) -> list[str]:
    """The telling terms, in order, each once."""
    found = (term for text in texts for term in terms(text))
    return list(dict.fromkeys(term for term in found if term not in _VAGUE and not term.isdigit() and len(term) > 1))


@lru_cache(maxsize=8192)
def subject(text: str) -> frozenset[str]:
    return frozenset(subject_of(text))


def size(found: Iterable[str]) -> float:
    """About how many words these terms are. Chinese and Japanese come as pairs of characters, two or so to a word."""
    return sum(0.5 if "\u3040" <= term <= "\u9fff" else 1 for term in found)


def share(one: Set[str], other: Set[str]) -> float:
    """How much of two subjects is common to both, from 0 to 1."""
    return 2 * len(one & other) / max(1, len(one) + len(other))


def likeness(a: str, b: str) -> float:
    """How far two texts are about the same thing, from 0 to 1. Contraries are very much alike."""
    return share(subject(a), subject(b))


def overlaps(a: str, b: str) -> bool:
    """Whether two rules cover so much the same ground that their owner might merge them."""
    ours, theirs = subject(a), subject(b)
    is_close = share(ours, theirs) > OVERLAP or (len(ours & theirs) > 1 and (ours <= theirs or theirs <= ours))
    return is_close or _gives(demand_of(a), demand_of(b)) or _gives(demand_of(b), demand_of(a))


def says_the_same(a: str, b: str) -> bool:
    """Whether two sentences of guidance are plainly one instruction."""
    ours, theirs = demand_of(a), demand_of(b)
    return _gives(ours, theirs) and _gives(theirs, ours)


def contradicts(a: str, b: str) -> bool:
    """Whether the two cannot both be followed."""
    ours, theirs = demand_of(a), demand_of(b)
    if ours.occasion and theirs.occasion and not (ours.occasion <= theirs.occasion or theirs.occasion <= ours.occasion):
        return False
    return (_forbids(ours, theirs) or _forbids(theirs, ours) or _are_rivals(ours, theirs)) and not says_the_same(a, b)


def holds(document: str, guidance: str) -> bool:
    """Whether an instruction file, or an entry of a note, already gives `guidance`."""
    wanted = demand_of(guidance)
    needed = max(1, len(wanted.asked or wanted.refused) // 2)
    near = (parts for known, parts in _paragraphs(document) if len(known & wanted.terms) >= needed)
    return any(_gives(demand_of(part), wanted) for parts in near for part in parts)


@lru_cache(maxsize=512)
def _paragraphs(document: str) -> list[tuple[frozenset[str], list[str]]]:
    """The terms of each bullet or paragraph, with its sentences and each two in a row."""
    found, lead = [], ""
    for paragraph in filter(None, _PARAGRAPH_END.split(_EXAMPLES.sub("\n", document))):
        text = " ".join(_LABELS.sub("", _ITEM.sub("", paragraph)).split())
        if not _ITEM.match(paragraph):
            lead = "never " if _LIST_OF_BANS.fullmatch(text[:80]) else ""
        parts = sentences(lead + text)
        found.append((frozenset(terms(text)), [*parts, *map(" ".join, pairwise(parts))]))
    return found


def _gives(given: Demand, wanted: Demand) -> bool:
    """Whether somebody who was told `given` need not be told `wanted`."""
    return (
        _leaves_out_little(given, wanted)
        and not _differ(given, wanted)
        and not any(map(str.isdigit, wanted.terms - given.terms))
    )


def _leaves_out_little(given: Demand, wanted: Demand) -> bool:
    shared, missing, extra = wanted.terms & given.terms, wanted.terms - given.terms, given.terms - wanted.terms
    if not (told := len(shared - {"run"})):
        return False
    if not missing or (missing == {"run"} and not extra):
        return len(extra) <= (4 * told if told > 1 else 1)
    if wanted.is_choice and wanted.asked and missing <= wanted.refused and not given.refused:
        return len(extra) < told  # "Use pnpm" is enough for "Use pnpm, not npm".
    if told < len(missing) * (8 if extra else 3):
        return False  # A word left out may be a detail. A word swapped for another makes it a different rule.
    return not any(part and part <= missing for part in (wanted.asked - {"run"}, wanted.refused, wanted.occasion))


def _differ(one: Demand, other: Demand) -> bool:
    """Whether the same words stand on opposite sides, or in another order of time."""
    for ours, theirs in ((one, other), (other, one)):
        banned = ours.refused - ours.asked
        if banned & (theirs.asked - theirs.refused) or (banned and not theirs.refused and banned <= theirs.terms):
            return True
    is_swapped = bool(one.asked & other.occasion - other.asked and other.asked & one.occasion - one.asked)
    return is_swapped != (one.order != other.order) if one.order and other.order else False


def _forbids(one: Demand, other: Demand) -> bool:
    return any(ban & other.asked and ban <= other.asked | other.occasion for ban in one.bans if not ban <= one.asked)


def _are_rivals(one: Demand, other: Demand) -> bool:
    """Whether each picks another tool or number for the same purpose."""
    ours, theirs = one.asked - other.terms, other.asked - one.terms
    if not ours or not theirs or one.terms - ours != other.terms - theirs or one.terms == ours:
        return False
    return all(map(str.isdigit, ours | theirs)) or (one.is_choice and other.is_choice and not one.asked & other.asked)

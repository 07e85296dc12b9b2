"""Reads what a sentence of guidance asks for, what it forbids and on what occasion, and compares two such demands."""

import re
from functools import lru_cache

from msgspec import Struct

from extractor.wording.words import terms

Terms = frozenset[str]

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
_NOT_OR_OCCASION = re.compile(rf"({_NOT})|({_OCCASION})")
# These bring different ways to say one thing into one form: "never push without testing" is "testing before push".
_REWORDINGS = [
    (re.compile(r"^(.*)(?:\b(?:forbidden|banned|prohibited|not (?:allowed|permitted))\b|ないで|禁止$)"), r"never \1"),
    (re.compile(rf"^(.*?)(?:{_NOT})(.+?)\b(?:without|unless|until)\b(.+)"), r"\1 \3 before \2"),
    (re.compile(r"\bprefer\b(.+?) (?:over|to) "), r"use \1 not "),
    (re.compile(r"\b(?:creat|writ|includ)(?:e|ing)\b"), "add"),
]
_LONGEST = 600
# "Run the tests" and "test" ask for the same, so this term counts for little.
_RUN = frozenset({"run"})


class Demand(Struct, frozen=True):
    """The terms of a sentence of guidance, by the part that they play."""

    terms: Terms
    asked: Terms
    refused: Terms
    bans: list[Terms]  # What is refused, phrase by phrase.
    occasion: Terms  # When, or for what.
    order: str  # "before", "after" or nothing.
    is_choice: bool  # It picks a thing to use.


@lru_cache(maxsize=8192)
def demand_of(guidance: str) -> Demand:
    """Sort the terms of a sentence of guidance into what it asks for, what it refuses and its occasion."""
    text = guidance[:_LONGEST].replace("’", "'").casefold()
    text = _ASIDE.sub("", _REASON.sub("", text))
    clauses = [_reworded(clause) for clause in _CLAUSE_END.split(text)]

    asked: list[str] = []
    occasion: list[str] = []
    bans: list[Terms] = []
    for clause in clauses:
        # After the opening come, again and again: a negation or None, an occasion's word or None, and a phrase.
        opening, *rest = _NOT_OR_OCCASION.split(clause)
        asked += terms(opening)
        for negation, phrase in zip(rest[::3], rest[2::3], strict=True):
            if negation:
                bans.append(frozenset(terms(phrase)))
            else:
                occasion += terms(phrase)

    refused = frozenset[str]().union(*bans)
    whole = " ".join(clauses)
    order = re.search(r"\b(?:before|after)\b", whole)
    before_any_ban = re.split(_NOT, whole)[0]
    return Demand(
        terms=refused.union(asked, occasion),
        asked=frozenset(asked),
        refused=refused,
        bans=bans,
        occasion=frozenset(occasion),
        order=order[0] if order else "",
        is_choice="use" in before_any_ban.split(),
    )


def implies(given: Demand, wanted: Demand) -> bool:
    """Return whether somebody who was told `given` need not be told `wanted`."""
    lacks_a_number = any(term.isdigit() for term in wanted.terms - given.terms)
    return _leaves_out_little(given, wanted) and not _takes_other_side(given, wanted) and not lacks_a_number


def conflict(first: Demand, second: Demand) -> bool:
    """Return whether, on one occasion, one forbids what the other asks for, or they pick different things."""
    if not (first.occasion <= second.occasion or second.occasion <= first.occasion):
        return False
    return _forbids(first, second) or _forbids(second, first) or _are_rivals(first, second)


def _reworded(clause: str) -> str:
    for pattern, replacement in _REWORDINGS:
        clause = pattern.sub(replacement, clause)
    return clause


def _leaves_out_little(given: Demand, wanted: Demand) -> bool:
    """Return whether `given` has all that matters of `wanted`, and not so much else that it is about something else."""
    shared_count = len((wanted.terms & given.terms) - _RUN)
    missing = wanted.terms - given.terms
    extra = given.terms - wanted.terms
    if not shared_count:
        return False
    if not missing or (missing == _RUN and not extra):
        most_extra = 4 * shared_count if shared_count > 1 else 1
        return len(extra) <= most_extra
    if wanted.is_choice and wanted.asked and missing <= wanted.refused and not given.refused:
        return len(extra) < shared_count  # "Use pnpm" is enough for "Use pnpm, not npm".

    # A word left out may be a detail. A word swapped for another makes it a different rule.
    shared_for_each_missing = 8 if extra else 3
    if shared_count < len(missing) * shared_for_each_missing:
        return False
    parts = (wanted.asked - _RUN, wanted.refused, wanted.occasion)
    return not any(part and part <= missing for part in parts)


def _takes_other_side(first: Demand, second: Demand) -> bool:
    """Return whether the same words stand on opposite sides of a ban, or in another order of time."""
    if _bans_what_is_allowed(first, second) or _bans_what_is_allowed(second, first):
        return True
    if not first.order or not second.order:
        return False
    # "Test before you push" and "push after you test" swap both their parts and their order, and so agree.
    are_swapped = bool(first.asked & (second.occasion - second.asked) and second.asked & (first.occasion - first.asked))
    return are_swapped == (first.order == second.order)


def _bans_what_is_allowed(strict: Demand, other: Demand) -> bool:
    banned = strict.refused - strict.asked
    if banned & (other.asked - other.refused):
        return True
    return bool(banned) and not other.refused and banned <= other.terms


def _forbids(strict: Demand, other: Demand) -> bool:
    """Return whether a whole phrase that `strict` bans is asked for by `other`."""
    bans = [ban for ban in strict.bans if not ban <= strict.asked]
    return any(ban & other.asked and ban <= other.asked | other.occasion for ban in bans)


def _are_rivals(first: Demand, second: Demand) -> bool:
    """Return whether each picks another tool or number for the same purpose."""
    first_pick = first.asked - second.terms
    second_pick = second.asked - first.terms
    purpose = first.terms - first_pick
    if not first_pick or not second_pick or not purpose or purpose != second.terms - second_pick:
        return False
    if all(term.isdigit() for term in first_pick | second_pick):
        return True
    return first.is_choice and second.is_choice and not first.asked & second.asked

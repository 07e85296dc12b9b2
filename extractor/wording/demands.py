"""What a sentence of guidance asks for, what it forbids, and on what occasion."""

import re
from functools import lru_cache

from msgspec import Struct

from extractor.wording.words import terms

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

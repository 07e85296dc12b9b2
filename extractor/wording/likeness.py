"""Compares texts by their words: how alike they are, and whether two rules agree. In doubt, each answer is no."""

import re
from collections.abc import Iterable, Set
from functools import lru_cache
from itertools import pairwise

from msgspec import Struct

from extractor.wording.demands import conflict, demand_of, implies
from extractor.wording.words import sentences, terms

OVERLAP = 0.5

# These tell one instruction from another ("fix it", "check it"), but say nothing of what it is about.
_VAGUE = frozenset(
    terms("ask broken change check continue error fail first fix help issue miss point problem proceed time wait work")
)

# The parts of an instruction file.
_EXAMPLES = re.compile(r"(?ms)^[ \t]{0,8}(```|~~~).*?(?:^[ \t]{0,8}\1|\Z)|<!--.*?(?:-->|\Z)")
_PARAGRAPH_END = re.compile(r"\n(?![ \t]{0,8}[a-z(`])")
_LABELS = re.compile(r"\[[A-Z]+\]|\(severity: \w+\)")
_ITEM = re.compile(r"^\s*(?:[-*+]|\d+[.)]) ")
# A line such as "Never:", under which each item is a ban.
_LIST_OF_BANS = re.compile(r"(?i)\W*(?:(?!and )\w+ ){0,3}(?:never|don['’]?t['’]?s?|not|avoid)(?: do)?\W*")


class _Paragraph(Struct):
    """A bullet or a paragraph of an instruction file."""

    terms: frozenset[str]
    passages: list[str]  # Each sentence, and each two in a row.


def subject_of(*texts: str) -> list[str]:
    """Return the terms that say what the texts are about, in order and each once."""
    found = (term for text in texts for term in terms(text))
    return list(dict.fromkeys(term for term in found if term not in _VAGUE and not term.isdigit() and len(term) > 1))


@lru_cache(maxsize=8192)
def subject(text: str) -> frozenset[str]:
    """Return those terms of one text as a set."""
    return frozenset(subject_of(text))


def size(found: Iterable[str]) -> float:
    """Return about how many words these terms are. In Chinese and Japanese, two or so terms make a word."""
    return sum(0.5 if "\u3040" <= term <= "\u9fff" else 1 for term in found)


def share(first: Set[str], second: Set[str]) -> float:
    """Return how much of two subjects is common to both, from 0 to 1."""
    return 2 * len(first & second) / max(1, len(first) + len(second))


def likeness(first: str, second: str) -> float:
    """Return how far two texts are about the same thing, from 0 to 1. Contraries are very much alike."""
    return share(subject(first), subject(second))


def overlaps(first: str, second: str) -> bool:
    """Return whether two rules cover so much the same ground that their owner might merge them."""
    smaller, larger = sorted([subject(first), subject(second)], key=len)
    if share(smaller, larger) > OVERLAP or (len(smaller) > 1 and smaller <= larger):
        return True
    return _implies(first, second) or _implies(second, first)


def says_the_same(first: str, second: str) -> bool:
    """Return whether two sentences of guidance are plainly one instruction."""
    return _implies(first, second) and _implies(second, first)


def contradicts(first: str, second: str) -> bool:
    """Return whether two sentences of guidance cannot both be followed."""
    return conflict(demand_of(first), demand_of(second)) and not says_the_same(first, second)


def holds(document: str, guidance: str) -> bool:
    """Return whether an instruction file, or an entry of a note, already gives `guidance`."""
    wanted = demand_of(guidance)
    enough_terms = max(1, len(wanted.asked or wanted.refused) // 2)
    near = [paragraph for paragraph in _paragraphs(document) if len(paragraph.terms & wanted.terms) >= enough_terms]
    return any(_implies(passage, guidance) for paragraph in near for passage in paragraph.passages)


def _implies(given: str, wanted: str) -> bool:
    return implies(demand_of(given), demand_of(wanted))


@lru_cache(maxsize=512)
def _paragraphs(document: str) -> list[_Paragraph]:
    """Cut a document into its bullets and paragraphs, leaving out code and comments."""
    found = []
    is_list_of_bans = False
    for written in filter(None, _PARAGRAPH_END.split(_EXAMPLES.sub("\n", document))):
        text = " ".join(_LABELS.sub("", _ITEM.sub("", written)).split())
        if not _ITEM.match(written):
            is_list_of_bans = bool(_LIST_OF_BANS.fullmatch(text[:80]))
        parts = sentences(f"never {text}" if is_list_of_bans else text)
        pairs = [" ".join(pair) for pair in pairwise(parts)]
        found.append(_Paragraph(frozenset(terms(text)), parts + pairs))
    return found

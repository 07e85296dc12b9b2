"""Sentences and words, for everything that compares or quotes what was said."""

import re
from functools import lru_cache

_SENTENCE_END = re.compile(r"(?<=[.!?…])\s+|(?<=[。！？])|\n+")
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"([{_UNSPACED}]+)|[^\W_{_UNSPACED}]+")
_ENDING = re.compile(r"(?<=\w{3})(?:ations?|ions?|ating|ated|ates?|ing|ies|ied|ed|es|ly|e|y|(?<!s)s)$")
_COMMON = """
a about after again all also am an and any are as at be because been before being both but by can could d did didn do
does doesn doing don done for from get got had has have he her here him his how i if in into is isn it its just let ll
m me more my no not now of off ok okay on one only or our out over please re s she should so some still such t than
that the their them then there these they this those to too up us ve very was wasn we were what when where which while
who why will with would yes you your
"""
COMMON_WORDS = frozenset(_COMMON.split())


def sentences(text: str) -> list[str]:
    return [sentence for part in _SENTENCE_END.split(text) if (sentence := part.strip())]


def terms(text: str) -> list[str]:
    """The words of `text` that carry meaning, stemmed. Chinese and Japanese give pairs of characters."""
    found: list[str] = []
    for match in _WORD.finditer(text.casefold()):
        word = match[0]
        if match[1]:
            found += [word[i : i + 2] for i in range(max(1, len(word) - 1))]
        elif word not in COMMON_WORDS and len(word) <= 40:
            found.append(_stem(word))
    return found


@lru_cache(maxsize=20_000)
def _stem(word: str) -> str:
    stem = _ENDING.sub("", word)
    return stem[:-1] if len(stem) > 3 and stem[-1] == stem[-2] else stem

"""Tells a generated string from a word or a name, by the pairs of characters in it.

`pairs.txt` says how surprising each character is after each other one in ordinary talk about work, in bits.
`benchmarks/ordinary_talk.py` makes that file. A string looks generated when ordinary talk is a much worse
explanation of it than drawing its characters at random.
"""

import string
from functools import cache
from itertools import pairwise
from math import log2
from pathlib import Path

PAIRS = Path(__file__).with_name("pairs.txt")

# The rows and columns of the table. A space is a word's edge, and 0 stands for any digit.
CHARACTERS = " 0" + string.ascii_letters + string.punctuation

_DIGITS_AS_ZERO = str.maketrans(string.digits, "0" * 10)
_ALPHABETS = [frozenset(kind) for kind in (string.ascii_lowercase, string.ascii_uppercase, string.digits)]
_USUAL_SYMBOLS = 16  # Generators draw from about so many.


def randomness(text: str) -> float:
    """Return by how many bits chance explains `text` better than ordinary talk does. For a word it is below zero."""
    bits = _bits_of_pairs()
    outline = outline_of(text)
    as_talk = sum(bits.get(pair, 0) for pair in pairwise(outline)) + outline.count("0") * log2(10)
    return as_talk - len(text) * log2(_alphabet_size(text))


def outline_of(text: str) -> str:
    """Return `text` in the characters of the table, after the edge at which it starts."""
    return " " + text.translate(_DIGITS_AS_ZERO)


def _alphabet_size(text: str) -> int:
    size = sum(len(alphabet) for alphabet in _ALPHABETS if not alphabet.isdisjoint(text))
    return size if text.isalnum() and size else size + _USUAL_SYMBOLS


@cache
def _bits_of_pairs() -> dict[tuple[str, str], int]:
    """Read the table. It has one digit in base 36 for each pair."""
    rows = PAIRS.read_text("ascii").splitlines()
    return {
        (first, second): int(digit, 36)
        for first, row in zip(CHARACTERS, rows, strict=True)
        for second, digit in zip(CHARACTERS, row, strict=True)
    }

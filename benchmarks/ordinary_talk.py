"""Rebuilds the two files from which redaction knows what ordinary talk about work looks like.

    python -m benchmarks.ordinary_talk DATA

DATA is as for `benchmarks.detector.train`. One file counts pairs of characters. The other lists the single words that
at least three owners used.
"""

import argparse
import re
import textwrap
from collections import Counter
from itertools import pairwise
from math import log2
from pathlib import Path

from benchmarks.detector.corpus import labelled_sessions
from extractor.transcript.redaction.randomness import CHARACTERS, PAIRS, outline_of
from extractor.transcript.redaction.uncommon import COMMON_WORDS

SMOOTHING = 0.3
LEAST_OWNERS = 3
# Hashes and keys are what the table is to find, so it must not learn them.
GENERATED = re.compile(r"[0-9a-fA-F]{7}|(?:[A-Za-z]{1,3}\d{1,3}){3}|(?:[a-z]{1,2}[A-Z]{1,2}){4}")


def said_in(data: Path) -> set[tuple[str, str]]:
    """Return the owner and the text of each distinct turn of a human or an agent."""
    exchanges = ((session.owner, exchange) for session in labelled_sessions(data) for exchange in session.exchanges)
    return {(owner, turn.text) for owner, exchange in exchanges for turn in (exchange.human, *exchange.replies)}


def distinct_words(texts: list[str]) -> set[str]:
    words = {word.strip("\"'`*()[].,;:!?") for text in texts for word in text.split()}
    return {word for word in words if word.isascii() and len(word) < 80 and not GENERATED.search(word)}


def common_words(said: set[tuple[str, str]]) -> list[str]:
    uses = {(word, owner) for owner, text in said for word in re.findall(r"\b[a-z]{3,20}\b", text)}
    owners = Counter(word for word, _ in uses)
    return sorted(word for word, count in owners.items() if count >= LEAST_OWNERS)


def table_of(words: set[str]) -> str:
    counts = Counter(pair for word in words for pair in pairwise(outline_of(word)))
    rows = []
    for first in CHARACTERS:
        seen = [counts[first, second] + SMOOTHING for second in CHARACTERS]
        bits = [round(log2(sum(seen) / count)) for count in seen]
        rows.append("".join("0123456789abcdefghijklmnopqrstuvwxyz"[value] for value in bits))
    return "\n".join(rows) + "\n"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    said = said_in(parser.parse_args().data)
    PAIRS.write_text(table_of(distinct_words([text for _, text in said])), "ascii")
    COMMON_WORDS.write_text(textwrap.fill(" ".join(common_words(said)), 120) + "\n", "ascii")

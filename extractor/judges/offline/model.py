"""The trained model: a weight for each fact and word, added up. `benchmarks/detector/train.py` makes the file."""

from functools import cache
from itertools import repeat
from math import sqrt
from pathlib import Path

import msgspec

from extractor.judges.offline.features import facts_of, words_by_side
from extractor.judges.offline.reading import Reading

WEIGHTS = Path(__file__).with_name("weights.json")


class Model(msgspec.Struct):
    bias: float
    facts: dict[str, float]
    words: dict[str, dict[str, float]]  # For the human's turn, and for the opening of the reply.

    def score(self, reading: Reading) -> float:
        """Log-odds that the exchange shows a mistake."""
        score = self.bias + sum(map(self.facts.get, facts_of(reading), repeat(0.0)))
        for side, words in words_by_side(reading).items():
            score += word_share(words) * sum(map(self.words[side].get, words, repeat(0.0)))
        return round(score, 6)  # Sets are added up in no fixed order.


def word_share(words: set[str]) -> float:
    """How much each of `words` counts: a long turn must not weigh more for being long."""
    return 1 / sqrt(len(words) + 4)


@cache
def shipped() -> Model:
    return msgspec.json.decode(WEIGHTS.read_bytes(), type=Model)

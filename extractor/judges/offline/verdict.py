"""Decides whether an exchange shows a mistake. Plain cases are decided by rule, and the rest by trained weights."""

from functools import cache
from itertools import pairwise
from math import sqrt
from pathlib import Path
from typing import Literal

import msgspec

from extractor.judges.offline.features import facts_of, words_by_side
from extractor.judges.offline.reading import (
    ADMISSIONS,
    COMPLAINTS,
    CONCESSIONS,
    CORRECTIONS,
    OBJECTIONS,
    Reading,
    cues_of,
    topic_of,
)
from extractor.wording.sentences import OWN_PHRASE, Sentence

WEIGHTS_FILE = Path(__file__).with_name("weights.json")

Verdict = Literal["kept", "possible", "dropped"]

# The score that each verdict takes.
KEPT_IF_STRICT = 1.5
KEPT = 0.2
POSSIBLE = -2.1

# Past these, a phrase may be an aside in a long brief, or the agent muttering as it works.
PLAIN_SENTENCES = 5
PLAIN_REPLIES = 3

_AIMED_AT_AGENT = frozenset({"omitted", "blames", "demands_why", "reminds"})
_AMENDS = frozenset({"mends", "redoes", "recounts", "own_work", "diagnoses"})
_NOT_ABOUT_AGENT = frozenset({"outside", "relays", "dictates"})


class Weights(msgspec.Struct):
    """A logistic regression, with a weight for each fact and word. `benchmarks/detector/train.py` makes the file."""

    bias: float
    facts: dict[str, float]
    words: dict[str, dict[str, float]]  # For the human's turn, and for the opening of the reply.

    def score(self, reading: Reading) -> float:
        """Return the log-odds that the exchange shows a mistake."""
        score = self.bias + _sum_of(self.facts, facts_of(reading))
        for side, words in words_by_side(reading).items():
            score += word_share(words) * _sum_of(self.words[side], words)
        return round(score, 6)  # Sets are added up in no fixed order.


def _sum_of(weights: dict[str, float], names: set[str]) -> float:
    return sum(filter(None, map(weights.get, names)))


def word_share(words: set[str]) -> float:
    """Return how much each of `words` counts, so that a turn does not weigh more for being long."""
    return 1 / sqrt(len(words) + 4)


@cache
def shipped_weights() -> Weights:
    return msgspec.json.decode(WEIGHTS_FILE.read_bytes(), type=Weights)


def weigh(reading: Reading, weights: Weights, strict: bool) -> tuple[Verdict, str]:
    """Return the verdict on an exchange, and the reason that decided it."""
    human, agent = cues_of(reading.human), cues_of(reading.agent_sentences)
    if OWN_PHRASE in human or OWN_PHRASE in agent:
        return "kept", "It holds one of your own trigger phrases."
    excuse = _excuse(reading, human, agent)
    if excuse:
        return "dropped", excuse

    score = weights.score(reading)
    plain_reason = _plain_correction(reading, human) or _plain_admission(reading)
    if plain_reason and strict and score < KEPT:
        return "possible", plain_reason
    if plain_reason:
        return "kept", plain_reason
    if not reading.human and not agent & CONCESSIONS:
        return "dropped", "The human typed nothing, and the agent admits nothing."
    if score >= KEPT and _may_be_sympathy(reading, human, agent):
        return "possible", "The agent is sorry, but nobody says that it did anything."
    if score >= (KEPT_IF_STRICT if strict else KEPT):
        return "kept", "Taken together, this reads like a mistake being corrected or admitted."
    if score >= POSSIBLE:
        return "possible", "It may be a mistake, but ordinary talk often looks the same."
    return "dropped", "Nothing in it reads clearly as a correction or an admission."


def _excuse(reading: Reading, human: set[str], agent: set[str]) -> str:
    """Return why the words of a mistake are not meant as one here, or "" if they may be."""
    is_taken_seriously = "concedes" in agent or bool(reading.exchange.tools)
    if not is_taken_seriously:
        if human & {"jokes", "laughs"} or "jokes" in cues_of(reading.opening):
            return "It is said in jest."
        if "dictates" in human and not human & CORRECTIONS:
            return "The agent was asked to write or translate such words."
    if not human & COMPLAINTS and _admits_only_slips(reading):
        return "The agent mends a small slip as it works."
    if agent & CONCESSIONS or any(_is_correction(sentence, human) for sentence in reading.human):
        return ""
    if "own_fault" in human:
        return "The human takes the blame."
    if human & _NOT_ABOUT_AGENT:
        return "It is about somebody other than the agent."
    return ""


def _may_be_sympathy(reading: Reading, human: set[str], agent: set[str]) -> bool:
    is_only_sorry = agent & (CONCESSIONS | _AMENDS) == {"apologises"} and not reading.exchange.tools
    return is_only_sorry and not human & (CORRECTIONS | OBJECTIONS | {"addresses"})


def _admits_only_slips(reading: Reading) -> bool:
    concessions = [sentence.cues for sentence in reading.agent_sentences if sentence.cues & CONCESSIONS]
    return bool(concessions) and all("slip" in cues and "concedes" not in cues for cues in concessions)


def _is_correction(sentence: Sentence, cues_of_turn: set[str]) -> bool:
    """Return whether a sentence corrects the agent. If the human takes some blame, it must say "you"."""
    corrections = _AIMED_AT_AGENT if "own_fault" in cues_of_turn else CORRECTIONS
    return bool(sentence.cues & corrections) and not sentence.cues & _NOT_ABOUT_AGENT


def _plain_correction(reading: Reading, human: set[str]) -> str:
    """Return how the human's turn is plainly a correction, or "" if it is not."""
    if not human & CORRECTIONS or "disputes" in cues_of(reading.opening):
        return ""
    cues = cues_of(sentence for sentence in reading.human[:PLAIN_SENTENCES] if _is_correction(sentence, human))
    if cues & (CORRECTIONS - {"persists"}):
        return "The human plainly corrects the agent."
    if "persists" in cues and reading.follows_claim():
        return "The agent had reported it done, and the human says that it still fails."
    return ""


def _plain_admission(reading: Reading) -> str:
    """Return how the agent plainly admits a mistake, or "" if it does not."""
    said = reading.agent_sentences if len(reading.replies) <= PLAIN_REPLIES else reading.opening
    admissions = [sentence for sentence in said if sentence.cues & ADMISSIONS and "slip" not in sentence.cues]
    # In "My bad. That was a typo." the slip is all that is admitted.
    if admissions and ("slip" not in cues_of(said) or len(topic_of(admissions)) > 1):
        return "The agent plainly admits an error."
    if any("recalls" in first.cues and "reverses" in second.cues for first, second in pairwise(said)):
        return "The agent takes back what it said."
    return ""

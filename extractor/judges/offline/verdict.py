"""Whether an exchange shows a mistake, and why. Plain cases are settled by rule, and the rest by the model."""

from functools import cache
from itertools import pairwise, repeat
from math import sqrt
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct

from extractor.judges.offline.features import (
    ADMISSIONS,
    COMPLAINTS,
    CORRECTIONS,
    OBJECTIONS,
    YIELDINGS,
    Reading,
    cues_of,
    facts_of,
    topic_of,
    words_by_side,
)
from extractor.judges.offline.quotes import plain
from extractor.transcript.text import clip
from extractor.wording.sentences import OWN_PHRASE, Sentence

# The trained model: a weight for each fact and word, added up. `benchmarks/detector/train.py` makes the file.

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


Verdict = Literal["kept", "possible", "dropped"]

# The model's log-odds that each verdict takes.
STRICT = 1.5
KEPT = 0.2
POSSIBLE = -2.1

# Past these, a phrase may be an aside in a long brief or the agent muttering as it works.
PLAIN_SENTENCES = 5
PLAIN_REPLIES = 3

_AIMED_AT_AGENT = frozenset({"omitted", "blames", "demands_why", "reminds"})
_AMENDS = frozenset({"mends", "redoes", "recounts", "own_work", "diagnoses"})
_NOT_ABOUT_AGENT = frozenset({"outside", "relays", "dictates"})


class Explanation(Struct):
    verdict: Verdict
    reasons: list[str]


def weigh(reading: Reading, model: Model, strict: bool) -> tuple[Verdict, str]:
    """The verdict, and the reason that settled it."""
    human, agent = cues_of(reading.human), cues_of(sentence for _, sentence in reading.agent)
    if OWN_PHRASE in human or OWN_PHRASE in agent:
        return "kept", "It holds one of your own trigger phrases."
    if excuse := _excuse(reading, human, agent):
        return "dropped", excuse
    score = model.score(reading)
    if plain := _plain_correction(reading, human) or _plain_admission(reading):
        return "kept" if not strict or score >= KEPT else "possible", plain
    if not reading.human and not agent & YIELDINGS:
        return "dropped", "The human typed nothing, and the agent admits nothing."
    if score >= KEPT and _may_be_sympathy(reading, human, agent):
        return "possible", "The agent is sorry, but nobody says that it did anything."
    if score >= (STRICT if strict else KEPT):
        return "kept", "Taken together, this reads like a mistake being corrected or admitted."
    if score >= POSSIBLE:
        return "possible", "It may be a mistake, but ordinary talk often looks the same."
    return "dropped", "Nothing in it reads clearly as a correction or an admission."


def _excuse(reading: Reading, human: set[str], agent: set[str]) -> str:
    """Why the words of a mistake are not meant as one here, if they are not."""
    is_taken_up = "concedes" in agent or bool(reading.exchange.tools)
    if not is_taken_up and (human & {"jokes", "laughs"} or "jokes" in cues_of(reading.opening)):
        return "It is said in jest."
    if not is_taken_up and "dictates" in human and not human & CORRECTIONS:
        return "The agent was asked to write or translate such words."
    if not human & COMPLAINTS and _only_slips(reading):
        return "The agent mends a small slip as it works."
    if not agent & YIELDINGS and not any(_is_correction(sentence, human) for sentence in reading.human):
        if "own_fault" in human:
            return "The human takes the blame."
        if human & _NOT_ABOUT_AGENT:
            return "It is about somebody other than the agent."
    return ""


def _may_be_sympathy(reading: Reading, human: set[str], agent: set[str]) -> bool:
    is_only_sorry = agent & (YIELDINGS | _AMENDS) == {"apologises"} and not reading.exchange.tools
    return is_only_sorry and not human & (CORRECTIONS | OBJECTIONS | {"addresses"})


def _only_slips(reading: Reading) -> bool:
    yielding = [sentence for _, sentence in reading.agent if sentence.cues & YIELDINGS]
    return bool(yielding) and all("slip" in sentence.cues and "concedes" not in sentence.cues for sentence in yielding)


def _is_correction(sentence: Sentence, turn: set[str]) -> bool:
    corrections = sentence.cues & (_AIMED_AT_AGENT if "own_fault" in turn else CORRECTIONS)
    return bool(corrections) and not sentence.cues & _NOT_ABOUT_AGENT


def _plain_correction(reading: Reading, human: set[str]) -> str:
    if not human & CORRECTIONS or "disputes" in cues_of(reading.opening):
        return ""
    found = cues_of(sentence for sentence in reading.human[:PLAIN_SENTENCES] if _is_correction(sentence, human))
    if found & (CORRECTIONS - {"persists"}):
        return "The human plainly corrects the agent."
    if "persists" in found and reading.follows_claim():
        return "The agent had reported it done, and the human says that it still fails."
    return ""


def _plain_admission(reading: Reading) -> str:
    is_short = len(reading.replies) <= PLAIN_REPLIES
    said = [sentence for _, sentence in reading.agent] if is_short else reading.opening
    admissions = [sentence for sentence in said if sentence.cues & ADMISSIONS and "slip" not in sentence.cues]
    # In "My bad. That was a typo." the slip is all that is admitted.
    if admissions and ("slip" not in cues_of(said) or len(topic_of(admissions)) > 1):
        return "The agent plainly admits an error."
    if any("recalls" in one.cues and "reverses" in after.cues for one, after in pairwise(said)):
        return "The agent takes back what it said."
    return ""


# The cues of an exchange in plain words, for `explain`.

_HUMAN = {
    "own_fault": "blames themselves",
    "jokes": "is joking",
    "laughs": "is laughing",
    "changes_mind": "changes their mind",
    "outside": "blames somebody else",
    "wrong": "says that it is wrong",
    "omitted": "says that the agent left something out",
    "blames": "blames the agent",
    "demands_why": "asks why the agent did not do something",
    "reminds": "repeats an instruction",
    "persists": "says that it still fails",
    "regressed": "says that something stopped working",
    "lingers": "says that nothing has changed",
    "questions_act": "questions what the agent did",
    "broken": "reports a fault",
    "challenges": "challenges the agent",
    "restates": "says again what was wanted",
    "denies": "disagrees",
    "undo": "wants something undone",
    "criticises": "criticises the work",
    "annoyed": "is annoyed",
    "asks_why": "asks why",
    "doubts": "has doubts",
}
_AGENT = {
    "slip": "mentions a small slip",
    "courtesy": "apologises out of courtesy",
    "admits": "admits an error",
    "retracts": "takes back what it said",
    "confesses": "says what it failed to do",
    "faults": "finds fault with its own work",
    "concedes": "concedes the point",
    "credits": "credits the human with a catch",
    "apologises": "apologises",
    "disputes": "says that it was no mistake",
}
MOST_REASONS = 3


def observations(reading: Reading) -> list[str]:
    """`reading` is of a redacted exchange."""
    agent = [sentence for _, sentence in reading.agent]
    return _said("The human", reading.human, _HUMAN) + _said("The agent", agent, _AGENT)


def _said(speaker: str, sentences: list[Sentence], meanings: dict[str, str]) -> list[str]:
    found = []
    for sentence in sentences:
        if meaning := next((meaning for cue, meaning in meanings.items() if cue in sentence.cues), None):
            found.append(f"{speaker} {meaning}: “{clip(plain([sentence]), 120)}”")
    return found[:MOST_REASONS]

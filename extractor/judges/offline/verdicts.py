"""Whether an exchange shows a mistake, and why. Plain cases are settled by rule, and the rest by the model."""

from itertools import pairwise
from typing import Literal

from msgspec import Struct

from extractor.judges.offline.features import ADMISSIONS, COMPLAINTS, CORRECTIONS, OBJECTIONS, YIELDINGS
from extractor.judges.offline.model import Model
from extractor.judges.offline.reading import Reading, cues_of
from extractor.judges.offline.topics import topic_of
from extractor.wording.sentences import OWN_PHRASE, Sentence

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

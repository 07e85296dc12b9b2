"""The cues of an exchange in plain words, for `explain`."""

from extractor.judges.offline.passages import plain
from extractor.judges.offline.reading import Reading
from extractor.transcript.text import clip
from extractor.wording.sentences import Sentence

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

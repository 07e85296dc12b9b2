"""Puts the cues of an exchange into plain words, for `extractor explain`."""

from extractor.judges.offline.passages import joined
from extractor.judges.offline.reading import Reading
from extractor.transcript.text import clip
from extractor.wording.sentences import Sentence

MOST_FOR_A_SPEAKER = 3
QUOTE_CHARS = 120

# What each cue means. Of a sentence's cues, the one that comes first here is named.
_HUMAN_CUES = {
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
_AGENT_CUES = {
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


def observations(reading: Reading) -> list[str]:
    """Say what each side does, with a quotation. The reading must be of a redacted exchange."""
    by_human = _observed("The human", reading.human, _HUMAN_CUES)
    return by_human + _observed("The agent", reading.agent_sentences, _AGENT_CUES)


def _observed(speaker: str, sentences: list[Sentence], meanings: dict[str, str]) -> list[str]:
    found = []
    for sentence in sentences:
        shown = [meaning for cue, meaning in meanings.items() if cue in sentence.cues]
        if shown:
            found.append(f"{speaker} {shown[0]}: “{clip(joined([sentence]), QUOTE_CHARS)}”")
    return found[:MOST_FOR_A_SPEAKER]

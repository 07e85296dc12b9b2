"""What the trained weights are applied to: named facts about an exchange, and the words on each side.

The names of the facts are keys in `weights.json`.
"""

from extractor.judges.offline.reading import (
    ADMISSIONS,
    COMPLAINTS,
    CONCESSIONS,
    CORRECTIONS,
    FAILURES,
    OBJECTIONS,
    STILL_FAILING,
    Reading,
    cues_of,
)
from extractor.wording.sentences import Sentence

HUMAN_WORDS = 60
REPLY_WORDS = 30
REPLIES_IN_LONG_WORK = 8

_EXCUSES = frozenset({"own_fault", "changes_mind", "jokes", "laughs", "outside", "dictates", "relays"})
_ACCOUNTS_FOR_ITSELF = frozenset({"recounts", "recalls", "own_work"})
_TELLING_LATER = CONCESSIONS | {"own_work", "recalls", "candid", "disputes"}


def facts_of(reading: Reading) -> set[str]:
    """Return the names of the facts that hold of an exchange."""
    facts = {f"human {cue}" for cue in cues_of(reading.human)} | {f"reply {cue}" for cue in cues_of(reading.opening)}
    situation = _situation(reading)
    return facts | situation | _later_facts(reading) | _combined_facts(reading, is_an_answer="answers" in situation)


def words_by_side(reading: Reading) -> dict[str, set[str]]:
    """Return the first words of the human's turn and of the agent's reply."""
    return {"human": _words(reading.human, HUMAN_WORDS), "reply": _words(reading.opening, REPLY_WORDS)}


def _words(sentences: list[Sentence], most: int) -> set[str]:
    words = [word for sentence in sentences for word in sentence.words]
    return set(words[:most])


def _situation(reading: Reading) -> set[str]:
    """Return the facts about the turn's form and what led up to it."""
    exchange, previous = reading.exchange, reading.previous
    typed = exchange.human.text
    facts = {
        "first": not previous,
        "works long": len(reading.replies) >= REPLIES_IN_LONG_WORK,
        "pasted": exchange.human.pasted,
        "short": len(typed) < 25,
        "long": len(typed) > 600,
        "asks": "?" in typed or "？" in typed,
        "shouts": "!!" in typed or "??" in typed or "！！" in typed,
        "complained before": cues_of(reading.previous_human) & COMPLAINTS,
        "stopped": previous and previous.turns[-1].outcome in ("rejected", "interrupted"),
        "answers": previous and previous.turns[-1].text.endswith(("?", "？")),
    }
    return {name for name, holds in facts.items() if holds}


def _combined_facts(reading: Reading, is_an_answer: bool) -> set[str]:
    """Return the facts that join several cues, such as a complaint and the reply to it."""
    human, reply = cues_of(reading.human), cues_of(reading.opening)
    first_sentence = cues_of(reading.human[:1])
    facts = {
        "corrects": human & CORRECTIONS,
        "objects": human & OBJECTIONS,
        "reports": human & FAILURES,
        "complains": human & COMPLAINTS,
        "complains at once": first_sentence & COMPLAINTS,
        "complains twice": len(human & COMPLAINTS) > 1,
        "yields": reply & CONCESSIONS,
        "yields at once": cues_of(reading.opening[:1]) & CONCESSIONS,
        "complains and yields": human & COMPLAINTS and reply & CONCESSIONS,
        "reports after a claim": human & FAILURES and reading.follows_claim(),
        "lasts after a claim": human & STILL_FAILING and reading.follows_claim(),
        "refuses what was done": "denies" in first_sentence and not is_an_answer,
        "complains again": human & COMPLAINTS and cues_of(reading.previous_human) & COMPLAINTS,
        "complains of nothing done": human & COMPLAINTS and not reading.previous,
        "reports and is answered": human & FAILURES and reply & {"diagnoses", "mends", "redoes", "realises"},
        "objects and is heeded": human & OBJECTIONS and reply & {"mends", "redoes", "candid", "agrees"},
        "yields and recounts": reply & CONCESSIONS and reply & _ACCOUNTS_FOR_ITSELF,
        "complains and is answered for": human & COMPLAINTS and reply & _ACCOUNTS_FOR_ITSELF,
        "names an act that is mended": "addresses" in human and reply & {"mends", "redoes", "apologises"},
        "mends unasked": "mends" in reply and not human & {"requests", "undo", "changes_mind", "own_fault"},
        "admits": reply & ADMISSIONS,
        "excuses": human & _EXCUSES,
    }
    return {name for name, holds in facts.items() if holds}


def _later_facts(reading: Reading) -> set[str]:
    """Return the facts about what the agent says after its opening.

    Its first and last reply are said to the human. In between, it talks to itself.
    """
    facts = set()
    for reply, sentence in reading.after_opening:
        if "slip" in sentence.cues:
            continue
        facts |= {f"later {cue}" for cue in sentence.cues & _TELLING_LATER}
        place = "midway"
        if reply is reading.replies[0]:
            place = "first reply"
        elif reply is reading.replies[-1]:
            place = "last reply"
        if sentence.cues & ADMISSIONS:
            facts.add(f"{place} admits")
        if sentence.cues & CONCESSIONS:
            facts.add(f"{place} yields")
    concessions = [sentence for sentence in reading.agent_sentences if sentence.cues & CONCESSIONS]
    if len(concessions) > 1:
        facts.add("yields twice")
    return facts

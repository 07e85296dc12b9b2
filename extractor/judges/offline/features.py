"""What the model sees of an exchange: named facts, and the words on each side."""

from extractor.judges.offline.reading import Reading, cues_of
from extractor.wording.sentences import Sentence

CORRECTIONS = frozenset({"wrong", "omitted", "blames", "demands_why", "reminds", "persists"})
OBJECTIONS = frozenset(
    {"denies", "doubts", "challenges", "asks_why", "questions_act", "restates", "undo", "annoyed", "criticises"}
)
FAILURES = frozenset({"persists", "lingers", "broken", "regressed"})
COMPLAINTS = CORRECTIONS | OBJECTIONS | FAILURES
LASTING = frozenset({"persists", "lingers"})
EXCUSES = frozenset({"own_fault", "changes_mind", "jokes", "laughs", "outside", "dictates", "relays"})
ADMISSIONS = frozenset({"admits", "retracts"})
YIELDINGS = ADMISSIONS | {"confesses", "concedes", "credits", "apologises", "faults"}

HUMAN_WORDS = 60
REPLY_WORDS = 30
LONG_WORK = 8  # Replies.


def facts_of(reading: Reading) -> set[str]:
    human, opening = cues_of(reading.human), cues_of(reading.opening)
    facts = {f"human {cue}" for cue in human} | {f"reply {cue}" for cue in opening}
    facts |= _later(reading) | _situation(reading)
    sides = {
        "corrects": human & CORRECTIONS,
        "objects": human & OBJECTIONS,
        "reports": human & FAILURES,
        "complains": human & COMPLAINTS,
        "complains at once": cues_of(reading.human[:1]) & COMPLAINTS,
        "complains twice": len(human & COMPLAINTS) > 1,
        "yields": opening & YIELDINGS,
        "yields at once": cues_of(reading.opening[:1]) & YIELDINGS,
        "complains and yields": human & COMPLAINTS and opening & YIELDINGS,
        "reports after a claim": human & FAILURES and reading.follows_claim(),
        "lasts after a claim": human & LASTING and reading.follows_claim(),
        "refuses what was done": "denies" in cues_of(reading.human[:1]) and "answers" not in facts,
        "complains again": human & COMPLAINTS and cues_of(reading.before) & COMPLAINTS,
        "complains of nothing done": human & COMPLAINTS and not reading.previous,
        "reports and is answered": human & FAILURES and opening & {"diagnoses", "mends", "redoes", "realises"},
        "objects and is heeded": human & OBJECTIONS and opening & {"mends", "redoes", "candid", "agrees"},
        "yields and recounts": opening & YIELDINGS and opening & {"recounts", "recalls", "own_work"},
        "complains and is answered for": human & COMPLAINTS and opening & {"recounts", "recalls", "own_work"},
        "names an act that is mended": "addresses" in human and opening & {"mends", "redoes", "apologises"},
        "mends unasked": opening & {"mends"} and not human & {"requests", "undo", "changes_mind", "own_fault"},
        "admits": opening & ADMISSIONS,
        "excuses": human & EXCUSES,
    }
    return facts | {name for name, holds in sides.items() if holds}


def _later(reading: Reading) -> set[str]:
    """What is said in the first or last reply is said to the human; in between, the agent talks to itself."""
    facts = set()
    replies = reading.replies
    for turn, sentence in reading.later:
        if "slip" not in sentence.cues:
            cues = sentence.cues & (YIELDINGS | {"own_work", "recalls", "candid", "disputes"})
            place = "first reply" if turn is replies[0] else "last reply" if turn is replies[-1] else "midway"
            facts |= {f"later {cue}" for cue in cues}
            if cues & ADMISSIONS:
                facts.add(f"{place} admits")
            if cues & YIELDINGS:
                facts.add(f"{place} yields")
    if sum(bool(sentence.cues & YIELDINGS) for _, sentence in reading.agent) > 1:
        facts.add("yields twice")
    return facts


def _situation(reading: Reading) -> set[str]:
    exchange, previous = reading.exchange, reading.previous
    typed = exchange.human.text
    facts = {
        "first": not previous,
        "works long": len(reading.replies) >= LONG_WORK,
        "pasted": exchange.human.pasted,
        "short": len(typed) < 25,
        "long": len(typed) > 600,
        "asks": "?" in typed or "？" in typed,
        "shouts": "!!" in typed or "??" in typed or "！！" in typed,
        "complained before": cues_of(reading.before) & COMPLAINTS,
        "stopped": previous and previous.turns[-1].outcome in ("rejected", "interrupted"),
        "answers": previous and previous.turns[-1].text.endswith(("?", "？")),
    }
    return {name for name, holds in facts.items() if holds}


def words_by_side(reading: Reading) -> dict[str, set[str]]:
    return {"human": _words(reading.human, HUMAN_WORDS), "reply": _words(reading.opening, REPLY_WORDS)}


def _words(sentences: list[Sentence], most: int) -> set[str]:
    return set([word for sentence in sentences for word in sentence.words][:most])

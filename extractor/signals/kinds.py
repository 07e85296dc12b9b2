"""Which kinds of signal a human turn shows, how severe each is, and which sentences tell it."""

import re
from collections.abc import Iterator

from msgspec import Struct

from extractor.signals.choices import chosen, proposes, weighs_options
from extractor.signals.hits import Kind
from extractor.signals.reading import Said
from extractor.transcript.incidents import Severity
from extractor.wording.sentences import Splitter

REMARK_CHARS = 400
"""In a longer request, capitals are only stress."""

CONCESSION_CHARS = 200

_CORRECTIONS = ("correction", "wrong", "omitted", "blames", "reminds")
_DOUBTS = ("doubt", "denies", "challenges", "restates", "demands_why", "questions_act")
_CONCESSIONS = {"concedes", "credits", "apologises", "admits"}
_COMPLAINTS = ("friction", "critique", "repair", *_CORRECTIONS)
_GOODWILL = ("praise", "content", "approval")
_SPLITTER = Splitter()
_SHOUTING = re.compile(r"[!?！？]{2}|\b(?:WHY|STOP|STILL|WRONG|AGAIN|TOLD)\b")
_FIRM = re.compile(r"(?i)\b(?:always|never|ever|must)\b")


class Signal(Struct):
    kind: Kind
    severity: Severity
    telling: list[Said]


def signals_in(said: list[Said], offer: str, reply: str) -> Iterator[Signal]:
    """`offer` is the agent's last message before the turn and `reply` its first after. Neither is a signal itself."""
    corrections = _corrections(said, reply)
    friction = _friction(said, corrections)
    harm = bool(_having(said, "harm"))
    found = [
        friction,
        Signal("correction", "high" if harm or friction.severity == "high" else "medium", corrections),
        _preference(said),
        Signal("decision", "low", _decisions(said, offer)),
        _praise(said),
        Signal("approval", "low", _approvals(said, offer)),
        Signal("repair", "high" if harm else "medium", _having(said, "repair")),
        Signal("failure", "high" if harm else "medium", _lacking(_having(said, "failure", "persists"), "ailment")),
        Signal("workflow", "low", _having(said, "workflow")),
    ]
    return (signal for signal in found if signal.telling)


def _having(said: list[Said], *families: str) -> list[Said]:
    return [sentence for sentence in said if not sentence.families.keys().isdisjoint(families)]


def _lacking(said: list[Said], *families: str) -> list[Said]:
    return [sentence for sentence in said if sentence.families.keys().isdisjoint(families)]


def _corrections(said: list[Said], reply: str) -> list[Said]:
    """A polite doubt, such as "I thought we would retry?", is a correction if the agent gives way."""
    if _having(said, "own_fault"):
        return []
    if plain := _lacking(_having(said, *_CORRECTIONS), "absolves", "jokes", "relays", "dictates"):
        return plain
    doubts = _having(said, *_DOUBTS, *_COMPLAINTS, "blame", "insult")
    opening = _SPLITTER.split(reply[:CONCESSION_CHARS], "agent") if doubts else []
    return doubts if any(sentence.cues & _CONCESSIONS for sentence in opening) else []


def _friction(said: list[Said], corrections: list[Said]) -> Signal:
    """Profanity and shouting are only emphasis: they count beside a complaint, and never alone."""
    complaints = {*corrections, *_having(said, *_COMPLAINTS)}
    blamed = _having(said, "friction", "critique", "blame")
    insults = _having(said, "insult") or _lacking(_having(said, "filth"), "elsewhere")
    annoyed = _having(said, "friction")
    curses = [each for each in _having(said, "swearing") if _is_curse(each, said, {*corrections, *blamed})]
    if insults or curses:
        telling = {*insults, *curses, *complaints, *blamed}
        return Signal("friction", "high", [each for each in said if each in telling])
    if annoyed:
        return Signal("friction", "medium", annoyed)
    raised = _is_remark(said) and (_having(said, "sigh") or any(_SHOUTING.search(each.text) for each in said))
    return Signal("friction", "low", [each for each in said if raised and each in complaints])


def _is_curse(sworn: Said, said: list[Said], complaints: set[Said]) -> bool:
    """Whether its profanity is aimed at a complaint, in the same sentence or the next one either way."""
    if _is_cheer(sworn):
        return False
    if sworn in complaints or "repair" in sworn.families:
        return True
    if _having([sworn], "own_fault", "elsewhere") or (sworn.topic and not _is_remark(said)):
        return False
    at = said.index(sworn)
    return not complaints.isdisjoint(said[max(0, at - 1) : at + 2])


def _is_remark(said: list[Said]) -> bool:
    return sum(len(each.text) for each in said) <= REMARK_CHARS


def _is_cheer(sworn: Said) -> bool:
    """Whether its profanity stands nearer to goodwill than to any complaint: "fuck yeah, but you forgot the tests"."""
    places = sworn.families
    cues = places.keys() & {*_GOODWILL, *_COMPLAINTS, "blame", "insult"}
    aims = [(abs(places[cue] - places["swearing"]), cue in _GOODWILL) for cue in cues]
    return bool(aims) and min(aims)[1]


def _praise(said: list[Said]) -> Signal:
    # "Great job, you broke it again" is not praise, while "Great job, but you forgot one" is.
    sarcastic = _lacking(_having(said, "friction", "insult", *_CORRECTIONS), "contrast")
    sincere = [each for each in said if each not in sarcastic]
    if cheers := [each for each in _having(sincere, "swearing") if _is_cheer(each)]:
        return Signal("praise", "medium", cheers)
    return Signal("praise", "low", _having(sincere, "praise"))


def _preference(said: list[Said]) -> Signal:
    wishes = _having(said, "preference")
    return Signal("preference", "medium" if any(_FIRM.search(each.text) for each in wishes) else "low", wishes)


def _decisions(said: list[Said], offer: str) -> list[Said]:
    if plain := _having(said, "decision"):
        return plain
    if chosen(said, offer):
        return said[:2] if len(said[0].text) <= len("Q1.") else said[:1]
    leanings = _having(said, "leaning")
    return leanings if leanings and weighs_options(offer) else []


def _approvals(said: list[Said], offer: str) -> list[Said]:
    """A yes is a go-ahead only when the agent asked or proposed, and when it is more than that one word."""
    assents = [each for each in _having(said, "assent") if " " in each.text]
    return _having(said, "approval") or (assents if assents and proposes(offer) else [])

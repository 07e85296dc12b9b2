"""Deciding which kinds of signal a human turn shows, how severe each is, and which sentences tell it."""

import re

from msgspec import Struct

from extractor.signals.choices import chosen, proposes, weighs_options
from extractor.signals.hits import Kind
from extractor.signals.remarks import Remark
from extractor.transcript.incidents import Severity
from extractor.wording.sentences import Splitter

SHORT_TURN_CHARS = 400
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
    telling: list[Remark]  # The sentences that show it.


def signals_in(remarks: list[Remark], offer: str, reply: str) -> list[Signal]:
    """Return the signals in one human turn.

    `offer` is the agent's last message before the turn, and `reply` its first after. They decide unclear turns.
    """
    corrections = _corrections(remarks, reply)
    friction = _friction(remarks, corrections)
    trouble: Severity = "high" if _having(remarks, "harm") else "medium"
    candidates = [
        friction,
        Signal("correction", "high" if friction.severity == "high" else trouble, corrections),
        _preference(remarks),
        Signal("decision", "low", _decisions(remarks, offer)),
        _praise(remarks),
        Signal("approval", "low", _approvals(remarks, offer)),
        Signal("repair", trouble, _having(remarks, "repair")),
        Signal("failure", trouble, _lacking(_having(remarks, "failure", "persists"), "ailment")),
        Signal("workflow", "low", _having(remarks, "workflow")),
    ]
    return [signal for signal in candidates if signal.telling]


def _having(remarks: list[Remark], *families: str) -> list[Remark]:
    return [remark for remark in remarks if remark.has(*families)]


def _lacking(remarks: list[Remark], *families: str) -> list[Remark]:
    return [remark for remark in remarks if not remark.has(*families)]


def _corrections(remarks: list[Remark], reply: str) -> list[Remark]:
    """Return the sentences that correct the agent. A polite doubt is one only if the agent gives way."""
    if _having(remarks, "own_fault"):
        return []
    plain = _lacking(_having(remarks, *_CORRECTIONS), "absolves", "jokes", "relays", "dictates")
    if plain:
        return plain
    doubts = _having(remarks, *_DOUBTS, *_COMPLAINTS, "blame", "insult")
    if not doubts:
        return []
    opening = _SPLITTER.split(reply[:CONCESSION_CHARS], "agent")
    return doubts if any(sentence.cues & _CONCESSIONS for sentence in opening) else []


def _friction(remarks: list[Remark], corrections: list[Remark]) -> Signal:
    """Find annoyance. Profanity and shouting are only emphasis: they count beside a complaint, and never alone."""
    complaints = {*corrections, *_having(remarks, *_COMPLAINTS)}
    blamed = _having(remarks, "friction", "critique", "blame")
    insults = _having(remarks, "insult") or _lacking(_having(remarks, "filth"), "elsewhere")
    curses = [sworn for sworn in _having(remarks, "swearing") if _is_curse(sworn, remarks, {*corrections, *blamed})]
    if insults or curses:
        telling = {*insults, *curses, *complaints, *blamed}
        return Signal("friction", "high", [remark for remark in remarks if remark in telling])
    annoyed = _having(remarks, "friction")
    if annoyed:
        return Signal("friction", "medium", annoyed)
    is_raised = any(remark.has("sigh") or _SHOUTING.search(remark.text) for remark in remarks)
    if is_raised and _is_short(remarks):
        return Signal("friction", "low", [remark for remark in remarks if remark in complaints])
    return Signal("friction", "low", [])


def _is_curse(sworn: Remark, remarks: list[Remark], complaints: set[Remark]) -> bool:
    """Tell whether a sentence's profanity is aimed at a complaint, in that sentence or the next one either way."""
    if _is_cheer(sworn):
        return False
    if sworn in complaints or sworn.has("repair"):
        return True
    if sworn.has("own_fault", "elsewhere") or (sworn.topic and not _is_short(remarks)):
        return False
    index = remarks.index(sworn)
    return not complaints.isdisjoint(remarks[max(0, index - 1) : index + 2])


def _is_short(remarks: list[Remark]) -> bool:
    return sum(len(remark.text) for remark in remarks) <= SHORT_TURN_CHARS


def _is_cheer(sworn: Remark) -> bool:
    """Tell whether a sentence's profanity stands nearer to goodwill than to any complaint."""
    places = sworn.families

    def distance(families: tuple[str, ...]) -> float:
        distances = [abs(places[family] - places["swearing"]) for family in families if family in places]
        return min(distances, default=float("inf"))

    return distance(_GOODWILL) < distance((*_COMPLAINTS, "blame", "insult"))


def _praise(remarks: list[Remark]) -> Signal:
    # "Great job, you broke it again" is not praise, while "Great job, but you forgot one" is.
    sarcastic = _lacking(_having(remarks, "friction", "insult", *_CORRECTIONS), "contrast")
    sincere = [remark for remark in remarks if remark not in sarcastic]
    cheers = [sworn for sworn in _having(sincere, "swearing") if _is_cheer(sworn)]
    if cheers:
        return Signal("praise", "medium", cheers)
    return Signal("praise", "low", _having(sincere, "praise"))


def _preference(remarks: list[Remark]) -> Signal:
    wishes = _having(remarks, "preference")
    is_firm = any(_FIRM.search(wish.text) for wish in wishes)
    return Signal("preference", "medium" if is_firm else "low", wishes)


def _decisions(remarks: list[Remark], offer: str) -> list[Remark]:
    """Return the sentences that decide: in so many words, by picking an option, or by leaning toward one."""
    plain = _having(remarks, "decision")
    if plain:
        return plain
    if chosen(remarks, offer):
        is_only_a_number = len(remarks[0].text) <= len("Q1.")
        return remarks[:2] if is_only_a_number else remarks[:1]
    leanings = _having(remarks, "leaning")
    return leanings if leanings and weighs_options(offer) else []


def _approvals(remarks: list[Remark], offer: str) -> list[Remark]:
    """Return the go-aheads. A yes is one only if the agent asked or proposed, and if it is more than that word."""
    plain = _having(remarks, "approval")
    if plain:
        return plain
    assents = [assent for assent in _having(remarks, "assent") if " " in assent.text]
    return assents if assents and proposes(offer) else []

"""Which kinds of signal a human turn shows, how severe each is, and which sentences tell it."""

import re
from collections.abc import Callable, Iterator

from msgspec import Struct

from extractor.judges.incidents import Severity
from extractor.signals.choices import chosen, questions
from extractor.signals.hits import Kind
from extractor.signals.reading import Sentence

_COMPLAINTS = ("friction", "critique", "correction", "repair")
_GOODWILL = ("praise", "pleased", "approval")
_SHOUTING = re.compile(r"[!?！？]{2}|\b(?:WHY|STOP|STILL|WRONG|AGAIN|TOLD)\b")
_FIRM = re.compile(r"(?i)\b(?:always|never|ever|must)\b")


class Signal(Struct):
    kind: Kind
    severity: Severity
    telling: list[Sentence]


def signals_in(said: list[Sentence], offer: str, is_mistake: Callable[[], bool]) -> Iterator[Signal]:
    """`offer` is the agent's last message before the turn. `is_mistake` is the judge, asked only in case of doubt."""
    corrections = _corrections(said, is_mistake)
    friction = _friction(said, corrections)
    harm = bool(_having(said, "harm"))
    preferences = _having(said, "preference")
    found = [
        friction,
        Signal("correction", "high" if harm or friction.severity == "high" else "medium", corrections),
        Signal("preference", "medium" if any(_FIRM.search(each.meant) for each in preferences) else "low", preferences),
        Signal("decision", "low", _having(said, "decision") or (said[:1] if chosen(said, offer) else [])),
        _praise(said),
        Signal("approval", "low", _approvals(said, offer)),
        Signal("repair", "high" if harm else "medium", _having(said, "repair")),
        Signal("failure", "high" if harm else "medium", _having(said, "failure")),
        Signal("workflow", "low", _having(said, "workflow")),
    ]
    return (signal for signal in found if signal.telling)


def _having(said: list[Sentence], *families: str) -> list[Sentence]:
    return [sentence for sentence in said if not sentence.families.isdisjoint(families)]


def _corrections(said: list[Sentence], is_mistake: Callable[[], bool]) -> list[Sentence]:
    if _having(said, "own_fault"):
        return []
    if plain := _having(said, "correction"):
        return plain
    doubts = _having(said, "doubt", "critique", "friction", "insult", "repair")
    return doubts if doubts and is_mistake() else []


def _friction(said: list[Sentence], corrections: list[Sentence]) -> Signal:
    """Profanity and shouting are only emphasis: they count beside a complaint, and never alone."""
    complaints = [each for each in said if each in corrections or not each.families.isdisjoint(_COMPLAINTS)]
    insults, annoyed = _having(said, "insult"), _having(said, "friction")
    curses = [each for each in _having(said, "swearing") if each in complaints or _is_outburst(each)]
    if insults or (complaints and curses):
        return Signal("friction", "high", [each for each in said if each in insults + curses + complaints])
    if annoyed:
        return Signal("friction", "medium", annoyed)
    raised = _having(said, "sigh") or _SHOUTING.search("".join(each.meant for each in said))
    return Signal("friction", "low", complaints if raised else [])


def _is_outburst(sentence: Sentence) -> bool:
    """Swearing with no subject of its own, which takes its aim from the sentences around it."""
    return sentence.families.isdisjoint((*_GOODWILL, "own_fault")) and not sentence.topic


def _praise(said: list[Sentence]) -> Signal:
    sworn = [each for each in _having(said, "swearing") if each.families.isdisjoint((*_COMPLAINTS, "insult"))]
    if cheers := _having(sworn, *_GOODWILL):
        return Signal("praise", "medium", cheers)
    # "Great job, you broke it again" is not praise.
    sincere = [each for each in said if each.families.isdisjoint(("friction", "insult", "correction"))]
    return Signal("praise", "low", _having(sincere, "praise"))


def _approvals(said: list[Sentence], offer: str) -> list[Sentence]:
    """A yes is a go-ahead only when the agent asked, and when it is more than that one word."""
    assents = [each for each in _having(said, "assent") if " " in each.meant]
    return _having(said, "approval") or (assents if assents and questions(offer) else [])

"""Which kinds of signal a human turn shows, how severe each is, and which sentences tell it."""

import re
from collections.abc import Collection, Iterator
from functools import cache

from msgspec import Struct

from extractor.signals.hits import Kind
from extractor.transcript.incidents import Severity
from extractor.wording.cue_files import language
from extractor.wording.guidance import instructions_in
from extractor.wording.likeness import subject_of
from extractor.wording.sentences import SENTENCE_CHARS, Splitter, typed, without
from extractor.wording.words import sentences

# Reading a human turn: its own sentences, with the cues in each and what each is about.

_VOID_WHEN_ASKED = {"decision", "leaning", "approval", "assent", "praise", "content"}


class Said(Struct, eq=False):
    """One sentence."""

    text: str
    words: list[str]  # Without what it only mentions.
    families: dict[str, int]  # Each with how many words come before it.
    topic: list[str]

    @property
    def is_question(self) -> bool:
        return self.words[-1:] == ["?"]


def read(text: str, names: Collection[str] = ()) -> list[Said]:
    stated = [guidance.said for guidance in instructions_in(text) if guidance.is_standing]
    found = []
    for sentence in typed(text, names):
        families = sentence.places("human") | sentence.places("signal")
        if sentence.words[-1:] == ["?"] and "," not in sentence.words:
            families = {family: at for family, at in families.items() if family not in _VOID_WHEN_ASKED}
        if any(sentence.text in words for words in stated):
            families["preference"] = 0
        found.append(Said(sentence.text, sentence.words, families, topic_of(without(names, sentence.text))))
    return found


def families_in(sentence: str) -> set[str]:
    return {family for said in read(sentence) for family in said.families}


def topic_of(text: str) -> list[str]:
    return [term for term in subject_of(text[:SENTENCE_CHARS]) if term not in _feelings()]


@cache
def _feelings() -> frozenset[str]:
    return frozenset(subject_of(*language("english").listed("feeling")))


# Answers that settle a question that the agent asked: "B", "2, but keep the cache", "Postgres, please".
#
# A menu that only asks whether to carry on, or with which chore, settles nothing.

OFFER_CHARS = 4000
QUESTION_CHARS = 400
ANSWER_CHARS = 50

_BESIDE_AN_ANSWER = {"assent", "content", "pleased", "leaning", "elsewhere"}
_LABEL = r"(?P<label>[a-e]|[1-6])"
_PICK = re.compile(
    rf"(?i)(?:(?:ok|okay|yes|yeah|let'?s|do|go|with|try|option|approach)[, ]{{1,2}}){{0,4}}[(#]?{_LABEL}"
    r"(?:[.!]{0,3}$|\)|,(?! ?\d)| (?:--?|and|but|then|please|pls|is (?:better|fine|good|best))(?!\w)|[でだ吧])"
)
_OPTION = re.compile(
    rf"(?im)(?:^[ \t#*|-]{{0,8}}|(?<=[.:;?,] )|(?<= or ))(?:option |approach |方案 ?|案)?\(?{_LABEL}"
    r"(?=[.):：]|\*\*| [—–(-]).{2}[^\n;?]{0,200}?(?=\n|[;?]|[.,] | or |$)"
    rf"|(?:\((?=.\))|option )(?P<inline>[a-e1-6])\b[^\n;?,.(]{{0,200}}"
)
_NUMBERED = re.compile(r"(?i)q?1(?:[.)]$|[.):] )")
_WEIGHING = re.compile(r"(?i)recommend|trade-?off|\b(?:option|approach|alternative)|推奨|方針|建議|建议|方案")
_ALTERNATIVES = re.compile(r"(?i)\b(?:or|which|oder|ou|или)\b|还是|還是|どちら")


def chosen(said: list[Said], offer: str) -> str:
    """The option or question in the agent's `offer` that the human's words settle, if there is one."""
    if not said or said[0].is_question:
        return ""
    # "1." followed by more starts a list: of answers if the agent asked several things, else the human's own.
    if len(said) > 1 and _NUMBERED.match(said[0].text):
        asked = _questions(offer, OFFER_CHARS)
        return asked[0] if len(asked) > 1 and not said[1].is_question else ""
    if pick := _PICK.match(said[0].text):
        return _option(pick["label"].casefold(), offer[-OFFER_CHARS:])
    return _answered(said[0], offer) if len(said) == 1 else ""


def weighs_options(offer: str) -> bool:
    """Whether the agent laid out ways to go."""
    return bool(_WEIGHING.search(offer[-OFFER_CHARS:]))


def proposes(offer: str) -> bool:
    return bool(_questions(offer)) or any(_says(each, "proposing") for each in sentences(offer[-QUESTION_CHARS:]))


def _questions(offer: str, chars: int = QUESTION_CHARS) -> list[str]:
    """What the agent asked at the end of its message."""
    return [sentence for sentence in sentences(offer[-chars:]) if sentence.rstrip("*").endswith(("?", "？"))]


def _option(label: str, offer: str) -> str:
    options = {(match["label"] or match["inline"]).casefold(): match[0] for match in _OPTION.finditer(offer)}
    option = options.get(label, "") if len(options) > 1 else ""
    return "" if _says(option, "moving_on") else option


def _answered(answer: Said, offer: str) -> str:
    """A few words that name one side of an either-or question."""
    if len(answer.text) > ANSWER_CHARS or answer.families.keys() - _BESIDE_AN_ANSWER:
        return ""
    for question in filter(_ALTERNATIVES.search, _questions(offer)):
        named = set(answer.topic)
        if named and named < set(topic_of(question)) and not _says(question, "moving_on", "offering"):
            return question
    return ""


def _says(text: str, *families: str) -> bool:
    return not families_in(text).isdisjoint(families)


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

"""Answers that settle a question that the agent asked: "B", "2, but keep the cache", "Postgres, please".

A menu that only asks whether to carry on, or with which chore, settles nothing.
"""

import re

from extractor.signals.reading import Said, families_in, topic_of
from extractor.wording.words import sentences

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

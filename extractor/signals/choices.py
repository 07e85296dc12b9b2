"""Answers that settle a question that the agent asked: "B", "2, but keep the cache", "Postgres, please"."""

import re

from extractor.signals.languages import cues_in, topic_of
from extractor.signals.reading import Sentence
from extractor.transcript.words import sentences

OFFER_CHARS = 4000
QUESTION_CHARS = 400
ANSWER_CHARS = 50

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
_ALTERNATIVES = re.compile(r"(?i)\b(?:or|which|oder|ou|или)\b|还是|還是|どちら")


def chosen(said: list[Sentence], offer: str) -> str:
    """The option or question in the agent's `offer` that the human's words settle, if there is one."""
    if not said or _is_question(said[0].meant):
        return ""
    pick = _PICK.match(said[0].meant.strip())
    # "1." followed by more is the start of the human's own list.
    if pick and not (said[0].meant.rstrip(".)").isdigit() and len(said) > 1):
        return _option(pick["label"].casefold(), offer[-OFFER_CHARS:])
    return _answered(said[0], offer)


def questions(offer: str) -> list[str]:
    """What the agent asked at the end of its message."""
    return [sentence for sentence in sentences(offer[-QUESTION_CHARS:]) if _is_question(sentence)]


def _is_question(sentence: str) -> bool:
    return sentence.rstrip("*").endswith(("?", "？"))


def _option(label: str, offer: str) -> str:
    options = {(match["label"] or match["inline"]).casefold(): match[0] for match in _OPTION.finditer(offer)}
    option = options.get(label, "") if len(options) > 1 else ""
    return "" if _moves_on(option) else option


def _answered(answer: Sentence, offer: str) -> str:
    """A few words that name one side of an either-or question."""
    if len(answer.text) > ANSWER_CHARS or answer.families - {"assent", "pleased"}:
        return ""
    for question in filter(_ALTERNATIVES.search, questions(offer)):
        named = set(answer.topic)
        if named and named < set(topic_of(question)) and not _moves_on(question):
            return question
    return ""


def _moves_on(text: str) -> bool:
    """A menu that only asks whether to carry on, or with which chore, settles nothing."""
    return any(cue.family == "moving_on" for cue in cues_in(text))

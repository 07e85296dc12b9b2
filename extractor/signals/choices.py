"""Recognising answers that settle a question of the agent's: "B", "2, but keep the cache", "Postgres, please".

A menu that only asks whether to carry on, or with which chore, settles nothing. An *offer* is the agent's last message.
"""

import re

from extractor.signals.remarks import Remark, remarks_in, topic_of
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


def chosen(remarks: list[Remark], offer: str) -> str:
    """Return the option or question in the agent's `offer` that the human's words settle, or ""."""
    if not remarks or remarks[0].is_question:
        return ""
    # "1." followed by more starts a list: of answers if the agent asked several things, else the human's own.
    if len(remarks) > 1 and _NUMBERED.match(remarks[0].text):
        asked = _questions(offer, OFFER_CHARS)
        return asked[0] if len(asked) > 1 and not remarks[1].is_question else ""
    pick = _PICK.match(remarks[0].text)
    if pick:
        return _option(pick["label"].casefold(), offer[-OFFER_CHARS:])
    return _question_answered(remarks[0], offer) if len(remarks) == 1 else ""


def weighs_options(offer: str) -> bool:
    """Tell whether the agent laid out ways to go."""
    return bool(_WEIGHING.search(offer[-OFFER_CHARS:]))


def proposes(offer: str) -> bool:
    """Tell whether the agent ended with a question or a proposal."""
    if _questions(offer):
        return True
    return any(_says(sentence, "proposing") for sentence in sentences(offer[-QUESTION_CHARS:]))


def _questions(offer: str, chars: int = QUESTION_CHARS) -> list[str]:
    """Return what the agent asked at the end of its message."""
    return [sentence for sentence in sentences(offer[-chars:]) if sentence.rstrip("*").endswith(("?", "？"))]


def _option(label: str, offer: str) -> str:
    """Return the option with this label, if the agent offered several and it is more than carrying on."""
    options = {(match["label"] or match["inline"]).casefold(): match[0] for match in _OPTION.finditer(offer)}
    if len(options) < 2 or label not in options or _says(options[label], "moving_on"):
        return ""
    return options[label]


def _question_answered(answer: Remark, offer: str) -> str:
    """Return the either-or question of which a short `answer` names one side, or ""."""
    if len(answer.text) > ANSWER_CHARS or answer.families.keys() - _BESIDE_AN_ANSWER:
        return ""
    named = set(answer.topic)
    for question in filter(_ALTERNATIVES.search, _questions(offer)):
        if named and named < set(topic_of(question)) and not _says(question, "moving_on", "offering"):
            return question
    return ""


def _says(text: str, *families: str) -> bool:
    return any(remark.has(*families) for remark in remarks_in(text))

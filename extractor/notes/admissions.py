"""Lines outside any lessons section in which the writer plainly owns up to a mistake."""

import re
from collections.abc import Iterator

from msgspec.structs import replace

from extractor.notes.blocks import Block
from extractor.wording.sentences import Sentence, Splitter

# A note leaves out the "I" that the cues for a conversation rest on, so these need no subject.
_OWNING_UP = re.compile(
    r"""(?ix)
      \b(?:wh?oops|oo+ps|oopsie|d'?oh|mea\ culpa|facepalm)\b | 🤦
    | \b(?:(?-i:[Uu]+ps)(?=[,:!])|oups|hoppla|huch|упс)\b | 糟糕 | 糟了 | しまった
    | \b(?:accident(?:al)?ly|mistakenly|wrongly|inadvertently|by\ (?:mistake|accident))\b
    | \b(?:messed|screwed|slipped|mixed)\ up\b | \b(?:dumb|silly|stupid)\ of\ me\b
    | \b(?:my|silly|stupid|dumb|rookie|big)\ (?:mistake|blunder)\b | \b(?:was|made)\ a\ mistake\b
    | \bforgot\b(?![\ -]password)
    | \b(?:versehentlich|aus\ versehen|fälschlich\w*|irrtümlich|par\ erreur|par\ inadvertance|par\ mégarde|por\ error)\b
    | \b(?:sin\ querer|por\ (?:engano|equivocación)|sem\ querer|per\ (?:sbaglio|errore)|per\ ongeluk|по\ ошибке)\b
    | \b(?:случайно|ошибочно|забыла?|перепутала?)\b | 不小心 | [误誤][把将將删刪在] | [搞弄][错錯]了
    | 間違えて | 誤って | うっかり | 실수로
    """
)
_IMAGINED = re.compile(
    r"(?i)\b(?:not|never|nobody|no one|cannot|\w+n['’]t|avoid\w*|prevent\w*|can|could|might|if|in case|almost|nearly"
    r"|nicht|nie|niemand|damit|pas|éviter|no|não|evitar|не|чтобы)\b[^,:;—–]*$|(?:不要|避免|防止|以免|差点)[^，：]*$"
)
_TO_DO = re.compile(r"\[ \]|(?:TODO|LATER|NOW|DOING|WAITING)\b|(?i:to ?-?do|reminder):")
_PLANS = re.compile(r"(?i)\W*(?:to ?-?dos?|next(?: steps| up)?|tomorrow|action items|follow.ups?|plans?|backlog)\W*")
_FEW_WORDS = 6


def admissions(blocks: list[Block]) -> Iterator[Block]:
    """Those of `blocks` that own up, each cut down to the sentences that do."""
    splitter, is_plan = Splitter(), False
    for block in blocks:
        if block.kind in ("heading", "label"):
            is_plan = bool(_PLANS.fullmatch(block.text))
        if block.text and not is_plan and not _TO_DO.match(block.text):
            sentences = splitter.split(block.text, "agent")
            if told := {
                near for at, each in enumerate(sentences) if _owns_up(each, splitter) for near in _reach(at, each)
            }:
                yield replace(block, text=" ".join(each.text for at, each in enumerate(sentences) if at in told))


def _owns_up(sentence: Sentence, splitter: Splitter) -> bool:
    if sentence.text.endswith(("?", "？")):
        return False
    if found := _OWNING_UP.search(sentence.text):
        return not _IMAGINED.search(sentence.text[: found.start()])
    with_subject = splitter.split(re.sub(r"^[\W\d]*(?:\w+: )?", "I ", sentence.text), "agent")
    return any("admits" in each.cues for each in (sentence, *with_subject))


def _reach(at: int, sentence: Sentence) -> range:
    """A bare "My mistake." is about the sentence before or after it."""
    return range(at - 1, at + 2) if len(sentence.words) < _FEW_WORDS else range(at, at + 1)

"""Lines outside any lessons section in which the writer plainly owns up to a mistake."""

import re
from collections.abc import Iterator

from msgspec.structs import replace

from extractor.notes.blocks import Block
from extractor.wording.sentences import Sentence, Splitter

# A note leaves out the "I" that the cues for a conversation rest on, so these need no subject.
_OWNING_UP = re.compile(
    r"""(?ix)
      \b(?:wh?oops|oo+ps|oopsie|d'?oh|mea\ culpa|facepalm|oups|hoppla|упс)\b | 🤦
    | 糟糕 | 糟了 | 哎呀 | しま(?:った|いました)
    | ^[\W\d]*(?:ugh|argh|damn|sorry|embarrassing|fail|bad\ call|(?-i:[Uu]ps)|mist|huch|zut|uy|ops|ой|блин)\**[,:!]
    | \b(?:accident(?:al)?ly|mistakenly|wrongly|inadvertently|by\ (?:mistake|accident)|the\ hard\ way|never\ again)\b
    | \b(?:(?:messed|screwed|slipped)\ up|goofed|botched|overlooked|mis(?:read|understood|took|judged|typed))\b
    | \b(?:(?:silly|stupid|dumb|rookie|big|was\ a|made\ a)\ (?:mistake|blunder)|forgot(?![\ -]password))\b
    | \bshould(?:n['’]t|\ not|\ never)?(?:\ have|['’]ve)\ (?:\w+ed|been|run|done|gone|made|\w+ken|\w+ten|read|kept)\b
    | \b(?:the\ wrong|was\ wrong|falsche[nmrs]?|versehentlich|aus\ versehen|fälschlich\w*|irrtümlich)\b
    | \b(?:par\ (?:erreur|inadvertance|mégarde)|por\ (?:error|engano|equivocación)|s[ie][nm]\ querer|equivocad[ao])\b
    | \b(?:per\ (?:sbaglio|errore|ongeluk)|ho\ sbagliato|по\ ошибке|случайно|ошибочно|забыла?|перепутала?)\b
    | 不小心 | (?<![错錯失延])[误誤](?![差报報]) | [搞弄用跑][错錯]了 | 間違え[てた] | うっかり | 실수로
    """
)
_IMAGINED = re.compile(
    r"(?i)\b(?:not|never|nobody|no one|nothing|cannot|\w+n['’]t|avoid\w*|prevent\w*|guard\w*|stops?|check|can|could"
    r"|might|if|in case|almost|nearly|nicht|nie|niemand|damit|pas|éviter|no|não|evitar|не|чтобы)\b"
    r"(?:(?! and | but )[^,:;—–])*$|(?:不要|避免|防止|以免|差点)[^，：]*$"
)
_TO_DO = re.compile(r"\[ \]|(?:TODO|LATER|NOW|DOING|WAITING)\b|(?i:to ?-?do:|reminder:|(?:need|remember) to |must )")
_PLANS = re.compile(r"(?i)\W*(?:to ?-?dos?|next(?: steps| up)?|tomorrow|action items|follow.ups?|plans?|backlog)\W*")
_FEW_WORDS = 6
_MOST_BLOCKS = 5000


def admissions(blocks: list[Block]) -> Iterator[Block]:
    """Those of `blocks` that own up, each cut down to the sentences that do."""
    splitter, is_plan = Splitter(), False
    for block in blocks[-_MOST_BLOCKS:]:
        if block.kind in ("heading", "label"):
            is_plan = bool(_PLANS.fullmatch(block.text))
        if block.text and not is_plan and not _TO_DO.match(block.text):
            sentences = splitter.split(block.text, "agent")
            if told := {near for at, each in enumerate(sentences) if _owns_up(each) for near in _reach(at, each)}:
                yield replace(block, text=" ".join(each.text for at, each in enumerate(sentences) if at in told))


def _owns_up(sentence: Sentence) -> bool:
    if sentence.text.endswith(("?", "？")):
        return False
    if found := _OWNING_UP.search(sentence.text):
        return not _IMAGINED.search(sentence.text[: found.start()])
    return "admits" in sentence.cues


def _reach(at: int, sentence: Sentence) -> range:
    """A bare "My mistake." is about the sentence before or after it."""
    return range(at - 1, at + 2) if len(sentence.words) < _FEW_WORDS else range(at, at + 1)

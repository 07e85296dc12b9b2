"""Telling from its heading what a section holds."""

import re
import unicodedata
from enum import Enum
from functools import lru_cache

from msgspec import Struct


class Section(Enum):
    """The sections that we add to. Each value is the heading of a new one."""

    MISTAKES = "Mistakes / Lessons"
    CANDIDATES = "Lesson Candidates"
    RULES = "Learned rules"


class Title(Struct, frozen=True):
    section: Section
    fit: int  # As a home for any entry: 2 names mistakes, 1 names lessons, 0 is about one topic or moment.
    says: str = ""  # The lesson itself, when the heading states it.


_MISTAKES = (
    r"mistakes?|missteps?|oops(?:ies)?|blunders?|(?:screw|slip|mess) ?ups?|went (?:wrong|badly)|(?:got|did) wrong"
    r"|ошибки|помилки|fehler|erreurs|errores|erros|errori|fouten|fejl|misstag|błędy|失误|犯错|错误|錯誤|失敗|ミス|실수"
)
_LESSONS = (
    r"lessons?|learnings?|learned|learnt|takeaways?|gotchas?|pitfalls?|corrections?|til"
    r"|уроки?|выводы|lektionen|erkenntnisse|gelernt|leçons?|lecci[oó]n(?:es)?|aprendizajes?|lições|aprendizados?"
    r"|lezioni|lessen|læring(?:er)?|lärdomar|wnioski|教训|教訓|经验|經驗|反思|反省|踩坑|学到|学んだ|学び|교훈|배운"
)
_PROMPTS = (
    r"post ?mortems?|retro(?:spective)?|to improve|(?:for|needs) improvement"
    r"|(?:do|done|go|gone|be) (?:better|differently)|(?:didn t|did not) (?:work|go well)|复盘"
)
_FILLER = (
    r"a|and|the|of|for|from|to|my|our|own|i|we|you|what|things?|that|was|were|key|main|major|important|critical|hard|big"
    r"|new|more|other|additional|technical|today|s|day|daily|session|this|made|log|notes?|self|user|agent|avoid|remember"
    r"|gaps|fix(?:es)?|errors?|failures?|issues|problems|insights?|improvements?|reflections?|rules?|could|can|would|have"
    r"|should|areas?|next|time|why|so|far|way|recent|done|am|pm|utc|y|e|et|und|og|и|дня|aprendid[ao]s|apprises|wichtige"
    r"|ich|habe|heute|lo|que|del|día|de|du|jour|извлеч[её]нные|главные|ключевые|점"
)
_UNSPACED_FILLER = "今日|今天|本日|重要|关键|总结|记录|改进|こと|[与和及的点とのな]"
_FALSE_FRIENDS = (
    r"(?:guitar|piano|violin|music|singing|dance|swimming|tennis|driving|language|english|spanish|french|german"
    r"|japanese|chinese|maths?|video|private|online|course) lesson|\w lesson \d|lessons? (?:plan|page|module|with|at)"
    r"|(?:colou?r|error|gamma|spelling|market|price) correction|(?:lessons|learnings|mistakes|corrections) (?:md|json)"
)
# Beside a topic, only these still mean lessons: "Learning Rust" and "错误处理" do not.
_BESIDE_A_TOPIC = (
    r"\b(?:lessons|learnings|mistakes?|corrections|takeaways|gotchas|pitfalls|post ?mortem|went wrong|уроки)\b"
    r"|\b(?:lesson|correction|takeaway|gotcha)$|\blesson (?:learn|from|on|about)|\b(?:i|we) learned|key learning"
    r"|教训|教訓|反思|踩坑|学んだ|교훈"
)
_OTHER_BUSINESS = (
    r"to ?dos?|tasks|next(?: steps| up)?|tomorrow|action items|follow ups?|open(?: questions| items)?|plans?|links"
    r"|wins|gratitude|what (?:worked|went well)(?: why)?|key events"
)
_DIVIDER = r"[:：—–|(（]| - "


@lru_cache(maxsize=512)
def title_of(heading: str) -> Title | None:
    """What a heading opens, if it is one of our sections."""
    heading = heading[:400]
    whole = _words(heading)
    if re.match(r"[\d ]*(?:(?:lesson|rule) candidates?|candidate (?:lessons|rules))\b", whole):
        return Title(Section.CANDIDATES, 1)
    if re.fullmatch(r"[\d ]*(?:learn(?:ed|t) rules|rules learn(?:ed|t))", whole):
        return Title(Section.RULES, 1)
    if not re.search(f"{_MISTAKES}|{_LESSONS}|{_PROMPTS}", whole):
        return None
    parts = [_words(part) for part in re.split(_DIVIDER, heading)]
    if any(map(_is_general, parts)):
        topic = _topic(whole)
        return Title(Section.MISTAKES, 0 if topic else _fit(whole), heading if len(topic) > 1 else "")
    if any(re.search(_BESIDE_A_TOPIC, part) for part in parts) and not re.search(_FALSE_FRIENDS, whole):
        return Title(Section.MISTAKES, 0)
    return None


def labels_a_lesson(label: str) -> bool:
    """Whether the words before a colon say that what follows is a mistake or a lesson."""
    return _is_general(_words(label))


def is_other_business(heading: str) -> bool:
    """Whether a heading inside a lessons section turns to something else."""
    return re.fullmatch(_OTHER_BUSINESS, _words(heading[:400])) is not None


def _words(text: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", text).casefold()))


def _keywords() -> str:
    return rf"(?<![a-zа-я])(?:{_PROMPTS}|{_MISTAKES}|{_LESSONS})(?![a-zа-я])"


def _is_general(words: str) -> bool:
    return re.search(_keywords(), words) is not None and not _topic(words)


def _topic(words: str) -> list[str]:
    """The words that neither name a lessons section nor decorate the name."""
    rest = re.sub(rf"\d+|{_UNSPACED_FILLER}", " ", re.sub(_keywords(), " ", words))
    return [word for word in rest.split() if not re.fullmatch(_FILLER, word)]


def _fit(words: str) -> int:
    if re.search(r"\b(?:lesson|mistake|correction)(?: learned)? \d|^correction$", words):
        return 0
    if re.search(_MISTAKES, words):
        return 2
    return 1 if re.search(_LESSONS, words) else 0

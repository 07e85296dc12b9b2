"""Telling from its heading what a section holds."""

import re
import unicodedata
from enum import Enum
from functools import lru_cache

from msgspec import Struct

from extractor.notes.blocks import Block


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


# Where a note's sections begin and end.

_LEAD = re.compile(r"[^\w*]{0,4}[*_]{0,2}(\w[^:：*]{0,40})(?:\*\*)?[:：]")
_FIELDS = (
    r"(?i)(?:the )?(?:what(?: happened| went wrong| i did)?|mistake|problem|issue|error|context|expected|actual|why"
    r"|(?:root )?cause|impact|result|fix|solution|correction|rule|lesson(?: learned)?|takeaway|prevention|next time"
    r"|going forward|原因|问题|教训|解决|规则)"
)


class Span(Struct):
    """One section: the block that heads it, and the blocks in it."""

    title: Title
    head: Block
    body: list[Block]


def spans_of(blocks: list[Block]) -> list[Span]:
    """The mistakes, candidates and rules sections, in order. None lies inside another."""
    spans = []
    index = 0
    while index < len(blocks):
        head = blocks[index]
        index += 1
        if title := _title(head, blocks[index] if index < len(blocks) else None):
            span = Span(title, head, [])
            while index < len(blocks) and _holds(span, blocks, index):
                span.body.append(blocks[index])
                index += 1
            spans.append(span)
    return spans


def lead_of(block: Block) -> str:
    """The short label that opens a block, as in "**Cause:** a stale cache"."""
    lead = _LEAD.match(block.text)
    return lead[1].strip() if lead else ""


def is_field(lead: str) -> bool:
    """Whether a label names one part of an account of a mistake."""
    return re.fullmatch(_FIELDS, lead) is not None


def _title(block: Block, following: Block | None) -> Title | None:
    if block.kind in ("heading", "label", "callout"):
        return title_of(block.text)
    if block.kind == "header":
        columns = [title for cell in block.text.split(" | ")[:12] if (title := title_of(cell))]
        return Title(Section.MISTAKES, 0) if any(title.fit for title in columns) else None
    if block.item and following and following.depth > block.depth and len(block.text) < 60:
        title = title_of(block.text)
        return title if title and (title.fit or block.text.rstrip("*").endswith(":")) else None
    return None


def _holds(span: Span, blocks: list[Block], index: int) -> bool:
    head, block = span.head, blocks[index]
    if head.kind == "header":
        return block.kind == "row"
    if block.depth < head.depth or (block.depth == head.depth and block.item):
        return False
    if block.kind in ("heading", "label", "callout") and _changes_subject(span, block):
        return False
    if block.kind == "rule" and block.depth == head.depth:
        return head.kind == "heading" and index + 1 < len(blocks) and _opens_a_story(blocks[index + 1])
    if head.item:
        return True
    if head.kind == "callout":
        return block.start <= blocks[index - 1].end + 1 and (block.kind != "callout" or block.depth > head.depth)
    if head.kind == "label":
        return _under_label(head, block, blocks[index - 1])
    return _under_heading(span, block)


def _changes_subject(span: Span, block: Block) -> bool:
    title = title_of(block.text)
    return title.section is not span.title.section if title else is_other_business(block.text)


def _opens_a_story(block: Block) -> bool:
    return block.kind == "heading" or is_field(lead_of(block))


def _under_label(head: Block, block: Block, previous: Block) -> bool:
    """A label has no level. It reaches as far as the list, quote or paragraph under it."""
    if block.kind == "heading":
        return False
    if block.depth > head.depth or block.kind in ("hidden", "header", "row") or is_field(lead_of(block)):
        return True
    return block.kind == "text" and previous is head and not (block.text.startswith("**") and lead_of(block))


def _under_heading(span: Span, block: Block) -> bool:
    if block.kind != "heading" or (block.depth > span.head.depth and not block.item):
        return True
    # A note's title may mention lessons without making lessons of the whole note.
    is_title = span.head.level == 1 and (not span.title.fit or re.search(r"\d{4}", span.head.text))
    return block.level > span.head.level and not is_title

"""Finds a note's sections for mistakes, Lesson Candidates and rules, whatever their headings call them."""

import re
import unicodedata
from enum import Enum, IntEnum
from functools import lru_cache

from msgspec import Struct

from extractor.notes.blocks import Block


class Section(Enum):
    """The sections that we add to. Each value is the heading of a new one."""

    MISTAKES = "Mistakes / Lessons"
    CANDIDATES = "Lesson Candidates"
    RULES = "Learned rules"


class Fit(IntEnum):
    """How well a section suits a new entry."""

    NONE = 0  # It is about one topic or moment, so it is read but not added to.
    FAIR = 1
    BEST = 2  # Its heading names mistakes.


class Title(Struct, frozen=True):
    """What a heading says about its section."""

    section: Section
    fit: Fit
    lesson: str = ""  # The lesson itself, if the heading states it.


class Span(Struct):
    """One section: the block that heads it, and the blocks in it."""

    title: Title
    head: Block
    body: list[Block]


_HEADING_CHARS = 400
_HEADS = ("heading", "label", "callout")

# What people call such sections, in the languages of real notes.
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
_KEYWORD = rf"(?<![a-zа-я])(?:{_PROMPTS}|{_MISTAKES}|{_LESSONS})(?![a-zа-я])"
# Words that decorate a section's name without giving it a topic.
_FILLER = (
    r"a|and|the|of|for|from|to|my|our|own|i|we|you|what|things?|that|was|were|key|main|major|important|critical|hard|big"
    r"|new|more|other|additional|technical|today|s|day|daily|session|this|made|log|notes?|self|user|agent|avoid|remember"
    r"|gaps|fix(?:es)?|errors?|failures?|issues|problems|insights?|improvements?|reflections?|rules?|could|can|would|have"
    r"|should|areas?|next|time|why|so|far|way|recent|done|am|pm|utc|y|e|et|und|og|и|дня|aprendid[ao]s|apprises|wichtige"
    r"|ich|habe|heute|lo|que|del|día|de|du|jour|извлеч[её]нные|главные|ключевые|점"
)
_UNSPACED_FILLER = "今日|今天|本日|重要|关键|总结|记录|改进|こと|[与和及的点とのな]"
# These hold a keyword, and are about something else.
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
_CANDIDATES = r"[\d ]*(?:(?:lesson|rule) candidates?|candidate (?:lessons|rules))\b"
_RULES = r"[\d ]*(?:learn(?:ed|t) rules|rules learn(?:ed|t))"
_SINGLE_LESSON = r"\b(?:lesson|mistake|correction)(?: learned)? \d|^correction$"

_LEAD = re.compile(r"[^\w*]{0,4}[*_]{0,2}(\w[^:：*]{0,40})(?:\*\*)?[:：]")
_FIELDS = (
    r"(?i)(?:the )?(?:what(?: happened| went wrong| i did)?|mistake|problem|issue|error|context|expected|actual|why"
    r"|(?:root )?cause|impact|result|fix|solution|correction|rule|lesson(?: learned)?|takeaway|prevention|next time"
    r"|going forward|原因|问题|教训|解决|规则)"
)


def spans_of(blocks: list[Block]) -> list[Span]:
    """Return the sections for mistakes, candidates and rules, in order. None lies inside another."""
    spans = []
    index = 0
    while index < len(blocks):
        head = blocks[index]
        index += 1
        title = _title_of_block(head, blocks[index] if index < len(blocks) else None)
        if not title:
            continue
        span = Span(title, head, [])
        while index < len(blocks) and _reaches(span, blocks, index):
            span.body.append(blocks[index])
            index += 1
        spans.append(span)
    return spans


@lru_cache(maxsize=512)
def title_of(heading: str) -> Title | None:
    """Return what a heading opens, or None if that is no section of ours."""
    heading = heading[:_HEADING_CHARS]
    words = _words(heading)
    if re.match(_CANDIDATES, words):
        return Title(Section.CANDIDATES, Fit.FAIR)
    if re.fullmatch(_RULES, words):
        return Title(Section.RULES, Fit.FAIR)
    if not re.search(f"{_MISTAKES}|{_LESSONS}|{_PROMPTS}", words):
        return None

    parts = [_words(part) for part in re.split(_DIVIDER, heading)]
    if any(_names_only_a_section(part) for part in parts):
        topic = _topic(words)
        if not topic:
            return Title(Section.MISTAKES, _fit(words))
        return Title(Section.MISTAKES, Fit.NONE, lesson=heading if len(topic) > 1 else "")
    if any(re.search(_BESIDE_A_TOPIC, part) for part in parts) and not re.search(_FALSE_FRIENDS, words):
        return Title(Section.MISTAKES, Fit.NONE)
    return None


def labels_a_lesson(label: str) -> bool:
    """Return whether the words before a colon say that what follows is a mistake or a lesson."""
    return _names_only_a_section(_words(label))


def lead_of(block: Block) -> str:
    """Return the short label that opens a block, as "Cause" does in "**Cause:** a stale cache", or ""."""
    lead = _LEAD.match(block.text)
    return lead[1].strip() if lead else ""


def is_field(lead: str) -> bool:
    """Return whether a label names one part of an account of a mistake, such as its cause."""
    return re.fullmatch(_FIELDS, lead) is not None


def _words(text: str) -> str:
    """Return the words of a heading in lower case, with no emoji or punctuation."""
    return " ".join(re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", text).casefold()))


def _names_only_a_section(words: str) -> bool:
    return re.search(_KEYWORD, words) is not None and not _topic(words)


def _topic(words: str) -> list[str]:
    """Return the words that neither name a lessons section nor decorate the name."""
    rest = re.sub(rf"\d+|{_UNSPACED_FILLER}", " ", re.sub(_KEYWORD, " ", words))
    return [word for word in rest.split() if not re.fullmatch(_FILLER, word)]


def _fit(words: str) -> Fit:
    if re.search(_SINGLE_LESSON, words):
        return Fit.NONE
    if re.search(_MISTAKES, words):
        return Fit.BEST
    return Fit.FAIR if re.search(_LESSONS, words) else Fit.NONE


def _title_of_block(block: Block, following: Block | None) -> Title | None:
    """Return what a block opens. Besides a heading, a table's header or a short bullet with children may open one."""
    if block.kind in _HEADS:
        return title_of(block.text)
    if block.kind == "header":
        columns = map(title_of, block.text.split(" | ")[:12])
        return Title(Section.MISTAKES, Fit.NONE) if any(title and title.fit for title in columns) else None
    has_children = block.item and following and following.depth > block.depth
    if not has_children or len(block.text) >= 60:
        return None
    title = title_of(block.text)
    return title if title and (title.fit or block.text.rstrip("*").endswith(":")) else None


def _reaches(span: Span, blocks: list[Block], index: int) -> bool:
    """Return whether the section goes on to the block at `index`."""
    head, block, previous = span.head, blocks[index], blocks[index - 1]
    if head.kind == "header":
        return block.kind == "row"
    if block.depth < head.depth or (block.depth == head.depth and block.item):
        return False
    if block.kind in _HEADS and _changes_subject(span, block):
        return False
    if block.kind == "rule" and block.depth == head.depth:
        # Under a heading, a rule may only part two accounts.
        return head.kind == "heading" and index + 1 < len(blocks) and _opens_an_account(blocks[index + 1])
    if head.item:
        return True
    if head.kind == "callout":
        return block.start <= previous.end + 1 and (block.kind != "callout" or block.depth > head.depth)
    if head.kind == "label":
        return _is_under_label(head, block, previous)
    return _is_under_heading(span, block)


def _changes_subject(span: Span, heading: Block) -> bool:
    """Return whether a heading inside a section opens another of ours, or turns to such things as to-dos."""
    title = title_of(heading.text)
    if title:
        return title.section is not span.title.section
    return re.fullmatch(_OTHER_BUSINESS, _words(heading.text[:_HEADING_CHARS])) is not None


def _opens_an_account(block: Block) -> bool:
    return block.kind == "heading" or is_field(lead_of(block))


def _is_under_label(label: Block, block: Block, previous: Block) -> bool:
    """Return whether a block belongs to a label. That has no level, so it reaches over one list, quote or paragraph."""
    if block.kind == "heading":
        return False
    if block.depth > label.depth or block.kind in ("hidden", "header", "row") or is_field(lead_of(block)):
        return True
    has_label_of_its_own = block.text.startswith("**") and lead_of(block)
    return block.kind == "text" and previous is label and not has_label_of_its_own


def _is_under_heading(span: Span, block: Block) -> bool:
    if block.kind != "heading" or (block.depth > span.head.depth and not block.item):
        return True
    # A note's title may mention lessons without making lessons of the whole note.
    is_title_of_note = span.head.level == 1 and (not span.title.fit or re.search(r"\d{4}", span.head.text))
    return block.level > span.head.level and not is_title_of_note

"""Reading the entries that a note already has."""

import re
from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import replace

from extractor.notes.blocks import Block
from extractor.notes.entries import ENTRY_MARKER, LESSON_MARKER
from extractor.notes.headings import Section, Span, is_field, labels_a_lesson, lead_of, spans_of, title_of
from extractor.notes.parsing import blocks_of
from extractor.wording.sentences import Sentence, Splitter

# Lines outside any lessons section in which the writer plainly owns up to a mistake.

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


_MARKER = r"<!-- *(lesson|candidate|rule):([0-9a-f]{8,16}) *-->"
_COMMENT = r"<!--.*?(?:-->|$)|%%.*?(?:%%|$)"
_TAG = r"(?i)(?<!\S)#(?:mistakes?|lessons?(?:-learned)?|learnings)(?![\w-])"
_INNER_LABEL = r"(?<=[.!;] )\**(?:Lesson|Mistake)(?: [Ll]earned)?\**:|\*\*(?:Lesson|Mistake)(?: [Ll]earned)?(?::|\*\*:)"
_PLACEHOLDER = (
    r"(?i)[\W_]*(?:(?:none|nothing|n/?a|nil|tbd|todo|empty"
    r"|no (?:new |major )?(?:mistakes|lessons|learnings|corrections))"
    r"(?: (?:yet|today|so far|new|notable|to (?:report|note|add)|recorded|noted|logged|this session))*"
    r"|暂?无|没有|特?に?なし|нет|keine)(?:$| ?[.。!,;:*_)—–]| - )"
)
_PROMPT = r"[*_]*(?:\[[^\[\]]*\]|\([^()]*\)|\{\{[^{}]*\}\}|<[^<>]*>|[^.!?]*\?)[*_]*|\W*"


class Entry(Struct, frozen=True):
    """One thing that a note records. It may take up several lines, or a bullet and its children."""

    text: str
    line: int  # From 1.
    marker: str = ""  # The id in our marker, if the line is ours.


def lesson_entries(note: bytes) -> list[Entry]:
    """What the note says about mistakes and lessons, and nothing else from it."""
    blocks = blocks_of(note)
    spans = spans_of(blocks)
    stories = [story for span in spans if span.title.section is Section.MISTAKES for story in _stories(span)]
    taken = {block.start for span in spans for block in (span.head, *span.body)}
    others = [block for block in blocks if block.start not in taken]
    labelled = list(_labelled(others))
    taken = {story[0].start for story in labelled}
    stories += labelled + [[block] for block in admissions(others) if block.start not in taken]
    return _entries(sorted(stories, key=lambda story: story[0].start), ENTRY_MARKER)


def candidate_entries(note: bytes) -> list[Entry]:
    spans = [span for span in spans_of(blocks_of(note)) if span.title.section is Section.CANDIDATES]
    return _entries([story for span in spans for story in _stories(span)], LESSON_MARKER)


def markers(note: bytes, kind: str) -> set[str]:
    """The ids in our markers of this kind, wherever in the note they are."""
    return {id.decode() for found, id in re.findall(_MARKER.encode(), note) if found.decode() == kind}


def _stories(span: Span) -> list[list[Block]]:
    """The section's blocks, grouped by the one thing that they tell."""
    stories = [[span.head]] if span.title.says else []
    for block in span.body:
        if block.kind in ("hidden", "rule", "header") or not block.text:
            continue
        if block.kind in ("heading", "label") and (title := title_of(block.text)) and title.fit:
            stories.append([Block("rule", block.start, block.end, depth=block.depth)])
        elif stories and _continues(stories[-1], block):
            stories[-1].append(block)
        else:
            stories.append([block])
    return stories


def _continues(story: list[Block], block: Block) -> bool:
    first = story[0]
    if block.kind in ("heading", "row") or first.kind == "rule" or len(story) > 30:
        return False
    if re.search(_MARKER, block.text) or (re.search(_MARKER, first.text) and block.depth <= first.depth):
        return False
    if first.kind == "heading" or (block.depth > first.depth and (first.item or first.kind == "label")):
        return True
    if block.kind == "text" and not block.item and (story[-1].kind == "label" or block.depth >= first.depth > 0):
        return first.item or story[-1].kind == "label"
    lead = lead_of(block)
    return is_field(lead) and all(lead_of(earlier) != lead for earlier in story) and not _opens_account(lead, first)


def _opens_account(lead: str, first: Block) -> bool:
    return lead.lower() in ("mistake", "what happened") and first.kind != "label"


def _labelled(blocks: list[Block]) -> Iterator[list[Block]]:
    """Lessons outside any section: those that a label, a tag or our own marker points out."""
    for block in blocks:
        if block.kind != "text":
            continue
        lead = lead_of(block)
        if (lead and labels_a_lesson(lead)) or re.search(_TAG, block.text) or re.search(_MARKER, block.text):
            yield [block]
        elif label := re.search(_INNER_LABEL, block.text):
            yield [Block("text", block.start, block.end, block.text[label.start() :])]


def _entries(stories: list[list[Block]], kind: str) -> list[Entry]:
    entries = []
    for story in stories:
        written = " ".join(block.text for block in story)
        text = " ".join(re.sub(r"^\[[ xX]\]|\*\*", "", re.sub(_COMMENT, " ", written)).split())
        marker = re.search(_MARKER, written)
        if marker and marker[1] == kind:
            entries.append(Entry(text, story[0].start + 1, marker[2]))
        elif not marker and not _is_placeholder(text):
            entries.append(Entry(text, story[0].start + 1))
    return entries


def _is_placeholder(text: str) -> bool:
    said = re.sub(r"^[\w ]{1,30}[:：] ?", "", text)
    return len(text) < 200 and bool(re.match(_PLACEHOLDER, said) or re.fullmatch(_PROMPT, said))

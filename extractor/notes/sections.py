"""Reads the entries that a note already has: in its lessons sections, under a label, or wherever it owns up."""

import re
from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import replace

from extractor.notes.blocks import Block
from extractor.notes.entries import CANDIDATE_MARKER, ENTRY_MARKER
from extractor.notes.headings import Section, Span, is_field, labels_a_lesson, lead_of, spans_of, title_of
from extractor.notes.parsing import blocks_of
from extractor.wording.sentences import Sentence, Splitter

_MARKER = r"<!-- *(lesson|candidate|rule):([0-9a-f]{8,16}) *-->"
_COMMENT = r"<!--.*?(?:-->|$)|%%.*?(?:%%|$)"
_TAG = r"(?i)(?<!\S)#(?:mistakes?|lessons?(?:-learned)?|learnings)(?![\w-])"
_INNER_LABEL = r"(?<=[.!;] )\**(?:Lesson|Mistake)(?: [Ll]earned)?\**:|\*\*(?:Lesson|Mistake)(?: [Ll]earned)?(?::|\*\*:)"
# "None yet", and a template's prompt, record nothing.
_PLACEHOLDER = (
    r"(?i)[\W_]*(?:(?:none|nothing|n/?a|nil|tbd|todo|empty"
    r"|no (?:new |major )?(?:mistakes|lessons|learnings|corrections))"
    r"(?: (?:yet|today|so far|new|notable|to (?:report|note|add)|recorded|noted|logged|this session))*"
    r"|暂?无|没有|特?に?なし|нет|keine)(?:$| ?[.。!,;:*_)—–]| - )"
)
_PROMPT = r"[*_]*(?:\[[^\[\]]*\]|\([^()]*\)|\{\{[^{}]*\}\}|<[^<>]*>|[^.!?]*\?)[*_]*|\W*"
_MOST_BLOCKS_IN_A_STORY = 30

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
# What comes before such words when the mistake was only feared or avoided.
_IMAGINED = re.compile(
    r"(?i)\b(?:not|never|nobody|no one|nothing|cannot|\w+n['’]t|avoid\w*|prevent\w*|guard\w*|stops?|check|can|could"
    r"|might|if|in case|almost|nearly|nicht|nie|niemand|damit|pas|éviter|no|não|evitar|не|чтобы)\b"
    r"(?:(?! and | but )[^,:;—–])*$|(?:不要|避免|防止|以免|差点)[^，：]*$"
)
_TO_DO = re.compile(r"\[ \]|(?:TODO|LATER|NOW|DOING|WAITING)\b|(?i:to ?-?do:|reminder:|(?:need|remember) to |must )")
_PLANS = re.compile(r"(?i)\W*(?:to ?-?dos?|next(?: steps| up)?|tomorrow|action items|follow.ups?|plans?|backlog)\W*")
_WORDS_IN_BARE_ADMISSION = 6
_MOST_BLOCKS = 5000

Story = list[Block]
"""The blocks that tell one thing: a bullet with its children, say, or a subheading with its paragraphs."""


class Entry(Struct, frozen=True):
    """One thing that a note records."""

    text: str
    line: int  # From 1.
    marker: str = ""  # The id in our marker, if the line is ours.


def recorded_entries(note: bytes) -> list[Entry]:
    """Return what the note says about mistakes and lessons, and nothing else from it."""
    blocks = blocks_of(note)
    spans = spans_of(blocks)
    stories = [story for span in spans if span.title.section is Section.MISTAKES for story in _stories_in(span)]

    in_sections = {block.start for span in spans for block in (span.head, *span.body)}
    outside = [block for block in blocks if block.start not in in_sections]
    found_outside = {block.start: block for block in (*_admissions(outside), *_labelled_lessons(outside))}
    stories += [[block] for block in found_outside.values()]
    return _entries(sorted(stories, key=lambda story: story[0].start), ENTRY_MARKER)


def candidate_entries(note: bytes) -> list[Entry]:
    """Return what stands under the note's Lesson Candidates."""
    spans = [span for span in spans_of(blocks_of(note)) if span.title.section is Section.CANDIDATES]
    return _entries([story for span in spans for story in _stories_in(span)], CANDIDATE_MARKER)


def markers(note: bytes, kind: str) -> set[str]:
    """Return the ids in our markers of this kind, wherever in the note they are."""
    return {id.decode() for found, id in re.findall(_MARKER.encode(), note) if found.decode() == kind}


def _entries(stories: list[Story], kind: str) -> list[Entry]:
    """Make an entry of each story, unless it records nothing or has a marker of another kind."""
    entries = []
    for story in stories:
        written = " ".join(block.text for block in story)
        without_markup = re.sub(r"^\[[ xX]\]|\*\*", "", re.sub(_COMMENT, " ", written))
        text = " ".join(without_markup.split())
        marker = re.search(_MARKER, written)
        if marker and marker[1] == kind:
            entries.append(Entry(text, story[0].start + 1, marker[2]))
        elif not marker and not _is_placeholder(text):
            entries.append(Entry(text, story[0].start + 1))
    return entries


def _is_placeholder(text: str) -> bool:
    after_label = re.sub(r"^[\w ]{1,30}[:：] ?", "", text)
    return len(text) < 200 and bool(re.match(_PLACEHOLDER, after_label) or re.fullmatch(_PROMPT, after_label))


def _stories_in(span: Span) -> list[Story]:
    """Group a section's blocks by the one thing that they tell."""
    stories = [[span.head]] if span.title.lesson else []
    for block in span.body:
        if block.kind in ("hidden", "rule", "header") or not block.text:
            continue
        title = title_of(block.text) if block.kind in ("heading", "label") else None
        if title and title.fit:  # A subheading such as "Mistakes" tells nothing, and only parts two stories.
            stories.append([Block("rule", block.start, block.end, depth=block.depth)])
        elif stories and _continues(stories[-1], block):
            stories[-1].append(block)
        else:
            stories.append([block])
    return stories


def _continues(story: Story, block: Block) -> bool:
    """Return whether a block goes on with the story before it."""
    first, last = story[0], story[-1]
    if block.kind in ("heading", "row") or first.kind == "rule" or len(story) > _MOST_BLOCKS_IN_A_STORY:
        return False
    if re.search(_MARKER, block.text) or (re.search(_MARKER, first.text) and block.depth <= first.depth):
        return False  # Each of our lines is an entry by itself.
    is_child = block.depth > first.depth and (first.item or first.kind == "label")
    if first.kind == "heading" or is_child:
        return True
    if block.kind == "text" and not block.item:
        if last.kind == "label":
            return True
        if block.depth >= first.depth > 0:
            return first.item

    # "Cause:" goes on from "What happened:", unless the story has had its cause.
    lead = lead_of(block)
    starts_afresh = lead.lower() in ("mistake", "what happened") and first.kind != "label"
    return is_field(lead) and not starts_afresh and all(lead_of(earlier) != lead for earlier in story)


def _labelled_lessons(blocks: list[Block]) -> Iterator[Block]:
    """Yield the lessons that a label, a tag or our own marker points out."""
    for block in blocks:
        if block.kind != "text":
            continue
        lead = lead_of(block)
        if (lead and labels_a_lesson(lead)) or re.search(_TAG, block.text) or re.search(_MARKER, block.text):
            yield block
            continue
        label = re.search(_INNER_LABEL, block.text)
        if label:
            yield Block("text", block.start, block.end, block.text[label.start() :])


def _admissions(blocks: list[Block]) -> Iterator[Block]:
    """Yield the blocks in which the writer plainly owns up to a mistake, each cut down to the sentences that do."""
    splitter = Splitter()
    is_in_plans = False
    for block in blocks[-_MOST_BLOCKS:]:
        if block.kind in ("heading", "label"):
            is_in_plans = bool(_PLANS.fullmatch(block.text))
        if not block.text or is_in_plans or _TO_DO.match(block.text):
            continue
        admitting = _admitting_sentences(splitter.split(block.text, "agent"))
        if admitting:
            yield replace(block, text=" ".join(admitting))


def _admitting_sentences(sentences: list[Sentence]) -> list[str]:
    """Return the sentences that own up. A bare "My mistake." brings in the sentences before and after it."""
    wanted = set()
    for position, sentence in enumerate(sentences):
        if _owns_up(sentence):
            wanted.add(position)
            if len(sentence.words) < _WORDS_IN_BARE_ADMISSION:
                wanted.update([position - 1, position + 1])
    return [sentence.text for position, sentence in enumerate(sentences) if position in wanted]


def _owns_up(sentence: Sentence) -> bool:
    if sentence.text.endswith(("?", "？")):
        return False
    found = _OWNING_UP.search(sentence.text)
    if found:
        return not _IMAGINED.search(sentence.text[: found.start()])
    return "admits" in sentence.cues

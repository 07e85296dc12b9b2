"""Passages: a few sentences of one turn, and how to quote them briefly."""

import re
from collections.abc import Sequence

from msgspec import Struct

from extractor.judges.offline.reading import cue_strength
from extractor.transcript.text import clip, one_line
from extractor.transcript.turns import Turn
from extractor.wording.cue_files import Voice
from extractor.wording.likeness import size, subject_of
from extractor.wording.sentences import SENTENCE_CHARS, Sentence, Splitter

ENOUGH_TERMS = 4
"""So many terms say what something is about. Twice as many say what happened to it."""

HEADING_CHARS = 36
MOST_CUTS_TRIED = 12

# Code is kept as it is. Bold, a list's number and the target of a link to a file are dropped.
_MARKUP = re.compile(r"(`[^`]*`)|\*\*|__(?=\s)|^\d\d?[.)](?: |$)|\[([^\[\]]{1,120}+)\]\(/[^()\s]{1,300}+\)")
_PATH = re.compile(r"(?<!\S)(?=[^\s/]*+/[^\s/]*+/)[!-~]++")
_WORD = re.compile(r"[\u3000-\u9fff\uff00-\uffef]{1,3}|[^\s\u3000-\u9fff\uff00-\uffef]{1,24}")
_CLAUSE_END = re.compile(r"[.!?,;:]\s| [-—–/] |[。！？，、；]\s?")
_FULL_STOPS = ".!?。！？"
_PUNCTUATION = tuple(".!?:;,…。！？：；、")
_COLONS = (":", "：")


class Passage(Struct):
    """Some sentences of one turn."""

    turn: Turn
    sentences: list[Sentence]

    @property
    def text(self) -> str:
        return joined(self.sentences)

    def quoted(self, splitter: Splitter, room: int) -> str:
        """Return at most `room` words. They are its first, unless those would leave out what tells of the mistake."""
        text = self.text
        if word_count(text) <= room:
            return text
        voice: Voice = "human" if self.turn.role == "user" else "agent"

        def strength(cut: str) -> int:
            return max(map(cue_strength, splitter.split(cut.strip("…"), voice)), default=0)

        opening = _shortened(text, room)
        if strength(opening) > 0 and term_count(opening) >= ENOUGH_TERMS - 1:
            return opening
        clause_starts = [match.end() for match in _CLAUSE_END.finditer(text)][: MOST_CUTS_TRIED - 1]
        later_cuts = ["…" + _shortened(text[start:], room) for start in clause_starts]
        return max([opening, *later_cuts], key=strength)


def joined(sentences: Sequence[Sentence]) -> str:
    """Put sentences on one line with no markup. A slash stands where only a line break parted two of them."""
    texts = [_MARKUP.sub(lambda markup: markup[1] or markup[2] or "", sentence.text).strip() for sentence in sentences]
    texts = [text for text in texts if text]
    parted = [text if text.endswith(_PUNCTUATION) else f"{text} /" for text in texts[:-1]]
    return one_line(" ".join(parted + texts[-1:])).rstrip(":：\\")


def word_count(text: str) -> int:
    """Count words. A long path is several, and so is a run of Chinese or Japanese."""
    return len(_WORD.findall(text))


def term_count(*texts: str) -> float:
    """Return about how many things the texts name. A path is one, and Japanese endings are none."""
    found = subject_of(*(_PATH.sub("path", text[:SENTENCE_CHARS]) for text in texts))
    return size(term for term in found if not "\u3040" <= min(term) < "\u30a0")


def around(sentences: list[Sentence], at: int, enough: int = ENOUGH_TERMS + 2) -> list[Sentence]:
    """Return the sentence at `at`, with what follows it and then what precedes it, until they name `enough` things."""
    start, end = at, at + 1
    while term_count(joined(sentences[start:end])) < enough or sentences[end - 1].text.endswith(_COLONS):
        has_next = end < len(sentences) and end - at < 3
        if has_next and sentences[end].families("work").isdisjoint({"plans", "lesson"}):
            end += 1
        elif start > 0 and at - start < 2:
            start -= 1
        else:
            break
    while end - 1 > at and is_heading(sentences[end - 1]):
        end -= 1
    return sentences[start:end]


def is_heading(sentence: Sentence) -> bool:
    """Return whether a sentence only introduces what follows."""
    text = sentence.text.rstrip("* ")
    is_label = len(text) < HEADING_CHARS and not text.endswith((*_PUNCTUATION, "`"))
    return is_label or text.rstrip(".").isdigit() or text.endswith(_COLONS)


def _shortened(text: str, room: int) -> str:
    """Cut `text` to about `room` words, at the end of a sentence or a clause if one is near."""
    words = list(_WORD.finditer(text))
    if len(words) <= room + 1:
        return text
    limit = words[room].start()
    ends = _CLAUSE_END.finditer(text, limit // 2, limit + 1)
    outside_code = [end for end in ends if text.count("`", 0, end.end()) % 2 == 0]
    stops = [end for end in outside_code if end[0][0] in _FULL_STOPS and not text.startswith("…", end.end())]
    if stops:
        return text[: stops[-1].start() + 1]
    if outside_code and outside_code[-1].start() > limit * 2 / 3:
        return text[: outside_code[-1].start()] + "…"
    return clip(text, limit)

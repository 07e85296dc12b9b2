"""Passages: a few sentences of one turn, and how much they tell."""

import re
from collections.abc import Iterable, Sequence

from msgspec import Struct

from extractor.judges.offline.sentences import Sentence
from extractor.judges.offline.topics import topic_of
from extractor.transcript.text import clip, one_line
from extractor.transcript.turns import Turn

# How many terms it takes to say what something is about.
ENOUGH_TERMS = 6
HEADING_CHARS = 36

_MARKUP = re.compile(r"\*\*|__(?=\s)|^\d\d?[.)](?: |$)|\[([^\[\]]{1,120}+)\]\(/[^()\s]{1,300}+\)")
_ADDRESS = re.compile(r"(?<!\S)(?=[^\s/]*+/[^\s/]*+/)[!-~]++")
_ENDS = tuple(".!?:;,…。！？：；、")


class Passage(Struct):
    turn: Turn
    sentences: list[Sentence]

    @property
    def text(self) -> str:
        return plain(self.sentences)


def plain(sentences: Sequence[Sentence]) -> str:
    """On one line, with a slash where only a line break parted two sentences."""
    texts = [text for sentence in sentences if (text := _MARKUP.sub(r"\1", sentence.text).strip())]
    parted = [text if text.endswith(_ENDS) else f"{text} /" for text in texts[:-1]]
    return one_line(" ".join(parted + texts[-1:])).rstrip(":：\\")


def quoted(sentences: Sequence[Sentence], limit: int) -> str:
    return f"“{clip(plain(sentences), limit)}”"


def substance(sentences: Iterable[Sentence]) -> float:
    """About how many things they name. A path is one, and so are a few Chinese or Japanese terms together."""
    shortened = [
        Sentence(0, _ADDRESS.sub("path", one.text), [], one.languages, set()) if "/" in one.text else one
        for one in sentences
    ]
    return sum(1 if term < "\u3040" else 0.1 if min(term) < "\u30a0" else 0.5 for term in topic_of(shortened))


def around(sentences: list[Sentence], at: int, room: int, enough: float = ENOUGH_TERMS) -> list[Sentence]:
    """The sentence at `at`, with what follows it and then what precedes it, until it names its subject."""
    start, end = at, at + 1
    while len(plain(sentences[start:end])) < room - 50:
        if substance(sentences[start:end]) >= enough and not sentences[end - 1].text.endswith((":", "：")):
            break
        if end < len(sentences) and end - at < 4 and not moves_on(sentences[end]):
            end += 1
        elif start and at - start < 2 and len(plain(sentences[start - 1 : end])) <= room:
            start -= 1
        else:
            break
    while end - 1 > at and is_heading(sentences[end - 1]):
        end -= 1
    return sentences[start:end]


def is_heading(sentence: Sentence) -> bool:
    """It only introduces what follows."""
    text = sentence.text.rstrip("* ")
    return (
        text.rstrip(".").isdigit()
        or text.endswith((":", "："))
        or (len(text) < HEADING_CHARS and not text.endswith((*_ENDS, "`")))
    )


def moves_on(sentence: Sentence) -> bool:
    """It announces the next step, or states a lesson, which an entry gives by itself."""
    return not sentence.families("work").isdisjoint({"plans", "lesson"})

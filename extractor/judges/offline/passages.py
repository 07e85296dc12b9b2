"""Passages: a few sentences of one turn, and how to quote them briefly."""

import re
from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from extractor.judges.offline.features import ADMISSIONS, COMPLAINTS, CORRECTIONS, FAILURES, YIELDINGS
from extractor.transcript.text import clip, one_line
from extractor.transcript.turns import Turn
from extractor.wording.likeness import size, subject_of
from extractor.wording.sentences import OWN_PHRASE, Sentence, Splitter

ENOUGH_TERMS = 4  # To say what something is about. Twice as many say what happened to it.
HEADING_CHARS = 36
LEAD_WORDS = 9

_WEIGHTS = [
    ({OWN_PHRASE}, 8),
    (CORRECTIONS | ADMISSIONS, 4),
    (FAILURES | {"confesses", "faults"}, 2),
    (COMPLAINTS | YIELDINGS | {"recalls"}, 1),
]
_MARKUP = re.compile(r"(`[^`]*`)|\*\*|__(?=\s)|^\d\d?[.)](?: |$)|\[([^\[\]]{1,120}+)\]\(/[^()\s]{1,300}+\)")
_ADDRESS = re.compile(r"(?<!\S)(?=[^\s/]*+/[^\s/]*+/)[!-~]++")
_WORD = re.compile(r"[\u3000-\u9fff\uff00-\uffef]{1,3}|[^\s\u3000-\u9fff\uff00-\uffef]{1,24}")
_CLAUSE_END = re.compile(r"[.!?,;:]\s| [-—–/] |[。！？，、；]\s?")
_ENDS = tuple(".!?:;,…。！？：；、")


class Passage(Struct):
    turn: Turn
    sentences: list[Sentence]

    @property
    def text(self) -> str:
        return plain(self.sentences)

    def after(self, lead: Sentence) -> "Passage":
        """With a short sentence from elsewhere before it, such as a bare concession."""
        if length(lead.text) > LEAD_WORDS or lead.text == self.sentences[0].text:
            return self
        return Passage(self.turn, [replace(lead, text=f"{lead.text} …"), *self.sentences])

    def quoted(self, splitter: Splitter, room: int) -> str:
        """At most `room` words, from the start, or else from the first clause that leaves the telling part in."""
        text, voice = self.text, "human" if self.turn.role == "user" else "agent"
        starts = [0, *(match.end() for match in _CLAUSE_END.finditer(text))] if length(text) > room else [0]
        cuts = ["…" * bool(start) + _shortened(text[start:], room) for start in starts[:12]]
        forces = [max(map(force, splitter.split(cut.strip("…"), voice)), default=0) for cut in cuts]
        is_telling = forces[0] > 0 and substance(cuts[0]) >= ENOUGH_TERMS - 1
        return cuts[0 if is_telling else forces.index(max(forces))]


def force(sentence: Sentence) -> int:
    """How strongly a sentence speaks of a mistake."""
    weight = sum(weight for cues, weight in _WEIGHTS if not sentence.cues.isdisjoint(cues))
    return weight - 3 * ("slip" in sentence.cues)


def plain(sentences: Sequence[Sentence]) -> str:
    """On one line, with a slash where only a line break parted two sentences."""
    texts = [text for sentence in sentences if (text := _MARKUP.sub(r"\1\2", sentence.text).strip())]
    parted = [text if text.endswith(_ENDS) else f"{text} /" for text in texts[:-1]]
    return one_line(" ".join(parted + texts[-1:])).rstrip(":：\\")


def length(text: str) -> int:
    """In words. A long path is several, and so is a run of Chinese or Japanese."""
    return len(_WORD.findall(text))


def substance(*texts: str) -> float:
    """About how many things they name. A path is one, and Japanese endings are none."""
    found = subject_of(*(_ADDRESS.sub("path", text[:500]) for text in texts))
    return size(term for term in found if not "\u3040" <= min(term) < "\u30a0")


def around(sentences: list[Sentence], at: int, enough: int = ENOUGH_TERMS + 2) -> list[Sentence]:
    """The sentence at `at`, with what follows it and then what precedes it, until it names its subject."""
    start, end = at, at + 1
    while substance(plain(sentences[start:end])) < enough or sentences[end - 1].text.endswith((":", "：")):
        if end < len(sentences) and end - at < 3 and sentences[end].families("work").isdisjoint({"plans", "lesson"}):
            end += 1
        elif start and at - start < 2:
            start -= 1
        else:
            break
    while end - 1 > at and is_heading(sentences[end - 1]):
        end -= 1
    return sentences[start:end]


def is_heading(sentence: Sentence) -> bool:
    """It only introduces what follows."""
    text = sentence.text.rstrip("* ")
    is_label = len(text) < HEADING_CHARS and not text.endswith((*_ENDS, "`"))
    return is_label or text.rstrip(".").isdigit() or text.endswith((":", "："))


def _shortened(text: str, room: int) -> str:
    """Cut at the end of a sentence or a clause, where one is near."""
    words = list(_WORD.finditer(text))
    if len(words) <= room + 1:
        return text
    limit = words[room].start()
    ends = [end for end in _CLAUSE_END.finditer(text, limit // 2, limit + 1) if text.count("`", 0, end.end()) % 2 == 0]
    if stops := [match for match in ends if match[0][0] in ".!?。！？" and not text.startswith("…", match.end())]:
        return text[: stops[-1].start() + 1]
    return text[: ends[-1].start()] + "…" if ends and ends[-1].start() > limit * 2 / 3 else clip(text, limit)

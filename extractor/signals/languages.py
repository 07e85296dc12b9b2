"""Finding cues in a sentence. Each language's file in `cues/` maps its own phrases onto the same families."""

import re
import tomllib
from collections.abc import Collection, Iterator
from functools import cache, cached_property
from pathlib import Path

import msgspec

from extractor.wording.patterns import Pattern, PatternSet, words_of
from extractor.wording.words import terms

CUES = Path(__file__).with_name("cues")
SENTENCE_CHARS = 600

# "If you are unsure, always ask" is a real preference, while "if it fails, revert it" asks for no repair yet.
_HOLD_WHEN_SUPPOSED = frozenset({"preference", "rule", "workflow", "mention"})
_VOID_WHEN_ASKED = frozenset({"decision", "leaning", "approval", "assent", "praise", "pleased"})
_QUESTION = re.compile(r"[^,?]{0,200}\?")
_CLAUSE_CHARS = 60


class CueFile(msgspec.Struct, forbid_unknown_fields=True):
    letters: str  # The language is tried on sentences that hold one of these.
    generic: str  # Words that say nothing of what a turn is about.
    supposing: str  # Later in the same clause, a cue is only imagined.
    cues: dict[str, str]
    denying: str = ""  # Just before a cue, these turn it round.
    lead_ins: str = ""  # A clause may open with these and no comma: "ok so go ahead".
    lists: dict[str, str] = {}  # Those in `work` name what the agent made, so they count as a topic even in a cue.
    spellings: dict[str, str] = {}


class Cue(msgspec.Struct, frozen=True):
    family: str
    at: int  # How many of the sentence's words come before it.
    words: frozenset[str]  # The sentence's words that make the cue.


class Language:
    def __init__(self, path: Path) -> None:
        self._file = msgspec.convert(tomllib.loads(path.read_text("utf-8")), CueFile)
        self.letters = re.compile(self._file.letters)
        self.generic = frozenset(_terms(words_of(self._file.generic.replace(" ", ","))))
        self._supposing = _phrases(self._file.supposing)
        self._denying = _phrases(self._file.denying)
        self._lead_ins = frozenset(words_of(self._file.lead_ins))
        self._work = frozenset(self._file.lists.get("work", "").split())

    @cached_property
    def _patterns(self) -> PatternSet:
        return PatternSet(self._file.cues, self._file.lists)

    def cues(self, sentence: list[str]) -> Iterator[Cue]:
        readings = {self._in_clauses(sentence, ())}
        if not self._lead_ins.isdisjoint(sentence):
            readings.add(self._in_clauses(sentence, self._lead_ins))
        for line in readings:
            words = line.split()
            for pattern in self._patterns.candidates(words, line):
                at = next((at for at in pattern.starts(line) if self._is_meant(pattern.family, line, at)), 0)
                if at:
                    position = line.count(" ", 1, at) - line.count(",", 0, at)
                    yield Cue(pattern.family, position, _named(pattern, words) - self._work)

    def _in_clauses(self, words: list[str], lead_ins: Collection[str]) -> str:
        """`words` in their usual spelling, with one pause before and after every clause."""
        marked = [","]
        for word in [*words, ","]:
            if word in lead_ins and marked[-1] == ",":
                marked += [word, ","]
            elif word != "," or marked[-1] != ",":
                marked.append(self._file.spellings.get(word, word))
        return f" {' '.join(marked)} "

    def _is_meant(self, family: str, line: str, at: int) -> bool:
        if family == "swearing":
            return True
        if family in _VOID_WHEN_ASKED and _QUESTION.match(line, at + 1):
            return False
        before = line[max(0, at - _CLAUSE_CHARS) : at]
        if line[at] != "," and before.endswith(self._denying):
            return False
        clause = before.rpartition(",")[2]
        return family in _HOLD_WHEN_SUPPOSED or not any(phrase in clause for phrase in self._supposing)


@cache
def _languages() -> list[Language]:
    return [Language(path) for path in sorted(CUES.glob("*.toml"))]


def _languages_of(words: list[str]) -> list[Language]:
    """Every language written in these letters: one word of praise is too little to tell them apart."""
    text = "".join(words)
    return [language for language in _languages() if language.letters.search(text)]


def cues_in(sentence: str) -> list[Cue]:
    words = words_of(sentence[:SENTENCE_CHARS])
    return [cue for language in _languages_of(words) for cue in language.cues(words)]


def families_in(sentence: str) -> set[str]:
    return {cue.family for cue in cues_in(sentence)}


def topic_of(sentence: str, cues: Collection[Cue] = ()) -> list[str]:
    """What a sentence is about: its terms, less its cues and the words that fit any subject."""
    named = {word for cue in cues for word in cue.words}
    words = ["," if word in named else word for word in words_of(sentence[:SENTENCE_CHARS])]
    return [term for term in _terms(words) if term not in _generic() and (len(term) > 1 or not term.isascii())]


@cache
def _generic() -> frozenset[str]:
    return frozenset(term for language in _languages() for term in language.generic)


def _terms(words: list[str]) -> list[str]:
    # Chinese and Japanese were split into characters, and are joined again.
    return terms("".join([word if word >= "\u3000" else f" {word} " for word in words]))


def _phrases(text: str) -> tuple[str, ...]:
    return tuple(f" {' '.join(words_of(phrase))} " for phrase in text.split())


def _named(pattern: Pattern, words: list[str]) -> frozenset[str]:
    whole, beginnings = _vocabulary(pattern)
    return frozenset(word for word in words if word in whole or word.startswith(beginnings))


@cache
def _vocabulary(pattern: Pattern) -> tuple[frozenset[str], tuple[str, ...]]:
    options = [option for step in pattern.steps if step.kind != "barred" for option in step.options]
    return frozenset(" ".join(options).split()), tuple(option for option in options if not option.endswith(" "))

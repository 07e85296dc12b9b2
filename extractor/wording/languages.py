"""Finding cues in a sentence. Each language's file in `cues/` maps its own phrases onto the same families."""

import re
import tomllib
from functools import cache
from pathlib import Path
from typing import Literal

import msgspec

from extractor.wording.patterns import PatternSet, words_of

CUES = Path(__file__).with_name("cues")
OTHER_LATIN = ("french", "german", "portuguese", "spanish")
SUPPOSING_REACH = 28
TELLING_CHARS = 200

_CYRILLIC = re.compile("[а-я]")
_KANA = re.compile("[\u3040-\u30ff]")
_HAN = re.compile("[\u3400-\u9fff]")

Voice = Literal["human", "agent", "work", "harm", "rule"]
"""A table of a cue file: what the human says, what the agent says of itself and of its work, harm, and rules."""


class CueFile(msgspec.Struct, forbid_unknown_fields=True):
    supposing: str  # After one of these words, a phrase is only imagined or reported: "tell me if I missed one".
    hints: str  # Deep in a long reply, only sentences that match one of these regular expressions are read.
    human: dict[str, str]
    agent: dict[str, str]
    work: dict[str, str]
    harm: dict[str, str]
    rule: dict[str, str]
    cases: dict[str, str]
    markers: str = ""  # Words that tell it from other languages in the same letters.
    generic: str = ""  # Words that say nothing of what a mistake was about.
    rewordings: dict[str, str] = {}  # Regular expressions that turn a rule or lesson, as it was said, into guidance.
    lists: dict[str, str] = {}
    spellings: dict[str, str] = {}


class Language:
    def __init__(self, name: str) -> None:
        self.file = msgspec.convert(tomllib.loads((CUES / f"{name}.toml").read_text("utf-8")), CueFile)
        self.markers = frozenset(words_of(self.file.markers))
        self.hints = [re.compile(hint) for hint in self.file.hints.splitlines()]
        self._supposing = [f" {' '.join(words_of(phrase))} " for phrase in self.file.supposing.split()]
        self._sets: dict[Voice, PatternSet] = {}

    def families(self, voice: Voice, words: list[str]) -> set[str]:
        spellings = self.file.spellings
        if not spellings.keys().isdisjoint(words):
            words = " ".join([spellings.get(word, word) for word in words]).split()
        if voice not in self._sets:
            self._sets[voice] = PatternSet(getattr(self.file, voice), self.file.lists)
        line = f" {' '.join(words)} "
        found: set[str] = set()
        for pattern in self._sets[voice].candidates(words, line):
            if pattern.family not in found:
                for at in pattern.starts(line):
                    if voice == "rule" or not self._supposed(line, at):
                        found.add(pattern.family)
                        break
        return found

    def _supposed(self, line: str, at: int) -> bool:
        clause = line[max(0, at - SUPPOSING_REACH) : at].rpartition(",")[2]
        return any(phrase in clause for phrase in self._supposing)


language = cache(Language)


def is_english(text: str) -> bool:
    """Whether a turn shows English, so that its short sentences need not be tried in every language."""
    return not language("english").markers.isdisjoint(text[:TELLING_CHARS].lower().split())


def languages_of(words: list[str], in_english_turn: bool) -> list[Language]:
    """English, which people mix into every language, and any other that the words may be in."""
    english = language("english")
    letters = "".join(words)
    if not letters.isascii():
        if _KANA.search(letters):
            return [english, language("japanese")]
        if _HAN.search(letters):
            return [english, language("chinese"), language("japanese")]
        if _CYRILLIC.search(letters):
            return [english, language("russian")]
    in_english = len(english.markers.intersection(words))
    if in_english * 6 > min(len(words), 17) or (in_english_turn and in_english > 1):
        return [english]
    votes = {other: len(other.markers.intersection(words)) for other in map(language, OTHER_LATIN)}
    most = max(in_english + 2 * in_english_turn, *votes.values())
    return [english, *(other for other, count in votes.items() if count == most)]

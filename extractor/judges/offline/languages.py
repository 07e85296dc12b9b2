"""Finding cues in a sentence. Each language's file in `cues/` maps its own phrases onto the same families."""

import tomllib
from functools import cache, cached_property
from pathlib import Path
from typing import Literal

import msgspec

from extractor.judges.offline.patterns import PatternSet, words_of

CUES = Path(__file__).with_name("cues")

Voice = Literal["human", "agent", "work", "harm"]
"""A table of a cue file: what the human says, what the agent says of itself, of its work, and what harm is named."""


class CueFile(msgspec.Struct, forbid_unknown_fields=True):
    supposing: str  # After one of these words, a phrase is only imagined or reported: "tell me if I missed one".
    hints: str  # Deep in a long reply, only sentences with one of these are read.
    human: dict[str, str]
    agent: dict[str, str]
    work: dict[str, str]
    harm: dict[str, str]
    cases: dict[str, str]
    lists: dict[str, str] = {}
    spellings: dict[str, str] = {}


class Language:
    def __init__(self, name: str) -> None:
        self.file = msgspec.convert(tomllib.loads((CUES / f"{name}.toml").read_text("utf-8")), CueFile)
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
            if pattern.family not in found and any(not self._supposed(line, at) for at in pattern.starts(line)):
                found.add(pattern.family)
        return found

    @cached_property
    def _supposing(self) -> list[str]:
        return [f" {' '.join(words_of(phrase))} " for phrase in self.file.supposing.split()]

    def _supposed(self, line: str, at: int) -> bool:
        clause = line[max(0, at - 24) : at].rpartition(",")[2]
        return any(phrase in clause for phrase in self._supposing)


language = cache(Language)


def languages_of(text: str) -> list[Language]:
    """English, which people mix into every language, and any other that `text` looks like."""
    return [language("english")]

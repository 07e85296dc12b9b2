"""Finds cues in a sentence. Each language's file in `cues/` maps its own phrases onto the same families.

A cue is something that a sentence does, such as blaming or admitting. A family is all the patterns for one cue.
"""

import re
import tomllib
from collections.abc import Mapping
from functools import cache, lru_cache
from pathlib import Path
from typing import Literal

import msgspec

from extractor.wording.patterns import PatternSet, expanded, words_of

CUES = Path(__file__).with_name("cues")
OTHER_LATIN = ("french", "german", "portuguese", "spanish")
SUPPOSING_REACH = 28  # In characters.
TELLING_CHARS = 200

_CYRILLIC = re.compile("[а-я]")
_KANA = re.compile("[\u3040-\u30ff]")
_HAN = re.compile("[\u3400-\u9fff]")

Voice = Literal["human", "agent", "work", "harm", "quoting", "rule", "scope", "signal"]
"""A table of a cue file. The English file says what each is for."""

# In these, every clause opens and closes with a pause, so `, perfect ,` is that word standing alone.
_BY_CLAUSE = ("quoting", "rule", "scope", "signal")
# "If you are unsure, always ask" is a real rule, while "if I missed one" admits nothing.
_HOLD_WHEN_SUPPOSED = ("quoting", "rule", "scope")
# "Here is my feedback:" looks like "Here is their feedback:". Beside the cue `claims`, these say nothing.
_DISOWNING = ("mention", "presents", "points")


class CueFile(msgspec.Struct, forbid_unknown_fields=True):
    """What a language's file holds. Each table maps a family to its patterns, one on a line."""

    supposing: str  # After one of these words, a phrase is only imagined or reported: "tell me if I missed one".
    hints: str  # Deep in a long reply, only sentences that match one of these regular expressions are read.
    human: dict[str, str]
    agent: dict[str, str]
    work: dict[str, str]
    harm: dict[str, str]
    quoting: dict[str, str]
    rule: dict[str, str]
    scope: dict[str, str]
    signal: dict[str, str]
    cases: dict[str, str]
    markers: str = ""  # Words that tell it from other languages in the same letters.
    denying: str = ""  # Just before a signal's cue, these turn it round.
    lead_ins: str = ""  # A clause may open with these and no comma: "ok so go ahead".
    rewordings: dict[str, str] = {}  # Regular expressions that turn a rule or lesson, as it was said, into guidance.
    irregular: dict[str, str] = {}  # Verbs, by their past forms.
    lists: dict[str, str] = {}
    spellings: dict[str, str] = {}


class Language:
    """One language's cues. Each table's patterns are built when they are first needed."""

    def __init__(self, name: str) -> None:
        self.file = msgspec.convert(tomllib.loads((CUES / f"{name}.toml").read_text("utf-8")), CueFile)
        self.markers = frozenset(words_of(self.file.markers))
        self.hints = [re.compile(hint) for hint in self.file.hints.splitlines()]
        self._supposing = _phrases(self.file.supposing)
        self._denying = _phrases(self.file.denying)
        any_lead_in = "|".join(phrase.strip() for phrase in _phrases(self.file.lead_ins))
        self._lead_ins = re.compile(rf",(?: (?:{any_lead_in}))+(?= )")
        self._tables: dict[Voice, PatternSet] = {}
        self._cached_cues = lru_cache(maxsize=512)(self._cues)  # A sentence is asked about for several purposes.

    def cues(self, voice: Voice, words: list[str]) -> Mapping[str, int]:
        """Return the cues that `words` show, each with how many words come before it. Pauses are not counted."""
        return self._cached_cues(voice, " ".join(words))

    def _cues(self, voice: Voice, sentence: str) -> Mapping[str, int]:
        words = sentence.split()
        spellings = self.file.spellings
        if not spellings.keys().isdisjoint(words):
            words = " ".join([spellings.get(word, word) for word in words]).split()
        if voice not in self._tables:
            self._tables[voice] = PatternSet(getattr(self.file, voice), self.file.lists)
        lines = [f" {' '.join(words)} "]
        if voice in _BY_CLAUSE:
            words = [",", *words]
            lines = self._in_clauses(lines[0])

        found: dict[str, int] = {}
        for pattern in self._tables[voice].candidates(words, lines[0]):
            if pattern.family in found:
                continue
            for line in lines:
                for at in pattern.starts(line):
                    if voice in _HOLD_WHEN_SUPPOSED or self._is_meant(voice, line, at):
                        found[pattern.family] = line.count(" ", 1, at) - line.count(",", 0, at)
                        break
        if voice == "quoting" and "claims" in found:
            return {family: at for family, at in found.items() if family not in _DISOWNING}
        return found

    def listed(self, name: str) -> list[str]:
        """Return the words of one of the file's lists, or nothing if it has no such list."""
        return expanded([f"@{name}"], self.file.lists) if name in self.file.lists else []

    def _in_clauses(self, line: str) -> list[str]:
        """Return the line with a pause at each end, and once more with a pause after each word of any lead-in."""
        plain = f" ,{line}, ".replace(" , ,", " ,")
        led_in = self._lead_ins.sub(lambda run: " , ".join(run[0].split()) + " ,", plain)
        if led_in == plain:
            return [plain]
        return [plain, led_in.replace(" , ,", " ,").replace(" , ,", " ,")]

    def _is_meant(self, voice: Voice, line: str, at: int) -> bool:
        """Return whether the match at `at` is meant, and is neither denied nor only supposed."""
        if voice == "signal" and line[at] != "," and line.endswith(self._denying, 0, at):
            return False
        clause = line[max(0, at - SUPPOSING_REACH) : at].rpartition(",")[2]
        return not any(phrase in clause for phrase in self._supposing)


@cache
def language(name: str) -> Language:
    """Load a language by the name of its file."""
    return Language(name)


def is_english(text: str) -> bool:
    """Return whether a turn shows English, so that its short sentences need not be tried in every language."""
    return not language("english").markers.isdisjoint(text[:TELLING_CHARS].lower().split())


def languages_of(words: list[str], in_english_turn: bool, *, widely: bool = False) -> list[Language]:
    """Return English, which people mix into every language, and any other that the words may be in.

    A few words often point to the wrong one of the languages in Latin letters, so `widely` takes them all.
    """
    english = language("english")
    letters = "".join(words)
    if not letters.isascii():
        if _KANA.search(letters):
            return [english, language("japanese")]
        if _HAN.search(letters):
            return [english, language("chinese"), language("japanese")]
        if _CYRILLIC.search(letters):
            return [english, language("russian")]

    english_votes = len(english.markers.intersection(words))
    if english_votes >= 3 or english_votes > len(words) / 6 or (in_english_turn and english_votes == 2):
        return [english]
    if in_english_turn:
        english_votes += 2
    votes = {other: len(other.markers.intersection(words)) for other in map(language, OTHER_LATIN)}
    most = max(votes.values())
    if most < english_votes:
        return [english]
    return [english, *(other for other, count in votes.items() if widely or count == most)]


def _phrases(text: str) -> tuple[str, ...]:
    """Return the phrases of a list as they stand in a line, with a space on both sides."""
    return tuple(f" {' '.join(words_of(phrase))} " for phrase in text.split())

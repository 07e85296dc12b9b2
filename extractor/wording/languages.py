"""Finding cues in a sentence. Each language's file in `cues/` maps its own phrases onto the same families."""

import re
import tomllib
from functools import cache
from pathlib import Path
from typing import Literal

import msgspec

from extractor.wording.patterns import PatternSet, expanded, words_of

CUES = Path(__file__).with_name("cues")
OTHER_LATIN = ("french", "german", "portuguese", "spanish")
SUPPOSING_REACH = 28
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


class CueFile(msgspec.Struct, forbid_unknown_fields=True):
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
    def __init__(self, name: str) -> None:
        self.file = msgspec.convert(tomllib.loads((CUES / f"{name}.toml").read_text("utf-8")), CueFile)
        self.markers = frozenset(words_of(self.file.markers))
        self.hints = [re.compile(hint) for hint in self.file.hints.splitlines()]
        self._supposing = _phrases(self.file.supposing)
        self._denying = _phrases(self.file.denying)
        self._lead_ins = re.compile(rf",(?: (?:{'|'.join(map(str.strip, _phrases(self.file.lead_ins)))}))+(?= )")
        self._sets: dict[Voice, PatternSet] = {}

    def cues(self, voice: Voice, words: list[str]) -> dict[str, int]:
        """The families that `words` show, each with how many words come before it. Pauses are not counted."""
        spellings = self.file.spellings
        if not spellings.keys().isdisjoint(words):
            words = " ".join([spellings.get(word, word) for word in words]).split()
        if voice not in self._sets:
            self._sets[voice] = PatternSet(getattr(self.file, voice), self.file.lists)
        lines = [f" {' '.join(words)} "]
        if voice in _BY_CLAUSE:
            words, lines = [",", *words], self._in_clauses(lines[0])
        found: dict[str, int] = {}
        for pattern in self._sets[voice].candidates(words, lines[0]):
            for line in lines if pattern.family not in found else ():
                for at in pattern.starts(line):
                    if voice in _HOLD_WHEN_SUPPOSED or self._is_meant(voice, line, at):
                        found[pattern.family] = line.count(" ", 1, at) - line.count(",", 0, at)
                        break
        return found

    def listed(self, name: str) -> list[str]:
        return expanded([f"@{name}"], self.file.lists) if name in self.file.lists else []

    def _in_clauses(self, line: str) -> list[str]:
        """With a pause at each end, and once more with a pause after each word of a lead-in."""
        plain = f" ,{line}, ".replace(" , ,", " ,")
        led_in = self._lead_ins.sub(lambda run: " , ".join(run[0].split()) + " ,", plain)
        return [plain] if led_in == plain else [plain, led_in.replace(" , ,", " ,").replace(" , ,", " ,")]

    def _is_meant(self, voice: Voice, line: str, at: int) -> bool:
        if voice == "signal" and line[at] != "," and line.endswith(self._denying, 0, at):
            return False
        clause = line[max(0, at - SUPPOSING_REACH) : at].rpartition(",")[2]
        return not any(phrase in clause for phrase in self._supposing)


language = cache(Language)


def _phrases(text: str) -> tuple[str, ...]:
    return tuple(f" {' '.join(words_of(phrase))} " for phrase in text.split())


def is_english(text: str) -> bool:
    """Whether a turn shows English, so that its short sentences need not be tried in every language."""
    return not language("english").markers.isdisjoint(text[:TELLING_CHARS].lower().split())


def languages_of(words: list[str], in_english_turn: bool, *, widely: bool = False) -> list[Language]:
    """English, which people mix into every language, and any other that the words may be in.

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
    in_english = len(english.markers.intersection(words))
    if in_english * 6 > min(len(words), 17) or (in_english_turn and in_english > 1):
        return [english]
    votes = {other: len(other.markers.intersection(words)) for other in map(language, OTHER_LATIN)}
    most = max(in_english + 2 * in_english_turn, *votes.values())
    return [english, *(other for other, count in votes.items() if count == most or (widely and most in votes.values()))]

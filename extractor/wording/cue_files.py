"""Finding cues in a sentence. Each language's file in `cues/` maps its own phrases onto the same families."""

import re
import tomllib
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import cache, reduce
from itertools import chain
from operator import or_
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct

from extractor.wording.words import COMMON_WORDS

# The notation that cues are written in, and matching it against a sentence.
#
# Hundreds of regular expressions would take longer to compile than a whole run may, so a pattern is a row of steps
# over the sentence's words, tried only when the sentence holds a word for each of them. Steps are separated by spaces:
#
#     forgot|left_out   one of these; `_` joins words        [the|a]   the same, but optional
#     забы*  *aste      any word that starts, or ends, so    !to|not   none of these comes next
#     @name             a word list from the same file       ~         up to four words of any kind
#     ^  $              the sentence's start and end         ,  ?      a pause (comma, colon, dash) and a question mark

GAP_WORDS = 4

_FREQUENT = COMMON_WORDS | {",", "?"}
_SHORT_FORMS = {"n't": " not", "'re": " are", "'ve": " have", "'m": " am", "'s": " is", "'ll": " will", "'d": " would"}
_SHORT_FORM = re.compile(r"(?:n't|'(?:re|ve|m|s|ll|d))\b")
_ASCII_MARKS = bytes(
    code if chr(code).isalnum() or chr(code) in ",?" else ord(",") if chr(code) in ":;(" else 32 for code in range(256)
)
_ACCENT = re.compile("[\u0300-\u036f]")
_TOKEN = re.compile("[a-z0-9а-я]+|[^\\s!-+\\-./<=>@\\[-`{-\xbf\u2000-\u206f\u3000-\u3002\ufe0f]")


def words_of(sentence: str) -> list[str]:
    """Lower-case words without accents, with `,` for each pause. In Chinese and Japanese a word is one character."""
    text = sentence.casefold().replace(" - ", ",")
    if not text.isascii():
        text = text.replace("’", "'").replace("—", ",").replace("–", ",").replace("、", ",")
    if "'" in text:
        text = _SHORT_FORM.sub(lambda form: _SHORT_FORMS[form[0]], text.replace("can't", "can not"))
    if text.isascii():
        return text.encode().translate(_ASCII_MARKS).decode().replace(",", " , ").replace("?", " ? ").split()
    text = unicodedata.normalize("NFC", _ACCENT.sub("", unicodedata.normalize("NFKD", text)))
    return ["," if token in ":;" else token for token in _TOKEN.findall(text.replace("(", ","))]


class Step(Struct, frozen=True):
    kind: Literal["needed", "optional", "barred", "gap"]
    options: tuple[str, ...] = ()  # Each ends in a space, unless it is only the start of a word.
    words: frozenset[str] = frozenset()  # The options that are one whole word,
    phrases: tuple[str, ...] = ()  # and the others.
    endings: tuple[str, ...] = ()
    or_end: bool = False  # The sentence's end will do in place of an option.


class Pattern(Struct, frozen=True):
    family: str
    opens: bool  # It matches only at the start of a sentence.
    steps: tuple[Step, ...]

    def starts(self, line: str) -> Iterator[int]:
        """Where it matches in `line`, which is a sentence's words with a space on both sides of each."""
        first = self.steps[0]
        if self.opens:
            if _follows(self.steps, line, 1):
                yield 1
            return
        for option in first.options if first.kind == "needed" and not first.endings else ("",):
            at = 0
            steps, past = (self.steps[1:], len(option)) if option.endswith(" ") else (self.steps, 0)
            while at := line.find(" " + option, at) + 1:
                if _follows(steps, line, at + past):
                    yield at


def _follows(steps: tuple[Step, ...], line: str, at: int) -> bool:
    if not steps:
        return True
    step, rest = steps[0], steps[1:]
    if step.kind == "gap":
        for _ in range(GAP_WORDS + 1):
            if _follows(rest, line, at):
                return True
            if not (at := line.find(" ", at) + 1):
                break
        return False
    if step.or_end and not line[at:].strip(" ,?"):
        return step.kind != "barred" and _follows(rest, line, at)
    word = line[at : line.find(" ", at)]
    is_word, is_phrase = word in step.words or word.endswith(step.endings), line.startswith(step.phrases, at)
    if step.kind == "barred":
        return not (is_word or is_phrase) and _follows(rest, line, at)
    if is_word and _follows(rest, line, at + len(word) + 1):
        return True
    for phrase in step.phrases if is_phrase else ():
        if line.startswith(phrase, at) and _follows(rest, line, line.index(" ", at + len(phrase) - 1) + 1):
            return True
    return step.kind == "optional" and _follows(rest, line, at)


class PatternSet:
    """Patterns, filed under the words without which they cannot match.

    Each step that a word must fill has a bit. A pattern is a candidate when the sentence's words set all of its bits.
    """

    def __init__(self, families: Mapping[str, str], lists: Mapping[str, str]) -> None:
        self._lists = lists
        self._steps = {"~": Step("gap")}
        self._needs: dict[str, tuple[int, int]] = {}  # For such a step, how common its words are, and its bit.
        self._by_word: dict[str, int] = defaultdict(int)
        self._by_fragment: dict[str, int] = defaultdict(int)
        self._filed: dict[int, list[tuple[int, Pattern]]] = defaultdict(list)  # Under the bit of their rarest step.
        for family, lines in families.items():
            for line in lines.splitlines():
                if line and not line.startswith("#"):
                    texts = line.removeprefix("^").split()
                    pattern = Pattern(family, line.startswith("^"), tuple(map(self._step, texts)))
                    needs = {self._needs[text] for text in texts if text in self._needs}
                    self._filed[min(needs)[1]].append((sum(bit for _, bit in needs), pattern))
        self._rarest = sum(self._filed)

    def candidates(self, words: list[str], line: str) -> list[Pattern]:
        filled = reduce(or_, filter(None, map(self._by_word.get, words)), 0)
        for fragment, bits in self._by_fragment.items():
            if fragment in line:
                filled |= bits
        found = []
        left = filled & self._rarest
        while left:
            left ^= (bit := 1 << left.bit_length() - 1)
            for needed, pattern in self._filed[bit]:
                if needed & filled == needed:
                    found.append(pattern)
        return found

    def _step(self, text: str) -> Step:
        if text not in self._steps:
            parts = expanded(text.strip("[]!").split("|"), self._lists)
            words = {part for part in parts if part.isalpha() and part.isascii()}
            others = [part for part in parts if part not in words and part != "$"]
            phrases = tuple([_spelled(part) for part in others if part[0] != "*"])
            endings = tuple([_spelled(part).rstrip() for part in others if part[0] == "*"])
            kind: Literal["optional", "barred", "needed"] = (
                "optional" if text[0] == "[" else "barred" if text[0] == "!" else "needed"
            )
            options = (*[word + " " for word in words], *phrases)
            self._steps[text] = Step(kind, options, frozenset(words), phrases, endings, "$" in parts)
            if kind == "needed" and not endings and "$" not in parts:
                self._index(text, words.union(map(_key, phrases)))
        return self._steps[text]

    def _index(self, text: str, keys: set[str]) -> None:
        bit = 1 << len(self._needs)
        self._needs[text] = len(keys) + 50 * len(keys & _FREQUENT), bit
        for key in keys:
            (self._by_fragment if key[0] == " " else self._by_word)[key] |= bit


def expanded(parts: list[str], lists: Mapping[str, str]) -> list[str]:
    """`parts`, with the words of each list that they name."""
    listed = [expanded(lists[part[1:]].split(), lists) for part in parts if part[0] == "@"]
    return list(chain([part for part in parts if part[0] != "@"], *listed))


@cache
def _spelled(option: str) -> str:
    if option.isascii() and option.replace("_", "").isalpha():
        return option.replace("_", " ") + " "
    return " ".join(words_of(option)) + ("" if option.endswith("*") else " ")


@cache
def _key(option: str) -> str:
    """A whole word that the option needs or, after a space, a fragment to look for."""
    if not option.endswith(" "):
        return " " + option
    return max([(word not in _FREQUENT, len(word), word) for word in option.split()])[2]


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

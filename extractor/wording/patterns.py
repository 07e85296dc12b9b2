"""The notation that cues are written in, and matching it against a sentence.

Hundreds of regular expressions would take longer to compile than a whole run may, so a pattern is a row of steps
over the sentence's words, tried only when the sentence holds a word for each of them. Steps are separated by spaces:

    forgot|left_out   one of these; `_` joins words        [the|a]   the same, but optional
    забы*  *aste      any word that starts, or ends, so    !to|not   none of these comes next
    @name             a word list from the same file       ~         up to four words of any kind
    ^  $              the sentence's start and end         ,  ?      a pause (comma, colon, dash) and a question mark
"""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import cache, reduce
from operator import or_
from typing import Literal

from msgspec import Struct

from extractor.wording.words import COMMON_WORDS

GAP_WORDS = 4

_FREQUENT = COMMON_WORDS | {",", "?"}
_SHORT_FORMS = {"n't": " not", "'re": " are", "'ve": " have", "'m": " am", "'s": " is", "'ll": " will", "'d": " would"}
_SHORT_FORM = re.compile(r"(?:n't|'(?:re|ve|m|s|ll|d))\b")
# Tables for the quick way with ASCII text: every mark becomes a pause or a space.
_MARKS = bytes(code for code in range(128) if not chr(code).isalnum() and chr(code) not in ",?:;(")
_ASCII_MARKS = bytes.maketrans(b":;(" + _MARKS, b",,," + b" " * len(_MARKS))
_ACCENT = re.compile("[\u0300-\u036f]")
_TOKEN = re.compile("[a-z0-9а-я]+|[^\\s!-+\\-./<=>@\\[-`{-\xbf\u2000-\u206f\u3000-\u3002\ufe0f]")

StepKind = Literal["needed", "optional", "barred", "gap"]
_KINDS_BY_SIGN: dict[str, StepKind] = {"[": "optional", "!": "barred"}


def words_of(sentence: str) -> list[str]:
    """Return lower-case words without accents, with `,` for each pause. A Chinese or Japanese character is one."""
    text = sentence.casefold().replace(" - ", ",")
    if not text.isascii():
        text = text.replace("’", "'").replace("—", ",").replace("–", ",").replace("、", ",")
    if "'" in text:
        text = _SHORT_FORM.sub(lambda form: _SHORT_FORMS[form[0]], text.replace("can't", "can not"))
    if text.isascii():
        text = text.encode().translate(_ASCII_MARKS).decode()
        return text.replace(",", " , ").replace("?", " ? ").split()
    text = unicodedata.normalize("NFC", _ACCENT.sub("", unicodedata.normalize("NFKD", text)))
    return ["," if token in ":;" else token for token in _TOKEN.findall(text.replace("(", ","))]


class Step(Struct, frozen=True):
    """One step of a pattern, with the options that fill it."""

    kind: StepKind
    options: tuple[str, ...] = ()  # Each ends in a space, unless it is only the start of a word.
    words: frozenset[str] = frozenset()  # The options that are one whole word.
    phrases: tuple[str, ...] = ()  # The other options.
    endings: tuple[str, ...] = ()
    or_end: bool = False  # The sentence's end will do in place of an option.


class Pattern(Struct, frozen=True):
    """One way to show a cue. Patterns match a `line`: a sentence's words, with a space on both sides of each."""

    family: str
    opens: bool  # It matches only at the start of a sentence.
    steps: tuple[Step, ...]

    def starts(self, line: str) -> Iterator[int]:
        """Yield where it matches in `line`."""
        if self.opens:
            if _follows(self.steps, line, 1):
                yield 1
            return
        first = self.steps[0]
        is_searchable = first.kind == "needed" and not first.endings
        # It can only start at one of its first step's options. Where those cannot be searched for, each word is tried.
        for option in first.options if is_searchable else [""]:
            is_whole = option.endswith(" ")
            steps_left = self.steps[1:] if is_whole else self.steps
            skipped = len(option) if is_whole else 0
            at = line.find(" " + option) + 1
            while at:
                if _follows(steps_left, line, at + skipped):
                    yield at
                at = line.find(" " + option, at) + 1


def _follows(steps: tuple[Step, ...], line: str, at: int) -> bool:
    """Return whether the steps match `line` from the word that starts at `at`."""
    if not steps:
        return True
    step, rest = steps[0], steps[1:]
    if step.kind == "gap":
        return _follows_gap(rest, line, at)
    if step.or_end and not line[at:].strip(" ,?"):
        return step.kind != "barred" and _follows(rest, line, at)

    word = line[at : line.find(" ", at)]
    is_word = word in step.words or word.endswith(step.endings)
    is_phrase = line.startswith(step.phrases, at)
    if step.kind == "barred":
        return not is_word and not is_phrase and _follows(rest, line, at)
    if is_word and _follows(rest, line, at + len(word) + 1):
        return True
    if is_phrase:
        for phrase in step.phrases:
            if line.startswith(phrase, at) and _follows(rest, line, line.index(" ", at + len(phrase) - 1) + 1):
                return True
    return step.kind == "optional" and _follows(rest, line, at)


def _follows_gap(steps: tuple[Step, ...], line: str, at: int) -> bool:
    """Return whether the steps match from `at`, or from up to `GAP_WORDS` words later."""
    for _ in range(GAP_WORDS + 1):
        if _follows(steps, line, at):
            return True
        at = line.find(" ", at) + 1
        if not at:
            break
    return False


class PatternSet:
    """Patterns, filed under the words without which they cannot match.

    Each step that a word must fill has a bit. A pattern is a candidate when the sentence's words set all of its bits.
    """

    def __init__(self, families: Mapping[str, str], lists: Mapping[str, str]) -> None:
        self._lists = lists
        self._steps = {"~": Step("gap")}
        self._needs: dict[str, tuple[int, int]] = {}  # For such a step, how common its words are, and its bit.
        self._bits_by_word: dict[str, int] = defaultdict(int)
        self._bits_by_fragment: dict[str, int] = defaultdict(int)
        # Each pattern with all its bits, under the bit of its rarest step.
        self._filed: dict[int, list[tuple[int, Pattern]]] = defaultdict(list)
        for family, lines in families.items():
            for line in lines.splitlines():
                if line and not line.startswith("#"):
                    self._add(family, line)
        self._filing_bits = sum(self._filed)

    def candidates(self, words: list[str], line: str) -> list[Pattern]:
        """Return the patterns for whose every needed step the sentence has a word."""
        filled = reduce(or_, filter(None, map(self._bits_by_word.get, words)), 0)
        for fragment, bits in self._bits_by_fragment.items():
            if fragment in line:
                filled |= bits
        found = []
        bits_left = filled & self._filing_bits
        while bits_left:
            highest = 1 << (bits_left.bit_length() - 1)
            bits_left ^= highest
            for needed, pattern in self._filed[highest]:
                if needed & filled == needed:
                    found.append(pattern)
        return found

    def _add(self, family: str, line: str) -> None:
        texts = line.removeprefix("^").split()
        pattern = Pattern(family, line.startswith("^"), tuple(map(self._step, texts)))
        needs = {self._needs[text] for text in texts if text in self._needs}
        _, rarest_bit = min(needs)
        self._filed[rarest_bit].append((sum(bit for _, bit in needs), pattern))

    def _step(self, text: str) -> Step:
        """Return the step that `text` writes. Many patterns share a step, so each is built once."""
        if text in self._steps:
            return self._steps[text]
        parts = expanded(text.strip("[]!").split("|"), self._lists)
        words = {part for part in parts if part.isalpha() and part.isascii()}
        others = [part for part in parts if part not in words and part != "$"]
        phrases = tuple(_spelled(part) for part in others if part[0] != "*")
        endings = tuple(_spelled(part).rstrip() for part in others if part[0] == "*")
        options = (*(word + " " for word in words), *phrases)
        kind = _KINDS_BY_SIGN.get(text[0], "needed")
        step = self._steps[text] = Step(kind, options, frozenset(words), phrases, endings, or_end="$" in parts)
        if kind == "needed" and not endings and not step.or_end:
            self._give_bit(text, words.union(map(_key, phrases)))
        return step

    def _give_bit(self, text: str, keys: set[str]) -> None:
        """Give a step the next bit, which any of its keys in a sentence sets."""
        bit = 1 << len(self._needs)
        commonness = len(keys) + 50 * len(keys & _FREQUENT)
        self._needs[text] = commonness, bit
        for key in keys:
            if key[0] == " ":
                self._bits_by_fragment[key] |= bit
            else:
                self._bits_by_word[key] |= bit


def expanded(parts: list[str], lists: Mapping[str, str]) -> list[str]:
    """Return `parts`, with the words of each list that they name in place of its name."""
    found = [part for part in parts if part[0] != "@"]
    for part in parts:
        if part[0] == "@":
            found += expanded(lists[part[1:]].split(), lists)
    return found


@cache
def _spelled(option: str) -> str:
    """Return an option as it stands in a line, with a space after it unless it is only the start of a word."""
    if option.isascii() and option.replace("_", "").isalpha():
        return option.replace("_", " ") + " "
    spelled = " ".join(words_of(option))
    return spelled if option.endswith("*") else spelled + " "


@cache
def _key(option: str) -> str:
    """Return the rarest whole word that the option needs or, after a space, a fragment to look for."""
    if not option.endswith(" "):
        return " " + option
    return max(option.split(), key=lambda word: (word not in _FREQUENT, len(word), word))

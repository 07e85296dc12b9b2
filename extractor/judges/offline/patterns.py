"""The notation that cues are written in, and matching it against a sentence.

Hundreds of regular expressions would take longer to compile than a whole run may, so a pattern is a row of steps
over the sentence's words, tried only when the sentence holds its rarest word. Steps are separated by spaces:

    forgot|left_out   one of these; `_` joins words        [the|a]   the same, but optional
    забы*  *aste      any word that starts, or ends, so    !to|not   none of these comes next
    @name             a word list from the same file       ~         up to four words of any kind
    ^  $              the sentence's start and end         ,  ?      a pause (comma, colon, dash) and a question mark
"""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Literal

from msgspec import Struct

from extractor.transcript.words import COMMON_WORDS

GAP_WORDS = 4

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
    commonness: int = 0
    endings: tuple[str, ...] = ()  # Never in a pattern's first step, unless it opens the sentence.
    or_end: bool = False  # The sentence's end will do in place of an option.


class Pattern(Struct, frozen=True):
    family: str
    opens: bool  # It matches only at the start of a sentence.
    steps: tuple[Step, ...]

    def starts(self, line: str) -> Iterator[int]:
        """Where it matches in `line`, which is a sentence's words with a space on both sides of each."""
        if self.opens:
            if _follows(self.steps, line, 1):
                yield 1
            return
        for option in self.steps[0].options:
            at = 0
            while at := line.find(" " + option, at) + 1:
                if _follows(self.steps, line, at):
                    yield at


def _follows(steps: tuple[Step, ...], line: str, at: int) -> bool:
    if not steps:
        return True
    step, rest = steps[0], steps[1:]
    if step.or_end and not line[at:].strip(" ,?"):
        return step.kind != "barred" and _follows(rest, line, at)
    if step.kind == "gap":
        for _ in range(GAP_WORDS + 1):
            if _follows(rest, line, at):
                return True
            if not (at := line.find(" ", at) + 1):
                break
        return False
    if step.endings and line.endswith(step.endings, at, end := line.find(" ", at)) and _follows(rest, line, end + 1):
        return True
    here = line.startswith(step.options, at)
    if step.kind == "barred":
        return not here and _follows(rest, line, at)
    if here:
        for option in step.options:
            if line.startswith(option, at) and _follows(rest, line, line.index(" ", at + len(option) - 1) + 1):
                return True
    return step.kind == "optional" and _follows(rest, line, at)


class PatternSet:
    """Patterns, filed under the words without which they cannot match."""

    def __init__(self, families: Mapping[str, str], lists: Mapping[str, str]) -> None:
        self._lists = lists
        self._steps = {"~": Step("gap")}
        self._by_word: dict[str, list[Pattern]] = defaultdict(list)
        self._by_fragment: dict[str, list[Pattern]] = defaultdict(list)
        for family, lines in families.items():
            for line in lines.splitlines():
                if line and not line.startswith("#"):
                    steps = tuple(map(self._step, line.removeprefix("^").split()))
                    self._file(Pattern(family, line.startswith("^"), steps))

    def candidates(self, words: list[str], line: str) -> list[Pattern]:
        found = [pattern for word in self._by_word.keys() & words for pattern in self._by_word[word]]
        for fragment, patterns in self._by_fragment.items():
            if fragment in line:
                found += patterns
        return found

    def _file(self, pattern: Pattern) -> None:
        needed = (step for step in pattern.steps if step.kind == "needed" and not (step.or_end or step.endings))
        rarest = min(needed, key=lambda step: step.commonness)
        for key in {_key(option) for option in rarest.options}:
            (self._by_fragment if key.startswith(" ") else self._by_word)[key].append(pattern)

    def _step(self, text: str) -> Step:
        if text not in self._steps:
            parts = text.strip("[]!").split("|")
            options = tuple(self._options(parts))
            endings = tuple("".join(words_of(part)) for part in parts if part[0] == "*")
            commonness = len(options) + 50 * sum(_key(option) in COMMON_WORDS or option < "0" for option in options)
            kind: Literal["optional", "barred", "needed"] = (
                "optional" if text[0] == "[" else "barred" if text[0] == "!" else "needed"
            )
            self._steps[text] = Step(kind, options, commonness + 50 * ("? " in options), endings, "$" in parts)
        return self._steps[text]

    def _options(self, parts: list[str]) -> Iterator[str]:
        for option in parts:
            if option.startswith("@"):
                yield from self._options(self._lists[option[1:]].split())
            elif option.isascii() and option.isalpha():
                yield option + " "
            elif option != "$" and option[0] != "*":
                yield " ".join(words_of(option)) + ("" if option.endswith("*") else " ")


def _key(option: str) -> str:
    """A whole word that the option needs or, after a space, a fragment to look for."""
    if not option.endswith(" ") or option[0] >= "\u3000":
        return " " + option
    return max(option.split(), key=lambda word: (word not in COMMON_WORDS, len(word)))

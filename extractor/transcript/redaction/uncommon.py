"""Finds a password of plain words near talk of one, however the sentence is built.

Talk about passwords uses the same words as all talk about work. A password that somebody chose seldom does. So near a
label, a word is masked unless it is in `common_words.txt`, which `benchmarks/ordinary_talk.py` makes. That list is
English, so this serves only English labels.
"""

from collections.abc import Iterator
from functools import cache
from pathlib import Path

from extractor.transcript.redaction.values import Span, pattern

COMMON_WORDS = Path(__file__).with_name("common_words.txt")

_REACH = 60
_SENTENCE_END = r"[.!?](?:\s|$)|\n\s*\n"
_SMALL_WORD = r"(?<![^\s\"'`*(/:=])[a-z]{5,}+(?<!ing)(?<!ed)(?<!ion)(?![\w'’/(=-]|\.\w)"
_ENDING = r"(?:e?s|ly|er|able)$"
_ARTICLE = r"(?i)\b(?:the|an?|my|y?our|its|their) $"
_OFFERING = r"(?:\b(?:with|is|it['’]s|and|use|try|type|enter)|[/:]) [\"'`*]*$"
_CAPITALISED_AFTER_LABEL = r"""(?x)
    (?:[^.!?\n]{0,40}? (?:[:,]|\b(?:try|use|so)))?      # They follow the label at once, or are offered.
    \ ((?:[A-Z][a-z]{2,}+\ ?){1,8}\d*) (?<!\ ) (?![\w'’/(-]|\.\w)
"""
_KEY_IS = r"""(?x)
    \ (?:is|was|to)\ (?:now\ )? ["'`*]* ([a-z]{6,}) (?<!ing)(?<!ed)(?<!ion) ["'`*]*
    (?:$|[,;!\n]|\.(?!\w)|\ (?:for|and|now)\b)          # The word ends the clause.
"""
_REST_OF_PHRASE = r"(?: [a-z]+\b){0,7}"


def near_password(text: str, label: Span, *, is_phrase: bool) -> Iterator[Span]:
    """Yield the uncommon words in the sentence around a label. After "passphrase", the words that follow one go too."""
    label_start, label_end = label
    for start, end in _uncommon_words(text, label):
        is_part_of_label = 0 <= label_start - end <= 1  # As in "the router password".
        if is_part_of_label:
            continue
        rest = pattern(_REST_OF_PHRASE).match(text, end) if is_phrase and start > label_end else None
        yield start, rest.end() if rest else end
    names = pattern(_CAPITALISED_AFTER_LABEL).match(text, label_end)
    if names and not all(_is_common(name.lower()) for name in pattern("[A-Z][a-z]+").findall(names[1])):
        yield names.span(1)


def after_login(text: str, label: Span) -> Iterator[Span]:
    """Yield the uncommon words that are offered after talk of logging in, as in "sign in as Ana with …"."""
    for start, end in _uncommon_words(text, label):
        if start > label[1] and pattern(_OFFERING).search(text, max(0, start - 8), start):
            yield start, end


def given_as_key(text: str, label_end: int) -> Iterator[Span]:
    """Yield the uncommon word in "the secret is …". Such a label mostly means something else, so no more is masked."""
    given = pattern(_KEY_IS).match(text, label_end)
    if given and not _is_common(given[1]):
        yield given.span(1)


def _uncommon_words(text: str, label: Span) -> Iterator[Span]:
    label_start, label_end = label
    start = max(0, label_start - _REACH)
    for earlier_end in pattern(_SENTENCE_END).finditer(text, start, label_start):
        start = earlier_end.end()
    later_end = pattern(_SENTENCE_END).search(text, label_end + 1, label_end + 2 * _REACH)
    end = later_end.start() + 1 if later_end else label_end + 2 * _REACH

    words = [word for word in pattern(_SMALL_WORD).finditer(text, start, end) if word.start() < label_end + _REACH]
    words = [word for word in words if word.end() <= label_start or word.start() >= label_end]
    for word in words:
        if not _is_common(word[0]) and not pattern(_ARTICLE).search(text, max(0, word.start() - 6), word.start()):
            yield word.span()


def _is_common(word: str) -> bool:
    if "crypt" in word:  # Talk about passwords names the ways to hash them.
        return True
    stem = pattern(_ENDING).sub("", word)
    return not _common_words().isdisjoint([word, stem, f"{stem}e"])


@cache
def _common_words() -> frozenset[str]:
    return frozenset(COMMON_WORDS.read_text("ascii").split())

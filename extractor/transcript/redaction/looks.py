"""Finds secrets by how they look, whether or not anything says that they are secrets.

A word is masked unless it is plainly harmless. Whatever looks generated is not, and nor is a word that is mixed with
digits and signs as people mix them in passwords.
"""

import re

from extractor.transcript.redaction.harmless import (
    is_made_of_words,
    is_path,
    is_plain,
    is_technical,
    without_technical_terms,
)
from extractor.transcript.redaction.randomness import randomness
from extractor.transcript.redaction.values import MASK, Span, pattern, stands_in

SHORTEST = 8
"""A shorter word is seldom taken for a secret, unless it is near a label."""

# How much better chance must explain a string than talk does, in bits. Signs are rare in talk, so they need more.
_RANDOM_BITS = 15
_RANDOM_BITS_WITH_SIGNS = 18
_LONGEST_SHORT_HASH = 14

WORD_CHARACTER = "[!-~¡-ªÀ-ɏЀ-ӿ€]"

# A word without the quotes, brackets and punctuation around it, and without a leading "name=".
_CORE = r"""(?x)
    (?>(?:[a-z]{0,12}\\[nrt] | ["'`(\[{<*_\\])*)
    (?: -{0,2}(?:[a-z][a-z_.-]{1,40}|[A-Z][A-Z_]{1,40}|[A-Z][a-z]+) \\?["']? (?:=|:(?!//)) \\?["'`]? (?=.) )?
    (?P<core>.*?) (?:["'`)\]}>.,;:?\\]|\*\*|\\[nrt][a-z]{0,12})*$
"""
# The parts into which lists, calls and queries divide a word. An escape such as \n is no part of one.
_FIELD = r"""(?x)
    \\(?:[nrt]|[xu][\da-f]{2,4})
  | (?P<field> (?>(?:[^\\"'`()\[\]{}<>,;:=|/?&] | (?<=\w)[?&](?![\w-]{1,40}=))+) (?:==?(?![^\\"'`)\]}>,;&]))? )
"""
_FIELD_OF_ADDRESS = r"[\w%+~.-]+"

UUID = r"(?i)[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}"
_OUR_MARKER = r"(?:lesson|candidate|rule):[\da-f]{8,16}(?:-->)?$"
_LONG_RUN = r"[A-Za-z\d]{20,}"
_SHORT_CODE = r"(?=.*[A-Z]\d+[A-Z]|\d.*[A-Z].*\d)[A-Z\d]{5,7}"
_SHORT_NUMBER_OR_HASH = r"v?[\d.+/-]{1,18}|[\da-f]{7,12}"
_GROUPS = r"(?<![^\W_])[A-Za-z\d]{4,6}(?:-[A-Za-z\d]{4,6})+(?![^\W_])"

_SIGN = r"[!#$%&*+?@^~§£€]"
_SIGN_AT_WORK = r"""(?x)
    [@\#$][\w.-]+                            # A mention, a tag or a variable.
  | [@\w.-]+\#(?:L?[\d-]+|[a-z][\w-]+)       # An issue, a line or an anchor.
  | .*%[\dA-F]{2}.*                          # An escape in an address.
  | \w+(?:[+*^~][a-z\d.%]+)+ | [\w.-]+[._-]\* # A sum or a glob.
"""
_STRUCTURE = r"\\[nrtxu]|(?:[A-Z]?[a-z_.-]{3,}[/:@]){2}"
_SIGN_AMONG_WORDS = r"[A-Z][a-z]*[$@!]+[a-z]\w+\W?|[A-Z][a-z]+[!#$%&*@][A-Z][a-z]+\W?"
_ERRATIC_CAPITALS = r"[a-z][A-Z]+[a-z]{1,2}[A-Z]"
_WORDS_AND_NUMBER = r"""(?x)
    (?:[A-Z][a-z]{2,}[._-]){2,}\d{2,}                     # Blue-Falcon-77
  | [A-Z][a-z]{3,}(?:_\d\d|[._-]\d{3})\d*                 # Fluffy.2019
  | (?=.*\d)[A-Z][a-z]{2,}\d?(?:-[A-Z][a-z]{2,}\d?){2,}   # Plum-Otter7-Violin
  | [A-Z][a-z]{6,}\d                                      # Sunshine1
  | [A-Z][a-z]{2,}[24][A-Za-z][a-z]{2,}                   # Roses4Ana
"""
_NUMBERED_NAME = r"(?:[a-z]+-)?[a-z]{1,8}\d\d"
_DIGIT_IN_A_NAME = r"""(?x)
    (?<=[^\W\d])\d(?![\da-z])           # Checkout2, useS3Client
  | (?<=[a-z]{2})[24](?=[a-z]) | [123]d$ # html2canvas, Conv2d
  | ^\d(?=\D+$)                         # 1Password
"""
_NAME_WITH_WIDTH = r"[A-Za-z][a-z]+[A-Z][A-Za-z]*(?:16|32|64|128|256|512)"


def could_be_password(word: str) -> bool:
    """Return whether `word` is more than a plain word or a technical one. Beside a label, that is enough."""
    if len(word) < 5 or " " in word or "://" in word or is_technical(word):
        return False
    rest = without_technical_terms(word)
    if not pattern(r"[^\W\d_]").search(rest):
        return False
    if pattern(rf"\d|\w{_SIGN}+\w|[^\W_][#$%&@^]$").search(rest):
        return True
    return randomness(word) >= _RANDOM_BITS and not is_made_of_words(word)


def secret_parts(word: str) -> list[Span]:
    """Return where in one word, which holds no space, there may be secrets."""
    parts = pattern(_CORE).match(word)
    if not parts or pattern(_OUR_MARKER).search(word):
        return []
    if is_path(parts["core"]):
        return long_random_runs(word)
    start, end = parts.span("core")
    if pattern(_SHORT_NUMBER_OR_HASH).fullmatch(parts["core"]):
        return []
    if end - start < SHORTEST:
        return [(start, end)] if _is_short_code(parts["core"]) else []
    if "://" in parts["core"]:
        fields = pattern(_FIELD_OF_ADDRESS).finditer(word, start, end)
        return [_without_full_stop(field) for field in fields if _is_generated(field[0])]
    if MASK not in word and _is_scrambled(parts["core"]):
        return [(start, end)]
    fields = pattern(_FIELD).finditer(word, start, end)
    return [_without_full_stop(field) for field in fields if field["field"] and _is_secret(field[0].rstrip("."))]


def long_random_runs(path: str) -> list[Span]:
    """Return the keys in a path, as in a web hook's route. Folders and files often have short random names."""
    return [run.span() for run in pattern(_LONG_RUN).finditer(path) if _is_random(run[0])]


def _without_full_stop(field: re.Match[str]) -> Span:
    return field.start(), field.start() + len(field[0].rstrip("."))


def _is_short_code(word: str) -> bool:
    """Return whether it is a few random capitals and digits, as an app or a letter gives them."""
    if not pattern(_SHORT_CODE).fullmatch(word) or is_technical(word):
        return False
    return randomness(word) >= _RANDOM_BITS


def _is_secret(field: str) -> bool:
    if len(field) < SHORTEST or is_plain(field) or stands_in(field) or is_path(field):
        return False
    return _is_generated(field) or _is_like_a_password(field)


def _is_generated(field: str) -> bool:
    """Return whether it holds a UUID, a code in groups, a long hash, or a random run of letters and digits."""
    if "-" in field and (pattern(UUID).search(field) or _is_code_in_groups(field)):
        return True
    return any(_is_random(run) for run in pattern(rf"[A-Za-z\d]{{{SHORTEST},}}").findall(field))


def _is_random(run: str) -> bool:
    if run.isdigit():
        return len(run) >= 24
    if pattern(r"(?i)(?:0x)?[\da-f]+").fullmatch(run):
        return len(run) > _LONGEST_SHORT_HASH
    if is_plain(run) or len(set(run)) < 5 or is_technical(run):
        return False
    return randomness(without_technical_terms(run)) >= _RANDOM_BITS and not is_made_of_words(run)


def _is_code_in_groups(field: str) -> bool:
    """Return whether it is like a licence key or a backup code: short random groups, joined by hyphens."""
    found = pattern(_GROUPS).search(field)
    if not found:
        return False
    joined = found[0].replace("-", "")
    if joined.isdigit():
        return len(joined) >= 20
    if found[0].count("-") == 1 and not pattern(r"\d[A-Za-z]|[A-Za-z]\d+[A-Za-z-]").search(found[0]):
        return False
    return randomness(joined) >= _RANDOM_BITS and not is_made_of_words(found[0])


def _is_scrambled(core: str) -> bool:
    """Return whether the whole is random, signs and all, as a generated password or base64 is."""
    if core.isalnum() or (core.islower() and not pattern(r"\d").search(core)):
        return False
    share_of_signs = len(pattern(r"[^A-Za-z\d]").findall(core)) / len(core)
    kinds = sum(bool(pattern(kind).search(core)) for kind in ("[a-z]", "[A-Z]", r"\d", _SIGN))
    if kinds < 3 or share_of_signs >= 0.65 or is_technical(core):
        return False
    enough = _RANDOM_BITS_WITH_SIGNS
    if share_of_signs > 0.45 or pattern(_STRUCTURE).search(core):
        enough = max(enough, 2 * len(core))  # It may well be code.
    return randomness(core) >= enough and not is_made_of_words(core)


def _is_like_a_password(field: str) -> bool:
    """Return whether it mixes a word with digits or signs in a way that names in code do not."""
    field = field.removeprefix("**")
    if sum(map(str.isalpha, field)) < 3 or is_technical(field):
        return False
    if pattern(_SIGN).search(field):
        return _has_password_signs(field)
    if pattern(_WORDS_AND_NUMBER).fullmatch(field):
        return True
    if pattern(_NUMBERED_NAME).fullmatch(field):
        return False
    parts = pattern("[._-]+").split(field)
    if len(parts) > 2 and (field.islower() or field.isupper()):
        return False  # It names a branch, a model or a setting.
    return any(_has_password_digits(part) for part in parts)


def _has_password_signs(field: str) -> bool:
    said = field.rstrip("!?")
    if not pattern(_SIGN).search(said):  # The sign may only end the sentence.
        is_name_and_digit = pattern(r"[A-Za-z][a-z]{3,}\w*\d\w*").fullmatch(said) and not is_technical(said)
        return bool(is_name_and_digit) or _is_like_a_password(said)
    if field[0] in "#$@" and (field[0] == "$" or field[1].isupper()) and _has_password_digits(field[1:]):
        return True
    if pattern(_SIGN_AT_WORK).fullmatch(field) and not pattern(r"[A-Z][a-z]+[#*+]\d+").fullmatch(field):
        return False
    has_digit = pattern(r"\d").search(without_technical_terms(field))
    has_erratic_capitals = pattern(_ERRATIC_CAPITALS).search(field) and not is_made_of_words(field)
    return bool(has_digit or has_erratic_capitals or pattern(_SIGN_AMONG_WORDS).fullmatch(field))


def _has_password_digits(part: str) -> bool:
    if len(part) < SHORTEST or is_technical(part):
        return False
    if pattern(_NAME_WITH_WIDTH).fullmatch(part):
        return False
    rest = pattern(_DIGIT_IN_A_NAME).sub("", without_technical_terms(part))
    return bool(pattern(r"\d").search(rest))

"""Finds secrets that are only digits: card numbers, PINs and one-time codes."""

import re
from collections.abc import Iterator

from extractor.transcript.redaction.values import Span, pattern

_DIGITS = r"[0-9](?:[0-9](?:-[0-9])?[0-9]+|[0-9]?(?:[ -][0-9]{1,2}\b){2,})"
_CARD = r"(?<![\w./-])[2-6]\d{3}([ .-]?)(?:\d{4}\1\d{4}\1\d{4}(?:\1\d{3})?|\d{6}\1\d{4,5})(?![\w/-]|\.\d)"
_EXPIRY_AND_CHECK = r"\D{1,12}\d\d/\d{2,4}\D{1,20}(\d{3,4})\b"
_SAYS_CARD_CHECK = r"(?:\bcv[vc]2?\b|security code|on the back|de segur|prüf(?:nummer|ziffer)|cryptogramme)\D{0,30}$"

# A number that stands alone, perhaps in groups: no part of a name, a path, a time, a sum of money or a decimal.
_NUMBER = r"""(?x)
    (?<![\#-&+./0-9<>@-Z\\^_a-z~€£-]) (?<!\d[,:]) (?<![.][a-z]{2}:) (?<![.][a-z]{3}:) (?<!host:) (?<!jsonl:)
    (?:\d{3,5}(?:[ -]\d{3,5}){1,3} | \d\d(?:[ -]\d\d){2,3} | \d(?:[ -]\d){3,7} | \d{4,12})
    (?![%/A-Z_a-z-]|[.,:]?\d)
"""
_YEAR_OR_DATE = r"(?:19|20)\d\d(?:[01]\d[0-3]\d)?"
_COUNTED_AFTER = r" ?(?:[kmgt]i?b\b|[mn]?s\b|px\b|bytes|(?:line|row|token|char|test|file|item|time|record|second)s)"
_COUNTED_BEFORE = r"""(?x)
    (?:(?:error|exit|status|zip|post|postal|area)\ code | \b(?:lines?|port|pid|ids?|pr|issue|run|job|build|ticket|order
      |invoice|row|size|total|count|seed|step|commit|version|error|status|limit|offset|length|max|min) | _id)
    \W{0,4}(?:(?:is|was|of|to|number)\W{1,3})?$
"""
_ABOUT_ACCESS = r"""(?x)
    \b(?:pins?|puk|otp|totp|2fa|mfa|combo|combination|safe|alarm|keypad|voicemail|door|gate|garage|sim|sms)\b
  | (?<![bc])lock(?:s|ed|er|box)?\b | pass(?:code|word|wort) | verification | authenticator | texted | one.time
  | recovery | c[oó]d(?:igo|ice) | clave | senha | geheim | код | пин | 码 | 碼 | 暗証 | コード | 번호
"""
_CODE_BEFORE = r"\bcode\b(?! review)[^.]{0,24}$|\bcodes\b[^.]*$"
_LABELLED = r"""(?x)
    (?: (?:pin|otp|code|combination|lockbox)\b (?:\W{1,4}|[^.\d]{0,30}(?:\bis|'s|\bto|\bwas|:)\W{1,3})
      | (?:secret|token)\ is\W{1,3}
      | (?:sudo|decrypt|log.?in|sign.?in) [^.\d]{0,30} \b(?:with|type|enter)\W{1,3} )$
"""
_REACH = 60


def secret_numbers(text: str, lower: str) -> Iterator[Span]:
    """Yield the numbers of cards, and those that may open something. `lower` is `text` in lower case."""
    for digits in pattern(_DIGITS).finditer(text):
        start = digits.start()
        card = pattern(_CARD).match(text, start)
        if card:
            yield card.span()
            check = pattern(_EXPIRY_AND_CHECK).match(text, card.end())
            if check:
                yield check.span(1)
        elif len(digits[0]) < 5 and pattern(_SAYS_CARD_CHECK).search(lower, max(0, start - 50), start):
            yield digits.span()
        else:
            number = pattern(_NUMBER).match(text, start)
            if number and _may_open_something(lower, number):
                yield number.span()


def _may_open_something(lower: str, number: re.Match[str]) -> bool:
    """Six random digits are taken for a code unless they count something. Other numbers need talk of access nearby."""
    start, end = number.span()
    before = lower[max(0, start - _REACH) : start]
    if pattern(_COUNTED_BEFORE).search(before[-30:]):
        return False
    if pattern(_LABELLED).search(before) and not pattern(_COUNTED_AFTER).match(lower, end):
        return True
    is_round = number[0].endswith("00") or pattern(_YEAR_OR_DATE).fullmatch(number[0])
    is_a_setting = before.endswith(("=", '": '))
    if is_round or is_a_setting or pattern(_COUNTED_AFTER).match(lower, end):
        return False
    if pattern(r"\d{3} ?\d{3}").fullmatch(number[0]):
        return True
    around = lower[max(0, start - _REACH) : end + _REACH]
    return bool(pattern(_CODE_BEFORE).search(before) or pattern(_ABOUT_ACCESS).search(around))

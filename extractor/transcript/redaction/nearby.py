"""Finds words that are too ordinary to mask anywhere, but not where the talk is of getting in, as "hunter2" is."""

from extractor.transcript.redaction.harmless import is_plain, is_technical
from extractor.transcript.redaction.looks import WORD_CHARACTER, could_be_password
from extractor.transcript.redaction.values import Span, is_code, pattern

_PART = rf"""(?:(?!["'`()\[\]{{}}<>,;:=|/\\]){WORD_CHARACTER}){{5,}}"""
# Three words or more, joined by signs or run together.
_PASSPHRASE = r"[A-Za-z]{3,}([-.])[A-Za-z]{3,}(?:\1[A-Za-z]{3,})+(?:\1?\d+)?|[a-z]{15,}(?<!ion)(?<!ions)(?<!ly)(?<!ing)"
_NUMBERED_NAME = r"[@#]?[a-z\d]+(?:[-_.][a-z\d]+)+|[A-Z][A-Za-z]*-\d\d?"
_SHORT_HASH = r"(?i)(?=.*[a-f])[\da-f]{10,}"

_PASSWORD_TALK = r"""(?x)
    pass?w[or][or][dt] | pass(?:wd|phrase|code|e\b) | \bp/?wd?\b | (?:my|the|set\ .*)\ pass\b | \bpsk\b | \bmdp\b
  | kennwort | contrase | \bclave\b | senha | wachtwoord | парол | 密[码碼] | 口令 | パスワード
  | 비밀번호 | hasło | şifre | lösen | passord | adgangskode | salasana | heslo | jelszó | parola
"""
_LOGIN_TALK = r"""(?x)
    (?<![\w./-])
    (?: cred(?:ential)?s? | (?:log|logged|sign|signed).?in | wi-?fi | ssh | sudo | unlocks? | vpn | vault | decrypt
      | opens\ with | root | router | admin | username | (?:user|p)(?=:) )
    (?![\w/-]|\.\w)
"""
_KEY_TALK = r"\b(?:key|token|secret|card|pin (?:is|code)|phrase)\b"
_LABEL_JUST_BEFORE = r"""(?x)
    (?:key|token|secret[oa]?|auth|salt|jwt|jeton|pass|codes?|ключ|токен|секрет|schlüssel|キー|トークン|令牌|密钥)
    (?:\ бота)? [\W]{0,4} (?:(?:is|was|ist|est|es|は)\W{1,3})? $
"""
_OFFERED = r"(?:\b(?:with|is|use|try|type|enter)|/) \W{0,2}$"
_TO_BE_TYPED = r"\b(?:try|enter) $"
_REACH_BEFORE = 90
_REACH_AFTER = 60


def doubtful_parts(word: str) -> list[Span]:
    """Return the parts of one word that would be taken for a secret near talk of one."""
    if "://" in word:
        return []
    spans = []
    for part in pattern(_PART).finditer(word):
        said = part[0].rstrip(".?").removeprefix("**").removesuffix("**")
        if _is_doubtful(said):
            start = part.start() + part[0].index(said)
            spans.append((start, start + len(said)))
    return spans


def is_given_away(text: str, lower: str, span: Span) -> bool:
    """Return whether the words around a doubtful part say that it is a secret."""
    start, end = span
    part = text[start:end]
    before = lower[max(0, start - _REACH_BEFORE) : start]
    around = f"{before} {lower[end : end + _REACH_AFTER]}"
    if pattern(_PASSWORD_TALK).search(around):
        return not pattern(_SHORT_HASH).fullmatch(part) or bool(pattern(_PASSWORD_TALK).search(before[-30:]))
    if pattern(_PASSPHRASE).fullmatch(part) or pattern(_NUMBERED_NAME).fullmatch(part):
        return bool(pattern(_OFFERED).search(before[-12:]) and pattern(_LOGIN_TALK).search(before[-40:]))
    if pattern(_TO_BE_TYPED).search(before[-12:]):
        return True
    if len(part) >= 7 and pattern(_LABEL_JUST_BEFORE).search(before[-24:]):
        return True
    return not pattern(_SHORT_HASH).fullmatch(part) and bool(pattern(_LOGIN_TALK).search(around))


def speaks_of_secrets(lower: str) -> bool:
    """Return whether a short text in lower case mentions a password, a login, a key or the like."""
    return any(pattern(talk).search(lower) for talk in (_PASSWORD_TALK, _LOGIN_TALK, _KEY_TALK))


def _is_doubtful(part: str) -> bool:
    if pattern(_PASSPHRASE).fullmatch(part):
        return not is_code(part) and not is_technical(part)
    if is_plain(part):
        return False
    if pattern(_SHORT_HASH).fullmatch(part):
        return True
    return bool(pattern(r"[^\W\d_]{2}").search(part)) and could_be_password(part)

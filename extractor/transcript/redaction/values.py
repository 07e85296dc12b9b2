"""Where a value starts and ends, and whether it only stands in for a secret or talks about one."""

import re
from functools import cache
from typing import NamedTuple

MASK = "[redacted]"

Span = tuple[int, int]

pattern = cache(re.compile)

CLOSING = r"""(?<=.)["'`)\]}]{0,4}[.,;:?]?$"""

_LONGEST = 300
_VALUE = rf"""(?x)
    (?: (?:(?:Secret\w{{0,6}}|\[\]byte|String(?:::from)?|Some|str)\((?=["']) | [brufN@])?
        (?P<quote>"{{3}}|'{{3}}|\\?["'`]|\*\*(?=[^\s*]{1, 80}\*\*))
        (?![),;]*(?:\s|$)) (?P<quoted>(?:\\.|[^\n\\]){{0,{_LONGEST}}}?) (?P=quote)(?![A-Za-z\d]|(?P=quote))
      | [“„‘«「『]\s?(?P<cited>[^\n]{{1,{_LONGEST}}}?)\s?[”“’»」』]
      | (?:\\?["'`](?=\w))?
        (?P<bare>(?:(?!\\[nr]|</[\w:]+>)[^\s\u3000-\u9fff\uac00-\ud7af\uff00-\uffef]){{1,{_LONGEST}}}) )
"""
_STAND_IN = r"""(?x)
    (?:\[redacted\] | \$[A-Z_][A-Z\d]*_\w+ | \$[A-Z]+ | \$[a-z_]+(?:[A-Z][a-z]+)* | \$\d | \$env:\w+ | %[A-Z_]+% | %s
      | \$?\{[A-Za-z_][\w.]*\} | <[A-Za-z_. -]*>? | \[[a-z_ -]+\] | \[[A-Z_ ]+\] | [\W_]{0,3} | [xX*•._-]+
      | [\w-]{0,12}(?:\.\.\.|…|\*{3,}|[_-]x{3,}) | (?i:your[_ -][a-z_ -]+ | true|false|null|nil|none|undefined)
      | [~.]{0,2}(?:/[a-z.][\w.-]*){2,}/? | [~.]{1,2}/[\w.-]+
    )[\\"'`.,;:)\]}]*(?:(?<=[`"'])\W*)?$
  | ``` | //(?:<?[a-z-]{3,}\b|[\da-f]{8}-) | \[System\.
  | \$\((?:[a-z./-]{2,}(?:\ |\)?$)) | \$?\{\{(?:\ |$|[\w.]+\}\}) | \$\{[A-Z_]{3,}(?:\}|:?[-?]) | (?:https?|op)://
"""
_CODE = r"""(?x)
    [&*!]?(?:(?>(?:[A-Z]?[a-z]{2,}|[A-Z]{2,}|[_.]|::|->|\?\.|[a-z]\.)+)\d{0,2}[(\[<][\w.,'"()\[\]<>/:;-]*
      | [a-z]+(?:[A-Z][a-z]{2,})*\.(?:[a-z]+\.)*(?:[a-z]+(?:[A-Z_][a-z]+)+|[A-Z][A-Za-z_]+)!?
      | (?:self|this|args|opts|options|config|cfg|conf|settings|env|process|os|req|request|data|var|props|[a-z])
        \.[\w.?]+
      | [A-Z]+(?:_[A-Z]+)+
      | (?:[A-Za-z_.]*[_.])?(?i:password|passwd|pass|pwd?|token|secret|key)
      | [A-Za-z_.]*[a-z](?:Password|Pass|Token|Secret|Key)(?:[A-Z][a-z]+)*
      | (?i:str|string|bytes|uint8array|int|bool|boolean|any|text|varchar|number|secretstr)(?:\[\])? | \[u8
    )$
"""
_MIXED = (
    r"[^\W\d_][._-]?\d|\d[._-]?[^\W\d_]|\d{4}|\w[!+*~=?|{(\[<]+\w|[#$%^&@]|[a-z][A-Z]{2}[a-z]|(?:[a-z][A-Z].?.?){3}"
)
_TECHNICAL = r"""(?ix)
    (?:(?:sha|md|aes|rsa|[hre]s|ed|x|base|utf|argon|pbkdf|o?auth|ipv|u?int|tls|http|rfc|iso|cve|v|fido|wpa)-?[\d.-]+
          (?:id?|[_ -][a-z-]+)?
      | [\d.-]+[ -]?(?:bits?|bytes?|chars?|characters?|digits?|[mhdsk]|ms|min|days?|hours?) | 1password | \#\d+
      | \d{4}-\d\d-\d\d\S* | (?:\d+\.){2,}[\d:]+ | [\w.+-]+@[a-z-]+(?:\.[a-z]{2,})+
      | @?[\w./-]+\.(?:[jt]sx?|py|go|rs|rb|md|json|ya?ml|toml|txt|env|sh|pem|html|java|com|org|io)(?::[\d-]+)?
      | @?(?:[a-z_.-]+\d?/){2,}[\w.-]* | \w+\]\(http\S+ | [a-z_]{6,}=[\w./:{}-]+
    )$
"""


class Value(NamedTuple):
    start: int
    text: str
    is_quoted: bool

    @property
    def span(self) -> Span:
        return self.start, self.start + len(self.text)


def value_at(text: str, at: int, until: str = CLOSING) -> Value | None:
    """What is between quotes, or else all up to a space or to `until`. None if it is a variable or a placeholder."""
    if not (match := pattern(_VALUE).match(text, at)):
        return None
    group = match.lastgroup or 0
    said = match[group]
    if group == "bare" and (end := pattern(until).search(said)):
        said = said[: end.start()]
    if stands_in(match[group]) or stands_in(said):
        return None
    return Value(match.start(group), said, group != "bare")


def whole(text: str, value: Value) -> Span:
    """Only a value that is to be masked is read to its end, or each label in one long word would read all of it."""
    start, end = value.span
    rest = pattern(r"\S*").match(text, end) if end - start > _LONGEST - 10 and not value.is_quoted else None
    return start, rest.end() if rest else end


def stands_in(value: str) -> bool:
    return bool(pattern(_STAND_IN).match(value))


def is_code(value: str) -> bool:
    """A name, a type or a call, as long as it is not between quotes."""
    return bool(pattern(_CODE).match(value))


def is_technical(value: str) -> bool:
    return bool(pattern(_TECHNICAL).match(value))


def is_odd(value: str) -> bool:
    """Whether it is no word, name, path or technical term, and so looks like a password even without a clear label."""
    if len(value) < 6 or " " in value or not pattern(_MIXED).search(value):
        return False
    is_name = pattern(r"(?>(?:[A-Z]{0,4}[a-z]{3,}+){2,})[A-Z]{0,4}$").match(value)
    return not (is_name or is_technical(value) or is_code(value))

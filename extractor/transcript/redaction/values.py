"""Reads the value that follows a label, and tells a secret from what only stands in for one."""

import re
from functools import cache
from typing import NamedTuple

MASK = "[redacted]"

Span = tuple[int, int]

CLOSING_PUNCTUATION = r"""(?<=.)["'`)\]}]{0,4}[.,;:?]?$"""

_LONGEST = 300
_VALUE = rf"""(?x)
    (?: # In quotes or in bold, perhaps inside a call such as SecretStr("…").
        (?:(?:Secret\w{{0,6}}|\[\]byte|String(?:::from)?|Some|str)\((?=["']) | [brufN@])?
        (?P<quote>"{{3}}|'{{3}}|\\?["'`]|\*\*(?=[^\s*][^\n*]{{0,80}}\*\*))
        (?![),;]*(?:\s|$)) (?P<quoted>(?:\\.|[^\n\\]){{0,{_LONGEST}}}?) (?P=quote)(?![A-Za-z\d]|(?P=quote))
      | # In the quotation marks of prose.
        [“„‘«「『]\s?(?P<cited>[^\n]{{1,{_LONGEST}}}?)\s?[”“’»」』]
      | # Up to a space, an escaped line break, a closing tag, or Chinese, Japanese or Korean text.
        (?:\\?["'`](?=\w))?
        (?P<bare>(?:(?!\\[nr]|</[\w:]+>)[^\s\u3000-\u9fff\uac00-\ud7af\uff00-\uffef]){{1,{_LONGEST}}}) )
"""
_STAND_IN = r"""(?x)
    (?: \[redacted\]
      # A variable.
      | \$[A-Z_][A-Z\d]*_\w+ | \$[A-Z]+ | \$[a-z_]+(?:[A-Z][a-z]+)* | \$\d | \$env:\w+ | %[A-Z_]+% | %s
      | \$?\{[A-Za-z_][\w.]*\}
      # A placeholder.
      | <[A-Za-z_. -]*>? | \[[a-z_ -]+\] | \[[A-Z_ ]+\] | [\W_]{0,3} | [xX*•._-]+
      | [\w-]{0,12}(?:\.\.\.|…|\*{3,}|[_-]x{3,}) | (?i:your[_ -][a-z_ -]+ | true|false|null|nil|none|undefined)
      # The file in which the secret is.
      | [~.]{0,2}(?:/[a-z.][\w.-]*){2,}/? | [~.]{1,2}/[\w.-]+
    )[\\"'`.,;:)\]}]*(?:(?<=[`"'])\W*)?$
  # The start of a code block, a comment, a command, a template or an address.
  | ``` | //(?:<?[a-z-]{3,}\b|[\da-f]{8}-) | \[System\.
  | \$\((?:[a-z./-]{2,}(?:\ |\)?$)) | \$?\{\{(?:\ |$|[\w.]+\}\}) | \$\{[A-Z_]{3,}(?:\}|:?[-?]) | (?:https?|op)://
"""
_CODE = r"""(?x)
    [&*!]?
    (?: # A call or a subscript.
        (?>(?:[A-Z]?[a-z]{2,}|[A-Z]{2,}|[_.]|::|->|\?\.|[a-z]\.)+)\d{0,2}[(\[<][\w.,'"()\[\]<>/:;-]*
      # An attribute.
      | [a-z]+(?:[A-Z][a-z]{2,})*\.(?:[a-z]+\.)*(?:[a-z]+(?:[A-Z_][a-z]+)+|[A-Z][A-Za-z_]+)!?
      | (?:self|this|args|opts|options|config|cfg|conf|settings|env|process|os|req|request|data|var|props|[a-z])
        \.[\w.?]+
      # A constant, or a variable that is named for what it holds.
      | [A-Z]+(?:_[A-Z]+)+
      | (?:[A-Za-z_.]*[_.])?(?i:password|passwd|pass|pwd?|token|secret|key)
      | [A-Za-z_.]*[a-z](?:Password|Pass|Token|Secret|Key)(?:[A-Z][a-z]+)*
      # A type.
      | (?i:str|string|bytes|uint8array|int|bool|boolean|any|text|varchar|number|secretstr)(?:\[\])? | \[u8
    )$
"""


@cache
def pattern(source: str) -> re.Pattern[str]:
    """Compile a pattern when it is first needed. Most texts need few, and compiling all would slow every start."""
    return re.compile(source)


class Value(NamedTuple):
    """What follows a label, without any quotes around it."""

    start: int
    text: str
    is_quoted: bool

    @property
    def span(self) -> Span:
        return self.start, self.start + len(self.text)


def value_at(text: str, at: int, until: str = CLOSING_PUNCTUATION) -> Value | None:
    """Return what is between quotes, or else all up to a space or to `until`. A variable or placeholder is no value."""
    match = pattern(_VALUE).match(text, at)
    if not match:
        return None
    group = match.lastgroup or 0
    said = match[group]
    end = pattern(until).search(said) if group == "bare" else None
    if end:
        said = said[: end.start()]
    if stands_in(match[group]) or stands_in(said):
        return None
    return Value(match.start(group), said, group != "bare")


def whole(text: str, value: Value) -> Span:
    """Return the span of a value that is to be masked, however long it is.

    Other values are read only so far, or each label in one very long word would read all of it.
    """
    start, end = value.span
    was_cut = end - start > _LONGEST - 10 and not value.is_quoted
    rest = pattern(r"\S*").match(text, end) if was_cut else None
    return start, rest.end() if rest else end


def stands_in(value: str) -> bool:
    """Return whether it is a variable, a placeholder or a path, in the place where a secret would be."""
    return bool(pattern(_STAND_IN).match(value))


def is_code(value: str) -> bool:
    """Return whether it is a name, a type or a call."""
    return bool(pattern(_CODE).match(value))

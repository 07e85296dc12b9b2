"""Secrets that are known by a label, such as `DB_PASSWORD` or "API key".

After a label that surely means a secret, any value is masked. After one that often means something else, such as
"key" or "token", the value has to look like a secret too.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from extractor.transcript.redaction.sentences import after_label, before_label, plain_words
from extractor.transcript.redaction.values import CLOSING, Span, Value, is_code, is_odd, pattern, value_at, whole

_CUES = (  # Grouped by first letter, which makes the search twice as fast.
    r"p(?:ass|w|in|sk)|s(?:e(?:cret|ssion_?id|nha)|alt)|ke(?:y|nnwort)|c(?:red|ontrase|lave|hi?ave)|j(?:wt|eton)"
    r"|token|auth|login|mdp|wachtwoord"
)
_OTHER_CUES = {  # Each waits behind one of its rarer letters.
    "р": "парол[ьяеию]м?|секрет",
    "к": "токен|ключ",
    "密": "密[码碼钥]",
    "令": "口令|令牌",
    "ー": "パスワード|トークン|キー",
    "号": "暗証番号",
    "비": "비밀번호|비번",
    "호": "암호",
    "ü": "schlüssel",
    "é": "clé(?: d.)? ?api",
    "ł": "hasło",
    "ş": "şifre",
    "ö": "lösenord",
}
_LABEL = rf"""(?x)
    (?P<label> pass(?:word|wort|wd|phrase|code|e\b)? | pwd? | secret(?:[_ -]?key(?:_base)?|[oa])? | token | key | auth
      | cred(?:ential)?s? | contrase[nñ]a | session_?id | (?<![a-z])(?:pin(?:.?code)?|salt) | login | psk | jwt | mdp
      | kennwort | senha | c(?:l|h|hi)ave | wachtwoord | jeton | (?-x:{"|".join(_OTHER_CUES.values())}) )
    (?:[_-]?(?:\d{{1,2}}|prod|dev|test|live|staging|value|data))?
    (?: (?![a-z\d]|_[a-z\d]) | (?<![ -~]) | (?P<suffix>_[a-z\d_]{{1,30}}+) )
"""
_SURE = r"""(?x)(?:
    (?<!\b1)pass(?:word|wort|wd|phrase|code) | (?:de\ |-)passe | (?<!\$)pwd | la\ clave | clé.{0,4}api
  | (?:\b|_|db|root|admin|bind)pw | psk | mdp | kennwort | contrase.a | senha
  | wachtwoord | парол\w+ | 密[码碼钥] | 口令 | パスワード | 暗証番号 | 비밀번호 | 비번 | 암호
  | hasło | şifre | lösenord
  | (?:db|smtp|mail|admin|root|user|ftp|redis|sql|pg|proxy|auth|wifi|ssh|key|store|require)[_. -]?pass | masterauth
  | (?:[_-]|client\ ?|app\ ?|api\ ?|jwt\ ?|webhook\ ?|signing\ ?|shared\ ?)secret | secret[_ -]?key(?:_base)?
  | (?:api|access|private|signing|encryption|master|licen[sc]e|account|auth|bot|refresh|bearer|shared|subscription)
    [_. -]?(?:key|token|schlüssel|ключ|キー) )$
"""
_NOT_SECRET = r"""(?x)
    (?:sort|cache|primary|foreign|partition|public|storage|idempotency|max|next|page|eos|pad|by|hot|first|second|no|with)
    _?(?:key|token|pass)$
  | _(?:id|ids|ur[li]|name|file|path|hash|type|length|header|field|version|arn|at|expir\w*|ttl|endpoint|prefix|sha)$
"""
_WORTH_A_LOOK = r"""(?x)  # Spares most keys and tokens in talk about code all that follows.
    ["'`*\]]{0,3}\ ?[=:(] | (?<=[-e][- ]token) | (?<=[-e][- ]secret) | (?<=--pass)
  | (?:[^\d\n]{0,60}+\n?){2}(?:(?<=[a-z])\d|\d+[a-z]|\d{4}) | \D{0,30}+\d.{0,40}?[a-z]\d
"""
_ASSIGNED = r"""(?x)
    (?: [\\"'`*_\]]{0,4}
        (?:\[\d*\] | :\ ?&?[\w.\[\]]{2,20}(?=\ =) | \ (?:as\ )?string(?=\ =) | \ \{\s{1,9}default)? [ \t]{0,40}
        (?P<sign>=>|:[=-](?!\ )|:=|[?+]=|={2,3}(?=\ ?["'])|=(?!=+\s)|:(?!:)|：|(?:\|\||\?\?|\)\ or)(?=\ ?["']))
        (?:\*\*(?=\s))? (?P<gap>[ \t]{0,40}(?:(?:[|>]-?)?(?:\r?\n|\\n){1,2}(?:```\w*\r?\n)?[ \t]{0,40})?)
      | ["']?,?\s{1,40}["']?(?:value|content)["']?\ ?[:=]\ ?
      | (?:</key>\s{0,40}<string|["']|\ \w+="[^"\n]{0,40}")?>(?:<!\[cdata\[)?(?=[^\n]{1,200}?</)
      | (?:["'],\ ?|["']\)\.(?:fill|type)\(|\()(?=["']) )
"""
_ARGUMENT = r"""["']?(?:[ \t]{1,40}+|\\?\r?\n[ \t]{0,40})(?:(?:--body|-b|--value) )?(?![a-z_]{3,60}=[^=\s])"""
_CELL = r"[`*]{0,2} {0,40}\| {1,40}+(?![^\n]{0,200}?\|\s{1,2}\|[ :]{0,2}--)"
_PAIR = r"""(?x)
    (?P<call>(?:\ ?[=:]\ ?[(\[]|\()(?:"[^"\n]{1,80}"|'[^'\n]{1,80}'),\ ?(?=(["'])[^\n]{1,200}?\2[)\]]))
  | (?:\ (?:is|are|with|as)|:)?\ [`"']?[\w.@-]{2,40}[`"']?(?:\ ?/\ ?|:|\ with\ )
"""
_SECRET_IF_SET = r"""(?:secret["']? ?[=:] ?|^token(?:=| = )|[_-]auth=|(?<!by)pass=)$"""
_SETTING = r"(?:\b(?:set|setx|env|define|default)|\A|\n) ?$"
_NEXT_SETTING = r"[\w.-]{1,60}:(?:\s|$)|[A-Z_]{3,60}=[^=]"
_IN_A_NAME = "abcdefghijklmnopqrstuvwxyz0123456789_-."


class _Label(NamedTuple):
    start: int
    end: int
    word: str  # Such as "password", in lower case.
    name: str  # The whole of it as written, such as `DB_PASSWORD`.
    is_sure: bool


def labelled(text: str, lower: str) -> Iterator[Span]:
    others = () if text.isascii() else (_OTHER_CUES[letter] for letter in filter(lower.__contains__, _OTHER_CUES))
    for cues in (_CUES, *others):
        at = 0
        while cue := pattern(cues).search(lower, at):
            at = cue.end()
            if (match := pattern(_LABEL).match(lower, cue.start())) and (value := _value(text, lower, match)):
                start, end = whole(text, value)
                at = max(at, end)
                yield start, end


def _value(text: str, lower: str, match: re.Match[str]) -> Value | None:
    (at, end), word = match.span(), match["label"]
    before = lower[max(0, at - 60) : at]
    is_sure = not match["suffix"] and bool(pattern(_SURE).search(lower, max(0, at - 14), at + len(word)))
    if word == "pass" and "user" in before:  # Alone it is a verb, unless it comes with a user's name.
        is_sure = is_sure or bool(pattern(r"\buser(?:name)?\W{1,4}[\w@.-]+\W{1,12}$").search(before))
    if not is_sure and not pattern(_WORTH_A_LOOK).match(lower, end):
        return None
    start = at - len(before) + len(before.rstrip(_IN_A_NAME))
    if not is_sure and pattern(_NOT_SECRET).search(lower, start, end):
        return None
    label = _Label(start, end, word, text[start:end], is_sure)
    if match["suffix"]:
        return _assigned(text, lower, label)
    return _assigned(text, lower, label) or _beside(text, lower, label) or _in_sentence(text, lower, label)


def _assigned(text: str, lower: str, label: _Label) -> Value | None:
    """The value in a file of settings, in code or in a query."""
    if not (link := pattern(_ASSIGNED).match(lower, label.end)):
        return None
    is_tight = link[0] == "="
    is_variable = label.name.isupper() and (is_tight or not link["sign"])
    value = value_at(text, link.end(), _end_of_value(text[label.start - 1 : label.start], link, is_variable))
    if not value or (link["gap"] and not value.is_quoted and pattern(_NEXT_SETTING).match(text, value.start)):
        return None
    is_set = pattern(_SECRET_IF_SET).search(lower[label.start : link.end()]) and len(value.text) > 4
    is_secret = is_set or (is_variable and pattern(r"(?:SECRET|TOKEN|_KEY|_PASS)$").search(label.name))
    if not label.is_sure and not is_secret:
        return value if _looks_secret(value.text, label.word, label.name) else None
    if value.is_quoted:
        is_argument = text.endswith("(", 0, label.start - 1) and text.startswith(")", value.span[1] + 1)
        is_listed = link[0].rstrip().endswith(",") and not (label.name.isupper() or is_argument)
        is_name = is_listed or pattern(r"[A-Z]+(?:_[A-Z]+)+$").match(value.text)
        return value if is_odd(value.text) or not is_name else None
    words = plain_words(text, value)
    is_one_word = is_variable or not link["sign"] or is_odd(value.text) or (is_tight and not is_code(value.text))
    return value if is_one_word and not (words and value.text.isalpha() and words.text.count(" ") > 2) else words


def _end_of_value(before: str, link: re.Match[str], is_variable: bool) -> str:
    if link[0] == "=" and before in ("?", "&", ";"):
        return r"""&\w+=|;(?:[\w ]+=|[A-Z][a-z]+$|$)|["'`)]+\W*$"""
    return r"(?<=\w)[,;]$" if is_variable and not before.strip() else CLOSING


def _beside(text: str, lower: str, label: _Label) -> Value | None:
    """The value in the next cell, after a user's name, or after a flag or a directive."""
    start, end, word, name, is_sure = label
    if word.startswith(("cred", "login", "auth")) and (link := pattern(_PAIR).match(lower, end)):
        value = value_at(text, link.end())
        return value if value and (value.is_quoted if link["call"] else is_odd(value.text)) else None
    if (link := pattern(_CELL).match(lower, end)) and (value := value_at(text, link.end())):
        return value if _looks_secret(value.text, word, name) else plain_words(text, value) if is_sure else None
    if not (link := pattern(_ARGUMENT).match(lower, end)) or not (value := value_at(text, link.end())):
        return None
    if not is_sure and name not in ("--token", "--secret", "--pass"):
        return value if word not in ("pass", "login", "auth") and _looks_secret(value.text, word, "") else None
    is_set = pattern(_SETTING).search(lower, max(0, start - 40), start) and not (name.isalpha() and name[1:].islower())
    is_argument = is_set or name.startswith(("-", "requirepass")) or word.startswith("парол")
    is_literal = value.is_quoted and text[value.start - 1] not in "`*" and "\n" not in link[0]
    is_plain = is_argument and not value.text.startswith("--") and plain_words(text, value)
    return value if is_literal or is_plain or is_odd(value.text) else None


def _in_sentence(text: str, lower: str, label: _Label) -> Value | None:
    start, end, word, _, is_sure = label
    if not is_sure and word.startswith(("login", "auth", "pass", "session")):
        return None
    end += len(text[end : end + 2]) - len(text[end : end + 2].lstrip('`*"'))
    value = after_label(text, lower, end, is_sure=is_sure)
    if not value and (is_sure or word in ("token", "secret")):
        value = before_label(text, lower, start, end)
    return value if value and (is_sure or _looks_secret(value.text, word, "")) else None


def _looks_secret(value: str, word: str, name: str) -> bool:
    if word.startswith("pin"):
        return bool(pattern(r"\d{4,8}").fullmatch(value))
    if word == "login" or (word.startswith("session") and name not in ("sessionid", "JSESSIONID")):  # Cookies only.
        return False
    if not is_odd(value) or value.isdigit() or pattern(r"[\\`]|\.\.\.|\{\w+,").search(value):
        return False
    shortest = 16 if word in ("key", "auth", "キー", "ключ") and name.lower() in ("", word) else 8
    runs = pattern(rf"[^\s_./:-]{{{shortest},}}").findall(value)
    return bool(pattern(r"\d|[a-z][A-Z]{2}").search("".join(runs)) or pattern(r"(?:[\da-f]{4,12}-){4}").match(value))

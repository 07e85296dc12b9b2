"""Finds secrets by a label, such as `DB_PASSWORD` or "API key". These may be too short or too plain to look like one.

After a label that surely means a secret, any value is masked. One that often means something else, such as "key" or
"token", counts only as a setting or a flag.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from extractor.transcript.redaction.looks import could_be_password
from extractor.transcript.redaction.prose import after_label, before_label, plain_words
from extractor.transcript.redaction.uncommon import after_login, given_as_key, near_password
from extractor.transcript.redaction.values import CLOSING_PUNCTUATION, Span, Value, is_code, pattern, value_at, whole

# Where a label may start. They are grouped by first letter, which makes the search twice as fast.
_HINTS = (
    r"p(?:as[sw]|/?w|sk|hrase)|s(?:e(?:cret|ssionid|nha)|ign.?in|udo)|ke(?:y|nnwort)|c(?:red|ontrase|lave)"
    r"|a(?:uth|nswer)|token|log.?in|mdp|w(?:achtwoord|i-?fi)|unlock|decrypt|opens with"
)
# Labels with other letters. Each is looked for only if the text holds one of its rarer letters.
_OTHER_LABELS = {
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
    "ö": "lösenord(?:et)?",
}
_LABEL = rf"""(?x)
    (?P<word> pass?w[or][or]d | pass(?:wort|wd|phrase|code|e\b)? | pwd? | p/w | psk | phrase | answer
      | secret(?:[_ -]?key(?:_base)?|\ word)? | token | key | auth | cred(?:ential)?s? | log.?in | sign.?in | wi-?fi
      | sudo | unlocks? | decrypts? | opens(?=\ with)
      | sessionid | contrase[nñ]a | clave | mdp | kennwort | senha | wachtwoord
      | (?-x:{"|".join(_OTHER_LABELS.values())}) )
    (?:[_-]?(?:\d{{1,2}}|prod|dev|test|live|staging|value|data))?
    (?: (?![a-z\d]|_[a-z\d]) | (?<![ -~]) )
"""
_ENGLISH_LABELS = ("password", "passwd", "passphrase", "passcode", "pass", "phrase", "pw", "p/w", "key", "psk")
_GETTING_IN = r"log.?in|sign.?in|wi-?fi|cred(?:ential)?s|sudo|unlocks?|decrypts?|opens"
_UNSURE_LABELS = ("secret", "token", "key")
_IN_A_NAME = "abcdefghijklmnopqrstuvwxyz0123456789_-."

# These patterns are matched against the text up to a label's end.
_PASSWORD = r"""(?x)(?:
    (?<!\b1)pass?w[or][or]d | pass(?:wort|wd|phrase|code) | p/w | secret\ word | (?:de\ |-)passe | (?<!\$)pwd
  | la\ clave | (?:\b|_|db|root|admin|bind)pw | psk | mdp | kennwort | contrase.a | senha
  | wachtwoord | парол\w+ | 密[码碼钥] | 口令 | パスワード | 暗証番号 | 비밀번호 | 비번 | 암호
  | hasło | şifre | lösenord(?:et)?
  | (?:db|smtp|mail|admin|root|user|ftp|redis|sql|pg|proxy|auth|wifi|ssh|sudo|key|store|require|my)[_. -]?pass
  | [a-z]_pass
  | \buser(?:name)?\W{1,4}[\w@.-]+\W{1,12}pass | masterauth
  | (?:my|our|set)\ (?:[a-z]+\ ){1,2}pass | (?:security|secret)\ (?:question\ )?answer
  | (?:wi-?fi|wlan|wpa2?|network)[ -](?:key|schlüssel) | (?:secret|unlock|master|backup|with\ the)\ phrase )$
"""
_PASS_AS_A_NOUN = r"(?:^|(?<=[,.] )|(?<=\n)|(?<=\bthe )|(?<=said ))pass(?::| is | for )"
_SURE_KEY = r"""(?x)(?:
    (?:[_-]|client\ ?|app\ ?|api\ ?|jwt\ ?|webhook\ ?|signing\ ?|shared\ ?)secret | secret[_ -]?key(?:_base)?
  | (?:api|access|private|signing|encryption|master|licen[sc]e|account|auth|bot|refresh|bearer|shared|subscription)
    [_. -]?(?:key|token|schlüssel|ключ|キー) | clé.{0,4}api )$
"""
_SECRET_VARIABLE = r"(?<!SORT)(?<!CACHE)(?<!PRIMARY)(?<!PARTITION)(?<!PUBLIC)(?:SECRET|TOKEN|_KEY|_PASS)$"
_SECRET_IF_SET = r"""(?:secret["']? ?[=:] ?|^token(?:=| = )|[_-]auth=|sessionid=|(?<!by)pass(?:=| = ))$"""

# These patterns are matched against the text after a label.
_ASSIGNMENT = r"""(?x)
    (?: # A closing quote, a type or a default may come before the sign.
        [\\"'`*_\]]{0,4}
        (?:\[\d*\] | :\ ?&?[\w.\[\]]{2,20}(?=\ =) | \ (?:as\ )?string(?=\ =) | \ \{\s{1,9}default)? [ \t]{0,40}
        (?P<sign>=>|:[=-](?!\ )|:=|[?+]=|={2,3}(?=\ ?["'])|=(?!=+\s)|:(?!:)|：|(?:\|\||\?\?|\)\ or)(?=\ ?["']))
        (?:\*\*(?=\s))? (?P<gap>[ \t]{0,40}(?:(?:[|>]-?)?(?:\r?\n|\\n){1,2}(?:```\w*\r?\n)?[ \t]{0,40})?)
      # name: DB_PASSWORD, value: …
      | ["']?,?\s{1,40}["']?(?:value|content)["']?\ ?[:=]\ ?
      # XML.
      | (?:</key>\s{0,40}<string|["']|\ \w+="[^"\n]{0,40}")?>(?:<!\[cdata\[)?(?=[^\n]{1,200}?</)
      # The next argument of a call.
      | (?:["'],\ ?|["']\)\.(?:fill|type)\(|\()(?=["']) )
"""
_NEXT_SETTING = r"[\w.-]{1,60}:(?:\s|$)|[A-Z_]{3,60}=[^=]"
_ARGUMENT = r"""["']?(?:[ \t]{1,40}+|\\?\r?\n[ \t]{0,40})(?:(?:--body|-b|--value) )?(?![a-z_]{3,60}=[^=\s])"""
_NEXT_CELL = r"[`*]{0,2} {0,40}\| {1,40}+(?![^\n]{0,200}?\|\s{1,2}\|[ :]{0,2}--)"
_USER_IN_CALL = r"""(?: ?[=:] ?[(\[]|\()(?:"[^"\n]{1,80}"|'[^'\n]{1,80}'), ?(?=(["'])[^\n]{1,200}?\1[)\]])"""
_USER_AND_SLASH = r"(?: is| are|:) [\w.@-]{2,40} ?/ ?"
_AFTER_USER = r"\b(?:user(?:name)?|wi-?fi|ssid|network|login|e-?mail)\W[^\n]{2,30}(?:[,/]| and) $|\blogin \S+ $"
_STARTS_SETTING = r"(?:\b(?:set|setx|env|define|default)|\A|\n) ?$"


class _Label(NamedTuple):
    """A word that may say that a secret follows."""

    start: int  # Of the whole name, such as `DB_PASSWORD`.
    end: int
    name: str  # As it is written.
    word: str  # The part that makes it a label, such as "password", in lower case.
    is_password: bool
    is_sure: bool  # It means a password or another secret, and nothing else.


def labelled_values(text: str, lower: str) -> Iterator[Span]:
    """Yield the values that belong to a label. `lower` is `text` in lower case."""
    masked = range(0)
    for match in _label_matches(lower):
        if match.start() in masked:
            continue
        label = _label_of(text, lower, match)
        value = _assigned(text, lower, label) or _beside(text, lower, label)
        if not value and label.is_sure:
            value = _in_sentence(text, lower, label)
        if value:
            masked = range(*whole(text, value))
            yield masked.start, masked.stop
        elif label.is_password and label.word in _ENGLISH_LABELS:
            yield from near_password(text, (label.start, label.end), is_phrase=label.word.endswith("phrase"))
        elif pattern(_GETTING_IN).fullmatch(label.name.lower()):
            yield from after_login(text, (label.start, label.end))
        elif label.name.lower() in _UNSURE_LABELS:
            yield from given_as_key(text, label.end)


def _label_matches(lower: str) -> Iterator[re.Match[str]]:
    searches = [_HINTS]
    if not lower.isascii():
        searches += [labels for letter, labels in _OTHER_LABELS.items() if letter in lower]
    for search in searches:
        for hint in pattern(search).finditer(lower):
            match = pattern(_LABEL).match(lower, hint.start())
            if match:
                yield match


def _label_of(text: str, lower: str, match: re.Match[str]) -> _Label:
    before = lower[max(0, match.start() - 60) : match.start()]
    start = match.start() - len(before) + len(before.rstrip(_IN_A_NAME))
    word = match["word"]
    reach = 40 if word in ("pass", "answer", "phrase") else 14  # Only the words before these make them labels.
    lead = before[-reach:] + word
    is_password = bool(pattern(_PASSWORD).search(lead) or pattern(_PASS_AS_A_NOUN).match(lower, match.start()))
    is_sure = is_password or bool(pattern(_SURE_KEY).search(lead))
    return _Label(start, match.end(), text[start : match.end()], word, is_password, is_sure)


def _assigned(text: str, lower: str, label: _Label) -> Value | None:
    """Return the value in a file of settings, in code or in a query."""
    link = pattern(_ASSIGNMENT).match(lower, label.end)
    if not link:
        return None
    is_variable = label.name.isupper() and (link[0] == "=" or not link["sign"])
    value = value_at(text, link.end(), _end_of_value(text[label.start - 1 : label.start], link, is_variable))
    if not value or (link["gap"] and not value.is_quoted and pattern(_NEXT_SETTING).match(text, value.start)):
        return None
    is_set = pattern(_SECRET_IF_SET).search(lower[label.start : link.end()]) and len(value.text) > 4
    is_secret_variable = is_variable and pattern(_SECRET_VARIABLE).search(label.name)
    if not (label.is_sure or is_set or is_secret_variable):
        return None
    if value.is_quoted:
        return None if _is_only_a_name(text, label, link, value) else value
    words = plain_words(text, value)
    if words and words.text.count(" ") > 2:
        return words
    is_whole_value = is_variable or not link["sign"] or (link[0] == "=" and not is_code(value.text))
    return value if is_whole_value or value.text.isdigit() else words


def _end_of_value(before: str, link: re.Match[str], is_variable: bool) -> str:
    """Return the pattern that ends a bare value, given the character before its label."""
    is_in_query = link[0] == "=" and before in ("?", "&", ";")
    if is_in_query:
        return r"""&\w+=|;(?:[\w ]+=|[A-Z][a-z]+$|$)|["'`)]+\W*$"""
    if is_variable and not before.strip():
        return r"(?<=\w)[,;]$"
    return CLOSING_PUNCTUATION


def _is_only_a_name(text: str, label: _Label, link: re.Match[str], value: Value) -> bool:
    """Return whether a quoted value is a variable's name, or just the next item in `["password", "email"]`."""
    is_last_argument = text.endswith("(", 0, label.start - 1) and text.startswith(")", value.span[1] + 1)
    is_listed = link[0].rstrip().endswith(",") and not label.name.isupper() and not is_last_argument
    is_variable = pattern(r"[A-Z]+(?:_[A-Z]+)+").fullmatch(value.text)
    return bool(is_listed or is_variable) and not could_be_password(value.text)


def _beside(text: str, lower: str, label: _Label) -> Value | None:
    """Return the value after a user's name in a call, in the next cell of a table, or after a flag or a directive."""
    user = pattern(_USER_IN_CALL).match(lower, label.end)
    if user and label.word.startswith(("cred", "login", "auth")):
        return value_at(text, user.end())
    user = pattern(_USER_AND_SLASH).match(lower, label.end)
    if user and label.word.startswith(("cred", "login")):
        value = value_at(text, user.end())
        return plain_words(text, value) if value else None
    is_flag = label.name.startswith("-") and (label.is_sure or label.name in ("--token", "--secret", "--pass"))
    if not label.is_sure and not is_flag:
        return None
    cell = pattern(_NEXT_CELL).match(lower, label.end)
    link = cell or pattern(_ARGUMENT).match(lower, label.end)
    value = value_at(text, link.end()) if link else None
    if not link or not value or value.text.startswith("--"):
        return None
    if value.is_quoted and text[value.start - 1] not in "`*" and "\n" not in link[0]:
        return value
    if is_flag and label.is_password and value.text.isalnum() and not value.text.isalpha():
        return value  # Even "android1", which elsewhere is a technical term.
    if cell or is_flag or _is_directive(lower, label) or could_be_password(value.text) or value.text.isdigit():
        return plain_words(text, value)
    return None


def _in_sentence(text: str, lower: str, label: _Label) -> Value | None:
    """Return the value that a sentence gives for the label, which may be in quotes or in bold."""
    following = text[label.end : label.end + 2]
    end = label.end + len(following) - len(following.lstrip('`*"'))
    return after_label(text, lower, end) or before_label(text, lower, label.start, end)


def _is_directive(lower: str, label: _Label) -> bool:
    """Return whether a value follows the label with only a space between, as in `ENV ADMIN_PASSWORD …`."""
    if label.name in ("requirepass", "phrase", "pw", "p/w") or label.word.startswith("парол"):
        return True
    if label.is_password and pattern(_AFTER_USER).search(lower, max(0, label.start - 50), label.start):
        return True
    is_ordinary_word = label.name.isalpha() and label.name[1:].islower()
    starts_setting = pattern(_STARTS_SETTING).search(lower, max(0, label.start - 40), label.start)
    return bool(starts_setting) and not is_ordinary_word

"""Secrets that are known by a label, such as `DB_PASSWORD` or "API key".

After a label that surely means a secret, any value is masked. After one that often means something else, such as
"key" or "token", the value has to look like a secret too.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from extractor.transcript.redaction.values import (
    CLOSING,
    MASK,
    Span,
    Value,
    is_code,
    is_odd,
    is_technical,
    pattern,
    value_at,
    whole,
)

# Secrets that are named in a sentence, before or after their label, in the main languages.

_IS = (
    r"is|was|are|be|becomes|reads|ist|lautet|war|est|c['’]est|était|sera|es|era|será|é|è|là|jest|är|er|это|будет|теперь"
    r"|[:：=—–→-]|->"
)
_TO = r"to|as|with|use|try|auf|en|par|por|a|para|in|naar|на|to je"
_OF = (
    r"for|of|to|on|in|at|i|we|you|that|für|vom|von|des|der|zum|de|du|pour|del|para|do|da|per|di|della|van|voor"
    r"|nueva|nuova|nova|actual|atual|here|now|has|had|should|must|will|[^ -~]\w*"
)
_STILL = r"(?:(?:now|still|just|actually|simply|always|set to|jetzt|maintenant|ahora|agora|ora|nu),? )?"
_EAST_LINK = r"(?:[是为為：:=はがを는은]|[改设換换]成|로)[\s：:、]*"
_LINKED = rf"""(?x)
    (?: ['’]s\s
      | (?P<about>(?:,?\ [^\s,;:!?]{{1,40}}(?<![.])){{0,8}}?) (?:[,?]?\ (?P<link>{_IS}|it['’]s|(?P<to>{_TO}))|(?=:))
        (?:\ ?:\s{{0,8}}|\s{{1,8}}) {_STILL.replace(" ", "[ ]")} )
"""
_EAST_LINKED = rf"(?: ?[^\x00-\x7f。，—–→]){{0,12}}?\s?(?:(?P<link>{_EAST_LINK})|(?<![ -~])\s?)(?=[!-~「『“])"
_BEFORE = rf"""(?x)
    (?: \ (?:{_IS}|as|for|als|comme|como|come|как|в\ качестве|when\ \w+\ \w+\ for|<-|\#|//)
          (?P<the>\ (?:the|my|our|your|das|mein|le|mon|la|mi|el|a|o|minha|il|het|mijn|мой)\b)?
          (?:\ [\w'’-]{{1,20}}){{0,3}}?[ ]
      | \ ?(?:[是がを이가]|作为|就是|当)\ ?[^\x00-\x7f，。、]{{0,8}} | \ \((?:the\ )? )$
"""
_LAST_VALUE = r"""(?:(["'`])[^\n"'`]+\1|[“«「][^\n]+[”»」]|(?<![!-~])[!-~]+)$"""
_OFFERED = r"(?:^|[\n.,:] ?|\b(?:use|try|with|enter|type|said) )$"
_POINTER = r"(?:key|token|secret)\W{1,4}[—–→-]"
_CHANGED = r"\b(?:set|changed?|reset|updated?) "

# Words that go on with a sentence, and words that say something about a password.
_JOINS = frozenset(
    """a about after again all already also always an and another any anything anymore are as at await back be because
    been before being below both btw but by can case could did do does each either else even ever every
    everything for from has have he her here him his how i if in inside instead into is it it's its i'll just
    let like may me more much must my neither never new no non nor not nothing now of off ok okay on once one
    only or otherwise our out over part per please raise rather really return same see she should since so some
    something somewhere still than thanks that that's the their them then there these they this those though
    through to too two under unless until up us use very via was way we were what whatever when where whether
    which while who why will with within without would yes yet you your bun curl docker git go make node npm npx
    pnpm psql python uv yarn aber auch auf bei bitte das dem den der die doch ein eine für hier im immer ist
    jetzt kein mit nicht noch nur oder schon sehr und von zu au avec bien ça ce celui dans de déjà du en est et
    la le les mais ne où pas pour que sur toujours très trop un une al con demasiado del el ese eso este lo muy
    para pero por sin su una y ya com da do e em essa esta isso mas muito na não o um uma che di il ma molto nel
    quella questa troppo dat dit een het maar niet nog op te voor""".split()  # noqa: SIM905
)
_DESCRIBES = r"""(?x)
    (?:[\w-]{2,}(?:ed|ing|ly|[ai]ble|ive|ory|less|ous|ic|ional|ent|ant|ig|lich|iert|[ai]d[oa]s?|[aiu]t[oa]|ée?|oire|[oó]ri[oa])
      |ge\w+(?:t|en|d)|(?:in|un)?(?:correct|valid|secure|safe|set|known|clear)[aeo]?|wrong|right|empty|blank|weak|strong
      |short|long|reset|fine|good|bad|gone|lost|public|private|hidden|shown|sent|kept|read|written|given|taken|chosen
      |broken|stolen|plain|plaintext|random|stale|ready|old|work|works|login|done|unique|enough|simple|easy|hard|local
      |global|opaque|dead|live|free|null|default|fake|real|ask|change|check|reference|type|description|error|value|length|hash|password|token|key
      |falsch|korrekt|leer|kurz|lang|schwach|sicher|abgelaufen|faux|bon|vide|court|faible|requis|mauvais|d[eé]bil
      |cort[ao]|larga|segura|fraca|forte|curta|vazia|fout|onjuist|leeg|verlopen|verplicht
      |\w+-(?:only|side|specific|wide|level|use)|expires|needs|[bs]crypt|(?:per|non|case|server|auto)-\w+)$
"""


def after_label(text: str, lower: str, end: int, *, is_sure: bool) -> Value | None:
    """The value in "the password for the guest network is …", given where its label ends."""
    if east := pattern(_EAST_LINKED).match(lower, end) if not lower[end : end + 14].isascii() else None:
        value = value_at(text, east.end())
        if value and (is_odd(value.text) or (is_sure and east["link"] and _is_said(text, value))):
            return value
    at = end
    while (link := pattern(_LINKED).match(lower, at, end + 120)) and MASK not in lower[end : link.end() + len(MASK)]:
        about = lower[end : max(end, link.end("about"))].split()
        is_direct = not about or pattern(_OF).fullmatch(about[0]) or link["link"] in ("est", "es", "é", "è")
        if (value := value_at(text, link.end())) and (is_direct or (is_sure and not link["to"])):
            if is_odd(value.text):
                return value
            is_changed = not about and pattern(_CHANGED).search(lower, max(0, end - 40), end)
            is_pointer = pattern(_POINTER).search(lower, max(0, end - 9), end + 2)
            is_stated = (
                not is_pointer
                and is_direct
                and len(about) < 6
                and at == end
                and (not link["to"] or (link["to"] == "to" and is_changed))
            )
            if is_sure and is_stated and (words := plain_words(text, value)):
                return words
        at = max(at + 1, link.end() - 1)
    return None


def before_label(text: str, lower: str, start: int, end: int) -> Value | None:
    """The value in "use … as the password"."""
    if not (link := pattern(_BEFORE).search(lower, max(0, start - 60), start)):
        return None
    said = pattern(_LAST_VALUE).search(text, max(0, link.start() - 100), link.start())
    if not said or not (value := value_at(text[said.start() : link.start()], 0)):
        return None
    value = value._replace(start=said.start() + value.start)
    is_noun = pattern(r"[^\S\n]*(?:[^\w ]|$|(?:for|to|on|of|and|now|ok)\b)").match(lower, end)
    is_offered = pattern(_OFFERED).search(lower, max(0, said.start() - 7), said.start())
    is_stated = link["the"] and is_noun and is_offered and " for " not in link[0] and _is_said(text, value)
    is_label = is_noun or not link[0].isascii()
    return value if is_stated or (is_label and is_odd(value.text)) else None


def plain_words(text: str, first: Value) -> Value | None:
    """A password of one or several ordinary words, from `first` on, unless they are talk about a password."""
    if first.is_quoted:
        return first if _is_said(text, first) else None
    following = pattern(r"(?: [^\W_][\w'-]*+(?![=:(]|\.\w)){0,23}").match(text, first.span[1])
    words = [first.text, *(following[0].split() if following else ())]
    count = next((n for n, word in enumerate(words) if word.lower() in _JOINS), len(words))
    described = [word for word in words[:count] if pattern(_DESCRIBES).match(word.lower())]
    if count >= 4 and len(described) <= 1 and first.text.islower() and not first.text.endswith(("ed", "ly", "ing")):
        return first._replace(text=" ".join(words[:count]))
    if described or words[count : count + 1] == ["of"] or not _is_said(text, first):
        return None
    return first._replace(text=" ".join(words[:count]))


def _is_said(text: str, value: Value) -> bool:
    word = value.text.lower()
    if value.is_quoted and text[value.start - 1] not in "`*":
        return True
    is_talk = word in _JOINS or pattern(_DESCRIBES).match(word) or not pattern(r"[a-z\d]").search(word)
    return len(word) >= 4 and not is_talk and not is_code(value.text) and not is_technical(word)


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

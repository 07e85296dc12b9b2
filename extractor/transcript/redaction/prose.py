"""Finds a password of plain words in a sentence that says what it is, in the main languages.

"The password is sunflower" gives one away, and "the password is wrong" does not.
"""

from extractor.transcript.redaction.harmless import is_technical
from extractor.transcript.redaction.looks import could_be_password
from extractor.transcript.redaction.values import MASK, Value, is_code, pattern, value_at

_IS = (
    r"is|was|are|be|becomes|reads|ist|lautet|war|est|c['’]est|était|sera|es|era|será|é|è|là|jest|är|er|это|будет|теперь"
    r"|[:：=—–→-]|->"
)
_TO = r"to|as|with|use|try|auf|en|par|por|a|para|in|naar|на|to je"
_OF = (
    r"for|of|to|on|in|at|i|we|you|that|für|vom|von|des|der|zum|de|du|pour|del|para|do|da|per|di|della|van|voor"
    r"|nueva|nuova|nova|actual|atual|here|now|has|had|should|must|will|[^ -~]\w*|\(.*"
)
_STILL = r"(?:(?:now|still|just|actually|simply|always|set[ ]to|jetzt|maintenant|ahora|agora|ora|nu),?[ ])?"

# What stands between a label and its value: "(the password) for the guest network is (…)".
_LINK = rf"""(?x)
    (?: ['’]s\s
      | (?P<about>(?:,?\ [^\s,;:!?]{{1,40}}(?<![.])){{0,8}}?) (?:[,?]?\ (?P<link>{_IS}|it['’]s|(?P<to>{_TO}))|(?=:))
        (?:\ ?:\s{{0,8}}|\s{{1,8}}) {_STILL} )
"""
_EAST_ASIAN_LINK = (
    r"(?: ?[^\x00-\x7f。，—–→]){0,12}?\s?(?:[是为為：:=はがを는은]|[改设換换]成|로)[\s：:、]*(?=[!-~「『“])"
)
# What stands between a value and its label: "(…) is my new (password)".
_LINK_BEFORE = rf"""(?x)
    \ (?:{_IS}|as|als|comme|como|come|как)\ (?:the|my|our|your|das|mein|le|mon|la|mi|el|a|o|minha|il|het|mijn|мой)\b
    (?:\ [\w'’-]{{1,20}}){{0,3}}?[ ]$
"""
_LAST_VALUE = r"""(?:(["'`])[^\n"'`]+\1|[“«「][^\n]+[”»」]|(?<![!-~])[!-~]+)$"""
_OFFERED = r"(?:^|[\n.,:] ?|\b(?:use|try|with|enter|type|said) )$"
_ENDS_NOUN = r"[^\S\n]*(?:[^\w ]|$|(?:for|to|on|of|and|now|ok)\b)"
_DASH_AFTER_NAME = r"(?:key|token|secret)\W{1,4}[—–→-]"
_CHANGED = r"\b(?:set|changed?|reset|updated?) "
_FOLLOWING_WORDS = r"(?: [^\W_][\w'-]*+(?![=:(]|\.\w)){0,23}"
# A passphrase is often a sentence about its owner, with the small words that would end any other password.
_ABOUT_ONESELF = r"(?i)(?:i|my)(?: [a-z]+){3,9}(?=$|[\n,.;!])"

# Words that go on with a sentence.
_JOINING_WORDS = """
    a about after again all already also always an and another any anything anymore are as at await back be because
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
    quella questa troppo dat dit een het maar niet nog op te voor
"""
_JOINS = frozenset(_JOINING_WORDS.split())

# Words that say something about a password.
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


def after_label(text: str, lower: str, label_end: int) -> Value | None:
    """Return the value in "the password for the guest network is …"."""
    if not lower[label_end : label_end + 14].isascii():
        link = pattern(_EAST_ASIAN_LINK).match(lower, label_end)
        value = value_at(text, link.end()) if link else None
        if value and _may_be_given(text, value):
            return value
    link = pattern(_LINK).match(lower, label_end, label_end + 120)
    if not link or MASK in lower[label_end : link.end() + len(MASK)]:
        return None
    about = lower[label_end : max(label_end, link.end("about"))].split()
    is_about_label = not about or pattern(_OF).fullmatch(about[0]) or link["link"] in ("est", "es", "é", "è")
    if not is_about_label or len(about) > 5:
        return None
    if pattern(_DASH_AFTER_NAME).search(lower, max(0, label_end - 9), label_end + 2):
        return None  # In a list of settings, a description follows.
    was_changed = not about and link["to"] == "to" and pattern(_CHANGED).search(lower[:label_end][-50:])
    if link["to"] and not was_changed:
        return None
    value = value_at(text, link.end())
    return plain_words(text, value) if value else None


def before_label(text: str, lower: str, label_start: int, label_end: int) -> Value | None:
    """Return the value in "use … as the password"."""
    link = pattern(_LINK_BEFORE).search(lower, max(0, label_start - 60), label_start)
    if not link or " for " in link[0] or not pattern(_ENDS_NOUN).match(lower, label_end):
        return None
    said = pattern(_LAST_VALUE).search(text, max(0, link.start() - 100), link.start())
    if not said or not pattern(_OFFERED).search(lower, max(0, said.start() - 7), said.start()):
        return None
    value = value_at(text[: link.start()], said.start())
    return value if value and _may_be_given(text, value) else None


def plain_words(text: str, first: Value) -> Value | None:
    """Return the password of one or several words that starts at `first`, unless they are talk about a password."""
    if first.is_quoted or could_be_password(first.text):
        return first if _may_be_given(text, first) else None
    sentence = pattern(_ABOUT_ONESELF).match(text, first.start)
    if sentence:
        return first._replace(text=sentence[0])
    following = pattern(_FOLLOWING_WORDS).match(text, first.span[1])
    words = []
    stopped_at = ""
    for word in [first.text, *(following[0].split() if following else ())]:
        if word.lower() in _JOINS:
            stopped_at = word
            break
        words.append(word)
    described = [word for word in words if pattern(_DESCRIBES).match(word.lower())]
    starts_like_a_noun = first.text.isalpha() and not first.text.endswith(("ed", "ly", "ing"))
    is_passphrase = len(words) >= 4 and len(described) <= 1 and starts_like_a_noun
    if not is_passphrase and (described or stopped_at == "of" or not _may_be_given(text, first)):
        return None
    return first._replace(text=" ".join(words))


def _may_be_given(text: str, value: Value) -> bool:
    """Return whether the value may be a password, rather than a word about one or a name in code."""
    if value.is_quoted and text[value.start - 1] not in "`*":
        return True
    word = value.text.lower()
    if len(word) < 4 or is_code(value.text):
        return False
    if word.isdigit() or could_be_password(value.text):
        return True
    is_talk = word in _JOINS or pattern(_DESCRIBES).match(word) or not pattern(r"[a-z\d]").search(word)
    return not is_talk and ("_" in word or not is_technical(word))

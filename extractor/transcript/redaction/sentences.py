"""Secrets that are named in a sentence, before or after their label, in the main languages."""

from extractor.transcript.redaction.values import MASK, Value, is_code, is_odd, is_technical, pattern, value_at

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

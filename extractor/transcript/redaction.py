"""Masking secrets. Everything that is stored, quoted, logged or sent passes through `redact` first.

A secret is known by its shape, by the name in front of it, or by its place in an address or a command. Each pattern
waits behind a substring test, and is compiled when that first passes, so ordinary text costs next to nothing.
"""

import re
from collections.abc import Iterable, Iterator
from functools import cache

from extractor.transcript.text import visible

MASK = "[redacted]"

_Span = tuple[int, int]

_START = r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt])|(?<=%[0-9A-F]{2}))"
_SHAPES = rf"""(?ax)
    (?:sk-(?:ant|proj|svcacct|admin|or)- | github_pat_ | glpat- | xox[a-z][-.] | GOCSPX- | whsec_ | sb_secret_
      | AGE-SECRET-KEY- | pypi-Ag | lin_api_ | sntry[su]_ | do[opr]_v1_ | tskey- | xapp-\d)[\w-]{{10,}}
  | (?:gh[pousr]_ | [sr]k_(?:live|test)_ | shp(?:at|ss|ca|pa)_)[A-Za-z0-9]{{12}}\w*
  | AIza[\w-]{{20,}} | ya29\.[\w-]{{20,}} | SG\.[\w-]{{16,80}}\.[\w-]{{16,}}
  | {_START}(?:
        sk-(?![a-z]{{1,12}}-[a-z]{{1,12}}-)[\w-]{{16,}}
      | (?:AKIA|ASIA|ABIA|ACCA)[A-Z0-9]{{16,}}
      | (?:npm_|hf_|gsk_|r8_|ntn_|xai-|pplx-|pypi-|dapi|hvs\.|gl(?:dt|rt|ptt)-|key-)[A-Za-z0-9]{{20}}[\w-]*
      | (?<!-)(?<!_)eyJ[\w-]{{8,}}+(?:\.[\w-]+){{1,4}}
      | [MNO][\w-]{{23,27}}\.[\w-]{{6}}\.[\w-]{{27,}}
    )
  | (?<!\d)\d{{8,12}}:[A-Za-z][\w-]{{30,}}
"""
_LONG_RUNS = (  # With slashes, as in base64, and between slashes, as in an address.
    r"(?a)(?:(?<![\w+/.\\-])|(?<=\\[nrt]))[\w+/-]{32,}={0,2}",
    r"(?a)(?<!\\)[\w+-]{32,}={0,2}",
)
_SHORTEST_KEY = b"x" * 16
_CHARACTERS = [bytes([byte]) for byte in range(256)]
_KEY_CHARACTERS = b"".join(b"x" if c.isalnum() or c in b"_-+/" else b" " for c in _CHARACTERS)
_KINDS = b"".join(b"a" if c.islower() else b"A" if c.isupper() else b"0" if c.isdigit() else b" " for c in _CHARACTERS)

# These are matched against the text in lower case, and their first group is the secret.
_REST = r"([\w/%-]{6,})"
_ARGUMENT = r"""["']?(?![$<\[])([^\s"'`]+)"""
_PLACES = {
    "://": r"""://[^\s/:@"'<>]{0,200}:(?![$<{\[]|\d+[/?,])([^\s/"'<>]{1,200}|[^\s@"'<>]{1,200})@(?=[\w\[])"""
    r"|://([\w-]{20,200})@",
    "hook": r"(?:hooks\.slack\.com\\?/\w{1,12}|discord(?:app)?\.com\\?/api(?:/v\d\d?)?\\?/webhooks"
    r"|hooks\.zapier\.com/hooks|webhook\.office\.com/webhookb2)\\?/((?:[\w@%-]|\\?/){6,})",
    "ping": rf"(?:hc-ping\.com|://[\w.-]{{1,100}}/ping(?=/[\w-]{{20}}))/{_REST}",
    "/api/": rf"/api/(?:push|v1/heartbeat)/(?=[a-z]{{0,20}}\d){_REST}",
    "cronitor": rf"cronitor\.link/{_REST}",
    "=": r"[?&](?:key|sig|signature|x-(?:amz|goog)-signature|code|jwt|session(?:_?id)?|auth)=([\w%+/=.~-]{12,})",
    "authorization": r"""authorization[\\"']{0,2} ?[:=,] ?[\\"']{0,2}(?:bearer|basic|token|bot) ([\w+/=.~-]{8,})""",
    "bearer ": r"bearer (?=[a-z._-]{0,40}\d|[a-z]{20})([\w+/=.~-]{8,})",
    "basic ": r"basic ((?=[a-z]{0,40}\d)[a-z\d+/]{16,200}={0,2}|[a-z\d+/]{10,200}==?)(?![\w/-])",
    "cookie": r"""cookie: ?([\w.-]{1,80}=[^\s"']{8,}(?: [\w.-]{1,80}=[^\s"']+)*)""",
    "curl ": rf"""curl [^\n]{{0,200}}?(?:-u|--user)[ =]?["']?[\w@.-]{{1,80}}:{_ARGUMENT}""",
    " -p": rf"(?:(?:mysql\w{{0,5}}|mariadb) (?:[^\n]{{0,120}}? )?-p|(?:sshpass|login [^\n]{{0,120}}?) ?-p ){_ARGUMENT}",
}

_TOKENS = ("token", "key", "credential", "auth")
_NAMES = (*_TOKENS, "pass", "pwd", "secret", "密码", "пароль", "contraseña", "パスワード")
_NAMED = r"""(?x)(?:word|wort|wd|phrase|code|_base)?(?:_(?:\d|prod|dev|test|live|staging|value))?
    (?: [\\"'`*\]]{0,3}\ {0,8}(?P<sign>=>|:=|=(?!=)|:(?!:)|：|是|>(?=[^\s<]{1,200}</))\*{0,2}[ \t]{0,8}
      | (?P<verb>(?:\ (?:for|of|to|on)(?:\ [\w@.-]{1,40}){1,3}?)?(?:\ (?:is|was|to|ist|es)|'s)(?:\ now|\ still)?:?\ )
      | [ ] )
    (?: \\?(?P<quote>["'`])(?P<quoted>(?:(?!(?P=quote)).){1,200}?)\\?(?P=quote)
      | [\\"'`]{0,2}(?P<bare>(?:(?!\\[nr"]|&\w{1,40}=|</)[^\s"'`，。]){1,200}) )
"""
_NOT_A_VALUE = r"""(?ix)
    [<{\[(%] | \$(?:[{(]|(?-i:[A-Z_][A-Z\d_]*$|[a-z_]+$)) | [~.]{0,2}/[a-z.] | https?://
  | (?:\W|x)*$ | [\w-]{0,12}(?:\.\.\.|…)$ | your[_ -]
  | [a-z_][\w.]*[(\[<] | [a-z_]+(?:\??\.[a-z_]+)+\W?$ | (?-i:[A-Z]+(?:_[A-Z]+)+$)
  | (?:true|false|null|nil|none|undefined|str|string|bytes|uint8array|int|bool|boolean|any|await|new|required|optional
      |yes|no|\w*(?<![^\W_])(?:password|token|secret|key))$
"""
_DESCRIBES = r"""(?ix)
    (?:\w+(?:ed|ing|ly|ble|ive|ory|less)|wrong|right|(?:in)?correct|(?:in)?valid|empty|blank|weak|strong|short|long|set
      |unset|reset|fine|good|okay|safe|(?:in)?secure|there|here|gone|lost|different|same|public|private|known|unknown
      |hidden|shown|sent|plain(?:text)?|that|this|them|what|null|present|absent|random|stale|ready|work|login|use)$
"""

_known: set[str] = set()
_pattern = cache(re.compile)


def always_redact(secrets: Iterable[str]) -> None:
    """Mask these exact strings from now on, whatever their shape."""
    _known.update(secret for secret in secrets if secret)


def redact(text: str) -> str:
    """`text` with each secret replaced by `MASK`. Redacting it again changes nothing."""
    if not text:
        return text
    for _ in range(4):  # Masking one secret can show where the next begins.
        masked = _without_split_secrets(text) or _masked(text)
        if masked == text:
            break
        text = masked
    return text


def _without_split_secrets(text: str) -> str | None:
    """Invisible characters can hide a secret from the patterns, and not from a reader."""
    if text.replace("\n", "").replace("\t", "").isprintable():
        return None
    seen = _pattern("[\u00ad\u200c\u200d]").sub("", visible(text))
    return masked if seen != text and (masked := _masked(seen)) != seen else None


def _masked(text: str) -> str:
    lower = text.replace("İ", "i").lower()  # The one letter that grows in lower case, and would shift the spans.
    spans = [*_exact(text), *_shaped(text), *_placed(lower), *_named(text, lower), *_private_keys(text)]
    if not spans:
        return text
    parts: list[str] = []
    done = 0
    for start, end in sorted(spans):
        if text.find(MASK, max(0, end - len(MASK)), start + len(MASK)) >= 0:
            continue  # It is a part of an earlier mask.
        if start > done or not parts:
            parts += text[done:start], MASK
        done = max(done, end)
    return "".join([*parts, text[done:]])


def _exact(text: str) -> Iterator[_Span]:
    for secret in _known:
        if secret in text:
            yield from (match.span() for match in re.finditer(re.escape(secret), text))


def _shaped(text: str) -> Iterator[_Span]:
    """Keys with a known prefix, and random strings. Only words with a long run of key characters are looked at."""
    raw = text.encode("ascii", "replace")
    runs = raw.translate(_KEY_CHARACTERS)
    end = 0
    while (found := runs.find(_SHORTEST_KEY, end)) >= 0:
        start = max(text.rfind(" ", end, found), end)
        end = space if (space := text.find(" ", found)) >= 0 else len(text)
        kinds = raw[start:end].translate(_KINDS)
        changes = kinds.count(b"aA") + kinds.count(b"a0") + kinds.count(b"A0")
        if changes or b"a" * 14 in kinds or b"A" * 6 in kinds or b"0" * 6 in kinds:
            yield from (match.span() for match in _pattern(_SHAPES).finditer(text, start, end))
        for run in _LONG_RUNS if changes > 3 and end - start >= 32 else ():
            yield from (match.span() for match in _pattern(run).finditer(text, start, end) if _is_random(match[0]))


def _is_random(run: str) -> bool:
    """Random text keeps changing between capitals, small letters and digits. Names, paths and hashes do not."""
    run = _pattern(r"(?<![^\W_])(?:[0-9a-f]{4,}|[0-9A-F]{4,}|[0-9A-Z]{26})(?![^\W_])").sub("", run)
    kinds = run.encode().translate(_KINDS)
    changes = sum(map(kinds.count, (b"aA", b"a0", b"A0", b"0a", b"0A")))
    if len(run) < 30 or changes < len(run) * 0.19 or kinds.count(b" ") > len(run) * 0.14:
        return False
    words = _pattern(rb"A?a{4,}" if b"0" in kinds else rb"A?a{3,}").findall(kinds) if b"A" in kinds else []
    return sum(map(len, words)) < len(run) * 0.5


def _placed(lower: str) -> Iterator[_Span]:
    for cue in filter(lower.__contains__, _PLACES):
        yield from (match.span(match.lastindex or 0) for match in _pattern(_PLACES[cue]).finditer(lower))


def _named(text: str, lower: str) -> Iterator[_Span]:
    for name in filter(lower.__contains__, _NAMES):
        at = lower.find(name)
        while at >= 0:
            end = at + len(name)
            if (match := _pattern(_NAMED).match(lower, end)) and (span := _secret_value(text, at, name, match)):
                yield span
                end = span[1]
            at = lower.find(name, end)


def _secret_value(text: str, at: int, cue: str, match: re.Match[str]) -> _Span | None:
    """Where the value after a name such as `DB_PASSWORD` is, unless it is talk or code about a secret."""
    start, end = match.span("quoted" if match["quote"] else "bare")
    value = text[start:end] if match["quote"] else text[start:end].rstrip(".,;:)]}?")
    if len(value) < 4 or _pattern(_NOT_A_VALUE).match(value):
        return None
    prefix = _pattern(r"[^\w-]").split(text[max(0, at - 40) : at])[-1]
    name = prefix + text[at : match.start()]
    assigned = bool(match["sign"]) or prefix.startswith("--")
    # A value is beyond doubt in a shell assignment, after a flag and between quotes.
    literal = assigned and bool(match["quote"] or prefix.startswith("--") or (name.isupper() and match["sign"] == "="))
    if cue in _TOKENS:
        secret = _is_token(value, text[max(0, at - 12) : match.start()], literal, assigned or bool(match["verb"]))
    elif cue in ("pass", "pwd") and not match[0].startswith(("w", "phrase", "code")) and prefix[-1:] not in ("_", "-"):
        secret = match["sign"] == "=" and not prefix and not value.isdigit()  # "Tests pass: 120", "bypass=all".
    else:
        secret = literal or _is_password(value, match, in_prose=cue == "secret" and not assigned)
    if secret and end - start == 200 and (rest := _pattern(r"""[^\s"'`]*""").match(text, end)):
        return start, rest.end()  # Only now, or every name in one long word would read to its end.
    return (start, start + len(value)) if secret else None


def _is_token(value: str, name: str, literal: bool, stated: bool) -> bool:
    """Most keys and tokens in talk about code are not secrets, so the name or the value has to say more."""
    if not _pattern(r"(?a)[\w+/=.:~!@#$%^&*|-]{6,}").fullmatch(value) or value.isdigit():
        return False
    mixed = bool(_pattern(r"\d[A-Za-z]|[A-Za-z]\d{3}").search(value))
    qualifier = (
        r"(?i:(?:api|access|secret|private|signing|encryption|master|licen[sc]e|account|auth|bot)[ _-]?(?:key|token))"
    )
    if _pattern(rf"(?:{qualifier}|TOKEN|[_-]token)$").search(name):
        return literal or (len(value) >= (8 if stated else 12) and (mixed or (len(value) >= 20 and value.isalnum())))
    shortest = 8 if stated and name.lower().endswith(("token", "_key")) else 16
    return mixed and bool(_pattern(rf"[A-Za-z0-9]{{{shortest}}}").search(value))


def _is_password(value: str, match: re.Match[str], *, in_prose: bool) -> bool:
    odd = len(value) >= 6 and bool(_pattern(r"[^\W\d]\d|\d[^\W\d]|\w[!@#$%^&+]|\d{4}").search(value))
    if in_prose or not (match["sign"] or match["verb"]):
        return odd and " " not in value
    if odd or match["quote"] or match["sign"] == "=" or value.isdigit():
        return True
    ends_sentence = match[0].endswith((".", ",")) or match.string[match.end() : match.end() + 1] in ("", "\n", "\r")
    return ends_sentence and not _pattern(_DESCRIBES).match(value)


def _private_keys(text: str) -> Iterator[_Span]:
    """Key blocks, of which a log may hold only the start or only the end."""
    if "PRIVATE KEY" not in text:
        return
    done = 0
    for edge in _pattern(r"-{4,5} ?(BEGIN|END) [A-Z\d ]{0,30}PRIVATE KEY(?: BLOCK)? ?-{0,5}").finditer(text):
        if edge[1] == "BEGIN":
            line = r"(?>(?:\s|\\[rn])*)(?:[A-Za-z\d+/=]{16,}|(?:Proc-Type|DEK-Info|Version|Comment): [^\n\\]{1,80})"
            last = r"(?:(?>(?:\r?\n|\\[rn])+)[A-Za-z\d+/=]{1,15}(?![^\r\n\\…]))?"
            whole = r"(?>(?:[^-]|-(?!---)){0,8000})(?=-{4,5} ?END)"
            block = _pattern(rf"{whole}|(?>(?:{line})*){last}").match(text, edge.end())
            yield edge.start(), block.end() if block else edge.end()
        else:
            backwards = text[done : edge.start()][::-1]
            lines = r"(?:(?>(?:\s|[rn]\\)*)[A-Za-z\d+/=]+(?:(?>(?:\s|\\)+)[A-Za-z\d+/=]{16,})+)?"
            body = _pattern(lines).match(backwards)
            yield edge.start() - (body.end() if body else 0), edge.end()
        done = edge.end()

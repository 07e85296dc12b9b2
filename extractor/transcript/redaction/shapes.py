"""Secrets that are known by how they look: keys with a provider's prefix, long random strings and private keys."""

from collections.abc import Iterator

from extractor.transcript.redaction.values import Span, is_odd, pattern, stands_in, value_at, whole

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


def shaped(text: str) -> Iterator[Span]:
    """Keys with a known prefix, and random strings. Only words with a long run of key characters are looked at."""
    raw = text.encode("ascii", "replace")
    runs = raw.translate(_KEY_CHARACTERS)
    end = 0
    while (found := runs.find(_SHORTEST_KEY, end)) >= 0:
        start = max(text.rfind(" ", end, found), end)
        end = space if (space := text.find(" ", found)) >= 0 else len(text)
        kinds = raw[start:end].translate(_KINDS)
        changes = kinds.count(b"aA") + kinds.count(b"a0") + kinds.count(b"A0")
        if changes > 2 or (changes and b"0" in kinds) or b"a" * 14 in kinds or b"A" * 6 in kinds or b"0" * 6 in kinds:
            yield from (match.span() for match in pattern(_SHAPES).finditer(text, start, end))
        for run in _LONG_RUNS if changes > 3 and end - start >= 32 else ():
            yield from (match.span() for match in pattern(run).finditer(text, start, end) if _is_random(match[0]))


def _is_random(run: str) -> bool:
    """Random text keeps changing between capitals, small letters and digits. Names, paths and hashes do not."""
    run = pattern(r"(?<![^\W_])(?:[0-9a-f]{4,}|[0-9A-F]{4,}|[0-9A-Z]{26})(?![^\W_])").sub("", run)
    kinds = run.encode().translate(_KINDS)
    changes = sum(map(kinds.count, (b"aA", b"a0", b"A0", b"0a", b"0A")))
    if len(run) < 30 or changes < len(run) * 0.19 or kinds.count(b" ") > len(run) * 0.14:
        return False
    words = pattern(rb"A?a{4,}" if b"0" in kinds else rb"A?a{3,}").findall(kinds) if b"A" in kinds else []
    return sum(map(len, words)) < len(run) * 0.5


def private_keys(text: str) -> Iterator[Span]:
    """Key blocks, of which a log may hold only the start or only the end."""
    if "PRIVATE KEY" not in text:
        return
    done = 0
    for edge in pattern(r"-{4,5} ?(BEGIN|END) [A-Z\d ]{0,30}PRIVATE KEY(?: BLOCK)? ?-{0,5}").finditer(text):
        if edge[1] == "BEGIN":
            line = r"(?>(?:\s|\\[rn])*)(?:[A-Za-z\d+/=]{16,}|(?:Proc-Type|DEK-Info|Version|Comment): [^\n\\]{1,80})"
            last = r"(?:(?>(?:\r?\n|\\[rn])+)[A-Za-z\d+/=]{1,15}(?![^\r\n\\…]))?"
            whole = r"(?>(?:[^-]|-(?!---)){0,8000})(?=-{4,5} ?END)"
            block = pattern(rf"{whole}|(?>(?:{line})*){last}").match(text, edge.end())
            yield edge.start(), block.end() if block else edge.end()
        else:
            backwards = text[done : edge.start()][::-1]
            lines = r"(?:(?>(?:\s|[rn]\\)*)[A-Za-z\d+/=]+(?:(?>(?:\s|\\)+)[A-Za-z\d+/=]{16,})+)?"
            body = pattern(lines).match(backwards)
            yield edge.start() - (body.end() if body else 0), edge.end()
        done = edge.end()


# Secrets that are known by their place in an address, a header, a command or a table.

# A rare character, then a cue, then a pattern for the text in lower case, whose last group is the secret.
_REST = r"([\w/%-]{6,})"
_PLACES = {
    "@": {
        "://": r"""://[^\s/:"'<>]{0,100}:(?!(?:\d{2,5}|\$\{?\w+\}?)[/?,"']|//)((?:(?!://)\S){1,200}?)"""
        r"""@(?=[\w.:,\[\]${}-]{1,200}+(?:[/?](?![^\s@]{0,50}@[\w-]+[.:/])|[\s"'`)>;\\](?![^\s@]{0,50}@)|[^ -~]|$))"""
        r"|://([\w-]{20,200})@",
        "@tcp(": r"\b\w{1,40}:(\S{1,100})@tcp\(",
        "sqlplus ": r"sqlplus (?:-\w+ )?\w{1,40}/(\S{1,100})@",
    },
    "/": {
        "hook": r"(?:hooks\.slack\.com\\?/\w{1,12}|discord(?:app)?\.com\\?/api(?:/v\d\d?)?\\?/webhooks"
        r"|hooks\.zapier\.com/hooks|webhook\.office\.com/webhookb2)\\?/((?:[\w@%-]|\\?/){6,})",
        "ping": rf"ping(?:(?<=hc-ping)\.com|(?<=/ping)(?=/[\w-]{{20}}))/{_REST}",
        "/api/": rf"/api/(?:push|v1/heartbeat)/(?=[a-z]{{0,20}}\d){_REST}",
        "cronitor": rf"cronitor\.link/{_REST}",
    },
    "=": {
        "?": r"[?&](?:key|sig|signature|x-(?:amz|goog)-signature|code|session(?:_?id)?|auth)=([\w%+/=.~-]{12,})",
        "cookie": r"""cookie["']?[: ] ?["']?([\w.-]{1,80}=[^\s"']+(?:(?<=;) [\w.-]{1,80}=[^\s"']+)*)""",
    },
    "|": {
        "echo ": r"""echo (?:-n )?["']?([^\n]{1,200}?)["']? ?\| ?"""
        r"(?:sudo -s|(?:sudo )?chpasswd|[^\n|]{0,120}(?:--password-stdin|--with-token|secret (?:put|set)))",
    },
    "z": {
        "authorization": r"""authorization[\\"'\]]{0,3} ?[:=, ] ?[\\"']{0,2}(?:bearer|basic|token|bot|apikey) """
        r"""(?!(?:token|header|auth|scheme)s?\b|base64\()([^\s"'`\\]{4,})""",
    },
    "b": {
        "bearer ": r"bearer (?=[a-z._-]{0,40}\d|[a-z]{20})([\w+/=.~-]{8,})",
        "basic ": r"basic ((?=[a-z]{0,40}\d)[a-z\d+/]{16,200}={0,2}|[a-z\d+/]{10,200}==?)(?![\w/-])",
        "identified ": r"identified (?:with \w{1,40} )?by (?:password )?"
        r"""(?:(["'])((?:(?!\1).){1,200})\1|([a-z]+\d\w*|\w+(?=;)))""",
    },
    "-": {
        "htpasswd -": r"""htpasswd -\w{0,4}b\w{0,4} (?:\S{0,80}[./]\S{1,80} )?\w{1,40} ["']?([^\s"']+)""",
        "-securestring ": r"""securestring (?:-string )?(["'])((?:(?!\1).){1,200})\1""",
    },
}

# A short flag means a password only to some programs.
_FLAG = r""" -(?:[pPawk] |[pP]|b (?=["']?\w+=)|(?:[uU] ?|-(?:proxy-)?user[ =]|a )(["']?)[\w@.\\-]{0,80}[:%])"""
_PROGRAMS = {
    "-p": r"mysql\w*|mariadb[\w-]*|sshpass|7za?|(?:un)?rar",
    "-p ": r"mysql|sshpass|mongo\w*|cqlsh|(?:docker|podman|registry|az|oc|cf|skopeo) login",
    "-P ": r"sqlcmd|bcp|(?:un)?zip|mosquitto_\w+|ipmitool",
    "-a ": r"redis-cli",
    "-w ": r"ldap[a-z]+|add-generic-password",
    "-k ": r"openssl",
    "-b ": r"curl",
    "user": r"curl|smbclient|https?|lftp",
}
_TABLE = r"(?m)^[^|\n]*(\|.*)\n\|[ :|-]+\r?\n((?:\|.*\n?)+)"
_COLUMN = r"\W*(?:\w+ )?(?:pass(?:word|wort|phrase)|secret|api.key|token|mot de passe|contraseña|senha|пароль|密码)\W*"


def placed(text: str, lower: str) -> Iterator[Span]:
    for character in filter(lower.__contains__, _PLACES):
        for cue, place in _PLACES[character].items():
            for match in pattern(place).finditer(lower) if cue in lower else ():
                start, end = match.span(match.lastindex or 0)
                if not stands_in(text[start:end]):
                    yield start, end
    if " -" in text:
        yield from _after_flags(text)
    if "|" in text and "---" in text:
        yield from _in_columns(text, lower)


def _after_flags(text: str) -> Iterator[Span]:
    done = 0
    for flag in pattern(_FLAG).finditer(text):
        programs = _PROGRAMS.get("user" if flag[1] is not None else flag[0][1:])
        command = rf"\b(?:{programs})(?: (?:(?!mkdir|ssh |docker )(?:\\\n|[^\n|;&]))*)?$"
        at = flag.start()
        if not programs or at < done or not pattern(command).search(text, max(0, at - 200), at):
            continue
        value = value_at(text, flag.end(), until=rf"{flag[1] or '`'}\W*$")
        if value and flag[0] == " -p " and "mysql " in text[max(0, at - 200) : at + 1] and not is_odd(value.text):
            continue  # It names the database.
        if value and not pattern(r"\d+:\d+$|--?[a-z-]+$").match(value.text):
            start, done = whole(text, value)
            yield start, done


def _in_columns(text: str, lower: str) -> Iterator[Span]:
    for table in pattern(_TABLE).finditer(lower):
        columns = {n for n, title in enumerate(table[1].split("|")) if pattern(_COLUMN).fullmatch(title[:40])}
        start = table.start(2)
        for row in table[2].splitlines(keepends=True) if columns else ():
            for n, cell in enumerate(row.split("|")):
                value = value_at(text, start + len(cell) - len(cell.lstrip())) if n in columns else None
                if value and (is_odd(value.text) or "pass" in table[1]) and len(cell.split()) == 1:
                    yield value.span
                start += len(cell) + 1
            start -= 1

"""Secrets that are known by their place in an address, a header, a command or a table."""

from collections.abc import Iterator

from extractor.transcript.redaction.values import Span, is_odd, pattern, stands_in, value_at, whole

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

"""Finds secrets by their place in an address, a header, a command or a table. There even a plain word is one."""

import re
from collections.abc import Iterator

from extractor.transcript.redaction.looks import could_be_password
from extractor.transcript.redaction.values import Span, pattern, stands_in, value_at, whole

_REST = r"([\w/%-]{6,})"

# Each pattern is for the text in lower case, and its last group is the secret. It is tried only if the text holds its
# hint, and the hints are looked for only if the text holds their rarest character.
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
_REST_OF_COMMAND = r"(?: (?:(?!mkdir|ssh |docker )(?:\\\n|[^\n|;&]))*)?$"
_PORTS_OR_FLAG = r"\d+:\d+$|--?[a-z-]+$"

_TABLE = r"(?m)^[^|\n]*(?P<titles>\|.*)\n\|[ :|-]+\r?\n(?P<rows>(?:\|.*\n?)+)"
_SECRET_COLUMN = (
    r"\W*(?:\w+ )?(?:pass(?:word|wort|phrase)|secret|api.key|token|mot de passe|contraseña|senha|пароль|密码)\W*"
)


def placed_values(text: str, lower: str) -> Iterator[Span]:
    """Yield the values that stand where only a secret would. `lower` is `text` in lower case."""
    for character, places in _PLACES.items():
        if character in lower:
            yield from _in_places(text, lower, places)
    if " -" in text:
        yield from _after_flags(text)
    if "|" in text and "---" in text:
        for table in pattern(_TABLE).finditer(lower):
            yield from _in_columns(text, table)


def _in_places(text: str, lower: str, places: dict[str, str]) -> Iterator[Span]:
    for hint, place in places.items():
        if hint not in lower:
            continue
        for match in pattern(place).finditer(lower):
            start, end = match.span(match.lastindex or 0)
            if not stands_in(text[start:end]):
                yield start, end


def _after_flags(text: str) -> Iterator[Span]:
    """Yield the passwords that follow a short flag, as in `mysql -p…` or `curl -u user:…`."""
    done = 0
    for flag in pattern(_FLAG).finditer(text):
        quote = flag[1]  # None, unless the flag gives a user's name first.
        programs = _PROGRAMS.get(flag[0][1:] if quote is None else "user")
        if not programs or flag.start() < done:
            continue
        before = text[max(0, flag.start() - 200) : flag.start()]
        if not pattern(rf"\b(?:{programs}){_REST_OF_COMMAND}").search(before):
            continue
        value = value_at(text, flag.end(), until=rf"{quote or '`'}\W*$")
        if not value or pattern(_PORTS_OR_FLAG).match(value.text):
            continue
        names_a_database = flag[0] == " -p " and "mysql " in f"{before} " and not could_be_password(value.text)
        if not names_a_database:
            start, done = whole(text, value)
            yield start, done


def _in_columns(text: str, table: re.Match[str]) -> Iterator[Span]:
    """Yield the cells of a markdown table whose column has a title such as "Password"."""
    titles = table["titles"].split("|")
    columns = {number for number, title in enumerate(titles) if pattern(_SECRET_COLUMN).fullmatch(title[:40])}
    row_start = table.start("rows")
    for row in table["rows"].splitlines(keepends=True):
        start = row_start
        for number, cell in enumerate(row.split("|")):
            if number in columns and len(cell.split()) == 1:
                value = value_at(text, start + len(cell) - len(cell.lstrip()))
                if value and ("pass" in table["titles"] or could_be_password(value.text)):
                    yield value.span
            start += len(cell) + 1
        row_start += len(row)

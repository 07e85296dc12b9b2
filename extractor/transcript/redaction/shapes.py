"""Secrets that are known by how they look: keys with a provider's prefix, long random strings and private keys."""

from collections.abc import Iterator

from extractor.transcript.redaction.values import Span, pattern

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

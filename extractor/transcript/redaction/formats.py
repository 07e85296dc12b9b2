"""Finds secrets that have a format of their own: providers' keys, private keys, app passwords and recovery phrases."""

from collections.abc import Iterator

from extractor.transcript.redaction.randomness import randomness
from extractor.transcript.redaction.values import Span, pattern

# Most keys are found by looking random. These are masked even inside a path, and whatever follows their prefix.
_PROVIDER_KEY = r"""(?ax)
    (?:(?<![A-Za-z0-9])|(?<=\\[nrt])|(?<=%[0-9A-F]{2}))
    (?: (?:sk-(?:ant|proj|svcacct|admin|or)- | github_pat_ | glpat- | xox[a-z][-.] | GOCSPX- | whsec_)[\w-]{10,}
      | (?:gh[pousr]_ | [sr]k_(?:live|test)_)[A-Za-z0-9]{12}\w*
      | (?:sk-|hf_|npm_)[A-Za-z0-9]{20,} | AIza[\w-]{20,} | (?:AKIA|ASIA)[A-Z0-9]{16,}
      | (?<![_-])eyJ[\w-]{8,}+(?:\.[\w-]+){1,4} )
  | (?<!\d)\d{8,12}:AA[\w-]{30,}
"""
_KEY_HINT = r"sk-|k_(?:live|test)_|g(?:h[pousr]_|ithub_pat_|lpat-)|xox|A(?:KIA|SIA|Iza)|eyJ|:AA|GOC|whsec_|hf_|npm_"
_LONGEST_PATH = 1000
_START_OF_PATH = r"""(?<![^\s"'`(>])~?/[^"'`?=:\n]*(?<=[/_.-])$"""
_NAME_OF_WORDS = r"[a-z]+(?:[_-](?:[a-z]{1,24}+\d{0,4}+|\d{1,4}+))+"

_KEY_EDGE = r"-{4,5} ?(BEGIN|END) [A-Z\d ]{0,30}PRIVATE KEY(?: BLOCK)? ?-{0,5}"
_KEY_LINE = r"(?>(?:\s|\\[rn])*)(?:[A-Za-z\d+/=]{16,}|(?:Proc-Type|DEK-Info|Version|Comment): [^\n\\]{1,80})"
_SHORT_LAST_LINE = r"(?:(?>(?:\r?\n|\\[rn])+)[A-Za-z\d+/=]{1,15}(?![^\r\n\\…]))?"
_UP_TO_KEY_END = r"(?>(?:[^-]|-(?!---)){0,8000})(?=-{4,5} ?END)"
_KEY_BODY = rf"{_UP_TO_KEY_END}|(?>(?:{_KEY_LINE})*){_SHORT_LAST_LINE}"
_KEY_BODY_BACKWARDS = r"(?:(?>(?:\s|[rn]\\)*)[A-Za-z\d+/=]+(?:(?>(?:\s|\\)+)[A-Za-z\d+/=]{16,})+)?"

_FOUR_GROUPS = r"(?<![^\s:=\"'`(])[A-Za-z\d]{4}(?: [A-Za-z\d]{4}){3,}(?![\w'])"
_GROUP_BITS = 12

# Wallets take the words of a recovery phrase from lists whose words have three to eight letters.
_PHRASE_WORDS = 12
_SHORTEST_PHRASE = 4 * _PHRASE_WORDS - 1
_ON_NO_LIST = r"(?i:the|and|for|with|are|was|not|but|from|its|has|der|die|und|que|les)\b"
_ITS_NUMBER = r"(?:\d\d?[.):]? ?)?"
_PHRASE_WORD = rf"{_ITS_NUMBER}(?!{_ON_NO_LIST})(?:[A-Za-z][a-z]{{2,7}}|[A-Z]{{3,8}})\b"
_PHRASE = rf"(?<![\w'-]){_PHRASE_WORD}(?:(?:,? +|,|,?\s*\n\s*){_PHRASE_WORD}){{{_PHRASE_WORDS - 1},}}"
_MOST_GRAMMAR = 0.2
_GRAMMAR = r"""(?ix)\b(?:
    you | your | this | that | have | they | them | will | can | all | any | when | what | then | should | once | before
  | their | our | every | each | some | which | these | those | would | could | been | were | than
  | without | does | did | because | another | more | like | \w+(?:ed|ing|ly|[^su]s) )\b
"""


def _outline_table() -> bytes:
    """Return a table for `bytes.translate`: x for a letter or a digit, a space for what parts words, else a bar."""
    characters = [bytes([code]) for code in range(256)]
    kinds = {character: b"x" for character in characters if character.isalnum()}
    kinds |= dict.fromkeys([b" ", b",", b"\n", b"\r", b")"], b" ") | {b".": b"."}
    return b"".join(kinds.get(character, b"|") for character in characters)


# Searching a text's outline for a fixed string is many times as fast as searching the text for a pattern.
_OUTLINE = _outline_table()


def provider_keys(text: str) -> Iterator[Span]:
    """Yield the keys that start with the prefix of a well-known service."""
    if pattern(_KEY_HINT).search(text):
        yield from (key.span() for key in pattern(_PROVIDER_KEY).finditer(text))


def sure_provider_keys(text: str) -> Iterator[Span]:
    """Yield those keys that cannot be the name of a folder, a file or a project, as "xoxo-wedding-site" is."""
    for start, end in provider_keys(text):
        is_in_a_path = pattern(_START_OF_PATH).search(text, max(0, start - _LONGEST_PATH), start)
        if not is_in_a_path and not pattern(_NAME_OF_WORDS).fullmatch(text, start, end):
            yield start, end


def private_keys(text: str) -> Iterator[Span]:
    """Yield the blocks of private keys. A log may hold only the start or only the end of one."""
    if "PRIVATE KEY" not in text:
        return
    done = 0
    for edge in pattern(_KEY_EDGE).finditer(text):
        if edge[1] == "BEGIN":
            body = pattern(_KEY_BODY).match(text, edge.end())
            yield edge.start(), body.end() if body else edge.end()
        else:
            body = pattern(_KEY_BODY_BACKWARDS).match(text[done : edge.start()][::-1])
            yield edge.start() - (body.end() if body else 0), edge.end()
        done = edge.end()


def spaced_secrets(text: str) -> Iterator[Span]:
    """Yield the secrets that are written with spaces: app passwords in groups of four, and recovery phrases."""
    raw = text.encode("ascii", "replace")
    if b"xxxx xxxx xxxx xxxx" in raw.translate(_OUTLINE):
        yield from _random_groups(text)
    if len(raw) >= _SHORTEST_PHRASE and _has_run_of_short_words(raw):
        yield from (phrase.span() for phrase in pattern(_PHRASE).finditer(text) if _is_recovery_phrase(phrase[0]))


def _has_run_of_short_words(raw: bytes) -> bool:
    """Return whether a recovery phrase could be in the text, which rules out most texts at little cost."""
    outline = raw.replace(b" the ", b"|").replace(b" and ", b"|").translate(_OUTLINE, delete=b"0123456789")
    for break_in_run in (b" x ", b" xx ", b"x" * 9, b"x. "):
        outline = outline.replace(break_in_run, b"|")
    runs = [run for run in outline.split(b"|") if len(run) >= _SHORTEST_PHRASE]
    return any(run.count(b"x ") >= _PHRASE_WORDS - 1 for run in runs)


def _random_groups(text: str) -> Iterator[Span]:
    for groups in pattern(_FOUR_GROUPS).finditer(text):
        bits = sorted((randomness(group) for group in set(groups[0].split())), reverse=True)[:4]
        has_one_case = groups[0].islower() or groups[0].isupper()
        if len(bits) == 4 and sum(bits) >= _GROUP_BITS and (has_one_case or sum(bits) >= 3 * _GROUP_BITS):
            yield groups.span()


def _is_recovery_phrase(run: str) -> bool:
    """Return whether a run of short words has neither the grammar nor the commas of a sentence."""
    words = pattern("[A-Za-z]+").findall(run)
    grammar = len(pattern(_GRAMMAR).findall(run))
    is_partly_punctuated = 1 < run.count(",") < len(words) - 4
    return grammar <= _MOST_GRAMMAR * len(words) and len(set(words)) > len(words) / 2 and not is_partly_punctuated

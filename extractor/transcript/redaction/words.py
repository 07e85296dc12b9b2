"""Goes through a text word by word, and picks those that look like secrets."""

from collections.abc import Iterator
from functools import lru_cache

from extractor.transcript.redaction.harmless import is_path, is_plain, not_plain
from extractor.transcript.redaction.looks import UUID, WORD_CHARACTER, long_random_runs, secret_parts
from extractor.transcript.redaction.nearby import doubtful_parts, is_given_away
from extractor.transcript.redaction.values import Span, pattern

_WORD = rf"{WORD_CHARACTER}{{5,500}}"

_AROUND_A_PATH = "`'\"().,:*"
_SAYS_ID = r"(?:session|thread|request|conversation|run|job|task|uuid|(?<![a-z])id)s?\W{1,4}$"
_COMMIT = r"[\da-f]{40}"
_SAYS_COMMIT = r"(?s)(?:commit|sha|hash|revert|rebase|cherry.pick|checkout|reset|head|blob|tree|diff|main).{0,24}$"
_COMMIT_CHARS = 7

# People use the same few thousand words again and again, so each is examined only once.
_harmless: set[str] = set()
_MOST_REMEMBERED = 50_000
_LONGEST_REMEMBERED = 100
_FEW_WORDS = 20  # So many are found faster one by one than by reading the whole text.


def unusual_words(text: str, lower: str) -> Iterator[Span]:
    """Yield the parts of `text` that look generated or like a password. `lower` is `text` in lower case."""
    suspects = _suspects_in(text)
    for word, at in _places(text, suspects):
        secrets, doubtful = _parts_of(word)
        for start, end in secrets:
            yield from _unless_it_is_an_id(text, lower, at + start, at + end)
        for start, end in doubtful:
            if is_given_away(text, lower, (at + start, at + end)):
                yield at + start, at + end


def _suspects_in(text: str) -> set[str]:
    """Return the words that have a part which is a secret, or may be."""
    if len(_harmless) > _MOST_REMEMBERED:
        _harmless.clear()
    chunks = set(text.split()).difference(_harmless)
    suspects = set()
    for chunk in list(not_plain(chunks)):
        found = [word for word in pattern(_WORD).findall(chunk) if any(_parts_of(word))]
        suspects.update(found)
        if found or len(chunk) > _LONGEST_REMEMBERED:
            chunks.remove(chunk)
    _harmless.update(chunks)
    return suspects


@lru_cache(maxsize=4096)
def _parts_of(word: str) -> tuple[list[Span], list[Span]]:
    """Return the parts of a word that are secrets anywhere, or else those that are secrets near talk of one."""
    if is_plain(word):
        return [], []
    if is_path(word.strip(_AROUND_A_PATH)):
        return long_random_runs(word), []
    secrets = secret_parts(word)
    return secrets, [] if secrets else doubtful_parts(word)


def _places(text: str, words: set[str]) -> Iterator[tuple[str, int]]:
    """Yield each of the words with each place at which it stands."""
    if len(words) > _FEW_WORDS:
        yield from ((found[0], found.start()) for found in pattern(_WORD).finditer(text) if found[0] in words)
        return
    for word in words:
        at = text.find(word)
        while at >= 0:
            if at == 0 or not pattern(WORD_CHARACTER).match(text, at - 1) or len(word) > _LONGEST_REMEMBERED:
                yield word, at
            at = text.find(word, at + len(word))


def _unless_it_is_an_id(text: str, lower: str, start: int, end: int) -> Iterator[Span]:
    """Yield the span, unless it is plainly a session's id. Of a commit's hash, the usual short form is left."""
    before = lower[max(0, start - 40) : start]
    if pattern(UUID).fullmatch(text, start, end) and pattern(_SAYS_ID).search(before):
        return
    if pattern(_COMMIT).fullmatch(text, start, end) and pattern(_SAYS_COMMIT).search(before):
        start += _COMMIT_CHARS
    yield start, end

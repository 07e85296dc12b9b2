"""Masks secrets.

`redact` is for what others wrote: a transcript, a note, a model's answer, a program's error. It is called where such
text comes in, before the text is cut or stored. `redact_known` is called wherever anything goes out. It masks only what
is certainly a secret, so the paths and ids that we add pass through whole.

A secret is known by its label (`labels.py`), its place (`places.py`), its format (`formats.py`, `numbers.py`), or else
by not being plainly harmless (`words.py`).
"""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache

from extractor.transcript.redaction.formats import private_keys, provider_keys, spaced_secrets, sure_provider_keys
from extractor.transcript.redaction.labels import labelled_values
from extractor.transcript.redaction.nearby import speaks_of_secrets
from extractor.transcript.redaction.numbers import secret_numbers
from extractor.transcript.redaction.places import placed_values
from extractor.transcript.redaction.values import MASK as MASK
from extractor.transcript.redaction.values import Span, pattern
from extractor.transcript.redaction.words import unusual_words
from extractor.transcript.text import visible

_MOST_ROUNDS = 4
_LONG_KEY = r"(?=.*[a-z])(?=.*[A-Z])(?=.*\d)[\w+/=.-]{32,}"

_listed: set[str] = set()


def always_redact(secrets: Iterable[str]) -> None:
    """Mask these exact strings from now on, however they look."""
    _listed.update(secret for secret in secrets if secret)
    redact.cache_clear()


@lru_cache(maxsize=256)  # A turn is redacted again for each use that is made of it.
def redact(text: str) -> str:
    """Return `text` with `MASK` in place of whatever may be a secret. Redacting it again changes nothing."""
    if not text:
        return text
    seen = _as_seen(text)
    if seen != text and _secrets_in(seen):
        text = seen  # Invisible characters can hide a secret from the patterns, but not from a reader.
    for _ in range(_MOST_ROUNDS):  # Masking one secret can show where the next begins.
        masked = _masked(text, _secrets_in(text))
        if masked == text:
            break
        text = masked
    return text


def redact_known(text: str) -> str:
    """Return `text` without the secrets that the user listed, perhaps since it was stored, or any provider's key."""
    return _masked(text, [*_listed_secrets(text), *sure_provider_keys(text)])


def redact_message(message: str) -> str:
    """Return one of our errors or warnings without the secrets that a label or a place gives away.

    It may quote an address or a library's error. But it also names files and ids, so looks count for nothing here.
    """
    return _masked(message, [*_declared_secrets(message, _lower(message)), *sure_provider_keys(message)])


def redact_rule(rule: str) -> str:
    """Return a rule, or a guard's command, without the secrets that it surely holds.

    A human has approved these words, and code in them may look as odd as it likes. So nothing is masked for its looks
    alone, except a long random key.
    """
    lower = _lower(rule)
    long_keys = [span for span in unusual_words(rule, lower) if pattern(_LONG_KEY).fullmatch(rule, *span)]
    return _masked(rule, [*_declared_secrets(rule, lower), *provider_keys(rule), *long_keys])


def holds_secret(rule: str) -> bool:
    """Return whether the words for a new rule may hold a secret.

    An odd word counts only if the rule speaks of secrets, and never between backticks, where it is code.
    """
    if MASK in redact_rule(rule):
        return True
    prose = pattern("`[^`]+`").sub("x", rule)
    return speaks_of_secrets(_lower(prose)) and MASK in redact(prose)


def _as_seen(text: str) -> str:
    if text.replace("\n", "").replace("\t", "").isprintable():
        return text
    return pattern("[\u00ad\u200c\u200d]").sub("", visible(text))


def _lower(text: str) -> str:
    return text.replace("İ", "i").lower()  # The one letter that grows in lower case, and would shift the spans.


def _secrets_in(text: str) -> list[Span]:
    lower = _lower(text)
    return [*_declared_secrets(text, lower), *provider_keys(text), *_likely_secrets(text, lower)]


def _declared_secrets(text: str, lower: str) -> list[Span]:
    """Return what the config, a key's first line, a place or a label says is a secret."""
    return [
        *_listed_secrets(text),
        *private_keys(text),
        *placed_values(text, lower),
        *labelled_values(text, lower),
    ]


def _likely_secrets(text: str, lower: str) -> list[Span]:
    """Return what only looks like a secret."""
    return [*unusual_words(text, lower), *spaced_secrets(text), *secret_numbers(text, lower)]


def _listed_secrets(text: str) -> Iterator[Span]:
    for secret in _listed:
        if secret in text or ("\\" in text and secret in text.replace("\\", "")):
            # In a stored line of markdown, some of its characters may have been escaped.
            spelling = r"\\?".join(map(re.escape, secret))
            yield from (match.span() for match in re.finditer(spelling, text))


def _masked(text: str, spans: list[Span]) -> str:
    """Return `text` with one mask for each group of spans that touch or overlap."""
    parts: list[str] = []
    done = 0
    for start, end in sorted(spans):
        is_within_a_mask = text.find(MASK, max(0, end - len(MASK)), start + len(MASK)) >= 0
        if is_within_a_mask:
            continue
        if start > done or not parts:
            parts += [text[done:start], MASK]
        done = max(done, end)
    return "".join(parts) + text[done:]

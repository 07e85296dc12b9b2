"""Masking secrets. Everything that is stored, quoted, logged or sent passes through `redact` first.

A secret is known by its shape, by its label, or by its place in an address or a command. Each pattern waits behind a
cheap test, and is compiled when that first passes, so ordinary text costs little.

The rules are our own because scanners of repositories look for providers' keys and quoted assignments: on the shapes
of `benchmarks/redaction.py`, Betterleaks finds a tenth of the values whole, and detect-secrets and scrubadub fewer.
"""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache

from extractor.transcript.redaction.labels import labelled
from extractor.transcript.redaction.shapes import placed, private_keys, shaped
from extractor.transcript.redaction.values import MASK, Span, pattern
from extractor.transcript.text import visible

__all__ = ["MASK", "always_redact", "redact"]

_known: set[str] = set()


def always_redact(secrets: Iterable[str]) -> None:
    """Mask these exact strings from now on, whatever their shape."""
    _known.update(secret for secret in secrets if secret)
    redact.cache_clear()


@lru_cache(maxsize=256)  # A turn is redacted again for each use that is made of it.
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
    seen = pattern("[\u00ad\u200c\u200d]").sub("", visible(text))
    return masked if seen != text and (masked := _masked(seen)) != seen else None


def _masked(text: str) -> str:
    lower = text.replace("İ", "i").lower()  # The one letter that grows in lower case, and would shift the spans.
    spans = [*_exact(text), *shaped(text), *placed(text, lower), *labelled(text, lower), *private_keys(text)]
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


def _exact(text: str) -> Iterator[Span]:
    for secret in _known:
        if secret in text:
            yield from (match.span() for match in re.finditer(re.escape(secret), text))

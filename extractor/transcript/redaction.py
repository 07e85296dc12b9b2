"""Masking secrets. Everything that is stored, quoted, logged or sent passes through `redact` first."""

import re
from collections.abc import Iterable

MASK = "[redacted]"

_KEY = re.compile(r"\b(?:sk-|ghp_|xox[a-z]-|AKIA)[\w-]{12,}")
_known: set[str] = set()


def always_redact(secrets: Iterable[str]) -> None:
    """Mask these exact strings from now on, whatever their shape."""
    _known.update(secret for secret in secrets if secret)


def redact(text: str) -> str:
    for secret in sorted(_known, key=len, reverse=True):
        text = text.replace(secret, MASK)
    return _KEY.sub(MASK, text)

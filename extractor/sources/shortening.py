"""Shortening text that has not been redacted yet.

A cut must not leave half a secret, which redaction would no longer recognise. So these cut between words.
"""

TEXT_CHARS = 20_000
TARGET_CHARS = 200
ERROR_CHARS = 300
PATH_CHARS = 1_000

_IN_A_SECRET = bytes(range(ord("!"), ord("~") + 1)).decode()


def head(text: str, limit: int) -> str:
    """Return the start of `text`, up to about `limit` characters."""
    if len(text) <= limit:
        return text
    return text[:limit].rstrip(_IN_A_SECRET).rstrip() + " …"


def head_and_tail(text: str) -> str:
    """Drop the middle of a text that is longer than `TEXT_CHARS`."""
    if len(text) <= TEXT_CHARS:
        return text
    tail = text[-TEXT_CHARS // 3 :].lstrip(_IN_A_SECRET)
    # A secret is also known by the label on its line, and a private key by its first line.
    tail = tail[tail.find("\n", 0, len(tail) // 2) + 1 :]
    key_end = tail.find("-----END")
    if key_end >= 0 and "-----BEGIN" not in tail[:key_end]:
        tail = tail[key_end:]
    return f"{head(text, TEXT_CHARS * 2 // 3)}\n{tail}"

"""Shortening text that has not been redacted yet: a cut must not leave half a secret, which no pattern would know."""

TEXT_CHARS = 20_000
TARGET_CHARS = 200
ERROR_CHARS = 300

_IN_A_SECRET = bytes(range(ord("!"), ord("~") + 1)).decode()


def head(text: str, limit: int) -> str:
    if len(text) <= limit:
        return text
    return text[:limit].rstrip(_IN_A_SECRET).rstrip() + " …"


def head_and_tail(text: str) -> str:
    if len(text) <= TEXT_CHARS:
        return text
    tail = text[-TEXT_CHARS // 3 :].lstrip(_IN_A_SECRET)
    # A secret is also known by the label on its line, and a private key by its first line.
    tail = tail[tail.find("\n", 0, len(tail) // 2) + 1 :]
    key_end = tail.find("-----END")
    if key_end >= 0 and "-----BEGIN" not in tail[:key_end]:
        tail = tail[key_end:]
    return f"{head(text, TEXT_CHARS * 2 // 3)}\n{tail}"

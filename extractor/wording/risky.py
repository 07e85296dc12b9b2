"""Finding web addresses and shell pipelines in guidance.

Agents load the notes, and an order that was planted in a page or a mail usually needs one of the two: somewhere to
fetch from or send to, or a way to run what it fetched. So guidance that holds either waits for the user's review.
A false alarm costs no more than that wait.
"""

import re
import unicodedata

from extractor.transcript.text import visible

LEFT_OUT = "[…]"

_HOST = r"(?:[\w-]{1,63}\.){1,8}"
# Endings that seldom end a file's name. A host with any other, such as `.sh`, is known by the path after it.
_DOMAINS = "com|net|org|io|ai|co|dev|app|me|info|biz|xyz|top|site|online|cloud|tech|test|example|eu|uk|de|ru|cn"
_ADDRESS = rf"""
    [a-z][a-z0-9+.-]{{1,15}}://                       # https://host
  | www\.\w
  | [\w.+-]{{1,64}}@{_HOST}[a-z]{{2,}}                # mail, or user@host
  | (?:\d{{1,3}}\.){{3}}\d{{1,3}}(?!\.?\d)            # 203.0.113.7
  | {_HOST}[a-z]{{2,12}}(?<!\.md)(?<!\.js)/[\w~?]    # host/path, but not AGENTS.md/CLAUDE.md
  | {_HOST}(?:{_DOMAINS})(?![\w-]|\.\w)
"""
_PIPE = r"(?<!\|)\|(?!\|)"
_SUBSTITUTION = r"[$<]\("

_RISKY = re.compile(rf"(?<![\w.-])(?:{_ADDRESS}) | \S\ ?{_PIPE}&?\ ?\S | {_SUBSTITUTION}", re.IGNORECASE | re.VERBOSE)
_CODE_OR_WORD = re.compile(r"`[^`]{1,400}`|[$<]\([^)]{0,400}\)?|[^\s`“”]+")


def is_risky(text: str) -> bool:
    """Return whether `text` holds an address, a pipeline or a command substitution."""
    plain = unicodedata.normalize("NFKC", visible(text))
    return bool(_RISKY.search(" ".join(plain.split())))


def defused(text: str) -> str:
    """Return `text` with each address and pipeline left out, and the rest as it was."""
    if not is_risky(text):
        return text
    words = list(_CODE_OR_WORD.finditer(text))
    unsafe = {index for index, word in enumerate(words) if is_risky(word[0])}
    for index, word in enumerate(words):
        if word[0].startswith("|"):
            unsafe.update(range(_start_of_command(words, index), index + 1))
        if word[0].endswith(("|", "|&")):
            unsafe.update([index, index + 1])

    parts, end = [], 0
    for index, word in enumerate(words):
        if index not in unsafe:
            continue
        if index - 1 not in unsafe:
            parts += [text[end : word.start()], LEFT_OUT]
        end = word.end()
    rest = "".join([*parts, text[end:]])
    return LEFT_OUT if is_risky(rest) else rest


def _start_of_command(words: list[re.Match[str]], pipe: int) -> int:
    """Return the position of the word that starts the command before a pipe: the one before its flags and address."""
    start = max(0, pipe - 1)
    while start > 0 and (words[start][0].startswith("-") or is_risky(words[start][0])):
        start -= 1
    return start

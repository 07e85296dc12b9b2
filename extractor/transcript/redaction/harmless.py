"""What is plainly no secret: words, names in code, numbers, versions and paths."""

import re
from collections.abc import Iterable, Iterator
from itertools import filterfalse

from extractor.transcript.redaction.randomness import randomness
from extractor.transcript.redaction.values import pattern

# Words, however they are capitalised, with punctuation. Chance makes such a string too rarely to matter.
_PLAIN = r"""(?x)
    # Three that are joined by hyphens or dots may be a passphrase.
    (?![`"'(*]*[A-Za-z]{3,}([-.])[A-Za-z]{3,}\1[A-Za-z]{3}|.*=[a-z]{4}-[a-z]{4}-)
    (?>(?: [A-Z]?[a-z]{3,11}+(?:(?![a-z])|[a-z]{0,3}(?<=ion|ons|ing|ies|ity|ted|zed|lly|ely|tly|ent|ble)(?![a-z]))
      | (?<![A-Za-z])(?:[A-Z]?[a-z]{1,2}|[A-Z]{1,11})(?![A-Za-z])
      | (?:(?<=[a-z]{3})(?:[A-Z][a-z]|[A-Z]{2,4})|\b(?:is|to|on))(?=[A-Z][a-z]{2}|\W|$)  # Inside a name.
      | :\d{1,5}(?!\w) | (?<![A-Za-z\d])(?<![a-z][._-])\d{1,3}(?!\w)
      | [-_./:;,'"`()\[\]{}<>=|*—–…’“”→] | [?!]$ )+)
  | .{1,4}
"""

_FILE_NAME = r"""(?x)
    [\w.-]+\.(?:jsonl?|md|txt|log|db|csv|pdf|png|jpe?g|svg|[cm]?[jt]sx?|css|html|py|go|rs|sql|ya?ml|toml|zip|gz|wasm)
    (?::[\d:-]+|\#L[\dL-]+)?$
"""
_FOLDERS = r"""(?x)@?(?:
    (?:file://)? (?:\$\{?[A-Z_]+\}?|[A-Z]:)? [/\\] \.?[A-Z]?[a-z][a-z_.-]*[/\\]
  | (?:~|\.\.?)/
  | (?:[a-z_.-]{2,}/)+ [^:=]*\.[a-z]{1,5}(?::[\d:-]+)?$ )
"""

# Standards, machines, tools and things that are written with a number after them.
_NUMBERED = """
    sha md aes rsa hs rs ed secp base utf ucs iso rfc cve pep pkcs pbkdf argon blake chacha poly crc fido wpa tls ssl
    auth oauth ipv http html css web es ecma int uint float complex bf fp arm amd aarch win windows macos ios
    android ubuntu debian centos rhel fedora alpine linux python py node java jdk php ruby net dotnet gcc clang llvm
    cuda cu sqlite postgres pg mysql vue react office route ec esp stm rtx gtx iphone pixel gpt llama qwen
    gemma resnet rc alpha beta version line port issue pr step phase task round case error code page row col item
"""
_NUMBERED_NAMES = frozenset(_NUMBERED.split())
_SHORT_TERM = r"(?i)(?:s3|x(?:11|64|86|509|25519)|[fiu](?:16|32|64)|v\d+)(?![a-z\d])"
_NAME_AND_NUMBER = r"((?:i?[A-Z])?[a-z]++|[A-Z]++)[#@]?\d+(?:(?:id|[a-z]\d?)(?![a-z\d]))?"
_TECHNICAL = r"""(?x)
    # A number with its unit, a time, a short hash or a colour.
    [\d.,:_+x×*^%$€£~\#@-]+(?i:[a-z%]{0,5}|seconds|minutes|tokens)[!*]*
  | [\d-]{8,10}[T_][\d:.+-]+Z? | (?i:0x[\da-f]{1,12} | \#?[\da-f]{6,12}!?)
    # The format of a date.
  | (?:%-?[A-Za-z][-/:._T]?){2,}
    # A version, alone or after a name.
  | (?=.*\d\.[\dx]) [@\w.+-]*?[@~^]?\d(?:\.(?:\d+|x))+[\w.+-]* | @?[a-z.-]+@(?:[\^~v]?\d{1,2}|[\da-f]{7,12})
    # A mail address, or a user at a host.
  | [\w.+-]+@[\w-]+(?:\.[a-z\d-]+)*\.[a-z]{2,} | [a-z-]{2,}@[a-z]{3,}(?:[.-][a-z\d]+)*
    # A variable, a ticket or a key on the keyboard.
  | [$@\#%&*!]{0,2}(?:[A-Z][A-Z\d]*(?:_[A-Z\d]+)+|[a-z][a-z\d]*(?:_[a-z\d]+){2,})
  | [A-Z]{2,10}-\d{1,6} | (?i:ctrl|cmd|alt|shift)\+\S+
"""
_SPOKEN_BITS = 3


def is_plain(word: str) -> bool:
    """Return whether it holds only short words and punctuation. Most words are decided by this one quick test."""
    return bool(pattern(_PLAIN).fullmatch(word))


def not_plain(words: Iterable[str]) -> Iterator[str]:
    """Yield the words that fail that test. For many words, this is faster than asking about each."""
    return filterfalse(pattern(_PLAIN).fullmatch, words)


def is_path(word: str) -> bool:
    """Return whether it is a file's name, or starts with the names of folders."""
    return bool(pattern(_FILE_NAME).match(word) or pattern(_FOLDERS).match(word))


def is_technical(word: str) -> bool:
    """Return whether all of it is a number, a version, a mail address, a variable, a technical term or a path."""
    if len(word) > 200:
        return False
    return is_path(word) or bool(pattern(_TECHNICAL).fullmatch(word)) or not without_technical_terms(word)


def without_technical_terms(word: str) -> str:
    """Return `word` without such terms as "sha256" or "Win32", whose digits say nothing."""
    return pattern(_NAME_AND_NUMBER).sub(_unless_technical, word)


def _unless_technical(numbered: re.Match[str]) -> str:
    is_known = numbered[1].lower() in _NUMBERED_NAMES or pattern(_SHORT_TERM).match(numbered[0])
    return "" if is_known else numbered[0]


def is_made_of_words(text: str) -> bool:
    """Return whether most of it can be spoken, as in a long name with an abbreviation in it."""
    words = pattern(r"[A-Z]?[a-z]{3,}|(?<![^\W_])[A-Z]{4,}(?![^\W_])").findall(text)
    spoken = sum(len(word) for word in words if randomness(word.lower()) < _SPOKEN_BITS)
    return spoken >= 0.6 * len(text)

"""Decoding JSON as agents really write it, and the pieces that their formats share."""

import re
from codecs import BOM_UTF8
from datetime import datetime
from typing import Any, TypeVar

from msgspec import DecodeError, Raw, Struct
from msgspec.json import Decoder

from extractor.sources.logs import MAX_ABRIDGED_BYTES

T = TypeVar("T")
Json = bytes | bytearray | Raw

NULL = Raw(b"null")
ANY = Decoder()

_HALF_A_PAIR = rb"(?i)\\ud(?:[89ab]..(?!\\ud[c-f])|[c-f](?<!\\ud[89ab]..\\ud.)..)"
_YEAR_2200 = 7_258_118_400


def decode(decoder: Decoder[T], data: Json | str) -> T:
    """Decode `data`. An invalid byte or half an emoji costs one character, and not the record."""
    try:
        return decoder.decode(data)
    except (DecodeError, UnicodeError) as error:
        given = data.encode() if isinstance(data, str) else bytes(data)
        mended = _without_half_pairs(given.removeprefix(BOM_UTF8))
        if "UTF-8" in str(error).upper() and len(mended) <= MAX_ABRIDGED_BYTES:
            mended = mended.decode(errors="replace").encode()
        if mended == given:
            if isinstance(error, DecodeError):
                raise
            raise DecodeError(str(error)) from None
    return decode(decoder, mended)


def _without_half_pairs(data: bytes) -> bytes:
    """Replace each escaped surrogate that lacks its other half."""
    if not re.search(_HALF_A_PAIR, data):
        return data
    # Escaped backslashes are set aside, so that the text after one cannot pass for an escape.
    set_aside = data.replace(b"\\\\", b"\0\1")
    return re.sub(_HALF_A_PAIR, rb"\\ufffd", set_aside).replace(b"\0\1", b"\\\\")


def decode_or(decoder: Decoder[T], data: Json | str, default: T) -> T:
    """Decode `data`, or return `default` if it is not what `decoder` expects."""
    try:
        return decode(decoder, data)
    except (DecodeError, RecursionError):
        return default


def seconds(when: object) -> float:
    """Convert an ISO time, epoch seconds or epoch milliseconds to epoch seconds. Anything else gives 0."""
    if isinstance(when, str):
        when = _number_in(when)
    if not isinstance(when, float | int) or not 1 < when < _YEAR_2200 * 1000:
        return 0.0
    return float(when) if when < _YEAR_2200 else when / 1000


def _number_in(time: str) -> float:
    try:
        return datetime.fromisoformat(time).timestamp()
    except (ValueError, OverflowError):
        return float(time) if re.fullmatch(r"[0-9]{9,13}(\.[0-9]+)?", time) else 0


def string(value: object) -> str:
    """Return `value` if it is a string, and else an empty one."""
    return value if isinstance(value, str) else ""


def listed(value: object) -> list[Any]:
    """Return `value` if it is a list, and else an empty one."""
    return value if isinstance(value, list) else []


def mapping(value: object) -> dict[str, Any]:
    """Return `value` if it is a dict, and else an empty one."""
    return value if isinstance(value, dict) else {}


def dig(value: object, *keys: str) -> Any:
    """Return `value[keys[0]][keys[1]]…`, or None as soon as one is missing."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


class TextBlock(Struct, gc=False):
    text: Any = None
    thought: Any = None


Content = str | TextBlock | list[TextBlock | str] | None
CONTENT: Decoder[Content] = Decoder(Content)


def has_media(content: Raw) -> bool:
    """Tell whether a message without text holds a picture, a sound or a file instead."""
    return bool(re.search(rb'(?i)"\w*(?:image|audio|file|document|inlineData|skill|mention)\w*"', content))


def text_of(content: Content | Raw) -> str:
    """Return the text in a string, a block or a list of blocks. Thinking is not text."""
    if isinstance(content, Raw):
        content = decode_or(CONTENT, content, None)
    if isinstance(content, list):
        return "\n".join(filter(None, map(text_of, content)))
    if isinstance(content, TextBlock):
        return "" if content.thought else string(content.text)
    return content or ""

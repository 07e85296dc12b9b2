"""JSON as agents really write it, and the pieces that their formats share."""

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
_HALF_A_PAIR = rb"(?i)\\ud(?:[89ab]..(?!\\ud[c-f])|[c-f](?<!\\ud[89ab]..\\ud.)..)"
_YEAR_2200 = 7_258_118_400


def decode(decoder: Decoder[T], data: Json | str) -> T:
    """Decode `data`. An invalid byte or half an emoji costs one character, not the record."""
    try:
        return decoder.decode(data)
    except (DecodeError, UnicodeError) as error:
        given = data.encode() if isinstance(data, str) else bytes(data)
        mended = _without_half_pairs(given.removeprefix(BOM_UTF8))
        if "UTF-8" in str(error).upper() and len(mended) <= MAX_ABRIDGED_BYTES:
            mended = mended.decode(errors="replace").encode()
        if mended == given:
            raise error if isinstance(error, DecodeError) else DecodeError(str(error)) from None
    return decode(decoder, mended)


def _without_half_pairs(data: bytes) -> bytes:
    if not re.search(_HALF_A_PAIR, data):
        return data
    # Escaped backslashes are set aside, so that the text after one cannot pass for an escape.
    return re.sub(_HALF_A_PAIR, rb"\\ufffd", data.replace(b"\\\\", b"\0\1")).replace(b"\0\1", b"\\\\")


def decode_or(decoder: Decoder[T], data: Json | str, default: T) -> T:
    try:
        return decode(decoder, data)
    except (DecodeError, RecursionError):
        return default


def seconds(when: object) -> float:
    """An ISO time, epoch seconds or epoch milliseconds as epoch seconds; 0 for anything else."""
    if isinstance(text := when, str):
        try:
            when = datetime.fromisoformat(text).timestamp()
            if 1 < when < _YEAR_2200:
                return when
        except (ValueError, OverflowError):
            when = float(text) if re.fullmatch(r"[0-9]{9,13}(\.[0-9]+)?", text) else 0
    if not isinstance(when, float | int) or not 1 < when < _YEAR_2200 * 1000:
        return 0.0
    return float(when) if when < _YEAR_2200 else when / 1000


def string(value: object) -> str:
    return value if isinstance(value, str) else ""


def dig(value: object, *keys: str) -> Any:
    """`value[keys[0]][keys[1]]…`, or None as soon as one is missing."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


class TextBlock(Struct, gc=False):
    text: Any = None
    thought: Any = None


Content = str | TextBlock | list[TextBlock | str] | None
CONTENT: Decoder[Content] = Decoder(Content)


def has_media(content: Raw) -> bool:
    """Whether a message without text holds a picture, a sound or a file instead."""
    return bool(re.search(rb'(?i)"\w*(?:image|audio|file|document|inlineData|skill|mention)\w*"', content))


def text_of(content: Content | Raw) -> str:
    """The text in a string, a block or a list of blocks. Thinking is not text."""
    if isinstance(content, Raw):
        content = decode_or(CONTENT, content, None)
    if isinstance(content, list):
        return "\n".join(filter(None, map(text_of, content)))
    if isinstance(content, TextBlock):
        return "" if content.thought else string(content.text)
    return content or ""

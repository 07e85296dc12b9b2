"""Reading a JSONL file that is only ever added to, from where the last run stopped."""

import os
from collections.abc import Collection, Iterator
from hashlib import blake2b
from typing import BinaryIO

from msgspec import DecodeError, Raw, Struct, json

from extractor.sources.decoding import NULL, decode_or
from extractor.sources.files import lines, open_log
from extractor.sources.logs import MB, Batch, Log
from extractor.sources.reader import Reader

_CHECKED_BYTES = 4096


class _Anything(Struct):
    """Decoding to this checks that a record is an object, and keeps none of it."""


_OBJECT: json.Decoder[_Anything | None] = json.Decoder(_Anything | None)


class Cursor(Struct):
    position: int = 0  # A byte offset, or a row's number.
    line: int = 0  # How many lines lie wholly before it.
    check: str = ""  # Stands for what was read, to notice a rewrite.
    state: Raw = NULL


def parse_cursor(cursor: str | None) -> Cursor | None:
    return decode_or(json.Decoder(Cursor), cursor, Cursor()) if cursor else None


def restore(reader: Reader, cursor: Cursor | None, check: str) -> bool:
    """Put `reader` where `cursor` was made, if what was read then is still there."""
    if cursor is None or cursor.check != check:
        return False
    try:
        reader.state = json.decode(cursor.state, type=reader.state_type)
    except DecodeError:
        return False
    reader.line = cursor.line
    return True


def save(reader: Reader, position: int, check: str) -> str:
    return json.encode(Cursor(position, reader.line, check, Raw(json.encode(reader.state)))).decode()


def read_appended(kind: type[Reader], log: Log, saved: str | None, trusted: Collection[str]) -> Iterator[Batch]:
    with open_log(log) as file:
        yield from read_lines(kind(log, trusted), file, saved)


def read_lines(reader: Reader, file: BinaryIO, saved: str | None) -> Iterator[Batch]:
    log, cursor = reader.log, parse_cursor(saved)
    offset = cursor.position if cursor and restore(reader, cursor, _check(file, log, cursor.position)) else 0
    restarted = offset == 0
    _skip(file, offset)
    for line, size, ended in lines(file):
        if not ended and line is not None and not is_whole(line):
            break
        reader.line += 1
        reader.feed(line)
        offset += size
        if not ended:
            reader.line -= 1
        elif reader.is_full():
            yield reader.batch(save(reader, offset, _check(file, log, offset)), restarted)
            restarted = False
    yield reader.batch(save(reader, offset, _check(file, log, offset)), restarted)


def is_whole(line: bytes | bytearray) -> bool:
    """Whether a last line without a newline is a finished record, and not still being written."""
    return decode_or(_OBJECT, line, None) is not None


def _check(file: BinaryIO, log: Log, offset: int) -> str:
    """Stands for the file's identity and for the first and last bytes before `offset`."""
    if log.session or not file.seekable():
        return log.stamp
    descriptor, size = file.fileno(), min(offset, _CHECKED_BYTES)
    ends = os.pread(descriptor, size, 0) + os.pread(descriptor, size, offset - size)
    return f"{os.fstat(descriptor).st_ino}:{blake2b(ends, digest_size=8).hexdigest()}"


def _skip(file: BinaryIO, offset: int) -> None:
    if file.seekable():
        file.seek(offset)
        return
    while offset and (skipped := len(file.read(min(offset, MB)))):
        offset -= skipped

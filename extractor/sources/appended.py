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


class Position(Struct):
    """Where reading stopped, with what the reader knew there. It is stored as the cursor."""

    position: int = 0  # A byte offset, or a row's number.
    line: int = 0  # How many lines lie wholly before it.
    check: str = ""  # Stands for what was read, to notice a rewrite.
    state: Raw = NULL


def parse_cursor(cursor: str | None) -> Position:
    return decode_or(json.Decoder(Position), cursor or "{}", Position())


def restore(reader: Reader, cursor: Position, check: str) -> bool:
    """Put `reader` where `cursor` was made, if what was read then is still there. Return whether it was."""
    if not cursor.check or cursor.check != check:
        return False
    try:
        reader.state = json.decode(cursor.state, type=reader.state_type)
    except DecodeError:
        return False
    reader.line = cursor.line
    return True


def save(reader: Reader, position: int, check: str) -> str:
    """Return the cursor for what `reader` has been fed."""
    return json.encode(Position(position, reader.line, check, Raw(json.encode(reader.state)))).decode()


def read_appended(kind: type[Reader], log: Log, saved: str | None, trusted: Collection[str]) -> Iterator[Batch]:
    """Read a log with a reader of this `kind`, from the `saved` cursor on."""
    with open_log(log) as file:
        yield from read_lines(kind(log, trusted), file, saved)


def read_lines(reader: Reader, file: BinaryIO, saved: str | None) -> Iterator[Batch]:
    """Feed `reader` the lines after the cursor, or all of them if the file was rewritten."""
    log = reader.log
    cursor = parse_cursor(saved)
    is_resumed = restore(reader, cursor, _check(file, log, cursor.position))
    offset = cursor.position if is_resumed else 0
    restarted = offset == 0
    _skip(file, offset)
    for line, size, ended in lines(file):
        if not ended and line is not None and not is_whole(line):
            break
        if line is not None and reader.moves_at(line):
            yield reader.batch(save(reader, offset, _check(file, log, offset)), restarted)
            restarted = True  # Nothing from the project before, which may be excluded, is context for what follows.
        reader.line += 1
        reader.feed(line)
        offset += size
        if not ended:
            reader.line -= 1  # Its newline is still to come, and will be counted then.
        elif reader.is_full():
            yield reader.batch(save(reader, offset, _check(file, log, offset)), restarted)
            restarted = False
    yield reader.batch(save(reader, offset, _check(file, log, offset)), restarted)


def is_whole(line: bytes | bytearray) -> bool:
    """Tell whether a last line without a newline is a finished record, and not still being written."""
    return decode_or(_OBJECT, line, None) is not None


def _check(file: BinaryIO, log: Log, offset: int) -> str:
    """Return a digest of the file's identity, and of its first and last bytes before `offset`."""
    if log.session or not file.seekable():
        return log.stamp
    descriptor = file.fileno()
    size = min(offset, _CHECKED_BYTES)
    ends = os.pread(descriptor, size, 0) + os.pread(descriptor, size, offset - size)
    return f"{os.fstat(descriptor).st_ino}:{blake2b(ends, digest_size=8).hexdigest()}"


def _skip(file: BinaryIO, offset: int) -> None:
    if file.seekable():
        file.seek(offset)
        return
    while offset:
        skipped = len(file.read(min(offset, MB)))
        if not skipped:
            return
        offset -= skipped

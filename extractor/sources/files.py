"""Opening a log file, plain or compressed, and splitting it into records under a cap on memory."""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, lru_cache
from typing import TYPE_CHECKING, BinaryIO, cast

from extractor.sources.logs import (
    MAX_RECORD_BYTES,
    MAX_SNAPSHOT_BYTES,
    MAX_VALUES,
    MB,
    Log,
    LogError,
    corrupt,
    inaccessible,
    on_disk,
)

if TYPE_CHECKING:
    from zstandard import ZstdDecompressor

ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
MAX_UNPACKED_BYTES = 4096 * MB
MAX_PACKING_RATIO = 200
_ANY_RATIO_BELOW = 128 * MB
_MAX_WINDOW_BYTES = 32 * MB
_SAFE_BYTES = 2 * MB
_PIECE_BYTES = 32 * 1024
_NEWLINE = ord("\n")


Record = tuple[bytes | bytearray | None, int, bool]
"""Its abridged data, or None if that is past a limit; its size in the file; and whether it has been written to its end.

It is a plain tuple, since a log has very many.
"""


def lines(file: BinaryIO) -> Iterator[Record]:
    """Yield each line of a file."""
    while True:
        line = file.readline(MB)
        if not line:
            return
        if line[-1] == _NEWLINE:
            yield line, len(line), True
            continue
        data, size, ended = _long_line(file, line)
        yield data, size, ended
        if not ended:
            return  # What a live writer adds from here on is the rest of this line.


def _long_line(file: BinaryIO, start: bytes) -> Record:
    """Read on to the end of a line, holding no more of it than the limit."""
    whole = bytearray(start)
    size = len(start)
    ended = False
    while not ended:
        more = file.readline(MB)
        if not more:
            break
        size += len(more)
        ended = more[-1] == _NEWLINE
        if size <= MAX_RECORD_BYTES:
            whole += more
        else:
            whole.clear()
    return abridged(whole) if whole else None, size, ended


def records(file: io.BufferedReader, path: str) -> Iterator[Record]:
    """Yield each line of a file, except that an indented `.json` file is one record."""
    if not path.lower().endswith(".json") or not re.match(rb"[^\n{]{0,8}\{\s*\n", file.peek(64)[:64]):
        return lines(file)
    document = file.read(MAX_RECORD_BYTES + 1)
    return iter([(abridged(document), len(document), b"\n}" in document[-8:])])


def abridged(record: bytes | bytearray) -> bytes | bytearray | None:
    """Drop the middle of a long record's long strings, such as images. Return None if it is past a limit.

    Decoded JSON can take forty times the memory of its bytes, so the values are counted before it is decoded.
    """
    if len(record) <= _SAFE_BYTES:
        return record
    if len(record) > MAX_RECORD_BYTES:
        return None
    view = memoryview(record)
    kept: list[memoryview] = []
    in_string = False
    values = inner_pieces = 0
    for start, end in _pieces(record):
        piece = record[start:end]
        # Between quotes, the parts are by turns inside and outside a string.
        parts = piece.replace(b"\\\\", b"").replace(b'\\"', b"").split(b'"') if b'"' in piece else [piece]
        if in_string and len(parts) == 1:
            inner_pieces += 1
            if inner_pieces > 2:
                kept.pop()
        else:
            inner_pieces = 0
            outside = b"".join(parts[1::2] if in_string else parts[::2])
            values += max(sum(outside.count(mark) for mark in b",[{"), len(parts) // 4)
            if len(parts) % 2 == 0:
                in_string = not in_string
        if values > MAX_VALUES or len(kept) * _PIECE_BYTES > MAX_SNAPSHOT_BYTES:
            return None
        kept.append(view[start:end])
    return b"".join(kept) if sum(map(len, kept)) < len(record) else record


def _pieces(record: bytes | bytearray) -> Iterator[tuple[int, int]]:
    """Yield spans of `record` that never end inside an escape sequence."""
    start = 0
    while start + _PIECE_BYTES < len(record):
        end = start + _PIECE_BYTES
        backslash = record.rfind(b"\\", end - 5, end)
        if backslash >= 0:
            before = record[start : backslash + 1]
            opens_escape = (len(before) - len(before.rstrip(b"\\"))) % 2
            end = backslash + 1 - opens_escape
        yield start, end
        start = end
    yield start, len(record)


@contextmanager
def open_log(log: Log) -> Iterator[io.BufferedReader]:
    """Open a log and unpack it if need be. A compressed one is not seekable."""
    try:
        with cast(io.BufferedReader, on_disk(log.path).open("rb", buffering=MB // 4)) as file:
            if file.peek(4).startswith(ZSTD_MAGIC):
                _check_file(log)
                yield _unpacking(file)
            else:
                yield file
    except OSError as error:
        raise inaccessible(log.path, error) from error


def unpack(archive: bytes, path: str) -> BinaryIO:
    """Open an archive that is held in the database at `path`."""
    if not archive.startswith(ZSTD_MAGIC):
        return io.BytesIO(archive)
    _check(io.BytesIO(archive), len(archive), path)
    return _unpacking(io.BytesIO(archive))


def unpack_row(packed: object) -> bytes | bytearray | None:
    """Unpack the record in one zstd frame, or return None if it is past a limit. A bad frame gives a bad record."""
    import zstandard

    try:
        if not isinstance(packed, bytes):
            return b"?"
        if zstandard.frame_content_size(packed) > MAX_RECORD_BYTES:
            return None
        return abridged(_decompressor().decompress(packed, max_output_size=MAX_RECORD_BYTES))
    except zstandard.ZstdError:
        return b"?"


@cache
def _decompressor() -> "ZstdDecompressor":
    import zstandard

    return zstandard.ZstdDecompressor(max_window_size=_MAX_WINDOW_BYTES)


def _unpacking(file: BinaryIO) -> io.BufferedReader:
    import zstandard

    stream = zstandard.ZstdDecompressor().stream_reader(file, read_across_frames=True)
    return io.BufferedReader(cast(io.RawIOBase, stream), MB // 4)


@lru_cache(maxsize=1)
def _check_file(log: Log) -> None:
    with on_disk(log.path).open("rb") as file:
        _check(file, log.size, log.path)


def _check(file: BinaryIO, size: int, path: str) -> None:
    """Refuse a damaged or enormous archive before any of it is read: a stream that is cut short just ends."""
    import zstandard

    limit = min(MAX_UNPACKED_BYTES, max(_ANY_RATIO_BELOW, size * MAX_PACKING_RATIO))
    decompressor = _decompressor()
    frame = decompressor.decompressobj()
    total = 0
    try:
        while True:
            # Half a kilobyte can unpack to 16 MB.
            piece = frame.unused_data + file.read(max(0, 512 - len(frame.unused_data)))
            if not piece:
                break
            if frame.eof:
                frame = decompressor.decompressobj()
            total += len(frame.decompress(piece))
            if total > limit:
                raise _too_packed(path, f"it unpacks to more than the limit of {limit // MB:,} MB")
    except zstandard.ZstdError as error:
        if "too much memory" in str(error):
            raise _too_packed(path, f"its zstd window is past the limit of {_MAX_WINDOW_BYTES // MB} MB") from error
        raise corrupt(path, "its zstd data is damaged") from error
    if not frame.eof:
        raise corrupt(path, "its zstd data is cut short")


def _too_packed(path: str, problem: str) -> LogError:
    return LogError(path, problem, "If it is a real log, unpack it with `zstd -d`.", permanent=True)

"""Opening a log file, plain or compressed, and splitting it into records under a cap on memory."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, lru_cache
from typing import TYPE_CHECKING, BinaryIO, cast

from extractor.sources.abridging import abridged
from extractor.sources.logs import MAX_RECORD_BYTES, MB, Log, LogError, corrupt, inaccessible, on_disk

if TYPE_CHECKING:
    from zstandard import ZstdDecompressor

ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
MAX_UNPACKED_BYTES = 4096 * MB
MAX_PACKING_RATIO = 200
_ANY_RATIO_BELOW = 128 * MB
_MAX_WINDOW_BYTES = 32 * MB


@contextmanager
def open_log(log: Log) -> Iterator[io.BufferedReader]:
    """The log's bytes. A compressed one is not seekable."""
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
    """The bytes of an archive that is held in the database at `path`."""
    if not archive.startswith(ZSTD_MAGIC):
        return io.BytesIO(archive)
    _check(io.BytesIO(archive), len(archive), path)
    return _unpacking(io.BytesIO(archive))


def unpack_row(packed: object) -> bytes | bytearray | None:
    """The record in one zstd frame; None if it is past a limit. A damaged frame gives a damaged record."""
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
        # Half a kilobyte can unpack to 16 MB.
        while piece := frame.unused_data + file.read(max(0, 512 - len(frame.unused_data))):
            frame = decompressor.decompressobj() if frame.eof else frame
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


def lines(file: BinaryIO) -> Iterator[tuple[bytes | bytearray | None, int, bool]]:
    """Each line (abridged, or None if it is past a limit), its size, and whether it ends with a newline."""
    readline = file.readline
    while line := readline(MB):
        if line[-1] == 10:
            yield line, len(line), True
            continue
        whole: bytes | bytearray | None = bytearray(line)
        size = len(line)
        while line[-1] != 10 and (more := readline(MB)):
            line = more
            size += len(line)
            if whole is not None and size <= MAX_RECORD_BYTES:
                whole += line
            else:
                whole = None
        whole = whole and abridged(whole)
        yield whole, size, line[-1] == 10
        if line[-1] != 10:
            return  # What a live writer adds from here on is the rest of this line.

"""Opening a log file, plain or compressed, and splitting it into records under a cap on memory."""

import io
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache, lru_cache
from io import BufferedReader
from itertools import islice
from typing import TYPE_CHECKING, BinaryIO, cast

from msgspec import Raw
from msgspec.json import Decoder

from extractor.sources.decoding import NULL, decode_or
from extractor.sources.formats import FileFormat, Sample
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
    too_large,
)

# Making a long record safe to decode. Decoded JSON can take forty times the memory of its bytes.

_SAFE_BYTES = 2 * MB
_PIECE_BYTES = 32 * 1024


def abridged(record: bytes | bytearray) -> bytes | bytearray | None:
    """A long `record` without the middle of its long strings, such as images; None if it is past a limit."""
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
        parts = piece.replace(b"\\\\", b"").replace(b'\\"', b"").split(b'"') if b'"' in piece else [piece]
        if in_string and len(parts) == 1:
            inner_pieces += 1
            if inner_pieces > 2:
                kept.pop()
        else:
            inner_pieces = 0
            values += max(sum(map(b"".join(parts[in_string::2]).count, b",[{")), len(parts) // 4)
            in_string ^= len(parts) % 2 == 0
        if values > MAX_VALUES or len(kept) * _PIECE_BYTES > MAX_SNAPSHOT_BYTES:
            return None
        kept.append(view[start:end])
    return b"".join(kept) if sum(map(len, kept)) < len(record) else record


def _pieces(record: bytes | bytearray) -> Iterator[tuple[int, int]]:
    """Spans of `record` that never end inside an escape sequence."""
    start = 0
    while (end := start + _PIECE_BYTES) < len(record):
        if (backslash := record.rfind(b"\\", end - 5, end)) >= 0:
            before = record[start : backslash + 1]
            opens_escape = (len(before) - len(before.rstrip(b"\\"))) % 2
            end = backslash + 1 - opens_escape
        yield start, end
        start = end
    yield start, len(record)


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


# Telling a file's format by its content.

_HEAD_BYTES = 32 * 1024
_SAMPLED_LINES = 2_000
_LOG_FIELDS = rb'"(?:parentUuid|sessionId|session_meta|response_item|parentId|__openclaw)"'
_FIELDS: Decoder[dict[str, Raw] | None] = Decoder(dict[str, Raw] | None)
_TYPE = Decoder(str)


def sniff(log: Log, formats: Sequence[FileFormat]) -> FileFormat | None:
    """The format of the first record that any of `formats` claims."""
    readable = unreadable = too_long = False
    with open_log(log) as file:
        head = file.peek(_HEAD_BYTES)[:_HEAD_BYTES]
        for record, _, ended in islice(records(file, log.path), _SAMPLED_LINES):
            if record is None:
                too_long = True
            elif (fields := decode_or(_FIELDS, record, None)) is not None:
                readable = True
                sample = Sample(log.path, decode_or(_TYPE, fields.get("type", NULL), ""), set(fields), head)
                if claimed := next((format for format in formats if format.claims(sample)), None):
                    return claimed
            elif ended and not record.isspace():
                unreadable = True
    usual = next((format for format in formats if format.usual_path and re.search(format.usual_path, log.path)), None)
    if readable:
        return usual  # Its reader will count records that it does not know, which shows a changed format.
    _refuse_if_a_log(log.path, head, usual is not None, unreadable, too_long)
    return None


def _refuse_if_a_log(path: str, head: bytes, in_usual_place: bool, unreadable: bool, too_long: bool) -> None:
    named_as_log = ".jsonl" in path.rpartition("/")[2].lower()
    if named_as_log and head.startswith((b"\xff\xfe{\0", b"\xfe\xff\0{", b'{\0"\0', b'\0{\0"')):
        raise LogError(path, "it is saved as UTF-16", "Save it as UTF-8.", permanent=True)
    generic = all(field in head for field in (b'"time"', b'"role"', b'"text"'))
    if not (in_usual_place or (named_as_log and (generic or re.search(_LOG_FIELDS, head)))):
        return
    if too_long:
        limits = f"{MAX_RECORD_BYTES // MB} MB and {MAX_VALUES:,} values"
        raise too_large(path, f"its only record is past the limits of {limits}")
    if b"}\r{" in head:
        raise LogError(path, "its lines end with a bare CR", "Save it with LF or CRLF line ends.", permanent=True)
    if re.match(rb"\s*\[\s*\{", head):
        raise LogError(path, "it is a JSON array", "Put one record on each line: `jq -c '.[]'`.", permanent=True)
    if unreadable or b"\0" in head:
        raise corrupt(path, "it holds no valid JSON record")


def records(file: BufferedReader, path: str) -> Iterator[tuple[bytes | bytearray | None, int, bool]]:
    """Like `lines`, but a `.json` file is one record, however many lines it takes."""
    if not path.lower().endswith(".json") or not re.match(rb"[^\n{]{0,8}\{\s*\n", file.peek(64)[:64]):
        return lines(file)
    document = file.read(MAX_RECORD_BYTES + 1)
    return iter([(abridged(document), len(document), b"\n}" in document[-8:])])

"""Making a long record safe to decode. Decoded JSON can take forty times the memory of its bytes."""

from collections.abc import Iterator

from extractor.sources.logs import MAX_RECORD_BYTES, MAX_SNAPSHOT_BYTES, MAX_VALUES, MB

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

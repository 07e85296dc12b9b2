"""Telling a file's format by its content."""

import re
from codecs import BOM_UTF8
from collections.abc import Sequence
from itertools import islice

from msgspec import Raw
from msgspec.json import Decoder

from extractor.sources.decoding import NULL, decode_or
from extractor.sources.files import open_log, records
from extractor.sources.formats import FileFormat, Sample
from extractor.sources.logs import (
    MAX_RECORD_BYTES,
    MAX_SNAPSHOT_BYTES,
    MAX_VALUES,
    MB,
    Log,
    LogError,
    corrupt,
    too_large,
)

_HEAD_BYTES = 32 * 1024
_SAMPLED_LINES = 2_000
_LOG_FIELDS = rb'"(?:parentUuid|sessionId|session_meta|response_item|parentId|__openclaw)"'
_FIELDS: Decoder[dict[str, Raw] | None] = Decoder(dict[str, Raw] | None)
_TYPE = Decoder(str)


def sniff(log: Log, formats: Sequence[FileFormat]) -> FileFormat | None:
    """Return the format that claims the file's first known record. Raise LogError for a log that is unreadable."""
    readable = unreadable = too_long = False
    with open_log(log) as file:
        head = file.peek(_HEAD_BYTES)[:_HEAD_BYTES]
        for format in formats:
            if head.removeprefix(BOM_UTF8).startswith(format.plain_starts):
                return format
        for record, _, ended in islice(records(file, log.path), _SAMPLED_LINES):
            if record is None:
                too_long = True
                for format in formats:
                    if format.long_start and re.search(format.long_start, head):
                        return format
                continue
            fields = decode_or(_FIELDS, record, None)
            if fields is None:
                unreadable = unreadable or (ended and not record.isspace())
                continue
            readable = True
            sample = Sample(log.path, decode_or(_TYPE, fields.get("type", NULL), ""), set(fields), head)
            for format in formats:
                if format.claims(sample):
                    return format
    usual = next((format for format in formats if format.usual_path and re.search(format.usual_path, log.path)), None)
    if readable:
        return usual  # Its reader will count records that it does not know, which shows a changed format.
    _refuse_if_a_log(log.path, head, usual is not None, unreadable, too_long)
    return None


def _refuse_if_a_log(path: str, head: bytes, in_usual_place: bool, unreadable: bool, too_long: bool) -> None:
    """Raise a LogError that names the cause, if a file without a readable record was meant to be a log."""
    named_as_log = ".jsonl" in path.rpartition("/")[2].lower()
    if named_as_log and head.startswith((b"\xff\xfe{\0", b"\xfe\xff\0{", b'{\0"\0', b'\0{\0"')):
        raise LogError(path, "it is saved as UTF-16", "Save it as UTF-8.", permanent=True)
    generic = all(field in head for field in (b'"time"', b'"role"', b'"text"'))
    if not (in_usual_place or (named_as_log and (generic or re.search(_LOG_FIELDS, head)))):
        return
    if too_long:
        sizes = f"{MAX_RECORD_BYTES // MB} MB ({MAX_SNAPSHOT_BYTES // MB} MB with long strings shortened)"
        limits = f"{sizes} and {MAX_VALUES:,} values"
        raise too_large(path, f"its only record is past the limits of {limits}")
    if b"}\r{" in head:
        raise LogError(path, "its lines end with a bare CR", "Save it with LF or CRLF line ends.", permanent=True)
    if re.match(rb"\s*\[\s*\{", head):
        raise LogError(path, "it is a JSON array", "Put one record on each line: `jq -c '.[]'`.", permanent=True)
    if unreadable or b"\0" in head:
        raise corrupt(path, "it holds no valid JSON record")

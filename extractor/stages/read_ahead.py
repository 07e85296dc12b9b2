"""Decoding a backfill's logs on a second core, while the worker judges those that came before.

It only saves time. A log that the helper does not deliver, for whatever reason, is read by the worker as usual.
"""

import os
import socket
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import BinaryIO, NoReturn

import msgspec
from msgspec import Struct

from extractor.sources import Batch, Log, identify, read_log
from extractor.sources.logs import MB

WORTHWHILE_BYTES = 8 * MB
LARGEST_LOG = 32 * MB  # A longer one is saved batch by batch, so the worker reads it.
_BUFFER_BYTES = 2 * MB


class Decoded(Struct):
    agent: str
    batches: list[Batch]


class ReadAhead:
    def __init__(self, logs: Sequence[Log] = (), stream: BinaryIO | None = None) -> None:
        self._coming, self._stream = set(logs), stream

    def take(self, log: Log) -> Decoded | None:
        """All of `log`, if the helper read it. Logs must be asked for in their order."""
        if not self._stream or log not in self._coming:
            return None
        try:
            return msgspec.json.decode(self._stream.readline(), type=Decoded | None)
        except msgspec.DecodeError:
            self._stream = None  # The helper died.
            return None


@contextmanager
def reading_ahead(logs: Sequence[Log], trusted: Collection[str]) -> Iterator[ReadAhead]:
    """`logs` are those that will be read from their start."""
    logs = [log for log in logs if not log.session and log.size <= LARGEST_LOG]
    if sum(log.size for log in logs[1:]) < WORTHWHILE_BYTES:
        yield ReadAhead()
        return
    ours, theirs = socket.socketpair()
    theirs.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, _BUFFER_BYTES)
    if not os.fork():
        ours.close()
        _help(logs, trusted, theirs)
    theirs.close()
    # Closing our end stops the helper, and so does the end of the worker's process group.
    with ours, ours.makefile("rb") as stream:
        yield ReadAhead(logs, stream)


def _help(logs: Sequence[Log], trusted: Collection[str], connection: socket.socket) -> NoReturn:
    try:
        for log in logs:
            decoded = b"null"
            with suppress(Exception):  # The worker will meet the same fault, and report it.
                decoded = msgspec.json.encode(Decoded(identify(log) or "", list(read_log(log, None, trusted))))
            connection.sendall(decoded + b"\n")
    finally:
        os._exit(0)

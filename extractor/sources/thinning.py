"""Reading a record that is too large to load, by keeping only the fields that its reader needs.

VS Code writes a whole chat on one line, and most of that is tools' results, edits and pictures.
"""

import os
import re
from collections.abc import Collection

from extractor.sources.logs import MAX_SNAPSHOT_BYTES, MB

_WINDOW_BYTES = 64 * 1024  # A string of several times this length loses its middle.
_LEVELS_AT_ONCE = 4  # Lists and objects that are nested no deeper are passed in one step.
_MOST_LEVELS = 1_000
_VALUE_COST = 8  # What a kept value counts for besides its length, since many small ones take much memory to decode.


def thinned(descriptor: int, start: int, end: int, fields: Collection[str]) -> bytes | None:
    """Return the JSON in this span of a file with only these `fields`, at any depth. None if that is still too much.

    Line breaks are kept, so that everything stays on its line.
    """
    names = {f'"{field}"'.encode() for field in fields}
    scanner = _Scanner(descriptor, start, end)
    kept = bytearray()
    values = 0
    while scanner.peek():
        token = scanner.string() if scanner.peek() == b'"' else scanner.up_to_a_string()
        if token.startswith(b'"') and scanner.peek() == b":" and token not in names:
            breaks = scanner.skip_value()
            if breaks is None:
                return None
            token = b'"":0' + b"\n" * breaks
        else:
            values += token.count(b",")
        kept += token
        if len(kept) + values * _VALUE_COST > MAX_SNAPSHOT_BYTES:
            return None
    return kept.decode(errors="replace").encode()  # A string may have been cut inside a character.


def _any_run_of(pattern: bytes) -> bytes:
    """Return a pattern that repeats `pattern` as often as it can, and gives nothing back."""
    return rb"(?>(?:" + pattern + rb")*)"


class _Scanner:
    """Moves through JSON in a span of a file, and holds little of it at a time."""

    def __init__(self, descriptor: int, start: int, end: int) -> None:
        self._descriptor = descriptor
        self._unread = start
        self._end = end
        self._buffer = b""
        self._at = 0
        in_a_string = _any_run_of(rb'[^"\\]++|\\u....|\\[^u]')
        self._in_a_string = re.compile(in_a_string)
        self._up_to_a_string = re.compile(rb'[^"]*')
        # These two also stop at a string that goes on past the window.
        or_a_string = rb'|"' + in_a_string + rb'"'
        self._up_to_a_comma = re.compile(_any_run_of(rb'[^"\[\]{},]++' + or_a_string))
        plain = rb'[^"\[\]{}]++' + or_a_string
        whole_values = _any_run_of(plain)
        for _ in range(_LEVELS_AT_ONCE):
            whole_values = _any_run_of(plain + rb"|[\[{]" + whole_values + rb"[\]}]")
        self._up_to_a_bracket = re.compile(whole_values)

    def peek(self) -> bytes:
        """Return the next byte, or nothing at the end. A whole window is then ready to be matched."""
        if len(self._buffer) - self._at < _WINDOW_BYTES and self._unread < self._end:
            size = min(MB, self._end - self._unread)
            self._buffer = self._buffer[self._at :] + os.pread(self._descriptor, size, self._unread)
            self._unread += size
            self._at = 0
        return self._buffer[self._at : self._at + 1]

    def _take(self, pattern: re.Pattern[bytes]) -> bytes:
        match = pattern.match(self._buffer, self._at, self._at + _WINDOW_BYTES)
        taken = match[0] if match else b""
        self._at += len(taken)
        return taken

    def up_to_a_string(self) -> bytes:
        return self._take(self._up_to_a_string)

    def string(self) -> bytes:
        """Move past the string that starts here, and return it with its quotes."""
        self._at += 1
        pieces: list[bytes] = []
        while self.peek() not in (b'"', b""):
            piece = self._take(self._in_a_string)
            if not piece:  # The file ends inside an escape sequence.
                self._at += 1
            pieces.append(piece)
            del pieces[1:-2]
        closing = self.peek()
        self._at += len(closing)
        return b'"' + b"".join(pieces) + closing

    def skip_value(self) -> int | None:
        """Move to the end of a field's value. Return how many line breaks it had, or None if it is nested too deep."""
        depth = breaks = 0
        while self.peek():
            if depth > _MOST_LEVELS:
                return None
            breaks += self._take(self._up_to_a_bracket if depth else self._up_to_a_comma).count(b"\n")
            mark = self.peek()
            if mark in (b",", b"]", b"}") and not depth:
                break
            if mark == b'"':
                self.string()
            elif mark in (b"[", b"{", b"]", b"}"):
                depth += 1 if mark in b"[{" else -1
                self._at += 1
        return breaks

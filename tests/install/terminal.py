"""Running the command on a real pseudo-terminal."""

import os
import pty
from contextlib import suppress


def at_terminal(extractor, typed, *arguments, code=0, **options):
    """Return all that the terminal showed, with `typed` waiting in its input. Any further question gets a no."""
    ours, theirs = pty.openpty()
    os.write(ours, typed.encode() + b"n\n" * 8)
    process = extractor.start(*arguments, stdin=theirs, stdout=theirs, stderr=theirs, **options)
    os.close(theirs)
    shown = b""
    with suppress(OSError):  # Linux reports the end of a terminal as an error.
        while more := os.read(ours, 4096):
            shown += more
    process.wait(timeout=60)
    os.close(ours)
    assert process.returncode == code, shown.decode()
    return shown.decode()

"""What can go wrong with a note."""

import errno
from pathlib import Path

from extractor.errors import ExtractorError

_FIXES = {
    errno.ENOSPC: "Free some disk space.",
    errno.EDQUOT: "Free some of your disk quota.",
    errno.EISDIR: "Move the folder of that name out of the way.",
    errno.ENOTDIR: "A part of that path is a file: move it, or choose another folder with --notes.",
    errno.ELOOP: "Mend the symbolic link, which leads back to itself.",
}


class NoteError(ExtractorError):
    """A note cannot be found, read or changed. It is left as it was."""


def away(folder: Path) -> NoteError:
    """Return the error for a notes folder that should be there and is not, as when its disk is unplugged."""
    fix = "Mount or restore it, or name another as `notes` in the config. Entries wait until then."
    return NoteError("notes_away", f"The notes folder {folder} is not there.", fix)


def os_failure(doing: str, path: Path, error: OSError) -> NoteError:
    """Return the error to show when the system refused to "read" or "write" a note."""
    fix = _FIXES.get(error.errno or 0, "Check its permissions and its folder's, or choose another folder with --notes.")
    return NoteError(f"note_{doing}_failed", f"Cannot {doing} {path}: {error.strerror or error}.", fix)

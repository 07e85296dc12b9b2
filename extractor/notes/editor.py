"""Changes files, or in a dry run only remembers what would change."""

from difflib import unified_diff
from pathlib import Path

from extractor.notes.insert import is_blank, remove, replace
from extractor.notes.safe import files
from extractor.notes.safe.files import Change
from extractor.transcript.redaction import redact, redact_known


class Editor:
    """Reads and changes notes and instruction files. In a dry run, it reads back its own drafts."""

    def __init__(self, dry_run: bool = False) -> None:
        self._dry_run = dry_run
        self._drafts: dict[Path, bytes | None] = {}

    def read(self, path: Path) -> bytes | None:
        """Return the file's bytes, or None if there is no such file."""
        if path in self._drafts:
            return self._drafts[path]
        return files.read_note(path)

    def update(self, path: Path, change: Change, *, within: Path | None = None, drop_empty: bool = False) -> bool:
        """Make the file what `change` returns for it, and return whether that changed it.

        Folders are made as needed, except `within`, which must exist. With `drop_empty`, a file left empty is deleted.
        """
        if not self._dry_run:
            return files.update(path, change, within=within, drop_empty=drop_empty)
        old = self.read(path)
        new = change(old)
        if new is None or new == old:
            return False
        self._drafts[path] = None if drop_empty and not new else new
        return True

    def remove_line(self, path: Path, line: str, *, made_file: bool = False, made_heading: bool = False) -> bool:
        """Take out our unedited line, and a heading or file of ours left empty. Return whether it was there."""

        def change(note: bytes | None) -> bytes | None:
            rest = remove(note or b"", line, made_heading=made_heading or made_file)
            if made_file and rest and is_blank(rest):
                return b""
            return rest

        return self.update(path, change, drop_empty=made_file)

    def replace_line(self, path: Path, old: str, new: str) -> bool:
        """Reword our unedited line where it stands. Return whether it was there."""
        if old == new:
            return remove(self.read(path) or b"", old) is not None
        return self.update(path, lambda note: replace(note or b"", old, new))

    def diff(self) -> str:
        """Return what a dry run would have changed, as a unified diff."""
        return "\n".join(line for path, draft in self._drafts.items() for line in _diff(path, draft))


def _diff(path: Path, draft: bytes | None) -> list[str]:
    new_name = "/dev/null" if draft is None else str(path)
    lines = unified_diff(_lines(files.read_note(path)), _lines(draft), str(path), new_name, n=1, lineterm="")
    # The lines around a change are the user's own, and this may end up in a chat.
    return [redact_known(line) if line.startswith(("+", "--- ")) else redact(line) for line in lines]


def _lines(note: bytes | None) -> list[str]:
    return [line.decode(errors="replace") for line in (note or b"").splitlines()]
